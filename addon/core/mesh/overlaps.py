"""Finds the triangles of a shape that lie on each other. Their order alone decides which of them shows.

Triangles are grouped by plane. Within a plane, sweep and prune finds candidates, and separating edges decide.
"""

import numpy as np

from ..arrays import Array, components, in_parallel, ranges, rows, run_numbers, run_starts, slices, spans, stable_order
from .welding import Shapes

NORMAL_STEPS = 500.37  # not round, so that round coordinates do not fall on the border between two steps
DISTANCE_STEPS = 5003.7  # to the metre
MARGIN = 1e-5  # metres; triangles that reach no further into each other only touch
MOST_NEIGHBOURS = 256  # in the sweep, which is quadratic in a fan
TRIANGLES_AT_ONCE = 1 << 15


def stacks(shapes: Shapes) -> Array:
    """For each triangle, a number that it shares with those that it overlaps, directly or through others; else -1."""
    def pairs_of(some: slice) -> Array:
        starts = shapes.triangle_starts[some.start:some.stop + 1]
        triangles = shapes.geometry.triangles[starts[0]:starts[-1]]
        return _overlapping(shapes.geometry.positions, triangles, run_numbers(starts)) + starts[0]

    numbers = np.full(len(shapes.geometry.triangles), -1, np.int32)
    if len(numbers):
        pairs = np.hstack(in_parallel(pairs_of, slices(shapes.triangle_starts, TRIANGLES_AT_ONCE)))
        members, ends = np.unique(pairs.ravel(), return_inverse=True)
        numbers[members] = components(len(members), *ends.reshape(2, -1))
    return numbers


def _overlapping(positions: Array, triangles: Array, owners: Array) -> Array:
    """(2, pairs) triangles."""
    pieces = in_parallel(lambda some: _planes(positions, triangles[some], owners[some], some.start),
                         spans(len(owners), 2 * TRIANGLES_AT_ONCE))  # several, in a huge shape
    planes, axes = (np.concatenate([np.empty(0, np.int64), *(piece[column] for piece in pieces)]) for column in (0, 1))
    planes &= (1 << 62 - len(planes).bit_length()) - 1
    order = stable_order(planes)
    starts = run_starts(planes.take(order))
    counts = np.diff(starts)
    # Most planes hold one triangle, or the two of a quad.
    twos = np.flatnonzero(counts == 2)
    first, second = (rows(triangles, order.take(starts.take(twos) + side)) for side in (0, 1))
    counts[twos[sum(first[:, i] == second[:, j] for i in range(3) for j in range(3)) == 2]] = 0
    counts[counts == 1] = 0
    chosen = order.take(ranges(starts[:-1], counts))
    groups = np.arange(np.count_nonzero(counts)).repeat(counts[counts > 0])
    if not len(chosen):
        return np.empty((2, 0), np.int64)
    corners, axes = rows(triangles, chosen).T.astype(np.int64) * 3, axes.take(chosen)
    u, v = (positions.take(corners + (axes + turn) % 3).astype(float) for turn in (1, 2))
    pairs = _box_pairs(groups, u, v)
    for one, other in ((0, 1), (1, 0)):
        apart = _beyond_an_edge(*(each.take(pairs[side], axis=1) for side in (one, other) for each in (u, v)))
        pairs = pairs[:, ~apart]
    return chosen.take(pairs)


def _planes(positions: Array, triangles: Array, owners: Array, first: int) -> tuple[Array, Array]:
    """A hash of each triangle's plane, whichever way it faces, and the axis that is nearest to the plane's normal."""
    a, b, c = (rows(positions, corners).T.astype(float, order="C") for corners in triangles.T)
    (bx, by, bz), (cx, cy, cz) = b - a, c - a
    x, y, z = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
    axes = np.where(abs(z) * 1.01 >= np.maximum(abs(x), abs(y)), 2, abs(y) * 1.01 >= abs(x))
    longest = np.choose(axes, (x, y, z))
    scale = 1 / np.where(longest == 0, np.inf, longest)
    hashes = np.where(longest == 0, -1 - first - np.arange(len(owners)), owners)  # with no area, each is alone
    for value, steps in ((x, NORMAL_STEPS), (y, NORMAL_STEPS), (z, NORMAL_STEPS),
                         (x * a[0] + y * a[1] + z * a[2], DISTANCE_STEPS)):
        hashes = (hashes + np.rint((value * scale * steps).clip(-1e18, 1e18)).astype(np.int64)) * 0x1E3779B97F4A7C15
        hashes ^= hashes >> 29
    return hashes, axes


def _box_pairs(groups: Array, u: Array, v: Array) -> Array:
    """(2, pairs) triangles of one group whose boxes overlap. `u` and `v` are (3, triangles).

    Each group is cut into strips about as high as its triangles, so that a grid takes linear time.
    """
    left, right, low, high = u.min(axis=0) + MARGIN, u.max(axis=0), v.min(axis=0) + MARGIN, v.max(axis=0)
    starts = run_starts(groups)[:-1]
    heights = (1.5 * np.bincount(groups, high - low + 2 * MARGIN) / np.bincount(groups)).take(groups)
    bottom, top = ((each - np.minimum.reduceat(low, starts).take(groups)) // heights for each in (low, high - MARGIN))
    crossed = np.maximum(top - bottom + 1, 1).astype(np.int64)
    boxes = np.arange(len(groups)).repeat(crossed)
    strips = ranges(bottom.astype(np.int64), crossed) + (groups.take(boxes) << 32)
    keys = strips + 1j * left.take(boxes)  # complex numbers sort by their real part, then by the other
    order = np.argsort(keys)
    boxes, keys = boxes.take(order), keys.take(order)
    places = np.arange(len(boxes))
    counts = (keys.searchsorted(keys.real + 1j * right.take(boxes)) - places - 1).clip(0, MOST_NEIGHBOURS)
    a, b = boxes.repeat(counts), boxes.take(ranges(places + 1, counts))
    return np.stack([a, b])[:, (low.take(a) < high.take(b)) & (low.take(b) < high.take(a))]


def _beyond_an_edge(u: Array, v: Array, other_u: Array, other_v: Array) -> Array:
    """Whether each of the other triangles lies wholly outside one edge of its partner. All are (3, pairs)."""
    beyond = np.zeros(u.shape[1], bool)
    turn = np.sign((u[1] - u[0]) * (v[2] - v[0]) - (v[1] - v[0]) * (u[2] - u[0]))
    for start in range(3):
        du, dv = (u[start - 2] - u[start]) * turn, (v[start - 2] - v[start]) * turn
        beyond |= (du * (other_v - v[start]) - dv * (other_u - u[start])).max(axis=0) <= MARGIN * (abs(du) + abs(dv))
    return beyond
