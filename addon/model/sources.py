"""Defines a source, which is one mesh with its materials as one object shows it, and what may be done to it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.arrays import Array
from .atlas_tiles import Tile
from .keys import LIGHTMAP, NO_LIGHTMAP, RenderKey
from .layers import Layout
from .materials import ImageData, MaterialData, shading_of
from .meshes import MeshData


class Freedom(NamedTuple):
    """What steps may change. A merging source allows everything, and a kept one only what its reader can apply."""

    triangle_order: bool = False
    materials: bool = False  # replacing them with equal ones
    faces: bool = False  # their slots and their first UV layer, as for an atlas
    tile: bool = False
    lightmap_layer: bool = False
    lods: bool = False


FREE = Freedom(True, True, True, True, True, True)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    instancers: tuple[str, ...]  # the objects that show it, outermost first
    mesh: MeshData
    materials: tuple[MaterialData | None, ...]  # by slot; long enough for every slot that a face uses
    key: RenderKey | None  # None only for a kept object whose properties cannot be read
    merges: bool = True
    freedom: Freedom = FREE
    tile: tuple[float, ...] | None = None  # its part of its lightmap: scales and offsets
    lightmap: ImageData | None = None  # named by a property of the object, as on a batch of an earlier run
    blocks_light: bool = True  # whether it casts shadows in a bake
    varies: bool = False  # whether its placements have vertex data of their own
    kept_as: str = ""  # the kind of reason for which it is kept
    kept_by: tuple[str, ...] = ()  # the custom properties, its own or an ancestor's, for which it is kept
    motions: Array | None = None  # how its points deform, for simplifying, unless its node says
    layout: Layout = Layout()
    atlas_tiles: tuple[tuple[int, str, Tile], ...] = ()  # if kept: a slot, the UV layer that it read, its tile

    @property
    def owner(self) -> str:
        """The name of the scene's own object."""
        return self.instancers[0] if self.instancers else self.name

    @property
    def mesh_key(self) -> Hashable:
        """A value that is equal for kept sources that can share one written mesh, and so its LODs."""
        return self.mesh, self.materials, self.layout, self.atlas_tiles, self.freedom

    @property
    def used_materials(self) -> list[MaterialData | None]:
        return [self.materials[slot] for slot in self.mesh.used_slots]

    @property
    def lightmap_index(self) -> int:
        return self.key.properties[LIGHTMAP] if self.key else NO_LIGHTMAP

    @property
    def is_lightmapped(self) -> bool:
        return self.tile is not None or self.lightmap_index != NO_LIGHTMAP

    @property
    def shown_lightmap(self) -> ImageData | None:
        """The lightmap that its materials already show, if any."""
        return next((each.lightmap for each in self.used_materials if each and each.lightmap), None)

    @property
    def layers_read(self) -> set[str]:
        return {layer for material in self.used_materials for layer in shading_of(material).layers}

    def on_lightmap(self, index: int, tile: tuple[float, ...] | None = None) -> "Source":
        return replace(self, key=self.key and self.key.with_properties(**{LIGHTMAP: index}), tile=tile or self.tile)
