"""Potentially visible sets: for each view cell, the targets that may be seen from some eye in it.

A target is one or more parts of the still geometry, or a zone: a box of space, by which kept objects are judged.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, ranges
from .eye_space import EyeSpace

ALWAYS = 0  # the target that every view cell sees
OUTSIDE = -1  # in place of a view cell: everything is seen


@dataclass(frozen=True, eq=False)
class Zones:
    """A grid of cubes. Zone (x, y, z) is the target `first + (z * counts[1] + y) * counts[0] + x`."""

    origin: Array  # (3,)
    size: float
    counts: Array  # (3,)
    first: int

    @property
    def boxes(self) -> Array:
        """(zones, 2, 3)"""
        places = np.indices(self.counts[::-1].tolist()).reshape(3, -1)[::-1].T
        boxes: Array = self.origin + np.stack([places, places + 1], axis=1) * self.size
        return boxes

    def targets(self, box: Array) -> Array:
        """Those that a (2, 3) box meets. One that leaves the grid is always seen."""
        low, high = np.floor((box - self.origin) / self.size).astype(int)
        if (low < 0).any() or (high >= self.counts).any():
            return np.array([ALWAYS])
        x, y, z = np.ix_(*map(np.arange, low, high + 1))
        return np.ravel(self.first + (z * self.counts[1] + y) * self.counts[0] + x)


@dataclass(frozen=True, eq=False)
class Lookup:
    """How an engine finds the camera's view cell. Its spans hold all eyes, and do not overlap."""

    space: EyeSpace
    cells: Array  # of each span

    def spans_at(self, points: Array) -> Array:
        """For each of (n, 3) points; OUTSIDE where there is none."""
        order, keys = self._by_column
        wanted = column_keys(np.floor(points[:, :2] / self.space.side))
        first, last = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
        asking, spans = np.arange(len(points)).repeat(last - first), order[ranges(first, last - first)]
        inside = (self.space.lows[spans] <= points[asking, 2]) & (points[asking, 2] <= self.space.highs[spans])
        found = np.full(len(points), OUTSIDE)
        found[asking[inside]] = spans[inside]
        return found

    @cached_property
    def _by_column(self) -> tuple[Array, Array]:
        keys = column_keys(self.space.columns)
        return (order := np.argsort(keys, kind="stable")), keys[order]


@dataclass(frozen=True, eq=False)
class VisibleSets:
    space: EyeSpace  # where eyes get
    cells: Array  # the view cell of each of its spans
    eyes: Array  # (cells, 3) a reachable eye near the middle of each
    bits: Array  # (cells, bytes) uint8: a bit for each target, lowest first
    part_targets: Array  # (parts,)
    zones: Zones
    rounded: Lookup | None = None  # of larger columns, which are cheaper to download

    @cached_property
    def lookup(self) -> Lookup:
        return self.rounded or Lookup(self.space, self.cells)

    def seen(self, cell: int) -> Array:
        """For each target, whether the cell may see it."""
        if cell == OUTSIDE:
            return np.ones(8 * self.bits.shape[1], bool)
        return np.unpackbits(self.bits[cell], bitorder="little").view(bool)

    def cells_at(self, points: Array) -> Array:
        """The view cell of each of (n, 3) points, or OUTSIDE."""
        cells: Array = np.append(self.lookup.cells, OUTSIDE).take(self.lookup.spans_at(points))
        return cells


def column_keys(columns: Array) -> Array:
    keys: Array = (columns[:, 1].astype(np.int64) << 32) + columns[:, 0].astype(np.int64)
    return keys
