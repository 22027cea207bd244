"""Rasterizes the world from a few eyes, hidden surfaces included. Sorting and the report both use these fragments."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..mesh.geometry import Geometry
from .raster import CUBE_FACES, Fragments, TooManyFragments, cube_fragments

SIZE = 128  # pixels along a cube's side. Half as many lose 5% of the sort's gain on real levels
FRAGMENTS_PER_VIEW = 1 << 19  # with more, as in dense foliage, the cube's resolution is halved


@dataclass
class ViewSamples:
    fragments: Fragments  # the pixels of each eye follow those of the one before
    eyes: Array
    size: int

    @property
    def pixels_per_eye(self) -> int:
        return len(CUBE_FACES) * self.size**2

    def from_first_eye(self) -> Fragments:
        return self.fragments.only(self.fragments.pixels < self.pixels_per_eye)


def sample_views(world: Geometry, two_sided: Array, opaque: Array, eyes: Array) -> ViewSamples:
    """Rasterizes a cube around each eye. `two_sided` and `opaque` are by material; only opaque faces are kept."""
    size = SIZE if len(eyes) == 1 else SIZE * 3 // 4
    backs = two_sided.take(world.materials)
    while True:
        try:
            limit = FRAGMENTS_PER_VIEW if size > 1 else np.inf
            cubes = [cube_fragments(world.positions, world.triangles, backs, eye, size, limit) for eye in eyes]
            break
        except TooManyFragments:
            size //= 2
    pixels = np.concatenate([cube.pixels + number * len(CUBE_FACES) * size**2 for number, cube in enumerate(cubes)])
    triangles = np.concatenate([cube.triangles for cube in cubes])
    depths = np.concatenate([cube.depths for cube in cubes])
    return ViewSamples(Fragments(pixels, triangles, depths).only(opaque.take(world.materials.take(triangles))), eyes,
                       size)
