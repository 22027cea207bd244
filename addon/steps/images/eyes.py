"""Says from where a level is seen, and so how near the camera gets to each surface."""

from functools import cached_property

import numpy as np

from ...core.arrays import Array, first_equal_row, renumbered, rows, spans
from ...core.visibility.frusta import LENS
from ...model.stages import Batched

NEAREST = 0.25  # metres between an eye and a surface, at the least
MOST_BOXES = 128  # around the eyes of a walk
MOST_EYES, FEWEST_EYES, TRIANGLES_IN_ALL_VIEWS = 256, 24, 50_000_000


class Eyes:
    """The places of the camera: on the walk, in the region, or else only at the viewpoint, if there is one."""

    def __init__(self, level: Batched) -> None:
        self._walk, self._scene, self._world = level.survey.walk, level.scene, level.scene.world
        self.are_all_known = bool(self._walk or self._scene.region)  # from a viewpoint, the camera may walk off

    @cached_property
    def points(self) -> Array:
        """An (n, 3) sample of the eyes. A larger level gets fewer, since the view from each is rasterized."""
        count = int(np.clip(TRIANGLES_IN_ALL_VIEWS // max(len(self._world.triangles), 1), FEWEST_EYES, MOST_EYES))
        if self._walk:
            return self._walk.random_eyes(count, seed=0)
        if self._scene.region:
            return np.array([matrix[:3, 3] for matrix, _ in self._scene.region.sample_views(count, seed=0)])
        return np.empty((0, 3)) if self._scene.viewpoint is None else self._scene.viewpoint[None]

    @cached_property
    def pixel(self) -> float:
        """The size of a pixel at a distance of 1. A camera of the region may have a longer lens than the usual one."""
        angles = [angle for _, angle in self._scene.region.sample_views(MOST_EYES, 0)] if self._scene.region else []
        return min([LENS.pixel, *(2 * np.tan(angle / 2) / LENS.lines for angle in angles)])

    def distances(self, triangles: Array, points: Array | None = None) -> Array:
        """Returns how near an eye gets to some triangles, or to points on them. A kept object may come to the eye."""
        if not len(self.points):
            return np.full(len(triangles), NEAREST)
        corners = rows(self._world.positions, rows(self._world.triangles, triangles)
                       ) if points is None else points[:, None]
        lows, highs, boxes = corners.min(axis=1), corners.max(axis=1), self._boxes
        squares = np.concatenate([sum(np.maximum(np.maximum(
            lows[some, axis, None] - boxes[:, 1, axis], boxes[:, 0, axis] - highs[some, axis, None]), 0) ** 2
            for axis in range(3)).min(axis=1) for some in spans(len(lows), 1024)])  # type: ignore[union-attr]
        return np.maximum(np.sqrt(squares) * self._is_placed.take(self._world.owners.take(triangles)), NEAREST)

    @cached_property
    def _is_placed(self) -> Array:
        """A mask of the placements that show only where their triangles are: they stay, and stand for no copies."""
        originals = self._scene.originals
        return np.asarray(self._scene.merging & (np.bincount(originals, minlength=len(originals)) <= 1))

    @cached_property
    def _boxes(self) -> Array:
        """The (n, 2, 3) boxes that together hold every eye."""
        boxes = [np.stack([self.points, self.points], axis=1)[:not self.are_all_known]]
        if space := self._walk:
            firsts = first_equal_row(cubes := space.middles // (4 * space.side))
            cubes = cubes[firsts == np.arange(len(firsts))]
            while (groups := renumbered(first_equal_row(cubes))).max() >= MOST_BOXES:
                cubes //= 2
            boxes.append(space.boxes_around(groups.take(renumbered(firsts))))
        for cell in self._scene.region.cells if self._scene.region else ():
            boxes.append((cell.centre + np.array([[-1], [1]]) * (cell.half @ np.abs(cell.axes)))[None])
        return np.concatenate(boxes)
