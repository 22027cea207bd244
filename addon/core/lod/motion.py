"""Sums up how the points of a mesh deform, so that simplifying keeps the rings of a joint and the shape of a morph."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Array, rows, run_bounds, run_starts, stable_order, unit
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


def growth(moves: Array, groups: Array) -> Array:
    """For each group of rows of `motions`, about how much larger it can become than it is at rest."""
    if not moves.any():
        return np.zeros(groups.max() + 1)
    order = stable_order(groups)
    low, high = run_bounds(rows(moves, order), run_starts(groups.take(order)))
    lengths: Array = np.linalg.norm(high - low, axis=1)
    return lengths
