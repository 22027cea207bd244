"""Finds faces that lie just over others, as a poster on a wall or one floor tile on the rim of another.

Triangles are sorted into grids by size. Each is probed at its middle and near its corners, and a probe meets the
triangles of its own size or larger that share its cell and face along the same axis.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, dot, first_equal_row, in_parallel, ranges, rows, scattered, spans, unit

TOUCHING = 4e-6  # metres; a smaller gap is the rounding of the source's own floats
PARALLEL = 0.998  # the least cosine between two layers
AXIS_SLACK = 0.1  # a normal within that angle may have another largest component, by up to this much
PROBES = np.array([(1 / 3, 1 / 3, 1 / 3), (0.96, 0.02, 0.02), (0.02, 0.96, 0.02), (0.02, 0.02, 0.96)])
MOST_FACES, MOST_HOSTS = 1 << 18, 1 << 15
MOST_MET = 128  # in one cell; each probe meets another run of them
PROBES_AT_ONCE = 1 << 12
GROUP_BITS = np.uint64((1 << 22) - 1)
PRIMES = np.array([0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xC2B2AE3D27D4EB4F, 0xA0761D6478BD642F], np.uint64)


class ClosePairs(NamedTuple):
    probed: Array  # triangles
    hosts: Array  # the triangle that each lies over or under
    gaps: Array  # along the host's normal, so negative under it
    normals: Array  # (pairs, 3) the hosts'

    def only(self, chosen: Array) -> "ClosePairs":
        return ClosePairs(*(each[chosen] for each in self))


def worth_of(areas: Array, groups: Array) -> Array:
    """Ranks faces for a level that has too many to try: by area, but a poster before one cell of a terrain."""
    firsts = first_equal_row(groups)
    return np.asarray(np.nan_to_num(areas) / np.sqrt(np.minimum(np.bincount(firsts).take(firsts), 1024)))


def least_worth(worths: Array, most: int = MOST_FACES) -> float:
    """Returns the lowest worth that no more than `most` faces reach."""
    return float(np.partition(worths, -most)[-most]) * 1.0001 if len(worths) > most else 0.0


def close_faces(corners: Array, groups: Array, two_sided: Array, reach: float) -> ClosePairs:
    """Pairs (n, 3, 3) triangles of different `groups` that overlap with a gap of at most `reach`.

    Only those of most worth are hosts, and the others are probed only in the middle. Faces that look opposite ways are
    a pair if one is `two_sided`, unless they touch.
    """
    a, b, c = corners.swapaxes(0, 1)
    worths = worth_of(np.linalg.norm(normals := np.cross(b - a, c - a), axis=1), groups)
    normals, is_large = unit(normals), (worths > 0) & (worths >= least_worth(worths, MOST_HOSTS))
    low, high = np.minimum(np.minimum(a, b), c) - reach, np.maximum(np.maximum(a, b), c) + reach
    scales = np.frexp((high - low).max(axis=1))[1]
    large, groups = np.flatnonzero(is_large), groups.astype(np.uint64) & GROUP_BITS
    probed = np.concatenate([np.arange(len(corners)), np.tile(large, 3)])
    points = np.concatenate([(a + b + c) / 3, *(weights @ rows(corners, large) for weights in PROBES[1:])])
    order = scales.take(probed).argsort(kind="stable")
    probed, points = probed.take(order), points.T.take(order, axis=1)
    axes, probe_scales, probe_groups = (each.take(probed) for each in (abs(normals).argmax(axis=1), scales, groups))

    def at_scale(scale: int) -> list[tuple[Array, Array, Array]]:
        hosts, count = large[scales.take(large) == scale], probe_scales.searchsorted(scale, "right")
        entries, keys = _entries(rows(low, hosts) / 2.0**scale, rows(high, hosts) / 2.0**scale, rows(normals, hosts))
        asked = _cell_keys(np.floor(points[:, :count] / 2.0**scale), axes[:count]) | probe_groups[:count]
        plane, *sides = _planes(rows(corners, hosts), rows(normals, hosts))
        found = []
        for probes, met in _meetings(asked, keys | groups.take(hosts).take(entries), entries):
            near = np.flatnonzero(abs(_heights(points, probes, plane, met)) <= reach)
            for side in sides:
                probes, met = probes.take(near), met.take(near)
                near = np.flatnonzero(_heights(points, probes, side, met) >= 0)
            probes, met = probes.take(near), met.take(near)
            found.append((probed.take(probes), hosts.take(met), _heights(points, probes, plane, met)))
        return found

    found = in_parallel(at_scale, distinct(scales.take(large)).tolist())
    own, met, gaps = map(np.concatenate, zip((large[:0], large[:0], np.empty(0)), *chain.from_iterable(found)))
    cosines = dot(rows(normals, own), rows(normals, met))
    is_layer = np.where(two_sided.take(own) | two_sided.take(met), abs(cosines), cosines) > PARALLEL
    is_contact = (cosines < 0) & (abs(gaps) <= TOUCHING)
    return ClosePairs(own, met, gaps, rows(normals, met)).only(is_layer & ~is_contact)


def closing(pairs: ClosePairs, before: Array, after: Array) -> Array:
    """Returns by how much each gap can have narrowed, now that the (n, 3, 3) corners have moved."""
    toward = pairs.normals * np.where(pairs.gaps < 0, -1, 1)[:, None]
    own, host = (dot(rows(after, each) - rows(before, each), toward[:, None]) for each in (pairs.probed, pairs.hosts))
    return np.asarray(host.max(axis=1) - own.min(axis=1))


def _cell_keys(cells: Array, axes: Array) -> Array:
    keys = axes.astype(np.uint64) * PRIMES[3]
    for column, prime in zip(cells.astype(np.int64).view(np.uint64), PRIMES):
        keys += column * prime
    return keys & ~GROUP_BITS


def _entries(low: Array, high: Array, normals: Array) -> tuple[Array, Array]:
    """Lists each host in every cell that its box reaches, for every axis that it may face along. Cells are 1 wide."""
    sizes = abs(normals)
    own, axes = np.nonzero(sizes >= sizes.max(axis=1, keepdims=True) - AXIS_SLACK)
    first, last = (np.floor(rows(side, own)) for side in (low, high))
    steps = np.indices((2, 2, 2)).reshape(3, -1).T
    entries, corners = np.nonzero(((last > first)[:, None] >= steps).all(axis=2))
    return own.take(entries), _cell_keys((rows(first, entries) + rows(steps, corners)).T, axes.take(entries))


def _meetings(asked: Array, keys: Array, entries: Array) -> Iterator[tuple[Array, Array]]:
    """Yields places in `asked`, each with the `entries` whose keys have its cell but another group."""
    shift = np.uint64(64 - min(len(keys).bit_length() + 3, 26))
    is_taken = np.zeros(1 << 64 - int(shift), bool)
    is_taken[keys >> shift] = True
    hopeful, order = np.flatnonzero(is_taken[asked >> shift]), keys.argsort()
    hopeful, keys = hopeful.take(asked.take(hopeful).argsort()), keys.take(order)  # sorted queries are far quicker
    entries = entries.take(order)
    for some in map(hopeful.__getitem__, spans(len(hopeful), PROBES_AT_ONCE)):
        own = asked.take(some)
        starts = np.append(keys.searchsorted(own & ~GROUP_BITS), keys.searchsorted(own, "right"))
        counts = np.append(keys.searchsorted(own), keys.searchsorted(own | GROUP_BITS, "right")) - starts
        met = np.minimum(counts, MOST_MET)
        starts += (scattered(len(starts)) * (counts - met + 1)).astype(int)
        yield np.tile(some, 2).repeat(met), entries.take(ranges(starts, met))


def _planes(corners: Array, normals: Array) -> list[Array]:
    """Returns (4, n) for each triangle's own plane, and then for an upright one through each edge, facing inwards."""
    a, b, c = corners.swapaxes(0, 1)
    return [np.vstack([normal.T, -dot(normal, through)]) for normal, through in (
        (normals, a), *((np.cross(normals, end - start), start) for start, end in ((a, b), (b, c), (c, a))))]


def _heights(points: Array, probes: Array, planes: Array, hosts: Array) -> Array:
    heights: Array = planes[3].take(hosts)
    for column, factors in zip(points, planes):
        heights += column.take(probes) * factors.take(hosts)
    return heights
