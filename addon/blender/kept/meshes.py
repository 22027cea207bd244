"""Gives kept nodes their meshes and skins."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.mesh.transforms import IDENTITY
from ...model.layers import arrange
from ...model.materials import MaterialData
from ...model.meshes import MeshData
from ...model.nodes import Channel, Node, NodeMesh, Skin, bind_matrix
from ...model.sources import Freedom, Source
from ..properties import exported_properties
from ..scene.instances import slot_materials
from ..scene.level import SceneLevel
from .deformations import armatures_of, read_deformations
from .evaluating import current_frame, evaluating
from .reshaping import read_reshaping
from .scatters import Scattered
from .tree import MeshRequest


class NodeMeshes:
    """Makes the meshes of nodes. Nodes that show the same object's mesh share one."""

    def __init__(self, read: SceneLevel, warnings: list[str]) -> None:
        self._read, self._warnings = read, warnings
        self.channels: list[Channel] = []  # of the morphs that stand for modifiers
        self._made: dict[object, NodeMesh] = {}
        self._scattered = {((part.owner, *part.via), part.item, part.mesh, tuple(part.materials)): number
                           for number, part in enumerate(read.instances.parts) if part.is_scattered}

    def of_scattered(self, each: Scattered, mesh: MeshData) -> int | Source:
        source = self._scattered.get((each.holder, each.item, mesh, each.materials))
        return self._new_source(each.item, mesh, each.materials) if source is None else source

    def give(self, requests: list[MeshRequest], bones: dict[Node, dict[str, Node]], frames: Array) -> list[Node]:
        """Sets each node's mesh and skins. Returns the bones that were added, for vertices that follow no other."""
        read, added = self._read, dict[Node, Node]()
        unread = {each.item: None for each in requests if each.source is None}
        sources = self._read_sources(unread) if unread else {}
        deformations = read_deformations(read.scene, [each.item for each in requests if each.deforms],
                                         read.instances.reader, self._warnings)
        answered = [(each, found) for each in requests
                    if (found := sources.get(each.item) if each.source is None else each.source) is not None]
        reshaped = read_reshaping(read, {
            each.item: (read.level.sources[found] if isinstance(found, int) else found).mesh
            for each, found in answered if each.deforms and each.item in read.verdicts.reshaping
        }, frames, self._warnings)
        for (node, item, _, armatures, deforms), found in answered:
            deformation = deformations.get(item) if deforms else None
            if deforms and item in reshaped:
                deformation, weights = reshaped[item]
                self.channels.append(Channel(node, "weights", weights))
            if (key := (item, found, deformation)) not in self._made:
                self._made[key] = NodeMesh(item.data.name, found, exported_properties(item.data), deformation,
                                           tuple(self._variants(item.data)))
            node.mesh = self._made[key]
            for armature, own, (_, numbers, _) in zip(armatures, armatures_of(item),
                                                      deformation.influences if deformation else ()):
                joints = list(bones[armature].values())
                if numbers.max(initial=0) == len(joints):
                    joints.append(added.setdefault(armature,
                                                   Node("neutral_bone", armature, kind="bone", rest=IDENTITY)))
                to_armature = np.linalg.pinv(bind_matrix(armature)) @ bind_matrix(node.parent) @ node.matrix
                node.skins += (Skin(armature, tuple(joints), _inverse_binds(own)[:len(joints)] @ to_armature),)
        return list(added.values())

    def _read_sources(self, items: Iterable[Object]) -> dict[Object, Source]:
        """Reads the meshes that the level lacks: those of hidden colliders, and of curves that are only a line."""
        sources = {}
        with evaluating(self._read.scene, items) as evaluation:
            depsgraph = evaluation.at(current_frame(self._read.scene))
            for item, shown in ((item, item.evaluated_get(depsgraph)) for item in items):
                if (mesh := shown.to_mesh()) and len(mesh.vertices):
                    data = self._read.instances.reader.read_anew(mesh)
                    sources[item] = self._new_source(item, data, slot_materials(shown, data))
                shown.to_mesh_clear()
        return sources

    def _new_source(self, item: Object, mesh: MeshData, materials: Iterable[Any]) -> Source:
        source = Source(item.name, (), mesh, tuple(map(self._read.materials.read, materials)), None, False, Freedom())
        return replace(source, layout=arrange(mesh, source.layers_read, lightmapped=False, tiled=False))

    def _variants(self, mesh: Any) -> Iterator[tuple[int, str, MaterialData]]:
        """Yields the mesh's material variants, which Blender's glTF add-on holds while they are switched on."""
        for entry in getattr(mesh, "gltf2_variant_mesh_data", ()):
            names = {each.variant_idx: each.name for each in bpy.data.scenes[0].gltf2_KHR_materials_variants_variants}
            for number in dict.fromkeys(each.variant.variant_idx for each in entry.variants):
                if number in names and (material := self._read.materials.read(entry.material)):
                    yield entry.material_slot_index, names[number], material


def _inverse_binds(armature: Any) -> Array:
    """Returns the matrix from the armature's space to each bone's at rest, and last the identity for no bone."""
    return np.linalg.inv(np.array([*(bone.bone.matrix_local for bone in armature.pose.bones), IDENTITY]))
