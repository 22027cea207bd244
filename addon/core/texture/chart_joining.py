"""Joins the charts of a shape that a lightmap is too coarse to tell apart.

Planks, bricks and tiles that lie in one plane become one chart, so that light runs smoothly over them. Their bevels and
grooves are narrower than a texel: they are projected into the same chart and borrow its light.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot, first_equal_row, ranges, rows, spans, sums, unit
from ..mesh.geometry import area_vectors
from .charts import extremes
from .lightmap_packing import along_z_curve

# In texels.
THIN = 0.6  # a narrower chart may borrow its light
DEPTH = 1.0  # how far a chart may lie before or behind the one that it joins
GAP = 1.0  # and how far beside it

PARALLEL, ROUGHLY_PARALLEL, OPPOSED = 0.9, 0.6, -0.3  # cosines
LEAST_FILL = 0.6  # of their common rectangle, by the rectangles of two charts that join
BORROWING_ROUNDS = 4
CHARTS_AT_ONCE = 1024  # each is compared with all the others


@dataclass
class JoinedCharts:
    """For each vertex."""

    charts: Array
    # Of faces that overlap, the highest is baked. Not a number if it borrows, and 0 in a layout of the user's.
    heights: Array


def join_charts(positions: Array, triangles: Array, uvs: Array, charts: Array) -> tuple[Array, JoinedCharts]:
    """New UVs, in which charts may overlap each other. `positions` are in texels, and each chart is a projection."""
    count = int(charts.max()) + 1
    positions = np.nan_to_num(positions, posinf=0, neginf=0)
    uvs, joined = uvs.astype(np.float64), JoinedCharts(charts.copy(), np.zeros(len(charts), np.float32))
    order = along_z_curve(extremes(charts, positions, count)[0])
    for part in spans(count, CHARTS_AT_ONCE):
        numbers = np.sort(order[part])
        is_inside = np.isin(charts, numbers)
        vertices = np.flatnonzero(is_inside)
        corners = vertices.searchsorted(triangles[is_inside.take(triangles[:, 0])])
        some = _Charts(positions[vertices], corners, uvs[vertices], numbers.searchsorted(charts[vertices]))
        some.join()
        uvs[vertices], joined.heights[vertices] = some.projected()
        joined.charts[vertices] = numbers[some.hosts[some.charts]]
    return uvs, joined


class _Charts:
    def __init__(self, positions: Array, triangles: Array, uvs: Array, charts: Array) -> None:
        self.positions, self.uvs, self.charts = positions, uvs, charts
        self.count = count = int(charts.max()) + 1
        vectors, owners = area_vectors(positions, triangles) / 2, charts.take(triangles[:, 0])
        self.areas = np.bincount(owners, np.linalg.norm(vectors, axis=1), count)
        self.facings = unit(sums(owners, vectors, count))
        low, high = extremes(charts, positions, count)
        self.is_thin = self.areas < THIN * (high - low).max(axis=1)
        self.hosts, self.borrows = np.full(count, -1), np.zeros(count, bool)
        self.frames = np.zeros((count, 3, 3))  # of each host: U, V and its normal
        self.low, self.high = np.zeros((2, count, 3))  # in that frame, the box in which a chart may borrow from it

    def join(self) -> None:
        by_area = np.argsort(-self.areas.round(4), kind="stable")
        self._gather(by_area[~self.is_thin[by_area]], PARALLEL)
        self._borrow()
        self._gather(by_area, ROUGHLY_PARALLEL)

    def _gather(self, candidates: Array, cosine: float) -> None:
        """Each that is still free becomes a host, and takes in the charts around it that face the same way."""
        for host in (each for each in candidates.tolist() if self.hosts[each] < 0):
            self.hosts[host] = host
            self.frames[host] = frame = self._frame(host)
            low, high = extremes(self.charts, self.positions @ frame.T, self.count)
            middle = (low[host, 2] + high[host, 2]) / 2
            in_slab = (low[:, 2] >= middle - DEPTH) & (high[:, 2] <= middle + DEPTH)
            if not (in_slab[host] and frame.any()):  # too curved to stand for a plane
                self.low[host] = np.inf
                continue
            fits = in_slab & (self.facings @ frame[2] > cosine)
            low, high = low[:, :2], high[:, :2]
            start, end = low[host], high[host]
            while True:
                apart = (np.maximum(high, end) - np.minimum(low, start) + 1).prod(axis=1) * LEAST_FILL > (
                    (high - low + 1).prod(axis=1) + (end - start + 1).prod())
                near = fits & (self.hosts < 0) & ~apart & ((low <= end + GAP) & (high >= start - GAP)).all(axis=1)
                if not near.any():
                    break
                self.hosts[near] = host
                start, end = np.minimum(start, low[near].min(axis=0)), np.maximum(end, high[near].max(axis=0))
            if not self.is_thin[host]:  # the floor of a groove is dark, and would darken a whole texel
                self.borrows |= (self.hosts == host) & self.is_thin & (high - low).any(axis=1) & (
                    extremes(self.charts, self.positions @ frame[2:].T, self.count)[1][:, 0] < middle - 0.01)
            self.low[host], self.high[host] = (*start - GAP, middle - DEPTH), (*end + GAP, middle + DEPTH)

    def _frame(self, chart: int) -> Array:
        """The directions in which it was projected. Zero if it has no area."""
        points, uvs = (values[self.charts == chart] for values in (self.positions, self.uvs))
        u, v = np.linalg.lstsq(points - points.mean(axis=0), uvs - uvs.mean(axis=0), rcond=1e-4)[0].T
        u, normal = unit(np.array([u, np.cross(u, v)]))
        return np.array([u, np.cross(normal, u), normal]) * (normal @ self.facings[chart] > 0)

    def _borrow(self) -> None:
        """Thin charts join the largest host that they touch. Nearness alone would carry light through a wall."""
        points = first_equal_row(self.positions)
        sizes = np.bincount(self.hosts + 1, self.areas, self.count + 1)[1:]
        for _ in range(BORROWING_ROUNDS):
            hosts = self.hosts.take(self.charts)
            held = np.unique(points[hosts >= 0].astype(np.int64) * self.count + hosts[hosts >= 0])
            free = np.flatnonzero(hosts < 0)
            firsts, lasts = (held.searchsorted((points[free].astype(np.int64) + end) * self.count) for end in (0, 1))
            guests = self.charts[free].repeat(lasts - firsts)
            offered = held[ranges(firsts, lasts - firsts)] % self.count
            numbers, columns = np.unique(offered, return_inverse=True)
            touches, normals = np.zeros((self.count, len(numbers)), np.float32), self.frames[numbers, 2]
            touches[guests, columns] = 1
            is_rim = (touches @ (normals @ normals.T < -PARALLEL) * touches).any(axis=1)  # of a slab: neither side fits
            for host in numbers[np.argsort(-sizes[numbers].round(4), kind="stable")].tolist():
                low, high = extremes(self.charts, self.positions @ self.frames[host].T, self.count)
                fits = ((low >= self.low[host]) & (high <= self.high[host])).all(axis=1) & (self.hosts < 0)
                fits &= (self.facings @ self.frames[host, 2] > OPPOSED) & ~is_rim
                taken = guests[(offered == host) & fits.take(guests)]
                self.hosts[taken], self.borrows[taken] = host, True

    def projected(self) -> tuple[Array, Array]:
        """Each vertex's UV and height. U is the host's or follows an axis, whichever gives the smaller rectangle."""
        hosts, normals = self.hosts.take(self.charts), self.frames[:, 2]
        level = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        options, boxes = [], []
        for u in (level, self.frames[:, 0]):
            uvs = np.stack([dot(self.positions, rows(axis, hosts)) for axis in (u, np.cross(normals, u))], axis=1)
            low, high = extremes(hosts, uvs, self.count)
            options.append(uvs - rows(low, hosts))
            boxes.append((high - low).prod(axis=1))
        uvs = np.where((boxes[1] < 0.99 * boxes[0]).take(hosts)[:, None], options[1], options[0])
        is_alone = (np.bincount(self.hosts, minlength=self.count) == 1).take(hosts)
        heights = np.where(self.borrows.take(self.charts), np.nan, dot(self.positions, rows(normals, hosts)))
        heights += 1 - np.nanmin(heights)
        return np.where(is_alone[:, None], self.uvs, uvs), heights
