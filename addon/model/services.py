"""What steps ask of the reader that made a level: the work on materials and light that needs more than the model."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from ..core.arrays import Array
from ..core.texture.texel_coverage import Coverage
from .atlas_tiles import Tile
from .materials import ImageData, MaterialData
from .recipes import Family, Recipe
from .scene import Scene


class MaterialComparer(Protocol):
    def first_equals(self, materials: Iterable[MaterialData], by_name: bool) -> dict[MaterialData, MaterialData]:
        """For each material that has an equal with a shorter or earlier name, the first of them."""


@runtime_checkable
class MaterialLibrary(MaterialComparer, Protocol):
    """It can make atlases too."""

    def recipe(self, material: MaterialData) -> Recipe:
        """Raises Unfit."""

    def texels(self, image: ImageData) -> Array:
        """(height, width, 4), with straight alpha: the file's own bytes, or linear floats if it has more bits."""

    def add_atlas(self, family: Family, tiles: list[Tile], images: dict[str, Array], glow: float) -> MaterialData:
        """A new material with these texels in its channels. `glow` is the strength of its emission."""


class Baker(Protocol):
    def size_of(self, image: ImageData) -> tuple[int, int] | None:
        """None if it cannot be read."""

    def prepare(self, scene: Scene, lightmaps: Array, coverages: dict[int, Coverage]) -> None:
        """Sets up what the calls below bake. `lightmaps` has each triangle's index."""

    def light(self, lightmap: int, size: tuple[int, int], samples: int, seed: int) -> Array:
        """(height, width, 4) diffuse light. Alpha is 0 where nothing was baked."""

    def burial(self, lightmap: int, size: tuple[int, int], near: float, light_samples: int) -> Array:
        """(height, width) how much of each texel's view is the back of a face, or is nearer than `near`."""

    def add_image(self, name: str, light: Array) -> ImageData:
        """A finished lightmap, from (height, width, 3) light."""

    def close(self) -> None:
        """Takes down what `prepare` set up."""
