"""Sums up how the points of a mesh deform, so that simplifying keeps the rings of a joint and the shape of a morph.

A point's row of the MOTION stream has two parts. The first stands for every morph, and for joints that a game turns as
it likes. The second has the point's place in the poses that bend the mesh most.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Array, rows, run_bounds, run_starts, stable_order, unit
from ..compiled import compiled
from ..mesh.skinning import Influences, skinned, telling_poses
from ..mesh.streams import Stream

FREE, POSES = 8, 8  # the columns of the first part, and the poses in the second
MOTION = Stream("motion", "plain", (0,) * (FREE + 3 * POSES))
LEVER = 0.07  # how far a joint is taken to move its points against the others, as a share of the mesh's diagonal
BEND = 0.7  # with it, any two joints are taken to turn about 60 degrees against each other


def motions(points: Array, offsets: Iterable[Array], influences: Iterable[Influences],
            poses: Sequence[Array] = ()) -> Array:
    """Returns the MOTION stream. Two points differ in it by about as much as they can move apart.

    `poses` has, for each of the `influences`, the (poses, joints, 4, 4) matrices that its skin is known to take.
    Each morph and each joint gets fixed random directions, which keeps distances whatever their number.
    """
    random, points, influences = np.random.default_rng(0), np.nan_to_num(points).astype(float), list(influences)
    found, lever = np.zeros((len(points), len(MOTION.missing))), LEVER * np.linalg.norm(np.ptp(points, axis=0))
    for each in offsets:
        found[:, :FREE] += np.einsum("ij,kj->ik", each, np.linalg.qr(random.normal(size=(FREE, 3)))[0])
    for moved, joints, weights in influences:
        random, own, totals = np.random.default_rng(1), rows(points, moved), np.bincount(joints, weights, 1)
        directions = unit(random.normal(size=(len(totals), FREE)))
        turns = np.linalg.qr(random.normal(size=(len(totals), FREE, 3)))[0]
        centres = np.column_stack([np.bincount(joints, weights * each, 1) / (totals + 1e-30) for each in own.T])
        np.add.at(found[:, :FREE], moved, weights[:, None] * (
            lever * directions[joints] + BEND * np.einsum("nij,nj->ni", turns[joints], own - centres[joints])))
    posed = [skinned(points, own, pose) for own, known in zip(influences, poses)
             for pose in telling_poses(points, own, known, max(POSES // len(poses), 1))]
    for number, each in enumerate(posed[:POSES]):
        found[:, FREE + 3 * number:][:, :3] = each - each.mean(axis=0)
    return np.nan_to_num(found).astype(np.float32)


@compiled
def motion_square(table: Array, row: int, first: int) -> float:
    """Returns the square of how far apart a difference in MOTION can take two points. It fills the row from `first`."""
    most = total = 0.0
    for column in range(table.shape[1] - first):
        total += table[row, first + column] ** 2
        if column >= FREE - 1 and (column - FREE) % 3 == 2:
            most, total = max(most, total), 0.0
    return most


def growth(moves: Array, points: Array, groups: Array) -> Array:
    """Returns, for each group of points, about how much larger it can become than it is at rest."""
    if not moves.any():
        return np.zeros(groups.max() + 1)
    order = stable_order(groups)
    low, high = run_bounds(rows(np.hstack([points, moves]), order), run_starts(groups.take(order)))
    at_rest, free, posed = np.split(high - low, [3, 3 + FREE], axis=1)
    widest = np.linalg.norm(posed.reshape(len(posed), POSES, 3), axis=2).max(axis=1)
    lengths: Array = np.linalg.norm(free, axis=1) + np.maximum(widest - np.linalg.norm(at_rest, axis=1), 0)
    return lengths
