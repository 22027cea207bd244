"""Cuts the space that a camera can reach into small boxes, from which view cells are put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ranges, rows
from .cells import RegionCell
from .eye_space import EyeSpace
from .octree import codes_of, touched_tiles

LAYER = 4  # a box is at most this many columns high
HEIGHT_STEPS = 2  # an engine knows heights to this many steps per column width
MOST_REGION_POINTS = 1 << 20


@dataclass(frozen=True, eq=False)
class Eyes:
    """A table of boxes. Each holds no wall, so one point tells which cell of a portal graph it opens into."""

    side: float  # of a column
    places: Array  # (3, n) int32: the column, and the layer
    boxes: Array  # (6, n) in the world
    points: Array  # (n, 3)
    is_standing: Array  # whether an eye is there without a jump or a fall
    is_walked: Array  # else it is on a ledge, which gets its sets but is in no figure
    base: float = 0  # the height at which layer 0 begins

    def __add__(self, other: "Eyes") -> "Eyes":
        return Eyes(self.side, np.hstack([self.places, other.places]), np.hstack([self.boxes, other.boxes]),
                    np.vstack([self.points, other.points]), np.append(self.is_standing, other.is_standing),
                    np.append(self.is_walked, other.is_walked), self.base)

    def box_around(self, chosen: Array | slice = slice(None)) -> Array:
        boxes = self.boxes[:, chosen] if isinstance(chosen, slice) else self.boxes.take(chosen, axis=1)
        return np.array([boxes[:3].min(axis=1), boxes[3:].max(axis=1)])

    def crossed_by(self, positions: Array, triangles: Array) -> Array:
        """Returns a mask of the boxes that some triangle passes through, to a column's side."""
        first, scale = self.places.min(axis=1) * (1, 1, LAYER), np.array([1, 1, LAYER])
        box = np.array([0 * first, (self.places.max(axis=1) + 1) * scale - first])
        crossed, _ = touched_tiles((positions - (0, 0, self.base)) / self.side - first, triangles, 0.02, 1, box)
        near, corners = np.arange(len(self.points)), rows(positions, triangles) / self.side
        for places, along in zip(self.places[:2], corners.T):  # most eyes are in no row or column with a triangle
            begun, ended = np.sort(along.min(axis=0)) - 2, np.sort(along.max(axis=0)) + 1
            lines = np.arange(places.min(), places.max() + 1)
            near = near[(begun.searchsorted(lines) > ended.searchsorted(lines)).take(places.take(near) - lines[0])]
        (lows, highs), found = (self.boxes[2::3, near] - self.base) / self.side, np.zeros(len(self.points), bool)
        for step in range(LAYER):
            cubes = self.places[:, near].T * scale + (0, 0, step)
            found[near] |= ((cubes[:, 2] + 1 > lows + 1e-3) & (cubes[:, 2] < highs)
                            & np.isin(codes_of(cubes - first), crossed))
        return found


def walked_eyes(space: EyeSpace, standing: Array, ceilings: Array, is_walked: Array, jump: float = 0) -> Eyes:
    """Cuts a walk's spans into layers. `standing` is the highest standing eye of each.

    Their ends are rounded to heights that an engine can store: outward, but not through the `ceilings`. A layer ends
    just above a jump from the usual floor, since higher eyes often see much more.
    """
    unit, layer = space.side / HEIGHT_STEPS, space.side * LAYER
    usual = np.quantile(np.append(standing[np.isfinite(standing)], space.highs[0]), 0.3) + jump
    base = float(np.ceil(usual / unit + 1) * unit % layer)
    lows = np.floor((space.lows - base) / space.side) * space.side
    highs = np.minimum(np.ceil((space.highs - base) / layer * 2) * layer / 2, np.rint(ceilings / unit) * unit - base)
    first = np.floor(lows / layer + 1e-6).astype(np.int32)
    counts = np.maximum(np.ceil(highs / layer - 1e-6).astype(np.int32) - first, 1)
    layers = ranges(first, counts)
    # A large level has millions of eyes, so each table is made for the spans and repeated once.
    places = np.array([*space.columns.T, first], np.int32).repeat(counts, axis=1)
    boxes = np.array([*space.columns.T * space.side, lows, *(space.columns.T + 1) * space.side, highs]
                     ).repeat(counts, axis=1)
    points = np.column_stack([space.centres, space.lows]).repeat(counts, axis=0)
    places[2] = layers
    boxes[2], boxes[5] = np.maximum(boxes[2], layers * layer) + base, np.minimum(boxes[5], (layers + 1) * layer) + base
    points[:, 2] = ((boxes[2] + boxes[5]) / 2).clip(points[:, 2], space.highs.repeat(counts))
    return Eyes(space.side, places, boxes, points, boxes[2] < standing.repeat(counts), is_walked.repeat(counts), base)


def region_eyes(cells: Sequence[RegionCell], side: float, inset: float) -> Eyes:
    """Covers the boxes of camera regions with a lattice of points, each in a box of its own.

    The outermost points lie `inset` within a region, so one that ends exactly at a wall does not reach through it.
    """
    spacing = side
    while sum((np.ceil((cell.highs - cell.lows) / spacing) + 1).prod(axis=1).sum() for cell in cells) > max(
            MOST_REGION_POINTS, 8 * sum(len(cell.lows) for cell in cells)):
        spacing *= 1.25
    points, boxes = map(np.concatenate, zip(*(_lattice(cell, spacing, inset) for cell in cells)))
    places = np.floor(points / (side * np.array([1, 1, LAYER]))).T.astype(np.int32, order="C")
    return Eyes(side, places, boxes.T.copy(), points, np.ones(len(points), bool), np.ones(len(points), bool))


def _lattice(cell: RegionCell, spacing: float, inset: float) -> tuple[Array, Array]:
    sides = cell.highs - cell.lows
    gaps = np.ceil(sides / spacing - 1e-6).astype(np.int64)
    counts = (gaps + 1).prod(axis=1)
    owners, rest, steps = np.arange(len(counts)).repeat(counts), ranges(0 * counts, counts), []
    for axis in range(3):
        rest, along = np.divmod(rest, gaps[owners, axis] + 1)
        steps.append(along)
    lows, highs, pitch = cell.lows[owners], cell.highs[owners], (sides / np.maximum(gaps, 1))[owners]
    points, insets = lows + np.column_stack(steps) * pitch, np.minimum(inset, sides / 2)[owners]
    low, high = np.maximum(points - pitch / 2, lows), np.minimum(points + pitch / 2, highs)
    centres, halves = (low + high) / 2 @ cell.axes, (high - low) / 2 @ np.abs(cell.axes)
    return points.clip(lows + insets, highs - insets) @ cell.axes, np.hstack([centres - halves, centres + halves])
