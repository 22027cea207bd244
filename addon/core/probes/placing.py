"""Cuts cells along the walls in them, and gives each piece a probe for each corner.

A piece takes only probes that can be reached from its middle, so light is never blended through a wall.
"""

from collections.abc import Generator
from itertools import product

import numpy as np

from ..arrays import Array, spans
from .cells import Cell
from .rays import Rays, is_open

CLEARANCE = 0.1  # metres between a probe and a face
MOST_CUTS = 5  # in a row
SAME_PLACE = 0.03  # metres
CORNERS = (np.arange(8)[:, None] >> np.arange(3)) & 1
# The outer samples lie near the cell's faces, so that a wall there is found too.
SAMPLES = np.array(list(product((0.013, 0.34, 0.67, 0.989), repeat=3)))
CELLS_AT_ONCE = 100


def place_probes(root: Cell, rays: Rays) -> Generator[float, None, Array]:
    """Fills in the leaves, and returns the (n, 3) places of the probes. There are none if all space is solid."""
    placer = _Placer(rays)
    leaves = [cell for cell in root.all() if not cell.sides]
    for number, cell in enumerate(leaves):
        if number % CELLS_AT_ONCE == 0:
            yield number / len(leaves)
        placer.fill(cell, cell.box, MOST_CUTS)
    places = np.reshape(placer.places, (-1, 3))
    if len(places):
        _borrow([cell for cell in root.all() if not cell.sides and cell.probes is None], places)
    return places


class _Placer:
    def __init__(self, rays: Rays) -> None:
        self.places: list[Array] = []
        self._rays, self._numbers = rays, dict[tuple[int, ...], int]()

    def fill(self, cell: Cell, whole: Array, cuts: int, slants: tuple[Array, ...] = ()) -> None:
        """`whole` is the box before any cut. The cell lies over all `slants`, the cuts that did not narrow its box."""
        low, high = cell.box
        inset = np.minimum(CLEARANCE, (high - low) / 2) * (cell.box != whole) * [[1], [-1]]
        corners = np.where(CORNERS, high + inset[1], low + inset[0])
        if self._rays.is_clear((low + high) / 2, float(np.linalg.norm(high - low)) / 2 + CLEARANCE):
            cell.probes = np.array([self._number(corner) for corner in corners])
            return
        points = low + SAMPLES * (high - low)
        for slant in slants:
            points = points[points @ slant[:3] > slant[3]]
        if (middle := self._open_middle(points)) is None:
            return
        if cuts and (wall := self._wall(middle, points, cell.box)) is not None:
            for side, sign in zip(cell.split(wall), (1, -1)):
                self.fill(side, whole, cuts - 1, slants if 1 in wall[:3] else (*slants, sign * wall))
        else:
            cell.probes = np.array([self._number(self._towards(middle, corner)) for corner in corners])

    def _open_middle(self, points: Array) -> Array | None:
        """Returns the point in open space that is nearest to the middle of them all."""
        if not len(points):
            return None
        order = np.linalg.norm(points - points.mean(axis=0), axis=1).argsort(kind="stable")
        return next((np.array(point) for point in points[order].tolist()
                     if is_open(self._rays, point) and self._rays.is_clear(point, 1e-3)), None)

    def _wall(self, middle: Array, points: Array, box: Array) -> Array | None:
        """Returns the plane that best parts the points hidden from `middle` from the rest. A chair's leg is none."""
        ways, origin = points - middle, middle.tolist()
        hits = [self._rays.cast(origin, way, reach) if reach else None
                for way, reach in zip(ways.tolist(), np.linalg.norm(ways, axis=1).tolist())]
        if not any(hits):
            return None
        places, normals = np.array([(hit[0], hit[1]) for hit in hits if hit]).swapaxes(0, 1)
        normals = np.where(np.abs(normals).max(axis=1, keepdims=True) > 0.99999, np.abs(normals.round()), normals)
        offsets = (places * normals).sum(axis=1)
        behind = (points @ normals.T > offsets) != (normals @ middle > offsets)
        scores = np.array([1 if hit else -1 for hit in hits]) @ behind
        best = scores.argmax()
        wall = np.append(normals[best], offsets[best])
        is_sliver = (np.abs(box[:, wall[:3] == 1] - wall[3]) < 1e-4).any()
        return wall if scores[best] > 0 and not is_sliver else None

    def _towards(self, middle: Array, corner: Array) -> Array:
        """Returns the corner if it is in sight. Else slides to it one axis at a time, where neighbours arrive too."""
        if self._free_share(middle, corner - middle) == 1:
            return corner
        place = middle
        for axis in (0, 2, 1):
            way = np.eye(3)[axis] * (corner - place)
            place = place + way * self._free_share(place, way)
        return place

    def _free_share(self, origin: Array, way: Array) -> float:
        length = float(np.linalg.norm(way))
        hit = length and self._rays.cast(origin.tolist(), way.tolist(), length + CLEARANCE * 0.9)
        return max(hit[2] - CLEARANCE, 0) / length if hit else 1

    def _number(self, place: Array) -> int:
        number = self._numbers.setdefault(tuple(np.rint(place / SAME_PLACE).astype(int).tolist()), len(self.places))
        if number == len(self.places):
            self.places.append(place)
        return number


def _borrow(solid: list[Cell], places: Array) -> None:
    """Gives each corner inside a solid the nearest probe. A door that slides into a wall so keeps some light."""
    centred = places - (centre := places.mean(axis=0))
    squares = (centred**2).sum(axis=1)
    for part in spans(len(solid), 64):
        corners = np.array([np.where(CORNERS, *cell.box[::-1]) for cell in solid[part]]) - centre
        for cell, nearest in zip(solid[part], (squares - 2 * corners @ centred.T).argmin(axis=2)):
            cell.probes = nearest
