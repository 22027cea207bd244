"""Compresses potentially visible sets for download.

It merges view cells that see nearly the same parts, and parts that nearly the same cells see. A merged set is the union
of its members, so nothing visible is ever lost.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, morton_codes, ranges, rows, run_starts
from ..compiled import compiled
from .eye_space import EyeSpace
from .eyes import Eyes
from .set_coding import coded_sets, transposed
from .view_cells import NOT_WORTH_STORING, Block
from .visible_sets import ALWAYS, OUTSIDE, Doors, Lookup, VisibleSets, Zones

PART_GROWTH, CELL_GROWTH = 0.025, 0.045  # one step of merging parts, and cells, may add this share to what is drawn
STEPS, STEP_SAVING = 3, 0.5  # a step shrinks the logarithm of the code's size by about this
HEAVY, HEAVY_IMPORTANCE = 0.7, 40  # of the heaviest set; in mean cells
ON_THE_GROUND = 50  # a standing eye weighs as much as this many that jump or fall
OPEN_SHARE, RARE = 0.5, 1.25  # in an open level, a set is dropped from this share of all, and this times the mean
FEWEST_BYTES = 8000  # with less, a small map with no images has no set for half of its places
WINDOW = 256  # pairs are sought among this many consecutive rows in Morton order
ROUNDS = 6


class _Matrix(NamedTuple):
    """The sets, on their way to being merged. The targets are ALWAYS, the parts, the zones and the doors."""

    bits: Array  # (cells, views, bytes)
    beyond: Array  # (doors, bytes)
    places: Array  # (cells, 3)
    sizes: Array  # (cells,) how much each counts
    centres: Array  # (parts, 3)
    weights: Array  # (targets,)
    cells: Array  # what each of the first cells has become
    targets: Array  # the same for the parts

    def merged(self, step: float, heaviest: float) -> "_Matrix":
        """Takes a share of one step. With 0, only what is equal is merged."""
        count, views, _ = self.bits.shape
        parts, total = slice(1, 1 + len(self.centres)), count * views + len(self.beyond)
        seen_by = transposed(np.vstack([self.bits.reshape(count * views, -1), self.beyond]), len(self.weights))
        joined, targets, centres = joined_rows(seen_by[parts], self.centres, self.weights[parts], np.append(
            self.sizes.repeat(views), np.ones(len(self.beyond))), step * PART_GROWTH)
        weights = np.concatenate([[0], np.bincount(targets, self.weights[parts]), self.weights[parts.stop:]])
        bits, beyond = np.split(transposed(np.vstack([seen_by[:1], joined, seen_by[parts.stop:]]), total),
                                [count * views])
        bits, cells, places = joined_rows(bits.reshape(count, -1), self.places, self.sizes, np.tile(
            np.pad(weights, (0, -len(weights) % 8)), views), step * CELL_GROWTH, views * heaviest)
        return _Matrix(bits.reshape(len(bits), views, -1), beyond, places, np.bincount(cells, self.sizes), centres,
                       weights, cells.take(self.cells), targets.take(self.targets))

    @property
    def code_size(self) -> int:
        return len(coded_sets(self.bits.swapaxes(1, 2).reshape(len(self.bits), -1)))


def packed_sets(eyes: Eyes, blocks: Sequence[Block], weights: Array, boxes: Array, hidable: Array, zones: Zones,
                doors: Doors | None, budget: float) -> VisibleSets:
    """Returns the compressed sets. The blocks' targets are the `hidable` parts, then the zones, then the doors.

    `weights` are those of the targets, and `boxes` those of all parts. Merging goes on in steps until the
    sets' code takes no more than `budget` bytes. Of `doors`, this fills in `first` and `shut`.
    """
    found = [cell for block in blocks for cell in block.cells]
    bits, cells = np.array([cell.bits for cell in found]), np.empty(len(eyes.points), np.int32)
    for number, cell in enumerate(found):
        cells[cell.eyes] = number
    seen, is_walked = np.array([cell.weight for cell in found]), np.bincount(cells, eyes.is_walked) > 0
    sizes, most = np.bincount(cells, np.where(eyes.is_standing, ON_THE_GROUND, 1)), NOT_WORTH_STORING * weights.sum()
    seen_shut = np.array([weights @ np.unpackbits(own[-1], count=len(weights), bitorder="little") for own in bits])
    heaviest = seen[is_walked].max()
    if is_open := bool(heaviest >= most):  # the worst view cannot be helped, so dropping rare, heavy sets is a step
        heaviest, most = np.inf, np.clip(RARE * np.average(seen, weights=sizes), OPEN_SHARE * weights.sum(), most)
    matrix = _Matrix(
        _after_always(bits, len(weights)), _after_always(doors.beyond if doors else bits[:0, 0], len(weights)),
        np.array([eyes.points[cell.eyes[len(cell.eyes) // 2]] for cell in found]), _importance(sizes, seen, heaviest),
        boxes[hidable].mean(axis=1), np.append(0, weights), np.arange(len(found)), np.arange(hidable.sum())
    ).merged(0, 0)
    for _ in range(STEPS - is_open):
        if (excess := matrix.code_size / max(budget, FEWEST_BYTES)) <= 1:
            break
        matrix.bits[matrix.cells[seen_shut >= most]] = 255
        matrix = matrix.merged(min(np.log(excess) / STEP_SAVING + 0.1, 1), heaviest)
    order = np.argsort(np.bincount(matrix.cells, is_walked) == 0, kind="stable")
    bits, cells = matrix.bits[order], order.argsort().astype(np.int32).take(matrix.cells).take(cells)

    part_targets = np.full(len(hidable), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + matrix.targets
    zones = replace(zones, first=1 + len(matrix.centres))
    doors = doors and replace(doors, first=zones.first + len(zones.boxes), shut=bits[:, 1].copy(),
                              beyond=matrix.beyond)
    walked, floors = _lookup(eyes, np.where(eyes.is_walked, cells, OUTSIDE), []), eyes.is_standing & eyes.is_walked
    count = walked.cells.max() + 1
    return VisibleSets(
        walked.space, walked.cells, _central(eyes.points, cells, 2 - floors.view(np.int8) - eyes.is_walked)[:count],
        bits[:, 0].copy(), part_targets, zones, _lookup(eyes, cells, [own for block in blocks for own in block.filled]),
        doors, np.bincount(cells, floors)[:count])


def _importance(sizes: Array, seen: Array, heaviest: float) -> Array:
    """Weighs the cells. A triangle matters most where few are drawn, and in the worst views unless those see all."""
    usual = np.median(seen) + 1
    weights = np.ceil(sizes * usual / np.maximum(seen, usual / 3))
    return np.asarray(np.maximum(weights, np.rint(
        HEAVY_IMPORTANCE * weights.mean() * (seen <= heaviest) * (seen / (heaviest + 1) - HEAVY) / (1 - HEAVY))))


def _after_always(bits: Array, count: int) -> Array:
    """Puts a set bit before the `count` bits of each packed row."""
    wide = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(1, 1)], constant_values=(128, 0))
    return np.asarray(wide[..., 1:] << 1 | wide[..., :-1] >> 7)[..., :count // 8 + 1]


def _lookup(eyes: Eyes, cells: Array, filled: Sequence[Array]) -> Lookup:
    """Returns spans that cover the eyes, and the whole box of each `filled` group. `cells` has a value per eye."""
    loose = cells.copy()
    for own in filled:
        loose[own] = OUTSIDE
    space, loose = _joined_spans(EyeSpace(eyes.side, eyes.places[:2].T, eyes.boxes[2], eyes.boxes[5]), loose)
    boxes = np.reshape([eyes.box_around(own) for own in filled], (-1, 2, 3))
    first, last = np.rint(boxes[:, :, :2] / eyes.side).astype(np.int64).swapaxes(0, 1)
    wide, deep = (last - first).T
    owners = np.arange(len(filled)).repeat(wide * deep)
    columns = rows(first, owners) + np.column_stack(np.divmod(ranges(0 * wide, wide * deep), deep.take(owners)))
    space += EyeSpace(eyes.side, columns.astype(np.int32), *boxes[:, :, 2].T.take(owners, axis=1))
    cells = np.append(loose, cells.take([own[0] for own in filled]).take(owners))
    order = np.lexsort((space.lows, *space.columns.T))
    return Lookup(*_joined_spans(space.only(order), cells.take(order)))


def _joined_spans(space: EyeSpace, cells: Array) -> tuple[EyeSpace, Array]:
    """Joins consecutive spans that rise in one column, touch, and have one cell. Drops those that are OUTSIDE."""
    is_apart = np.append(False, (space.lows[1:] > space.highs[:-1] + 1e-6) | (space.lows[1:] < space.lows[:-1]))
    starts = run_starts(cells, *space.columns.T, is_apart.cumsum(dtype=np.int32))[:-1]
    kept = cells.take(starts) != OUTSIDE
    return (replace(space.only(starts[kept]), highs=np.maximum.reduceat(space.highs, starts)[kept]),
            cells.take(starts[kept]))


def _central(points: Array, groups: Array, ranks: Array) -> Array:
    """Returns one point for each group: of those with the lowest rank, the nearest to the group's mean."""
    counts = np.bincount(groups := groups.astype(np.intp))
    scores = sum((axis - (np.bincount(groups, axis) / counts).take(groups)) ** 2 for axis in points.T) + ranks * 1e9
    least, chosen = np.full(len(counts), np.inf), np.empty(len(counts), np.int64)
    np.minimum.at(least, groups, scores)
    best = np.flatnonzero(scores == least.take(groups))
    chosen[groups.take(best)] = best
    return rows(points, chosen)


def joined_rows(bits: Array, centres: Array, weights: Array, bit_weights: Array, growth: float,
                heaviest: float = np.inf) -> tuple[Array, Array, Array]:
    """Merges similar rows of a bit matrix by OR. Returns the new rows, each old row's new number, and the new centres.

    The sum of all set bits, weighted by row and by bit, grows by at most the share `growth`, and no row becomes
    heavier than `heaviest`.
    """
    if not len(bits):
        return bits, np.empty(0, np.int64), centres
    if not growth:
        bits, firsts, numbers = np.unique(bits, axis=0, return_index=True, return_inverse=True)
        return bits[firsts.argsort()], firsts.argsort().argsort().take(numbers.ravel()), centres[np.sort(firsts)]
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    numbers, bits, weights, allowed = np.argsort(order), bits[order], weights[order].astype(float), 0.0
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
        a, b, allowed = a[taken], b[taken], allowed - costs[taken].sum()
        bits[a] |= bits[b]
        weights[a] += weights[b]
        merged_into = np.arange(len(bits))
        merged_into[b] = a
        stays = merged_into == np.arange(len(bits))
        numbers, bits, weights = (stays.cumsum() - 1)[merged_into][numbers], bits[stays], weights[stays]
        order = order[stays]
    return bits, numbers, rows(centres, order)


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
