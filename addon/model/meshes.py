"""Holds a mesh as a reader found it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.mesh.streams import NORMAL, colour_stream, layer_streams, uv_stream
from ..core.mesh.welding import Corners


class Loose(NamedTuple):
    """Geometry that is part of no face. Each of its points has a corner, after those of the faces."""

    edges: Array  # (n, 2) corners
    points: Array  # (n,) the corners that are on no edge


@dataclass(frozen=True, eq=False)
class MeshData:
    corners: Corners  # its UV and colour streams follow the names below
    uv_names: tuple[str, ...] = ()
    colour_names: tuple[str, ...] = ()
    render_uv: str = ""  # the layers that materials read by default
    render_colour: str = ""
    other_attributes: frozenset[str] = frozenset()
    loose: Loose | None = None
    faults: tuple[str, ...] = ()
    inexact_attributes: frozenset[str] = frozenset()  # whole numbers that 32-bit floats cannot hold
    unread_attributes: frozenset[str] = frozenset()  # the user's own, of a type or a domain that no stream has

    @cached_property
    def used_slots(self) -> list[int]:
        return np.bincount(self.corners.slots).nonzero()[0].tolist()

    @cached_property
    def vectors(self) -> dict[str, Array]:
        """The other attributes that a material could read as UVs, each as (corners, 2)."""
        return {stream.label: values[:, :2] for stream, values in self.corners.streams.items()
                if stream.label and len(stream.missing) in (2, 3)}

    @cached_property
    def spatial_attributes(self) -> list[str]:
        """The other attributes that have three numbers and are not named as UVs or colours: directions or places."""
        names = (stream.label or stream.name for stream in self.corners.streams
                 if stream.name[0] == "_" and len(stream.missing) == 3)
        return [name for name in names if not re.search("(?i)(?<![a-z])uv|colou?r|barycentric", name)]

    def with_uv_layers(self, layers: dict[str, Array]) -> "MeshData":
        streams = self.corners.streams | layer_streams([*self.corners.uvs, *layers.values()], ())
        return replace(self, uv_names=(*self.uv_names, *layers), corners=replace(self.corners, streams=streams))

    def layer(self, name: str) -> Array | None:
        """Returns the values of a UV layer, a colour attribute or one of the vectors, or None if there is none."""
        if name in self.vectors:
            return self.vectors[name]
        if name in self.uv_names:
            return self.corners.streams[uv_stream(self.uv_names.index(name))]
        return self.corners.streams[colour_stream(self.colour_names.index(name))] if name in self.colour_names else None


def would_round(numbers: Array) -> bool:
    """Whether some of these are whole numbers that a 32-bit float does not hold."""
    return bool(numbers.dtype.kind in "iu" and numbers.itemsize > 2 and (numbers.astype(np.float32) != numbers).any())


def drop_faulty(corners: Corners) -> Iterator[str]:
    """Removes the triangles that cannot be drawn from a mesh that was just read, and yields a text for each fault."""
    if not np.isfinite(corners.points).all():
        sound = np.isfinite(corners.points[corners.corner_points[corners.triangles]]).all(axis=(1, 2))
        corners.triangles, corners.slots = corners.triangles[sound], corners.slots[sound]
        yield f"has positions that are not numbers, so {np.count_nonzero(~sound)} triangles are left out"
    if not all(np.isfinite(values).all() for stream, values in corners.streams.items() if stream != NORMAL):
        yield "has UVs or colours that are not numbers, which become 0"
