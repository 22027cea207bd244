"""Divide: spend draw calls where engines would otherwise draw what is out of view, or in a wasteful order."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.batching.frustum_dividing import divide_for_frusta
from ..core.batching.metrics import Draws
from ..core.batching.overdraw_dividing import divide_draws
from ..core.visibility.frusta import Frusta
from ..core.visibility.view_samples import ViewSamples
from ..model.draw_calls import by_batch, draw_calls
from ..model.stages import Planned
from ..settings import Settings
from .look import expected_views

DRAWS_PER_DIVISION = 5
MOST_DIVISIONS = 5
FEWEST_TRIANGLES = 5000  # a smaller level is cheap however it is drawn


def divide(level: Planned, seen: ViewSamples | None, settings: Settings) -> Planned:
    """Splits batches where that pays. The triangles that are split off become batches of their own."""
    if settings.divide == "never" or sum(len(each.triangles) for each in level.plan.batches) < FEWEST_TRIANGLES:
        return level
    if settings.divide == "auto" and settings.target.hides == "parts" and level.survey.parts:
        return level  # its script culls and orders parts within a draw
    if settings.divide == "auto" and level.survey.visibility:
        return level  # its batches follow the rooms, and no one viewpoint counts
    most = settings.max_draw_calls or np.inf
    if settings.divide == "always" or not settings.merge_transparent:
        level = _for_frusta(level, expected_views(level, seen), settings.target.draw_cost.dividing, most)
    return _against_overdraw(level, seen, most) if seen and settings.sort == "auto" else level


def _for_frusta(level: Planned, frusta: Frusta, draw_cost: float, most: float) -> Planned:
    draws = draw_calls(level.scene, level.plan)
    chosen = np.flatnonzero(draws.divisible)
    if not len(chosen):
        return level
    parts = Draws(np.zeros(len(draws.sequence), np.int32), draws.starts)
    parts.replace(chosen, divide_for_frusta(level.scene.world, draws.only(chosen), draws.objects[chosen], frusta,
                                            draw_cost, most - draws.total))
    return _divided(level, parts.sequence)


def _against_overdraw(level: Planned, seen: ViewSamples, most: float) -> Planned:
    draws = draw_calls(level.scene, level.plan)
    budget = int(min(draws.divisible.sum() // DRAWS_PER_DIVISION, MOST_DIVISIONS, most - draws.total))
    if budget <= 0:
        return level
    fragments = seen.from_first_eye()
    places = draws.places(fragments.triangles, len(level.scene.world.triangles))
    fragments = fragments.only(draws.shown.take(draws.numbers(places)))
    return _divided(level, divide_draws(level.scene.world, draws, draws.divisible, fragments, seen.eyes[0], budget))


def _divided(level: Planned, parts: Array) -> Planned:
    batches = []
    for batch, own in zip(level.plan.batches, by_batch(parts, level.plan)):
        batches += [replace(batch, triangles=batch.triangles[own == part])
                    for part in np.flatnonzero(np.bincount(own))] if own.any() else [batch]
    return replace(level, plan=level.plan._replace(batches=tuple(batches)))
