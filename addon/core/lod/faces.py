"""Kernels for vectors, which are tuples, and for the nearest place on a triangle, which is a record."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..compiled import compiled

Vector = tuple[float, float, float]
Record = Any  # one row of a structured array

# A triangle in a frame of its own, with its corners at (0, 0), (base, 0) and (lean, height). The rest is for the
# simplifier, in whose fans each triangle has its first corner at the middle.
FACE = np.dtype([*((name, "f8", 3) for name in ("origin", "along", "across", "normal")),
                 *((name, "f8") for name in ("base", "lean", "height", "span", "per_second", "per_third")),
                 ("wrong_area", "f8"), ("vertices", "i4", 3),
                 *((name, "i4") for name in ("corner", "first_chart", "chart", "samples"))], align=True)
SLANTED = (0.6, 0.64, 0.48)  # along no edge that a modeller would draw


@compiled
def vector_at(table: Array, row: int, column: int) -> Vector:
    return np.float64(table[row, column]), np.float64(table[row, column + 1]), np.float64(table[row, column + 2])


@compiled
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def between(a: Vector, b: Vector) -> Vector:
    return (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2


@compiled
def inner(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def normalized(a: Vector) -> Vector:
    scale = 1 / (inner(a, a) ** 0.5 + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


@compiled
def set_frame(face: Record, a: Vector, b: Vector, c: Vector) -> None:
    ab, ac, bc = minus(b, a), minus(c, a), minus(c, b)
    along = normalized(ab)
    normal = cross(along, ac)
    normal = normalized(normal if inner(normal, normal) >= 1e-16 else cross(along, SLANTED))
    across = cross(normal, along)
    for axis in range(3):
        face.origin[axis], face.along[axis] = a[axis], along[axis]
        face.across[axis], face.normal[axis] = across[axis], normal[axis]
    face.base, face.lean, face.height = inner(ab, along) + 1e-12, inner(ac, along), max(inner(ac, across), 1e-12)
    face.span = max(inner(ab, ab), inner(ac, ac), inner(bc, bc), 1e-24) ** 0.5
    face.per_second = 1 / ((face.lean - face.base) ** 2 + face.height**2)  # squared lengths of the edges from them
    face.per_third = 1 / (face.lean**2 + face.height**2)


@compiled
def nearest(face: Record, point: Vector) -> Vector:
    """Returns the squared distance to a face, and the weights of its second and third corner at the nearest place."""
    a, b, c = point[0] - face.origin[0], point[1] - face.origin[1], point[2] - face.origin[2]
    x = a * face.along[0] + b * face.along[1] + c * face.along[2]
    y = a * face.across[0] + b * face.across[1] + c * face.across[2]
    z = a * face.normal[0] + b * face.normal[1] + c * face.normal[2]
    base, lean, height = face.base, face.lean, face.height
    if y >= 0 and x * height >= y * lean and (x - base) * height <= y * (lean - base):
        return z * z, (x - y / height * lean) / base, y / height
    on_ab = min(max(x, 0.0), base)
    on_ac = min(max((x * lean + y * height) * face.per_third, 0.0), 1.0)
    on_bc = min(max(((x - base) * (lean - base) + y * height) * face.per_second, 0.0), 1.0)
    to_ab = (x - on_ab) ** 2 + y * y
    to_ac = (x - on_ac * lean) ** 2 + (y - on_ac * height) ** 2
    to_bc = (x - base - on_bc * (lean - base)) ** 2 + (y - on_bc * height) ** 2
    is_ab, is_ac = to_ab <= min(to_ac, to_bc), to_ac <= to_bc
    return (min(to_ab, to_ac, to_bc) + z * z, on_ab / base if is_ab else 0.0 if is_ac else 1 - on_bc,
            0.0 if is_ab else on_ac if is_ac else on_bc)


def squared_distances(corners: Array, points: Array) -> Array:
    """Returns (n, k) values for (n, 3, 3) triangles, each with its own (k, 3) points, or all with the same."""
    found = np.empty((len(corners), points.shape[-2]))
    corners, points = (np.array(each, float, order="C").reshape(-1, 3) for each in (corners, points))
    _fill_distances(corners, points, np.empty(1, FACE), found)
    return found


@compiled
def _fill_distances(corners: Array, points: Array, faces: Array, found: Array) -> None:
    for own in range(len(found)):
        set_frame(faces[0], vector_at(corners, 3 * own, 0), vector_at(corners, 3 * own + 1, 0),
                  vector_at(corners, 3 * own + 2, 0))
        first = own * found.shape[1] % len(points)
        for number in range(found.shape[1]):
            found[own, number] = nearest(faces[0], vector_at(points, first + number, 0))[0]
