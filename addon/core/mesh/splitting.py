"""Splits the vertices that must hold different values for the triangles that share them."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..arrays import Array, run_numbers, starts_of
from .geometry import Geometry
from .placing import World
from .streams import gathered

G = TypeVar("G", bound=Geometry)


def split_vertices(geometry: G, kinds: Array) -> tuple[G, Array]:
    """The geometry with no vertex that serves triangles of two kinds, and each vertex's kind.

    `kinds` holds a non-negative int32 for each triangle. Copies follow their vertex, so a placement's stay consecutive.
    """
    corners, corner_kinds = geometry.triangles.reshape(-1), kinds.repeat(3)
    vertex_kinds = np.zeros(len(geometry.positions), np.int32)
    vertex_kinds[corners] = corner_kinds
    outvoted = np.flatnonzero(vertex_kinds.take(corners) != corner_kinds)
    if not len(outvoted):
        return geometry, vertex_kinds
    pairs, numbers = np.unique(corners[outvoted].astype(np.int64) << 32 | corner_kinds[outvoted], return_inverse=True)
    starts = starts_of(np.bincount(pairs >> 32, minlength=len(vertex_kinds)) + 1)
    copies, originals = (pairs >> 32) + np.arange(1, len(pairs) + 1), run_numbers(starts)
    corners = starts.take(corners).astype(np.int32)
    corners[outvoted] = copies.take(numbers)
    vertex_kinds = vertex_kinds.take(originals)
    vertex_kinds[copies] = pairs & 0xFFFFFFFF
    split = replace(geometry, streams=gathered(geometry.streams, originals), triangles=corners.reshape(-1, 3))
    if isinstance(split, World):
        split.vertex_starts = starts.take(split.vertex_starts)
    return split, vertex_kinds
