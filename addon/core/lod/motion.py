"""Sums up how the points of a mesh deform, so that simplifying keeps the rings of a joint and the shape of a morph."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Array, unit
from .surfaces import MOTION

LEVER = 0.07  # how far a joint is taken to move its points against the others, as a share of the mesh's diagonal


def motions(points: Array, offsets: Iterable[Array], influences: Iterable[tuple[Array, Array, Array]]) -> Array:
    """A few lengths for each point. Two points differ in them by about as much as they can move apart.

    Each morph and each joint gets fixed random directions, which keeps distances whatever their number.
    """
    random, width = np.random.default_rng(0), len(MOTION.missing)
    found, lever = np.zeros((len(points), width)), LEVER * np.linalg.norm(np.ptp(np.nan_to_num(points), axis=0))
    for each in offsets:
        found += np.einsum("ij,kj->ik", each, np.linalg.qr(random.normal(size=(width, 3)))[0])
    for moved, joints, weights in influences:
        directions = unit(np.random.default_rng(1).normal(size=(int(joints.max(initial=0)) + 1, width)))
        np.add.at(found, moved, lever * weights[:, None] * directions[joints])
    return np.nan_to_num(found).astype(np.float32)
