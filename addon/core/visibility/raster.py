"""A rasterizer that lists every fragment, seen or hidden, so that any draw order can be judged afterwards.

It works on rays and planes through the eye (Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous
Coordinates", 1997), so triangles that pass behind the eye need no clipping.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, in_parallel, ranges, rows, spans

# Rows: right, up, forward. The order is +X, -X, +Y, -Y, +Z, -Z.
CUBE_FACES = np.array([[(0, -1, 0), (0, 0, 1), (1, 0, 0)], [(0, 1, 0), (0, 0, 1), (-1, 0, 0)],
                       [(1, 0, 0), (0, 0, 1), (0, 1, 0)], [(-1, 0, 0), (0, 0, 1), (0, -1, 0)],
                       [(1, 0, 0), (0, -1, 0), (0, 0, 1)], [(1, 0, 0), (0, 1, 0), (0, 0, -1)]], float)
AT_ONCE = 1 << 16


class TooManyFragments(Exception):
    pass


@dataclass
class Fragments:
    pixels: Array  # row * size + column, from the bottom left; in a cube, plus face * size * size
    triangles: Array
    depths: Array  # along the view's axis

    def only(self, chosen: Array) -> "Fragments":
        return Fragments(self.pixels[chosen], self.triangles[chosen], self.depths[chosen])


def view_fragments(corners: Array, view: Array, size: int, limit: float = np.inf) -> Fragments:
    """Rasterizes both sides of (n, 3, 3) triangles, which are given relative to the eye.

    `view` has the rows right, up and forward. Unit rows span 90 degrees; longer right and up rows zoom in. Raises
    TooManyFragments if there would be more than `limit`.
    """
    x, y, z = (_along(corners, row) for row in view)
    outside = (x > z).all(axis=0) | (-x > z).all(axis=0) | (y > z).all(axis=0) | (-y > z).all(axis=0)
    shown = np.flatnonzero(~outside & (z > 0).any(axis=0))
    x, y, z = (np.asarray(values, np.float64)[:, shown] for values in (x, y, z))

    # The plane through the eye and each edge, signed so that the triangle is on its positive side.
    start, end = (1, 2, 0), (2, 0, 1)
    a, b, c = (u[start, :] * v[end, :] - v[start, :] * u[end, :] for u, v in ((y, z), (z, x), (x, y)))
    volumes = a[0] * x[0] + b[0] * y[0] + c[0] * z[0]
    a, b, c = (plane * np.sign(volumes) for plane in (a, b, c))

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ahead = (z > 0).all(axis=0)
        low = _first_sample(np.where(ahead, (y / z).min(axis=0), -1), size)
        heights = (_first_sample(np.where(ahead, (y / z).max(axis=0), 1), size) - low) * (volumes != 0)
        if heights.sum() > limit:
            raise TooManyFragments
        lines, owners = ranges(low, heights), np.arange(len(shown)).repeat(heights)
        line_y = (lines + 0.5) * (2 / size) - 1
        left, right = np.full(len(lines), -1.0), np.full(len(lines), 1.0)
        for edge in range(3):
            slope = a[edge].take(owners) + 0.0  # no negative zero: a horizontal edge must bound the left side
            crossing = -(b[edge].take(owners) * line_y + c[edge].take(owners)) / slope
            left = np.where(slope >= 0, np.fmax(left, crossing), left)
            right = np.where(slope < 0, np.fmin(right, crossing), right)
        first = _first_sample(left, size)
        widths = np.maximum(_first_sample(right, size) - first, 0)
        if widths.sum() > limit:
            raise TooManyFragments
        columns = ranges(first, widths)
        a, b, c = (plane.sum(axis=0) / np.abs(volumes) for plane in (a, b, c))
        nearness = (a.take(owners).repeat(widths) * ((columns + 0.5) * (2 / size) - 1)
                    + (b.take(owners) * line_y + c.take(owners)).repeat(widths))
        pixels = (lines * size).repeat(widths) + columns
        return Fragments(pixels, shown.take(owners).repeat(widths), np.abs(1 / nearness))


def _along(corners: Array, direction: Array) -> Array:
    """Returns each corner's dot product with a direction, as (3, n). Zero components are skipped for speed."""
    return np.asarray(sum(corners[:, :, axis].T * direction[axis] for axis in np.flatnonzero(direction)))


def _first_sample(coordinates: Array, size: int) -> Array:
    """Returns the first pixel whose centre is at or past each coordinate. The view runs from -1 to 1."""
    first: Array = np.ceil((coordinates.clip(-1, 1) + 1) * (size / 2) - 0.5).astype(np.int64)
    return first


def cube_fragments(positions: Array, triangles: Array, two_sided: Array, eye: Array, size: int,
                   limit: float = np.inf) -> Fragments:
    """Rasterizes all six faces of a cube around the eye. `two_sided` marks the triangles whose back is drawn."""
    chosen = _spanning_samples(positions, triangles, eye, size)
    corners = (rows(positions, rows(triangles, chosen)) - eye).astype(np.float32)
    drawn = two_sided.take(chosen) | faces_origin(corners)
    chosen, corners = chosen[drawn], corners[drawn]
    faces = in_parallel(lambda view: view_fragments(corners, view, size, limit), CUBE_FACES)
    return Fragments(np.concatenate([face.pixels + number * size * size for number, face in enumerate(faces)]),
                     chosen.take(np.concatenate([face.triangles for face in faces])),
                     np.concatenate([face.depths for face in faces]))


def faces_origin(corners: Array) -> Array:
    """Returns a mask of the (n, 3, 3) triangles that show their front to the origin."""
    a, b, c = corners[:, 0], corners[:, 1], corners[:, 2]
    facing: Array = np.einsum("ij,ij->i", np.cross(b - a, c - a), a) < 0
    return facing


def cube_coordinates(offsets: Array) -> tuple[Array, Array, Array, Array]:
    """Projects (n, 3) points, relative to the eye, onto a cube. Returns face, x and y from -1 to 1, and depth."""
    x, y, z = np.ascontiguousarray(offsets.T, np.float32)
    along_x, along_y, along_z = np.abs(x), np.abs(y), np.abs(z)
    depths = np.maximum(np.maximum(along_x, along_y), np.maximum(along_z, 1e-30))
    on_x, on_z = along_x == depths, along_z > np.maximum(along_x, along_y)
    faces = np.where(on_x, x < 0, np.where(on_z, 4 + (z < 0), 2 + (y < 0))).astype(np.int32)
    right = np.where(on_x, np.where(x < 0, y, -y), np.where(on_z | (y >= 0), x, -x))
    up = np.where(on_z, np.where(z < 0, y, -y), z)
    return faces, right / depths, up / depths, depths


def _spanning_samples(positions: Array, triangles: Array, eye: Array, size: int) -> Array:
    """Returns the triangles that may cover a pixel centre.

    Most distant triangles lie between two rows or two columns of centres, and need not be rasterized.
    """
    cells = np.empty(len(positions), np.int32)

    def locate(some: slice) -> None:
        faces, x, y, _ = cube_coordinates(positions[some] - eye)
        column, row = (((values + 1) * (size / 2) + 0.5).astype(np.int32) for values in (x, y))
        cells[some] = faces << 28 | row << 14 | column

    def select(some: slice) -> Array:
        a, b, c = cells.take(triangles[some]).T
        differences = (a ^ b) | (a ^ c)
        return some.start + np.flatnonzero(((differences & 0x70003FFF) != 0) & (differences >> 14 != 0))

    in_parallel(locate, spans(len(positions), AT_ONCE))
    return np.concatenate([np.empty(0, np.int64), *in_parallel(select, spans(len(triangles), AT_ONCE))])
