"""What placing probes asks of the level's opaque, still surfaces."""

from collections.abc import Sequence
from typing import Protocol

Point = Sequence[float]
Hit = tuple[Point, Point, float]  # the place, the face's normal and the distance

# Roughly along the axes, and tilted so that none runs along a wall.
AROUND = ((0.96, 0.2, 0.19), (-0.2, 0.96, 0.19), (-0.19, -0.2, 0.96),
          (-0.96, -0.2, -0.19), (0.2, -0.96, -0.19), (0.19, 0.2, -0.96))
FAR = 1e9


class Rays(Protocol):
    def cast(self, origin: Point, direction: Point, reach: float) -> Hit | None:
        """Returns the first hit, on either side of a face."""

    def is_clear(self, centre: Point, radius: float) -> bool:
        """Whether no face meets this ball."""


def is_open(rays: Rays, point: Point) -> bool:
    """Whether a point is outside all solids. From inside one, most rays meet the back of a face."""
    fronts = backs = 0
    for direction in AROUND:
        hit = rays.cast(point, direction, FAR)
        if hit and sum(a * b for a, b in zip(hit[1], direction)) > 0:
            backs += 1
        else:
            fronts += 1
        if fronts == 3 or backs == 4:
            break
    return fronts == 3
