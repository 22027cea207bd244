"""Describes the space that an eye can reach, as vertical spans on a grid of columns."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined, rows, run_starts, stable_order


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
        spans = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return EyeSpace(self.side, rows(self.columns, spans), self.lows.take(spans), self.highs.take(spans))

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
