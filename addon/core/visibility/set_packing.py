"""Compresses potentially visible sets for download.

It merges view cells that see nearly the same parts, and parts that nearly the same cells see. A merged set is the union
of its members, so nothing visible is ever lost.
"""

from dataclasses import replace

import numpy as np

from ..arrays import (
    Array,
    distinct,
    first_equal_row,
    morton_codes,
    ranges,
    rows,
    run_starts,
    spans,
    stable_order,
)
from .eye_space import EyeSpace
from .view_cells import HEIGHT_STEPS, ViewCells, see_most
from .visible_sets import ALWAYS, Lookup, VisibleSets, Zones

PART_GROWTH, CELL_GROWTH = 0.045, 0.085  # merging parts, and cells, may add this share to what is drawn
ON_THE_GROUND = 50  # a standing eye weighs as much as this many that jump or fall
BITS_PER_VERTEX, BITS_PER_CELL = 15, 60  # the budget for the sets, and what the lookup uses of it
NOT_WORTH_STORING = 0.65  # when over budget, a cell that sees this share of the triangles is taken to see all
ZONE_SHARE = 0.1  # kept objects are guessed to cost this share of the level's triangles
FEWEST_ROWS = 64
WINDOW = 192  # pairs are sought among this many consecutive rows in Morton order
ROUNDS = 16


def packed_sets(view: ViewCells, bits: Array, boxes: Array, weights: Array, hidable: Array,
                zones: Zones, vertices: int) -> VisibleSets:
    """Returns the compressed sets. `bits` has a row for each view cell: the `hidable` parts, then the zones.

    `boxes` and `weights` give each part's bounds and triangle count. The sets' size is budgeted by `vertices`, the
    level's distinct vertices, so that they stay a small share of the download.
    """
    space, count = view.space, int(hidable.sum())
    enough = int(max(BITS_PER_VERTEX * vertices - BITS_PER_CELL * len(bits), FEWEST_ROWS**2) ** 0.5)
    lookup, bits = _lookup(view, bits)
    if len(bits) > enough:
        bits[see_most(bits, weights[hidable], NOT_WORTH_STORING)] = 255
    middles = space.middles
    cells = lookup.cells.take(lookup.spans_at(middles))
    sizes = np.bincount(cells, np.where(view.grounded, ON_THE_GROUND, 1), len(bits)).astype(np.int64)
    seen_by = transposed(bits, count + len(zones.boxes))
    joined, targets = joined_rows(seen_by[:count], boxes[hidable].mean(axis=1), weights[hidable], sizes, PART_GROWTH,
                                  enough)
    seen_by = np.vstack([np.full(seen_by.shape[1], 255, np.uint8), joined, seen_by[count:]])
    zone_weight = weights.sum() * ZONE_SHARE // max(len(zones.boxes), 1) + 1
    costs = np.concatenate([[0], np.bincount(targets, weights[hidable]), np.full(len(zones.boxes), zone_weight)])
    bits, numbers = joined_rows(transposed(seen_by, len(bits)), lookup.space.boxes_around(lookup.cells).mean(axis=1),
                                sizes, costs, CELL_GROWTH, enough)
    cells, lookup = numbers.take(cells), _renumbered(lookup, numbers)
    places = np.vstack([middles, lookup.space.middles])  # a cell may hold no eye, where two boxes overlap
    eyes = _central(places, np.append(cells, lookup.cells), np.append(2 - view.grounded, np.full(len(lookup.cells), 3)))
    part_targets = np.full(len(weights), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + targets
    return VisibleSets(space, cells, eyes, bits, part_targets, replace(zones, first=1 + len(joined)), lookup)


def _lookup(view: ViewCells, bits: Array) -> tuple[Lookup, Array]:
    """Maps the view cells onto the coarse columns that an engine searches. Returns that lookup and its sets.

    Where several cells share a place, as on both sides of a thin wall, a new cell gets the union of their sets.
    """
    side, boxes, is_filled = view.viewpoints.column, view.boxes, view.fill_their_boxes()
    corners = np.rint(boxes[:, :, :2] / side).astype(np.int64)
    wide, deep = (corners[:, 1] - corners[:, 0]).T * is_filled
    cells = np.arange(len(boxes)).repeat(wide * deep)
    columns = corners[cells, 0] + np.column_stack(np.divmod(ranges(0 * wide, wide * deep), deep[cells]))
    own = ~is_filled.take(view.cells)
    columns = np.concatenate([columns, (view.space.centres[own] // side).astype(np.int64)])
    firsts = distinct(first_equal_row(columns, cells := np.append(cells, view.cells[own])))
    columns, cells, height_step = rows(columns, firsts), cells[firsts], side / HEIGHT_STEPS

    # Each column is cut at every height where one of its cells begins or ends.
    heights = np.rint(boxes[cells, :, 2] / height_step).astype(np.int64)
    lowest, tall = heights.min(), np.ptp(heights) + 2
    heights[:, 1] = np.maximum(heights[:, 1], heights[:, 0] + 1)
    ends = first_equal_row(columns)[:, None] * tall + heights - lowest
    cuts = distinct(ends.ravel())
    first, last = cuts.searchsorted(ends).T
    pieces = ranges(first, last - first)
    order = stable_order(pieces)
    cells, starts = cells.repeat(last - first).take(order), run_starts(pieces.take(order))
    pieces = pieces.take(order.take(starts[:-1]))
    marks = np.random.default_rng(0).integers(1 << 40, size=len(bits))  # the sum of these hashes a set of view cells
    _, examples, unions = np.unique(np.add.reduceat(marks[cells], starts[:-1]), return_index=True, return_inverse=True)
    bits = np.array([np.bitwise_or.reduce(bits[cells[starts[each]:starts[each + 1]]]) for each in examples])
    lows, highs = ((cuts.take(pieces + end) % tall + lowest) * height_step for end in (0, 1))
    return Lookup(EyeSpace(side, rows(columns, cuts.take(pieces) // tall), lows, highs), unions), bits


def _renumbered(lookup: Lookup, numbers: Array) -> Lookup:
    """Gives the cells new numbers, and merges the spans that touch and now belong to one cell."""
    space, cells = lookup.space, numbers.take(lookup.cells)
    starts = run_starts(cells, *space.columns.T, np.append(0, space.lows[1:] != space.highs[:-1]).cumsum())
    return Lookup(replace(space.only(starts[:-1]), highs=space.highs.take(starts[1:] - 1)), cells.take(starts[:-1]))


def _central(points: Array, groups: Array, ranks: Array) -> Array:
    """Returns one point for each group: of those with the lowest rank, the nearest to the group's mean."""
    middles = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / np.bincount(groups)[:, None]
    order = np.lexsort((np.linalg.norm(points - rows(middles, groups), axis=1), ranks, groups))
    return rows(points, order[run_starts(groups[order])[:-1]])


def transposed(bits: Array, count: int) -> Array:
    """Transposes a packed bit matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def joined_rows(bits: Array, centres: Array, weights: Array, bit_weights: Array, growth: float,
                enough: int) -> tuple[Array, Array]:
    """Merges similar rows of a bit matrix by OR. Returns the new rows, and the new number of each old row.

    The sum of all set bits, weighted by row and by bit, grows by at most the share `growth`. Once there are only
    `enough` rows, only equal rows are merged.
    """
    if not len(bits):
        return bits, np.empty(0, np.int64)
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    numbers, bits, weights, allowed = np.argsort(order), bits[order], weights[order].astype(float), 0.0
    for turn in range(ROUNDS):
        windows = np.split(np.arange(len(bits)), np.arange(WINDOW - turn % 2 * WINDOW // 2, len(bits), WINDOW))
        a, b, costs, sums = map(np.concatenate, zip(*(_pairs(bits, weights, bit_weights, own) for own in windows)))
        allowed = allowed if turn else growth * sums.sum()
        # Each round spends only a share of the allowance, since later rounds may find cheaper pairs.
        taken = np.argsort(costs, kind="stable")
        taken = taken[costs[taken].cumsum() <= allowed / (ROUNDS - turn)]
        taken = taken[:max(len(bits) - enough, np.count_nonzero(costs == 0))]
        a, b, allowed = a[taken], b[taken], allowed - costs[taken].sum()
        bits[a] |= bits[b]
        weights[a] += weights[b]
        merged_into = np.arange(len(bits))
        merged_into[b] = a
        stays = merged_into == np.arange(len(bits))
        numbers, bits, weights = (stays.cumsum() - 1)[merged_into][numbers], bits[stays], weights[stays]
    return bits, numbers


def _pairs(bits: Array, weights: Array, bit_weights: Array, own: Array) -> tuple[Array, Array, Array, Array]:
    """Finds disjoint pairs among the rows `own` that are cheap to merge.

    Returns both rows of each pair, what merging it adds, and each row's weighted sum. The weights are integers, so the
    sums are exact in any order.
    """
    some = bits[own]
    # Unpack only the bits that some row has set. Neighbouring rows set few, however large the level is.
    used = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(some), count=len(bit_weights), bitorder="little"))
    ones = (some.take(used >> 3, axis=1) >> (used & 7).astype(np.uint8) & 1).astype(float)
    shared = (ones * bit_weights.take(used)) @ ones.T
    added = (shared.diagonal() - shared) * weights[own, None]
    costs = added + added.T
    np.fill_diagonal(costs, np.inf)
    found = [np.empty((2, 0), np.int64)]
    free = np.arange(len(own))
    while len(free) > 1:  # pair the rows that are each other's cheapest partner, then repeat with the rest
        among = costs[np.ix_(free, free)]
        best = (among + (free[:, None] ^ free) / (2 * WINDOW)).argmin(axis=1)
        mutual = best[best] == np.arange(len(free))
        found.append(np.stack([free, free[best]])[:, mutual & (best > np.arange(len(free)))])
        free = free[~mutual]
    a, b = np.hstack(found)
    return own[a], own[b], costs[a, b], shared.diagonal() * weights[own]
