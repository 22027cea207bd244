"""Finds the cells of many tiles at once, by flooding their voxels. A cell is a connected piece of a tile's space."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .voxels import TILE, UPRIGHT

ONE, FULL, ENDS = np.uint16(1), np.uint16(0xFFFF), np.uint16(0x8001)
BITS = ONE << np.arange(TILE, dtype=np.uint16)
_WORDS = np.arange(1, 1 << TILE)
FIRST_BITS, LAST_BITS = (np.append(np.nan, np.frexp(each)[1] - 1).astype(np.float32)
                         for each in (_WORDS & -_WORDS, _WORDS))


@dataclass
class TileCells:
    """A table of cells. `entries` and `exits` are (cells, 6, TILE) bit masks of the sides +X, +Y, +Z, -X, -Y, -Z."""

    tiles: Array
    boxes: Array  # (cells, 2, 3) around the voxels that the cell sees, in voxels from the tile's first one
    entries: Array  # where sight comes into the cell
    exits: Array  # where sight leaves the tile, perhaps after passing the back of a single-sided face
    of_points: Array  # the cell of each point that was asked for


def tile_cells(steps: Array, point_tiles: Array, points: Array) -> TileCells:
    """Finds the cells, one more of every tile in each round. `steps` comes from `open_steps`.

    `points` are (n, 3) voxels in the tiles `point_tiles`. A pocket that holds none and touches no side is left out.
    """
    tiles: Array = np.arange(steps.shape[-1])
    x, y, z = points.T
    pending: Array = np.full((TILE, TILE, len(tiles)), FULL)
    pending[1:-1, 1:-1] = ENDS
    np.bitwise_or.at(pending, (z, y, point_tiles), BITS[x])
    both_ways = steps[0] & steps[1]
    has_one_way = (steps[0] != steps[1]).any(axis=(0, 1, 2))
    found, of_points, waiting, total = [], np.empty(len(points), np.int64), np.arange(len(points)), 0
    while len(tiles):
        own = _flooded(_first_voxels(pending), both_ways[None])
        reached, some = own.copy(), np.flatnonzero(has_one_way[tiles])
        reached[..., some] = _flooded(own.take(some, axis=-1), steps.take(tiles[some], axis=-1))
        upper = np.stack([_faces(way[axis].take(tiles, axis=-1), axis, -1) for way in steps for axis in range(3)])
        entries, exits = (np.stack([_faces(wet, axis, end) for end in (-1, 0) for axis in range(3)])
                          for wet in (own, reached))
        entries[:3] &= upper[3:]
        exits[:3] &= upper[:3]
        found.append((tiles, _boxes(reached), entries.transpose(2, 0, 1), exits.transpose(2, 0, 1)))

        places = tiles.searchsorted(point_tiles[waiting])
        of_points[waiting] = total + places
        waiting = waiting[own[z[waiting], y[waiting], places] & BITS[x[waiting]] == 0]
        total += len(tiles)
        pending &= ~own
        left = np.flatnonzero(pending.any(axis=(0, 1)))
        tiles, pending, both_ways = (each.take(left, axis=-1) for each in (tiles, pending, both_ways))
    nothing = (tiles, np.empty((0, 2, 3), np.float32), *np.empty((2, 0, 6, TILE), np.uint16))
    numbers, boxes, entries, exits = map(np.concatenate, zip(nothing, *found))
    return TileCells(numbers, boxes, entries, exits, of_points)


def _first_voxels(masks: Array) -> Array:
    """Returns masks in which only the first set voxel of each tile remains."""
    rows, tiles = masks.reshape(TILE * TILE, -1), np.arange(masks.shape[-1])
    first, single = (rows != 0).argmax(axis=0), np.zeros_like(rows)
    single[first, tiles] = (words := rows[first, tiles]) & (~words + ONE)
    return single.reshape(masks.shape)


def _flooded(wet: Array, steps: Array) -> Array:
    """Spreads the voxels `wet` along all open steps. `steps` has one layer for both directions, or one for each."""
    result, tiles = wet.copy(), np.arange(wet.shape[-1])
    while len(tiles):
        before, up, down = wet.copy(), steps[0], steps[-1]
        rising, falling = up[0], down[0]
        for shift in np.array([1, 2, 4, 8], np.uint16):
            wet |= (wet & rising) << shift | wet >> shift & falling
            rising, falling = rising & rising >> shift, falling & falling >> shift
        for layers, rising, falling in (tuple(each.swapaxes(0, 1) for each in (wet, up[1], down[1])),
                                        (wet, up[2], down[2])):
            for layer in range(TILE - 1):
                layers[layer + 1] |= layers[layer] & rising[layer]
            for layer in reversed(range(TILE - 1)):
                layers[layer] |= layers[layer + 1] & falling[layer]
        result[..., tiles] = wet
        growing = np.flatnonzero((wet != before).any(axis=(0, 1)))
        tiles, wet, steps = (each.take(growing, axis=-1) for each in (tiles, wet, steps))
    return result


def _faces(masks: Array, axis: int, end: int) -> Array:
    """Returns one side of each tile as (TILE, tiles). Rows follow the later of the other two axes, bits the earlier."""
    if axis:
        return masks[end] if axis == 2 else masks[:, end]
    packed: Array = np.bitwise_or.reduce((masks & BITS[end] != 0) * BITS[:, None], axis=1)
    return packed


def _boxes(masks: Array) -> Array:
    """Returns the box around each tile's set voxels, along the world's axes.

    Walls and floors follow those axes, so a box that leaned with the grid would reach through them.
    """
    masks = masks.reshape(TILE * TILE, -1)
    z, y = np.divmod(np.arange(TILE * TILE, dtype=np.float32)[:, None], TILE)
    first, last = FIRST_BITS.take(masks), LAST_BITS.take(masks)
    boxes = np.empty((masks.shape[1], 2, 3), np.float32)
    for axis, (per_x, per_y, per_z) in enumerate(UPRIGHT.astype(np.float32)):
        rest, (low, high) = per_y * y + per_z * z, (first, last) if per_x > 0 else (last, first)
        boxes[:, 0, axis], boxes[:, 1, axis] = np.fmin.reduce(per_x * low + rest), np.fmax.reduce(per_x * high + rest)
    return boxes


def extents(filled: Array) -> Array:
    """Returns the first and the last true index in each of (n, TILE) rows, as (n, 2)."""
    return np.stack([filled.argmax(axis=1), TILE - 1 - filled[:, ::-1].argmax(axis=1)], axis=1).astype(np.int8)
