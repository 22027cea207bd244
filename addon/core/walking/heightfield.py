"""The open spans between floors and ceilings, on a grid of cells that is filled in tile by tile. After Recast.

The grid is turned by 45 degrees, so that it has a cell at the centre and at each corner of a column of eyes. A cell
that a triangle touches is solid at those heights, so no wall is too thin to block, and no crack narrower than a cell
lets anyone through.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, in_parallel, ranges, rows, run_starts, starts_of
from .moves import Tables
from .voxelizing import cells_between, normals, voxelize
from .walker import Walker

MOST_COLUMNS = 4096  # across a walk, each way
TILE_BITS = 8
TILE = 1 << TILE_BITS  # cells along a tile's side
MIDDLE = 2 * MOST_COLUMNS + 3 * TILE  # the cell at the origin, both ways
TILES = 2 * MIDDLE // TILE  # along the grid's side
LEVELS = 64  # heights are rounded outward to this share of a column's side
HEIGHT_BITS = 22
HEIGHT_MASK = (1 << HEIGHT_BITS) - 1
CHUNK = 64  # consecutive triangles lie close together, so this many share a box
UPRIGHT = 0.02  # the most that the normal of a wall points up or down


class TooLarge(Exception):
    """The walk is more than MOST_COLUMNS across."""


@dataclass(frozen=True, eq=False)
class Obstacles:
    positions: Array  # (vertices, 3)
    triangles: Array  # (n, 3)
    blocking: Array  # (n,) the others only carry


class Heightfield:
    """A span is a place to stand. What carries without blocking adds one that overlaps the span below it."""

    def __init__(self, obstacles: Obstacles, walker: Walker, near: Array) -> None:
        self.walker, self._obstacles = walker, obstacles
        self._origin = np.floor(near / walker.side).astype(np.int64)
        self._chunks = self._chunk_boxes()
        # A fall into the void is followed to here, which leaves no room to pass under the lowest floor.
        self.bottom = np.float32(self._chunks[:, 0, 2].min(initial=0) - walker.headroom / 2)
        self.top = self._chunks[:, 1, 2].max(initial=0) + walker.height  # a ceiling above this is the open sky
        self._tile_starts = np.full(TILES * TILES, -1)  # in `_cell_starts`
        self._cell_starts = np.empty(0, np.int32)
        self.count = self._cell_count = 0
        # For each span. Heights count from the origin's, and the arrays are longer than `count`.
        self.x, self.y = np.empty(0, np.int16), np.empty(0, np.int16)
        self.floors, self.ceilings = np.empty(0, np.float32), np.empty(0, np.float32)
        self.firm = np.empty(0, bool)  # whether one can stand there, and does not slide or fall

    @property
    def base(self) -> float:
        """The height from which the others count."""
        return float(self._origin[2] * self.walker.side)

    @property
    def tables(self) -> Tables:
        return (self._tile_starts.reshape(TILES, TILES), self._cell_starts, TILE_BITS, self.x, self.y, self.floors,
                self.ceilings, self.firm)

    def on_grid(self, points: Array) -> Array:
        """(3, ...) coordinates of (..., 3) points: two in cells, and the height."""
        x, y = (points[..., axis] / self.walker.side - self._origin[axis] for axis in range(2))
        return np.array([x + y + (MIDDLE + 0.5), y - x + (MIDDLE + 0.5), points[..., 2] - self.base])

    def places(self, spans: Array) -> Array:
        """(n, 2) the middles of their cells, in columns."""
        x, y = self.x.take(spans).astype(np.int32) - MIDDLE, self.y.take(spans).astype(np.int32) - MIDDLE
        places: Array = np.column_stack([x - y, x + y]) / 2 + self._origin[:2]
        return places

    def span_below(self, point: Array) -> int | None:
        """The one whose floor is next below a point, which may be sunk into it by a step. None in a wall."""
        *cell, height = self.on_grid(point[None])
        if np.abs(np.array(cell) - MIDDLE).max() > 2 * MOST_COLUMNS:
            raise TooLarge
        x, y = (int(each[0]) for each in cell)
        if self._tile_starts[tile := (y >> TILE_BITS) * TILES + (x >> TILE_BITS)] < 0:
            self.load([tile])
        own = self._tile_starts[tile] + ((y & TILE - 1) << TILE_BITS | x & TILE - 1)
        spans = np.arange(*self._cell_starts[own:own + 2])
        spans = spans[self.ceilings[spans] > height]
        floors = self.floors[spans]
        for found in (spans[(floors > self.bottom) & (floors <= height + self.walker.side / 2)][::-1],
                      spans[(floors > self.bottom) & (floors <= height + self.walker.rise)],
                      spans[floors <= self.bottom]):
            if len(found):
                return int(found[0])
        return None

    def blockers_near(self, point: Array) -> Array:
        """The (n, 3, 3) corners of the triangles that block, within half a tile of a point."""
        obstacles, chosen = self._obstacles, self._triangles_in(self.on_grid(point)[:2] - TILE / 2)[0]
        return rows(obstacles.positions, rows(obstacles.triangles, chosen[obstacles.blocking.take(chosen)]))

    def load(self, tiles: list[int]) -> None:
        corners = np.array([(tile % TILES, tile // TILES) for tile in tiles]) * TILE
        if corners.min() == 0 or corners.max() == (TILES - 1) * TILE:
            raise TooLarge
        for tile, corner, (cells, floors, ceilings, firm) in zip(tiles, corners, in_parallel(self._spans, corners)):
            self._tile_starts[tile] = self._cell_count
            self._cell_starts = appended(self._cell_starts, self._cell_count,
                                         self.count + starts_of(np.bincount(cells, minlength=TILE * TILE)))
            self.x, self.y, self.floors, self.ceilings, self.firm = (appended(old, self.count, new) for old, new in (
                (self.x, corner[0] + (cells & TILE - 1)), (self.y, corner[1] + (cells >> TILE_BITS)),
                (self.floors, floors), (self.ceilings, ceilings), (self.firm, firm)))
            self._cell_count += TILE * TILE + 1
            self.count += len(cells)

    def _chunk_boxes(self) -> Array:
        triangles, points = self._obstacles.triangles, self.on_grid(self._obstacles.positions)
        starts = np.arange(0, triangles.size, 3 * CHUNK)
        return np.array([[extreme.reduceat(values, starts) for extreme in (np.minimum, np.maximum)]
                         for values in (axis.take(triangles.ravel()) for axis in points)]).T

    def _triangles_in(self, corner: Array) -> tuple[Array, Array]:
        """Those whose bounds meet a tile, and their (3, 3, n) coordinates in it, by axis and corner."""
        obstacles, boxes = self._obstacles, self._chunks[:, :, :2] - corner
        chunks = np.flatnonzero(cells_between(boxes[:, 0], boxes[:, 1], TILE)[1].all(axis=1)) * CHUNK
        chosen = ranges(chunks, np.minimum(CHUNK, len(obstacles.triangles) - chunks))
        points = self.on_grid(rows(obstacles.positions, rows(obstacles.triangles, chosen).T))
        points[:2] -= corner[:, None, None]
        inside = cells_between(points[:2].min(axis=1), points[:2].max(axis=1), TILE)[1].all(axis=0)
        return chosen[inside], points.compress(inside, axis=2)

    def _spans(self, corner: Array) -> tuple[Array, Array, Array, Array]:
        """The cell, floor, ceiling and firmness of each in a tile, by cell.

        A place is a cell and a height in one integer, so that one sort and one running maximum join all blocks.
        """
        walker, level = self.walker, self.walker.side / LEVELS
        chosen, (x, y, z) = self._triangles_in(corner)
        normal = normals(x, y, z * (math.sqrt(2) / walker.side))
        upward = np.abs(normal[2]) / np.maximum(np.sqrt((normal * normal).sum(axis=0)), 1e-300)
        blocking, gentle = self._obstacles.blocking.take(chosen), upward >= math.cos(math.radians(walker.slope + 0.5))
        used = blocking | gentle
        x, y, z = (values.compress(used, axis=1) for values in (x, y, z / level + HEIGHT_MASK // 2))
        blocks = voxelize(x, y, z, TILE)
        # With open space above it, a wall's top edge is a floor too.
        holds, blocking = ((gentle | (upward < UPRIGHT))[used].take(blocks.triangles),
                           blocking[used].take(blocks.triangles))
        cells = blocks.cells << HEIGHT_BITS
        lows, highs = (each.clip(1, HEIGHT_MASK - 1).astype(np.int64) for each in (blocks.lows, np.ceil(blocks.highs)))

        beneath = np.arange(TILE * TILE) << 2 * HEIGHT_BITS + 1  # an empty block at the bottom of each cell
        solid = np.sort(np.concatenate([beneath, (((cells | lows) << HEIGHT_BITS | highs) << 1 | holds)[blocking]]))
        starts = solid >> HEIGHT_BITS + 1
        ends = starts & ~HEIGHT_MASK | solid >> 1 & HEIGHT_MASK
        floors, footholds = np.maximum.accumulate(ends), np.maximum.accumulate(ends * (solid & 1))
        ceilings = np.minimum(np.append(starts[1:], starts[-1] | HEIGHT_MASK), floors | HEIGHT_MASK)
        room = np.minimum(ceilings - floors, (ceilings & HEIGHT_MASK) - (float(self.bottom) / level + HEIGHT_MASK // 2))
        is_open = np.flatnonzero(room >= walker.headroom / level)
        floors, ceilings = floors.take(is_open), ceilings.take(is_open)
        firm = (floors - footholds.take(is_open) <= LEVELS) & (floors & HEIGHT_MASK > 0)

        carrying = np.sort((cells | highs)[~blocking])
        around = floors.searchsorted(carrying) - 1
        fits = np.flatnonzero((around >= 0) & (ceilings.take(around) - carrying >= walker.headroom / level))
        # Of floors within half a step, the highest stands for all.
        fits = fits.take(run_starts(around[fits], carrying[fits] // math.ceil(walker.rise / 2 / level))[1:] - 1)
        floors, ceilings, firm = (np.insert(old, around[fits] + 1, new) for old, new in (
            (floors, carrying[fits]), (ceilings, ceilings.take(around[fits])), (firm, True)))
        low, high = (((places & HEIGHT_MASK) - HEIGHT_MASK // 2) * level for places in (floors, ceilings))
        return floors >> HEIGHT_BITS, np.maximum(low, self.bottom), high, firm


def appended(array: Array, count: int, values: Array) -> Array:
    """With `values` after its first `count` items: in place, or in a new array with room to spare."""
    if (needed := count + len(values)) > len(array):
        grown = np.empty(2 * needed, array.dtype)
        grown[:count] = array[:count]
        array = grown
    array[count:needed] = values
    return array
