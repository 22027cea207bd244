"""Builds the volumes of a camera region from boxes, balls, meshes and cameras, whether still or moving."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Array, bounds
from .cells import RegionCell
from .solids import OPEN, closed_shells, windings

POINTS = 256
VOXELS = 48  # a mesh or a ball is voxelized at this resolution
MOST_STRETCHES = 256  # the path of a moving volume is covered by at most this many boxes
UNIT_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass
class ViewVolume:
    """One volume of a camera region: a cell that covers it, and sample points inside it."""

    cell: RegionCell
    points: Array  # (n, 3)
    views: list[tuple[Array, float]] | None = None  # for a camera, its 4x4 matrix and full angle at each point


@dataclass
class Shot:
    """A camera in one frame."""

    matrix: Array  # (4, 4), with no scale
    origins: Array  # (n, 3) where its lines of sight start
    rays: Array  # (m, 3) directions that span all its lines of sight
    near: Array  # (k, 3) corners of its near plane, in front of which nothing occludes
    angle: float  # the full angle of a square view that fits inside its own


def box_volume(matrix: Array) -> ViewVolume:
    """Returns the volume of the cube from -1 to 1, transformed by a 4x4 matrix."""
    axes = _axes_of(matrix)
    low, high = bounds(_placed(matrix, UNIT_CORNERS) @ axes.T)
    return ViewVolume(RegionCell(axes, low[None], high[None]), _placed(matrix, _spread(POINTS)))


def ball_volume(matrix: Array) -> ViewVolume:
    """Returns the volume of the unit ball, transformed by a 4x4 matrix."""
    centres = np.abs(np.indices((VOXELS,) * 3) + 0.5 - VOXELS / 2)
    points = _spread(2 * POINTS)
    return ViewVolume(_voxel_cell(matrix, ((centres - 0.5) ** 2).sum(axis=0) <= (VOXELS / 2) ** 2),
                _placed(matrix, points[np.linalg.norm(points, axis=1) <= 1]))


def mesh_volume(matrix: Array, corners: Array) -> ViewVolume:
    """Returns the volume that (n, 3, 3) triangles enclose. An open mesh encloses what it surrounds on two axes."""
    low, high = bounds(corners.reshape(-1, 3))
    half = np.maximum((high - low) / 2, 1e-6)
    to_local = np.diag([*half, 1])
    to_local[:3, 3] = (low + high) / 2
    matrix, corners = matrix @ to_local, (corners - to_local[:3, 3]) / half
    surface, on_surface = _voxelized(corners)
    between = sum((surface.cumsum(axis) > 0) & (surface.cumsum(axis) - surface < surface.sum(axis, keepdims=True))
                  for axis in range(3))
    is_closed = (closed_shells(corners, np.zeros(len(corners))) != OPEN).all()
    filled = np.asarray(between) >= (3 if is_closed else 2)
    points = _spread(8 * POINTS)
    points = points[filled[tuple(_voxel(points).T)]][:POINTS]
    inside = (windings(corners, np.zeros(len(corners), int), points)[:, 0] != 0 if is_closed
              else ~surface[tuple(_voxel(points).T)])
    points = points[inside] if inside.any() else on_surface[::len(on_surface) // POINTS + 1]
    return ViewVolume(_voxel_cell(matrix, filled), _placed(matrix, points))


def swept_volume(volumes: list[ViewVolume]) -> ViewVolume:
    """Returns the space that a moving volume sweeps through, given the volume in each frame."""
    if len(volumes) == 1:
        return volumes[0]
    axes = volumes[0].cell.axes
    corners = [(volume.cell.centre + UNIT_CORNERS * volume.cell.half @ volume.cell.axes) @ axes.T for volume in volumes]
    lows, highs = zip(*(bounds(np.concatenate(corners[part])) for part in _stretches(len(volumes))), strict=True)
    chosen = [volumes[number * len(volumes) // POINTS].points for number in range(POINTS)]
    return ViewVolume(RegionCell(axes, np.array(lows), np.array(highs)),
                np.array([points[number % len(points)] for number, points in enumerate(chosen)]))


def camera_volume(shots: list[Shot]) -> ViewVolume:
    """Returns the space that a camera sweeps through and its frustums, given a shot for each frame."""
    axes = _axes_of(shots[0].matrix)
    stretches = [shots[part] for part in _stretches(len(shots))]
    reaches = [np.concatenate([points for shot in some for points in (shot.origins, shot.near)]) for some in stretches]
    lows, highs = zip(*(bounds(points @ axes.T) for points in reaches), strict=True)
    sample = shots[::len(shots) // POINTS + 1]
    cell = RegionCell(axes, np.array(lows), np.array(highs), np.array([_frustum(some) for some in stretches]))
    return ViewVolume(cell, np.array([shot.matrix[:3, 3] for shot in sample]),
                      [(shot.matrix, shot.angle) for shot in sample])


def _frustum(shots: list[Shot]) -> Array:
    """Returns (5, 4) planes around all the shots' lines of sight, or zeros if they diverge too far for a frustum."""
    turn = shots[len(shots) // 2].matrix[:3, :3]
    rays = np.concatenate([shot.rays for shot in shots]) @ turn
    if (-rays[:, 2] < 0.02 * np.linalg.norm(rays, axis=1)).any():
        return np.zeros((5, 4))
    (left, bottom), (right, top) = bounds(rays[:, :2] / -rays[:, 2:])
    normals = np.array([(1, 0, left), (-1, 0, -right), (0, 1, bottom), (0, -1, -top), (0, 0, -1)]) @ turn.T
    origins = np.concatenate([shot.origins for shot in shots])
    return np.column_stack([normals, -(origins @ normals.T).min(axis=0)])


def _stretches(count: int) -> list[slice]:
    """Cuts `count` frames into runs that overlap by one frame, so that the motion between runs is covered."""
    length = count // MOST_STRETCHES + 1
    return [slice(start, start + length + 1) for start in range(0, max(count - 1, 1), length)]


def _axes_of(matrix: Array) -> Array:
    """Returns right-handed orthonormal rows that follow the matrix's axes as closely as its shear allows."""
    left, _, right = np.linalg.svd(matrix[:3, :3].T)
    axes = left @ right
    axes[2] = np.cross(axes[0], axes[1])
    return np.asarray(axes)


def _placed(matrix: Array, points: Array) -> Array:
    placed: Array = points @ matrix[:3, :3].T + matrix[:3, 3]
    return placed


def _spread(count: int) -> Array:
    """Returns evenly spread points in the cube from -1 to 1, starting at its centre (Roberts's sequence)."""
    return (0.5 + np.arange(count)[:, None] / 1.2207440846057596 ** np.arange(1, 4)) % 1 * 2 - 1


def _voxel(points: Array) -> Array:
    return ((points + 1) * (VOXELS / 2)).astype(int).clip(0, VOXELS - 1)


def _voxelized(corners: Array) -> tuple[Array, Array]:
    """Returns a mask of the voxels that triangles in the cube from -1 to 1 may touch, and points on the triangles."""
    pieces, touched, points = corners.transpose(2, 1, 0), np.zeros((VOXELS,) * 3, bool), []
    while pieces.shape[2]:
        low, high = pieces.min(axis=1), pieces.max(axis=1)
        small = (high - low).max(axis=0) <= 2 / VOXELS
        for ends in product(*zip(_voxel(low[:, small]), _voxel(high[:, small]), strict=True)):
            touched[ends] = True
        points.append(pieces.mean(axis=1).T[small])
        pieces = _halved(pieces.compress(~small, axis=2))
    return touched, np.concatenate(points)


def _halved(corners: Array) -> Array:
    """Cuts (3 axes, 3 corners, n) triangles across their longest side."""
    longest = ((corners[:, (1, 2, 0)] - corners) ** 2).sum(axis=0).argmax(axis=0)
    a, b, c = (corners[:, (longest + turn) % 3, np.arange(len(longest))] for turn in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack((a, middle, c), axis=1), np.stack((middle, b, c), axis=1)], axis=2)


def _voxel_cell(matrix: Array, filled: Array) -> RegionCell:
    """Returns a cell with a box for each vertical run of filled voxels. `matrix` places their cube from -1 to 1."""
    steps = np.diff(np.pad(filled, ((0, 0), (0, 0), (1, 1))).astype(np.int8))
    lows, highs = np.argwhere(steps > 0), np.argwhere(steps < 0) + np.array([1, 1, 0])
    axes = _axes_of(matrix)
    centres = _placed(matrix, (lows + highs) / VOXELS - 1) @ axes.T
    halves = (highs - lows) / VOXELS @ np.abs(axes @ matrix[:3, :3]).T
    return RegionCell(axes, centres - halves, centres + halves)


def box_volumes(corners: Sequence[float]) -> list[ViewVolume]:
    """Returns a volume for every six numbers, which are two opposite corners of a box."""
    return [box_volume(box_matrix(*box)) for box in np.reshape(corners, (-1, 2, 3))]


def box_matrix(corner: Array, opposite: Array) -> Array:
    matrix = np.diag([*np.maximum(np.abs(opposite - corner) / 2, 1e-9), 1])
    matrix[:3, 3] = (corner + opposite) / 2
    return matrix
