"""Estimates the draw calls and triangles of a view's shadow passes.

No wall hides anything from a light. A shadow camera draws what its frustum holds, at the viewer's levels of detail.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, unit
from .frusta import Frusta, Lens
from .view_costs import Cullables, Drawn, Views

SUN_REACH = 40.0  # metres to each side of the eye, where the game sets up the sun's shadow camera
# The right, up and forward axes of the six faces of a point lamp's shadow.
CUBE = np.stack([np.roll(np.vstack([np.eye(3), -np.eye(3)]), shift, axis=1) for shift in (1, 2, 0)])


class ShadowLamp(NamedTuple):
    matrix: Array  # (4, 4); a spot shines along -Z
    reach: float | None
    cone: float | None  # a spot's half angle


class ShadowCosts:
    """The passes of each sun, and of the lamp that is nearest to the eye: few games can afford more.

    `cascades` has the distance at which each of a sun's shadow maps ends, if the engine fits them to the view.
    """

    def __init__(self, casters: Cullables, suns: Sequence[Array], lamps: Sequence[ShadowLamp],
                 cascades: Sequence[float]) -> None:
        self.casters, self.lamps, self.cascades = casters, lamps, cascades
        self.suns = [_Sun(casters, direction) for direction in suns if np.linalg.norm(direction) > 0]

    @cached_property
    def _lamp_positions(self) -> Array:
        return np.array([lamp.matrix[:3, 3] for lamp in self.lamps])

    def costs(self, views: Views) -> Array:
        """Returns the number of draw calls and of triangles in the passes of each view, as (eyes, directions, 2)."""
        costs = np.zeros((len(views.eyes), views.axes.shape[1], 2), np.int64)
        for eye, row in zip(views.eyes, costs):
            for items, inside in self._passes(eye, views):
                around = Drawn(items, self.casters.draws.take(items), self.casters.triangles.take(items))
                found = np.column_stack(self.casters.costs_of(around, inside, eye, views.lens.pixel))
                row += found.astype(np.int64)
        return costs

    def _passes(self, eye: Array, views: Views) -> Iterator[tuple[Array, Array]]:
        """Yields some items and a mask of those that a pass draws: one row for all directions, or one for each."""
        for sun in self.suns:
            yield from sun.fitted(eye, views, self.cascades) if self.cascades else [sun.around(eye[None], SUN_REACH)]
        if self.lamps:
            yield from self._lamp_passes(self.lamps[np.linalg.norm(self._lamp_positions - eye, axis=1).argmin()])

    def _lamp_passes(self, lamp: ShadowLamp) -> Iterator[tuple[Array, Array]]:
        boxes, margins, position = self.casters.boxes, self.casters.margins, lamp.matrix[:3, 3]
        gaps = np.maximum(boxes[:, 0] - position, position - boxes[:, 1]).max(axis=1) - margins
        items = np.flatnonzero(gaps <= (lamp.reach or np.inf))
        axes = CUBE if lamp.cone is None else unit(lamp.matrix[:3, :3].T * [[1], [1], [-1]])[:, None]
        angle = np.pi / 4 if lamp.cone is None else lamp.cone
        for sides in _within_sides(Frusta(np.tile(position, (axes.shape[1], 1)), axes, angle, angle),
                                   boxes[items], margins[items]).swapaxes(0, 1):
            yield items, sides.all(axis=0)[None]


class _Sun:
    """The casters as a sun sees them: rectangles on a plane."""

    def __init__(self, casters: Cullables, direction: Array) -> None:
        self.casters, self.direction = casters, direction / np.linalg.norm(direction)
        right = np.cross(self.direction, (0, 0, 1) if abs(self.direction[2]) < 0.999 else (0, 1, 0))
        self.plane = unit(np.array([right, np.cross(right, self.direction)])).T
        self.centres = casters.boxes.mean(axis=1) @ self.plane
        self.halves = (casters.boxes[:, 1] - casters.boxes[:, 0]) / 2 @ abs(self.plane) + casters.margins[:, None]

    def around(self, points: Array, reach: float) -> tuple[Array, Array]:
        """Returns the items near any of the points, and a (points, items) mask of those in the square around each."""
        middles = points @ self.plane
        low, high = middles.min(axis=0) - reach, middles.max(axis=0) + reach
        items = np.flatnonzero(((self.centres + self.halves >= low) & (self.centres - self.halves <= high)).all(axis=1))
        return items, (abs(self.centres[items] - middles[:, None]) <= self.halves[items] + reach).all(axis=2)

    def fitted(self, eye: Array, views: Views, cascades: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        """The same for each cascade, in each direction of the view, less what can cast no shadow into the view."""
        frusta = Frusta(np.tile(eye, (views.axes.shape[1], 1)), views.axes, *views.lens[:2])
        lets_light_in = (frusta.inward @ self.direction > 0).reshape(4, -1, 1)
        for near, far in zip((0, *cascades), cascades):
            items, inside = self.around(eye + views.axes[2] * (near + far) / 2, _slice_radius(views.lens, near, far))
            sides = _within_sides(frusta, self.casters.boxes[items], self.casters.margins[items])
            yield items, inside & (sides | lets_light_in).all(axis=0)


def _slice_radius(lens: Lens, near: float, far: float) -> float:
    return float(np.linalg.norm([far * np.tan(lens.half_width), far * np.tan(lens.half_height), (far - near) / 2]))


def _within_sides(frusta: Frusta, boxes: Array, margins: Array) -> Array:
    """Returns a (4, frusta, boxes) mask of the boxes that reach inside each side."""
    inside = (boxes.reshape(-1, 6) @ frusta.factors + margins[:, None] >= frusta.limits).T
    return np.asarray(inside.reshape(4, len(inside) // 4, len(boxes)))
