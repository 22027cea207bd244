"""Advice for fewer triangles in view."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import run_starts
from ...core.batching.metrics import depth_keys
from ...core.visibility.view_samples import ViewSamples
from ...model.advice import advice
from ...model.level import Level
from ...model.report import Advice
from ...settings import Settings

FIGURE = "most_triangles_in_view"
HIGHEST_EYE = 4.0  # metres above its floor; a higher viewpoint is no player's
SET_GROWTH = 3.0  # a view cell's set against what one eye sees


def fewer_triangles(level: Level, seen: ViewSamples | None, settings: Settings) -> Iterator[Advice]:
    if settings.engine in ("three", "godot") and not (settings.walks or level.region):
        yield _walk(level, seen)


def _walk(level: Level, seen: ViewSamples | None) -> Advice:
    """The objects that own a pixel around the viewpoint tell how much of the level its walls hide."""
    if seen and level.view_costs:
        fragments = seen.from_first_eye()
        order = depth_keys(fragments.pixels, fragments.depths).argsort()
        nearest = fragments.only(order[run_starts(fragments.pixels.take(order))[:-1]])
        below = seen.pixels_per_eye - seen.size**2 // 2 + seen.size // 2
        if (nearest.depths[nearest.pixels == below] <= HIGHEST_EYE).any():
            shown = np.isin(level.view_costs.placements, level.world.owners.take(nearest.triangles))
            return advice(level.report, "Walk from the viewpoint", {"walk_start": seen.eyes[0].round(2).tolist()},
                          FIGURE, SET_GROWTH * level.view_costs.triangles[shown].sum(), "The export takes longer.")
    return advice(level.report, "Name the player's start", {}, FIGURE, None,
                  "With walk-from, only what can be seen from each place is drawn. That gains most indoors.")
