"""Finds surfaces that lie close over others, as a road on a hill or a shirt on a body.

If either moved by less than a pixel, the lower could still show through in wide patches. Triangles of like sizes are
compared in a grid of that size, which finds wide gaps too. A decal is found on a face of any size.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, in_parallel, ranges, row_hashes, spans
from ..mesh.close_faces import close_faces, least_worth, worth_of
from .columns import cross, inner, length, normalized
from .faces import squared_distances

REACH = 1 / 4  # the widest gap that is found, in cells
FINER = 3  # a triangle meets those that are up to this many halvings smaller
DECAL = 0.02  # metres: the widest gap that is found whatever the sizes
PARALLEL = 0.95  # the least cosine between two layers
MOST_MET = 32  # in one cell, evenly chosen
TRIANGLES_AT_ONCE = 1 << 13
LOOK_BITS = np.uint64((1 << 20) - 1)


class Triangles(NamedTuple):
    corners: Array  # (3 corners, 3, n)
    middles: Array  # (3, n)
    normals: Array  # (3, n)
    looks: Array  # (n,) within LOOK_BITS


def clearances(positions: Array, triangles: Array, looks: Array) -> Array:
    """For each triangle, how far it may move: half the gap to one with another look that faces the same way."""
    columns = positions.T.astype(np.float32, order="C")
    a, b, c = corners = np.stack([columns.take(each, axis=1) for each in triangles.T])
    whole = Triangles(corners, (a + b + c) / 3, normalized(cross(b - a, c - a)), row_hashes(looks) & LOOK_BITS)
    extents = np.ptp(corners, axis=0).max(axis=0)
    scales, gaps = np.frexp(extents)[1], np.full(len(triangles), np.inf)
    is_sound = np.isfinite(extents) & (extents > 0)
    for scale in distinct(scales[is_sound]).tolist():
        wide = np.flatnonzero(is_sound & (scales == scale))
        near = np.flatnonzero(is_sound & (scales <= scale) & (scales >= scale - FINER))
        if not np.ptp(near_looks := whole.looks.take(near)):  # only different looks make layers
            continue
        keys = _cell_keys(np.floor(whole.middles.take(near, axis=1) / 2.0**scale)) | near_looks
        order = keys.argsort(kind="stable")
        layers = partial(_layers, whole, 2.0**scale, keys.take(order), near.take(order))
        for found, widths in in_parallel(layers, map(wide.__getitem__, spans(len(wide), TRIANGLES_AT_ONCE))):
            np.minimum.at(gaps, found, widths)
    worths = worth_of(length(cross(b - a, c - a)), looks)
    chosen = np.flatnonzero(is_sound & (worths >= least_worth(worths)))
    pairs = close_faces(positions[triangles[chosen]].astype(float), looks[chosen], np.zeros(len(chosen), bool), DECAL)
    for each in (pairs.probed, pairs.hosts):
        np.minimum.at(gaps, chosen.take(each), abs(pairs.gaps))
    return gaps / 2


def _cell_keys(cells: Array) -> Array:
    keys: Array = row_hashes(*cells) & ~LOOK_BITS
    return keys


def _layers(whole: Triangles, side: float, keys: Array, near: Array, wide: Array) -> tuple[Array, Array]:
    """Both triangles of each pair in which the middle of a `near` one is over or under a `wide` one, and the gaps."""
    corners, margins = whole.corners.take(wide, axis=2) / side, REACH * abs(whole.normals.take(wide, axis=1))
    low = np.floor(corners.min(axis=0) - margins)
    sizes = (np.floor(corners.max(axis=0) + margins) - low).astype(int) + 1
    own, steps = np.arange(len(wide)).repeat(sizes.prod(axis=0)), ranges(0 * wide, sizes.prod(axis=0))
    across, along, _ = sizes.take(own, axis=1)
    shifts = np.stack([steps % across, steps // across % along, steps // (across * along)])
    cells = _cell_keys(low.take(own, axis=1) + shifts)
    own, others = _meeting(own, cells | whole.looks.take(wide.take(own)), keys)

    normals, others = whole.normals.take(wide, axis=1), near.take(others)
    is_parallel = inner(normals.take(own, axis=1), whole.normals.take(others, axis=1)) > PARALLEL
    own, others = own[is_parallel], others[is_parallel]
    middles = whole.middles.take(others, axis=1) / side
    gaps = abs(inner(middles - corners[0].take(own, axis=1), normals.take(own, axis=1)))
    is_over = gaps <= REACH
    squares = squared_distances(corners.take(own[is_over], axis=2).transpose(2, 0, 1), middles.T[is_over, None])
    is_over[is_over] = squares[:, 0] <= gaps[is_over] ** 2 + 1e-7
    return np.append(wide.take(own[is_over]), others[is_over]), np.tile(gaps[is_over] * side, 2)


def _meeting(items: Array, own: Array, keys: Array) -> tuple[Array, Array]:
    """Pairs each item with the places in the sorted `keys` that have the cell of its `own` key, but another look."""
    order = own.argsort()  # sorted queries are far quicker
    items, own = items.take(order), own.take(order)
    starts = np.append(keys.searchsorted(own & ~LOOK_BITS), keys.searchsorted(own, "right"))
    counts = np.append(keys.searchsorted(own), keys.searchsorted(own | LOOK_BITS, "right")) - starts
    met = np.minimum(counts, MOST_MET)
    steps = ranges(0 * met, met) * counts.repeat(met) // met.repeat(met)
    return np.tile(items, 2).repeat(met), starts.repeat(met) + steps
