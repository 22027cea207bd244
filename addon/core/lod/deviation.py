"""Measures how far a simplified surface is from the full one, as a length that includes what shading shows.

The full surface is sampled at every seam vertex and at the middle of every triangle. Each sample stays with its
nearest simplified triangle, so errors do not add up unseen. A sample's error is the largest of its distance, how far
its texture slides, and how differently it moves. A wrong normal, colour or chart counts as the width of the patch
that has it, or as less if the difference is faint. So does a patch that may have sunk into another layer.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_numbers, scattered, stable_order, starts_of
from .distances import Faces, least, length, normalized, pairs
from .motion import motion_lengths
from .surfaces import PLAIN_TURN, Surfaces

JUMP = 4  # limits. UVs that differ by more are from another place, as where a chart wraps around and meets itself
SUNK = 4  # times its width, for such a patch: it has another colour, and many of them come together
NOISE = 1e-6  # of distances
MOST_SAMPLES = 6  # that a triangle carries on to the next limit


class Fans(NamedTuple):
    """Sets of triangles, one after the other. Those of a set have their first corners at one point."""

    triangles: Array  # (n, 3) vertices
    charts: Array  # (n,) that each had at first
    starts: Array  # (fans + 1,)

    def only(self, fans: Array) -> tuple["Fans", Array]:
        """And the places that their triangles had."""
        counts, places = pairs(fans, self.starts)
        return Fans(rows(self.triangles, places), self.charts.take(places), starts_of(counts)), places


class Samples:
    def __init__(self, surfaces: Surfaces, live: Array) -> None:
        """`live` are the numbers of the triangles that count."""
        triangles = rows(surfaces.triangles, live)
        faces, users = surfaces.faces(triangles), np.full(len(surfaces.seams), -1)
        users[surfaces.seams.take(triangles.ravel())] = np.arange(triangles.size)
        users = users[users >= 0]
        vertices = triangles.ravel().take(users)
        self._surfaces = surfaces
        self._values = np.vstack([surfaces.positions.take(surfaces.points, axis=1), surfaces.shading,
                                  surfaces.uv_lengths, surfaces.motions]).T.copy()  # whole rows are gathered faster
        self._cuts = np.cumsum([3, 3, len(surfaces.shading) - 3, len(surfaces.uv_lengths)])
        self._own = np.hstack([self._at(triangles), rows(self._values, vertices).T])
        self._charts = surfaces.charts.take(np.append(triangles[:, 0], vertices))
        self._patches = np.pad([faces.areas, faces.widths], ((0, 0), (0, len(vertices))))
        self._clearances = np.pad(surfaces.clearances.take(live) + NOISE, (0, len(vertices)), constant_values=np.inf)
        self._lasts: Array = np.zeros(len(self._charts), np.float32)  # each one's latest error
        self.hosts = np.append(live, live.take(users // 3))  # each one's triangle

    def errors(self, samples: Array, sets: Array, old: Fans, new: Fans, limit: float) -> tuple[Array, Array]:
        """The error of making each old fan the new one, and each sample's place in the new triangles.

        `sets` has each sample's fan. An error above the limit may be larger still.
        """
        faces, charts = self._surfaces.faces(new.triangles), self._surfaces.charts.take(new.triangles.T)
        is_torn = (charts[1:] != charts[0]).any(axis=0)
        own, (counts, tried) = self._own.take(samples, axis=1), pairs(sets, new.starts)
        is_foreign = np.where(is_torn, -1, charts[0]).take(tried) != self._charts.take(samples).repeat(counts)
        squares = faces.squares(tried, own[:3].repeat(counts, axis=1))
        best = least(squares + is_foreign * np.float32(limit**2), counts)
        hosts = tried.take(best)
        lengths, strengths = self._differences(own, new.triangles, faces, hosts, is_foreign.take(best), limit)
        is_sunk = squares.take(best) > self._clearances.take(samples) ** 2
        areas, widths = self._patches.take(samples, axis=1) * np.where(is_sunk, SUNK, strengths)
        self._lasts[samples] = lengths = np.maximum(lengths, widths)
        errors = np.maximum.reduceat(2 * np.bincount(hosts, areas, len(is_torn)) / faces.spans, new.starts[:-1])
        starts = np.flatnonzero(np.diff(sets, prepend=-1))
        errors[sets.take(starts)] = np.maximum(errors[sets.take(starts)], np.maximum.reduceat(lengths, starts))
        if len(hopeful := np.flatnonzero(errors <= limit)):
            (old, _), (new, places) = old.only(hopeful), new.only(hopeful)
            steps = self._step(old, new, faces.widths.take(places), is_torn.take(places), limit)
            errors[hopeful] = np.maximum(errors.take(hopeful), np.maximum.reduceat(steps, new.starts[:-1]))
        return errors, hosts

    def _step(self, old: Fans, new: Fans, widths: Array, is_torn: Array, limit: float) -> Array:
        """For each new triangle, how its middle and those of its new edges differ from its chart in the old fan.

        Samples of the full surface cannot see a triangle that covers a hole, or that has grown between them.
        """
        faces, middles = self._surfaces.faces(old.triangles), self._at(new.triangles)
        counts, tried = pairs(run_numbers(new.starts), old.starts)
        items = run_numbers(starts_of(counts))
        is_own = old.charts.take(tried) == new.charts.take(items)
        tried, counts = tried[is_own], np.bincount(items[is_own])
        a, b, c = self._surfaces.corners_of(new.triangles)
        points = np.stack([middles[:3], (a + b) / 2, (a + c) / 2], axis=1)
        first, second, third = faces.squares(tried, points.repeat(counts, axis=2))
        hosts = tried.take(least(first, counts))
        lengths, strengths = self._differences(middles, old.triangles, faces, hosts, is_torn, limit)
        widths = np.where(is_torn, widths, np.minimum(widths, faces.widths.take(hosts)))
        edges = (np.sqrt(np.minimum.reduceat(each, starts_of(counts)[:-1])) for each in (second, third))
        found: Array = np.max([lengths, widths * strengths, *edges], axis=0)
        return found

    def _differences(self, values: Array, triangles: Array, faces: Faces, hosts: Array, is_foreign: Array,
                     limit: float) -> tuple[Array, Array]:
        """From the nearest place in each host: what is a length, and from 0 to 1 how plainly the shading differs."""
        found = self._at(rows(triangles, hosts), *faces.weights(hosts, values[:3]))
        *others, moves = np.split(found - values, self._cuts)
        (distance, turn, tint, slip), motion = map(length, others), motion_lengths(moves)
        is_foreign = is_foreign | (slip > JUMP * limit)
        return (np.max([distance, slip * ~is_foreign, motion], axis=0),
                np.minimum(turn / PLAIN_TURN + tint + is_foreign, 1))

    def _at(self, triangles: Array, second: Array | float = 1 / 3, third: Array | float = 1 / 3) -> Array:
        """All values, with these weights of the later corners."""
        a, b, c = (rows(self._values, column).T.copy() for column in triangles.T)
        found: Array = a + (b - a) * second + (c - a) * third
        found[3:6] = normalized(found[3:6])
        return found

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
        self._clearances = self._clearances.take(kept)
        left = np.bincount(self.hosts, self._patches[0], len(areas))
        self._patches[0] *= np.minimum(areas / (left + 1e-30), counts / MOST_SAMPLES).clip(1).take(self.hosts)
