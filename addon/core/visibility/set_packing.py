"""Makes visible sets small to download, by joining cells that see nearly the same, and parts that are seen alike."""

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

PART_GROWTH, CELL_GROWTH = 0.045, 0.085  # of what is drawn, over all eyes
ON_THE_GROUND = 50  # an eye there counts as much as this many far above their floor
BITS_PER_VERTEX, BITS_PER_CELL = 15, 60  # what the sets may take, and what the lookup takes of that
NOT_WORTH_STORING = 0.65  # of all triangles: of many cells, one that sees more sees all
ZONE_SHARE = 0.1  # of the triangles: a guess at what kept objects cost
FEWEST_ROWS = 64
WINDOW = 192  # rows along a Z curve, among which pairs are sought
ROUNDS = 16


def packed_sets(view: ViewCells, bits: Array, boxes: Array, weights: Array, hidable: Array,
                zones: Zones, vertices: int) -> VisibleSets:
    """`bits` are for the `hidable` parts, then for the zones. Parts have these boxes, and triangles as weights.

    The more distinct `vertices` the level has to download, the more detail its sets may keep.
    """
    space, count = view.space, int(hidable.sum())
    enough = int(max(BITS_PER_VERTEX * vertices - BITS_PER_CELL * len(bits), FEWEST_ROWS**2) ** 0.5)
    lookup, bits = _lookup(view, bits)
    if len(bits) > enough:
        bits[see_most(bits, weights[hidable], NOT_WORTH_STORING)] = 255
    middles = space.middles
    cells = lookup.cells.take(lookup.spans_at(middles))
    sizes = np.bincount(cells, np.where(view.grounded, ON_THE_GROUND, 1), len(bits)).astype(np.int64)
    seers = transposed(bits, count + len(zones.boxes))
    joined, targets = joined_rows(seers[:count], boxes[hidable].mean(axis=1), weights[hidable], sizes, PART_GROWTH,
                                  enough)
    seers = np.vstack([np.full(seers.shape[1], 255, np.uint8), joined, seers[count:]])
    zone_weight = weights.sum() * ZONE_SHARE // max(len(zones.boxes), 1) + 1
    costs = np.concatenate([[0], np.bincount(targets, weights[hidable]), np.full(len(zones.boxes), zone_weight)])
    bits, numbers = joined_rows(transposed(seers, len(bits)), lookup.space.boxes_around(lookup.cells).mean(axis=1),
                                sizes, costs, CELL_GROWTH, enough)
    cells, lookup = numbers.take(cells), _renumbered(lookup, numbers)
    places = np.vstack([middles, lookup.space.middles])  # a cell may hold no eye, where two boxes overlap
    eyes = _central(places, np.append(cells, lookup.cells), np.append(2 - view.grounded, np.full(len(lookup.cells), 3)))
    part_targets = np.full(len(weights), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + targets
    return VisibleSets(space, cells, eyes, bits, part_targets, replace(zones, first=1 + len(joined)), lookup)


def _lookup(view: ViewCells, bits: Array) -> tuple[Lookup, Array]:
    """The view cells on the engine's coarse columns, and their sets.

    Where several share a place, as on either side of a thin wall, a new one sees what they all see.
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
    marks = np.random.default_rng(0).integers(1 << 40, size=len(bits))  # their sum names a group of view cells
    _, examples, unions = np.unique(np.add.reduceat(marks[cells], starts[:-1]), return_index=True, return_inverse=True)
    bits = np.array([np.bitwise_or.reduce(bits[cells[starts[each]:starts[each + 1]]]) for each in examples])
    lows, highs = ((cuts.take(pieces + end) % tall + lowest) * height_step for end in (0, 1))
    return Lookup(EyeSpace(side, rows(columns, cuts.take(pieces) // tall), lows, highs), unions), bits


def _renumbered(lookup: Lookup, numbers: Array) -> Lookup:
    """Spans that touch, and now have one cell, become one."""
    space, cells = lookup.space, numbers.take(lookup.cells)
    starts = run_starts(cells, *space.columns.T, np.append(0, space.lows[1:] != space.highs[:-1]).cumsum())
    return Lookup(replace(space.only(starts[:-1]), highs=space.highs.take(starts[1:] - 1)), cells.take(starts[:-1]))


def _central(points: Array, groups: Array, ranks: Array) -> Array:
    """For each group, its most central point of the lowest rank."""
    middles = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / np.bincount(groups)[:, None]
    order = np.lexsort((np.linalg.norm(points - rows(middles, groups), axis=1), ranks, groups))
    return rows(points, order[run_starts(groups[order])[:-1]])


def transposed(bits: Array, count: int) -> Array:
    """Of a matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def joined_rows(bits: Array, centres: Array, weights: Array, bit_weights: Array, growth: float,
                enough: int) -> tuple[Array, Array]:
    """Fewer rows of bits, whose weighted sum is greater by `growth` at most, and the new row of each old one.

    Once they are few `enough`, only equal ones are joined.
    """
    if not len(bits):
        return bits, np.empty(0, np.int64)
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    numbers, bits, weights, allowed = np.argsort(order), bits[order], weights[order].astype(float), 0.0
    for turn in range(ROUNDS):
        windows = np.split(np.arange(len(bits)), np.arange(WINDOW - turn % 2 * WINDOW // 2, len(bits), WINDOW))
        a, b, costs, sums = map(np.concatenate, zip(*(_pairs(bits, weights, bit_weights, own) for own in windows)))
        allowed = allowed if turn else growth * sums.sum()
        # A share in each round, so that early ones do not spend what cheaper pairs of later ones could use.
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
    """Among some rows, cheap pairs that share no row, and what joining each adds. Also each row's weighted sum.

    The weights are whole numbers, so that the sums are exact in any order.
    """
    some = bits[own]
    # Only the bits that one of these rows has: neighbours have few, however large the level is.
    used = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(some), count=len(bit_weights), bitorder="little"))
    ones = (some.take(used >> 3, axis=1) >> (used & 7).astype(np.uint8) & 1).astype(float)
    shared = (ones * bit_weights.take(used)) @ ones.T
    added = (shared.diagonal() - shared) * weights[own, None]
    costs = added + added.T
    np.fill_diagonal(costs, np.inf)
    found = [np.empty((2, 0), np.int64)]
    free = np.arange(len(own))
    while len(free) > 1:  # those that are each other's cheapest, and again among the rest
        among = costs[np.ix_(free, free)]
        best = (among + (free[:, None] ^ free) / (2 * WINDOW)).argmin(axis=1)
        mutual = best[best] == np.arange(len(free))
        found.append(np.stack([free, free[best]])[:, mutual & (best > np.arange(len(free)))])
        free = free[~mutual]
    a, b = np.hstack(found)
    return own[a], own[b], costs[a, b], shared.diagonal() * weights[own]
