"""Declares what steps need from a reader: the work on materials and light that the model alone cannot do."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from ..core.arrays import Array
from ..core.probes.rays import Rays
from ..core.texture.texel_coverage import Coverage
from .atlas_tiles import Tile
from .materials import ImageData, MaterialData
from .recipes import Family, Recipe
from .scene import Scene


class MaterialComparer(Protocol):
    def first_equals(self, materials: Iterable[MaterialData], by_name: bool) -> dict[MaterialData, MaterialData]:
        """Maps each duplicate material to the equal one that replaces it, as `materials.replacements` chooses."""


@runtime_checkable
class MaterialLibrary(MaterialComparer, Protocol):
    """A comparer that can also make atlases."""

    def recipe(self, material: MaterialData) -> Recipe:
        """Describes a material for atlasing. Raises Unfit if it cannot go into an atlas."""

    def texels(self, image: ImageData) -> Array:
        """Returns (height, width, 4) texels with straight alpha: the file's bytes, or linear floats if it is deeper."""

    def add_atlas(self, family: Family, tiles: list[Tile], images: dict[str, Array], glow: float) -> MaterialData:
        """Creates a material with these images in its channels. `glow` is the strength of its emission."""


class Baker(Protocol):
    def size_of(self, image: ImageData) -> tuple[int, int] | None:
        """Returns the image's size in texels, or None if it cannot be read."""

    def prepare(self, scene: Scene, lightmaps: Array, coverages: dict[int, Coverage]) -> None:
        """Sets up the scene for baking. `lightmaps` has each triangle's lightmap index."""

    def fingerprint(self) -> bytes | None:
        """Returns a digest of all that the light in the prepared scene depends on, or None if that cannot be known."""

    def light(self, lightmap: int, size: tuple[int, int], samples: int, seed: int) -> Array:
        """Bakes (height, width, 4) diffuse light. Alpha is 0 where nothing was baked."""

    def burial(self, lightmap: int, size: tuple[int, int], near: float, light_samples: int) -> Array:
        """Returns, as (height, width), the share of each texel's view that hits a back face or is within `near`."""

    def normals(self, lightmap: int, size: tuple[int, int]) -> Array:
        """Returns, as (height, width, 3), the way that each baked texel faces."""

    def positions(self, lightmap: int, size: tuple[int, int]) -> Array:
        """Returns, as (height, width, 3), where each baked texel lies in the world."""

    def rays(self, positions: Array, triangles: Array) -> Rays:
        """Prepares these triangles for casting rays."""

    def add_moving(self, scene: Scene, triangles: Array) -> None:
        """Adds these triangles of moving objects, where they stand now. Until then, light passes through them."""

    def light_at(self, points: Array, facings: Array, mirrors: Array, samples: int) -> Array:
        """Bakes the (n, 3) light of white surfaces in mid-air: matte ones, and mirrors that are seen head on."""

    def add_image(self, name: str, light: Array, probes: str) -> ImageData:
        """Creates a lightmap image from (height, width, 3) light. It carries the encoded probes, if any."""

    def close(self) -> None:
        """Takes down what `prepare` set up."""
