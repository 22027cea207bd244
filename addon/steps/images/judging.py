"""Measures what another version of an image would do to the picture on the screen."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.texture.sampling import Footprints, sampled
from ...core.texture.shading import OTHER_STRENGTH, Factors, Slot, directions, shaded
from ...core.visibility.sightings import Sightings
from ...model.images import ImageUse, LevelImage
from .sighting import ImageViews, Sample

Readings = list[Array]  # (n, 4) values at the sampled pixels, for each use of an image

UNSEEN_WEIGHT, UNSEEN_SAMPLES, UNSEEN_PIXELS = 0.002, 1024, 512  # for a material that no face shows


class Judge:
    """Every image must be given to `learn` before the first `error`, since a material's maps act together."""

    def __init__(self, images: Sequence[LevelImage], views: ImageViews) -> None:
        self._where: dict[ImageUse, tuple[Sample, Footprints]] = {}
        self._maps: dict[Factors, dict[Slot, Array]] = defaultdict(dict)
        self._truths: dict[LevelImage, Readings] = {}
        self._pictures: dict[Factors, Array] = {}
        for use in (use for image in images for use in image.uses):
            sample = views.sample(use.material)
            self._where[use] = (sample, views.footprints(use, sample)) if sample else _anywhere()
            self._maps.setdefault(use.factors, {})

    def read(self, image: LevelImage, levels: Sequence[Array]) -> Readings:
        return [sampled(levels, self._where[use][1], use.sampler, use.role in ("colour", "cutout"))
                for use in image.uses]

    def learn(self, image: LevelImage, levels: Sequence[Array]) -> None:
        self._truths[image] = self.read(image, levels)
        for use, values in zip(image.uses, self._truths[image]):
            self._maps[use.factors][use.slot] = values

    def error(self, image: LevelImage, readings: Readings) -> float:
        """Returns what the image adds to the screen's mean squared error, in steps of a byte."""
        total = 0.0
        for use, truth, values in zip(image.uses, self._truths[image], readings):
            sample, maps = self._where[use][0], self._maps[use.factors]
            if use.slot == "other":
                changes = (values - truth)[:, :3 + use.reads_alpha] * (255 * OTHER_STRENGTH)
            else:
                if use.factors not in self._pictures:
                    self._pictures[use.factors] = shaded(maps, use.factors, sample.towards)
                changes = shaded(maps | {use.slot: values}, use.factors, sample.towards) - self._pictures[use.factors]
            total += sample.weight * float(np.square(changes).mean())
        return total


def _anywhere() -> tuple[Sample, Footprints]:
    """Returns pixels all over an image that covers a part of the screen."""
    points = np.random.default_rng(0).random((UNSEEN_SAMPLES, 2), np.float32)
    steps = np.tile(np.eye(2, dtype=np.float32) / UNSEEN_PIXELS, (UNSEEN_SAMPLES, 1, 1))
    return (Sample(UNSEEN_WEIGHT, Sightings(*[np.empty(0)] * 4), directions(np.full(UNSEEN_SAMPLES, 0.8))),
            Footprints(points, steps))
