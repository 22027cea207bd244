"""Reads skinned and morphing meshes at rest, with their other modifiers applied to each shape key."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core.arrays import Array
from ...core.mesh.welding import Corners
from ...model.meshes import MeshData
from ...model.nodes import Deformation, Influences, Morph
from ..scene.meshes import MeshReader
from ..temporary import Changes, Generated
from .evaluating import current_frame, evaluating
from .poses import pose_of


def armatures_of(item: Object) -> list[Object]:
    """Returns the armatures that deform an object. glTF gets the first: its parent, or else its last modifier's."""
    if item.type != "MESH":
        return []
    armatures = [each.object for each in item.modifiers if each.type == "ARMATURE" and each.show_viewport]
    if item.parent_type == "ARMATURE":
        armatures.append(item.parent)
    return sorted(dict.fromkeys(filter(None, reversed(armatures))), key=lambda each: each != item.parent)


def shape_keys_of(item: Object) -> Any:
    """Returns an object's shape keys if they can be morphs, which absolute keys cannot."""
    keys = item.data.shape_keys if item.type == "MESH" else None
    return keys if keys and keys.use_relative and len(keys.key_blocks) > 1 else None


def read_deformations(scene: Scene, items: Iterable[Object], reader: MeshReader,
                      warnings: list[str]) -> dict[Object, Deformation]:
    """Returns the deformation of each of the objects that has an armature or shape keys.

    A joint's number is its bone's place in the pose. The number after the last bone stands for no bone.
    """
    kinds = {item: item if item.modifiers or item.parent_type == "ARMATURE" else item.data
             for item in items if armatures_of(item) or shape_keys_of(item)}
    if not kinds:
        return {}
    firsts = {kind: item for item, kind in reversed(kinds.items())}
    armatures = {item: armatures_of(item) for item in firsts.values()}
    with Changes() as undo:
        generated = Generated()
        undo.callback(generated.remove)
        copies = {item: _unposed(item, generated, undo) for item in armatures}
        evaluation = undo.enter_context(evaluating(scene, copies.values()))

        def meshes_of(items: Iterable[Object]) -> dict[Object, MeshData]:
            depsgraph = evaluation.at(current_frame(scene))
            return {item: reader.read_anew(copies[item].evaluated_get(depsgraph).data) for item in items}

        shapes = _shapes(copies, meshes_of)
        for item in list(shapes):
            if _are_alike(shapes[item]):
                _pin(copies[item], 0, undo)
            else:
                warnings.append(f"{item.name} has no shape keys in FBX and GLB, since its modifiers make other "
                                "vertices for each key. It has the shape of the current frame. Apply or remove them.")
                del shapes[item]
        rests, depsgraph = meshes_of(copies), evaluation.at(current_frame(scene))
        influences = {item: tuple(_influences(item, each, copy.evaluated_get(depsgraph), depsgraph)
                                  for each in armatures[item]) for item, copy in copies.items()}
    read = {kind: Deformation(rests[item], _morphs(item, shapes[item]) if item in shapes else (), influences[item])
            for kind, item in firsts.items()}
    return {item: read[kind] for item, kind in kinds.items()}


def _unposed(item: Object, generated: Generated, undo: Changes) -> Object:
    """Returns a copy of the object that no armature deforms.

    A library override is changed in place, since Blender would count its copy as a user of the linked object.
    """
    copy = item if item.override_library else generated.add(item.copy())
    for modifier in copy.modifiers:
        if modifier.type == "ARMATURE":
            undo.set(modifier, "object", None)
    if copy.parent_type == "ARMATURE":
        undo.callback(setattr, copy, "matrix_parent_inverse", copy.matrix_parent_inverse.copy())
        undo.set(copy, "parent_type", "OBJECT")
    return copy


def _pin(copy: Object, number: int, undo: Changes) -> None:
    """Makes an object show one shape key alone, even a muted one."""
    undo.set(copy.data.shape_keys.key_blocks[number], "mute", False)
    undo.set(copy, "show_only_shape_key", True)
    undo.set(copy, "active_shape_key_index", number)


def _shapes(copies: dict[Object, Object],
            meshes_of: Callable[[list[Object]], dict[Object, MeshData]]) -> dict[Object, list[Corners]]:
    """Returns each object's evaluated mesh for each of its shape keys."""
    counts = {item: len(keys.key_blocks) for item in copies if (keys := shape_keys_of(item))}
    shapes: dict[Object, list[Corners]] = {item: [] for item in counts}
    with Changes() as undo:
        for number in range(max(counts.values(), default=0)):
            pinned = [item for item in counts if number < counts[item]]
            for item in pinned:
                _pin(copies[item], number, undo)
            for item, mesh in meshes_of(pinned).items():
                shapes[item].append(mesh.corners)
    return shapes


def _are_alike(shapes: list[Corners]) -> bool:
    return len({(len(each.points), len(each.corner_points)) for each in shapes}) == 1


def fixed_weights(item: Object, weights: Array) -> Array:
    """Applies muted and pinned shape keys to (..., morphs) weights."""
    keys = shape_keys_of(item).key_blocks[1:]
    if item.show_only_shape_key:
        weights = np.broadcast_to(np.arange(1, len(keys) + 1) == item.active_shape_key_index, weights.shape)
    return weights * np.array([not key.mute for key in keys], np.float32)


def _morphs(item: Object, in_order: list[Corners]) -> tuple[Morph, ...]:
    keys = item.data.shape_keys
    shapes = dict(zip(keys.key_blocks.keys(), in_order))
    return tuple(Morph(key.name, weight, np.nan_to_num(shapes[key.name].points - shapes[key.relative_key.name].points),
                       shapes[key.name].normals)
                 for key, weight in zip(keys.key_blocks[1:], fixed_weights(item, pose_of(keys)).tolist()))


def _influences(item: Object, armature: Object, shown: Any, depsgraph: Depsgraph) -> Influences:
    bones = {bone.name: number for number, bone in enumerate(armature.pose.bones) if bone.bone.use_deform}
    joints = {group.index: bones[group.name] for group in item.vertex_groups if group.name in bones}
    found: list[tuple[int, int, float]] = []
    for vertex in shown.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph).vertices:
        found += [(vertex.index, joints[each.group], each.weight) for each in vertex.groups
                  if each.group in joints and each.weight > 0] or [(vertex.index, len(armature.pose.bones), 1.0)]
    shown.to_mesh_clear()
    points, numbers, weights = np.reshape(found, (-1, 3)).T
    return points.astype(np.int32), numbers.astype(np.int32), weights
