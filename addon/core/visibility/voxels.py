"""A tiled voxel grid, and the steps between neighbouring voxels that occluders block.

A step is blocked only where a triangle crosses it. So even the thinnest wall blocks, and openings do not shrink.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, spans
from .crossings import crossings

TILE = 16  # a tile is this many voxels wide, so that a row of them is one uint16
# The grid leans, so that a long vertical or horizontal slit has voxels in it, however thin it is.
LEAN = np.array([(1, 0, 0.0437), (0, 1, 0.0413), (0.0389, 0.0367, 1)])
UPRIGHT = np.linalg.inv(LEAN)
OFF_ROUND = np.array([0.377, 0.419, 0.293])  # keeps voxel centres off the planes that levels are built on
SURE_GAP: float = 3**0.5  # a voxel's diagonal
TRIANGLES_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class VoxelGrid:
    """A grid that covers a (2, 3) box of the world. Voxel centres lie at integer grid coordinates."""

    box: Array
    step: float

    @cached_property
    def _corner(self) -> Array:
        corner: Array = self.box[0] - self.step * (2 + OFF_ROUND)
        return corner

    @cached_property
    def counts(self) -> Array:
        """The number of tiles along each axis."""
        counts: Array = (self.points(self.box[1]) + 2).astype(int) // TILE + 1
        return counts

    @property
    def gap(self) -> float:
        """The width of the narrowest round opening that is sure to stay open, however it is turned."""
        return SURE_GAP * self.step

    def points(self, points: Array) -> Array:
        """Converts (..., 3) world points to grid coordinates. A box's low and high corners stay low and high."""
        placed: Array = (points - self._corner) @ (LEAN.T / self.step)
        return placed

    def in_world(self, points: Array) -> Array:
        placed: Array = points @ (UPRIGHT.T * self.step) + self._corner
        return placed

    def holds(self, boxes: Array) -> Array:
        inside: Array = ((boxes[:, 0] >= self.box[0]) & (boxes[:, 1] <= self.box[1])).all(axis=1)
        return inside

    def used_tiles(self) -> Array:
        """Returns a mask of the tiles that may lie within the box's heights. The lean puts many above or below."""
        rises = UPRIGHT[2] * self.step * TILE
        x, y, z = np.ix_(*(np.arange(0.5, count, dtype=np.float32) * rise for count, rise in zip(self.counts, rises)))
        used: Array = np.abs(x + y + (z + self._corner[2] - self.box[:, 2].mean())) <= (
            np.ptp(self.box[:, 2]) / 2 + np.abs(rises).sum() * 0.6)
        return used


def open_steps(corners: Array, backed: Array, counts: Array) -> tuple[Array, Array]:
    """Voxelizes a block of `counts` tiles. Returns the tiles that have a blocked step, and their open steps.

    `corners` is (3 axes, 3 corners, n) in the block's coordinates. A triangle blocks from its front, and also from
    behind if it is `backed`. The steps are (up or down, axis, z, y, tiles) words with a bit for each x. An "up" bit is
    the step from that voxel to the next along the axis, and a "down" bit is the step back.
    """
    sizes, barred = counts * TILE, [np.empty(0, np.int64)]
    for two_sided in (False, True):
        chosen = np.flatnonzero(backed == two_sided)
        for some in spans(len(chosen), TRIANGLES_AT_ONCE):
            part = corners.take(chosen[some], axis=2)
            for axis in range(3):
                u, v = (axis + 1) % 3, (axis + 2) % 3
                found = crossings(part[u], part[v], part[axis], sizes[u], sizes[v])
                inside = (found.heights >= 0) & (found.heights < sizes[axis])
                along = {u: found.columns, v: found.lines, axis: found.heights.clip(0, sizes[axis]).astype(np.int64)}
                x, y, z = (along[each] for each in range(3))
                tiles = ((x >> 4) * counts[1] + (y >> 4)) * counts[2] + (z >> 4)
                steps = tiles << 15 | axis << 12 | (z & 15) << 8 | (y & 15) << 4 | x & 15
                steps = (steps | found.rising.astype(np.int64) << 14)[inside]
                barred += [steps, steps ^ 1 << 14] if two_sided else [steps]
    is_used = np.zeros(counts.prod(), bool)
    for steps in barred:
        is_used[steps >> 15] = True
    slots = is_used.cumsum(dtype=np.int64) - 1
    bits = np.ones((is_used.sum(), 2, 4, TILE, TILE, TILE), bool)
    for steps in barred:
        bits.ravel()[slots.take(steps >> 15) << 15 | steps & 0x7FFF] = False
    words = np.packbits(bits.ravel(), bitorder="little").view("<u2").reshape(-1, 2, 4, TILE, TILE)
    return np.flatnonzero(is_used), np.ascontiguousarray(np.moveaxis(words[:, :, :3], 0, -1))
