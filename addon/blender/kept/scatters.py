"""Reads what kept objects instance with Geometry Nodes, particles, vertices or faces, as the source scene shows it."""

from collections import Counter
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix

from ...core.arrays import Array
from ...core.mesh.transforms import changes
from ...model.meshes import MeshData
from ..membership import Membership, view_layer_of
from ..scene.instances import is_scattered, slot_materials
from ..scene.level import SceneLevel
from ..scene.prefabs import Prefabs, instanced_collection, is_template
from ..scene.visibility import show_what_renders
from ..temporary import Changes
from .evaluating import Evaluation, evaluating
from .poses import follows_plainly

MOST_SAMPLES = 2_000_000  # instances times frames
SHAPES_COMPARED = 7  # frames in which to look whether instances deform

ObjectPath = tuple[Object, ...]  # an object of the scene, then the members of prefabs through which it shows the last


@dataclass
class Scattered:
    holder: ObjectPath
    item: Object  # the object that is instanced, or the holder if it is plain geometry
    mesh: MeshData | None
    materials: tuple[Any, ...]
    matrix: Array  # in the holder's space
    motion: Array | None = None  # the same for each frame, if it changes
    deforms: bool = False  # whether its mesh is another in some frame

    @property
    def follows_template(self) -> bool:
        """Tells whether it moves as its object does: a child that the holder instances on still vertices or faces."""
        return self.item.parent == self.holder[-1] and is_template(self.item) and follows_plainly(self.item)


def read_scatters(read: SceneLevel, holders: Collection[ObjectPath], prefabs: Prefabs, frames: Array,
                  warnings: list[str]) -> list[Scattered]:
    """Returns the scattered meshes and lights, and the markers and hidden colliders of scattered collections."""
    verdicts, reader, layer = read.verdicts, read.instances.reader, view_layer_of(read.scene)
    found: dict[object, Scattered] = {}
    reader.forget_addresses()
    with bpy.context.temp_override(scene=read.scene, view_layer=layer), Changes() as undo:
        show_what_renders(layer, undo)
        _show_helpers(verdicts.scattered_helpers, undo)
        for key, holder, instance, matrix in _instances(bpy.context.evaluated_depsgraph_get(), holders, prefabs):
            if each := _scattered(read, holder, instance, matrix):
                found[key] = each
        moving = {key: each for key, each in found.items() if each.holder[-1] in verdicts.deforming or (
            each.item in verdicts.moving and each.item != each.holder[-1] and not each.follows_template)}
        changing = {each.holder for each in moving.values()} | {
            holder for holder in holders if holder[-1] in verdicts.deforming and _may_emit(holder[-1])}
        if changing:
            with evaluating(read.scene, (), in_source=True) as evaluation:
                if sampled := _sample(read, found, moving, changing, evaluation, frames, prefabs):
                    found |= moving
            warnings += [f"The instances of {each.item.name} on {each.holder[-1].name} do not "
                         f"{'deform' if sampled else 'move'} in FBX and GLB." for each in moving.values()
                         if not sampled or each.deforms]
    return list(found.values())


def _may_emit(item: Object) -> bool:
    return any(modifier.type in ("NODES", "PARTICLE_SYSTEM") for modifier in item.modifiers)


def _scattered(read: SceneLevel, holder: ObjectPath, instance: Any, matrix: Matrix) -> Scattered | None:
    shown, is_mesh = instance.object, instance.object.type == "MESH"
    if not (len(shown.data.vertices) if is_mesh else (
            shown.type == "LIGHT" or shown.original in read.verdicts.scattered_helpers)):
        return None
    mesh = read.instances.reader.read(shown.data) if is_mesh else None
    materials = slot_materials(shown, mesh) if mesh else []
    return Scattered(holder, shown.original, mesh, tuple(materials), np.array(matrix))


def _instances(depsgraph: Depsgraph, holders: Container[ObjectPath],
               prefabs: Prefabs) -> Iterator[tuple[object, ObjectPath, Any, Matrix]]:
    """Yields for each instance a key that holds across frames, its holder, itself, and its matrix in the holder."""
    @cache
    def to_holder(path: ObjectPath) -> Matrix:
        world = path[0].evaluated_get(depsgraph).matrix_world
        for instancer, member in pairwise(path):
            offset = Matrix.Translation(-instancer.instance_collection.instance_offset)
            world = world @ offset @ member.evaluated_get(depsgraph).matrix_world
        return world.inverted_safe()

    seen = Counter[object]()  # Blender gives equal ids to what an instancer's grandchildren instance
    for instance in depsgraph.object_instances:
        if instance.parent and instance.show_self:
            owner, numbers = instance.parent.original, instance.persistent_id[:]
            via = prefabs.path(prefab, numbers) if (prefab := instanced_collection(owner)) in prefabs.contents else ()
            if (path := (owner, *via)) in holders and is_scattered(instance, owner, via):
                system = instance.particle_system
                key = path, instance.object.original, numbers, system and system.name
                seen[key] += 1
                yield (key, seen[key]), path, instance, to_holder(path) @ instance.matrix_world


def _sample(read: SceneLevel, known: Container[object], moving: dict[object, Scattered], holders: set[ObjectPath],
            evaluation: Evaluation, frames: Array, prefabs: Prefabs) -> bool:
    """Adds the instances of other frames to `moving`. Returns false, and sets no motion, if there are too many.

    An instance has a scale of zero while it does not exist.
    """
    def absent(each: Scattered) -> Array:
        return np.tile(each.matrix * (0, 0, 0, 1), (len(frames), 1, 1))

    most = MOST_SAMPLES // len(frames)
    if len(moving) > most:
        return False
    looks = {(len(frames) - 1) * step // SHAPES_COMPARED for step in range(SHAPES_COMPARED + 1)}
    motions = {key: absent(each) for key, each in moving.items()}
    for number, frame in enumerate(frames.tolist()):
        read.instances.reader.forget_addresses()
        for key, holder, instance, matrix in _instances(evaluation.at(frame), holders, prefabs):
            if key not in motions and key not in known and (new := _scattered(read, holder, instance, matrix)):
                moving[key], motions[key] = new, absent(new)
                new.matrix = motions[key][0].copy()
                if len(moving) > most:
                    return False
            if key in motions:
                motions[key][number] = np.array(matrix)
                if number in looks and (each := moving[key]).mesh and not each.deforms:
                    shown = instance.object
                    each.deforms = shown.type != "MESH" or read.instances.reader.read(shown.data) is not each.mesh
    for key, motion in motions.items():
        moving[key].motion = motion if changes(np.vstack([moving[key].matrix[None], motion]), 1e-4) else None
    return True


def _show_helpers(helpers: dict[Object, Membership], undo: Changes) -> None:
    for collection in {each for where in helpers.values() for each in where.collections if each.hide_viewport}:
        for item in set(collection.all_objects) - helpers.keys():
            undo.set(item, "hide_viewport", True)
        undo.set(collection, "hide_viewport", False)
    for item in helpers:
        undo.set(item, "hide_viewport", False)
