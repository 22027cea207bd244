"""Distances from points to small sets of triangles. Vectors are (3, n), since whole rows are the fastest to work on."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, ranges, starts_of

TINY = np.float32(1e-30)
SLANTED = np.array([[0.6], [0.64], [0.48]], np.float32)  # along no edge that a modeller would draw


def inner(a: Array, b: Array) -> Array:
    products: Array = np.einsum("ij,ij->j", a, b)
    return products


def cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(inner(vectors, vectors))
    return lengths


def normalized(vectors: Array) -> Array:
    result: Array = vectors / (length(vectors) + TINY)
    return result


def pairs(sets: Array, starts: Array) -> tuple[Array, Array]:
    """Each item with every member of its set: how many that is for each item, and the members."""
    counts = np.diff(starts).take(sets)
    return counts, ranges(starts.take(sets), counts)


def least(values: Array, counts: Array) -> Array:
    """The index of the lowest of each non-empty run of values, which are not negative."""
    keys = values.astype(np.float32, copy=False).view(np.int32).astype(np.int64) << 32 | np.arange(len(values))
    found: Array = np.minimum.reduceat(keys, starts_of(counts)[:-1]) & 0xFFFFFFFF
    return found


class Faces:
    """Triangles, each in a frame of its own, with its corners at (0, 0), (base, 0) and (lean, height)."""

    def __init__(self, a: Array, b: Array, c: Array) -> None:
        ab, ac = b - a, c - a
        along = normalized(ab)
        normals = cross(along, ac)
        is_line = inner(normals, normals) < 1e-16
        normals[:, is_line] = cross(along[:, is_line], SLANTED)
        self.normals = normalized(normals)
        across = cross(self.normals, along)
        base, height = length(ab) + 1e-12, np.maximum(inner(ac, across), 1e-12)
        self._rows = np.vstack([a, along, across, self.normals, base, inner(ac, along), height])
        self.areas = base * height / 2
        self.spans = np.maximum(np.maximum(base, length(ac)), length(c - b))
        self.widths = 2 * self.areas / self.spans

    def squares(self, faces: Array, points: Array) -> Array:
        """The squared distance from each point to its face. (3, k, n) points give (k, n) values."""
        x, y, z, base, lean, height = self._local(faces, points)
        is_outside = (y < 0) | (x * height < y * lean) | ((x - base) * height > y * (lean - base))
        first, second, third = (squares for squares, _ in _edges(x, y, base, lean, height))
        found: Array = np.minimum(np.minimum(first, second), third) * is_outside + z * z
        return found

    def weights(self, faces: Array, points: Array) -> tuple[Array, Array]:
        """Those of the second and the third corner, at the place in its face that is nearest to each point."""
        x, y, _, base, lean, height = self._local(faces, points)
        third = y / height
        second = (x - third * lean) / base
        is_inside = (second >= 0) & (third >= 0) & (second + third <= 1)
        (to_ab, on_ab), (to_ac, on_ac), (to_bc, on_bc) = _edges(x, y, base, lean, height)
        is_ab, is_ac = to_ab <= np.minimum(to_ac, to_bc), to_ac <= to_bc
        return (np.where(is_inside, second, np.where(is_ab, on_ab, (1 - on_bc) * ~is_ac)),
                np.where(is_inside, third, np.where(is_ac, on_ac, on_bc) * ~is_ab))

    def _local(self, faces: Array, points: Array) -> list[Array]:
        rows = self._rows.take(faces, axis=1)
        x, y, z = (points[axis] - rows[axis] for axis in range(3))
        return [*(x * rows[first] + y * rows[first + 1] + z * rows[first + 2] for first in (3, 6, 9)), *rows[12:]]


def _edges(x: Array, y: Array, base: Array, lean: Array, height: Array) -> Iterator[tuple[Array, Array]]:
    """For ab, ac and bc in a face's plane: the squared distance, and how far along the edge the nearest place is."""
    along = np.minimum(np.maximum(x, 0), base)
    yield (x - along) ** 2 + y * y, along / base
    for start, run in ((x, lean), (x - base, lean - base)):
        share = np.minimum(np.maximum((start * run + y * height) / (run * run + height * height), 0), 1)
        yield (start - share * run) ** 2 + (y - share * height) ** 2, share
