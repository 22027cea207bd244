"""Compresses potentially visible sets for download.

It merges view cells that see nearly the same parts, and parts that nearly the same cells see. A merged set is the union
of its members, so nothing visible is ever lost.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, morton_codes, ranges, rows, run_starts, spans
from ..compiled import compiled
from .eye_space import EyeSpace
from .eyes import Eyes
from .view_cells import Block
from .visible_sets import ALWAYS, Doors, Lookup, VisibleSets, Zones

PART_GROWTH, CELL_GROWTH = 0.04, 0.1  # merging parts, and cells, may add this share to what is drawn
ON_THE_GROUND = 50  # a standing eye weighs as much as this many that jump or fall
NOT_WORTH_STORING = 0.7  # when over budget, a cell that sees this share of the triangles is taken to see all
FEWEST_ROWS = 64
WINDOW = 192  # pairs are sought among this many consecutive rows in Morton order
ROUNDS = 16


def packed_sets(eyes: Eyes, blocks: Sequence[Block], weights: Array, boxes: Array, hidable: Array, zones: Zones,
                doors: Doors | None, budget: float) -> VisibleSets:
    """Returns the compressed sets. The blocks' targets are the `hidable` parts, then the zones, then the doors.

    `weights` are those of the targets, and `boxes` those of all parts. Sets that take no more than `budget` bits are
    left as they are. Of `doors`, this fills in `first` and `shut`.
    """
    count, enough = int(hidable.sum()), int(max(budget, FEWEST_ROWS**2) ** 0.5)
    found = [cell for block in blocks for cell in block.cells]
    bits, cells = np.array([cell.bits for cell in found]), np.empty(len(eyes.points), np.int32)
    for number, cell in enumerate(found):
        cells[cell.eyes] = number
    if len(found) > enough:
        bits[np.array([cell.weight for cell in found]) >= NOT_WORTH_STORING * weights.sum()] = 255
    sizes = np.bincount(cells, np.where(eyes.is_standing, ON_THE_GROUND, 1)).astype(np.int64)

    views = bits.shape[1]
    every = np.vstack([bits.reshape(-1, bits.shape[2]), *([doors.beyond] if doors else [])])
    seen_by = transposed(every, len(weights))
    joined, targets = joined_rows(seen_by[:count], boxes[hidable].mean(axis=1), weights[:count],
                                  np.append(sizes.repeat(views), np.ones(len(every) - views * len(sizes))), PART_GROWTH,
                                  enough)
    every = transposed(np.vstack([np.full(seen_by.shape[1], 255, np.uint8), joined, seen_by[count:]]), len(every))
    costs = np.concatenate([[0], np.bincount(targets, weights[:count]), weights[count:]])
    bits, numbers = joined_rows(every[:views * len(found)].reshape(len(found), -1),
                                np.array([eyes.points[cell.eyes[len(cell.eyes) // 2]] for cell in found]), sizes,
                                np.tile(np.pad(costs, (0, -len(costs) % 8)), views), CELL_GROWTH, enough)
    bits, cells = bits.reshape(len(bits), views, -1), numbers.take(cells)

    part_targets = np.full(len(hidable), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + targets
    zones = replace(zones, first=1 + len(joined))
    doors = doors and replace(doors, first=zones.first + len(zones.boxes), shut=bits[:, 1].copy(),
                              beyond=every[views * len(found):])
    walked = _lookup(eyes, cells, [])
    return VisibleSets(walked.space, walked.cells, _central(eyes.points, cells, ~eyes.is_standing), bits[:, 0].copy(),
                       part_targets, zones, _lookup(eyes, cells, [own for block in blocks for own in block.filled]),
                       doors, np.bincount(cells, eyes.is_standing))


def _lookup(eyes: Eyes, cells: Array, filled: Sequence[Array]) -> Lookup:
    """Returns spans that cover the eyes, and the whole box of each `filled` group. `cells` has a value per eye."""
    is_loose = np.ones(len(cells), bool)
    for own in filled:
        is_loose[own] = False
    boxes = np.reshape([eyes.box_around(own) for own in filled], (-1, 2, 3))
    first, last = np.rint(boxes[:, :, :2] / eyes.side).astype(np.int64).swapaxes(0, 1)
    wide, deep = (last - first).T
    owners = np.arange(len(filled)).repeat(wide * deep)
    columns = rows(first, owners) + np.column_stack(np.divmod(ranges(0 * wide, wide * deep), deep.take(owners)))
    space = EyeSpace(eyes.side, eyes.places[:2, is_loose].T, eyes.boxes[2, is_loose], eyes.boxes[5, is_loose])
    space += EyeSpace(eyes.side, columns.astype(np.int32), *boxes[:, :, 2].T.take(owners, axis=1))
    cells = np.append(cells[is_loose], cells.take([own[0] for own in filled]).take(owners))

    order = np.lexsort((space.lows, *space.columns.T))
    space, cells = space.only(order), cells.take(order)
    is_apart = np.append(0, space.lows[1:] > space.highs[:-1] + 1e-6)
    starts = run_starts(cells, *space.columns.T, is_apart.cumsum())[:-1]
    return Lookup(replace(space.only(starts), highs=np.maximum.reduceat(space.highs, starts)), cells.take(starts))


def _central(points: Array, groups: Array, ranks: Array) -> Array:
    """Returns one point for each group: of those with the lowest rank, the nearest to the group's mean."""
    middles = np.column_stack([np.bincount(groups, axis) for axis in points.T]) / np.bincount(groups)[:, None]
    scores = ((points - rows(middles, groups)) ** 2).sum(axis=1) + ranks * 1e9
    least, chosen = np.full(len(middles), np.inf), np.empty(len(middles), np.int64)
    np.minimum.at(least, groups, scores)
    best = np.flatnonzero(scores == least.take(groups))
    chosen[groups.take(best)] = best
    return rows(points, chosen)


def transposed(bits: Array, count: int) -> Array:
    """Transposes a packed bit matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def joined_rows(bits: Array, centres: Array, weights: Array, bit_weights: Array, growth: float,
                enough: int) -> tuple[Array, Array]:
    """Merges similar rows of a bit matrix by OR. Returns the new rows, and the new number of each old row.

    The sum of all set bits, weighted by row and by bit, grows by at most the share `growth`, and no row becomes
    heavier than the heaviest. Once there are only `enough` rows, only equal rows are merged.
    """
    if not len(bits):
        return bits, np.empty(0, np.int64)
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    numbers, bits, weights, allowed = np.argsort(order), bits[order], weights[order].astype(float), 0.0
    heaviest = max((np.unpackbits(bits[some], axis=1, count=len(bit_weights), bitorder="little") @ bit_weights).max()
                   for some in spans(len(bits), 256))
    byte_weights = np.pad(bit_weights.astype(float), (0, 8 * bits.shape[1] - len(bit_weights))).reshape(-1, 8) @ (
        np.arange(256) >> np.arange(8)[:, None] & 1)
    for turn in range(ROUNDS):
        windows = np.split(np.arange(len(bits)), np.arange(WINDOW - turn % 2 * WINDOW // 2, len(bits), WINDOW))
        a, b, costs, sums = map(np.concatenate, zip(*(_pairs(bits, weights, byte_weights, heaviest, own)
                                                      for own in windows)))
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


def _pairs(bits: Array, weights: Array, byte_weights: Array, heaviest: float,
           own: Array) -> tuple[Array, Array, Array, Array]:
    """Finds disjoint pairs among the rows `own` that are cheap to merge.

    Returns both rows of each pair, what merging it adds, and each row's weighted sum. The weights are integers, so the
    sums are exact in any order.
    """
    some = bits[own]
    used = np.flatnonzero(np.bitwise_or.reduce(some))  # neighbouring rows set few bits, however large the level is
    shared = _shared_weights(some.take(used, axis=1), rows(byte_weights, used))
    added = (shared.diagonal() - shared) * weights[own, None]
    costs = added + added.T
    costs[shared.diagonal() + shared.diagonal()[:, None] - shared > heaviest] *= 2**20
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


@compiled
def _shared_weights(bits: Array, byte_weights: Array) -> Array:
    """Returns the weight of the bits that each two rows share. `byte_weights` has that of each value of each byte.

    A product of matrices would be as quick only with a tuned BLAS, which some builds of Blender lack.
    """
    shared = np.zeros((len(bits), len(bits)))
    for byte in range(bits.shape[1]):
        column, weights = bits[:, byte].copy(), byte_weights[byte]
        for a in range(len(column)):
            if column[a]:
                for b in range(a + 1):
                    shared[a, b] += weights[column[a] & column[b]]
    for a in range(len(bits)):
        for b in range(a):
            shared[b, a] = shared[a, b]
    return shared
