"""Estimates how much of a level is in sight from a few eyes, on a portal graph that is too coarse to ship but quick."""

from collections.abc import Generator

import numpy as np

from ..arrays import Array, bounds, rows, scattered
from .beams import Sight
from .contacts import TWO_SIDED, Targets, contacts_of
from .portals import portal_graphs
from .voxels import VoxelGrid

TILE, SAMPLES = 12, 4096
MARGIN = 280  # voxels around the eyes. As for the real graph, what lies further out hides nothing


def shares_in_sight(positions: Array, triangles: Array, hides: Array, eyes: Array,
                    step: float) -> Generator[float, None, Array]:
    """Returns for each of (n, 3) eyes about the share of `triangles` that it sees past those that `hides` marks."""
    grid = VoxelGrid(eyes.mean(axis=0), step, TILE)
    points, places, occluders = grid.points(positions), grid.points(eyes), triangles[hides]
    [(graph, cells)] = yield from portal_graphs(
        grid, np.array(bounds(places)) + np.array([[-MARGIN], [MARGIN]]), points, occluders,
        np.ones(len(occluders), bool), np.zeros(len(occluders), bool), np.rint(places).astype(np.int32), step)
    # A level of few, huge triangles would sample each many times, and filing a huge one in the octree is slow.
    chosen, times = np.unique((scattered(SAMPLES) * len(triangles)).astype(int), return_counts=True)
    count = len(chosen)
    targets = Targets(points, rows(triangles, chosen), np.full(count, TWO_SIDED, np.uint8), np.arange(count),
                      np.ones(count))
    sight = Sight(graph, contacts_of(graph, targets), targets.weights)
    return np.array([sight.sweep(np.array([place - 1, place + 1]), cell, targets.weights > 0, coarseness=0).seen @ times
                     for place, cell in zip(places, cells[:, None])]) / SAMPLES
