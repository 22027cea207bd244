"""Options for packing and baking lightmaps."""

from dataclasses import dataclass

from .exporting import Exporting
from .option import Option, declare


@dataclass(frozen=True)
class Lightmaps:
    lightmaps: tuple[str, ...] = declare((), Option(
        "texts", "Lightmap Images",
        "Lightmaps that are baked already, in the order of lightmap_index, to copy with the export. "
        "Each is a path from the scene's folder, or the name of an image in the scene", "IMAGE"))
    bake_lightmaps: bool = declare(False, Option(
        "switch", "Bake Lightmaps", "Unwrap what has no lightmap layer, pack it, and bake the light with Cycles"))
    lightmap_density: float = declare(0.0, Option(
        "number", "Texel Density",
        "Texels per metre in new lightmaps. 0 takes the most that fits one lightmap, from 2 to 32",
        "TEXELS", minimum=0, maximum=10_000))
    lightmap_size: int = declare(1024, Option(
        "integer", "Lightmap Size", "The longest side of a new lightmap. Each further lightmap costs draw calls",
        "TEXELS", minimum=64, maximum=8192))
    lightmap_padding: int = declare(0, Option(
        "integer", "Padding",
        "Texels around each tile. Raise it if distant surfaces take their neighbours' light. "
        "0 takes 2, or none in a bake for three.js, which reads it without mipmaps",
        "TEXELS", minimum=0, maximum=16))
    lightmap_samples: int = declare(0, Option(
        "integer", "Samples",
        "Cycles samples for each texel. 0 takes from 8 to 128, until the noise is low. "
        "Set more for rooms that are lit through small openings", "N", minimum=0, maximum=1_000_000))

    @property
    def tile_padding(self) -> int:
        return self.lightmap_padding or 2

    @property
    def chart_padding(self) -> int:
        """Around each chart of a bake."""
        assert isinstance(self, Exporting)
        return self.tile_padding if self.target.mipmaps_lightmaps else self.lightmap_padding
