"""The lattice of voxels on which space is flooded, and its tiles.

A step from one voxel to the next is blocked only where a triangle crosses it. So even the thinnest wall blocks, and
openings do not shrink.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array

WIDEST_TILE = 60  # steps, so that a row of a tile's voxels fits in an int64
SURE_GAP: float = 3**0.5  # a voxel's diagonal
OFF_ROUND = np.array([0.377, 0.419, 0.293])  # keeps voxels off the planes that levels are built on
LEAN = np.array([(0, 0, 1.27), (0, 0, 1.19), (1.13, 1.07, 0)])  # in voxels across a tile
STEEPEST_LEAN = 0.05


@dataclass(frozen=True, eq=False)
class VoxelGrid:
    """Voxels lie at integer grid coordinates. Neighbouring tiles share the voxels of their common side.

    The grid leans, so that a long vertical or horizontal slit has voxels in it in every tile, however thin it is.
    """

    centre: Array
    step: float
    tile: int  # steps along a tile's side

    @property
    def gap(self) -> float:
        """The width of the narrowest round opening that is sure to stay open, however it is turned."""
        return SURE_GAP * self.step

    @cached_property
    def _lean(self) -> Array:
        lean: Array = LEAN * min(1 / self.tile, STEEPEST_LEAN)
        return lean

    def points(self, points: Array) -> Array:
        """Converts (..., 3) world points to grid coordinates. A box's low and high corners stay low and high."""
        placed: Array = (points - self.centre) @ ((np.eye(3) + self._lean).T / self.step) + OFF_ROUND
        return placed

    def inside(self, box: Array) -> Array:
        """Returns the largest box of the grid within a (2, 3) box of the world. Where that is too thin, it is flat."""
        low, high = self.points(box)
        inset = np.minimum(self._lean @ (box[1] - box[0]) / self.step, (high - low) / 2)
        return np.array([low + inset, high - inset])
