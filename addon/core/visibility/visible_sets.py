"""Potentially visible sets: for each view cell, the targets that may be seen from some eye in it.

A target is either a group of parts of the static geometry, or a zone. A zone is a cube of space, and a kept object is
drawn while it overlaps a visible zone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, ranges
from .eye_space import EyeSpace

ALWAYS = 0  # the target that every view cell sees
OUTSIDE = -1  # the view cell of a point outside all spans, from which everything is drawn


@dataclass(frozen=True, eq=False)
class Zones:
    """A grid of cubes. Zone (x, y, z) is the target `first + (z * counts[1] + y) * counts[0] + x`."""

    origin: Array  # (3,)
    size: float
    counts: Array  # (3,)
    first: int

    @property
    def boxes(self) -> Array:
        """The (zones, 2, 3) boxes, in the order of their targets."""
        places = np.indices(self.counts[::-1].tolist()).reshape(3, -1)[::-1].T
        boxes: Array = self.origin + np.stack([places, places + 1], axis=1) * self.size
        return boxes

    def targets(self, box: Array) -> Array:
        """Returns the targets of the zones that a (2, 3) box overlaps, or ALWAYS if it reaches outside the grid."""
        low, high = np.floor((box - self.origin) / self.size).astype(int)
        if (low < 0).any() or (high >= self.counts).any():
            return np.array([ALWAYS])
        x, y, z = np.ix_(*map(np.arange, low, high + 1))
        return np.ravel(self.first + (z * self.counts[1] + y) * self.counts[0] + x)


@dataclass(frozen=True, eq=False)
class Lookup:
    """The table in which an engine finds the camera's view cell. Its spans cover all eyes, and do not overlap."""

    space: EyeSpace
    cells: Array  # the view cell of each span

    def spans_at(self, points: Array) -> Array:
        """Returns the span that holds each of (n, 3) points, or OUTSIDE."""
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
class Doors:
    """Kept objects that hide what is behind them while they stand in their places. Door d is the target `first + d`.

    A cell sees its set in `shut`. For each door in that set that has left its place, it also sees the door's set in
    `beyond`, and so on through the doors in that. It never sees more than with all doors open.
    """

    placements: Array
    boxes: Array  # (doors, 2, 3) by which a script finds each
    first: int
    shut: Array  # (cells, bytes)
    beyond: Array  # (doors, bytes) what is seen from a door's place while all others are shut


@dataclass(frozen=True, eq=False)
class VisibleSets:
    space: EyeSpace  # the space that eyes can reach
    cells: Array  # the view cell of each of its spans
    eyes: Array  # (cells, 3) a reachable eye near the middle of each. Further cells in `bits` are on ledges
    bits: Array  # (cells, bytes) uint8: a bit for each target, lowest first, with all doors open
    part_targets: Array  # (parts,) the target that each part belongs to
    zones: Zones
    rounded: Lookup | None = None  # a lookup that covers more than `space`, which is smaller to download
    doors: Doors | None = None
    floors: Array | None = None  # (cells,) how much floor each has

    @property
    def shares(self) -> Array:
        """The share of the walk that each view cell stands for. One that is only jumped or fallen through has none."""
        floors = self.floors if self.floors is not None and self.floors.any() else np.ones(len(self.eyes))
        return np.asarray(floors / floors.sum())

    @cached_property
    def lookup(self) -> Lookup:
        return self.rounded or Lookup(self.space, self.cells)

    def seen(self, cell: int) -> Array:
        """Returns a mask of the targets that a view cell may see."""
        if cell == OUTSIDE:
            return np.ones(8 * self.bits.shape[1], bool)
        return np.unpackbits(self.bits[cell], bitorder="little").view(bool)

    @cached_property
    def hiding(self) -> Array:
        """A mask of the view cells that hide anything, at least while the doors are shut."""
        doors = self.doors
        count = doors.first + len(doors.boxes) if doors else self.zones.first + int(self.zones.counts.prod())
        return np.asarray((~(doors.shut if doors else self.bits) & np.packbits(
            np.arange(8 * self.bits.shape[1]) < count, bitorder="little")).any(axis=1))

    def with_doors_shut(self) -> "VisibleSets":
        return replace(self, bits=self.doors.shut) if self.doors else self

    def kept_targets(self, placement: int, box: Array) -> Array:
        """Returns the targets by which a kept placement is judged while it stands in its (2, 3) box."""
        if self.doors and len(own := np.flatnonzero(self.doors.placements == placement)):
            return self.doors.first + own
        return self.zones.targets(box)

    def cells_at(self, points: Array) -> Array:
        """Returns the view cell of each of (n, 3) points, or OUTSIDE."""
        cells: Array = np.append(self.lookup.cells, OUTSIDE).take(self.lookup.spans_at(points))
        return cells


def column_keys(columns: Array) -> Array:
    keys: Array = (columns[:, 1].astype(np.int64) << 32) + columns[:, 0].astype(np.int64)
    return keys
