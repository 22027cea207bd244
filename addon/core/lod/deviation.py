"""Measures how far a simplified surface is from the full one, as a length that includes what shading shows.

The full surface is sampled at every seam vertex and at the middle of every triangle. Each sample stays with its
nearest simplified triangle, so errors never add up unseen. A sample's error is the largest of its distance, how far
its texture slides, and how differently it moves. A wrong normal, colour or chart counts as the width of the patch
that has it, or as less if the difference is faint.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_numbers, scattered, stable_order, starts_of
from .distances import least, length, normalized, pairs
from .surfaces import PLAIN_TURN, Surfaces

MOST_SAMPLES = 8  # that a triangle carries on to the next limit


class Fans(NamedTuple):
    """Sets of triangles, one after the other."""

    triangles: Array  # (n, 3) vertices
    charts: Array  # (n,) that each had at first
    starts: Array  # (fans + 1,)


class Samples:
    def __init__(self, surfaces: Surfaces, live: Array) -> None:
        """`live` are the numbers of the triangles that count."""
        triangles = rows(surfaces.triangles, live)
        faces, users = surfaces.faces(triangles), np.full(len(surfaces.seams), -1)
        users[surfaces.seams.take(triangles.ravel())] = np.arange(triangles.size)
        users = users[users >= 0]
        vertices = triangles.ravel().take(users)
        self._surfaces = surfaces
        self._values = np.vstack([surfaces.positions.take(surfaces.points, axis=1), surfaces.shades, surfaces.slips,
                                  surfaces.motions])
        self._cuts = np.cumsum([3, 3, len(surfaces.shades) - 3, len(surfaces.slips)])
        middles = sum(self._values.take(column, axis=1) for column in triangles.T) / np.float32(3)
        self._own = np.hstack([middles, self._values.take(vertices, axis=1)])
        self._own[3:6] = normalized(self._own[3:6])
        self._charts = surfaces.charts.take(np.append(triangles[:, 0], vertices))
        self._patches = np.pad([faces.areas, faces.widths], ((0, 0), (0, len(vertices))))
        self._lasts: Array = np.zeros(len(self._charts), np.float32)  # each one's latest error
        self.hosts = np.append(live, live.take(users // 3))  # each one's triangle

    def errors(self, samples: Array, sets: Array, fans: Fans, limit: float) -> tuple[Array, Array]:
        """Each fan's error over the samples whose `sets` name it, and each sample's place in `fans.triangles`."""
        faces, charts = self._surfaces.faces(fans.triangles), self._surfaces.charts.take(fans.triangles.T)
        is_torn = (charts[1:] != charts[0]).any(axis=0)
        charts = np.where(is_torn, -1, charts[0])
        own, (counts, tried) = self._own.take(samples, axis=1), pairs(sets, fans.starts)
        squares = faces.squares(tried, own[:3].repeat(counts, axis=1))
        is_foreign = charts.take(tried) != self._charts.take(samples).repeat(counts)
        best = least(squares + is_foreign * np.float32(limit**2), counts)
        hosts, is_foreign = tried.take(best), is_foreign.take(best)
        second, third = faces.weights(hosts, own[:3])
        a, b, c = (self._values.take(column, axis=1) for column in rows(fans.triangles, hosts).T)
        found = a + (b - a) * second + (c - a) * third
        found[3:6] = normalized(found[3:6])
        distance, turn, tint, slip, motion = map(length, np.split(found - own, self._cuts))
        strength = np.where(is_foreign, 1, np.minimum((turn / PLAIN_TURN) ** 2 + tint**2, 1))
        areas, widths = self._patches.take(samples, axis=1) * strength
        areas = np.where(is_torn, faces.areas, np.bincount(hosts, areas, len(charts)))
        errors = np.maximum.reduceat(2 * areas / faces.spans, fans.starts[:-1])
        own = np.max([distance, slip * ~is_foreign, motion, widths], axis=0)
        self._lasts[samples] = own
        return np.maximum(errors, _largest(own, sets, len(errors))), hosts

    def thin(self, is_live: Array, limit: float) -> None:
        """Leaves each live triangle its most telling samples: the worst, the largest, and some by chance."""
        counts, areas = np.bincount(self.hosts), np.bincount(self.hosts, self._patches[0])
        worth = (np.minimum(self._lasts / limit, 1) + self._patches[0] / (areas + 1e-30).take(self.hosts)
                 + scattered(len(self.hosts)))
        order = stable_order(self.hosts * 1024 + 1023 - (worth * 340).astype(int))
        hosts = self.hosts.take(order)
        kept = order[(np.arange(len(order)) - starts_of(counts).take(hosts) < MOST_SAMPLES) & is_live.take(hosts)]
        self.hosts, self._charts, self._lasts = self.hosts.take(kept), self._charts.take(kept), self._lasts.take(kept)
        self._own, self._patches = self._own.take(kept, axis=1), self._patches.take(kept, axis=1)
        left = np.bincount(self.hosts, self._patches[0], len(areas))
        self._patches[0] *= np.minimum(areas / (left + 1e-30), counts / MOST_SAMPLES).clip(1).take(self.hosts)


def overreach(surfaces: Surfaces, old: Fans, new: Fans) -> Array:
    """How far the edges at the first corners of new fans lie from the same chart in the old ones.

    Samples of the full surface cannot see that a hole or a notch was covered.
    """
    sets, (a, b, c) = run_numbers(new.starts), surfaces.points.take(new.triangles).T
    middles = surfaces.positions.take(np.column_stack([b, c]).ravel(), axis=1)
    middles = (middles + surfaces.positions.take(a.repeat(2), axis=1)) / 2
    counts, tried = pairs(sets.repeat(2), old.starts)
    items = np.arange(len(counts)).repeat(counts)
    is_own = old.charts.take(tried) == new.charts.take(items // 2)
    items = items[is_own]
    squares = surfaces.faces(old.triangles).squares(tried[is_own], middles.take(items, axis=1))
    found: Array = np.maximum.reduceat(squares.take(least(squares, np.bincount(items))), 2 * new.starts[:-1])
    return np.sqrt(found)


def _largest(values: Array, sets: Array, count: int) -> Array:
    """For ascending `sets`, some of which may be empty."""
    found, starts = np.zeros(count), np.flatnonzero(np.diff(sets, prepend=-1))
    found[sets.take(starts)] = np.maximum.reduceat(values, starts)
    return found
