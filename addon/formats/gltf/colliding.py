"""Lists a glTF document's meshes for model/colliders.py to choose from, and marks the nodes that colliders follow."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import starts_of
from ...model.colliders import COLLIDE, FOLLOWED, Candidate, Holder, choose_colliders, may_collide
from ...model.scene import Scene
from ...settings import Settings
from .animations import VISIBILITY
from .document import Json, add_extras, extras_of
from .nodes import GltfNode
from .reading import GltfScene
from .references import POINTER


def with_colliders(read: GltfScene, settings: Settings) -> Scene:
    """Returns the scene with its colliders. The marks go into the document, which becomes that of the result."""
    for node in read.nodes:
        extras_of(node.json).pop(FOLLOWED, None)  # an earlier run's
    if not may_collide((node.name for node in read.nodes), settings):
        return read.scene
    choice = choose_colliders(_candidates(read), settings)
    for node in filter(choice.numbers.__contains__, read.nodes):
        add_extras(node.json, **{FOLLOWED: choice.numbers[node]})
    passable = {number: choice.passable[source] for number, source in enumerate(read.scene.sources)
                if source in choice.passable}
    return replace(read.scene, colliders=tuple(choice.colliders), passable=passable).warned(*choice.warnings)


def _candidates(read: GltfScene) -> Iterator[Candidate]:
    scene, content = read.scene, read.document.json
    targets = [channel["target"] for clip in content.get("animations", ()) for channel in clip["channels"]]
    pointers = {target.get("extensions", {}).get(POINTER, {}).get("pointer") for target in targets}
    moved = {*(target.get("node") for target in targets if target["path"] != "weights"),
             *(joint for skin in content.get("skins", ()) for joint in skin["joints"]),
             *(index for index, name in read.pins.pointed["nodes"].items() if name == POINTER)}

    def is_ever_hidden(node: GltfNode) -> bool:
        return (not node.json.get("extensions", {}).get(VISIBILITY, {}).get("visible", True)
                or f"/nodes/{node.index}/extensions/{VISIBILITY}/visible" in pointers)

    starts = starts_of(np.bincount(scene.placement_sources, minlength=len(scene.sources)))
    for number, (source, (node, group)) in enumerate(zip(scene.sources, read.parts)):
        lineage = [node]
        while parent := lineage[-1].parent:
            lineage.append(parent)
        materials: list[Json] = [content["materials"][each["material"]] if "material" in each else {}
                                 for each in group.primitives]
        deforms = "skin" in node.json or any("targets" in each for each in group.primitives)
        yield Candidate(
            node.name, source, scene.placements.matrices[starts[number]:starts[number + 1]],
            [_holder(each.name, each.json) for each in lineage], (),
            [_holder(each.get("name", "a material"), each) for each in materials],
            None if source.merges else node, moves=any(each.index in moved for each in lineage),
            is_rigid=not deforms and not any(map(is_ever_hidden, lineage)))


def _holder(name: str, content: Json) -> Holder:
    return name, extras_of(content).get(COLLIDE)
