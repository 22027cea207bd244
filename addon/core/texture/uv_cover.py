"""Rasterizes triangles in UV space, to find the texels that they cover and where they overlap."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, ranges, slices, spans, starts_of

TEXELS_AT_ONCE = 1 << 20
TRIANGLES_AT_ONCE = 1 << 16  # layouts that overlap show it in the first few
OVERLAP_GRID = 1021  # prime, so that texel centres miss the round fractions at which layouts touch
NOBODY = -1


def covered(corners: Array, width: int, height: int) -> Iterator[tuple[Array, Array]]:
    """Yields pairs of a triangle and a texel (y * width + x) whose centre lies in it, a few triangles at a time.

    `corners` is (n, 3, 2) in texels. A centre on an edge belongs to neither side.
    """
    sizes = np.maximum(np.maximum(corners[:, 0], corners[:, 1]), corners[:, 2])
    sizes -= np.minimum(np.minimum(corners[:, 0], corners[:, 1]), corners[:, 2])
    costs = ((np.minimum(sizes[:, 0], width) + 8) * (np.minimum(sizes[:, 1], height) + 1)).astype(np.int64)
    for part in slices(starts_of(costs), TEXELS_AT_ONCE):
        xs, ys = corners[part].astype(np.float64).transpose(2, 1, 0) - 0.5
        triangles, lines = _whole_numbers_between(ys.min(axis=0), ys.max(axis=0), height)
        xs, ys = xs[:, triangles], ys[:, triangles]
        left, right = np.full(len(lines), np.inf), np.full(len(lines), -np.inf)
        for a, b in ((0, 1), (1, 2), (2, 0)):
            crosses = (ys[a] <= lines) != (ys[b] <= lines)
            x = xs[a] + (lines - ys[a]) * (xs[b] - xs[a]) / np.where(crosses, ys[b] - ys[a], 1)
            left = np.minimum(left, np.where(crosses, x, np.inf))
            right = np.maximum(right, np.where(crosses, x, -np.inf))
        runs, columns = _whole_numbers_between(left, right, width)
        yield triangles.take(runs) + part.start, lines.take(runs) * width + columns


def _whole_numbers_between(low: Array, high: Array, limit: int) -> tuple[Array, Array]:
    """Lists the whole numbers in 0..limit - 1 that lie clearly inside the intervals.

    Returns the index of the interval for each, and the numbers.
    """
    firsts = np.ceil(low + 1e-4).clip(0, limit).astype(np.int64)
    counts = np.maximum(np.ceil(high - 1e-4).clip(0, limit).astype(np.int64) - firsts, 0)
    return np.arange(len(counts)).repeat(counts), ranges(firsts, counts)


def owners_overlap(uvs: Array, triangles: Array, owners: Array, others: Array) -> bool:
    """Whether triangles of different owners overlap, or one of them overlaps a triangle of `others`."""
    used = np.zeros(len(uvs), bool)
    used[triangles] = True
    low, high = np.array([(values.min(), values.max()) for values in (column[used] for column in uvs.T)], np.float64).T
    scale = OVERLAP_GRID / np.maximum(high - low, 1e-9)
    grid = np.full(OVERLAP_GRID**2, NOBODY, np.int64)

    def fragments(chosen: Array) -> Iterator[tuple[Array, Array]]:
        for part in spans(len(chosen), TRIANGLES_AT_ONCE):
            for numbers, texels in covered((uvs[chosen[part]] - low) * scale, OVERLAP_GRID, OVERLAP_GRID):
                yield numbers + part.start, texels

    for numbers, texels in fragments(triangles):
        mine, earlier = owners.take(numbers), grid.take(texels)
        grid[texels] = mine
        if ((earlier != NOBODY) & (earlier != mine)).any() or (grid.take(texels) != mine).any():
            return True
    return any((grid.take(texels) != NOBODY).any() for _, texels in fragments(others))
