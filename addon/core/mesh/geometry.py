"""Indexed triangles as a GPU holds them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array, rows, run_starts
from .streams import NORMAL, POSITION, Stream, VertexData, concatenated, filled, gathered


@dataclass
class Geometry(VertexData):
    triangles: Array  # (triangles, 3) int32, counter-clockwise
    materials: Array  # (triangles,) int32

    @property
    def positions(self) -> Array:
        return self.streams[POSITION]

    def with_vertices(self, vertices: Array, triangles: Array, materials: Array) -> "Geometry":
        """Other triangles, whose indices count within `vertices`."""
        return Geometry(gathered(self.streams, vertices), triangles, materials)

    def with_stream(self, stream: Stream, values: Array) -> Self:
        return replace(self, streams=self.streams | {stream: values})


def centroids(positions: Array, triangles: Array) -> Array:
    total: Array = rows(positions, triangles[:, 0])
    total += rows(positions, triangles[:, 1])
    total += rows(positions, triangles[:, 2])
    total /= 3
    return total


def join(parts: list[Geometry]) -> Geometry:
    if not parts:
        streams = {stream: filled(stream, 0) for stream in (POSITION, NORMAL)}
        return Geometry(streams, np.empty((0, 3), np.int32), np.empty(0, np.int32))
    if len(parts) == 1:
        return parts[0]
    counts = [len(part.positions) for part in parts]
    offsets = np.cumsum([0, *counts[:-1]]).tolist()
    return Geometry(concatenated([part.streams for part in parts], counts),
                    np.concatenate([part.triangles + offset for part, offset in zip(parts, offsets, strict=True)]),
                    np.concatenate([part.materials for part in parts]))


def used_in_order(materials: Array) -> tuple[list[int], Array]:
    """The material numbers in the order of first use, and each triangle's index into that list."""
    used = list(dict.fromkeys(materials[run_starts(materials)[:-1]].tolist()))
    slots = np.zeros(max(used, default=0) + 1, np.int32)
    slots[used] = np.arange(len(used))
    return used, slots.take(materials)


def y_up(vectors: Array) -> Array:
    """(n, 3 or more) vectors from Blender's axes, which the model has, to those of glTF and OBJ."""
    turned = vectors.copy()
    turned[:, 1], turned[:, 2] = vectors[:, 2], 0 - vectors[:, 1]
    return turned


def to_srgb(colours: Array) -> Array:
    """(..., 3 or 4) linear colours in sRGB. Alpha stays linear."""
    encoded = np.where(colours <= 0.0031308, colours * 12.92, 1.055 * np.abs(colours) ** (1 / 2.4) - 0.055)
    encoded[..., 3:] = colours[..., 3:]
    return encoded


def area_vectors(positions: Array, triangles: Array) -> Array:
    """(n, 3) normals, each twice as long as its triangle's area."""
    a, b, c = (rows(positions, corner).astype(np.float64) for corner in triangles.T)
    return np.cross(b - a, c - a)
