"""Small numpy idioms that the algorithms share."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

Array = NDArray[Any]


def starts_of(counts: Array) -> Array:
    """Returns the (n + 1,) offsets of consecutive runs with these lengths. The last is the total."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def ranges(starts: Array, counts: Array) -> Array:
    """Returns `arange(start, start + count)` for each pair, concatenated."""
    ends = counts.cumsum()
    shifts: Array = (starts - ends + counts).repeat(counts)
    shifts += np.arange(len(shifts))
    return shifts


def run_starts(*columns: Array) -> Array:
    """Returns the (runs + 1,) offsets of the runs in which every column is constant. The last is the length."""
    changes = np.zeros(len(columns[0]) + 1, bool)
    changes[0] = changes[-1] = True
    for column in columns:
        changes[1:-1] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)


def distinct(*arrays: Array) -> Array:
    """Returns the arrays' values, sorted and each once. From numpy 2.3 on, `unique` hashes, which is far slower."""
    values = np.sort(np.concatenate(arrays))
    return values.take(run_starts(values)[:-1])


def run_numbers(starts: Array) -> Array:
    """Returns for each item the number of its run."""
    return np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))


def renumbered(labels: Array) -> Array:
    """Renumbers small non-negative integers from 0 with no gaps, and keeps their order."""
    numbers: Array = ((np.bincount(labels) > 0).cumsum() - 1).take(labels)
    return numbers


def sums(numbers: Array, values: Array, count: int) -> Array:
    """Adds up the (n, k) values that have the same number, and returns (count, k) sums."""
    return np.stack([np.bincount(numbers, column, count) for column in values.T], axis=1)


def stable_order(keys: Array) -> Array:
    """Returns a stable argsort of non-negative integers. It sorts values, which is faster than numpy's argsort."""
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(len(keys))
    bits, key_bits = len(keys).bit_length(), int(keys.max()).bit_length()
    if key_bits <= 16:  # for these, numpy has a radix sort
        return keys.astype(np.uint16).argsort(kind="stable")
    if key_bits + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def first_equal(keys: Array) -> Array:
    """Returns for each uint64 key the index of the first equal one.

    It fills a hash table in rounds, which takes linear time.
    """
    firsts = np.empty(len(keys), np.int32)
    pending = np.arange(len(keys), dtype=np.int32)
    scrambled = keys
    while len(pending):
        bits = len(pending).bit_length() + 1
        scrambled = scrambled * np.uint64(0x9E3779B97F4A7C15)
        buckets = (scrambled >> np.uint64(64 - bits)).view(np.int64)
        table = np.empty(1 << bits, np.int32)
        table[buckets[::-1]] = np.arange(len(pending) - 1, -1, -1, dtype=np.int32)
        winners = table.take(buckets)
        firsts[pending] = pending.take(winners)
        lost = scrambled.take(winners) != scrambled
        pending, scrambled = pending[lost], scrambled[lost]
    return firsts


def rows(array: Array, indices: Array) -> Array:
    """Returns `array[indices]`. For short rows, `take` is several times as fast as indexing."""
    taken: Array = array.take(indices, axis=0)
    return taken


def bounds(points: Array) -> tuple[Array, Array]:
    """Returns the lowest and highest corner of (n, 3) points. Reducing each column is far faster than `axis=0`."""
    return np.array([column.min() for column in points.T]), np.array([column.max() for column in points.T])


def run_bounds(points: Array, starts: Array) -> tuple[Array, Array]:
    """Returns the lowest and highest corner of each run of (n, 3) points. No run may be empty."""
    low, high = (np.stack([extreme.reduceat(column, starts[:-1]) for column in points.T], axis=1)
                 for extreme in (np.minimum, np.maximum))
    return low, high


def joined(boxes: Array, starts: Array) -> Array:
    """Returns the box around each run of (n, 2, 3) boxes. No run may be empty."""
    return np.stack([np.minimum.reduceat(boxes[:, 0], starts[:-1]), np.maximum.reduceat(boxes[:, 1], starts[:-1])], 1)


def slices(starts: Array, size: int) -> list[slice]:
    """Gathers consecutive runs into slices of about `size` items, so that work stays in the processor's cache."""
    cuts = run_starts(starts[:-1] // size).tolist()
    return [slice(low, high) for low, high in pairwise(cuts)]


def spans(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def scattered(count: int) -> Array:
    """Returns the golden-ratio sequence in 0..1. Any run of it is evenly spread, and it aliases with no pattern."""
    turns = np.arange(count) * ((5**0.5 - 1) / 2)
    return np.asarray(turns - np.floor(turns))


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Maps a function on threads, which numpy lets run side by side. No thread outlives the call."""
    items = list(items)
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))


def first_equal_row(*columns: Array) -> Array:
    """Puts these arrays side by side, and returns for each row the index of the first equal row."""
    return first_equal(row_hashes(*columns))


def row_hashes(*columns: Array) -> Array:
    """Puts these (n,) or (n, k) arrays side by side, and returns a 64-bit hash of each row."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for array in columns:
        for column in array.T if array.ndim > 1 else [array]:
            hashes ^= (column.astype(np.float64) + 0.0).view(np.uint64)
            for _ in range(2):
                hashes ^= hashes >> np.uint64(32)
                hashes *= np.uint64(0xD6E8FEB86659FD93)
    return hashes


def components(count: int, a: Array, b: Array) -> Array:
    """Labels the connected components of a graph of `count` nodes, whose edges join each `a` to its `b`.

    Components are numbered in the order of their first nodes.
    """
    roots = np.arange(count)
    while len(a):
        roots[np.maximum(a, b)] = np.minimum(a, b)
        while not np.array_equal(above := roots.take(roots), roots):
            roots = above
        a, b = roots.take(a), roots.take(b)
        a, b = a[a != b], b[a != b]
    numbers: Array = (np.cumsum(roots == np.arange(count), dtype=np.int64) - 1).take(roots)
    return numbers


def unit(vectors: Array) -> Array:
    result: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return result


def dot(a: Array, b: Array) -> Array:
    products: Array = np.einsum("...i,...i->...", a, b)
    return products


def morton_codes(points: Array, starts: Array, bits: int = 10) -> Array:
    """Returns each point's Morton code within the cube around its run, with `bits` for each axis."""
    low, high = run_bounds(points, starts)
    counts = np.diff(starts)
    scale = ((2**bits - 1) / np.maximum((high - low).max(axis=1), 1e-30)).repeat(counts)
    spread = sum((np.arange(2**bits) >> bit & 1) << 3 * bit for bit in range(bits))
    codes = np.zeros(len(points), np.int64)
    for axis in range(3):
        codes |= np.take(spread, ((points[:, axis] - low[:, axis].repeat(counts)) * scale).astype(np.int32)) << axis
    return codes
