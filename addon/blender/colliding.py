"""Lists a Blender scene's meshes for model/colliders.py to choose from, and marks the nodes that colliders follow."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import cache

import bpy
import numpy as np
from bpy.types import Object

from ..core.arrays import Array, stable_order, starts_of
from ..model.colliders import COLLIDE, FOLLOWED, Candidate, Holder, choose_colliders, may_collide
from ..model.nodes import Node, lineage
from ..model.scene import Scene
from ..model.sources import Source
from ..settings import Settings
from .kept.nodes import with_nodes
from .scene.level import SceneLevel


def with_colliders(read: SceneLevel, settings: Settings, formats: Container[str]) -> SceneLevel:
    """Adds the colliders to the level. Its nodes must be read already, if one of the formats holds them."""
    if not may_collide((node.name for node in read.level.nodes), settings):
        return read
    kept = read.level if "glb" in formats or "fbx" in formats else with_nodes(read, ()).level
    lister = _Lister(read)
    choice = choose_colliders((*lister.merged(), *lister.kept(kept, at_rest="glb" in formats)), settings)
    for node in kept.nodes:
        node.properties = {name: value for name, value in node.properties.items() if name != FOLLOWED} | (
            {FOLLOWED: choice.numbers[node]} if node in choice.numbers else {})
    passable = {number: choice.passable[source] for number, source in enumerate(read.level.sources)
                if source in choice.passable}
    return read.at_stage(replace(read.level, colliders=tuple(choice.colliders), passable=passable)
                         .warned(*choice.warnings))


class _Lister:
    def __init__(self, read: SceneLevel) -> None:
        self._read = read
        # `users_collection` scans the file for each object. The innermost collection comes last here, and so wins.
        marked = sorted((each for each in (read.scene.collection, *bpy.data.collections) if COLLIDE in each),
                        key=lambda each: -len(each.children_recursive))
        self._collections = {item: (each.name, each[COLLIDE]) for each in marked for item in each.all_objects}

    def merged(self) -> Iterator[Candidate]:
        scene = self._read.level
        matrices = np.split(scene.placements.matrices[stable_order(scene.placement_sources)],
                            starts_of(np.bincount(scene.placement_sources, minlength=len(scene.sources)))[1:-1])
        for (part, source), own in zip(self._read.parts, matrices):
            if source.merges:
                yield self._candidate(source, own, (part.item, *reversed(part.via), part.owner))

    def kept(self, scene: Scene, at_rest: bool) -> Iterator[Candidate]:
        """Yields the kept meshes. With `at_rest`, animated bones are in their rest pose, as a GLB holds them."""
        verdicts, objects = self._read.verdicts, {item.name: item for item in bpy.data.objects}
        moved, blinking = ({each.node for clip in scene.clips for each in clip.channels if each.path == path}
                           for path in ("matrix", "visible"))

        @cache
        def world(node: Node) -> Array:
            own = node.rest if at_rest and node.rest is not None and node in moved else node.matrix
            return world(node.parent) @ own if node.parent else own

        for node in scene.nodes:
            if not node.mesh:
                continue
            source, chain = node.mesh.source, list(lineage(node))
            if isinstance(source, int):
                part = self._read.instances.parts[source]
                source = scene.sources[source]
                items = [part.item, *reversed(part.via), part.owner]
            else:  # a hidden stand-in, which is in no part
                items = [objects[each.name] for each in chain if each.kind != "bone" and each.name in objects]
            deforms = bool(node.skins) or not verdicts.deforming.isdisjoint(items[:1])
            yield replace(self._candidate(source, world(node)[None], items), node=node, properties=node.properties,
                          moves=not (moved.isdisjoint(chain) and verdicts.moving.isdisjoint(items)),
                          is_rigid=not deforms and all(each.visible and each not in blinking for each in chain))

    def _candidate(self, source: Source, matrices: Array, items: Iterable[Object]) -> Candidate:
        holders = dict.fromkeys(each for item in items for each in lineage(item))
        materials = map(self._read.materials.block, source.materials)
        return Candidate(source.name, source, matrices, list(map(_holder, holders)),
                         [self._collections[each] for each in holders if each in self._collections],
                         list(map(_holder, materials)))


def _holder(block: bpy.types.ID | None) -> Holder:
    return (block.name, block.get(COLLIDE)) if block else ("", None)
