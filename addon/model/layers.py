"""Arranges UV layers and colour attributes by position, as engines see them, whatever each mesh calls them.

All batches use one name for each position. A material that reads a layer by another name gets a copy that reads
it by this one.
"""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from ..core.arrays import Array
from ..core.mesh.streams import LIGHTMAP_SLOT, TANGENT, Stream, colour_stream, filled, is_layer, uv_stream
from ..core.mesh.tangents import tangents
from ..core.mesh.welding import Corners
from .materials import DEFAULT_COLOUR, DEFAULT_UV
from .meshes import MeshData

Slot = tuple[str, int]  # "uv" or "colour", and the position

NEW_LIGHTMAP = "Lightmap"
MOST_UV_LAYERS = 8  # Blender's limit


@dataclass(frozen=True)
class Layout:
    """Which of a mesh's layers goes into each position. A layer may fill two."""

    uvs: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    has_lightmap: bool = False  # whether the second UV layer is the lightmap's
    lightmap_is_read: bool = False  # whether a material would change if that layer moved
    unwrapped: bool = False  # whether Drawless made that layer
    tangent_slot: int = 0  # engines compute tangents from the first UV layer, so those of another are written

    @property
    def streams(self) -> list[Stream]:
        return [*map(uv_stream, range(len(self.uvs))), *map(colour_stream, range(len(self.colours))),
                *[TANGENT] * bool(self.tangent_slot)]

    @cached_property
    def names(self) -> "LayerNames":
        """A distinct name for each position. A layer that fills two keeps its name at the one that materials read."""
        return LayerNames(tuple(name if self.slots[name] == ("uv", slot) else _spare_name(name, self.uvs)
                                for slot, name in enumerate(self.uvs)), self.colours)

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """Maps each layer's name to its position. A layer that fills two maps to the one that is not the lightmap's."""
        by_preference = sorted(enumerate(self.uvs), key=lambda pair: pair[0] != LIGHTMAP_SLOT)
        return ({name: ("uv", slot) for slot, name in by_preference}
                | {name: ("colour", slot) for slot, name in enumerate(self.colours)})


def is_lightmap_name(name: str) -> bool:
    return "lightmap" in name.lower()


def lightmap_layer(uv_names: tuple[str, ...], lightmapped: bool) -> str | None:
    """Returns the name of the lightmap's UV layer. As in Unity, a lightmapped mesh with one layer uses that one."""
    named = next(filter(is_lightmap_name, uv_names), None)
    return named or (uv_names[:2][-1] if lightmapped and uv_names else None)


def with_lightmap(mesh: MeshData, uvs: Array) -> MeshData:
    """Adds a lightmap layer. A mesh without UVs first gets a layer of zeros, which its materials read before."""
    first = {} if mesh.uv_names else {"UVMap": np.zeros_like(uvs)}
    return mesh.with_uv_layers(first | {_spare_name(NEW_LIGHTMAP, mesh.uv_names): uvs})


def arrange(mesh: MeshData, reads: set[str], lightmapped: bool, tiled: bool, unwrapped: bool = False) -> Layout:
    """Chooses a position for each of a mesh's layers.

    `reads` are the layers that its materials read. `tiled` says that the lightmap UVs will move into a tile.
    """
    lightmap = mesh.uv_names[-1] if unwrapped else lightmap_layer(mesh.uv_names, lightmapped)
    uvs = [name for name in mesh.uv_names if name != lightmap]
    if unwrapped:  # the new layer takes the place of an old one
        uvs = [name for name in uvs if name in reads or not is_lightmap_name(name)]
    if DEFAULT_UV in reads and mesh.render_uv:
        uvs = _first(mesh.render_uv, uvs)
    if lightmap:
        uvs = uvs or [lightmap]
        if tiled and lightmap in reads and lightmap not in uvs:
            uvs.append(lightmap)
        uvs.insert(LIGHTMAP_SLOT, lightmap)
    uvs += sorted(reads & mesh.vectors.keys())
    colours = list(mesh.colour_names)
    if mesh.render_colour in colours:
        colours = _first(mesh.render_colour, colours)
    is_read = not tiled and (lightmap in reads or (DEFAULT_UV in reads and lightmap == mesh.render_uv))
    return Layout(tuple(uvs), tuple(colours), lightmap is not None, is_read, unwrapped)


def _spare_name(stem: str, taken: Container[str]) -> str:
    return next(name for n in count() if (name := f"{stem}.{n:03}" if n else stem) not in taken)


def _first(name: str, names: list[str]) -> list[str]:
    return [name, *(other for other in names if other != name)]


def arranged(mesh: MeshData, layout: Layout) -> Corners:
    """Returns the corners with their layers in position. A layer that the mesh lacks is filled in."""
    corners = mesh.corners
    if (layout.uvs, layout.colours) == (mesh.uv_names, mesh.colour_names) and not layout.tangent_slot:
        return corners
    streams = {stream: values for stream, values in corners.streams.items() if not is_layer(stream)}
    for stream, name in zip(layout.streams, (*layout.uvs, *layout.colours)):
        streams[stream] = filled(stream, len(corners.corner_points)) if (values := mesh.layer(name)) is None else values
    if layout.tangent_slot:
        streams[TANGENT] = tangents(corners, streams[uv_stream(layout.tangent_slot)])
    return replace(corners, streams=streams)


@dataclass(frozen=True)
class LayerNames:
    uvs: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()

    def renames(self, layout: Layout, reads: set[str]) -> dict[str, str]:
        """Returns the layer names that a material must change to read the same values on a batch."""
        names = {"uv": self.uvs, "colour": self.colours}
        renames = {}
        for name in sorted(reads):
            if name in layout.slots:
                kind, slot = layout.slots[name]
                renames[name] = names[kind][slot]
            elif name == DEFAULT_COLOUR and self.colours and not layout.colours:
                renames[name] = "Color (missing)"
            elif name in self.uvs or name in self.colours:
                renames[name] = f"{name} (missing)"
        return {old: new for old, new in renames.items() if old != new}


def name_layers(uses: Iterable[tuple[Layout, set[str]]]) -> LayerNames:
    """Gives each position the name that most materials read there, so that few materials need a copy."""
    votes: dict[Slot, Counter[str]] = {}
    for layout, reads in uses:
        for kind, names in (("uv", layout.uvs), ("colour", layout.colours)):
            for slot, name in enumerate(names):
                ballot = votes.setdefault((kind, slot), Counter())
                if (kind, slot) == ("uv", LIGHTMAP_SLOT) or not is_lightmap_name(name):
                    ballot[name] += 1000 if name in reads else 10 if is_lightmap_name(name) else 1
    chosen: dict[str, list[str]] = {"uv": [], "colour": []}
    for (kind, _), ballot in sorted(votes.items(), key=lambda pair: pair[0]):
        taken = chosen["uv"] + chosen["colour"]
        spare = _spare_name("UVMap" if kind == "uv" else "Color", taken)
        chosen[kind].append(next((name for name, _ in ballot.most_common() if name not in taken), spare))
    return LayerNames(tuple(chosen["uv"]), tuple(chosen["colour"]))
