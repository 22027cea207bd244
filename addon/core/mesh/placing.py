"""Shapes put into the world, once for each object or instance that shows them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, in_parallel, ranges, rows, run_bounds, run_numbers, slices, starts_of
from .geometry import Geometry
from .streams import LIGHTMAP_SLOT, gathered
from .welding import Shapes

VERTICES_AT_ONCE = 1 << 15


@dataclass
class Placements:
    shapes: Array  # (n,) int
    matrices: Array  # (n, 4, 4) from the shape's space to the world
    palette_starts: Array  # (n,) int: slot s of a placement holds material `palette[start + s]`
    palette: Array  # int32


@dataclass
class World(Geometry):
    """Every placement's triangles, with float64 positions. A placement's triangles are consecutive."""

    owners: Array  # (triangles,) int32: the placement
    source_ranks: Array  # (triangles,) int32: sorts a placement's triangles back into the source's order
    vertex_starts: Array  # (placements + 1,)
    triangle_starts: Array  # (placements + 1,)

    def source_keys(self, triangles: Array) -> Array:
        """Keys that sort triangles into the order in which their sources had them."""
        keys: Array = self.owners.take(triangles).astype(np.int64) << 31 | self.source_ranks.take(triangles)
        return keys

    @cached_property
    def placement_bounds(self) -> tuple[Array, Array]:
        """The (placements, 3) lowest and highest corners; zero for a placement with no faces."""
        filled = np.diff(self.vertex_starts) > 0
        low, high = np.zeros((2, len(filled), 3))
        if filled.any():
            starts = np.append(self.vertex_starts[:-1][filled], self.vertex_starts[-1])
            low[filled], high[filled] = run_bounds(self.positions, starts)
        return low, high


def place(shapes: Shapes, order: Array, placements: Placements, real: Array | bool = True) -> World:
    """`order` permutes the shapes' triangles, each within its shape. Placements that are not `real` stay empty."""
    local = shapes.geometry
    vertex_counts = np.diff(shapes.vertex_starts)[placements.shapes] * real
    triangle_counts = np.diff(shapes.triangle_starts)[placements.shapes] * real
    vertex_starts, triangle_starts = starts_of(vertex_counts), starts_of(triangle_counts)
    vertices, triangles = int(vertex_starts[-1]), int(triangle_starts[-1])
    world = World(
        {stream: np.empty((vertices, values.shape[1]), np.float64 if stream.kind == "point" else values.dtype)
         for stream, values in local.streams.items()},
        np.empty((triangles, 3), np.int32), np.empty(triangles, np.int32),
        run_numbers(triangle_starts), np.empty(triangles, np.int32), vertex_starts, triangle_starts)

    def fill(part: slice) -> None:
        shape, matrices = placements.shapes[part], placements.matrices[part].astype(np.float64)
        normal_matrices, mirrored = _normal_matrices(matrices[:, :3, :3])
        counts = vertex_counts[part]
        source = ranges(shapes.vertex_starts[shape], counts)
        target = slice(vertex_starts[part.start], vertex_starts[part.stop])
        for stream, values in gathered(local.streams, source).items():
            if stream.kind == "point":
                values = _transform(values, matrices[:, :3], counts).T
            elif stream.kind == "normal":
                values = unit_columns(_transform(values, normal_matrices, counts)).T
            elif stream.kind == "tangent":
                values[:, :3] = unit_columns(_transform(values[:, :3], matrices[:, :3, :3], counts)).T
                values[mirrored.repeat(counts), 3] *= -1
            world.streams[stream][target] = values

        counts = triangle_counts[part]
        source = order.take(ranges(shapes.triangle_starts[shape], counts))
        target = slice(triangle_starts[part.start], triangle_starts[part.stop])
        indices = rows(local.triangles, source)
        indices += (vertex_starts[part] - shapes.vertex_starts[shape]).astype(np.int32).repeat(counts)[:, None]
        flipped = np.flatnonzero(mirrored.repeat(counts))
        indices[flipped] = rows(indices, flipped)[:, (0, 2, 1)]
        world.triangles[target] = indices
        slots = local.materials.take(source) + placements.palette_starts[part].repeat(counts)
        world.materials[target] = placements.palette.take(slots)
        world.source_ranks[target] = source

    in_parallel(fill, slices(vertex_starts, VERTICES_AT_ONCE))
    return world


def place_one(geometry: Geometry, matrix: Array) -> World:
    first, count = np.zeros(1, np.int32), len(geometry.triangles)
    return place(Shapes(geometry, np.array([0, len(geometry.positions)]), np.array([0, count])), np.arange(count),
                 Placements(first, matrix[None], first, np.arange(geometry.materials.max() + 1, dtype=np.int32)))


def fold_tiles(world: World, tiles: Array) -> None:
    """Move each placement's lightmap UVs into its tile: (placements, 4) scale x, scale y, offset x, offset y."""
    if len(world.uvs) <= LIGHTMAP_SLOT or (tiles == (1, 1, 0, 0)).all():
        return
    counts = np.diff(world.vertex_starts)
    for axis, column in enumerate(world.uvs[LIGHTMAP_SLOT].T):
        column *= tiles[:, axis].astype(np.float32).repeat(counts)
        column += tiles[:, 2 + axis].astype(np.float32).repeat(counts)


def _normal_matrices(linear: Array) -> tuple[Array, Array]:
    """The inverse transposes up to scale, and which matrices mirror. Cofactors exist for singular matrices too."""
    x, y, z = linear[:, 0], linear[:, 1], linear[:, 2]
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    mirrored = (x * cofactors[:, 0]).sum(axis=1) < 0
    scale = np.maximum(np.abs(cofactors).max(axis=(1, 2)), 1e-300) * np.where(mirrored, -1, 1)
    return (cofactors / scale[:, None, None]).astype(np.float32), mirrored


def _transform(vectors: Array, matrices: Array, counts: Array) -> Array:
    """(3, n) products of (n, 3) vectors with (k, 3, 3 or 4) matrices, each of which serves `counts` vectors."""
    columns = np.ascontiguousarray(vectors.T, matrices.dtype)
    result = np.zeros_like(columns)
    for row in range(3):
        for column in range(matrices.shape[2]):
            factors = matrices[:, row, column]
            factors = factors.repeat(counts) if len(counts) > 1 else factors
            result[row] += factors * columns[column] if column < 3 else factors
    return result


def unit_columns(vectors: Array) -> Array:
    """(3, n) vectors at unit length. One without a direction points up, since glTF allows no zero normal."""
    lengths = np.sqrt(vectors[0] ** 2 + vectors[1] ** 2 + vectors[2] ** 2)
    null = lengths < 1e-18
    vectors[2, null] = lengths[null] = 1
    vectors /= lengths
    return vectors
