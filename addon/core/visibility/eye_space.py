"""Where an eye can be, as upright spans on a grid of columns."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class EyeSpace:
    """Column (i, j) reaches from (i, j) * side to (i + 1, j + 1) * side. It may hold several spans, as storeys."""

    side: float
    columns: Array  # (n, 2) int
    lows: Array  # (n,) heights
    highs: Array

    @property
    def centres(self) -> Array:
        """(n, 2)"""
        return (self.columns + 0.5) * self.side

    def only(self, chosen: Array) -> "EyeSpace":
        return EyeSpace(self.side, self.columns[chosen], self.lows[chosen], self.highs[chosen])

    def random_eyes(self, count: int, seed: int) -> Array:
        """(count, 3), on the columns' centre lines."""
        chance = np.random.default_rng(seed)
        some = self.only(chance.integers(len(self.lows), size=count))
        return np.column_stack([some.centres, chance.uniform(some.lows, some.highs)])
