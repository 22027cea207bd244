"""Cuts cells along the walls in them, and gives each piece a probe for each corner.

A piece takes only probes that can be reached from its middle, so light is never blended through a wall.
"""

import math
from collections.abc import Generator
from itertools import product

import numpy as np

from ..arrays import Array, spans
from .cells import CORNERS, Cell
from .rays import Rays, is_open

CLEARANCE = 0.1  # metres between a probe and a face
MOST_CUTS = 5  # in a row
SHARING = 0.3  # of a piece's size: how far from a corner a neighbour's probe may be, to stand for it
# The outer samples lie near the cell's faces, so that a wall there is found too.
SAMPLES = np.array(list(product((0.013, 0.34, 0.67, 0.989), repeat=3)))
CELLS_AT_ONCE = 100


def place_probes(root: Cell, rays: Rays) -> Generator[float, None, Array]:
    """Fills in the leaves, and returns the (n, 3) places of the probes. There are none if all space is solid."""
    placer = _Placer(rays)
    leaves = sorted((cell for cell in root.all() if not cell.sides), key=lambda cell: np.ptp(cell.box, axis=0).max())
    for number, cell in enumerate(leaves):
        if number % CELLS_AT_ONCE == 0:
            yield number / len(leaves)
        placer.fill(cell, cell.box, MOST_CUTS)
    places = placer.places
    if len(places):
        _borrow([cell for cell in root.all() if not cell.sides and not cell.probes], places)
    return places


class _Placer:
    def __init__(self, rays: Rays) -> None:
        self._rays, self.places = rays, np.empty((0, 3))
        # A slanted cut may leave a wedge between the usual samples, which would then count as solid.
        self._fine_samples = np.vstack([SAMPLES, np.random.default_rng(0).random((1000, 3))])

    def fill(self, cell: Cell, whole: Array, cuts: int, slants: tuple[Array, ...] = ()) -> None:
        """Gives a cell its probes, after cutting it along walls up to `cuts` times in a row.

        `whole` is its box before any cut. `slants` are the cuts that did not narrow the box, and it lies over them all.
        """
        low, high = cell.box
        inset = np.minimum(CLEARANCE, (high - low) / 2) * (cell.box != whole) * [[1], [-1]]
        corners = np.where(CORNERS, high + inset[1], low + inset[0])
        if self._rays.is_clear((low + high) / 2, float(np.linalg.norm(high - low)) / 2 + CLEARANCE):
            cell.probes = self._probes((low + high) / 2, corners)
            return
        points = low + (self._fine_samples if slants else SAMPLES) * (high - low)
        for slant in slants:
            points = points[points @ slant[:3] > slant[3]]
        if (middle := self._open_middle(points := points[:len(SAMPLES)])) is None:
            return
        if cuts and (wall := self._wall(middle, points, cell.box)) is not None:
            for side, sign in zip(cell.split(wall), (1, -1)):
                self.fill(side, whole, cuts - 1, slants if 1 in wall[:3] else (*slants, sign * wall))
        else:
            cell.probes = self._probes(middle, corners)

    def _open_middle(self, points: Array) -> Array | None:
        """Returns the point in open space that is nearest to the middle of them all."""
        if not len(points):
            return None
        order = np.linalg.norm(points - points.mean(axis=0), axis=1).argsort(kind="stable")
        return next((np.array(point) for point in points[order].tolist()
                     if is_open(self._rays, point) and self._rays.is_clear(point, 1e-3)), None)

    def _wall(self, middle: Array, points: Array, box: Array) -> Array | None:
        """Returns the plane that best separates the points that `middle` cannot see from the rest.

        Returns None if only something thin is in the way, such as a chair's leg.
        """
        ways, origin = points - middle, middle.tolist()
        hits = [self._rays.cast(origin, way, reach) if reach else None
                for way, reach in zip(ways.tolist(), np.linalg.norm(ways, axis=1).tolist())]
        if not any(hits):
            return None
        places, normals = np.array([(hit[0], hit[1]) for hit in hits if hit]).swapaxes(0, 1)
        normals = np.where(np.abs(normals).max(axis=1, keepdims=True) > 0.99999, np.abs(normals.round()), normals)
        offsets = (places * normals).sum(axis=1)
        behind = (points @ normals.T > offsets) != (normals @ middle > offsets)
        is_hidden = np.array(list(map(bool, hits)))
        scores = np.where(is_hidden, 1, -1) @ behind
        walls = np.column_stack([normals, offsets])
        is_sliver = ((np.abs(box[:, None] - offsets[:, None]) < 1e-4) & (normals == 1)).any(axis=(0, 2))
        order = [number for number in np.argsort(-scores, kind="stable").tolist() if not is_sliver[number]]
        if order and scores[order[0]] > 0:
            return np.asarray(walls[order[0]])
        # The corner of another room is parted off by two or three walls, none of which scores by itself.
        hidden, seen = points[is_hidden], points[~is_hidden][::5]
        return next((walls[number] for number in order if not any(self._sees(hidden[number], each) for each in seen)
                     and is_open(self._rays, hidden[number].tolist())), None)

    def _towards(self, middle: Array, corner: Array) -> Array:
        """Returns the corner, or the place nearest to it that can be reached from `middle`.

        It slides along one axis at a time, so that neighbouring cells arrive at one place and share a probe.
        """
        if self._free_share(middle, corner - middle) == 1:
            return corner
        place = middle
        for axis in (0, 2, 1):
            way = np.eye(3)[axis] * (corner - place)
            place = place + way * self._free_share(place, way)
        return place

    def _free_share(self, origin: Array, way: Array) -> float:
        length = math.hypot(*way)
        hit = length and self._rays.cast(origin.tolist(), way.tolist(), length + CLEARANCE * 0.9)
        return max(hit[2] - CLEARANCE, 0) / length if hit else 1

    def _probes(self, middle: Array, corners: Array) -> list[int]:
        """Returns a probe for each corner: one that is near and in sight, or else a new one."""
        size = corners[7] - corners[0]
        reach = SHARING * np.maximum(size, size.max() / 2) + 1e-6
        near = np.flatnonzero(np.abs(self.places[:, 0] - middle[0]) < size[0] + reach[0])
        near = near[(np.abs(self.places[near] - middle) < size + reach).all(axis=1)]
        numbers = []
        for corner in corners:
            place = self._towards(middle, corner)
            gaps = (np.abs(self.places[near] - place) / reach).max(axis=1)
            number = next((number for number in near[gaps.argsort(kind="stable")[:(gaps < 1).sum()]].tolist()
                           if self._sees(place, self.places[number])), len(self.places))
            if number == len(self.places):
                self.places, near = np.vstack([self.places, place]), np.append(near, number)
            numbers.append(number)
        return numbers

    def _sees(self, origin: Array, target: Array) -> bool:
        length = math.dist(origin, target)
        return length < 1e-6 or not self._rays.cast(origin.tolist(), (target - origin).tolist(), length)


def _borrow(solid: list[Cell], places: Array) -> None:
    """Gives each corner inside a solid the nearest probe. A door that slides into a wall so keeps some light."""
    centred = places - (centre := places.mean(axis=0))
    squares = (centred**2).sum(axis=1)
    for part in spans(len(solid), 64):
        corners = np.array([np.where(CORNERS, *cell.box[::-1]) for cell in solid[part]]) - centre
        for cell, nearest in zip(solid[part], (squares - 2 * corners @ centred.T).argmin(axis=2)):
            cell.probes = nearest.tolist()
