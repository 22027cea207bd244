"""Packs rectangles into as few bins as it can. Texture atlases and lightmaps both use it.

It is a guillotine packer: the tallest rectangle that fits goes into the corner of a free space, and what is left beside
it and above it is filled in the same way. Equal rectangles are placed a row at a time, so the time grows with the
number of distinct sizes. Nothing is rotated, because a tile is only a scale and an offset.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from ..arrays import Array

# The last bin is packed at several widths. Few rectangles need many tries to fit well, and many need one.
_MOST_TRIES = 48
_PLACINGS_FOR_TRIES = 4000


@dataclass(frozen=True, eq=False)
class Packing:
    bins: Array  # (rectangles,) the bin of each
    corners: Array  # (rectangles, 2) the lowest x and y of each
    extents: Array  # (bins, 2) the width and height that each bin needs


def pack(sizes: Array, limit: int, square: bool = False) -> Packing:
    """Places rectangles in bins of at most `limit` a side. `sizes` is (n, 2) whole numbers, with any padding.

    The last bin is made small: by its area, or by its longer side if `square`, which also makes every extent a square.
    """
    sizes = np.asarray(sizes, np.int64).reshape(-1, 2)
    if not len(sizes):
        return Packing(np.empty(0, np.int64), sizes, sizes)
    if sizes.min() < 1 or sizes.max() > limit:
        raise ValueError(f"Every side must be from 1 to {limit}.")
    bins, corners = _fill(sizes, limit, limit)
    last = np.flatnonzero(bins == bins.max())
    corners[last] = _tightened(sizes[last], corners[last], limit, square)
    extents = np.zeros((bins.max() + 1, 2), np.int64)
    for axis in range(2):
        np.maximum.at(extents[:, axis], bins, corners[:, axis] + sizes[:, axis])
    return Packing(bins, corners, np.repeat(extents.max(axis=1, keepdims=True), 2, axis=1) if square else extents)


def _tightened(sizes: Array, corners: Array, limit: int, square: bool) -> Array:
    """Tries other widths for the rectangles of one bin, and returns the corners of the smallest arrangement."""
    def cost(candidate: Array) -> tuple[int, int]:
        width, height = (candidate + sizes).max(axis=0).tolist()
        return (max(width, height), width * height) if square else (width * height, max(width, height))

    side = math.sqrt(sizes.prod(axis=1).sum())
    tries = min(max(_PLACINGS_FOR_TRIES // len(sizes), 1), _MOST_TRIES)
    factors = np.geomspace(0.8, 1.6, tries) if tries > 12 else np.geomspace(1.01, 1.15, tries)
    candidates = [corners]
    for axes in ([0, 1], [1, 0])[:tries]:  # in rows, then in columns
        turned = sizes[:, axes]
        for width in np.unique(np.clip(np.ceil(side * factors), turned[:, 0].max(), limit)):
            bins, candidate = _fill(turned, int(width), limit)
            if not bins.any():
                candidates.append(candidate[:, axes])
    return min(candidates, key=cost)


def _fill(sizes: Array, bin_width: int, bin_height: int) -> tuple[Array, Array]:
    """Fills one bin after another, and returns the bin and the corner of each rectangle."""
    kinds, numbers, counts = np.unique(sizes[:, 1] << 32 | sizes[:, 0], return_inverse=True, return_counts=True)
    stock = _Stock(kinds & 0xFFFFFFFF, kinds >> 32, counts)
    rows = []
    number, left = -1, len(sizes)
    spaces: list[tuple[int, int, int, int]] = []
    while left:
        if not spaces:
            number += 1
            spaces.append((0, 0, bin_width, bin_height))
        x, y, room_x, room_y = spaces.pop()
        if taken := stock.take(room_x, room_y):
            kind, count, width, height = taken
            rows.append((kind, count, number, x, y, width))
            left -= count
            if height < room_y:
                spaces.append((x, y + height, room_x, room_y - height))
            if count * width < room_x:
                spaces.append((x + count * width, y, room_x - count * width, height))

    table = np.array(rows)
    _, lengths, bins, xs, ys, widths = table[np.argsort(table[:, 0], kind="stable")].T
    row = np.repeat(np.arange(len(table)), lengths)
    along = np.arange(len(sizes)) - (np.cumsum(lengths) - lengths)[row]
    placed = np.empty((len(sizes), 3), np.int64)
    placed[np.argsort(numbers, kind="stable")] = np.stack([bins[row], xs[row] + along * widths[row], ys[row]], axis=1)
    return placed[:, 0], placed[:, 1:]


class _Stock:
    """The sizes that are still to place, filed by height and then by width."""

    _NONE_LEFT = 1 << 40

    def __init__(self, widths: Array, heights: Array, counts: Array) -> None:
        distinct, starts = np.unique(heights, return_index=True)
        self._heights: list[int] = distinct.tolist()
        self._widths: list[list[int]] = [part.tolist() for part in np.split(widths, starts[1:])]
        self._kinds: list[list[int]] = [part.tolist() for part in np.split(np.arange(len(widths)), starts[1:])]
        self._counts: list[int] = counts.tolist()
        self._narrowest = widths[starts]

    def take(self, room_x: int, room_y: int) -> tuple[int, int, int, int] | None:
        """Removes a row of the tallest, then widest, size that fits. Returns its kind, count, width and height."""
        level = bisect_right(self._heights, room_y) - 1
        if level < 0:
            return None
        if self._narrowest[level] > room_x:
            level -= int((self._narrowest[level::-1] <= room_x).argmax())
            if self._narrowest[level] > room_x:
                return None
        widths, kinds = self._widths[level], self._kinds[level]
        at = bisect_right(widths, room_x) - 1
        width, kind = widths[at], kinds[at]
        count = min(self._counts[kind], room_x // width)
        self._counts[kind] -= count
        if not self._counts[kind]:
            del widths[at], kinds[at]
            self._narrowest[level] = widths[0] if widths else self._NONE_LEFT
        return kind, count, width, self._heights[level]
