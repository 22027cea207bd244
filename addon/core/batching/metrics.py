"""Works out what drawing costs a GPU, without one: vertex shading, vertex fetch and overdraw."""

from dataclasses import dataclass

import numpy as np

from ..arrays import (
    Array,
    distinct,
    first_equal,
    in_parallel,
    joined,
    ranges,
    rows,
    run_bounds,
    scattered,
    slices,
    spans,
    stable_order,
    starts_of,
)
from ..mesh.vertex_cache import CACHE_SIZE
from ..visibility.raster import Fragments

WINDOW = 128  # triangles that are measured at a stretch
WARM_UP = 64  # triangles before a window that only fill the caches
WINDOWS = 512  # a longer sequence is sampled
VERTICES_PER_LINE = 2  # 32 bytes of position, normal and UV in lines of 64
CACHED_LINES = 32
TRIANGLES_AT_ONCE = 1 << 14


@dataclass
class Draws:
    """Holds draw calls as runs in a sequence of the world's triangles."""

    sequence: Array
    starts: Array  # (draws + 1,)

    def only(self, numbers: Array) -> "Draws":
        counts = np.diff(self.starts)[numbers]
        return Draws(self.sequence.take(ranges(self.starts[numbers], counts)), starts_of(counts))

    def replace(self, numbers: Array, sequence: Array) -> None:
        """Gives some draws a new order. `sequence` is a reordering of `only(numbers).sequence`."""
        self.sequence[ranges(self.starts[numbers], np.diff(self.starts)[numbers])] = sequence

    def places(self, triangles: Array, triangle_count: int) -> Array:
        """Returns the place of each of these triangles in the sequence, or -1 for one that is not drawn."""
        places = np.full(triangle_count, -1, np.int32)
        places[self.sequence] = np.arange(len(self.sequence), dtype=np.int32)
        return places.take(triangles)

    def drawn(self, fragments: Fragments, triangle_count: int) -> tuple[Fragments, Array]:
        """Returns the fragments whose triangles are in the sequence, and the place of each there."""
        places = self.places(fragments.triangles, triangle_count)
        return fragments.only(places >= 0), places[places >= 0]

    def numbers(self, places: Array) -> Array:
        """Returns the draw that holds each of these places."""
        return self.starts.searchsorted(places, "right") - 1


def draw_bounds(positions: Array, triangles: Array, draws: Draws) -> Array:
    """Returns the (draws, 2, 3) bounding boxes of the draws."""
    def measure(some: slice) -> Array:
        starts = cuts[some.start:some.stop + 1]
        points = rows(positions, rows(triangles, draws.sequence[starts[0]:starts[-1]]).ravel())
        return np.stack(run_bounds(points, (starts - starts[0]) * 3), axis=1)

    cuts = distinct(draws.starts, np.arange(0, len(draws.sequence), TRIANGLES_AT_ONCE))
    pieces = np.concatenate([np.empty((0, 2, 3)), *in_parallel(measure, slices(cuts, TRIANGLES_AT_ONCE))])
    return joined(pieces, cuts.searchsorted(draws.starts))


def centre_distances(boxes: Array, eye: Array) -> Array:
    """Returns the distance from the eye to each box's centre. Engines draw opaque things nearest first."""
    distances: Array = np.linalg.norm(boxes.mean(axis=1) - eye, axis=1)
    return distances


def draw_ranks(distances: Array) -> Array:
    """Returns each draw's rank in the engine's order, given its `centre_distances`."""
    return distances.argsort(kind="stable").argsort()


def depth_keys(pixels: Array, depths: Array) -> Array:
    """Returns keys that order the fragments of a pixel by depth.

    The keys fall from each pixel to the next, so one running minimum makes the depth test for all pixels.
    """
    keys: Array = -pixels << 32 | depths.astype(np.float32).view(np.int32)
    return keys


def passing(pixels: Array, depths: Array, times: Array) -> Array:
    """Returns a mask of the fragments that pass the depth test, by being nearer than all earlier ones there."""
    order = stable_order(times)
    order = order.take(stable_order(pixels.take(order)))
    keys = depth_keys(pixels.take(order), depths.take(order))
    passed = np.ones(len(order), bool)
    passed[order[1:]] = keys[1:] < np.minimum.accumulate(keys)[:-1]
    return passed


def overdraw(counts: Array) -> float | None:
    """Returns the mean number of shaded fragments in the covered pixels, which is 1 at best."""
    return float(counts.sum() / np.count_nonzero(counts)) if counts.any() else None


def sample_windows(count: int) -> Array:
    """Returns (windows, WARM_UP + WINDOW) places, evenly spread over a sequence. A place outside it is -1."""
    blocks = -(-count // WINDOW)
    chosen = np.arange(blocks)
    if blocks > WINDOWS:  # one from each stretch
        chosen = ((np.arange(WINDOWS) + scattered(WINDOWS)) * (blocks / WINDOWS)).astype(int)
    places: Array = chosen[:, None] * WINDOW + np.arange(-WARM_UP, WINDOW)
    places[(places < 0) | (places >= count)] = -1
    return places


def vertex_costs(windows: Array, draw_numbers: Array) -> tuple[float, float] | None:
    """Returns the mean number of vertices that a triangle shades (ACMR), and that it fetches from memory.

    `windows` is (windows, WARM_UP + WINDOW, 3) vertex indices at the places that `sample_windows` gave, and
    `draw_numbers` is each triangle's draw call, or -1 to leave it out. Every draw starts with empty caches.
    """
    def within_draw(numbers: Array) -> Array:
        keys: Array = draw_numbers[:, :, None].astype(np.int64) << 32 | numbers
        return keys.reshape(len(windows), -1)

    counted = np.count_nonzero(draw_numbers[:, WARM_UP:] >= 0)
    if not counted:
        return None
    shaded = _fifo_misses(within_draw(windows), CACHE_SIZE)
    fetched = _fifo_misses(np.where(shaded, within_draw(windows // VERTICES_PER_LINE), -1), CACHED_LINES)
    return (float(np.count_nonzero(shaded[:, 3 * WARM_UP:]) / counted),
            float(np.count_nonzero(fetched[:, 3 * WARM_UP:]) * VERTICES_PER_LINE / counted))


def _fifo_misses(keys: Array, size: int) -> Array:
    """Returns a mask of the (lanes, steps) keys that miss their lane's FIFO cache. A negative key is skipped."""
    def numbered(lanes: slice) -> Array:
        apart = keys[lanes] * len(keys) + np.arange(len(keys))[lanes, None]
        return first_equal(apart.ravel().view(np.uint64)) + np.int32(lanes.start * keys.shape[1])

    numbers = np.concatenate([numbered(lanes) for lanes in spans(len(keys), 32)])  # small tables stay in the cache
    entered = np.where(keys.ravel() < 0, np.int32(np.iinfo(np.int32).max), np.int32(-size - 1))
    clocks = np.zeros(len(keys), np.int32)
    misses = np.empty(keys.T.shape, bool)
    for step, number in enumerate(np.ascontiguousarray(numbers.reshape(keys.shape).T)):
        times = entered.take(number)
        missed = misses[step] = clocks - times > size
        entered[number] = np.where(missed, clocks, times)
        clocks += missed
    return misses.T
