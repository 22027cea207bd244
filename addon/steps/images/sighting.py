"""Finds how each image is seen: how large at the most, and at which points and sizes in a typical view."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...cache import Cache
from ...core.arrays import Array, rows, spans, stable_order
from ...core.mesh.geometry import Geometry, area_vectors
from ...core.mesh.streams import POSITION
from ...core.texture.sampling import Footprints, Sampler, footprints
from ...core.texture.shading import Directions, directions
from ...core.visibility.frusta import LENS
from ...core.visibility.sightings import Sightings, evenly, joined, mapping, on_surface, seen_from_each, spread_over
from ...model.images import ImageUse, LevelImage
from ...model.stages import Batched

NEAREST = 0.25  # metres between an eye and a surface, at the least
USUAL_DISTANCES = 0.7, 10.0  # from which a surface is seen if the level does not say
MOST_TRIANGLES, MOST_BOXES = 20_000, 128  # of the level that are measured, and around the eyes
MOST_EYES, FEWEST_EYES, TRIANGLES_IN_ALL_VIEWS = 256, 24, 50_000_000
# The share of the weight that the eyes decide. The rest is spread over all surfaces, so that none is given up.
TRUST_IN_EYES, TRUST_IN_VIEWPOINT = 0.9, 0.3
FAIRNESS = 0.8  # a power of each material's share, since a player also walks up to what is seldom seen
SAMPLES, MOST_SAMPLES, FEWEST_SAMPLES = 300_000, 8192, 64  # in all, and of one material
PALETTE_FACE = 0.01  # square metres; a palette gives a face of this size less than a texel
SMALL_PALETTE = 256**2
PLACES = 48


class Sample(NamedTuple):
    """Pixels that show one material, and that all weigh the same."""

    weight: float  # the share of all pixels that they stand for
    seen: Sightings
    towards: Directions


class ImageViews:
    def __init__(self, level: Batched, is_thorough: bool, cache: Cache) -> None:
        """Unless it `is_thorough`, sizes are judged from a sample of the triangles, which is enough for a report."""
        self._most_triangles = MOST_TRIANGLES * (100 if is_thorough else 1)
        self._level, self._scene, self._world, self._cache = level, level.scene, level.scene.world, cache
        self._names = {name: number for number, name in enumerate(dict.fromkeys(
            surface.name for surface in level.scene.surfaces))}
        self._groups = np.array([self._names[surface.name] for surface in level.scene.surfaces], np.int32)
        self._mapped: dict[tuple[str, int], tuple[Array, Array]] = {}

    def described(self, images: Iterable[LevelImage]) -> list[LevelImage]:
        """Says of each image how large it is ever seen, and whether its texels must stay exact."""
        return [self._described(image) if image.size and image.uses else image for image in images]

    @property
    def knows_every_eye(self) -> bool:
        """Whether the camera stays where the level says. From a viewpoint, it may walk off."""
        return bool(self._level.survey.walk or self._scene.region)

    def sample(self, material: str) -> Sample | None:
        """Returns None for a material that no face of the level shows, such as a variant's."""
        return self._samples.get(self._names.get(material, -1))

    def footprints(self, use: ImageUse, sample: Sample) -> Footprints:
        if (key := (use.material, use.sampler.uv_set)) not in self._mapped:
            mapped = mapping(self._world, sample.seen.triangles, use.sampler.uv_set)
            self._mapped[key] = on_surface(sample.seen, mapped, self._pixel)[:2]
        return footprints(*self._mapped[key], use.sampler)

    def shares_by_place(self, images: Sequence[LevelImage]) -> tuple[Array, Array]:
        """Returns places all over the level, and as (images, places) how much of the view from each an image covers."""
        eyes = self._eyes if self.knows_every_eye else np.concatenate([self._eyes, self._hovering_eyes()])
        places, gaps = [point for _, point in self._scene.starts[:PLACES // 4]], np.full(len(eyes), np.inf)
        while len(places) < PLACES and gaps.any():
            places.append(eyes[gaps.argmax()])
            gaps = np.linalg.norm(eyes[:, None] - np.array(places), axis=2).min(axis=1)
        shares = np.array([np.bincount(self._group_of(seen.triangles), seen.weighing(1).weights, len(self._names))
                           for seen in self._looks(np.array(places))]).reshape(-1, len(self._names))
        return np.array(places).reshape(-1, 3), np.array([shares[:, list({
            self._names[use.material] for use in image.uses if use.material in self._names})].sum(axis=1)
            for image in images])

    def _described(self, image: LevelImage) -> LevelImage:
        assert image.size
        sides, flat, whole = [], 0.0, 0.0
        speck = 1 if image.pixels <= SMALL_PALETTE else 0.02  # of a texel; a terrain's faces may be smaller than one
        for material, sampler in {(use.material, use.sampler) for use in image.uses}:
            if (own := self._measured.get(self._names.get(material, -1))) is None:
                sides.append(np.inf)
                continue
            areas, finest, coarsest = self._densities(own[0], sampler, image.size)
            sides.append((max(image.size) / np.maximum(finest * own[1] * self._pixel, 1e-9))[finest > 0].max(initial=0)
                         if len(self._eyes) else np.inf)
            flat += areas[finest * coarsest * np.maximum(areas, PALETTE_FACE) < speck].sum()
            whole += areas.sum()
        exact = ("it is not filtered" if not all(use.sampler.is_filtered for use in image.uses) else
                 "it is a palette or a lookup table" if flat > whole / 2 or min(image.size) <= 2 else "")
        return replace(image, exact=exact, seen_side=int(np.ceil(max(sides))) if 0 < max(sides) < 1e6 else None)

    def _densities(self, triangles: Array, sampler: Sampler, size: tuple[int, int]) -> tuple[Array, Array, Array]:
        """Returns the triangles' areas, and their texels a metre in the directions with the most and the fewest."""
        mapped = mapping(self._world, triangles, sampler.uv_set)
        u, v = (mapped.gradients @ (np.array(sampler.transform)[:, :2].T * size)).transpose(2, 0, 1)
        mean, product = (u * u + v * v).sum(axis=1) / 2, np.linalg.norm(np.cross(u, v), axis=1)
        finest = np.sqrt(mean + np.sqrt(np.maximum(mean**2 - product**2, 0))) * (mapped.areas > 1e-12)
        return mapped.areas, finest, product / np.maximum(finest, 1e-30)

    def _group_of(self, triangles: Array) -> Array:
        return self._groups.take(self._world.materials.take(triangles))

    @cached_property
    def _triangles(self) -> dict[int, Array]:
        """The triangles of each material."""
        return _grouped(self._groups.take(self._world.materials))

    @cached_property
    def _measured(self) -> dict[int, tuple[Array, Array]]:
        """Some of each material's triangles, and their distances from the nearest eye."""
        most = max(self._most_triangles // max(len(self._triangles), 1), FEWEST_SAMPLES)
        some = {group: each[::-(-len(each) // most)] for group, each in self._triangles.items()}
        return {group: (each, self._distances(each)) for group, each in some.items()}

    def _distances(self, triangles: Array, points: Array | None = None) -> Array:
        """Returns how near an eye gets to some triangles, or to points on them. A kept object may come to the eye."""
        if not len(self._eyes):
            return np.full(len(triangles), NEAREST)
        corners = rows(self._world.positions, rows(self._world.triangles, triangles)
                       ) if points is None else points[:, None]
        lows, highs, boxes = corners.min(axis=1), corners.max(axis=1), self._eye_boxes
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
    def _eye_boxes(self) -> Array:
        """(n, 2, 3) boxes that hold every eye."""
        boxes = [np.stack([self._eyes, self._eyes], axis=1)[:not self.knows_every_eye]]
        if space := self._level.survey.walk:
            side = 4 * space.side
            while (groups := np.unique(space.middles // side, axis=0, return_inverse=True)[1].ravel()
                   ).max() >= MOST_BOXES:
                side *= 2
            boxes.append(space.boxes_around(groups))
        for cell in self._scene.region.cells if self._scene.region else ():
            boxes.append((cell.centre + np.array([[-1], [1]]) * (cell.half @ np.abs(cell.axes)))[None])
        return np.concatenate(boxes)

    @cached_property
    def _eyes(self) -> Array:
        count = int(np.clip(TRIANGLES_IN_ALL_VIEWS // max(len(self._world.triangles), 1), FEWEST_EYES, MOST_EYES))
        if self._level.survey.walk:
            return self._level.survey.walk.random_eyes(count, seed=0)
        if self._scene.region:
            return np.array([matrix[:3, 3] for matrix, _ in self._scene.region.sample_views(count, seed=0)])
        return np.empty((0, 3)) if self._scene.viewpoint is None else self._scene.viewpoint[None]

    @cached_property
    def _pixel(self) -> float:
        """The size of a pixel at a distance of 1. A camera of the region may have a longer lens than the usual one."""
        angles = [angle for _, angle in self._scene.region.sample_views(MOST_EYES, 0)] if self._scene.region else []
        return min([LENS.pixel, *(2 * np.tan(angle / 2) / LENS.lines for angle in angles)])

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
        count = int(np.clip(SAMPLES // len(self._triangles), FEWEST_SAMPLES, MOST_SAMPLES // 2))
        for own in self._triangles.values():
            areas = np.linalg.norm(area_vectors(self._world.positions, rows(self._world.triangles, own)), axis=1)
            triangles, points = spread_over(self._world, own, areas, count)
            distances = USUAL_DISTANCES[0] * (USUAL_DISTANCES[1] / USUAL_DISTANCES[0]) ** chance.random(count)
            weights = np.full(count, np.sqrt(areas.sum()) / count)  # by its whole area, a sky box would take all
            if self.knows_every_eye:
                distances = np.maximum(distances, nearest := self._distances(triangles, points))
                weights /= np.maximum(nearest / USUAL_DISTANCES[1], 1)
            aside = chance.normal(0, 0.4, (count, 3)) - mapping(self._world, triangles, 0).normals
            parts.append(Sightings(triangles, points, aside * (distances / np.linalg.norm(aside, axis=1))[:, None],
                                   weights))
        return joined(parts)

    @cached_property
    def _samples(self) -> dict[int, Sample]:
        if not self._triangles:
            return {}
        trust = TRUST_IN_EYES if self.knows_every_eye else TRUST_IN_VIEWPOINT * len(self._eyes)
        seen = joined([self._all_over.weighing(1 - trust),
                       *([joined(self._looks(self._eyes)).weighing(trust)] if trust else ())])
        samples, fewest = {}, np.clip(SAMPLES // 2 // len(self._triangles), FEWEST_SAMPLES, MOST_SAMPLES // 4)
        for group, own in _grouped(self._group_of(seen.triangles)).items():
            weight = float(seen.weights[own].sum())
            some = seen.only(own[evenly(seen.weights[own], int(np.clip(weight * SAMPLES, fewest, MOST_SAMPLES)))])
            facing = on_surface(some, mapping(self._world, some.triangles, 0), 0)[2]
            samples[group] = Sample(weight**FAIRNESS, some, directions(facing))
        total = sum(each.weight for each in samples.values()) or 1
        return {group: each._replace(weight=each.weight / total) for group, each in samples.items()}


def _grouped(groups: Array) -> dict[int, Array]:
    """Returns the indices at which each number occurs."""
    order, counts = stable_order(groups), np.bincount(groups)
    return {group: each for group, each in enumerate(np.split(order, counts.cumsum()[:-1])) if len(each)}
