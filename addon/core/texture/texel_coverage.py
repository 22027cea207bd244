"""Which chart each texel belongs to, and tiny triangles that bring light to faces which cover no texel's centre.

Cycles bakes a texel only where a triangle covers its centre, so a thin rail or a small bevel would stay black.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ranges, rows, unit
from ..mesh.geometry import Geometry
from ..mesh.streams import LIGHTMAP_SLOT, NORMAL, POSITION, uv_stream
from .charts import area_vectors
from .uv_cover import NOBODY, covered

CYCLES_SHIFT = (0.001, 0.002)  # texels; Blender's rasterizer adds it, so that no centre lies on a quad's diagonal
PROBE_SIZE = PROBE_LIFT = 0.001  # metres
PROBE_CORNERS = np.array([(-0.4, -0.3), (0.4, -0.3), (0.0, 0.4)])


@dataclass
class Coverage:
    charts: Array  # (height, width)
    overlapping: Array  # the triangles that share many texels with others
    probes: Geometry
    probed: Array  # the triangle that each probe lies on


def cover(geometry: Geometry, triangles: Array, vertex_charts: Array, size: tuple[int, int]) -> Coverage:
    """Of these triangles, in a lightmap of this width and height."""
    width, height = size
    vertices = rows(geometry.triangles, triangles)
    corners = geometry.uvs[LIGHTMAP_SLOT][vertices].astype(np.float64) * size
    charts, layers = np.full(width * height, NOBODY, np.int32), np.zeros(width * height, np.int32)
    fragments = list(covered(corners - CYCLES_SHIFT, width, height))
    for numbers, texels in fragments:
        charts[texels] = vertex_charts.take(vertices[:, 0].take(numbers))
        np.add.at(layers, texels, 1)
    shared = sum(np.bincount(numbers, np.where(layers.take(texels) > 1, 1, -1), len(triangles))
                 for numbers, texels in fragments)

    numbers, weights = _along_medians(corners, max(size))
    places = np.floor(np.einsum("ij,ijk->ik", weights, corners[numbers])).astype(np.int64)
    places = places.clip(0, np.array(size) - 1)
    texels, firsts = np.unique(places[:, 1] * width + places[:, 0], return_index=True)
    empty = charts.take(texels) == NOBODY
    texels, chosen = texels[empty], firsts[empty]
    numbers = numbers.take(chosen)
    charts[texels] = vertex_charts.take(vertices[:, 0].take(numbers))
    probe_uvs = (places[chosen, None] + 0.5 + PROBE_CORNERS) / size
    probes = _probes(geometry, triangles.take(numbers), weights[chosen], probe_uvs)
    return Coverage(charts.reshape(height, width), triangles[np.greater(shared, 2)], probes, triangles.take(numbers))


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
