"""Halves the level's space into boxes, which are small where things can be and where the light changes."""

import heapq
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from ..arrays import Array

CONTRAST_GAIN = 2.0  # the edge of a shadow has a contrast of about 0.5, which then halves the spacing


class Wishes(NamedTuple):
    """Points that want probes around them."""

    points: Array  # (n, 3)
    spacings: Array  # (n,) how far apart the probes may be there
    lights: Array  # (n,) the brightness of the floor below, or NaN


@dataclass(eq=False)
class Cell:
    """A node of a binary space partition. One with no plane is a leaf."""

    box: Array  # (2, 3)
    plane: Array | None = None  # (4,) a point is over it if its dot product with the first three exceeds the last
    sides: tuple["Cell", ...] = ()  # over and under
    probes: Array | None = None  # (8,) of a leaf, for each corner. Bits 0, 1 and 2 of its number are X, Y and Z

    def split(self, plane: Array) -> tuple["Cell", ...]:
        """A plane whose normal is an axis narrows the boxes of the sides. Any other leaves them whole."""
        over, under = self.box.copy(), self.box.copy()
        along = plane[:3] == 1
        over[0, along] = under[1, along] = plane[3]
        self.plane, self.sides = plane, (Cell(over), Cell(under))
        return self.sides

    def probes_at(self, points: Array) -> Array:
        """Returns the probes of the leaves that hold any of these points."""
        if not len(points):
            return np.empty(0, int)
        if self.plane is None:
            return np.asarray(self.probes)
        is_over = points @ self.plane[:3] > self.plane[3]
        return np.append(self.sides[0].probes_at(points[is_over]), self.sides[1].probes_at(points[~is_over]))

    def all(self) -> list["Cell"]:
        """Returns this cell and those within it, parents first."""
        cells = [self]
        for cell in cells:
            cells += cell.sides
        return cells


def divided(box: Array, wishes: Wishes, most: int) -> Cell:
    """Halves the cell that is most oversized, until none is or there are `most`."""
    queue: list[tuple[float, int, Cell, Array]] = []
    order = count()

    def offer(cell: Cell, inside: Array) -> None:
        if len(inside):
            excess = np.ptp(cell.box, axis=0).max() / wishes.spacings[inside].min()
            if (excess := excess * (1 + CONTRAST_GAIN * _contrast(wishes.lights[inside]))) > 1:
                heapq.heappush(queue, (-excess, next(order), cell, inside))

    offer(root := Cell(box), np.arange(len(wishes.points)))
    for _ in range(most - 1):
        if not queue:
            break
        *_, cell, inside = heapq.heappop(queue)
        axis = np.ptp(cell.box, axis=0).argmax()
        middle = cell.box[:, axis].mean()
        over, under = cell.split(np.append(np.eye(3)[axis], middle))
        is_over = wishes.points[inside, axis] > middle
        offer(over, inside[is_over])
        offer(under, inside[~is_over])
    return root


def _contrast(lights: Array) -> float:
    shades = np.sqrt(lights[lights >= 0])
    return min(float(shades.std() / shades.mean()), 0.5) if shades.any() else 0.0
