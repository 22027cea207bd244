"""Makes visible sets small to download: neighbouring parts that nearly the same cells see become one target."""

import numpy as np

from ..arrays import Array, morton_codes, spans

GROWTH = 0.12  # of the triangles that the cells see in all, by joining parts
NEIGHBOURS = 12  # along a Z curve
ROUNDS = 12
BIT_COUNTS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(axis=1, dtype=np.uint8)


def transposed(bits: Array, count: int) -> Array:
    """Of a matrix whose rows hold `count` bits."""
    return np.hstack([np.packbits(np.unpackbits(bits[some], axis=1, count=count, bitorder="little").T, axis=1,
                                  bitorder="little") for some in spans(max(len(bits), 1), 256)])


def joined_targets(seers: Array, centres: Array, weights: Array) -> tuple[Array, Array]:
    """`seers` has a row for each part, with a bit for each cell. Returns such rows for targets, and each part's."""
    if not len(seers):
        return seers, np.empty(0, np.int64)
    order = np.argsort(morton_codes(centres, np.array([0, len(centres)])), kind="stable")
    targets, seers, weights = np.argsort(order), seers[order], weights[order].astype(float)
    counts = _count(seers)
    allowed = GROWTH * (counts @ weights)
    for turn in range(ROUNDS):
        a, b, costs = _cheapest_pairs(seers, counts, weights)
        # The bar rises, so that early rounds do not spend what cheaper pairs of later ones could use.
        taken = costs.cumsum() <= allowed / (ROUNDS - turn)
        a, b, allowed = a[taken], b[taken], allowed - costs[taken].sum()
        seers[a] |= seers[b]
        weights[a] += weights[b]
        counts[a] = _count(seers[a])
        homes = np.arange(len(seers))
        homes[b] = a
        stays = homes == np.arange(len(seers))
        targets = (stays.cumsum() - 1)[homes][targets]
        seers, weights, counts = seers[stays], weights[stays], counts[stays]
    return seers, targets


def _count(bits: Array) -> Array:
    counts: Array = np.concatenate([BIT_COUNTS.take(bits[some]).sum(axis=1, dtype=np.int64)
                                    for some in spans(max(len(bits), 1), 512)])
    return counts


def _cheapest_pairs(seers: Array, counts: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Pairs that share no target, cheapest first, with the triangles that joining each adds to all the sets."""
    a, b, costs = [], [], []
    for gap in range(1, NEIGHBOURS + 1):
        both = _count(seers[:-gap] | seers[gap:])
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
