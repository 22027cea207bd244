"""Reads skinned and morphing meshes at rest, with their other modifiers applied to each shape key."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core.arrays import Array
from ...model.meshes import MeshData
from ...model.nodes import Deformation, Morph
from ..scene.meshes import MeshReader
from ..temporary import Generated
from .evaluating import current_frame, evaluating
from .poses import pose_of


def armature_of(item: Object) -> Object | None:
    """The one that skins it."""
    if item.type != "MESH":
        return None
    armatures = (each.object for each in item.modifiers if each.type == "ARMATURE" and each.show_viewport)
    return next(filter(None, armatures), item.parent if item.parent_type == "ARMATURE" else None)


def shape_keys_of(item: Object) -> Any:
    keys = item.data.shape_keys if item.type == "MESH" else None
    return keys if keys and len(keys.key_blocks) > 1 else None


def read_deformations(scene: Scene, items: Iterable[Object], reader: MeshReader,
                      warnings: list[str]) -> dict[Object, Deformation]:
    """Of those that have an armature or shape keys. A joint is a bone's place in the pose, or past them for none."""
    kinds = {item: item if item.modifiers or item.parent_type == "ARMATURE" else item.data
             for item in items if armature_of(item) or shape_keys_of(item)}
    if not kinds:
        return {}
    firsts, generated = {kind: item for item, kind in reversed(kinds.items())}, Generated()
    states: dict[Object, list[MeshData]] = defaultdict(list)  # one for each shape key
    try:
        probes = {item: _probe(item, generated) for item in firsts.values()}
        counts = {item: len(keys.key_blocks) if (keys := shape_keys_of(item)) else 1 for item in probes}
        with evaluating(scene, probes.values()) as evaluation:
            for number in reversed(range(max(counts.values()))):  # to end on the basis
                pinned = [item for item in probes if number < counts[item]]
                for item in pinned:
                    probes[item].active_shape_key_index = number
                depsgraph = evaluation.at(current_frame(scene))
                for item in pinned:
                    states[item].insert(0, reader.read_anew(probes[item].evaluated_get(depsgraph).data))
            read = {kind: Deformation(states[item][0], _morphs(item, states[item], warnings),
                                      _influences(item, probes[item].evaluated_get(depsgraph), depsgraph))
                    for kind, item in firsts.items()}
    finally:
        generated.remove()
    return {item: read[kind] for item, kind in kinds.items()}


def _probe(item: Object, generated: Generated) -> Object:
    """A copy that shows one shape key at a time, and no pose."""
    probe = generated.add(item.copy())
    probe.show_only_shape_key = True
    for modifier in [each for each in probe.modifiers if each.type == "ARMATURE"]:
        probe.modifiers.remove(modifier)
    if probe.parent_type == "ARMATURE":
        probe.parent_type = "OBJECT"
    if (keys := shape_keys_of(item)) and any(key.mute for key in keys.key_blocks):
        probe.data = generated.add(item.data.copy())
        for key in probe.data.shape_keys.key_blocks:
            key.mute = False
    return probe


def fixed_weights(item: Object, weights: Array) -> Array:
    """(..., morphs) weights, less what muting or pinning a key overrides."""
    keys = shape_keys_of(item).key_blocks[1:]
    if item.show_only_shape_key:
        weights = np.broadcast_to(np.arange(1, len(keys) + 1) == item.active_shape_key_index, weights.shape)
    return weights * np.array([not key.mute for key in keys], np.float32)


def _morphs(item: Object, states: list[MeshData], warnings: list[str]) -> tuple[Morph, ...]:
    if len(states) == 1:
        return ()
    if len({(len(each.corners.points), len(each.corners.corner_points)) for each in states}) > 1:
        warnings.append(f"{item.name} has no shape keys in FBX and GLB, since its modifiers make other vertices for "
                        "each key. Apply or remove them.")
        return ()
    keys = item.data.shape_keys
    shapes = {key.name: state.corners for key, state in zip(keys.key_blocks, states)}
    return tuple(Morph(key.name, weight, np.nan_to_num(shapes[key.name].points - shapes[key.relative_key.name].points),
                       shapes[key.name].normals)
                 for key, weight in zip(keys.key_blocks[1:], fixed_weights(item, pose_of(keys)).tolist()))


def _influences(item: Object, shown: Any, depsgraph: Depsgraph) -> tuple[Array, Array, Array] | None:
    if not (armature := armature_of(item)):
        return None
    bones = {bone.name: number for number, bone in enumerate(armature.pose.bones) if bone.bone.use_deform}
    joints = {group.index: bones[group.name] for group in item.vertex_groups if group.name in bones}
    found: list[tuple[int, int, float]] = []
    for vertex in shown.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph).vertices:
        found += [(vertex.index, joints[each.group], each.weight) for each in vertex.groups
                  if each.group in joints and each.weight > 0] or [(vertex.index, len(armature.pose.bones), 1.0)]
    shown.to_mesh_clear()
    points, numbers, weights = np.reshape(found, (-1, 3)).T
    return points.astype(np.int32), numbers.astype(np.int32), weights
