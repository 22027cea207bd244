"""Finds the placements that one stored mesh can show, and weighs storing it once against merging them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, first_equal_row, ranges, rows, spans
from ..mesh.geometry import Geometry
from ..mesh.placing import Placements, World, unit_columns
from ..mesh.streams import LIGHTMAP_SLOT, uv_stream
from ..mesh.vertex_order import FirstUse
from ..mesh.welding import Shapes

# The cost model, in bytes.
VERTEX_COST, TRIANGLE_COST = 32, 6
INSTANCE_COST = 256  # its matrix, and culling it in every frame

LIGHTMAP_UV = uv_stream(LIGHTMAP_SLOT)
TILE_ERROR = 2e-6
VERTICES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Instances:
    """Placements that one stored mesh shows. Either all of them mirror it, or none does."""

    placements: Array
    matrices: Array  # (n, 4, 4) from the shape's space to the world
    tiles: Array | None = None  # (n, 4) scales and offsets of the shape's lightmap UVs, if those differ
    chunks: Array | None = None  # (n,) the multimesh that each is in, for an engine that limits their size
    share_draws: bool = True  # else each is a node that the engine draws by itself

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrices[0]) < 0)

    def only(self, chosen: Array) -> "Instances":
        return replace(self, placements=self.placements[chosen], matrices=self.matrices[chosen],
                       tiles=None if self.tiles is None else self.tiles[chosen],
                       chunks=None if self.chunks is None else self.chunks[chosen])


def mesh_bytes(vertices: Array | int, triangles: Array | int) -> Array:
    return np.asarray(VERTEX_COST * np.int64(vertices) + TRIANGLE_COST * np.int64(triangles))


def pays(copies: int, size: Array | int, draw_bytes: float) -> bool:
    """Whether storing a mesh of `size` bytes once saves more than its instances and their draw calls cost."""
    return bool((copies - 1) * size > copies * INSTANCE_COST + draw_bytes)


def alike(world: World, shapes: Shapes, placements: Placements, members: Array, tiled: bool) -> Iterator[Instances]:
    """Splits placements of one shape and equal counts into sets whose streams and materials are still equal.

    With `tiled`, their lightmap UVs may differ from the shape's by a scale and an offset.
    """
    vertices, triangles = (int(np.diff(starts[members[0]:][:2])[0])
                           for starts in (world.vertex_starts, world.triangle_starts))
    plain = [values for stream, values in world.streams.items()
             if stream.kind == "plain" and not (tiled and stream == LIGHTMAP_UV)]
    hashes, tiles = [], []
    for some in (members[part] for part in spans(len(members), VERTICES_AT_ONCE // vertices + 1)):
        points = ranges(world.vertex_starts[some], np.full(len(some), vertices))
        faces = ranges(world.triangle_starts[some], np.full(len(some), triangles))
        corners = rows(world.triangles, faces) - world.vertex_starts[some].repeat(triangles)[:, None]
        # A mirrored copy has its last two corners the other way round.
        hashes.append(np.column_stack([_hashes(each, len(some)) for each in (
            corners[:, 0], corners[:, 1] + corners[:, 2], world.materials.take(faces),
            *(rows(values, points).view(np.uint32) for values in plain))]))
        if tiled:
            own = rows(shapes.geometry.streams[LIGHTMAP_UV], _shape_vertices(world, shapes, placements, some[0]))
            tiles.append(_tiles(own, rows(world.streams[LIGHTMAP_UV], points).reshape(len(some), vertices, 2)))
    every = Instances(members, placements.matrices[members].astype(np.float64), np.vstack(tiles) if tiled else None)
    sets = defaultdict(list)
    for number, first in enumerate(first_equal_row(np.vstack(hashes).view(np.uint32)).tolist()):
        if every.tiles is None or np.isfinite(every.tiles[number, 0]):
            sets[first].append(number)
    return (every.only(np.array(numbers)) for numbers in sets.values())


def _hashes(values: Array, count: int) -> Array:
    """Splits the values into `count` parts of equal length, and returns a hash of each."""
    parts = values.reshape(count, -1).astype(np.uint64)
    return parts @ (np.random.default_rng(0).integers(1 << 63, size=parts.shape[1], dtype=np.uint64) * 2 + 1)


def _tiles(own: Array, placed: Array) -> Array:
    """Returns (n, 4) scales and offsets that map (vertices, 2) UVs to each of (n, vertices, 2), or NaN if none do."""
    low, high = own.argmin(axis=0), own.argmax(axis=0)
    start, size = own[low, (0, 1)].astype(np.float64), np.ptp(own, axis=0).astype(np.float64)
    scales = (placed[:, high, (0, 1)] - placed[:, low, (0, 1)]) / np.where(size > 0, size, 1)
    offsets = placed[:, low, (0, 1)] - start * scales
    fits = np.abs(own * scales[:, None] + offsets[:, None] - placed).reshape(len(placed), -1).max(axis=1) <= TILE_ERROR
    return np.where(fits[:, None], np.hstack([scales, offsets]), np.nan)


def _shape_vertices(world: World, shapes: Shapes, placements: Placements, placement: int) -> Array:
    """Returns the shape vertex that each vertex of a placement came from. Steps may have split some."""
    faces, (low, high) = slice(*world.triangle_starts[placement:][:2]), world.vertex_starts[placement:][:2]
    origins, corners = np.full(high - low, shapes.vertex_starts[placements.shapes[placement]]), world.triangles[faces]
    mirrors = np.linalg.det(placements.matrices[placement]) < 0
    origins[(corners[:, (0, 2, 1)] if mirrors else corners) - low] = rows(shapes.geometry.triangles,
                                                                          world.source_ranks[faces])
    return origins


def in_shape_space(world: World, shapes: Shapes, placements: Placements, instances: Instances,
                   triangles: Array) -> Geometry:
    """Builds the shared mesh from triangles of the first instance, in shape space and in order of first use."""
    low, high = world.vertex_starts[instances.placements[0]:][:2]
    corners = rows(world.triangles, triangles) - np.int32(low)
    used, corners = FirstUse(high - low).renumber(corners[:, (0, 2, 1)] if instances.is_mirrored else corners)
    geometry = world.with_vertices(used + low, corners, world.materials.take(triangles))
    origins = _shape_vertices(world, shapes, placements, instances.placements[0]).take(used)
    return replace(geometry, streams=geometry.streams | {
        stream: _usable(stream.kind, rows(shapes.geometry.streams[stream], origins)) for stream in geometry.streams
        if stream.kind != "plain" or (stream == LIGHTMAP_UV and instances.tiles is not None)})


def _usable(kind: str, values: Array) -> Array:
    if kind in ("normal", "tangent"):
        unit_columns(values[:, :3].T)
    return values.astype(np.float32, copy=False)
