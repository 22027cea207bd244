"""Divides draws to cut the overdraw between them, which no order of triangles reaches.

Engines draw by the distance of bounds' centres. A sky or a terrain that surrounds the eye is centred on it, so it
is drawn first and then painted over; a wall that shares a draw with distant ones is drawn late and hides nothing.
Dividing such a draw in two moves its centres. This tries a few divisions on a sample of pixels, best first.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, distinct, ranges, run_numbers, run_starts, scattered
from ..mesh.placing import World
from ..visibility.raster import Fragments
from .metrics import Draws, draw_bounds

PIXELS = 2048
DRAWS_TRIED = 8  # in each round
MOST_DRAWS = 512  # of those that have fragments, the ones with the most are modelled
LEAST_GAIN = 0.01  # fragments for each covered pixel that a further draw call must save
LARGE_SHARE = 0.02  # a source on this share of the pixels may be cut...
LARGE_CUTS = 64  # ...into so many units; others stay whole


@dataclass
class _Draw:
    number: int
    units: Array
    pixels: Array
    depths: Array
    fragment_units: Array  # indices into `units`
    distance: float
    nearest: Array  # its depth in each pixel of the sample, or infinity


def divide_draws(world: World, draws: Draws, divisible: Array, fragments: Fragments, eye: Array, budget: int) -> Array:
    """Returns for each place in the sequence the part of its draw that it goes into, or 0 if it stays.

    `divisible` is a mask of the draws that may be divided. At most `budget` divisions are made.
    """
    fragments, places = draws.drawn(fragments, len(world.triangles))
    covered = np.flatnonzero(np.bincount(fragments.pixels))
    if not budget or not len(covered):
        return np.zeros(len(draws.sequence), np.int32)
    sample = np.unique(covered[(scattered(PIXELS) * len(covered)).astype(int)])
    sampled = np.isin(fragments.pixels, sample)
    fragments, places = fragments.only(sampled), places[sampled]
    fragments.pixels = sample.searchsorted(fragments.pixels)

    units = _units(world, draws, places, len(sample))
    search = _Search(draw_bounds(world.positions, world.triangles, units) - eye, len(sample))
    unit_draws, fragment_units = draws.numbers(units.starts[:-1]), units.numbers(places)
    fragment_draws, first_units = unit_draws.take(fragment_units), run_starts(unit_draws)
    counts = np.bincount(fragment_draws)
    for number in np.argsort(-counts, kind="stable")[:min(MOST_DRAWS, np.count_nonzero(counts))]:
        own = fragment_draws == number
        search.draws.append(search.draw(number, np.arange(*first_units[number:number + 2]), fragments.pixels[own],
                                        fragments.depths[own], fragment_units[own] - first_units[number]))

    parts = np.zeros(len(unit_draws), np.int32)
    for _ in range(budget):
        moved = search.divide_best(divisible)
        if moved is None:
            break
        parts[moved.units] = parts[unit_draws == moved.number].max() + 1
    return parts.take(run_numbers(units.starts))


def _units(world: World, draws: Draws, places: Array, pixel_count: int) -> Draws:
    """Returns the runs of triangles that stay together: whole sources, or pieces of those that cover many pixels."""
    starts = distinct(run_starts(world.owners.take(draws.sequence)), draws.starts)
    lengths = np.diff(starts)
    shares = np.bincount(starts.searchsorted(places, "right") - 1, minlength=len(lengths)) / pixel_count
    cuts = np.where(shares >= LARGE_SHARE, np.minimum(lengths, LARGE_CUTS), 1)
    offsets = ranges(np.zeros_like(cuts), cuts) * lengths.repeat(cuts) // cuts.repeat(cuts)
    return Draws(draws.sequence, np.append(starts[:-1].repeat(cuts) + offsets, starts[-1]))


class _Search:
    def __init__(self, bounds: Array, pixel_count: int) -> None:
        self.low, self.high = np.ascontiguousarray(bounds.transpose(1, 2, 0))  # each (3, units), around the eye
        self.pixel_count = pixel_count
        self.draws: list[_Draw] = []

    def draw(self, number: int, units: Array, pixels: Array, depths: Array, fragment_units: Array) -> _Draw:
        nearest = np.full(self.pixel_count, np.inf, np.float32)
        np.minimum.at(nearest, pixels, depths.astype(np.float32))
        centre = (self.low.take(units, axis=1).min(axis=1) + self.high.take(units, axis=1).max(axis=1)) / 2
        return _Draw(number, units, pixels, depths, fragment_units, float(np.sqrt(centre @ centre)), nearest)

    def divide_best(self, divisible: Array) -> _Draw | None:
        """Makes the division that saves most and returns its second part, or None if none is worth a draw call."""
        self.draws.sort(key=lambda draw: draw.distance)
        depths = np.stack([draw.nearest for draw in self.draws])
        passes = _passes(depths)
        # What a draw wastes itself, and what others waste where it would have hidden them.
        winners, totals = depths.argmin(axis=0), passes.sum(axis=0)
        blame = passes.sum(axis=1) + np.bincount(winners, totals - 2, len(depths))
        blame *= [divisible[draw.number] and len(draw.units) > 1 for draw in self.draws]
        best, best_gain = None, LEAST_GAIN * self.pixel_count
        for index in np.argsort(-blame, kind="stable")[:DRAWS_TRIED]:
            if blame[index] > best_gain:
                gain, halves = self._best_halves(index, depths, totals)
                if gain > best_gain:
                    best, best_gain = (index, halves), gain
        if best is None:
            return None
        self.draws[best[0]:best[0] + 1] = best[1]
        return best[1][1]

    def _best_halves(self, index: int, depths: Array, totals: Array) -> tuple[int, list[_Draw]]:
        draw = self.draws[index]
        pixels = np.flatnonzero(draw.nearest < np.inf)
        others = np.delete(depths[:, pixels], index, axis=0)
        present = (others < np.inf).any(axis=1)
        others, distances = others[present], np.delete([each.distance for each in self.draws], index)[present]
        results = []
        for side in self._sides(draw):
            halves = [self._part(draw, chosen) for chosen in (side, ~side)]
            order = np.argsort([*distances, *(half.distance for half in halves)], kind="stable")
            after = _passes(np.vstack([others, *(half.nearest[pixels] for half in halves)])[order]).sum()
            results.append((int(totals[pixels].sum() - after), halves))
        return max(results, key=lambda result: result[0], default=(0, []))

    def _sides(self, draw: _Draw) -> list[Array]:
        """Returns masks that each halve a draw's units: by a plane through the eye or the centre, or by distance."""
        low, high = self.low.take(draw.units, axis=1), self.high.take(draw.units, axis=1)
        centres = (low + high) / 2
        reaches = np.linalg.norm(np.maximum(-low, high), axis=0)
        seen = np.sort(reaches.take(draw.fragment_units))
        sides = [*(centres < 0), *(centres < (low.min(axis=1) + high.max(axis=1))[:, None] / 2),
                 *(reaches <= seen[int(share * len(seen))] for share in (0.25, 0.5, 0.75, 0.95))]
        return [side for side in sides if side.any() and not side.all()]

    def _part(self, draw: _Draw, chosen: Array) -> _Draw:
        own = chosen.take(draw.fragment_units)
        return self.draw(draw.number, draw.units[chosen], draw.pixels[own], draw.depths[own],
                         (chosen.cumsum() - 1).take(draw.fragment_units[own]))


def _passes(depths: Array) -> Array:
    """Returns a mask of the depths that pass the depth test. They are (draws, pixels), in the order of drawing."""
    passes = depths < np.inf
    passes[1:] = depths[1:] < np.minimum.accumulate(depths, axis=0)[:-1]
    return passes
