"""Finds at which points and sizes each image is seen in a typical view."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...cache import Cache
from ...core.arrays import Array, rows
from ...core.mesh.geometry import Geometry, area_vectors
from ...core.mesh.streams import POSITION
from ...core.texture.sampling import Footprints, footprints
from ...core.texture.shading import Directions, directions
from ...core.visibility.sightings import Sightings, evenly, joined, mapping, on_surface, seen_from_each, spread_over
from ...model.images import ImageUse, LevelImage
from ...model.scene import Scene
from .eyes import MOST_EYES, Eyes
from .material_groups import MaterialGroups, indices_by_value

USUAL_DISTANCES = 0.7, 10.0  # from which a surface is seen if the level does not say
# The share of the weight that the eyes decide. The rest is spread over all surfaces, so that none is given up.
TRUST_IN_EYES, TRUST_IN_VIEWPOINT = 0.9, 0.3
FAIRNESS = 0.8  # a power of each material's share, since a player also walks up to what is seldom seen
SAMPLES, MOST_SAMPLES, FEWEST_SAMPLES = 300_000, 8192, 64  # in all, and of one material
PLACES = 48  # for which the order of streaming is stored


class Sample(NamedTuple):
    """Pixels that show one material, and that all weigh the same."""

    weight: float  # the share of all pixels that they stand for
    seen: Sightings
    towards: Directions


class ImageViews:
    """Samples the pixels of typical views, by material. Fitting judges errors there, and streaming its order."""

    def __init__(self, scene: Scene, groups: MaterialGroups, eyes: Eyes, cache: Cache) -> None:
        self._scene, self._world, self._groups, self._eyes, self._cache = scene, scene.world, groups, eyes, cache
        self.knows_every_eye = eyes.are_all_known
        self._mapped: dict[tuple[str, int], tuple[Array, Array]] = {}

    def sample(self, material: str) -> Sample | None:
        """Returns the pixels that show a material, or None if no face of the level has it, as with a variant's."""
        return self._samples.get(self._groups.numbers.get(material, -1))

    def footprints(self, use: ImageUse, sample: Sample) -> Footprints:
        if (key := (use.material, use.sampler.uv_set)) not in self._mapped:
            mapped = mapping(self._world, sample.seen.triangles, use.sampler.uv_set)
            self._mapped[key] = on_surface(sample.seen, mapped, self._eyes.pixel)[:2]
        return footprints(*self._mapped[key], use.sampler)

    def shares_by_place(self, images: Sequence[LevelImage]) -> tuple[Array, Array]:
        """Returns places all over the level, and as (images, places) how much of the view from each an image covers."""
        eyes = self._eyes.points if self.knows_every_eye else np.concatenate([self._eyes.points, self._hovering_eyes()])
        places, gaps = [point for _, point in self._scene.starts[:PLACES // 4]], np.full(len(eyes), np.inf)
        while len(places) < PLACES and gaps.any():
            places.append(eyes[gaps.argmax()])
            gaps = np.linalg.norm(eyes[:, None] - np.array(places), axis=2).min(axis=1)
        numbers = self._groups.numbers
        shares = np.array([np.bincount(self._groups.of(seen.triangles), seen.weighing(1).weights, len(numbers))
                           for seen in self._looks(np.array(places))]).reshape(-1, len(numbers))
        users = [list({numbers[use.material] for use in image.uses if use.material in numbers}) for image in images]
        return np.array(places).reshape(-1, 3), np.array([shares[:, own].sum(axis=1) for own in users])

    def _hovering_eyes(self) -> Array:
        """Returns eyes in front of surfaces all over a level that says nothing of where the camera goes."""
        triangles, points, _, _ = self._all_over.only(evenly(self._all_over.weights, MOST_EYES))
        return points + mapping(self._world, triangles, 0).normals

    def _looks(self, eyes: Array) -> list[Sightings]:
        scene, materials = self._scene, self._world.materials
        two_sided, opaque = scene.by_surface(lambda each: each.has_back).take(materials), scene.opaque.take(materials)
        bare = Geometry({POSITION: self._world.positions}, self._world.triangles, materials[:0])
        return self._cache.function(seen_from_each)(bare, two_sided, opaque, eyes)

    @cached_property
    def _all_over(self) -> Sightings:
        """Sightings of every material, from the usual distances, or from as near as the eye gets if that is farther."""
        parts, chance = [], np.random.default_rng(0)
        count = int(np.clip(SAMPLES // len(self._groups.triangles), FEWEST_SAMPLES, MOST_SAMPLES // 2))
        for own in self._groups.triangles.values():
            areas = np.linalg.norm(area_vectors(self._world.positions, rows(self._world.triangles, own)), axis=1)
            triangles, points = spread_over(self._world, own, areas, count)
            distances = USUAL_DISTANCES[0] * (USUAL_DISTANCES[1] / USUAL_DISTANCES[0]) ** chance.random(count)
            weights = np.full(count, np.sqrt(areas.sum()) / count)  # by its whole area, a sky box would take all
            if self.knows_every_eye:
                distances = np.maximum(distances, nearest := self._eyes.distances(triangles, points))
                weights /= np.maximum(nearest / USUAL_DISTANCES[1], 1)
            aside = chance.normal(0, 0.4, (count, 3)) - mapping(self._world, triangles, 0).normals
            parts.append(Sightings(triangles, points, aside * (distances / np.linalg.norm(aside, axis=1))[:, None],
                                   weights))
        return joined(parts)

    @cached_property
    def _samples(self) -> dict[int, Sample]:
        if not self._groups.triangles:
            return {}
        trust = TRUST_IN_EYES if self.knows_every_eye else TRUST_IN_VIEWPOINT * len(self._eyes.points)
        seen = joined([self._all_over.weighing(1 - trust),
                       *([joined(self._looks(self._eyes.points)).weighing(trust)] if trust else ())])
        samples, fewest = {}, np.clip(SAMPLES // 2 // len(self._groups.triangles), FEWEST_SAMPLES, MOST_SAMPLES // 4)
        for group, own in indices_by_value(self._groups.of(seen.triangles)).items():
            weight = float(seen.weights[own].sum())
            some = seen.only(own[evenly(seen.weights[own], int(np.clip(weight * SAMPLES, fewest, MOST_SAMPLES)))])
            facing = on_surface(some, mapping(self._world, some.triangles, 0), 0)[2]
            samples[group] = Sample(weight**FAIRNESS, some, directions(facing))
        total = sum(each.weight for each in samples.values()) or 1
        return {group: each._replace(weight=each.weight / total) for group, each in samples.items()}
