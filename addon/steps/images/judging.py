"""Measures what another version of an image would do to the picture on the screen."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...cache.digests import digest
from ...core.arrays import Array
from ...core.texture.sampling import Footprints, sampled
from ...core.texture.shading import OTHER_STRENGTH, Factors, Slot, directions, shaded
from ...core.visibility.sightings import Sightings
from ...errors import DrawlessError
from ...model.images import ImageUse, LevelImage
from .coder import Coder
from .sighting import ImageViews, Sample

Readings = list[Array]  # (n, 4) values at the sampled pixels, for each use of an image

UNSEEN_WEIGHT, UNSEEN_SAMPLES, UNSEEN_PIXELS = 0.002, 1024, 512  # for a material that no face shows


class Judge:
    """A material's maps act together, so `error` decodes those that have not been given to `learn`."""

    def __init__(self, images: Sequence[LevelImage], views: ImageViews, coder: Coder) -> None:
        self._coder, self._images = coder, defaultdict[Factors, list[LevelImage]](list)
        self._where: dict[ImageUse, tuple[Sample, Footprints]] = {}
        self._maps: dict[Factors, dict[Slot, Array]] = defaultdict(dict)
        self._truths: dict[LevelImage, Readings] = {}
        self._pictures: dict[Factors, Array] = {}
        for image, use in ((each, use) for each in images for use in each.uses):
            self._images[use.factors].append(image)
            sample = views.sample(use.material)
            self._where[use] = (sample, views.footprints(use, sample)) if sample else _anywhere()
            self._maps.setdefault(use.factors, {})
        self._digests = {image: digest([coder.inputs(image), *(
            (sample.weight, sample.towards, where) for sample, where in map(self._where.__getitem__, image.uses))])
            for image in images}

    def inputs(self, image: LevelImage) -> object:
        """Returns all that an image's errors depend on: it, the other maps of its materials, and how each is seen."""
        return self._digests[image], [[self._digests[each] for each in self._images[use.factors]] for use in image.uses]

    def read(self, image: LevelImage, levels: Sequence[Array]) -> Readings:
        return [sampled(levels, self._where[use][1], use.sampler, use.role in ("colour", "cutout"))
                for use in image.uses]

    def learn(self, image: LevelImage, levels: Sequence[Array]) -> None:
        truths = self.read(image, levels)
        for use, values in zip(image.uses, truths):
            self._maps[use.factors][use.slot] = values
        self._truths[image] = truths  # last, since other threads take it to mean that the maps are there

    def error(self, image: LevelImage, readings: Readings) -> float:
        """Returns what the image adds to the screen's mean squared error, in steps of a byte."""
        for each in (each for use in image.uses for each in self._images[use.factors]):
            if each not in self._truths:
                with suppress(DrawlessError):  # that image gets a warning of its own
                    self.learn(each, self._coder.mipmaps(each))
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
