"""Finds where triangles cross the lines of a unit lattice. The floods use this to learn which steps are blocked."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ranges

SEAM = 0.01  # triangles grow by this share of a step, so that rounding lets no line slip through a T-junction


@dataclass
class Crossings:
    """Each entry is a point where a triangle meets a lattice line that runs along the third axis."""

    columns: Array  # the line's first coordinate
    lines: Array  # the line's second coordinate
    heights: Array  # the third coordinate, at which the line meets the triangle
    rising: Array  # whether the triangle's normal points up the third axis


def crossings(x: Array, y: Array, z: Array, columns: int, lines: int) -> Crossings:
    """Intersects triangles with the first `columns` by `lines` lattice lines. `x`, `y` and `z` are (3, n) corners."""
    first_line, line_counts = _covered(y.min(axis=0), y.max(axis=0), lines)
    chosen = np.flatnonzero((line_counts > 0) & (_covered(x.min(axis=0), x.max(axis=0), columns)[1] > 0))
    x, y, z = (values.take(chosen, axis=1) for values in (x, y, z))
    dx, dy, dz = (values[(1, 2, 0), :] - values for values in (x, y, z))
    areas = dx[0] * dy[1] - dy[0] * dx[1]
    line_counts = line_counts.take(chosen) * (areas != 0)
    line, owners = ranges(first_line.take(chosen), line_counts), np.arange(len(chosen)).repeat(line_counts)

    left, right = x.min(axis=0).take(owners), x.max(axis=0).take(owners)
    with np.errstate(divide="ignore", invalid="ignore"):
        for edge in range(3):
            slant = dx[edge] / dy[edge]
            start, reach = x[edge] - slant * y[edge], SEAM * np.abs(slant)
            side = dy[edge] * areas
            along = np.where(side == 0, 0, slant).take(owners) * line
            np.maximum(left, np.where(side < 0, start - reach, -np.inf).take(owners) + along, out=left)
            np.minimum(right, np.where(side > 0, start + reach, np.inf).take(owners) + along, out=right)
        per_column, per_line = (dz[0] * dy[1] - dz[1] * dy[0]) / areas, (dz[1] * dx[0] - dz[0] * dx[1]) / areas
        base = z[0] - per_column * x[0] - per_line * y[0]
    first_column, widths = _covered(left, right, columns)
    column = ranges(first_column, widths)
    heights = per_column.take(owners).repeat(widths) * column
    heights += (base.take(owners) + per_line.take(owners) * line).repeat(widths)
    return Crossings(column, line.repeat(widths), heights, (areas > 0).take(owners).repeat(widths))


def _covered(low: Array, high: Array, count: int) -> tuple[Array, Array]:
    """Returns the first integer in each interval and how many it holds, counting only those in `range(count)`."""
    first = np.ceil((low - SEAM).clip(0, count)).astype(np.int64)
    return first, np.maximum(np.floor((high + SEAM).clip(-1, count - 1)).astype(np.int64) + 1 - first, 0)
