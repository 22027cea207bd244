"""Makes lightmap UVs for meshes that have none.

Neighbouring faces that look along the same axis form a chart, which is projected flat. A chart that would cover itself,
as a spiral ramp does, is cut until it does not. Charts only get a cell each here: their size and place are decided
for each object that shows the mesh, when its scale is known.
"""

import math

import numpy as np

from ..arrays import Array, components, dot, first_equal_row, rows, run_numbers, starts_of, sums, unit
from ..mesh.geometry import area_vectors
from ..mesh.welding import Corners
from .charts import extremes, twin_edges
from .uv_cover import covered

CREASE = math.cos(math.radians(25))  # light changes at once over a sharper hard edge, so a chart ends there
AXIS_BIAS = np.array([1.0, 1.013, 1.027])  # keeps a wall at 45 degrees from flickering between two axes
STEEPEST = 0.3  # the least cosine between a face and the direction that it is projected along
MOST_CUTS = 12


def unwrap(meshes: list[Corners]) -> list[Array]:
    """Returns (corners, 2) UVs in 0..1 for each mesh."""
    starts = starts_of(np.array([len(mesh.corner_points) for mesh in meshes]))
    owners = run_numbers(starts)
    positions = np.nan_to_num(np.concatenate([rows(mesh.points, mesh.corner_points) for mesh in meshes]),
                              posinf=0, neginf=0).astype(np.float64)
    triangles = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts)])
    surface = _Surface(positions, np.concatenate([mesh.normals for mesh in meshes]), triangles, owners)
    charts, uvs = surface.flat_charts()

    low, high = extremes(charts, uvs, charts.max() + 1)
    firsts = charts.take(starts[:-1])
    across = np.ceil(np.sqrt(np.diff(firsts, append=charts.max() + 1))).take(owners)[:, None]
    cells = np.concatenate(np.divmod((charts - firsts.take(owners))[:, None], across), axis=1)
    inside = (uvs - rows(low, charts)) / rows(np.maximum(high - low, 1e-30), charts)
    return np.split(((cells + 0.1 + 0.8 * inside) / across).astype(np.float32), starts[1:-1])


class _Surface:
    """Face corners and the triangles between them. A face stays whole, so that each corner has one UV."""

    def __init__(self, positions: Array, normals: Array, triangles: Array, owners: Array) -> None:
        self.positions, self.triangles = positions, triangles
        self.tails, self.heads = triangles.ravel(), triangles[:, (1, 2, 0)].ravel()
        self.faces = components(len(positions), self.tails, self.heads)
        self.areas = sums(self.faces.take(triangles[:, 0]), area_vectors(positions, triangles), self.faces.max() + 1)
        self.normals = unit(self.areas)
        self.centres = sums(self.faces, positions, len(self.areas)) / np.bincount(self.faces)[:, None]
        axes = (np.abs(self.normals) * AXIS_BIAS).argmax(axis=1)
        self.axes = np.eye(3)[axes] * np.where(self.normals[np.arange(len(axes)), axes] < 0, -1, 1)[:, None]

        points = first_equal_row(owners, positions)  # imported meshes are split wherever a UV or a normal is
        twins = twin_edges(points.take(self.tails), points.take(self.heads))
        self.edges = np.flatnonzero(twins < len(twins))  # those that have a twin
        self.twins = twins[self.edges]
        a, b = self.faces.take(self.tails[self.edges]), self.faces.take(self.tails[self.twins])
        smooth = dot(rows(normals, self.tails[self.edges]), rows(normals, self.heads[self.twins])) > 0.999
        joins = (dot(self.axes[a], self.axes[b]) > 0) & (smooth | (dot(self.normals[a], self.normals[b]) > CREASE))
        self.edges, self.twins, self.a, self.b = self.edges[joins], self.twins[joins], a[joins], b[joins]

    def flat_charts(self) -> tuple[Array, Array]:
        """Returns each corner's chart, and its place in that chart's plane."""
        joined = np.ones(len(self.a), bool)
        for cut in range(MOST_CUTS + 1):
            face_charts = components(len(self.areas), self.a[joined], self.b[joined])
            charts = face_charts.take(self.faces)
            uvs = self._projected(face_charts, self.edges[joined])
            suspect = _covers_itself(uvs, self.triangles, charts).take(face_charts[self.a]) & joined
            if not suspect.any():
                break
            sides = self._halves(face_charts) if cut < MOST_CUTS - 1 else np.arange(len(face_charts))
            joined &= ~(suspect & (sides[self.a] != sides[self.b]))
        return charts, uvs

    def _halves(self, face_charts: Array) -> Array:
        """Returns a mask of the faces in the upper half of their chart: by depth, or across a chart that is flat."""
        low, high = extremes(face_charts, self.centres, face_charts.max() + 1)
        spans = rows(high - low, face_charts)
        depth = np.abs(self.axes) * spans
        along = np.where(depth.max(axis=1) > 1e-4 * spans.max(axis=1), depth.argmax(axis=1), spans.argmax(axis=1))
        upper: Array = (self.centres > rows(low + high, face_charts) / 2)[np.arange(len(along)), along]
        return upper

    def _projected(self, face_charts: Array, inner_edges: Array) -> Array:
        count = face_charts.max() + 1
        facing = unit(sums(face_charts, self.areas, count))
        too_steep = dot(rows(facing, face_charts), self.normals) < STEEPEST
        facing[face_charts[too_steep]] = self.axes[too_steep]

        charts = face_charts.take(self.faces)
        edges = rows(self.positions, self.heads) - rows(self.positions, self.tails)
        lengths = dot(edges, edges)
        lengths[inner_edges] = 0
        by_length = np.argsort(lengths, kind="stable")
        longest = np.zeros((count, 3))
        longest[charts.take(self.tails[by_length])] = rows(edges, by_length)
        level = np.eye(3)[np.abs(facing).argmin(axis=1)]

        # Of the longest border edge and a world axis, the one that gives the smaller rectangle becomes U.
        candidates, boxes = [], []
        for direction in (level, longest):
            v = unit(np.cross(facing, direction))
            uvs = np.stack([dot(self.positions, rows(axis, charts)) for axis in (np.cross(v, facing), v)], axis=1)
            low, high = extremes(charts, uvs, count)
            candidates.append(uvs)
            boxes.append((high - low).prod(axis=1))
        turned = (boxes[1] > 0) & (boxes[1] < 0.99 * boxes[0])
        return np.where(turned.take(charts)[:, None], candidates[1], candidates[0])


def _covers_itself(uvs: Array, triangles: Array, charts: Array) -> Array:
    """Returns a mask of the charts in which two triangles share a sample. Larger charts get more samples."""
    count = charts.max() + 1
    owners = charts.take(triangles[:, 0])
    counts = np.bincount(owners, minlength=count)
    sides = np.minimum(4 * np.sqrt(counts).astype(np.int64) + 7, 1021)
    low, high = extremes(charts, uvs, count)
    samples = (uvs - rows(low, charts)) * rows(sides[:, None] / np.maximum(high - low, 1e-30), charts)
    tested = np.flatnonzero(counts.take(owners) > 2)
    keys = [owners.take(tested.take(numbers)) << 20 | texels
            for numbers, texels in covered(samples[triangles[tested]], 1024, 1024)]
    ordered = np.sort(np.concatenate([np.empty(0, np.int64), *keys]))
    return np.bincount(ordered[1:][ordered[1:] == ordered[:-1]] >> 20, minlength=count) > 0
