"""Prepares the meshes of kept nodes for writing, with the layers, materials and order that the steps chose."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Array, stable_order
from ..core.lod.chains import Chain
from ..core.mesh.streams import uv_stream
from ..core.mesh.welding import Corners
from ..settings.engines import Engine
from .atlas_tiles import in_atlases
from .colliders import FOLLOWED
from .engine_names import UNSEEN_COLLIDERS
from .keys import LIGHTMAP, TILE, WHOLE_TILE
from .layers import LayerNames, arranged
from .materials import MaterialData
from .meshes import Loose, MeshData
from .nodes import Node, NodeMesh, Skin
from .scene import Scene
from .sources import Source
from .stages import Batched

COLLIDER_NAMES = {"glb": ("suffix",), "fbx": ("suffix", "hull")}


@dataclass(frozen=True, eq=False)
class KeptMesh:
    origin: NodeMesh  # the first of those that share it
    corners: Corners  # at rest
    order: Array  # of the triangles, by slot
    materials: tuple[MaterialData | None, ...]  # by slot
    layer_names: LayerNames
    loose: Loose | None
    lods: Chain | None

    @property
    def used_slots(self) -> list[int]:
        """The material slots in use. Loose edges and points use slot 0."""
        return sorted({*np.unique(self.corners.slots).tolist(), *([0] if self.loose else [])})


def kept_meshes(level: Batched) -> dict[NodeMesh, KeptMesh]:
    """Finishes each node's mesh. Objects that shared a mesh and materials still do, in the first one's order."""
    orders = source_orders(level) if level.scene.nodes else {}
    shared: dict[object, KeptMesh] = {}

    def kept(mesh: NodeMesh) -> KeptMesh:
        source = mesh.source_in(level.scene.sources)
        lods = level.kept_lods.get(source)
        key = (mesh.name, mesh.deformation, source.mesh_key, lods)
        if key not in shared:
            rest = mesh.deformation.rest if mesh.deformation else source.mesh
            corners = finished(source, rest)
            order = in_slot_order(corners, orders.get(mesh.source))
            shared[key] = KeptMesh(mesh, corners, order, source.materials, source.layout.names, rest.loose, lods)
        return shared[key]

    return {mesh: kept(mesh) for mesh in dict.fromkeys(node.mesh for node in level.scene.nodes) if mesh}


def source_orders(level: Batched) -> dict[object, Array]:
    """Maps the number of each sortable kept source to its triangle order, taken from its first placement."""
    orders: dict[object, Array] = {}
    for placement, triangles in level.kept_placements():
        if (number := int(level.scene.placement_sources[placement])) not in orders and (
                level.scene.sources[number].freedom.triangle_order):
            orders[number] = level.scene.source_triangles(placement, triangles)
    return orders


def in_slot_order(corners: Corners, order: Array | None) -> Array:
    return stable_order(corners.slots) if order is None else order.take(stable_order(corners.slots.take(order)))


def finished(source: Source, mesh: MeshData) -> Corners:
    """Returns a kept source's mesh, or its rest pose, with its layers in position and its UVs in their atlas tiles.

    If its faces may change, each face moves to the first slot that holds its material.
    """
    corners = arranged(mesh, source.layout)
    slots = corners.slots.clip(max=len(source.materials) - 1)
    if source.atlas_tiles:
        moves = [(tile, corners.uvs[source.layout.slots[layer][1]], corners.triangles[slots == slot])
                 for slot, layer, tile in source.atlas_tiles]
        corners = replace(corners, streams=corners.streams | {uv_stream(0): in_atlases(corners.uvs[0], moves)})
    if source.freedom.faces:
        slots = np.array([source.materials.index(material) for material in source.materials], np.int32).take(slots)
    return replace(corners, slots=slots)


def with_lightmap_binding(properties: Mapping[str, Any], source: Source, scene: Scene) -> dict[str, Any]:
    """Returns a kept object's properties, plus the lightmap index and tile that Drawless chose, if any."""
    bound = dict(properties)
    if not source.instancers and source.lightmap_index in scene.lightmaps:
        bound |= {LIGHTMAP: source.lightmap_index, TILE: list(source.tile or WHOLE_TILE)}
        if bound[TILE] == list(WHOLE_TILE):  # it would override the tile of a collection instance
            del bound[TILE]
    return bound


def node_properties(scene: Scene, node: Node) -> dict[str, Any]:
    if not node.mesh:
        return node.properties
    return with_lightmap_binding(node.properties, node.mesh.source_in(scene.sources), scene)


def without_hidden(level: Batched, engine: Engine, extension: str) -> Batched:
    """Drops the hidden colliders that the engine would draw.

    One that has children, or that a collider follows, stays as a node with no mesh. If no engine is named, the
    colliders stay whose names the format's importers act on.
    """
    namings = COLLIDER_NAMES[extension] if engine.collider_names is None else engine.collider_names
    unwanted = {node for node in level.scene.nodes
                if node.is_hidden and not any(UNSEEN_COLLIDERS[each].search(node.name) for each in namings)}
    if not unwanted:
        return level
    parents = {node.parent for node in level.scene.nodes}
    new: dict[Node, Node] = {}
    for node in (node for node in level.scene.nodes
                 if node in parents or node not in unwanted or FOLLOWED in node.properties):
        new[node] = replace(node, parent=node.parent and new[node.parent], mesh=None if node in unwanted else node.mesh)
    for node in new.values():
        node.skins = tuple(Skin(new[skin.armature], tuple(new[joint] for joint in skin.joints), skin.inverse_binds)
                           for skin in node.skins if node.mesh)
    clips = [replace(clip,
                     channels=tuple(each._replace(node=new[each.node]) for each in clip.channels if each.node in new
                                          and (each.path != "weights" or new[each.node].mesh)))
             for clip in level.scene.clips]
    return replace(level, scene=replace(level.scene, nodes=tuple(new.values()), clips=tuple(clips)))
