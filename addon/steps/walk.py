"""Walk: find where the player's eye can get from the starts."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.visibility.eye_space import EyeSpace
from ..core.walking.enclosures import enclosure
from ..core.walking.flooding import Flood
from ..core.walking.heightfield import MOST_COLUMNS, Heightfield, Obstacles, TooLarge
from ..core.walking.sweeping import swept
from ..core.walking.walker import Walker
from ..errors import DrawlessError
from ..model.progress import Progress
from ..model.report import WalkEntry
from ..model.scene import Scene
from ..settings import Settings

FURTHEST = 1e7  # metres
HALF_DONE_AREA = 10_000  # square metres at which progress shows half, since the total is not known in advance


class Walk(NamedTuple):
    space: EyeSpace
    entry: WalkEntry  # for the report


def walk(scene: Scene, settings: Settings) -> Generator[Progress, None, Walk | None]:
    """Returns None if the scene has no start."""
    starts = [*scene.starts, *(("({:g}, {:g}, {:g})".format(*point), point)
                               for point in np.reshape(settings.walk_start or (), (-1, 3)))]
    if not starts:
        return None
    for name, point in starts:
        if not np.abs(point).max() < FURTHEST:
            raise DrawlessError(f"The start {name} is too far from the origin, or its place is not a number.")
    yield 0.0, "Walking"
    walker = walker_of(settings)
    field = Heightfield(_obstacles(scene, walker), walker, starts[0][1])
    try:
        spans = np.array([_start_span(scene, field, *start) for start in starts])
        flood = Flood(field)
        for _ in flood.spreading(spans):
            area = flood.area_so_far
            yield area / (area + HALF_DONE_AREA), f"Walking: {area:,.0f} m² of floor"
    except TooLarge:
        raise DrawlessError(
            f"The walk is more than {MOST_COLUMNS * walker.side:,.0f} m across, which is the limit. Close the level "
            "with opaque walls that merge, or make the ground or the water around it smaller.") from None
    return Walk(flood.eye_space(), {"starts": [point.tolist() for _, point in starts],
                                    "floor_area": round(flood.floor_area(), 1)})


def walker_of(settings: Settings) -> Walker:
    return Walker(settings.walk_height, settings.walk_radius, settings.walk_step, settings.walk_jump,
                  settings.walk_slope)


def _obstacles(scene: Scene, walker: Walker) -> Obstacles:
    """Collects what the player stands on and bumps into.

    Only opaque, merging faces block the way: a kept object may move, and a transparent face may not be solid.
    """
    world, names = scene.world, {name for name, _ in scene.starts}
    present = ~scene.by_placement(lambda source: source.owner in names and not source.merges).take(world.owners)
    opaque = scene.opaque.take(world.materials)
    blocking = opaque & scene.merging.take(world.owners)
    carrying = np.concatenate([np.empty((0, 3, 3)), *(
        swept(mesh.corners.points, mesh.corners.corner_points[mesh.corners.triangles], poses, walker)
        for mesh, poses in scene.carriers)]).reshape(-1, 3)
    return Obstacles(
        np.vstack([world.positions, carrying]),
        np.vstack([world.triangles[present], len(world.positions) + np.arange(len(carrying), dtype=np.int32).reshape(
            -1, 3)]), np.pad(blocking[present], (0, len(carrying) // 3)))


def _start_span(scene: Scene, field: Heightfield, name: str, point: Array) -> int:
    span = field.span_below(point)
    if (point[2] - field.base if span is None else field.floors[span]) <= field.bottom:
        raise DrawlessError(f"The start {name} has no floor below it. Move it over a floor; Z is up.")
    if span is None or _is_in_solid(scene, field, span):
        raise DrawlessError(f"The start {name} is inside a wall or another solid, or too near one to crouch there. "
                            "Move it into the open.")
    return span


def _is_in_solid(scene: Scene, field: Heightfield, span: int) -> bool:
    """Whether a start is inside a solid. A room with outward faces differs by having a way out, or contents."""
    walker = field.walker
    eye = np.append(field.places(np.array([span])) * walker.side, field.base + field.floors[span] + walker.lowest_eye)
    if (box := enclosure(field.blockers_near(eye), eye)) is None:
        return False
    inner = box + np.array([[1, 1, -1], [-1, -1, 1]]) * walker.side / 10
    if ((scene.boxes[:, 0] > inner[0]) & (scene.boxes[:, 1] < inner[1])).all(axis=1)[scene.merging].any():
        return False
    flood, around = Flood(field), box[:, :2] + np.array([[-1], [1]]) * walker.height
    return all((flood.extent == flood.extent.clip(*around)).all() for _ in flood.spreading(np.array([span])))
