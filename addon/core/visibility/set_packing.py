"""Makes visible sets small to download, by joining cells that see nearly the same, and parts that are seen alike."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, distinct, first_equal_row, morton_codes, ranges, rows, run_numbers, run_starts, spans
from .eye_space import EyeSpace
from .view_cells import ViewCells
from .visible_sets import ALWAYS, Lookup, VisibleSets, Zones, column_keys

PART_GROWTH, CELL_GROWTH = 0.05, 0.05  # of what is drawn, over all eyes
IN_THE_AIR = 0.02  # how much an eye counts that is far above its floor
NEIGHBOURS = 12  # along a Z curve
ROUNDS = 12
BIT_COUNTS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(axis=1, dtype=np.uint8)


def packed_sets(view: ViewCells, bits: Array, boxes: Array, weights: Array, hidable: Array,
                zones: Zones) -> VisibleSets:
    """`bits` are for the `hidable` parts, then for the zones. Parts have these boxes, and triangles as weights."""
    space, count = view.space, int(hidable.sum())
    lookup, bits = _lookup(view, bits)
    middles = space.middles
    cells = lookup.cells.take(lookup.spans_at(middles))
    sizes = np.bincount(cells, np.where(view.grounded, 1, IN_THE_AIR), len(bits))
    bits, numbers = joined_rows(bits, lookup.space.boxes_around(lookup.cells).mean(axis=1), sizes, CELL_GROWTH)
    cells = numbers.take(cells)

    seers = transposed(bits, count + len(zones.boxes))
    joined, targets = joined_rows(seers[:count], boxes[hidable].mean(axis=1), weights[hidable], PART_GROWTH)
    part_targets = np.full(len(weights), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + targets
    seers = np.vstack([np.full(seers.shape[1], 255, np.uint8), joined, seers[count:]])
    return VisibleSets(space, cells, _central(middles, cells, view.grounded), transposed(seers, len(bits)), part_targets,
                       replace(zones, first=1 + len(joined)), replace(lookup, cells=numbers.take(lookup.cells)))


def _lookup(view: ViewCells, bits: Array) -> tuple[Lookup, Array]:
    """Where view cells share a place, as on either side of a thin wall, a new one sees what they all see."""
    side, boxes, is_filled = view.outlook.column, view.boxes, view.fill_their_boxes()
    corners = np.rint(boxes[:, :, :2] / side).astype(np.int64)
    wide, deep = (corners[:, 1] - corners[:, 0]).T * is_filled
    cells = np.arange(len(boxes)).repeat(wide * deep)
    columns = corners[cells, 0] + np.column_stack(np.divmod(ranges(0 * wide, wide * deep), deep[cells]))
    own = ~is_filled.take(view.cells)
    columns = np.concatenate([columns, (view.space.centres[own] // side).astype(np.int64)])
    firsts = distinct(first_equal_row(columns, cells := np.append(cells, view.cells[own])))
    firsts = firsts[np.lexsort((boxes[cells[firsts], 0, 2], column_keys(columns[firsts])))]
    columns, cells = columns[firsts], cells[firsts]
    lows, highs = boxes[cells, :, 2].T
    lift = run_numbers(run_starts(*columns.T)) * (highs.max() - lows.min() + 1)  # each column above the one before
    starts = np.flatnonzero(np.append(True, (lows + lift)[1:] > np.maximum.accumulate(highs + lift)[:-1] - side / 100))
    marks = np.random.default_rng(0).integers(1 << 40, size=len(bits))
    _, examples, unions = np.unique(np.add.reduceat(marks[cells], starts), return_index=True, return_inverse=True)
    ends = np.append(starts[1:], len(cells))
    bits = np.array([np.bitwise_or.reduce(bits[cells[starts[each]:ends[each]]]) for each in examples])
    return Lookup(EyeSpace(side, columns[starts], lows[starts], np.maximum.reduceat(highs, starts)), unions), bits


def _central(points: Array, groups: Array, preferred: Array) -> Array:
    middles = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / np.bincount(groups)[:, None]
    order = np.lexsort((np.linalg.norm(points - rows(middles, groups), axis=1), ~preferred, groups))
    return rows(points, order[run_starts(groups[order])[:-1]])


def transposed(bits: Array, count: int) -> Array:
    """Of a matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def joined_rows(bits: Array, centres: Array, weights: Array, growth: float) -> tuple[Array, Array]:
    """Fewer rows of bits, whose weighted count is greater by `growth` at most, and the new row of each old one."""
    if not len(bits):
        return bits, np.empty(0, np.int64)
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    numbers, bits, weights = np.argsort(order), bits[order], weights[order].astype(float)
    counts = _count(bits)
    allowed = growth * (counts @ weights)
    for turn in range(ROUNDS):
        a, b, costs = _cheapest_pairs(bits, counts, weights)
        # The bar rises, so that early rounds do not spend what cheaper pairs of later ones could use.
        taken = costs.cumsum() <= allowed / (ROUNDS - turn)
        a, b, allowed = a[taken], b[taken], allowed - costs[taken].sum()
        bits[a] |= bits[b]
        weights[a] += weights[b]
        counts[a] = _count(bits[a])
        homes = np.arange(len(bits))
        homes[b] = a
        stays = homes == np.arange(len(bits))
        numbers = (stays.cumsum() - 1)[homes][numbers]
        bits, weights, counts = bits[stays], weights[stays], counts[stays]
    return bits, numbers


def _count(bits: Array) -> Array:
    counts: Array = np.concatenate([BIT_COUNTS.take(bits[some]).sum(axis=1, dtype=np.int64)
                                    for some in spans(max(len(bits), 1), 512)])
    return counts


def _cheapest_pairs(bits: Array, counts: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Pairs that share no row, cheapest first, with the weighted bits that joining each adds."""
    a, b, costs = [], [], []
    for gap in range(1, NEIGHBOURS + 1):
        both = _count(bits[:-gap] | bits[gap:])
        a.append(np.arange(len(both)))
        b.append(a[-1] + gap)
        costs.append((both - counts[:-gap]) * weights[:-gap] + (both - counts[gap:]) * weights[gap:])
    order = np.argsort(every := np.concatenate(costs), kind="stable")
    pairs, taken, chosen = np.column_stack([np.concatenate(a), np.concatenate(b)])[order], set[int](), []
    for number, pair in enumerate(pairs.tolist()):
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(number)
    return pairs[chosen, 0], pairs[chosen, 1], every[order[chosen]]
