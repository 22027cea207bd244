"""Walk: find where the player's eye can get from the starts."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ..core.walking.flooding import Flood, TooLarge
from ..core.walking.heightfield import MOST_COLUMNS, Heightfield, Obstacles
from ..core.walking.walker import Walker
from ..errors import DrawlessError
from ..model.level import Level
from ..model.services import Progress
from ..settings import Settings

HALF_DONE_AREA = 10_000  # square metres: the whole is not known until it is found


def walk(level: Level, settings: Settings) -> Generator[Progress, None, Level]:
    points = np.reshape(settings.walk_start or (), (-1, 3))
    starts = {"({:g}, {:g}, {:g})".format(*point): point for point in points}
    if not starts:
        return level
    walker = Walker(settings.walk_height, settings.walk_radius, settings.walk_step, settings.walk_jump,
                    settings.walk_slope)
    field = Heightfield(_obstacles(level), walker, next(iter(starts.values())))
    flood = Flood(field)
    try:
        spans = []
        for name, point in starts.items():
            if (span := flood.span_at(point)) is None:
                raise DrawlessError(f"The start {name} is inside a wall. Move it into the open.")
            if field.floors[span] <= field.bottom:
                raise DrawlessError(f"The start {name} has no floor below it. Move it above the ground; Z is up.")
            spans.append(span)
        for _ in flood.spreading(np.array(spans)):
            area = flood.floor_area
            yield area / (area + HALF_DONE_AREA), f"Walking: {area:,.0f} m² of floor"
    except TooLarge:
        raise DrawlessError(f"The player can walk further than {MOST_COLUMNS * walker.side:,.0f} m across, which is "
                            "the limit. Close the level with walls, or make its ground smaller.") from None
    return replace(level, walk=flood.eye_space()).reporting({"walk": {
        "starts": [point.tolist() for point in starts.values()], "floor_area": round(flood.floor_area, 1)}})


def _obstacles(level: Level) -> Obstacles:
    """Only what merges is sure to stay where it is, and only what is opaque is sure to be solid."""
    world = level.world
    return Obstacles(world.positions, world.triangles, level.merging.take(world.owners) & level.by_surface(
        lambda surface: surface.shading.hides).take(world.materials))
