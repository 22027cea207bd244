"""Matrices as the translations, rotations and scales that files hold. All work on (n, 4, 4) stacks."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, dot, unit

IDENTITY = np.eye(4)
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])  # from Z up
THINNEST = 1e-6  # in place of a scale of zero on one axis, from which no engine could tell the normals
SHEAR_TOLERANCE = 1e-4


class Transforms(NamedTuple):
    translation: Array  # (n, 3)
    rotation: Array  # (n, 4) quaternions: x, y, z, w
    scale: Array  # (n, 3); all negative for a matrix that mirrors


def composed(translation: Array, rotation: Array, scale: Array) -> Array:
    x, y, z, w = unit(rotation.astype(np.float64)).T
    turns = np.array([[0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
                      [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
                      [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y]])
    matrices = np.tile(IDENTITY, (len(x), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = 2 * turns.transpose(2, 0, 1) * scale[:, None], translation
    return matrices


def translation_matrix(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def moved_points(points: Array, matrices: Array) -> Array:
    """(n, points, 3): all the points, by each matrix."""
    moved: Array = points @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
    return moved


def moved_boxes(boxes: Array, matrices: Array) -> Array:
    """The boxes around (n, 2, 3) boxes that the matrices have moved."""
    centres = np.einsum("nij,nj->ni", matrices[:, :3, :3], boxes.mean(axis=1)) + matrices[:, :3, 3]
    reach = np.einsum("nij,nj->ni", np.abs(matrices[:, :3, :3]), boxes[:, 1] - boxes[:, 0]) / 2
    return np.stack([centres - reach, centres + reach], axis=1)


def decomposed(matrices: Array) -> Transforms:
    """Shear is lost: see `has_shear`."""
    linear = np.nan_to_num(matrices[:, :3, :3], posinf=0, neginf=0)
    scale = np.linalg.norm(linear, axis=1) * np.where(np.linalg.det(linear) < 0, -1, 1)[:, None]
    left, _, right = np.linalg.svd(linear / np.where(scale == 0, 1, scale)[:, None])
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]  # an axis of no length may point either way
    return Transforms(np.nan_to_num(matrices[:, :3, 3], posinf=0, neginf=0), _quaternions(left @ right),
                      thickened(scale))


def thickened(scales: Array) -> Array:
    """(n, 3) scales with no single zero, so that a flat thing's matrix still tells which way its faces look."""
    return np.where((scales == 0) & (np.count_nonzero(scales, axis=1) == 2)[:, None], THINNEST, scales)


def _quaternions(turns: Array) -> Array:
    """Of the outer product of a quaternion with itself, the longest row is the most precise."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = turns.transpose(1, 2, 0)
    products = np.array([[1 + xx - yy - zz, xy + yx, xz + zx, zy - yz], [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
                         [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy], [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz]])
    quaternions = unit(products[np.einsum("iin->ni", products).argmax(axis=1), :, np.arange(len(turns))])
    return np.where(quaternions[:, 3:] < 0, -quaternions, quaternions)


def continuous(quaternions: Array) -> Array:
    """A sequence in which each takes the short way from the one before."""
    flips = np.cumsum(dot(quaternions, np.concatenate([quaternions[:1], quaternions[:-1]])) < 0) % 2
    return np.where(flips[:, None], -quaternions, quaternions)


def euler_angles(quaternions: Array) -> Array:
    """(n, 3) XYZ. Unlike the usual formula, this stays precise where the turn around Y is near a right angle."""
    x, y, z, w = quaternions.T
    total, difference = np.arctan2(x + z, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, x + z)) - np.pi / 2
    return _wrapped(np.stack([total - difference, pitch, total + difference], axis=1))


def continuous_angles(angles: Array) -> Array:
    """A sequence of Euler angles with no jumps. Each rotation has two sets, and whole turns do not count."""
    other = angles * (1, -1, 1) + np.pi
    staying, switching = (np.abs(_wrapped(each[1:] - angles[:-1])).sum(axis=1) for each in (angles, other))
    flips = np.append(0, np.cumsum(switching < staying) % 2)
    return np.unwrap(np.where(flips[:, None], other, angles), axis=0)


def _wrapped(angles: Array) -> Array:
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))


def has_shear(matrices: Array, tolerance: float = SHEAR_TOLERANCE) -> Array:
    """For each matrix, whether its axes are not at right angles."""
    axes = unit(np.nan_to_num(matrices[:, :3, :3]).astype(np.float64).transpose(0, 2, 1))
    return np.abs(dot(axes, axes[:, (1, 2, 0)])).max(axis=1) > tolerance


def stretch_of(matrix: Array) -> Array:
    """The (4, 4) matrix with no shear from which this one is only a rotation away."""
    turn, scale, _ = np.linalg.svd(matrix[:3, :3])
    stretch = matrix.copy()
    stretch[:3, :3] = turn * np.maximum(scale, THINNEST * scale[0] or THINNEST)
    stretch[:3, 2] *= np.sign(np.linalg.det(turn)) * (-1 if np.linalg.det(matrix) < 0 else 1)
    return stretch


def changes(values: Array, tolerance: float = 1e-5) -> bool:
    """Whether the rows of a sequence differ by more than rounding."""
    return bool((np.abs(values - values[0]) > tolerance * np.maximum(np.abs(values[0]), 1)).any())


def is_scaled(matrices: Array) -> Array:
    linear = matrices[:, :3, :3]
    return abs(np.einsum("nij,nij->nj", linear, linear) - 1).sum(axis=1) > 1e-3


def is_solid(matrices: Array) -> Array:
    """For each matrix, whether it has no scale of zero."""
    x, y, z = (matrices[:, :3, axis] for axis in range(3))
    return (np.cross(x, y).astype(float) * z).sum(axis=1) != 0


def camera_axes(matrix: Array) -> Array | None:
    """Returns the right, up and forward axes of a camera that looks along its -Z, or None if its scale is zero."""
    axes = (matrix[:3, :3] * (1, 1, -1)).T
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return axes / lengths if (lengths > 0).all() else None


def is_turned(matrices: Array) -> Array:
    """Returns a mask of the (n, 4, 4) matrices that do more than move: they change a direction or its length."""
    return np.asarray((abs(matrices[:, :3, :3] - np.eye(3)) > 1e-5).any(axis=(1, 2)))
