"""Counts the pixels that a mesh covers, from a few sides, to find the levels of detail that have thinned it out.

A blade of grass or a wire can go with no distance above the error. But when many do, the tuft or the fence is gone.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, first_equal_row, rows, run_bounds, run_starts, stable_order, unit
from ..compiled import compiled
from . import columns
from .faces import cross, inner, vector_at
from .surfaces import connected

# Near each axis and between them, but along no edge that a modeller would draw.
DIRECTIONS = unit(np.array([(1, 0.23, 0.13), (-0.21, 1, 0.17), (0.19, -0.14, 1), (0.8, 0.9, -0.45)]))
FEWEST_PIXELS = 40  # in a picture, below which a count says little
AIRY_LOSS, SOLID_LOSS = 0.08, 0.04  # the share of its pixels that a mesh may always lose
SHRINKING = 2.5  # a solid may lose this times the error times the root of its area, as a smaller outline does
SLENDER = 6  # a thin piece's diagonal, squared, is more than this times its area. A flat square has 2
UNMISSED = 8  # pixels at the error's distance that the thin pieces of a larger mesh may lose, as a handle or an aerial
BEHIND = 3  # errors. A pixel is lost too where only something this much deeper is left


class Looking(NamedTuple):
    """From where a mesh is judged, and how its pictures count."""

    directions: Array = DIRECTIONS
    airy: float = 10  # the outline of thin things is longer than this times the root of their area. A square has 4
    edge_on: float = 0.05  # a picture with less of the largest one's area is left out: there, any flat thing is thin


WHILE_SIMPLIFYING = Looking()  # --verify looks from other sides


class Pictures(NamedTuple):
    """Depths from both ends of each direction, as (2, directions, size, size). Infinite where nothing is."""

    depths: Array
    pixel_areas: Array  # (directions,)

    @property
    def covered(self) -> Array:
        return np.asarray(np.isfinite(self.depths[0]))


class Cameras:
    """Orthographic views that just hold some (n, 3, 3) triangles."""

    def __init__(self, corners: Array, size: int, directions: Array = DIRECTIONS) -> None:
        across = unit(np.cross(directions, np.eye(3)[abs(directions).argmin(axis=1)]))
        self.size, self._axes = size, np.stack([across, np.cross(directions, across), directions], axis=1)
        self._centre = corners.mean(axis=(0, 1), dtype=float)
        seen = np.einsum("dij,jn->din", self._axes[:, :2], (corners - self._centre).reshape(-1, 3).T.copy())
        self._low = seen.min(axis=2)
        self.pixels = np.maximum(seen.max(axis=2) - self._low, 1e-12) / size  # (directions, 2) their sides

    def pictures(self, corners: Array, fronts_only: bool = False) -> Pictures:
        found = np.full((2, len(self._axes), self.size, self.size), np.inf)
        _draw(np.ascontiguousarray(corners - self._centre).reshape(-1, 3), self._axes.reshape(-1, 3), self._low,
              self.pixels, fronts_only, found)
        return Pictures(found, self.pixels.prod(axis=1))


@compiled
def _draw(points: Array, axes: Array, low: Array, pixels: Array, fronts_only: bool, depths: Array) -> None:
    """Draws triangles, each of three rows of `points`, into the depths of `Pictures`."""
    x, y, z, size = np.empty(3), np.empty(3), np.empty(3), depths.shape[2]
    for view in range(len(low)):
        for first in range(0, len(points), 3):
            for corner in range(3):  # pixels lie at whole numbers
                point = vector_at(points, first + corner, 0)
                x[corner] = (inner(point, vector_at(axes, 3 * view, 0)) - low[view, 0]) / pixels[view, 0] - 0.5
                y[corner] = (inner(point, vector_at(axes, 3 * view + 1, 0)) - low[view, 1]) / pixels[view, 1] - 0.5
                z[corner] = inner(point, vector_at(axes, 3 * view + 2, 0))
            normal = cross((x[1] - x[0], y[1] - y[0], z[1] - z[0]), (x[2] - x[0], y[2] - y[0], z[2] - z[0]))
            if not abs(normal[2]) > 1e-12:
                continue
            for line in range(_pixel(min(y[0], y[1], y[2]), size), _pixel(max(y[0], y[1], y[2]), size)):
                left, right = np.inf, -np.inf
                for start, end in ((0, 1), (1, 2), (2, 0)):
                    if (y[start] <= line) != (y[end] <= line):
                        crossing = x[start] + (x[end] - x[start]) * (y[start] - line) / (y[start] - y[end])
                        left, right = min(left, crossing), max(right, crossing)
                for column in range(_pixel(left, size), _pixel(right, size)):
                    depth = z[0] - (normal[0] * (column - x[0]) + normal[1] * (line - y[0])) / normal[2]
                    if normal[2] < 0 or not fronts_only:
                        depths[0, view, line, column] = min(depths[0, view, line, column], depth)
                    if normal[2] > 0 or not fronts_only:
                        depths[1, view, line, column] = min(depths[1, view, line, column], -depth)


@compiled
def _pixel(place: float, size: int) -> int:
    """Returns the first pixel at or after a place."""
    return int(np.ceil(min(place, size))) if place > 0 else 0


def thinning(full: Pictures, level: Pictures, error: float, looking: Looking) -> float:
    """Returns the pixels that a level has lost or gained in its worst picture, as a multiple of what it may."""
    covered, reach = full.covered, BEHIND * error + np.sqrt(full.pixel_areas)[:, None, None]
    lost, gained = ((a > b + reach).sum(axis=(2, 3)) for a, b in ((level.depths, full.depths),
                                                                   (full.depths, level.depths)))
    counts = covered.sum(axis=(1, 2))
    outlines = sum(np.diff(covered, axis=axis, prepend=False, append=False).sum(axis=(1, 2)) for axis in (1, 2))
    solid = np.maximum(SOLID_LOSS * counts, SHRINKING * error * np.sqrt(counts / full.pixel_areas))
    allowed = np.where(outlines > looking.airy * np.sqrt(counts), AIRY_LOSS * counts, solid)
    by_chance = np.sqrt(np.minimum(lost, gained)) + 2
    areas = counts * full.pixel_areas
    return float((abs(lost - gained) / (allowed + by_chance))[:, areas >= looking.edge_on * areas.max()].max())


def areas_of(corners: Array) -> Array:
    a, b, c = corners.transpose(1, 2, 0)
    return np.asarray(columns.length(columns.cross(b - a, c - a)) / 2, float)


def pieces_of(corners: Array) -> tuple[Array, Array]:
    """Returns the connected piece of each of (n, 3, 3) triangles, and the diagonal of each piece."""
    points = first_equal_row(corners.reshape(-1, 3)).reshape(-1, 3)
    pieces = np.unique(connected(points, points.size).take(points[:, 0]), return_inverse=True)[1]
    order = stable_order(pieces)
    low, high = run_bounds(rows(corners, order).reshape(-1, 3), 3 * run_starts(pieces.take(order)))
    return pieces, np.linalg.norm(high - low, axis=1)


class Coverage:
    """Judges the levels of one mesh. Pictures are taken only of a level whose surface has changed in size."""

    def __init__(self, corners: Array, looking: Looking = WHILE_SIMPLIFYING) -> None:
        self._corners, self._area, self._looking = corners, float(areas_of(corners).sum()), looking
        self._full: tuple[Cameras, Pictures] | None = None

    def thinning(self, level: Array, error: float) -> float:
        """Returns what a level has lost, as a multiple of what it may lose."""
        if (loss := abs(1 - float(areas_of(level).sum()) / self._area) if self._area else 0) <= SOLID_LOSS:
            return 0.0
        cameras, full = self._full = self._full or self._pictured()
        if full.covered.sum(axis=(1, 2)).max() < FEWEST_PIXELS:  # it is all thin, and covers by its surface
            return loss / AIRY_LOSS
        return thinning(full, cameras.pictures(level), error, self._looking)

    def _pictured(self) -> tuple[Cameras, Pictures]:
        """The pictures grow with the triangles, so that the work is in proportion. Sparse ones are taken again."""
        size = int(np.clip(1.5 * len(self._corners) ** 0.5, 32, 128))
        for cameras in (Cameras(self._corners, each, self._looking.directions) for each in (size, 3 * size)):
            if (full := cameras.pictures(self._corners)).covered.sum(axis=(1, 2)).max() >= 8 * FEWEST_PIXELS:
                break
        return cameras, full


class ThinPieces:
    """Judges the thin pieces of a mesh by themselves. Beside a house or a lawn, a whole fence is a small share."""

    def __init__(self, corners: Array, pieces: Array, sizes: Array, looking: Looking = WHILE_SIMPLIFYING) -> None:
        areas = np.bincount(pieces, areas_of(corners))
        self._is_thin = sizes**2 > SLENDER * areas
        self._area, self._coverage = areas[self._is_thin].sum(), Coverage(corners[self._is_thin[pieces]], looking)

    def thinning(self, level: Array, pieces: Array, error: float) -> float:
        """Returns what a level has lost of them, as a multiple of what it may lose. `pieces` are its triangles'."""
        left = level[self._is_thin[pieces]]
        pixels = abs(self._area - areas_of(left).sum()) / 4 / max(error**2, 1e-30)  # a quarter of a surface shows
        return min(pixels / UNMISSED, self._coverage.thinning(left, error)) if pixels > UNMISSED else 0.0
