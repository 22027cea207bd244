"""Describes a material's place in an atlas, and moves its UVs there."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array, rows
from ..core.texture.atlas_layout import PERIODS, Limits, crop, is_tiling, repeats_before, tears
from .layers import Layout
from .materials import DEFAULT_COLOUR, DEFAULT_UV, MaterialData
from .meshes import MeshData
from .recipes import Recipe, Unfit

# A texture whose edge is extended may take twice its own area, or this many texels.
MOST_EXTENDED = 768**2
COLOURS = ("base_color", "emission")  # the channels that are stored as sRGB


def _pair() -> Array:
    return np.zeros(2, np.int64)


@dataclass(eq=False)
class Tile:
    """One material's rectangle in an atlas. The arrays hold x and y, in texels."""

    material: MaterialData
    recipe: Recipe
    size: Array = field(default_factory=_pair)  # of one repeat of its textures
    first: Array = field(default_factory=_pair)  # where the tile starts in the endless texture
    extent: Array = field(default_factory=_pair)
    shifts_faces: bool = False  # whether faces lie in different repeats
    corner: Array = field(default_factory=_pair)  # where it starts in the atlas
    atlas_size: Array = field(default_factory=_pair)

    def fit(self, uvs: Array, triangles: Array, limits: Limits) -> None:
        """Crops its textures to what these triangles show. `uvs` is (n, 3, 2). Raises Unfit."""
        wrap = self.recipe.textures[0].sampler.wrap
        uvs = self._on_image(uvs)
        if not np.abs(uvs).max() < 1e6:
            raise Unfit("its UVs are out of all range")
        if is_tiling(uvs, wrap):
            shifts = repeats_before(uvs, wrap)
            uvs, self.shifts_faces = uvs - shifts, True
            if is_tiling(uvs, wrap) or tears(triangles, shifts):
                raise Unfit("its texture tiles")
        if "CLIP" in wrap and np.abs(uvs - 0.5).max() > 0.5 + 1e-4:
            raise Unfit("its UVs leave a clipped texture, which Blender and engines show differently")
        self.size = self.recipe.image_sizes.max(axis=0)
        self.first, self.extent = crop(uvs, self.size, limits)
        area = (self.extent - limits.unit).prod()
        if not PERIODS.keys() >= set(wrap) and area > max(2 * self.size.prod(), MOST_EXTENDED):
            raise Unfit("its UVs reach far beyond its texture")
        if self.extent.max() > limits.size:
            raise Unfit(f"with padding it needs {self.extent[0]} x {self.extent[1]} texels, over the atlas size")

    @property
    def centre(self) -> Array:
        centre: Array = (self.corner + self.extent / 2) / self.atlas_size
        return centre

    def in_atlas(self, uvs: Array) -> Array:
        """Maps (n, 3, 2) triangle UVs from the layer that the material reads into the atlas."""
        if not self.recipe.sampler:
            return np.broadcast_to(self.centre, uvs.shape)
        uvs = self._on_image(uvs)
        if self.shifts_faces:
            uvs -= repeats_before(uvs, self.recipe.sampler.wrap)
        placed: Array = (uvs * self.size - self.first + self.corner) / self.atlas_size
        return placed

    def _on_image(self, uvs: Array) -> Array:
        matrix = np.reshape(self.recipe.textures[0].sampler.transform, (2, 3))
        moved: Array = uvs[..., :1] * matrix[:, 0] + uvs[..., 1:] * matrix[:, 1] + matrix[:, 2]
        return moved


def in_atlases(uvs: Array, moves: Iterable[tuple[Tile, Array, Array]]) -> Array:
    """Returns (n, 2) UVs with some triangles moved into their atlas tiles.

    Each move is a tile, the UV layer that its material read, and the (k, 3) triangles that use it.
    """
    moved = uvs.copy()
    for tile, layer, triangles in moves:
        moved[triangles] = tile.in_atlas(rows(layer, triangles))
    return moved


def uv_slot(recipe: Recipe, layout: Layout, mesh: MeshData) -> int:
    """Returns the position of the UV layer that the material reads on this mesh. Raises Unfit."""
    for name in recipe.tint_layers:
        if layout.slots.get(mesh.render_colour if name == DEFAULT_COLOUR else name) != ("colour", 0):
            raise Unfit("it reads an attribute that is not a mesh's main colour attribute")
    names = {texture.sampler.layer for texture in recipe.textures} | {recipe.tangent_layer} - {""}
    slots = {layout.slots.get(mesh.render_uv if name == DEFAULT_UV else name, ("", 0)) for name in names}
    if len(slots) > 1:
        raise Unfit("it reads more than one UV layer")
    kind, slot = slots.pop() if slots else ("uv", 0)
    if kind != "uv":
        raise Unfit("a mesh lacks the UV layer that it reads")
    return slot


def varies(tiles: list[Tile], channel: str) -> bool:
    signals = [tile.recipe.channels[channel] for tile in tiles]
    return any(signal.texture or (signal.offset != signals[0].offset).any() for signal in signals)
