"""Reads the pose of an object, of shape keys or of a camera's lens as an array."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ..bulk import read_array
from ..scene.relations import is_simulated
from ..temporary import Changes


def follows_plainly(item: Object) -> bool:
    """Tells whether an object's own location, rotation and scale alone place it under its parent."""
    parent = item.parent
    return not (item.constraints or is_simulated(item) or (parent and (
        item.parent_type in ("BONE", "VERTEX", "VERTEX_3") or (parent.type == "CURVE" and parent.data.use_path))))


def has_own_motion(block: Any) -> bool:
    """Tells whether a block's pose may change, so that it must be evaluated."""
    data = block.animation_data
    return bool(data and (data.action or data.nla_tracks or data.drivers)) or (
        block.id_type == "OBJECT" and (bool(block.pose) or not follows_plainly(block)))


def pose_of(block: Any) -> Array:
    """Returns shape keys' weights, a camera's lens and focus, or an object's local matrix followed by its bones'."""
    if block.id_type == "KEY":
        return read_array(block.key_blocks, "value", np.float32)[1:]
    if block.id_type == "CAMERA":
        return np.array([block.lens, block.dof.focus_distance])
    parent = block.parent
    if follows_plainly(block):
        own = block.matrix_parent_inverse @ block.matrix_basis if parent else block.matrix_basis
    elif parent:
        bone = parent.pose.bones.get(block.parent_bone) if block.parent_type == "BONE" and parent.pose else None
        own = (parent.matrix_world @ bone.matrix if bone else parent.matrix_world).inverted_safe() @ block.matrix_world
    else:
        own = block.matrix_world
    return np.array([own, *(bone.parent.matrix.inverted_safe() @ bone.matrix if bone.parent else bone.matrix
                            for bone in (block.pose.bones if block.pose else ()))], float)


def reset_bones(item: Object, changes: Changes) -> None:
    """Puts the bones at rest, so that a clip does not start from the pose in which another has left them."""
    bones = item.pose.bones
    for name, rest in (("location", (0, 0, 0)), ("rotation_euler", (0, 0, 0)), ("rotation_quaternion", (1, 0, 0, 0)),
                       ("rotation_axis_angle", (0, 0, 1, 0)), ("scale", (1, 1, 1))):
        changes.callback(bones.foreach_set, name, read_array(bones, name, np.float32, len(rest)).ravel())
        bones.foreach_set(name, rest * len(bones))
