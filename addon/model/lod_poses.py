"""Finds the poses that a scene's clips give a skinned mesh. Its levels of detail must hold in all of them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..core.arrays import Array
from .nodes import Clip, Node, Skin

MOST_TIMES = 64  # of a clip's, evenly chosen


def skin_poses(node: Node, skin: Skin, clips: Sequence[Clip]) -> Array:
    """Returns (poses, joints, 4, 4) in the space of the node that shows the mesh: as it stands, and in each clip."""
    motions = [motion for clip in clips if not (motion := clip.motion).keys().isdisjoint(skin.joints)]
    return np.concatenate([_poses(node, skin, motion) for motion in ({}, *motions)])


def _poses(node: Node, skin: Skin, motion: dict[Node, Array]) -> Array:
    count = max(map(len, motion.values()), default=1)
    times = np.unique(np.linspace(0, count - 1, MOST_TIMES).round().astype(int))

    @cache
    def world(each: Node) -> Array:
        local = motion[each][times] if each in motion else np.broadcast_to(each.matrix, (len(times), 4, 4))
        return world(each.parent) @ local if each.parent else local

    joints = np.stack([world(joint) for joint in skin.joints], axis=1)
    poses: Array = np.linalg.pinv(np.nan_to_num(world(node)))[:, None] @ joints @ skin.inverse_binds
    return poses
