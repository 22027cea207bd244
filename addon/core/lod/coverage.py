"""Counts the pixels that a mesh covers, from a few sides, to find the levels of detail that have thinned it out.

A blade of grass or a wire can go with no distance above the error. But when many do, the tuft or the fence is gone.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, first_equal_row, ranges, rows, run_bounds, run_starts, stable_order, unit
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
        seen = self._seen(corners)[:, :2]
        self._low = seen.min(axis=(2, 3))
        self.pixels = np.maximum(seen.max(axis=(2, 3)) - self._low, 1e-12) / size  # (directions, 2) their sides

    def _seen(self, corners: Array) -> Array:
        """Returns (directions, 3 axes, 3 corners, n)."""
        points = (corners - self._centre).transpose(2, 1, 0).reshape(3, -1)
        return np.einsum("dij,jn->din", self._axes, points).reshape(len(self._axes), 3, 3, len(corners))

    def pictures(self, corners: Array, fronts_only: bool = False) -> Pictures:
        seen, size, count = self._seen(corners), self.size, len(self._axes)
        seen[:, :2] = (seen[:, :2] - self._low[..., None, None]) / self.pixels[..., None, None] - 0.5
        x, y, z = seen.transpose(1, 2, 0, 3).reshape(3, 3, -1)
        triangles, pixels, depths, is_facing = _fragments(x, y, z, size)
        pixels += triangles // max(len(corners), 1) * size * size
        found = np.full((2, count * size * size), np.inf)
        for picture, sign, is_front in zip(found, (1, -1), (~is_facing, is_facing)):
            drawn = is_front if fronts_only else slice(None)
            np.minimum.at(picture, pixels[drawn], sign * depths[drawn])
        return Pictures(found.reshape(2, count, size, size), self.pixels.prod(axis=1))


def _fragments(x: Array, y: Array, z: Array, size: int) -> tuple[Array, Array, Array, Array]:
    """Scans (3, n) corners, with pixels at whole numbers. Returns triangle, pixel, depth and whether it faces +Z."""
    areas = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    low, high = (np.ceil(each).clip(0, size).astype(int) for each in (y.min(axis=0), y.max(axis=0)))
    heights = (high - low) * (abs(areas) > 1e-12)
    own, lines = np.arange(len(areas)).repeat(heights), ranges(low, heights)
    x, y, z, areas = x.take(own, axis=1), y.take(own, axis=1) - lines, z.take(own, axis=1), areas.take(own)
    next_x, next_y = x[[1, 2, 0]], y[[1, 2, 0]]
    crosses = (y <= 0) != (next_y <= 0)
    crossings = x + (next_x - x) * y / np.where(crosses, y - next_y, 1)
    first, last = (np.ceil(each).clip(0, size).astype(int) for each in (
        np.where(crosses, crossings, size).min(axis=0), np.where(crosses, crossings, 0).max(axis=0)))
    along = ((z[1] - z[0]) * (y[2] - y[0]) - (z[2] - z[0]) * (y[1] - y[0])) / areas
    upward = ((x[1] - x[0]) * (z[2] - z[0]) - (x[2] - x[0]) * (z[1] - z[0])) / areas
    widths = np.maximum(last - first, 0)
    columns = ranges(first, widths)
    depths = (z[0] - along * x[0] - upward * y[0]).repeat(widths) + along.repeat(widths) * columns
    return own.repeat(widths), (lines * size).repeat(widths) + columns, depths, (areas > 0).repeat(widths)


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
    sides = corners[:, 1:] - corners[:, :1]
    return np.asarray(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2, float)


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
