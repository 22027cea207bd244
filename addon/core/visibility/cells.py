"""Describes a part of a camera region as a set of boxes that share their axes."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array

THINNEST = 0.01  # the least half side, which gives a point or a flat region some volume
INSET = 1e-4  # cells shrink by this, so that a region that ends exactly at a wall does not reach through it


@dataclass
class RegionCell:
    axes: Array  # (3, 3): right-handed unit rows
    lows: Array  # (boxes, 3) along the axes
    highs: Array
    frustums: Array | None = None  # (boxes, 5, 4): a box sees just the points p with `planes @ (*p, 1) >= 0`

    @property
    def centre(self) -> Array:
        """The centre of the bounding box, in world space."""
        centre: Array = (self.lows.min(axis=0) + self.highs.max(axis=0)) / 2 @ self.axes
        return centre

    @property
    def half(self) -> Array:
        """The half sides of the bounding box, along the cell's axes."""
        half: Array = np.maximum((self.highs.max(axis=0) - self.lows.min(axis=0)) / 2 - INSET, THINNEST)
        return half

    @property
    def is_loose(self) -> bool:
        """Whether the bounding box fits badly: the boxes fill under 70% of it, or have several frustums."""
        sides = np.maximum(self.highs - self.lows, 2 * THINNEST)
        overlaps = self.frustums is not None and len(sides) > 1
        return overlaps or bool(sides.prod(axis=1).sum() < 0.7 * (2 * self.half).prod())

    def halves(self) -> list["RegionCell"]:
        """Cuts the cell in two across its longest side. An empty half is left out."""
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
        """Returns a mask of the (n, 4) planes that have some of the bounding box in front of them."""
        normals = planes[:, :3]
        faced: Array = normals @ self.centre + planes[:, 3] + np.abs(normals @ self.axes.T) @ self.half >= 0
        return faced

    def frames(self, corners: Array) -> Array:
        """Returns a mask of the (n, 3, 3) triangles that may be inside one of the frustums."""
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
