"""Describes the space that an eye can reach, as vertical spans on a grid of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined, ranges, run_starts, stable_order
from .cells import RegionCell

TALLEST = 16  # the greatest height of a camera region's span, in column widths


@dataclass(frozen=True, eq=False)
class EyeSpace:
    """A table of spans. A column may hold several, such as one for each storey.

    Column (i, j) reaches from (i, j) * side to (i + 1, j + 1) * side.
    """

    side: float
    columns: Array  # (n, 2) int
    lows: Array  # (n,) heights
    highs: Array

    @property
    def centres(self) -> Array:
        """The (n, 2) centre of each span's column."""
        return (self.columns + 0.5) * self.side

    def only(self, chosen: Array) -> "EyeSpace":
        return EyeSpace(self.side, self.columns[chosen], self.lows[chosen], self.highs[chosen])

    @property
    def middles(self) -> Array:
        return np.column_stack([self.centres, (self.lows + self.highs) / 2])

    @property
    def box(self) -> Array:
        box: Array = self.boxes_around(np.zeros(len(self.lows), int))[0]
        return box

    def boxes_around(self, groups: Array) -> Array:
        """Returns the (groups, 2, 3) bounding box of each group. `groups` gives each span's group, counted from 0."""
        own = self.only(order := stable_order(groups))
        lows, highs = (np.column_stack([(own.columns + end) * self.side, heights])
                       for end, heights in enumerate((own.lows, own.highs)))
        return joined(np.stack([lows, highs], axis=1), run_starts(groups.take(order)))

    def __add__(self, other: "EyeSpace") -> "EyeSpace":
        return EyeSpace(self.side, np.concatenate([self.columns, other.columns]), np.append(self.lows, other.lows),
                        np.append(self.highs, other.highs))

    def random_eyes(self, count: int, seed: int) -> Array:
        """Returns (count, 3) random points in the spans, on the centre lines of their columns."""
        chance = np.random.default_rng(seed)
        some = self.only(chance.integers(len(self.lows), size=count))
        return np.column_stack([some.centres, chance.uniform(some.lows, some.highs)])


def covering(cells: Sequence[RegionCell], side: float) -> EyeSpace:
    """Returns spans that cover all the boxes of these cells of camera regions."""
    columns, lows, highs = map(np.concatenate, zip(*(_through_boxes(cell, side) for cell in cells)))
    height = TALLEST * side
    first = np.floor(lows / height).astype(np.int64)
    counts = np.maximum(np.ceil(highs / height).astype(np.int64) - first, 1)
    bands, owners = ranges(first, counts), np.arange(len(first)).repeat(counts)
    order = np.lexsort((bands, *columns[owners].T))
    bands, owners = bands[order], owners[order]
    starts = run_starts(bands, *columns[owners].T)[:-1]
    return EyeSpace(side, columns[owners[starts]],
                    np.minimum.reduceat(np.maximum(lows[owners], bands * height), starts),
                    np.maximum.reduceat(np.minimum(highs[owners], (bands + 1) * height), starts))


def _through_boxes(cell: RegionCell, side: float) -> tuple[Array, Array, Array]:
    """Returns the columns that meet each of the cell's boxes, with the lowest and highest height at which they do."""
    centres, halves = (cell.lows + cell.highs) / 2, (cell.highs - cell.lows) / 2
    middles, reaches = centres @ cell.axes, halves @ np.abs(cell.axes)
    first, last = (np.floor((middles + way * reaches)[:, :2] / side).astype(np.int64) for way in (-1, 1))
    wide, deep = (last - first + 1).T
    boxes = np.arange(len(first)).repeat(wide * deep)
    columns = first[boxes] + np.column_stack(np.divmod(ranges(0 * wide, wide * deep), deep[boxes]))
    offsets = centres[boxes] - (columns + 0.5) * side @ cell.axes[:, :2].T
    grown = halves[boxes] + np.abs(cell.axes[:, :2]).sum(axis=1) * side / 2
    rises = np.where(np.abs(cell.axes[:, 2]) < 1e-9, 1e-9, cell.axes[:, 2])
    lows = np.maximum((offsets / rises - grown / np.abs(rises)).max(axis=1), (middles - reaches)[boxes, 2])
    highs = np.minimum((offsets / rises + grown / np.abs(rises)).min(axis=1), (middles + reaches)[boxes, 2])
    return columns[lows <= highs], lows[lows <= highs], highs[lows <= highs]
