"""Everything that the evaluated scene shows, read in one pass."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Collection, Depsgraph, Material, Object

from ...core.arrays import Array, rows
from ...model.meshes import MeshData
from ..bulk import read_array
from .meshes import MeshReader
from .prefabs import UNUSED_ID, Prefabs, instanced_collection, is_template
from .reasons import SURFACE_TYPES

NOT_READ = -1


@dataclass(eq=False)
class Part:
    """One mesh with its materials, as one object of the scene shows it any number of times."""

    owner: Object  # the object of the scene
    via: tuple[Object, ...]  # if the owner instances a collection: the members that lead here, outermost first
    item: Object  # the holder itself, or the object that it scatters
    mesh: MeshData
    materials: list[Material | None]  # by slot; long enough for every slot that a face uses
    is_scattered: bool  # false for the holder's own surface

    @property
    def holder(self) -> Object:
        """What must be kept to keep this part."""
        return self.via[-1] if self.via else self.owner

    @property
    def used_materials(self) -> list[Material | None]:
        return [self.materials[slot] for slot in self.mesh.used_slots]


@dataclass
class Instances:
    parts: list[Part]
    part_numbers: Array  # (n,) for each time that a part is shown
    matrices: Array  # (n, 4, 4)
    other_types: dict[Object, str]  # holders that also scatter something with no faces
    reader: MeshReader

    def parts_where(self, chosen: Array) -> set[Part]:
        return {self.parts[number] for number in np.unique(self.part_numbers[chosen]).tolist()}


def read_instances(depsgraph: Depsgraph, owners: Container[Object], prefabs: Prefabs,
                   traced: Container[Collection]) -> Instances:
    """Whole paths are slow to find, so outside the `traced` prefabs a part's `via` is its item alone."""
    reader = MeshReader()
    parts: list[Part] = []
    other_types: dict[Object, str] = {}

    def add(instance: Any, shown: Any, via: tuple[Object, ...]) -> int:
        item, instancer = shown.original, instance.parent
        owner = instancer.original if instancer else item
        if owner not in owners or is_template(owner):
            return NOT_READ
        is_traced = bool(instancer) and bool(via or not instanced_collection(owner))
        if instancer and not is_traced:
            via = (item,)
        if shown.type != "MESH":
            if instancer and shown.type not in SURFACE_TYPES and shown.type != "EMPTY":
                other_types[via[-1] if via else owner] = shown.type
            return NOT_READ
        if not instance.show_self:
            return NOT_READ
        mesh = reader.read(shown.data)
        parts.append(Part(owner, via, item, mesh, slot_materials(shown, mesh),
                          is_traced and is_scattered(instance, owner, via)))
        return len(parts) - 1

    numbers = []
    known: dict[object, int] = {}
    instancer = prefab = None
    for instance in depsgraph.object_instances:
        shown = instance.object
        if (parent := instance.parent) is None:
            numbers.append(add(instance, shown, ()))
            continue
        if parent != instancer:  # an instancer's instances are consecutive
            instancer, known, prefab = parent, {}, instanced_collection(parent.original)
            prefab = prefab if prefab in traced and parent.original in owners else None
        via = prefabs.path(prefab, instance.persistent_id) if prefab else ()
        number = known.get(key := (shown.original, shown.data, via))
        if number is None:
            number = known[key] = add(instance, shown, via)
        numbers.append(number)
    part_numbers = np.array(numbers, np.int32)
    read = np.flatnonzero(part_numbers != NOT_READ)
    matrices = read_array(depsgraph.object_instances, "matrix_world", np.float32, 16)
    matrices = rows(matrices, read).reshape(-1, 4, 4).transpose(0, 2, 1)
    return Instances(parts, part_numbers[read], matrices, other_types, reader)


def is_scattered(instance: Any, owner: Object, via: tuple[Object, ...]) -> bool:
    """Whether an instance is other than the own surface of the last of these objects. A curve's lies one level deep."""
    depth = sum(number != UNUSED_ID for number in instance.persistent_id) - len(via)
    return depth > 1 or instance.object.original != (via[-1] if via else owner)


def slot_materials(shown: Any, mesh: MeshData | None = None) -> list[Material | None]:
    """Returns an evaluated object's materials. With `mesh`, there is one for each slot that its faces use."""
    materials = [material.original if (material := slot.material) else None for slot in shown.material_slots] or [None]
    for number, slot in enumerate(shown.original.material_slots[:len(materials)]):
        if slot.link == "OBJECT" and not slot.material:  # evaluated, it would name the mesh's material
            materials[number] = None
    # Blender draws a face whose slot does not exist with the last material.
    slots = max(mesh.used_slots, default=0) + 1 if mesh else 1
    return materials + materials[-1:] * (slots - len(materials))
