"""Meshes as the simplifier sees them: joined, each scaled to a diagonal of 1, and with their seams known.

A *point* is a position. A *patch vertex* is a point with one material, and one value of every stream but the normal
and the first UVs. A *seam vertex* also has one of those UVs, and a *chart* is a connected set of them. A *vertex* also
has one normal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, components, first_equal_row, rows, run_bounds, run_numbers, run_starts, starts_of, unit
from ..mesh.geometry import Geometry, join, to_srgb
from ..mesh.streams import Stream, is_layer, uv_stream
from .columns import cross, length
from .motion import MOTION

PLAIN_TINT = 0.15  # the change that shows plainly in an sRGB colour, or in other data as a share of its range


class Original(NamedTuple):
    """A mesh to simplify."""

    geometry: Geometry
    is_whole: bool = True  # else it was cut from a larger one, and its small open islands are no things that may vanish
    clearances: Array | float = np.inf  # by triangle; see clearances.py


@dataclass
class Surfaces:
    sizes: Array  # (meshes,) the diagonals that they had
    triangles: Array  # (triangles, 3) vertices
    clearances: Array  # (triangles,)
    # By point.
    positions: Array  # (3, points)
    meshes: Array
    sides: Array  # a bit for each side of its mesh's box that it lies on
    # By vertex, in order of patch vertex and then seam vertex.
    corners: Array  # one that uses it, among all the meshes' corners
    points: Array
    patches: Array
    seams: Array
    charts: Array
    uvs: Array  # (2, vertices) the first
    shading: Array  # (k, vertices) the normal, and then colours in units of what shows plainly
    uv_lengths: Array  # (k, vertices) all UVs, as lengths on the surface
    motions: Array  # (k, vertices)

    @cached_property
    def areas(self) -> Array:
        a, b, c = (self.positions.take(column, axis=1) for column in self.points.take(self.triangles).T)
        return length(cross(b - a, c - a)) / 2 + 1e-24

    @cached_property
    def seam_edges(self) -> tuple[Array, Array]:
        """The triangle of each edge that bounds a chart, and its (2, n) points."""
        corners = np.flatnonzero(unpaired_edges(self.seams.take(self.triangles)))
        return corners // 3, self.points.take(self.triangles.ravel().take([corners, following(corners)]))


def surfaces_of(originals: list[Original]) -> Surfaces:
    meshes = [each.geometry for each in originals]
    whole, starts = join(meshes), starts_of(np.array([len(mesh.positions) for mesh in meshes]))
    owners, motions = run_numbers(starts), whole.streams.get(MOTION, whole.positions[:, :0])
    low, high = run_bounds(whole.positions.astype(float), starts)
    sizes = np.maximum(np.linalg.norm(high - low, axis=1), 1e-30)
    spots = first_equal_row(owners, whole.positions, motions)
    firsts, points = _numbered(spots)

    used, materials = whole.triangles.ravel(), whole.materials.repeat(3)
    corners, triangles = _numbered(first_equal_row(used, materials))
    vertices, uvs = used.take(corners), whole.streams.get(uv_stream(0), np.zeros((len(spots), 2)))
    patches = first_equal_row(first_equal_row(spots, *seam_values(whole, but=uv_stream(0))).take(vertices),
                              materials.take(corners))
    order = np.lexsort((seams := first_equal_row(patches, rows(uvs, vertices)), patches))
    patches, seams = (run_numbers(run_starts(each.take(order))) for each in (patches, seams))
    vertices, triangles = vertices.take(order), np.argsort(order).astype(np.int32).take(triangles).reshape(-1, 3)
    charts = connected(seams.take(triangles), seams[-1] + 1).take(seams)

    own = owners.take(firsts)
    positions, half = ((each / sizes[own, None]).T for each in (
        rows(whole.positions, firsts) - rows(low + high, own) / 2, rows(high - low, own) / 2))
    sides = np.packbits(np.vstack([positions > half - 1e-5, positions < 1e-5 - half]), axis=0)[0]
    points, positions = points.take(vertices), _columns(positions)
    uv_lengths = [_as_lengths(rows(values, vertices).T, positions.take(points, axis=1), triangles, charts)
             for values in whole.uvs]
    clearances = np.concatenate([np.broadcast_to(each.clearances / size, len(each.geometry.triangles))
                                 for each, size in zip(originals, sizes)], dtype=np.float32)
    return Surfaces(
        sizes, triangles, clearances, positions, own, sides, corners.take(order), points, patches, seams, charts,
        _columns(rows(uvs, vertices).T), _columns(rows(_shading(whole), vertices).T),
        _columns(*uv_lengths, np.empty((0, len(vertices)))), _columns(rows(motions / sizes[owners, None], vertices).T))


def seam_values(geometry: Geometry, but: Stream | None = None) -> list[Array]:
    """What a seam separates. A tangent's sign is such a thing, but its direction is treated like the normal."""
    return [values[:, 3] if stream.kind == "tangent" else values for stream, values in geometry.streams.items()
            if stream.kind in ("plain", "tangent") and stream != but]


def connected(triangles: Array, count: int) -> Array:
    """For each of the things that triangles index, the number of its connected set."""
    return components(count, triangles[:, :2].ravel(), triangles[:, 1:].ravel())


def following(corners: Array) -> Array:
    """The next in each one's triangle."""
    found: Array = corners + 1 - 3 * (corners % 3 == 2)
    return found


def unpaired_edges(triangles: Array) -> Array:
    """For each corner, whether the edge from it to the next has no twin that runs the other way."""
    start, end = triangles.ravel(), triangles[:, (1, 2, 0)].ravel()
    edges = first_equal_row(np.minimum(start, end), np.maximum(start, end))
    found: Array = np.bincount(edges, np.sign(start - end)).take(edges) != 0
    return found


def _numbered(firsts: Array) -> tuple[Array, Array]:
    """From each row's first equal: the distinct rows, and each row's number among them."""
    is_first = firsts == np.arange(len(firsts))
    return np.flatnonzero(is_first), (np.cumsum(is_first, dtype=np.int32) - 1).take(firsts)


def _columns(*arrays: Array) -> Array:
    return np.ascontiguousarray(np.vstack(arrays), np.float32)


def _shading(whole: Geometry) -> Array:
    others = [values / (np.ptp(values.astype(float)) or 1) for stream, values in whole.streams.items()
              if stream.kind == "plain" and stream != MOTION and not is_layer(stream)]
    tints = (each / PLAIN_TINT for each in (*map(to_srgb, whole.colours), *others))
    return np.hstack([unit(whole.normals.astype(float)), *tints])


def _as_lengths(uvs: Array, positions: Array, triangles: Array, charts: Array) -> Array:
    """Divided by their chart's density in its densest direction, so that a difference is how far the texture slides."""
    start, end, uvs = triangles.ravel(), triangles[:, (1, 2, 0)].ravel(), uvs.astype(float)
    sides, steps = (length(each.take(start, 1) - each.take(end, 1)).reshape(-1, 3) for each in (positions, uvs))
    weights, densities = sides.min(axis=1), (steps / (sides + 1e-9)).max(axis=1)
    on_surface, on_texture = (np.bincount(charts.take(start[::3]), each) for each in (weights, weights * densities))
    anchors = np.empty(len(on_surface), int)
    anchors[charts] = np.arange(len(charts))
    lengths: Array = (uvs - uvs[:, anchors.take(charts)]) * (on_surface / np.maximum(on_texture, 1e-9)).take(charts)
    return lengths
