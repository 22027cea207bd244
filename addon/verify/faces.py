"""Holds loose triangles with every vertex stream, whichever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import Array, unit

ROUNDINGS = 8  # how many times a coordinate may be rounded to 32 bits on its way through a file
SOUND_HEIGHT = 16  # in units of precision; rounding may turn a thinner triangle over

Table = dict[str, Array]


@dataclass
class Faces:
    """Triangles in Blender's axes, with V up. A line or a point is stored as a triangle that repeats a corner."""

    corners: Array  # (n, 3, 3) float64, counter-clockwise from the front
    streams: Table  # (n, 3, width) by glTF's names; NaN where a triangle has none
    owners: Array  # (n,) indices into `names`
    names: Sequence[str]
    labels: Table = field(default_factory=dict)  # (n,) digests, such as of the material; 0 is not checked
    excused: Table = field(default_factory=dict)  # (n,) masks by stream or label: these may rightly differ

    def __len__(self) -> int:
        return len(self.corners)

    @cached_property
    def precision(self) -> float:
        return precision_of(self.corners)

    @cached_property
    def places(self) -> Array:
        """(n, 6) Each triangle's centroid and the size of its box, neither of which depends on its corners' order."""
        a, b, c = self.corners.swapaxes(0, 1)
        return np.hstack([(a + b + c) / 3, np.maximum(np.maximum(a, b), c) - np.minimum(np.minimum(a, b), c)])

    @property
    def centroids(self) -> Array:
        return self.places[:, :3]

    def sentence(self, fault: str, found: Array) -> str:
        """Tells the user how many triangles have a fault, and where the first one is."""
        place = ", ".join(f"{value:.6g}" for value in self.corners[found[0]].mean(axis=0).round(2) + 0.0)
        number = "1 triangle" if len(found) == 1 else f"{len(found):,} triangles"
        return f"{number} with {fault}, the first in {self.names[self.owners[found[0]]]} at ({place})"


def precision_of(corners: Array) -> float:
    """Returns how far rounding may move a point, in metres. It is never below the six decimals of an OBJ file."""
    return float(np.abs(corners).max(initial=1)) * 2.0**-23 * ROUNDINGS


def fronts_of(corners: Array) -> Array:
    """Returns each triangle's normal, with a length of twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def edge_lengths(corners: Array) -> Array:
    return np.asarray(np.linalg.norm(corners - corners[:, (1, 2, 0)], axis=2))


def are_sound(corners: Array, precision: float) -> Array:
    """Returns a mask of the triangles that are not slivers."""
    areas = np.linalg.norm(fronts_of(corners), axis=1)
    return np.asarray(areas > SOUND_HEIGHT * precision * edge_lengths(corners).max(axis=1, initial=0))


def placed(corners: Array, streams: Table, matrices: Array) -> tuple[Array, Table]:
    """Returns a mesh's corners and streams in world space, once for each of (k, 4, 4) matrices.

    It shares no code with the pipeline's placing, since that is what it checks.
    """
    linear = matrices[:, :3, :3]
    signs = np.where(np.linalg.det(linear) < 0, -1, 1)[:, None, None]
    x, y, z = linear.transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1) * signs

    def each(name: str, values: Array) -> Array:
        flat = values.reshape(-1, values.shape[2])
        if name == "POSITION":
            moved = flat @ linear.transpose(0, 2, 1) + matrices[:, None, :3, 3]
        elif name == "NORMAL":
            moved = _directions(flat @ cofactors)
        elif name == "TANGENT":
            moved = np.dstack([_directions(flat[:, :3] @ linear.transpose(0, 2, 1)), flat[:, 3:] * signs])
        else:
            moved = np.tile(flat, (len(matrices), 1, 1))
        moved = moved.reshape(len(matrices), *values.shape)
        mirrored = signs.ravel() < 0
        moved[mirrored] = moved[mirrored, :, ::-1]
        return np.asarray(moved.reshape(-1, *values.shape[1:]), np.float64 if name == "POSITION" else np.float32)

    return each("POSITION", corners), {name: each(name, values) for name, values in streams.items()}


def _directions(vectors: Array) -> Array:
    """Normalizes vectors. A zero vector becomes NaN, so that it is not compared."""
    return np.where(vectors.any(axis=-1, keepdims=True), unit(vectors), np.nan)


def joined(tables: list[Table], lengths: list[int]) -> Table:
    """Concatenates tables of streams. Where a table lacks a stream, its triangles get NaN."""
    widths: dict[str, int] = {}
    for table in tables:
        widths |= {name: max(values.shape[2], widths.get(name, 0)) for name, values in table.items()}
    whole, first = {name: np.full((sum(lengths), 3, width), np.nan, np.float32) for name, width in widths.items()}, 0
    for table, length in zip(tables, lengths, strict=True):
        for name, values in table.items():
            whole[name][first:first + length, :, :values.shape[2]] = values
        first += length
    return whole
