"""Reads how a glTF mesh deforms, for simplifying it."""

from collections import defaultdict

import numpy as np

from ...core.arrays import Array
from ...core.lod.motion import motions
from .document import Document
from .nodes import z_up
from .poses import influences_of, skin_poses
from .primitives import PrimitiveGroup


def read_motions(document: Document, group: PrimitiveGroup) -> Array | None:
    """Returns how morph targets and joints move each point of a group, or None if it has neither."""
    corners, influences = group.mesh.corners, []
    offsets = defaultdict[int, Array](lambda: np.zeros(corners.points.shape))
    for slot, primitive in enumerate(group.primitives):
        if "targets" in primitive or "JOINTS_0" in primitive["attributes"]:
            own = np.unique(corners.triangles[corners.slots == slot])
            for number, target in (each for each in enumerate(primitive.get("targets", ())) if "POSITION" in each[1]):
                offsets[number][own] = document.floats(target["POSITION"], group.vertices[own])
            moved, joints, weights = influences_of(document, primitive, group.vertices[own])
            influences += [(own[moved], joints, weights)] * bool(len(moved))
    if not influences:
        return motions(corners.points, offsets.values(), []) if offsets else None
    moved, joints, weights = map(np.concatenate, zip(*influences))
    return motions(corners.points, offsets.values(), [(moved, joints, weights)],
                   [z_up(skin_poses(document, group.primitives[0]))])
