"""Welds face corners into GPU vertices: one for each distinct row of the streams."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from ..arrays import Array, first_equal, in_parallel, rows, run_numbers, slices, spans, starts_of
from .geometry import Geometry, join
from .streams import POSITION, Stream, VertexData, concatenated, gathered

NORMAL_STEPS = 1024  # normals closer than one step differ by rounding alone
CORNERS_AT_ONCE = 1 << 17
SLOT = Stream("slot", "plain", (0,))


@dataclass
class Corners(VertexData):
    """A mesh as a modeller holds it: positions by point, and the other streams by corner."""

    points: Array  # (points, 3) float32
    corner_points: Array  # (corners,) int32
    triangles: Array  # (triangles, 3) int32 corners
    slots: Array  # (triangles,) int32 material slots


@dataclass
class Shapes:
    """Distinct meshes in their own space, joined. `geometry.materials` holds material slots."""

    geometry: Geometry
    vertex_starts: Array  # (shapes + 1,)
    triangle_starts: Array  # (shapes + 1,)

    @cached_property
    def first_equals(self) -> Array:
        """For each shape, the first with the same content."""
        geometry, firsts = self.geometry, dict[tuple[bytes, ...], int]()
        spans = zip(pairwise(self.vertex_starts.tolist()), pairwise(self.triangle_starts.tolist()))
        return np.array([firsts.setdefault((
            (geometry.triangles[first:last] - low).tobytes(), geometry.materials[first:last].tobytes(),
            *(values[low:high].tobytes() for values in geometry.streams.values())), number)
            for number, ((low, high), (first, last)) in enumerate(spans)], np.int32)


def weld(meshes: list[Corners]) -> Shapes:
    """Triangles keep their order. No vertex is shared between meshes."""
    corner_starts = starts_of(np.array([len(mesh.corner_points) for mesh in meshes]))
    welded = in_parallel(lambda part: _weld_together(meshes[part]), slices(corner_starts, CORNERS_AT_ONCE))
    return Shapes(join([geometry for geometry, _ in welded]),
                  starts_of(np.concatenate([np.empty(0, int), *(counts for _, counts in welded)])),
                  starts_of(np.array([len(mesh.triangles) for mesh in meshes])))


def _weld_together(meshes: list[Corners]) -> tuple[Geometry, Array]:
    """The meshes joined, and each one's number of vertices."""
    corners, point_meshes = _joined(meshes)
    twins = first_equal(_corner_hashes(corners, point_meshes))
    triangles = twins.take(corners.triangles)
    sources = np.arange(len(twins), dtype=np.int32)
    uses = np.zeros(len(twins), np.int32)
    a, b, c = triangles.T
    collapsed = (a == b) | (b == c) | (c == a)
    uses[triangles] = 1
    # Blender allows no face to use a vertex twice, so a collapsed triangle gets spare copies.
    uses[triangles[collapsed]] = 3
    firsts = starts_of(uses).astype(np.int32)
    triangles = firsts.take(triangles)
    triangles[collapsed] += np.arange(3, dtype=np.int32)
    sources = sources.repeat(uses)
    points = corners.corner_points.take(sources)
    streams = {POSITION: rows(corners.points, points)} | gathered(corners.streams, sources)
    geometry = Geometry(streams, triangles, corners.slots)
    return geometry, np.bincount(point_meshes.take(points), minlength=len(meshes))


def _joined(meshes: list[Corners]) -> tuple[Corners, Array]:
    counts = [len(mesh.corner_points) for mesh in meshes]
    point_starts = starts_of(np.array([len(mesh.points) for mesh in meshes]))
    corner_points = np.concatenate([mesh.corner_points for mesh in meshes])
    corner_points += point_starts[:-1].astype(np.int32).repeat(counts)
    triangles = np.concatenate([mesh.triangles for mesh in meshes])
    triangles += starts_of(np.array(counts))[:-1].astype(np.int32).repeat([len(m.triangles) for m in meshes])[:, None]
    corners = Corners(concatenated([mesh.streams for mesh in meshes], counts),
                      np.concatenate([mesh.points for mesh in meshes]), corner_points, triangles,
                      np.concatenate([mesh.slots for mesh in meshes]))
    for values in (each for each in (corners.points, *corners.streams.values()) if each.dtype.kind == "f"):
        values += 0.0  # -0.0 becomes 0.0, which it equals in all but bits
        if not np.isfinite(values).all():
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    return corners, run_numbers(point_starts)


def _corner_hashes(corners: Corners, point_meshes: Array) -> Array:
    """64 bits a corner. Among ten million distinct corners, the odds that any two collide are 1 in 400,000."""
    point_hashes = np.zeros(len(point_meshes), np.uint64)
    for column in (point_meshes.view(np.uint32), *corners.points.view(np.uint32).T):
        _mix(point_hashes, column)

    def hashed(some: slice) -> Array:
        hashes: Array = point_hashes.take(corners.corner_points[some])
        for stream, whole in corners.streams.items():
            values = whole[some]
            if stream.kind in ("normal", "tangent"):
                steps = np.zeros((len(hashes), 4), np.int16)
                steps[:, :values.shape[1]] = np.rint(values * NORMAL_STEPS)
                values = steps
            for column in np.ascontiguousarray(values).view(f"u{math.gcd(values.itemsize * values.shape[1], 8)}").T:
                _mix(hashes, column)
        return hashes

    pieces = in_parallel(hashed, spans(len(corners.corner_points), 2 * CORNERS_AT_ONCE))  # several, in a huge mesh
    return np.concatenate([np.empty(0, np.uint64), *pieces])


def _mix(hashes: Array, values: Array) -> None:
    hashes ^= values
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):  # MurmurHash3's finalizer
        hashes ^= hashes >> np.uint64(33)
        hashes *= np.uint64(multiplier)


def apart_by_slot(corners: Corners) -> Corners:
    """With a stream under which welding shares no vertex between material slots. Each corner must have one slot."""
    slots = np.zeros((len(corners.corner_points), 1), np.int32)
    slots[corners.triangles, 0] = corners.slots[:, None]
    return replace(corners, streams=corners.streams | {SLOT: slots})


def welded_each(meshes: list[Corners]) -> list[Geometry]:
    """Each mesh with just its own streams. Those that have the same are welded at once, which is far faster."""
    alike = defaultdict(list)
    for number, mesh in enumerate(meshes):
        alike[tuple(mesh.streams)].append(number)
    welded = {}
    for numbers in alike.values():
        shapes = weld([meshes[number] for number in numbers])
        whole = shapes.geometry
        for number, (first, last), faces in zip(numbers, pairwise(shapes.vertex_starts.tolist()),
                                                starmap(slice, pairwise(shapes.triangle_starts.tolist()))):
            streams = {stream: values[first:last] for stream, values in whole.streams.items()}
            welded[number] = Geometry(streams, whole.triangles[faces] - first, whole.materials[faces])
    return [welded[number] for number in range(len(meshes))]
