"""Assigns triangles to batches that are under the vertex cap, compact in space, and need the fewest draw calls.

A draw call is one material in one batch. So each material is first divided alone, into as few pieces as the
cap allows, and only then are pieces that fit put together.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays import Array, bounds, in_parallel, ranges, rows, run_starts, slices, stable_order
from ..mesh.geometry import centroids
from ..mesh.placing import World
from ..mesh.vertex_order import FirstUse

NO_GROUP = -1
TRIANGLES_AT_ONCE = 1 << 15

# float32 holds a position 4 km from its batch's origin to a quarter of a millimetre. Larger objects may
# lie further out: as far as keeps the error under a thousandth of their size.
REACH = 4096.0
REACH_PER_SIZE = 16384.0


@dataclass
class _Chunk:
    triangles: Array
    vertex_count: int
    low: Array  # the box in which the batch's origin must lie to keep positions precise
    high: Array


@dataclass
class _Units:
    """Describes the runs of triangles that stay together. `centres` is (n, 3), and the other arrays are (n,)."""

    starts: Array
    counts: Array
    vertex_counts: Array
    centres: Array
    reaches: Array
    cut: Array  # whether it is only a part of its source


def plan_batches(world: World, groups: Array, cap: int) -> list[Array]:
    """Returns each batch's triangles, by material and then in the world's order.

    `groups` has a number for each triangle, and only triangles of one group share a batch.
    """
    starts = run_starts(world.owners, world.materials, groups)
    firsts, counts = starts[:-1], np.diff(starts)
    wanted = groups[firsts] != NO_GROUP
    firsts, counts = firsts[wanted], counts[wanted]
    if not len(firsts):
        return []
    order = np.lexsort((world.materials[firsts], groups[firsts]))
    firsts, counts = firsts[order], counts[order]
    planner = _Planner(world, cap)
    cuts = run_starts(groups[firsts])
    return [batch for low, high in pairwise(cuts)
            for batch in planner.divide_group(ranges(firsts[low:high], counts[low:high]))]


class _Planner:
    def __init__(self, world: World, cap: int) -> None:
        self.world, self.cap = world, cap
        self.first_use = FirstUse(len(world.positions))
        low, high = world.placement_bounds
        self.centres = (low + high) / 2
        self.reaches = np.maximum((high - low).max(axis=1) * REACH_PER_SIZE, REACH)

    def divide_group(self, triangles: Array) -> list[Array]:
        if self.could_fit(triangles) and self.fits(self.chunk(triangles)):
            return [triangles]
        by_material = np.split(triangles, run_starts(self.world.materials.take(triangles))[1:-1])
        run = in_parallel if len(triangles) > TRIANGLES_AT_ONCE * len(by_material) else map  # small jobs only contend
        divided = run(lambda some: self.pack(self.divide(some)), by_material)
        chunks = [chunk for of_material in divided for chunk in of_material]
        batches = [chunk.triangles for chunk in self.pack(chunks)]
        return [batch[stable_order(self.world.materials.take(batch))] for batch in batches]

    def could_fit(self, triangles: Array) -> bool:
        """Returns false if the first triangles are over the cap already. That spares counting a large group."""
        return len(triangles) <= 2 * self.cap or self.vertex_count(triangles[:2 * self.cap]) <= self.cap

    def vertex_count(self, triangles: Array) -> int:
        return self.first_use.count(rows(self.world.triangles, triangles))

    def chunk(self, triangles: Array) -> _Chunk:
        owners = self.world.owners.take(triangles)
        owners = owners[run_starts(owners)[:-1]]
        return _Chunk(triangles, self.vertex_count(triangles), *_origin_box(self.centres[owners], self.reaches[owners]))

    def fits(self, chunk: _Chunk) -> bool:
        return chunk.vertex_count <= self.cap and bool((chunk.low <= chunk.high).all())

    def divide(self, triangles: Array) -> list[_Chunk]:
        """Cuts one material into chunks by halving in space. Only a source that is over the cap itself is cut."""
        if self.could_fit(triangles) and self.fits(whole := self.chunk(triangles)):
            return [whole]
        units = self.units(triangles)
        chunks = []
        pending = [np.arange(len(units.starts))]
        while pending:
            members = pending.pop()
            centres, weights = rows(units.centres, members), units.vertex_counts.take(members)
            total = int(weights.sum())
            if total <= self.cap:
                low, high = _origin_box(centres, units.reaches.take(members))
                if (low > high).any():
                    pending += _split_in_space(members, centres)
                    continue
                in_order = np.sort(members)
                chosen = triangles.take(ranges(units.starts[in_order], units.counts[in_order]))
                if units.cut.take(members).any():
                    total = self.vertex_count(chosen)  # with the vertices that the cuts double
                if total <= self.cap:
                    chunks.append(_Chunk(chosen, total, low, high))
                    continue
            pending += _split_by_weight(members, centres, weights, -(-total // self.cap))
        return chunks

    def units(self, triangles: Array) -> _Units:
        """Cuts triangles into units: each source stays whole, unless it is over the cap and becomes short runs."""
        owners = self.world.owners.take(triangles)
        sources = run_starts(owners)
        seen = np.zeros(3 * len(triangles) + 1, np.int32)  # before each index, the number of distinct vertices
        for some in slices(sources, TRIANGLES_AT_ONCE):
            first, last = sources[some.start], sources[some.stop]
            firsts = self.first_use.firsts(rows(self.world.triangles, triangles[first:last]).ravel())
            seen[3 * first + 1:3 * last + 1] = firsts.cumsum(dtype=np.int32) + seen[3 * first]
        oversized = np.diff(seen[sources * 3]) > self.cap
        # Short enough to fill a batch to within about 1%, and even, so that the halves of a quad stay together.
        length = 2 * max(1, min(self.cap // 512, 32)) if self.cap >= 6 else 1
        per_source = np.where(oversized, -(-np.diff(sources) // length), 1)
        starts = sources[:-1].repeat(per_source) + ranges(np.zeros_like(per_source), per_source) * length
        centres = self.centres[owners[starts]]
        cut = oversized.repeat(per_source)
        centres[cut] = centroids(self.world.positions, rows(self.world.triangles, triangles[starts[cut]]))
        return _Units(starts, np.diff(starts, append=len(triangles)), np.diff(seen[starts * 3], append=seen[-1]),
                      centres, self.reaches[owners[starts]], cut)

    def pack(self, chunks: list[_Chunk]) -> list[_Chunk]:
        """Packs chunks into batches, the largest first. Each joins the nearest batch that has room for it."""
        chunks = sorted(chunks, key=lambda chunk: -chunk.vertex_count)
        counts = np.zeros(len(chunks), int)
        lows, highs = np.zeros((2, len(chunks), 3))
        members: list[list[Array]] = []
        first_open = 0
        for chunk in chunks:
            while first_open < len(members) and counts[first_open] + chunks[-1].vertex_count > self.cap:
                first_open += 1
            roomy = first_open + np.flatnonzero(counts[first_open:len(members)] + chunk.vertex_count <= self.cap)
            slack = np.minimum(highs[roomy], chunk.high) - np.maximum(lows[roomy], chunk.low)
            if len(roomy) and slack.min(axis=1).max() >= 0:
                target = roomy[slack.min(axis=1).argmax()]
                lows[target], highs[target] = np.maximum(lows[target], chunk.low), np.minimum(highs[target], chunk.high)
            else:
                target = len(members)
                lows[target], highs[target] = chunk.low, chunk.high
                members.append([])
            counts[target] += chunk.vertex_count
            members[target].append(chunk.triangles)
        return [_Chunk(np.concatenate(triangles), int(counts[target]), lows[target], highs[target])
                for target, triangles in enumerate(members)]


def _origin_box(centres: Array, reaches: Array) -> tuple[Array, Array]:
    """Returns the box in which a batch's origin is within reach of all these centres. It may be empty."""
    return bounds(centres - reaches[:, None])[1], bounds(centres + reaches[:, None])[0]


def _along_longest_axis(centres: Array) -> Array:
    low, high = bounds(centres)
    return centres[:, np.argmax(high - low)]


def _split_in_space(members: Array, centres: Array) -> list[Array]:
    along = _along_longest_axis(centres)
    near = along <= (along.min() + along.max()) / 2
    return [members[~near], members[near]]


def _split_by_weight(members: Array, centres: Array, weights: Array, chunks: int) -> list[Array]:
    """Splits members in two, at a weight that lets the parts divide further into `chunks` equal ones."""
    along = _along_longest_axis(centres)
    order = stable_order(((along - along.min()) * (2**30 / max(np.ptp(along), 1e-30))).astype(np.int64))
    sums = weights[order].cumsum()
    cut = int(np.abs(sums[:-1] - sums[-1] * (chunks // 2) / chunks).argmin()) + 1
    return [members[order[cut:]], members[order[:cut]]]
