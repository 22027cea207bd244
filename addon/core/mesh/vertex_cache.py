"""A triangle order that keeps the GPU's vertex cache warm.

After Tipsify (Sander, Nehab and Barczak, "Fast Triangle Reordering for Vertex Locality and Reduced Overdraw",
2007): emit the fan around a vertex, then move on to a vertex that is still cached. That walk is sequential, so
the triangles are cut into lanes, and all lanes take each step together.
"""

from itertools import pairwise

import numpy as np

from ..arrays import (
    Array,
    distinct,
    first_equal,
    in_parallel,
    morton_codes,
    ranges,
    rows,
    run_numbers,
    run_starts,
    slices,
    stable_order,
    starts_of,
)
from .geometry import centroids
from .welding import Shapes

CACHE_SIZE = 16
LANE_SIZES = (2048, 4096)  # longer lanes have fewer seams, but a small job cannot share the cost of their steps
SHORTEST_LANE = 128
HUGE_PART = 1 << 18  # a scan or a terrain, which is one surface and loses nothing in short lanes
TRIANGLES_AT_ONCE = 1 << 20
SLACK = 2  # an order that needs the whole cache goes on missing once a cut has disturbed it
OPENINGS = (256, 1 << 14)  # triangles that nearly always show whether a long part needs reordering
LOOK_AHEAD = 1024  # triangles, shared among the lanes that are stuck
AGES = 64  # more than any that a cached vertex reaches


def slot_order(shapes: Shapes) -> Array:
    """The source's order, with each shape's triangles gathered by material slot."""
    slots = shapes.geometry.materials
    return stable_order(run_numbers(shapes.triangle_starts).astype(np.int64) * (slots.max(initial=0) + 1) + slots)


def cache_order(shapes: Shapes, wanted: Array) -> Array:
    """Like `slot_order`, but good for the cache within each slot of the shapes for which `wanted` is true."""
    geometry, order = shapes.geometry, slot_order(shapes)
    owners = run_numbers(shapes.triangle_starts)
    parts = run_starts(owners, geometry.materials.take(order))
    parts_wanted = wanted[owners[parts[:-1]]]
    places, parts = _chosen_runs(parts, parts_wanted)
    if len(places):
        chosen = order.take(places)
        order[places] = chosen.take(optimize_parts(geometry.positions, rows(geometry.triangles, chosen), parts))
    return order


def optimize_parts(positions: Array, triangles: Array, parts: Array) -> Array:
    """A permutation of (n, 3) triangles within each part. `parts` holds the offsets of the parts."""
    order = np.arange(len(triangles))
    places, parts = _chosen_runs(parts, ~_already_ideal(triangles, parts))
    if not len(places):
        return order
    in_lanes, lanes = _cut_into_lanes(positions, rows(triangles, places), parts)
    chosen = places.take(in_lanes)

    def walk(some: slice) -> Array:
        starts = lanes[some.start:some.stop + 1]
        members = chosen[starts[0]:starts[-1]]
        return members.take(_Walk(rows(triangles, members), starts - starts[0]).run())

    order[places] = np.concatenate(in_parallel(walk, slices(lanes, TRIANGLES_AT_ONCE)))
    return order


def _chosen_runs(starts: Array, chosen: Array) -> tuple[Array, Array]:
    """The items of the chosen runs, and the runs' offsets among those."""
    counts = np.diff(starts)[chosen]
    return ranges(starts[:-1][chosen], counts), starts_of(counts)


def _private_vertices(triangles: Array, starts: Array) -> Array:
    """The triangles with vertices numbered by first use, and none shared between runs."""
    def renumber(some: slice) -> Array:
        offsets = starts[some.start:some.stop + 1]
        keys = triangles[offsets[0]:offsets[-1]] + (run_numbers(offsets).astype(np.int64) << 32)[:, None]
        firsts = first_equal(keys.ravel().view(np.uint64))
        numbers: Array = (firsts == np.arange(len(firsts), dtype=np.int32)).cumsum(dtype=np.int32)
        return numbers.take(firsts) - 1

    blocks = [renumber(some) for some in slices(starts, 1 << 15)]
    offsets = starts_of(np.array([block.max() + 1 for block in blocks])).tolist()
    return np.concatenate([block + offset for block, offset in zip(blocks, offsets, strict=False)]).reshape(-1, 3)


def _already_ideal(triangles: Array, starts: Array) -> Array:
    """Whether each run shades every vertex only once."""
    def ideal_for(firsts: Array, counts: Array) -> Array:
        offsets = starts_of(counts)
        indices = _private_vertices(rows(triangles, ranges(firsts, counts)), offsets).ravel()
        young: Array = np.maximum.reduceat(np.maximum.accumulate(indices) - indices, offsets[:-1] * 3) < CACHE_SIZE
        return young

    counts = np.diff(starts)
    ideal = np.ones(len(counts), bool)
    for tried, length in pairwise((0, *OPENINGS, len(triangles))):
        if (unsure := ideal & (counts > tried)).any():
            ideal[unsure] = ideal_for(starts[:-1][unsure], np.minimum(counts[unsure], length))
    return ideal


def _cut_into_lanes(positions: Array, triangles: Array, parts: Array) -> tuple[Array, Array]:
    """An order in which long parts fall into patches that are compact in space, and the offsets of the lanes."""
    counts = np.diff(parts)
    size = np.where(counts > HUGE_PART, LANE_SIZES[0], np.clip(len(triangles) // 32, *LANE_SIZES))
    pieces = -(-counts // size)
    numbers = ranges(np.zeros_like(pieces), pieces)
    lanes = np.append(parts[:-1].repeat(pieces) + numbers * counts.repeat(pieces) // pieces.repeat(pieces), parts[-1])
    order = np.arange(len(triangles))
    places, long_parts = _chosen_runs(parts, pieces > 1)
    if len(places):
        codes = morton_codes(centroids(positions, rows(triangles, places)), long_parts)
        order[places] = places.take(stable_order(run_numbers(long_parts).astype(np.int64) << 30 | codes))
    return order, lanes


def _cut_between_islands(triangles: Array, lanes: Array) -> Array:
    """More lanes, cut where no vertex is used on both sides. A walk starts afresh there anyway, so it stays the same.

    Vertices must be numbered by first use.
    """
    a, b, c = triangles.T
    highest = np.maximum.accumulate(np.maximum(np.maximum(a, b), c))
    lowest = np.minimum.accumulate(np.minimum(np.minimum(a, b), c)[::-1])[::-1]
    cuts = np.flatnonzero(highest[:-1] < lowest[1:]) + 1
    return distinct(lanes, cuts.take(run_starts(cuts // SHORTEST_LANE)[:-1]))


def _scores() -> Array:
    """How good a centre a cached vertex is, at `AGES * remaining + age`. The last holds for all larger fans.

    The smallest fan, then the oldest vertex; but not one that would leave the cache before its fan ends. Tuned for the
    lowest ACMR on four real levels and a regular grid.
    """
    remaining, ages = np.divmod(np.arange(64 * AGES), AGES)
    leaving = ages + np.maximum(remaining, 3) > CACHE_SIZE - SLACK
    scores: Array = np.maximum(1000 - 16 * remaining + ages - 100 * leaving, 1) * (remaining > 0)
    return scores.astype(np.int16)


class _Walk:
    """Tipsify in every lane at once."""

    def __init__(self, triangles: Array, lanes: Array) -> None:
        self.triangles = _private_vertices(triangles, lanes)
        indices = self.triangles.ravel()
        self.valences = np.append(np.bincount(indices), 0)  # a last vertex, of no triangle, fills empty caches
        self.fan_starts = starts_of(self.valences)
        blocks = [lanes[[some.start, some.stop]] * 3 for some in slices(lanes, 1 << 14)]  # short keys sort faster
        self.fans = np.concatenate([(stable_order(indices[first:last] - indices[first]) + first) // 3
                                    for first, last in blocks])
        self.remaining = self.valences.astype(np.int32)  # triangles of each vertex that are still to come
        self.entered = np.full(len(self.valences), -2 * CACHE_SIZE, np.int32)  # the lane's clock at the last miss
        self.marks = np.empty(len(self.valences), np.int32)
        firsts, lanes = lanes[:-1], _cut_between_islands(self.triangles, lanes)
        self.lanes = run_numbers(lanes)
        self.done = np.zeros(len(triangles), bool)
        self.cursors, self.ends = lanes[:-1].copy(), lanes[1:]
        self.clocks = np.zeros(len(self.ends), np.int32)
        self.caches = np.full((len(self.ends), CACHE_SIZE), len(self.valences) - 1)
        self.caches[lanes.searchsorted(firsts)] = self.triangles[firsts, :1]
        self.scores, self.counting = _scores(), np.arange(max(len(indices), self.caches.size), dtype=np.int32)

    def run(self) -> Array:
        emitted = []
        active = np.arange(len(self.ends))
        while len(active):
            centres, active = self.choose_centres(active)
            if len(centres):
                emitted.append(self.emit_fans(centres))
        order = np.concatenate(emitted)
        return order.take(stable_order(self.lanes.take(order)))

    def choose_centres(self, active: Array) -> tuple[Array, Array]:
        """Each lane's next vertex, and the lanes that are not finished."""
        cached = rows(self.caches, active)
        states = self.remaining.take(cached) * AGES
        states -= self.entered.take(cached)
        states += self.clocks.take(active)[:, None]
        scores = self.scores.take(states, mode="clip")
        best = scores.argmax(axis=1)
        best += self.counting[:scores.size:CACHE_SIZE]
        centres = cached.take(best)
        [stuck] = (scores.take(best) == 0).nonzero()
        if len(stuck):
            centres[stuck] = found = self.restart(active.take(stuck))
            if found.min() < 0:
                centres, active = centres[centres >= 0], active[self.cursors.take(active) < self.ends.take(active)]
        return centres, active

    def restart(self, lanes: Array) -> Array:
        """A vertex of each lane's next triangle that is still to come, or -1 if none is within sight."""
        cursors, last = self.cursors.take(lanes), self.ends.take(lanes) - 1
        sight = max(LOOK_AHEAD // len(lanes), 16)
        ahead = np.minimum(cursors[:, None] + np.arange(sight), last[:, None])
        triangles = cursors + self.done.take(ahead).argmin(axis=1)
        nothing = self.done.take(triangles)
        self.cursors[lanes] = triangles + nothing * sight
        corners = rows(self.triangles, triangles)
        loneliest: Array = corners.take(self.remaining.take(corners).argmin(axis=1) + self.counting[:corners.size:3])
        loneliest[nothing] = -1
        return loneliest

    def emit_fans(self, centres: Array) -> Array:
        fans: Array = self.fans.take(ranges(self.fan_starts.take(centres), self.valences.take(centres)))
        fans = fans.compress(~self.done.take(fans))
        self.done[fans] = True
        vertices = rows(self.triangles, fans).ravel().astype(np.intp)
        np.subtract.at(self.remaining, vertices, np.int32(1))

        lanes = self.lanes.take(fans)
        clocks, places = self.clocks.take(lanes).repeat(3), self.counting[:len(vertices)]
        self.marks[vertices[::-1]] = places[::-1]
        [missed] = ((self.marks.take(vertices) == places)
                    & (clocks - self.entered.take(vertices) > CACHE_SIZE)).nonzero()
        vertices, lanes = vertices.take(missed), lanes.take(missed // 3).astype(np.intp)
        times = clocks.take(missed) + places[:len(lanes)] - lanes.searchsorted(lanes)
        self.entered[vertices] = times
        self.caches.put(lanes * CACHE_SIZE + times % CACHE_SIZE, vertices)
        self.clocks[lanes] = times + 1
        return fans
