"""Halves the level's space into boxes, which are small where things can be and where the light changes."""

import heapq
from dataclasses import dataclass, field
from itertools import count, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array

CORNERS = (np.arange(8)[:, None] >> np.arange(3)) & 1  # bits 0, 1 and 2 of a corner's number are X, Y and Z
MARGIN = 0.5  # metres around the wishes
SLIVER = 0.001  # metres: no cell is made thinner for an anchor
OFF_CENTRE = 0.35  # of a cell's side: how far from its middle it is split to meet an anchor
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
    probes: list[int] = field(default_factory=list)  # of a leaf, for each of its CORNERS

    def split(self, plane: Array) -> tuple["Cell", ...]:
        """A plane whose normal is an axis narrows the boxes of the sides. Any other leaves them whole."""
        over, under = self.box.copy(), self.box.copy()
        along = plane[:3] == 1
        over[0, along] = under[1, along] = plane[3]
        self.plane, self.sides = plane, (Cell(over), Cell(under))
        return self.sides

    def leaf_at(self, point: Array) -> "Cell":
        cell = self
        while cell.plane is not None:
            cell = cell.sides[int(point @ cell.plane[:3] <= cell.plane[3])]
        return cell

    def around(self, anchor: Array) -> list[int]:
        """Returns the probe that each of the eight leaves around an anchor has there."""
        return [leaf.probes[corner] for corner, leaf in enumerate(self.leaves_around(anchor))]

    def put_probe(self, anchor: Array, probe: int) -> None:
        for corner, leaf in enumerate(self.leaves_around(anchor)):
            leaf.probes[corner] = probe

    def leaves_around(self, anchor: Array) -> list["Cell"]:
        """The anchor is corner 0 of the first, corner 1 of the second, and so on."""
        return [self.leaf_at(point) for point in anchor + (1 - 2 * CORNERS) * SLIVER]

    def all(self) -> list["Cell"]:
        """Returns this cell and those within it, parents first."""
        cells = [self]
        for cell in cells:
            cells += cell.sides
        return cells


def divided(box: Array, wishes: Wishes, anchors: Array, most: int) -> Cell:
    """Halves the cell that is most oversized, until none is or there are `most`.

    Then each of the (n, 3) `anchors` is made a corner of all the cells around it, so that one probe can stand for it.
    """
    queue: list[tuple[float, int, Cell, Array]] = []
    order = count()

    def offer(cell: Cell, inside: Array) -> None:
        if len(inside):
            excess = np.ptp(cell.box, axis=0).max() / wishes.spacings[inside].min()
            if (excess := excess * (1 + CONTRAST_GAIN * _contrast(wishes.lights[inside]))) > 1:
                heapq.heappush(queue, (-excess, next(order), cell, inside))

    root = core = Cell(box)
    for axis, way in enumerate(np.eye(3)):  # the margins are cut off first, so that no cell is mostly outside the level
        core = core.split(np.append(way, wishes.points[:, axis].min() - MARGIN))[0]
        core = core.split(np.append(way, wishes.points[:, axis].max() + MARGIN))[1]
    offer(core, np.arange(len(wishes.points)))
    for _ in range(most - 1):
        if not queue:
            break
        *_, cell, inside = heapq.heappop(queue)
        axis = np.ptp(cell.box, axis=0).argmax()
        middle = cell.box[:, axis].mean()
        offsets = anchors[((anchors >= cell.box[0]) & (anchors <= cell.box[1])).all(axis=1), axis] - middle
        if len(offsets) and np.abs(offsets).min() < OFF_CENTRE * np.ptp(cell.box[:, axis]):
            middle += offsets[np.abs(offsets).argmin()]
        over, under = cell.split(np.append(np.eye(3)[axis], middle))
        is_over = wishes.points[inside, axis] > middle
        offer(over, inside[is_over])
        offer(under, inside[~is_over])
    for anchor, axis in product(anchors, range(3)):
        for cell in dict.fromkeys(root.leaves_around(anchor)):
            if cell.box[0, axis] + SLIVER < anchor[axis] < cell.box[1, axis] - SLIVER:
                cell.split(np.append(np.eye(3)[axis], anchor[axis]))
    return root


def _contrast(lights: Array) -> float:
    shades = np.sqrt(lights[lights >= 0])
    return min(float(shades.std() / shades.mean()), 0.5) if shades.any() else 0.0
