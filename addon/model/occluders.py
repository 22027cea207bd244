"""Which of a level's triangles the camera draws, and which of those hide what lies behind them."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from .keys import SHADOWS_ONLY, RenderKey
from .level import Level

BASE_LAYER = 0  # it hides every layer, and any other hides only itself


def by_key(level: Level, holds: Callable[[RenderKey], object]) -> Array:
    """For each triangle, whether it merges and has such a key."""
    chosen: Array = np.array([*(bool(holds(key)) for key in level.keys), False]).take(level.groups)
    return chosen


def on_layer(level: Level, layer: int) -> Array:
    return by_key(level, lambda key: key.properties["layer"] == layer)


def drawn(level: Level) -> Array:
    return by_key(level, lambda key: key.settings.get("visible_camera", True) and not key.properties.get(SHADOWS_ONLY))


def hiding(level: Level) -> Array:
    """No kept object does, since the game may move it."""
    opaque: Array = level.by_surface(lambda surface: surface.shading.hides).take(level.world.materials)
    return drawn(level) & opaque & by_key(
        level, lambda key: not key.settings.get("is_holdout") and not key.settings.get("is_shadow_catcher"))


def backed(level: Level) -> Array:
    """Those whose back stops sight too, or faces only an eye that is inside solid geometry.

    A walk may lead into what its camera regions take for a solid, such as a room that faces outward.
    """
    has_back: Array = level.by_surface(lambda surface: surface.has_back).take(level.world.materials)
    return has_back | level.region.solid if level.region and not level.walk else has_back
