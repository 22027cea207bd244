"""Finds cells and portals in any triangle soup, in the manner of Umbra.

The world is cut into tiles of voxels, and a cell is a connected piece of open space within one tile. A portal is the
box around the open voxels between two cells. Arrays of boxes are (n, 2, 3).
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from ..arrays import (
    Array,
    distinct,
    in_parallel,
    joined,
    ranges,
    rows,
    run_starts,
    slices,
    spans,
    stable_order,
    starts_of,
)
from .tile_cells import BITS, FULL, TileCells, extents, tile_cells
from .voxels import TILE, UPRIGHT, VoxelGrid, open_steps

BLOCK = 24  # the grid is voxelized in blocks that are this many tiles wide
BLOCKS_AT_ONCE = 4
OUTWARD = np.array([[-1], [1]], np.int16)  # grows a box by a voxel, since an opening may reach almost to the next
CELL_SLACK = 1.2  # a cell's box grows by this many voxels, which also allows for the grid's lean
AROUND_TILE = np.stack([np.minimum(UPRIGHT, 0), np.maximum(UPRIGHT, 0)]).sum(axis=2) * (TILE - 1)
WHOLE_TILE = np.array([[[0] * 3, [TILE - 1] * 3]], np.int8)
PAIRS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Links:
    """A table of edges, sorted by the cell that they leave. They lead to other cells, or to visibility targets."""

    count: int  # how many cells there are
    cells: Array
    targets: Array
    boxes: Array  # the box of each portal or contact, in whole voxels

    @cached_property
    def starts(self) -> Array:
        return starts_of(np.bincount(self.cells, minlength=self.count))

    def only(self, chosen: Array) -> "Links":
        return Links(self.count, self.cells.take(chosen), self.targets.take(chosen), rows(self.boxes, chosen))

    def ordered(self) -> "Links":
        return self.only(stable_order(self.cells))

    def merged(self) -> "Links":
        """Sorts the links, and replaces those between the same two ends by one, with the box around them all."""
        keys = self.cells.astype(np.int64) * (int(self.targets.max(initial=0)) + 1) + self.targets
        order = stable_order(keys)
        starts = run_starts(keys.take(order))
        return replace(self.only(order.take(starts[:-1])), boxes=joined(rows(self.boxes, order), starts))

    def leaving(self, cells: Array) -> tuple[Array, Array]:
        """Returns the indices of the links that leave these cells, and how many leave each cell."""
        firsts = self.starts.take(cells)
        counts = self.starts.take(cells + 1) - firsts
        return ranges(firsts, counts), counts


@dataclass(frozen=True, eq=False)
class PortalGraph:
    grid: VoxelGrid
    tiles: Array  # (cells, 3)
    boxes: Array  # the cells' boxes, in world space
    portals: Links

    def touching(self, boxes: Array) -> Links:
        """Returns a link from each cell to each of these (n, 2, 3) world-space boxes that it overlaps."""
        counts, cell_tiles = self.grid.counts, np.ravel_multi_index(tuple(self.tiles.T), self.grid.counts)
        reach = (self.grid.points(boxes) + OUTWARD * 1.5).clip(0, counts * TILE - 1)
        low, high = reach.swapaxes(0, 1).astype(np.int64) // TILE
        sides = high - low + 1
        sizes = sides.prod(axis=1)

        def some(part: slice) -> tuple[Array, ...]:
            targets, rest = np.arange(part.start, part.stop).repeat(sizes[part]), ranges(0 * sizes[part], sizes[part])
            tiles = np.zeros_like(rest)
            for axis, stride in enumerate((counts[1] * counts[2], counts[2], 1)):
                rest, along = np.divmod(rest, sides[:, axis].take(targets))
                tiles += (along + low[:, axis].take(targets)) * stride
            firsts = cell_tiles.searchsorted(tiles)
            found = cell_tiles.searchsorted(tiles, "right") - firsts
            cells, targets = ranges(firsts, found), targets.repeat(found)
            common = overlaps(rows(self.boxes, cells), rows(boxes, targets))
            meets = (common[:, 0] <= common[:, 1]).all(axis=1)
            placed = np.rint(self.grid.points(common[meets]) + OUTWARD * 0.5)
            return cells[meets], targets[meets], placed.astype(np.int16)

        parts = in_parallel(some, slices(starts_of(sizes), PAIRS_AT_ONCE) if len(boxes) else [slice(0, 0)])
        return Links(len(self.tiles), *map(np.concatenate, zip(*parts))).ordered()

    @property
    def outermost(self) -> Array:
        """The cells along the four vertical sides of the grid."""
        return np.flatnonzero(((self.tiles == 0) | (self.tiles == self.grid.counts - 1))[:, :2].any(axis=1))

    def reached_from(self, seeds: Array) -> tuple["PortalGraph", Array]:
        """Drops the cells that cannot be reached from `seeds`, such as the insides of walls.

        Returns the smaller graph, and the new number of each cell that remains.
        """
        reached, front = np.zeros(len(self.tiles), bool), seeds
        while len(front := distinct(front[~reached.take(front)])):
            reached[front] = True
            front = self.portals.targets.take(self.portals.leaving(front)[0])
        numbers = (reached.cumsum() - 1).astype(np.int32)
        kept = self.portals.only(np.flatnonzero(reached.take(self.portals.cells)))
        portals = Links(int(reached.sum()), numbers.take(kept.cells), numbers.take(kept.targets), kept.boxes)
        return replace(self, tiles=self.tiles[reached], boxes=self.boxes[reached], portals=portals), numbers


def overlaps(boxes: Array, others: Array) -> Array:
    """Intersects boxes pair by pair. Where two do not meet, the result's low corner exceeds its high one."""
    return np.stack([np.maximum(boxes[:, 0], others[:, 0]), np.minimum(boxes[:, 1], others[:, 1])], axis=1)


def portal_graph(grid: VoxelGrid, positions: Array, occluders: Array, backed: Array,
                 points: Array) -> Generator[float, None, tuple[PortalGraph, Array]]:
    """Builds the graph, and yields its progress. Returns the graph and the cell of each of the (n, 3) `points`.

    `occluders` are triangles that index `positions`. `backed` marks those that also block sight from behind.
    """
    placed, voxels = grid.points(positions).T.copy(), np.rint(grid.points(points)).astype(np.int64)
    blocks = list(product(*(range(0, count, BLOCK) for count in grid.counts[:2])))
    ends = [[extreme.reduce(axis.take(occluders.T)) for axis in placed[:2]] for extreme in (np.minimum, np.maximum)]
    triangles, asked = (_by_block(grid, *each) for each in (np.array(ends), (voxels.T[:2],) * 2))

    def in_block(number: int) -> TileCells:
        corner = np.array([*blocks[number], 0])
        counts = np.minimum(grid.counts - corner, (BLOCK, BLOCK, grid.counts[2]))
        corners = placed.take(rows(occluders, triangles[number]).T, axis=1) - TILE * corner[:, None, None]
        tiles, steps = open_steps(corners, backed.take(triangles[number]), counts)
        tiles = np.ravel_multi_index(tuple(np.unravel_index(tiles, counts) + corner[:, None]), grid.counts)
        own = asked[number] = asked[number][np.isin(point_tiles[asked[number]], tiles)]
        cells = tile_cells(steps, tiles.searchsorted(point_tiles[own]), voxels[own] % TILE)
        return replace(cells, tiles=tiles[cells.tiles])

    point_tiles, found = np.ravel_multi_index(tuple(voxels.T // TILE), grid.counts), list[TileCells]()
    for some in spans(len(blocks), BLOCKS_AT_ONCE):
        yield some.start / len(blocks)
        found += in_parallel(in_block, range(some.start, some.stop))

    # A tile with nothing in it is one cell. All empty tiles share the last row of the tables.
    tiles, is_empty = np.concatenate([each.tiles for each in found]), grid.used_tiles().ravel()
    is_empty[tiles] = False
    order = stable_order(every := np.append(tiles, np.flatnonzero(is_empty)))
    every, kinds = every.take(order), np.minimum(order, len(tiles))
    of_points, numbers, first = every.searchsorted(point_tiles), stable_order(order), 0
    for cells, own in zip(found, asked):
        of_points[own] = numbers[first + cells.of_points]
        first += len(cells.tiles)
    whole = np.full((1, 6, TILE), FULL)
    entries, exits = (np.concatenate([*faces, whole]) for faces in zip(*((each.entries, each.exits) for each in found)))
    places = np.column_stack(np.unravel_index(every, grid.counts)).astype(np.int16)
    boxes = rows(np.concatenate([*(each.boxes for each in found), AROUND_TILE[None]]), kinds) + OUTWARD * CELL_SLACK
    boxes = boxes * grid.step + grid.in_world(TILE * places)[:, None]
    sides = in_parallel(partial(_portals, grid, every, places, kinds, entries, exits), range(6))
    portals = Links(len(every), *map(np.concatenate, zip(*sides))).ordered()
    return PortalGraph(grid, places, boxes, portals), of_points


def _by_block(grid: VoxelGrid, lows: Array, highs: Array) -> list[Array]:
    """Returns for each block the indices of the rectangles that overlap it. Their corners are (2, n)."""
    counts = -(-grid.counts[:2, None] // BLOCK)
    first, last = (np.floor(ends / (BLOCK * TILE)).astype(np.int64) for ends in (lows, highs))
    first, last = first.clip(0, counts), last.clip(-1, counts - 1)
    wide, deep = np.maximum(last - first + 1, 0)
    owners = np.arange(len(wide)).repeat(wide * deep)
    x, y = np.divmod(ranges(0 * wide, wide * deep), deep.take(owners)) + first.take(owners, axis=1)
    blocks = x * counts[1] + y
    return np.split(owners.take(stable_order(blocks)), np.bincount(blocks, minlength=counts.prod()).cumsum()[:-1])


def _portals(grid: VoxelGrid, tiles: Array, places: Array, kinds: Array, entries: Array, exits: Array,
             side: int) -> tuple[Array, Array, Array]:
    """Finds the portals through one side of all tiles. Returns the cells they leave and enter, and their boxes."""
    axis, way = side % 3, 1 if side < 3 else -1
    exits, entries = exits[:, side].copy(), entries[:, (side + 3) % 6].copy()
    cells = np.flatnonzero(exits.any(axis=1).take(kinds) & (places[:, axis] != (grid.counts[axis] - 1) * (way > 0)))
    others = np.flatnonzero(entries.any(axis=1).take(kinds))
    wanted, offered = tiles.take(cells) + way * grid.counts[axis + 1:].prod(), tiles.take(others)
    firsts = offered.searchsorted(wanted)
    counts = offered.searchsorted(wanted, "right") - firsts
    cells, others = cells.repeat(counts), others.take(ranges(firsts, counts))

    boxes, is_open = WHOLE_TILE.repeat(len(cells), axis=0), np.ones(len(cells), bool)
    partly = np.flatnonzero(np.minimum(kinds.take(cells), kinds.take(others)) < len(exits) - 1)
    masks = rows(exits, kinds[cells[partly]]) & rows(entries, kinds[others[partly]])
    across, (earlier, later) = np.bitwise_or.reduce(masks, axis=1), (each for each in range(3) if each != axis)
    is_open[partly] = across != 0
    boxes[partly, :, earlier], boxes[partly, :, later] = extents(across[:, None] & BITS != 0), extents(masks != 0)
    boxes[:, :, axis] = (TILE, TILE - 1) if way > 0 else (0, -1)  # OUTWARD makes this a voxel on each side
    boxes = boxes + TILE * rows(places, cells)[:, None] + OUTWARD
    return cells[is_open].astype(np.int32), others[is_open].astype(np.int32), boxes[is_open]
