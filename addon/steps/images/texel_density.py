"""Judges each image by its texel density: how large it is ever seen, and whether it is a palette."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.mesh.geometry import Geometry
from ...core.texture.sampling import Sampler
from ...core.visibility.sightings import mapping
from ...model.images import LevelImage, Size
from .eyes import Eyes
from .material_groups import MaterialGroups

TRIANGLES_FOR_REPORT, TRIANGLES_FOR_FIT = 20_000, 2_000_000  # the most of a level that are measured
FEWEST_TRIANGLES = 64  # of one material
PALETTE_FACE = 0.01  # square metres; a palette gives a face of this size less than a texel
SMALL_PALETTE = 256**2


def with_seen_sizes(images: Sequence[LevelImage], world: Geometry, groups: MaterialGroups, eyes: Eyes,
                    for_fit: bool) -> list[LevelImage]:
    """Returns the images with `seen_side` and `exact` filled in. Fitting measures more triangles than a report."""
    most = max((TRIANGLES_FOR_FIT if for_fit else TRIANGLES_FOR_REPORT) // max(len(groups.triangles), 1),
               FEWEST_TRIANGLES)
    samples = {name: every[::-(-len(every) // most)] for name, number in groups.numbers.items()
               if (every := groups.triangles.get(number)) is not None}
    distances = cache(lambda material: eyes.distances(samples[material]))

    def judged(image: LevelImage, size: Size) -> LevelImage:
        sides, flat, whole = [], 0.0, 0.0
        speck = 1 if image.pixels <= SMALL_PALETTE else 0.02  # of a texel; a terrain's faces may be smaller than one
        for material, sampler in {(use.material, use.sampler) for use in image.uses}:
            if material not in samples:
                sides.append(np.inf)
                continue
            areas, finest, coarsest = _densities(world, samples[material], sampler, size)
            texels_a_pixel = np.maximum(finest * distances(material) * eyes.pixel, 1e-9)
            sides.append((max(size) / texels_a_pixel)[finest > 0].max(initial=0) if len(eyes.points) else np.inf)
            flat += areas[finest * coarsest * np.maximum(areas, PALETTE_FACE) < speck].sum()
            whole += areas.sum()
        exact = ("it is not filtered" if not all(use.sampler.is_filtered for use in image.uses) else
                 "it is a palette or a lookup table" if flat > whole / 2 or min(size) <= 2 else "")
        return replace(image, exact=exact, seen_side=int(np.ceil(max(sides))) if 0 < max(sides) < 1e6 else None)

    return [judged(image, image.size) if image.size and image.uses else image for image in images]


def _densities(world: Geometry, triangles: Array, sampler: Sampler, size: Size) -> tuple[Array, Array, Array]:
    """Returns the triangles' areas, and their texels a metre in the directions with the most and the fewest."""
    mapped = mapping(world, triangles, sampler.uv_set)
    u, v = (mapped.gradients @ (np.array(sampler.transform)[:, :2].T * size)).transpose(2, 0, 1)
    mean, product = (u * u + v * v).sum(axis=1) / 2, np.linalg.norm(np.cross(u, v), axis=1)
    finest = np.sqrt(mean + np.sqrt(np.maximum(mean**2 - product**2, 0))) * (mapped.areas > 1e-12)
    return mapped.areas, finest, product / np.maximum(finest, 1e-30)
