"""Which chart each texel belongs to, and tiny triangles that bring light to faces which cover no texel's centre.

Cycles bakes a texel only where a triangle covers its centre, so a thin rail or a small bevel would stay black.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ranges, rows, spans, unit
from ..mesh.geometry import Geometry, area_vectors
from ..mesh.streams import LIGHTMAP_SLOT, NORMAL, POSITION, uv_stream
from .chart_joining import JoinedCharts
from .charts import extremes
from .uv_cover import NOBODY, TRIANGLES_AT_ONCE, covered

CYCLES_SHIFT = (0.001, 0.002)  # texels; Blender's rasterizer adds it, so that no centre lies on a quad's diagonal
PROBE_SIZE = PROBE_LIFT = 0.001  # metres
EDGE_INSET = 0.6  # about twice the texels by which a probe stays clear of an edge
PROBE_CORNERS = np.array([(-0.4, -0.3), (0.4, -0.3), (0.0, 0.4)])


@dataclass
class Coverage:
    charts: Array  # (height, width)
    cells: Array  # the same, with the empty texels that are set aside for a chart
    baked: Array  # the triangles that do not borrow their light. Where they overlap, the last counts
    overlapping: Array  # the triangles that share many texels with others, and were not joined to do so
    probes: Geometry
    probed: Array  # the triangle that each probe lies on


def cover(geometry: Geometry, triangles: Array, joined: JoinedCharts, is_packed: Array,
          size: tuple[int, int]) -> Coverage:
    """Of these triangles, in a lightmap of this width and height. `is_packed` marks the vertices that we laid out."""
    width, height = size
    vertex_charts, heights = joined.charts, joined.heights[rows(geometry.triangles, triangles)].sum(axis=1)
    borrowing = triangles[np.isnan(heights)]
    order = np.argsort(heights, kind="stable")[:len(triangles) - len(borrowing)]
    triangles, heights = triangles[order], heights[order]
    vertices = rows(geometry.triangles, triangles)
    corners = geometry.uvs[LIGHTMAP_SLOT][vertices].astype(np.float64) * size
    charts, layers = np.full((height, width), NOBODY, np.int32), np.zeros(width * height, np.int32)
    fragments = list(covered(corners - CYCLES_SHIFT, width, height))
    for numbers, texels in fragments:
        charts.ravel()[texels] = vertex_charts.take(vertices[:, 0].take(numbers))
        np.add.at(layers, texels, 1)
    shared = sum(np.bincount(numbers, np.where(layers.take(texels) > 1, 1, -1), len(triangles))
                 for numbers, texels in fragments)

    probed, weights, places = map(np.concatenate, zip(*(
        _claim(geometry, some[part], vertex_charts, charts, points, reach)
        for some, points, reach in ((triangles, _along_medians, 0), (triangles, _along_edges, 0),
                                    (borrowing, _along_medians, 1))
        for part in (*spans(len(some), TRIANGLES_AT_ONCE), slice(0)))))
    probes = _probes(geometry, probed, weights, (places[:, None] + 0.5 + PROBE_CORNERS) / size)
    mine = np.concatenate([vertices[is_packed.take(vertices[:, 0])], rows(geometry.triangles, borrowing)]).ravel()
    cells = _cells(rows(geometry.uvs[LIGHTMAP_SLOT], mine) * size, vertex_charts.take(mine), charts)
    return Coverage(charts, cells, triangles, triangles[np.greater(shared, 2) & (heights == 0)], probes, probed)


def _claim(geometry: Geometry, triangles: Array, vertex_charts: Array, charts: Array,
           points: Callable[[Array, int], tuple[Array, Array]], reach: int) -> tuple[Array, Array, Array]:
    """Gives the triangles' charts the empty texels under their points, unless they have one within `reach`.

    Returns for each such texel a triangle, barycentric weights, and its x and y.
    """
    last = np.array(charts.shape[::-1]) - 1
    vertices = rows(geometry.triangles, triangles)
    corners = geometry.uvs[LIGHTMAP_SLOT][vertices].astype(np.float64) * (last + 1)
    numbers, weights = points(corners, max(charts.shape))
    places = np.floor(np.einsum("ij,ijk->ik", weights, corners[numbers])).astype(np.int64).clip(0, last)
    chosen = np.unique(places[:, 1] * charts.shape[1] + places[:, 0], return_index=True)[1]
    chosen = chosen[charts[*places[chosen].T[::-1]] == NOBODY]
    own = vertex_charts.take(vertices[numbers[chosen], 0])
    for step in np.ndindex(2 * reach + 1, 2 * reach + 1):
        is_far = charts[*(places[chosen] + step - reach).clip(0, last).T[::-1]] != own
        chosen, own = chosen[is_far], own[is_far]
    charts[*places[chosen].T[::-1]] = own
    return triangles.take(numbers[chosen]), weights[chosen], places[chosen]


def _cells(places: Array, owners: Array, charts: Array) -> Array:
    """`charts`, with each of `owners` also in the empty texels of the rectangle that a GPU may read for it."""
    numbers, owners = np.unique(owners, return_inverse=True)
    low, high = (np.floor(end + half).astype(np.int64).clip(0, np.array(charts.shape[::-1]) - 1)
                 for end, half in zip(extremes(owners, np.nan_to_num(places), len(numbers)), (-0.5, 0.5)))
    widths, heights = (high - low + 1).T
    starts = ranges(low[:, 1], heights) * charts.shape[1] + low[:, 0].repeat(heights)
    cells = np.full(charts.shape, NOBODY, charts.dtype)
    cells.ravel()[ranges(starts, widths.repeat(heights))] = numbers.repeat(widths * heights)
    return np.where(charts == NOBODY, cells, charts)


def _along_edges(corners: Array, longest: int) -> tuple[Array, Array]:
    """Points half a texel apart, just inside each triangle's edges: the triangle, and barycentric weights."""
    lengths = np.abs(corners[:, (1, 2, 0)] - corners).max(axis=2).ravel()
    counts = np.ceil(2 * np.nan_to_num(lengths).clip(0.5, longest)).astype(np.int64)
    along = (ranges(np.zeros_like(counts), counts) / counts.repeat(counts))[:, None]
    numbers, edges = np.divmod(np.arange(len(counts)).repeat(counts), 3)
    inwards = EDGE_INSET / counts.reshape(-1, 3).max(axis=1).take(numbers)[:, None]
    return numbers, ((1 - along) * np.eye(3)[edges] + along * np.eye(3)[(edges + 1) % 3]) * (1 - inwards) + inwards / 3


def _along_medians(corners: Array, longest: int) -> tuple[Array, Array]:
    """Points a texel apart from each triangle's centre towards its corners: the triangle, and barycentric weights."""
    reaches = np.abs(corners - corners.mean(axis=1, keepdims=True)).max(axis=2).ravel()
    counts = np.ceil(reaches.clip(0.5, longest)).astype(np.int64)
    along = (ranges(np.zeros_like(counts), counts) / counts.repeat(counts))[:, None]
    numbers, towards = np.divmod(np.arange(len(counts)).repeat(counts), 3)
    return numbers, (1 - along) / 3 + along * np.eye(3)[towards]


def _probes(geometry: Geometry, triangles: Array, weights: Array, lightmap_corners: Array) -> Geometry:
    vertices = rows(geometry.triangles, triangles)

    def at_points(values: Array) -> Array:
        mixed: Array = np.einsum("ij,ijk->ik", weights, values[vertices]).astype(values.dtype).repeat(3, axis=0)
        return mixed

    up = unit(area_vectors(geometry.positions, vertices))
    across = unit(np.cross(up, np.eye(3)[np.abs(up).argmin(axis=1)]))
    offsets = PROBE_LIFT * up[:, None] + PROBE_SIZE * PROBE_CORNERS @ np.stack([across, np.cross(up, across)], axis=1)
    streams = {stream: at_points(values) for stream, values in geometry.streams.items()}
    streams |= {POSITION: streams[POSITION] + offsets.reshape(-1, 3), NORMAL: unit(streams[NORMAL]),
                uv_stream(LIGHTMAP_SLOT): lightmap_corners.reshape(-1, 2).astype(np.float32)}
    return Geometry(streams, np.arange(vertices.size, dtype=np.int32).reshape(-1, 3),
                    geometry.materials.take(triangles))
