"""Simplifies by moving points onto their neighbours, so that what remains uses the full mesh's vertices.

Each pass takes points that share no triangle, in all meshes at once. Quadrics choose the neighbour, and the move is
made only if its measured error is within the limit. Open borders stay, and a point on a side of its mesh's box stays
on that side: other meshes meet it there.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, ranges, rows, run_numbers, run_starts, stable_order, starts_of
from .constraints import Constraints
from .deviation import Fans, Samples
from .distances import cross, inner, least, length, normalized, pairs
from .quadrics import mean_squares, quadrics_of
from .surfaces import Surfaces, following

PASSES = 12  # for each limit. The last are quick, and take 2% more from flat-shaded houses
TRIES = 2  # neighbours that are measured for a point in a pass
QUADRIC_SHARE = 0.5  # of a quadric's distance counts, since its endless planes overrate harmless moves
RETRY_SHARE = 0.7  # a point is tried again at this share of its last error, once a neighbour has moved
LARGEST_FAN = 32  # the work grows with the square
MOST_NORMALS = 32  # that are tried at one seam vertex
LEAST_COSINE = 0.05  # of the angle by which a triangle may turn
AREA_CHANGE = 0.03  # the most for a fan, in a mesh of thin things


class Moves(NamedTuple):
    """Each takes the middle point of a fan to one of its neighbours."""

    fans: Array
    targets: Array  # points
    guesses: Array
    starts: Array  # (moves + 1,) into the next two, which have a row for each triangle that remains
    places: Array  # in the fans' triangles
    choices: Array  # (2, n) the first of the target's vertices that the triangle may take, and how many they are


class Collapser:
    def __init__(self, surfaces: Surfaces, constraints: Constraints, keeps_area: bool = False) -> None:
        """With `keeps_area`, no move may change the area of a fan much, so thin things stay as wide as they are."""
        self._keeps_area = keeps_area
        self._constraints, self._charts = constraints, surfaces.charts.take(surfaces.triangles[:, 0])
        self._runs = [run_starts(each) for each in (surfaces.seams, surfaces.patches)]
        self.surfaces, self.triangles = surfaces, surfaces.triangles.copy()
        self._points = surfaces.points.take(surfaces.triangles)
        self.is_live = (self._points != self._points[:, (1, 2, 0)]).all(axis=1)
        self.errors = np.zeros(len(surfaces.sizes))  # of each mesh
        self._quadrics, self._samples = quadrics_of(surfaces), Samples(surfaces, np.flatnonzero(self.is_live))
        self._needs = np.zeros(len(surfaces.meshes))  # the limit below which a point is known not to move
        self._random = np.random.default_rng(0)

    def collapse(self, limit: float) -> None:
        for _ in range(PASSES):
            if not len(corners := self._fans((self._needs <= limit) & ~self._constraints.is_locked)):
                break
            self._pass(corners, limit)
        self._samples.thin(self.is_live, limit)

    def _fans(self, is_free: Array) -> Array:
        """The corners of as many free points as share no triangle, point by point. Luby's algorithm."""
        live = np.flatnonzero(self.is_live)
        points = rows(self._points, live)
        places = np.flatnonzero(is_free.take(points.ravel()))
        own = points.ravel().take(places)
        start, end = own, points.ravel().take(following(places))
        ranks, is_chosen = self._random.random(len(is_free), np.float32), np.zeros_like(is_free)
        for _ in range(3):
            is_open = is_free.take(start) & is_free.take(end)
            start, end, wins = start[is_open], end[is_open], is_free.copy()
            wins[np.where(ranks.take(start) < ranks.take(end), end, start)] = False
            is_chosen |= wins
            is_free = is_free & ~wins
            is_free[end[wins.take(start)]] = is_free[start[wins.take(end)]] = False
        places, own = places[is_chosen.take(own)], own[is_chosen.take(own)]
        places = places.take(stable_order(own))
        corners: Array = live.take(places // 3) * 3 + places % 3
        return corners

    def _pass(self, corners: Array, limit: float) -> None:
        surfaces, middles = self.surfaces, self._points.ravel().take(corners)
        turned = np.column_stack([corners, following(corners), following(following(corners))])
        fans = Fans(self.triangles.ravel().take(turned), self._charts.take(corners // 3), run_starts(middles))
        middles = middles.take(fans.starts[:-1])
        moves, needs = self._moves(fans, self._constraints.loosening.take(corners // 3) <= limit, limit)
        self._needs[middles] = needs
        fan_of = np.full(len(self.triangles), -1, np.int32)
        fan_of[corners // 3] = run_numbers(fans.starts)
        sets = fan_of.take(self._samples.hosts)
        samples = np.flatnonzero(sets >= 0)
        samples, sample_starts = samples.take(stable_order(sets.take(samples))), starts_of(
            np.bincount(sets.take(samples), minlength=len(middles)))

        ranks = np.arange(len(moves.fans)) - moves.fans.searchsorted(moves.fans)
        is_done = np.zeros(len(middles), bool)
        for rank in range(TRIES):
            if not len(tried := np.flatnonzero((ranks == rank) & ~is_done.take(moves.fans))):
                break
            numbers, (counts, kept) = moves.fans.take(tried), pairs(tried, moves.starts)
            places, (before, old) = moves.places.take(kept), fans.only(numbers)
            new = Fans(self._moved(rows(fans.triangles, places), *moves.choices.take(kept, axis=1)),
                       fans.charts.take(places), starts_of(counts))
            sample_counts, own = pairs(numbers, sample_starts)
            own = samples.take(own)
            errors, hosts = self._samples.errors(own, run_numbers(starts_of(sample_counts)), before, new, limit)
            errors = np.maximum(errors, moves.guesses.take(tried))
            points, is_good = middles.take(numbers), errors <= limit
            self._needs[points] = np.minimum(self._needs.take(points), errors)
            is_done[numbers[is_good]] = True

            gone = old[is_good.repeat(np.diff(before.starts))]
            stays, goes_along = is_good.repeat(counts), is_good.repeat(sample_counts)
            changed, vertices = corners.take(places[stays]), new.triangles[stays, 0]
            self.is_live[corners.take(gone) // 3] = False
            self.is_live[changed // 3] = True
            self.triangles.ravel()[changed], self._points.ravel()[changed] = vertices, surfaces.points.take(vertices)
            self._samples.hosts[own[goes_along]] = corners.take(places.take(hosts[goes_along])) // 3
            around = surfaces.points.take(rows(fans.triangles, gone))
            self._needs[around] = np.nan_to_num(self._needs.take(around), posinf=0) * RETRY_SHARE
            points, targets = points[is_good], moves.targets.take(tried[is_good])
            np.add.at(self._quadrics.T, targets, self._quadrics.take(points, axis=1).T)
            np.maximum.at(self.errors, surfaces.meshes.take(points), errors[is_good])

    def _moves(self, fans: Fans, is_loose: Array, limit: float) -> tuple[Moves, Array]:
        """Those that may be within the limit, fan by fan and the likeliest first. And each fan's next guess above."""
        surfaces, sets = self.surfaces, run_numbers(fans.starts)
        points = surfaces.points.take(fans.triangles)
        a, b, c = surfaces.corners_of(fans.triangles)
        guesses = QUADRIC_SHARE * np.sqrt(mean_squares(self._quadrics.take(points[:, 0], axis=1), b))
        guesses[(surfaces.sides.take(points[:, 0]) & ~surfaces.sides.take(points[:, 1]) > 0)
                | (np.diff(fans.starts) > LARGEST_FAN).take(sets)] = np.inf
        needs = np.minimum.reduceat(np.where(guesses > limit, guesses, np.inf), fans.starts[:-1])
        edges = np.flatnonzero(guesses <= limit)
        likeness = guesses.take(edges) ** 2 + 1e-3 * inner(b - a, b - a).take(edges)  # short edges first, on a plane
        edges = edges.take(np.lexsort((likeness, sets.take(edges))))

        counts, places = pairs(sets.take(edges), fans.starts)
        moves, targets = run_numbers(starts_of(counts)), points[:, 1].take(edges)
        at_second, at_third = (column.take(places) == targets.take(moves) for column in points.T[1:])
        goes = at_second | at_third
        # A vertex becomes one like that which it shares a vanishing triangle with. With none, its chart would tear.
        gone, stays = np.flatnonzero(goes), np.flatnonzero(~goes)
        sources, ends = fans.triangles[places.take(gone), 0], fans.triangles[places.take(gone), 1 + at_third.take(gone)]
        is_sound = surfaces.charts.take(sources) == surfaces.charts.take(ends)
        choices = np.zeros((2, len(stays)), np.int32)
        for kinds, runs, givers, takers in zip((surfaces.seams, surfaces.patches), self._runs, (is_sound, slice(None)),
                                               (~is_loose, is_loose)):
            firsts, own = np.empty(len(runs), np.int32), kinds.take(fans.triangles[:, 0])
            firsts[own] = np.arange(len(own))
            slots, becomes = np.arange(len(places)) + firsts.take(own).take(places) - places, np.full(len(places), -1)
            becomes[slots.take(gone[givers])] = kinds.take(ends[givers])
            becomes = becomes.take(slots.take(stays))
            found = np.flatnonzero((becomes >= 0) & takers.take(places.take(stays)))
            choices[:, found] = runs.take(becomes.take(found)), np.diff(runs).take(becomes.take(found))
        places, moves = places.take(stays), moves.take(stays)

        apex = b.take(edges.take(moves), axis=1)
        normals = cross(b.take(places, axis=1) - apex, c.take(places, axis=1) - apex)
        before = normalized(old_normals := cross(b - a, c - a)).take(places, axis=1)
        is_bad = (choices[1] == 0) | ((inner(normalized(normals), before) < LEAST_COSINE) & before.any(axis=0))
        counts = np.bincount(moves, minlength=len(edges))
        is_legal = (counts > 0) & (np.bincount(moves[is_bad], minlength=len(edges)) == 0)
        if self._keeps_area:
            areas = np.add.reduceat(length(old_normals), fans.starts[:-1]).take(sets.take(edges))
            is_legal &= abs(np.bincount(moves, length(normals), len(edges)) - areas) <= AREA_CHANGE * areas
        edges, stays = edges[is_legal], is_legal.take(moves)
        return Moves(sets.take(edges), targets[is_legal], guesses.take(edges), starts_of(counts[is_legal]),
                     places[stays], choices[:, stays]), needs

    def _moved(self, triangles: Array, firsts: Array, counts: Array) -> Array:
        """With their first corners at these seam vertices, each with the normal there that suits it best."""
        surfaces, moved = self.surfaces, triangles.copy()
        moved[:, 0] = firsts
        a, b, c = surfaces.corners_of(moved)
        wanted = normalized(cross(b - a, c - a)) / 2 + surfaces.shading[:3].take(triangles[:, 0], axis=1)
        counts = np.minimum(counts, MOST_NORMALS)
        tried = ranges(moved[:, 0], counts)
        misses = surfaces.shading[:3].take(tried, axis=1) - wanted.repeat(counts, axis=1)
        slides = length(surfaces.uvs.take(tried, axis=1) - surfaces.uvs[:, triangles[:, 0].repeat(counts)])
        moved[:, 0] = tried.take(least(inner(misses, misses) + np.minimum(slides, 0.25), counts))
        return moved
