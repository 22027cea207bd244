"""The nodes of a glTF document's default scene, in the model's axes, and the facts by which they are kept."""

import copy
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.batching.lamps import Lamp
from ...core.mesh.transforms import IDENTITY, Y_UP, composed, thickened
from ...model.keeping import KeepRules, Reason
from ...model.keys import KEEP, KeyMaker
from ...settings import Settings
from .animations import FROM_Y_UP, NO_TRANSFORM, PATHS
from .document import Document, Json, extras_of
from .pruning import Pins
from .references import INSTANCING, LIGHTS, POINTER, PRIMITIVE, follow

INSTANCE_TRANSFORM = ("TRANSLATION", "ROTATION", "SCALE")
INSTANCE_TILE = "_LIGHTMAP_TILE"  # scales and offsets, with V up as in the lightmap table


@dataclass(eq=False)
class GltfNode:
    index: int
    name: str
    json: Json
    mesh: Json  # empty if it has none
    parent: "GltfNode | None"
    matrix: Array  # (4, 4) in the parent's space
    world: Array

    @property
    def instance_attributes(self) -> dict[str, int]:
        return self.json.get("extensions", {}).get(INSTANCING, {}).get("attributes", {})


def scene_nodes(content: Json) -> list[GltfNode]:
    """Parents first. A document with no scene gets one that holds all its roots."""
    nodes = content.get("nodes", [])
    if not content.get("scenes"):
        children = {child for node in nodes for child in node.get("children", ())}
        content["scenes"] = [{"nodes": [index for index in range(len(nodes)) if index not in children]}]
    matrices = composed(*(np.reshape([node.get(path, usual) for node in nodes], (-1, len(usual)))
                          for path, usual in zip(PATHS, NO_TRANSFORM)))
    for index in (index for index, node in enumerate(nodes) if "matrix" in node):
        matrices[index] = np.reshape(nodes[index]["matrix"], (4, 4)).T
    matrices, found = z_up(matrices), list[GltfNode]()
    pending: list[tuple[int, GltfNode | None]] = [
        (index, None) for index in reversed(dict.fromkeys(default_scene(content).get("nodes", ())))]
    while pending:
        index, parent = pending.pop()
        node = nodes[index]
        mesh = content["meshes"][node["mesh"]] if "mesh" in node else {}
        found.append(GltfNode(index, node.get("name") or mesh.get("name") or f"Node_{index}", node, mesh, parent,
                              matrices[index], parent.world @ matrices[index] if parent else matrices[index]))
        pending += [(child, found[-1]) for child in reversed(node.get("children", ()))]
    return found


def default_scene(content: Json) -> Json:
    return content["scenes"][content.get("scene", 0)]


def only_default_scene(content: Json, left_out: Container[int], absent: str) -> Json:
    """A copy with one scene, less some roots, for importers that take every node. The rest are bare and `absent`."""
    content = copy.deepcopy(content)
    scene = default_scene(content)
    scene["nodes"] = [index for index in scene.get("nodes", ()) if index not in left_out]
    shown, skins = {None, *(node.index for node in scene_nodes(content))}, dict[int, int]()
    nodes: list[Json] = [node if index in shown else {"name": f"{absent}{index}"}
             for index, node in enumerate(content.get("nodes", ()))]
    for node in (node for node in nodes if "skin" in node):
        node["skin"] = skins.setdefault(node["skin"], len(skins))
    for clip in content.get("animations", ()):
        clip["channels"] = [each for each in clip["channels"] if each["target"].get("node") in shown]
    return content | {"scene": 0, "scenes": [scene], "nodes": nodes, "skins": [content["skins"][old] for old in skins],
                      "animations": [clip for clip in content.get("animations", ()) if clip["channels"]]}


def drop_custom_attributes(content: Json) -> None:
    """Blender's importer fails on primitives that differ in theirs, and in 4.3 on several of different widths."""
    for holder, key in follow(content, f"{PRIMITIVE}/attributes"):
        holder[key] = {name: each for name, each in holder[key].items() if name[0] != "_"}


def z_up(matrices: Array) -> Array:
    return FROM_Y_UP @ matrices @ Y_UP


def instance_count(document: Document, node: GltfNode) -> int:
    return next((document.json["accessors"][index]["count"] for index in node.instance_attributes.values()), 1)


def instance_transforms(document: Document, node: GltfNode) -> list[Array]:
    """Their translations, rotations and scales, in glTF's axes."""
    attributes, length = node.instance_attributes, instance_count(document, node)
    *others, scales = (document.floats(attributes[name]) if name in attributes else np.tile(usual, (length, 1))
                       for name, usual in zip(INSTANCE_TRANSFORM, NO_TRANSFORM))
    return [*others, thickened(scales)]


def placements(document: Document, node: GltfNode, nodes: dict[int, GltfNode]) -> Array:
    """(n, 4, 4) where its mesh shows. A skinned mesh is taken to follow its first joint as a whole."""
    if node.instance_attributes:
        return node.world @ z_up(composed(*instance_transforms(document, node)))
    skin = document.json["skins"][node.json["skin"]] if "skin" in node.json else {}
    if skin.get("joints") and skin["joints"][0] in nodes:
        bind = document.floats(skin["inverseBindMatrices"])[:1] if "inverseBindMatrices" in skin else IDENTITY
        return nodes[skin["joints"][0]].world @ z_up(bind.reshape(1, 4, 4).transpose(0, 2, 1))
    return node.world[None]


def lamps(content: Json, nodes: list[GltfNode]) -> Iterator[Lamp]:
    for node in (node for node in nodes if LIGHTS in node.json.get("extensions", ())):
        light = content["extensions"][LIGHTS]["lights"][node.json["extensions"][LIGHTS]["light"]]
        if light.get("type") in ("point", "spot"):
            yield Lamp(node.world @ FROM_Y_UP, light.get("range"),
                       light.get("spot", {}).get("outerConeAngle", np.pi / 4) if light["type"] == "spot" else None)


def suns(content: Json, nodes: list[GltfNode]) -> Iterator[Array]:
    """Yields the direction in which each sun shines. glTF does not say which lights cast shadows, so all do."""
    for node in (node for node in nodes if LIGHTS in node.json.get("extensions", ())):
        light = content["extensions"][LIGHTS]["lights"][node.json["extensions"][LIGHTS]["light"]]
        if light.get("type") == "directional":
            yield -(node.world @ FROM_Y_UP)[:3, 2]


class GltfRules(KeepRules[GltfNode]):
    def __init__(self, content: Json, nodes: list[GltfNode], pins: Pins, keys: KeyMaker, settings: Settings) -> None:
        super().__init__(nodes, settings)
        self._content, self._pins, self._keys = content, pins, keys
        self.joints = {joint for skin in content.get("skins", ()) for joint in skin["joints"]}
        self._motions = dict.fromkeys(self.joints, "it is a bone") | {
            channel["target"].get("node"): "it is animated" for clip in content.get("animations", ())
            for channel in clip["channels"]} | {
            index: "it is animated" for index, name in pins.pointed["nodes"].items() if name == POINTER}
        self._referrers = {skin.get("skeleton"): "a skin" for skin in content.get("skins", ())} | {
            root: f"the scene {scene.get('name', number)}" for number, scene in enumerate(content["scenes"])
            if scene is not default_scene(content) for root in scene.get("nodes", ())}

    def mesh_name(self, item: GltfNode) -> str:
        return item.mesh.get("name", "")

    def has_mesh(self, item: GltfNode) -> bool:
        return bool(item.mesh)

    def motion(self, item: GltfNode) -> str:
        if "skin" in item.json:
            return "an armature deforms it"
        has_targets = any("targets" in primitive for primitive in item.mesh.get("primitives", ()))
        return self._motions.get(item.index) or "it has shape keys" * has_targets

    def moves(self, item: GltfNode | None) -> bool:
        while item and not self.motion(item):
            item = item.parent
        return item is not None

    def keep_value(self, item: GltfNode) -> object:
        return extras_of(item.json).get(KEEP)

    def own_properties(self, item: GltfNode) -> dict[str, Any]:
        return self._keys.users(extras_of(item.json).items(), holder=item.name)

    def property_names(self, item: GltfNode) -> Iterable[str]:
        return extras_of(item.json)

    def needs(self, item: GltfNode) -> Iterator[Reason]:
        for name in item.json.get("extensions", ()):
            if name not in (INSTANCING, LIGHTS):
                yield Reason("Extension", f"it has the extension {name}")
        if referrer := self._referrers.get(item.index) or self._pins.holder("nodes", item.index):
            yield Reason("Referenced", f"it is referenced by {referrer}")
        if not isinstance(item.json.get("extras", {}), dict | None):
            yield Reason("Unreadable value", "its extras are not a table of names and values")

    def nature(self, item: GltfNode) -> Iterator[Reason]:
        if "camera" in item.json or LIGHTS in item.json.get("extensions", ()):
            yield Reason("Not a mesh", f"it is a {'camera' if 'camera' in item.json else 'light'} object")
        for name in mesh_extensions(item.mesh):
            yield Reason("Extension", f"its mesh has the extension {name}")
        if any(self._content["accessors"][index].get(name) for each in item.mesh.get("primitives", ())
               for index in each["attributes"].values() for name in ("extras", "extensions")):
            yield Reason("Extension", "its vertex data has extras or an extension", caution=True)
        if referrer := self._pins.pointed["meshes"].get(item.json.get("mesh", -1)):
            yield Reason("Referenced", f"its mesh is referenced by {referrer}")


def mesh_extensions(mesh: Json) -> list[str]:
    return [name for holder in (mesh, *mesh.get("primitives", ())) for name in holder.get("extensions", ())]
