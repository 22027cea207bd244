"""Maps between Blender's materials and the model's, and answers what the steps ask about them."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import bpy
from bpy.types import Material, Scene

from ...core.arrays import Array
from ...model.atlas_tiles import Tile
from ...model.materials import ImageData, MaterialData, Surface
from ...model.recipes import Family, Recipe
from ...settings import Settings
from ..properties import KeyReader
from ..result_record import taken_names
from ..temporary import Generated
from .atlas_materials import build_atlas
from .equality import first_equals
from .images import image_block, read_image, texels_of
from .lightmap_images import wired_lightmap
from .opacity import AlphaSources, opaque_copy
from .recipes import read_recipe
from .renaming import copy_with_renames
from .shading import read_shading


class Materials:
    """Implements `MaterialLibrary`. The data-blocks that it makes go into `generated`."""

    def __init__(self, scene: Scene, settings: Settings, generated: Generated) -> None:
        self.scene, self.generated, self.keys = scene, generated, KeyReader(settings.ignore_property)
        self._read: dict[Material, MaterialData] = {}
        self._blocks: dict[MaterialData | None, Material | None] = {None: None}
        self._showing: dict[Surface, Material | None] = {}
        self.alpha_sources = AlphaSources()
        taken = taken_names(bpy.data.materials, scene)
        self._atlas_names = (name for number in count(1) if (name := f"Atlas_{number:03}") not in taken)

    def read(self, material: Material | None) -> MaterialData | None:
        if material is not None and material not in self._read:
            lightmap = wired_lightmap(material)
            self.add(material, MaterialData(material.name, read_shading(material, self.alpha_sources),
                                            lightmap and read_image(lightmap)))
        return self._read.get(material)

    def block(self, material: MaterialData | None) -> Material | None:
        return self._blocks[material]

    def showing(self, surface: Surface) -> Material | None:
        """Returns a surface's material, or a copy with the surface's layer names and no needless alpha."""
        if surface not in self._showing:
            block = self.block(surface.material)
            if surface.renames:
                block = copy_with_renames(self.showing(Surface(surface.material)), dict(surface.renames),
                                          self.generated)
            elif surface.shading.needless_alpha:
                block = opaque_copy(block, self.alpha_sources, self.generated)
            self._showing[surface] = block
        return self._showing[surface]

    def first_equals(self, materials: Iterable[MaterialData], by_name: bool) -> dict[MaterialData, MaterialData]:
        by_alpha = defaultdict(list)  # equal nodes may be opaque on one mesh's colours and blended on another's
        for material in materials:
            by_alpha[material.shading.alpha].append(self.block(material))
        firsts = ChainMap(*(first_equals(blocks, by_name, self.keys) for blocks in by_alpha.values()))
        return {self._read[material]: self._read[first] for material, first in firsts.items()}

    def recipe(self, material: MaterialData) -> Recipe:
        return read_recipe(self.showing(Surface(material)), material.shading, self.keys)

    def texels(self, image: ImageData) -> Array:
        return texels_of(image_block(image))

    def add_atlas(self, family: Family, tiles: list[Tile], images: dict[str, Array], glow: float) -> MaterialData:
        name = next(self._atlas_names)  # the block gets it later, if an earlier result still holds it
        material = build_atlas(name, family, tiles, images, glow, self.generated)
        shading = replace(read_shading(material), alpha=family.alpha, needless_alpha=False)
        return self.add(material, MaterialData(name, shading, is_atlas=True))

    def add(self, block: Material, material: MaterialData) -> MaterialData:
        self._read[block], self._blocks[material] = material, block
        return material
