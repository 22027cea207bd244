"""The heights that triangles take up in each cell of a unit grid. No cell that a triangle touches is missed."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, ranges, starts_of

MARGIN = 1e-3  # of a cell: each grows by this, so that rounding opens no seam


class Blocks(NamedTuple):
    """One for each pair of a triangle and a cell that it touches."""

    triangles: Array
    cells: Array  # y * size + x
    lows: Array
    highs: Array


class _Strips(NamedTuple):
    """One for each pair of a triangle and a row of cells."""

    firsts: Array  # for each triangle: its strip in row r is `first + r`
    triangles: Array
    rows: Array
    ranges: list[tuple[Array, Array]]  # of each coordinate that was asked for


def voxelize(x: Array, y: Array, z: Array, size: int) -> Blocks:
    """`x`, `y` and `z` are (3, n) corner coordinates of triangles whose bounds meet the `size` by `size` cells.

    A block is what the triangle's heights in the cell's row, those in its column and those of its plane have in common.
    """
    rows, columns = _strips(y, [x, z], size), _strips(x, [z], size)
    (left, right), (row_low, row_high) = rows.ranges
    first, counts = cells_between(np.maximum(left, x.min(axis=0).take(rows.triangles)),
                                  np.minimum(right, x.max(axis=0).take(rows.triangles)), size)
    column, strip = ranges(first, counts), np.arange(len(counts)).repeat(counts)
    triangles = rows.triangles.take(strip)
    crossing = columns.firsts.take(triangles) + column
    lows = np.maximum(row_low.take(strip), columns.ranges[0][0].take(crossing))
    highs = np.minimum(row_high.take(strip), columns.ranges[0][1].take(crossing))

    normal = normals(x, y, z)
    upright = np.abs(normal[2]) <= 1e-6 * (np.abs(normal[0]) + np.abs(normal[1]))
    per_x, per_y = -normal[:2] / np.where(upright, np.inf, normal[2])
    spread = np.where(upright, np.inf, (np.abs(per_x) + np.abs(per_y)) * (0.5 + MARGIN)).take(triangles)
    base = z[0] + per_x * (0.5 - x[0]) + per_y * (0.5 - y[0])
    middle = (base.take(rows.triangles) + per_y.take(rows.triangles) * rows.rows).take(strip)
    middle += per_x.take(triangles) * column
    lows, highs = np.maximum(lows, middle - spread), np.minimum(highs, middle + spread)
    return Blocks(triangles, (rows.rows * size).take(strip) + column, np.minimum(lows, highs), highs)


def normals(x: Array, y: Array, z: Array) -> Array:
    """(3, n), as long as twice the area."""
    (ax, bx), (ay, by), (az, bz) = (values[1:] - values[0] for values in (x, y, z))
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def cells_between(low: Array, high: Array, size: int) -> tuple[Array, Array]:
    """The first of `size` cells that each interval touches, and how many it does."""
    first = np.floor(low - MARGIN).clip(0, size).astype(np.int64)
    return first, np.maximum(np.floor(high + MARGIN).clip(-1, size - 1).astype(np.int64) + 1 - first, 0)


def _strips(across: Array, others: list[Array], size: int) -> _Strips:
    """Most triangles lie in one row. The extremes of the others are on their edges, cut at the row's borders."""
    first, counts = cells_between(across.min(axis=0), across.max(axis=0), size)
    rows, triangles = ranges(first, counts), np.arange(len(counts)).repeat(counts)
    cut = np.flatnonzero((np.ptp(np.floor(across), axis=0) > 0).take(triangles))
    owners, row = triangles.take(cut), rows.take(cut)
    starts = across.take(owners, axis=1) - row
    lengths = starts[(1, 2, 0), :] - starts
    lengths[lengths == 0] = 1e-30
    enters, leaves = (-2 * MARGIN - starts) / lengths, (1 + 2 * MARGIN - starts) / lengths
    enters, leaves = np.maximum(np.minimum(enters, leaves), 0), np.minimum(np.maximum(enters, leaves), 1)
    enters[enters > leaves] = np.nan

    def extremes(values: Array) -> tuple[Array, Array]:
        low, high = values.min(axis=0).take(triangles), values.max(axis=0).take(triangles)
        own = values.take(owners, axis=1)
        changes = own[(1, 2, 0), :] - own
        ends = own + changes * enters, own + changes * leaves
        low[cut], high[cut] = np.fmin.reduce(np.minimum(*ends)), np.fmax.reduce(np.maximum(*ends))
        return low, high

    return _Strips(starts_of(counts)[:-1] - first, triangles, rows, list(map(extremes, others)))
