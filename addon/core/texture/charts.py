"""Finds charts, which are the connected pieces of a surface in a UV layer, and reduces values over them."""

import numpy as np

from ..arrays import Array, components, first_equal_row, run_numbers
from ..mesh.placing import World
from ..mesh.streams import LIGHTMAP_SLOT


def lightmap_charts(world: World) -> Array:
    """Returns for each vertex the number of its chart in the lightmap layer. No chart spans two placements."""
    twins = first_equal_row(run_numbers(world.vertex_starts), world.positions, world.uvs[LIGHTMAP_SLOT])
    a, b, c = world.triangles.T
    return components(len(twins), np.concatenate([a, a, twins]), np.concatenate([b, c, np.arange(len(twins))]))


def twin_edges(tails: Array, heads: Array) -> Array:
    """Returns for each edge the first one that joins the same points the other way, or else an index past the end."""
    return first_equal_row(np.concatenate([tails, heads]), np.concatenate([heads, tails]))[len(tails):]


def extremes(numbers: Array, values: Array, count: int) -> tuple[Array, Array]:
    """Returns the (count, k) lowest and highest of the values with each number, or zero if it does not occur."""
    low, high = (np.full((values.shape[1], count), start, values.dtype) for start in (np.inf, -np.inf))
    for axis, column in enumerate(values.T):
        np.minimum.at(low[axis], numbers, column)
        np.maximum.at(high[axis], numbers, column)
    absent = low > high
    low[absent] = high[absent] = 0
    return low.T, high.T
