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
from ..model.level import Level
from ..settings import Settings
from .look import expected_views

DRAWS_PER_DIVISION = 5
MOST_DIVISIONS = 5
FEWEST_TRIANGLES = 5000  # a smaller level is cheap however it is drawn


def divide(level: Level, seen: ViewSamples | None, settings: Settings) -> Level:
    """The parts that leave a batch become batches of their own."""
    if settings.divide == "never" or sum(map(len, level.plan)) < FEWEST_TRIANGLES:
        return level
    if settings.divide == "auto" and settings.engine == "three" and len(level.parts):
        return level  # its script culls and orders parts within a draw
    if settings.divide == "auto" and level.visibility:
        return level  # its batches follow the rooms, and no one viewpoint counts
    most = settings.max_draw_calls or np.inf
    if settings.divide == "always" or not settings.merge_transparent:
        level = _for_frusta(level, expected_views(level, seen), most)
    return _against_overdraw(level, seen, most) if seen and settings.sort == "auto" else level


def _for_frusta(level: Level, frusta: Frusta, most: float) -> Level:
    draws = draw_calls(level)
    chosen = np.flatnonzero(draws.divisible)
    if not len(chosen):
        return level
    parts = Draws(np.zeros(len(draws.sequence), np.int32), draws.starts)
    parts.replace(chosen, divide_for_frusta(level.world, draws.only(chosen), draws.objects[chosen], frusta,
                                            most - len(draws.objects)))
    return _divided(level, parts.sequence)


def _against_overdraw(level: Level, seen: ViewSamples, most: float) -> Level:
    draws = draw_calls(level)
    budget = int(min(draws.divisible.sum() // DRAWS_PER_DIVISION, MOST_DIVISIONS, most - len(draws.objects)))
    if budget <= 0:
        return level
    fragments = seen.from_first_eye()
    places = draws.places(fragments.triangles, len(level.world.triangles))
    fragments = fragments.only(draws.shown.take(draws.numbers(places)))
    return _divided(level, divide_draws(level.world, draws, draws.divisible, fragments, seen.eyes[0], budget))


def _divided(level: Level, parts: Array) -> Level:
    plan = []
    for batch, own in zip(level.plan, by_batch(parts, level.plan)):
        plan += [batch[own == part] for part in np.flatnonzero(np.bincount(own))] if own.any() else [batch]
    return replace(level, plan=tuple(plan))
