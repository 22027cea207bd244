"""A cell: a part of a camera region, held as boxes along shared axes."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array

THINNEST = 0.01  # half of the side that a point or a flat region is given
INSET = 1e-4  # so that a region that ends exactly at a wall does not reach through it


@dataclass
class RegionCell:
    axes: Array  # (3, 3): right-handed unit rows
    lows: Array  # (boxes, 3) along the axes
    highs: Array
    frustums: Array | None = None  # (boxes, 5, 4): a box sees just the points p with `planes @ (*p, 1) >= 0`

    @property
    def centre(self) -> Array:
        """In the world."""
        centre: Array = (self.lows.min(axis=0) + self.highs.max(axis=0)) / 2 @ self.axes
        return centre

    @property
    def half(self) -> Array:
        """Half of each side of the one box around all."""
        half: Array = np.maximum((self.highs.max(axis=0) - self.lows.min(axis=0)) / 2 - INSET, THINNEST)
        return half

    @property
    def is_loose(self) -> bool:
        """Whether much of the box around all is no part of it."""
        sides = np.maximum(self.highs - self.lows, 2 * THINNEST)
        overlaps = self.frustums is not None and len(sides) > 1
        return overlaps or bool(sides.prod(axis=1).sum() < 0.7 * (2 * self.half).prod())

    def halves(self) -> list["RegionCell"]:
        """Cut across its longest side."""
        axis = int(self.half.argmax())
        middle = float(self.centre @ self.axes[axis])
        lows, highs = self.lows.copy(), self.highs.copy()
        lows[:, axis], highs[:, axis] = np.maximum(lows[:, axis], middle), np.minimum(highs[:, axis], middle)
        below, above = self.lows[:, axis] < middle - INSET, self.highs[:, axis] > middle + INSET
        parts = [(replace(self, highs=highs), below), (replace(self, lows=lows), above | ~below)]
        return [part.only(chosen) for part, chosen in parts if chosen.any()]

    def only(self, boxes: Array) -> "RegionCell":
        frustums = None if self.frustums is None else self.frustums[boxes]
        return RegionCell(self.axes, self.lows[boxes], self.highs[boxes], frustums)

    def faced_by(self, planes: Array) -> Array:
        """Whether some of it is in front of each of (n, 4) planes."""
        normals = planes[:, :3]
        faced: Array = normals @ self.centre + planes[:, 3] + np.abs(normals @ self.axes.T) @ self.half >= 0
        return faced

    def frames(self, corners: Array) -> Array:
        """Whether each of (n, 3, 3) triangles may be inside one of the frustums."""
        if self.frustums is None:
            return np.ones(len(corners), bool)
        pending, framed = np.arange(len(corners)), np.zeros(len(corners), bool)
        points = np.ascontiguousarray(corners.transpose(2, 1, 0))
        for planes in self.frustums:
            beyond = np.tensordot(planes[:, :3], points, 1) < -planes[:, 3, None, None]
            outside = beyond.all(axis=1).any(axis=0)
            framed[pending[~outside]] = True
            pending, points = pending[outside], points.compress(outside, axis=2)
        return framed
