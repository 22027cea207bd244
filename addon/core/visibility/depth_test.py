"""A conservative depth test: finds the triangles that may come in front of a depth map anywhere."""

import numpy as np

from ..arrays import Array
from .lattice import Lattice

DEPTH_MARGIN = 0.01  # the map moves back by this share of the distance, to keep what lies in a crease between nodes
SMALL = 3  # a piece that is at most this many nodes wide is judged by its bounds alone
MOST_PIECES = 1 << 19
MOST_SPLITS = 64


def passes_depth_test(lattice: Lattice, reach: Array, pieces: Array, owners: Array, count: int) -> Array:
    """Returns a mask of the `count` triangles that have a piece in front of the depth map `reach`.

    `pieces` is (3 axes, 3 corners, n) in lattice coordinates, and `owners` gives each piece's triangle. Undecided
    pieces are halved and tested again. Those that are still undecided at the limits pass.
    """
    size = lattice.size
    farthest = _window_maxima(((lattice.horizon - reach) * (1 - DEPTH_MARGIN)).astype(np.float32) * -1)
    flat, found = farthest.ravel(), np.zeros(count, bool)
    pieces = pieces - np.array([0, 0, lattice.horizon])[:, None, None]
    for _ in range(MOST_SPLITS):
        if not 0 < len(owners) <= MOST_PIECES + count:
            break
        low, high = pieces.min(axis=1), pieces[:2].max(axis=1)
        first, last = (np.rint(ends.clip(0, size - 1)).astype(np.int64) for ends in (low[:2], high))
        extent = (last - first).max(axis=0)
        level = np.frexp(extent + 1)[1].astype(np.int64) - 1
        second = np.maximum(last + 1 - (1 << level), first)
        limit = np.max([flat.take((level * size + row) * size + column)
                        for column in (first[0], second[0]) for row in (first[1], second[1])], axis=0)
        maybe = np.flatnonzero((low[2] <= limit) & (high >= -1).all(axis=0) & (low[:2] <= size).all(axis=0))
        pieces, owners = pieces.take(maybe, axis=2), owners.take(maybe)

        centres = pieces.mean(axis=1)
        column, row = np.rint(centres[:2].clip(0, size - 1)).astype(np.int64)
        in_view = (np.abs(centres[:2] - size / 2) <= size / 2 + 1).all(axis=0)
        small = (high - low[:2]).max(axis=0).take(maybe) <= SMALL
        found[owners[small | (in_view & (centres[2] <= farthest[0, row, column]))]] = True
        undecided = np.flatnonzero(~found.take(owners))
        pieces, owners = halved(pieces.take(undecided, axis=2), 2), np.tile(owners.take(undecided), 2)
    found[owners] = True
    return found


def halved(corners: Array, axes: int) -> Array:
    """Cuts (3 axes, 3 corners, n) triangles across their longest side, as measured in the first `axes` axes.

    The halves of triangle i are at i and i + n.
    """
    longest = ((corners[:axes, (1, 2, 0)] - corners[:axes]) ** 2).sum(axis=0).argmax(axis=0)
    a, b, c = (corners[:, (longest + turn) % 3, np.arange(len(longest))] for turn in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack((a, middle, c), axis=1), np.stack((middle, b, c), axis=1)], axis=2)


def _window_maxima(values: Array) -> Array:
    """Returns a (levels, size, size) table from which the maximum over any square takes four look-ups.

    An entry is the maximum over the square of side 2 ** level that starts at its node, plus a border of one node.
    """
    levels = np.empty((len(values).bit_length(), *values.shape), values.dtype)
    padded = np.pad(values, 1, mode="edge")
    across = np.maximum(np.maximum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    levels[0] = np.maximum(np.maximum(across[:-2], across[1:-1]), across[2:])
    for level in range(1, len(levels)):
        shift, below, here = 1 << level - 1, levels[level - 1], levels[level]
        across = below.copy()
        np.maximum(below[:, :-shift], below[:, shift:], out=across[:, :-shift])
        here[-shift:] = across[-shift:]
        np.maximum(across[:-shift], across[shift:], out=here[:-shift])
    return levels
