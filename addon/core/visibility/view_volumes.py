"""One camera region: a cell that covers it, and points that are in it. Each kind of region has a function here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Array, bounds
from .cells import RegionCell
from .depth_test import halved
from .solids import OPEN, closed_shells, windings

POINTS = 256
VOXELS = 48  # along each side of a mesh or a ball
MOST_STRETCHES = 256  # of a moving region's way
UNIT_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass
class ViewVolume:
    cell: RegionCell
    points: Array  # (n, 3)
    views: list[tuple[Array, float]] | None = None  # of a camera: a 4x4 matrix and a full angle for each point


@dataclass
class Shot:
    """A camera in one frame."""

    matrix: Array  # (4, 4), with no scale
    origins: Array  # (n, 3) where its lines of sight start
    rays: Array  # (m, 3) directions that span them all
    near: Array  # (k, 3) corners of its near plane, before which nothing hides
    angle: float  # of a square view that it covers


def box_volume(matrix: Array) -> ViewVolume:
    """The cube from -1 to 1 under a 4x4 matrix."""
    axes = _axes_of(matrix)
    low, high = bounds(_placed(matrix, UNIT_CORNERS) @ axes.T)
    return ViewVolume(RegionCell(axes, low[None], high[None]), _placed(matrix, _spread(POINTS)))


def ball_volume(matrix: Array) -> ViewVolume:
    """The ball of radius 1 under a 4x4 matrix."""
    centres = np.abs(np.indices((VOXELS,) * 3) + 0.5 - VOXELS / 2)
    points = _spread(2 * POINTS)
    return ViewVolume(_voxel_cell(matrix, ((centres - 0.5) ** 2).sum(axis=0) <= (VOXELS / 2) ** 2),
                _placed(matrix, points[np.linalg.norm(points, axis=1) <= 1]))


def mesh_volume(matrix: Array, corners: Array) -> ViewVolume:
    """What (n, 3, 3) triangles enclose. A mesh with holes holds what it surrounds along two axes."""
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
    """A volume in each of several frames, and on its way between them."""
    if len(volumes) == 1:
        return volumes[0]
    axes = volumes[0].cell.axes
    corners = [(volume.cell.centre + UNIT_CORNERS * volume.cell.half @ volume.cell.axes) @ axes.T for volume in volumes]
    lows, highs = zip(*(bounds(np.concatenate(corners[part])) for part in _stretches(len(volumes))), strict=True)
    chosen = [volumes[number * len(volumes) // POINTS].points for number in range(POINTS)]
    return ViewVolume(RegionCell(axes, np.array(lows), np.array(highs)),
                np.array([points[number % len(points)] for number, points in enumerate(chosen)]))


def camera_volume(shots: list[Shot]) -> ViewVolume:
    """A camera in each of several frames, and on its way between them."""
    axes = _axes_of(shots[0].matrix)
    stretches = [shots[part] for part in _stretches(len(shots))]
    reaches = [np.concatenate([points for shot in some for points in (shot.origins, shot.near)]) for some in stretches]
    lows, highs = zip(*(bounds(points @ axes.T) for points in reaches), strict=True)
    sample = shots[::len(shots) // POINTS + 1]
    cell = RegionCell(axes, np.array(lows), np.array(highs), np.array([_frustum(some) for some in stretches]))
    return ViewVolume(cell, np.array([shot.matrix[:3, 3] for shot in sample]),
                      [(shot.matrix, shot.angle) for shot in sample])


def _frustum(shots: list[Shot]) -> Array:
    """(5, 4) planes around all their lines of sight; zeros if those are too far apart for a frustum."""
    turn = shots[len(shots) // 2].matrix[:3, :3]
    rays = np.concatenate([shot.rays for shot in shots]) @ turn
    if (-rays[:, 2] < 0.02 * np.linalg.norm(rays, axis=1)).any():
        return np.zeros((5, 4))
    (left, bottom), (right, top) = bounds(rays[:, :2] / -rays[:, 2:])
    normals = np.array([(1, 0, left), (-1, 0, -right), (0, 1, bottom), (0, -1, -top), (0, 0, -1)]) @ turn.T
    origins = np.concatenate([shot.origins for shot in shots])
    return np.column_stack([normals, -(origins @ normals.T).min(axis=0)])


def _stretches(count: int) -> list[slice]:
    """Runs of frames, each of which ends with the first of the next."""
    length = count // MOST_STRETCHES + 1
    return [slice(start, start + length + 1) for start in range(0, max(count - 1, 1), length)]


def _axes_of(matrix: Array) -> Array:
    """Right-handed unit rows along the matrix's own axes, as nearly as its shear allows."""
    left, _, right = np.linalg.svd(matrix[:3, :3].T)
    axes = left @ right
    axes[2] = np.cross(axes[0], axes[1])
    return np.asarray(axes)


def _placed(matrix: Array, points: Array) -> Array:
    placed: Array = points @ matrix[:3, :3].T + matrix[:3, 3]
    return placed


def _spread(count: int) -> Array:
    """Evenly spread points from -1 to 1, the centre first (Roberts's sequence)."""
    return (0.5 + np.arange(count)[:, None] / 1.2207440846057596 ** np.arange(1, 4)) % 1 * 2 - 1


def _voxel(points: Array) -> Array:
    return ((points + 1) * (VOXELS / 2)).astype(int).clip(0, VOXELS - 1)


def _voxelized(corners: Array) -> tuple[Array, Array]:
    """The voxels that triangles between -1 and 1 may touch, and points on the triangles."""
    pieces, touched, points = corners.transpose(2, 1, 0), np.zeros((VOXELS,) * 3, bool), []
    while pieces.shape[2]:
        low, high = pieces.min(axis=1), pieces.max(axis=1)
        small = (high - low).max(axis=0) <= 2 / VOXELS
        for ends in product(*zip(_voxel(low[:, small]), _voxel(high[:, small]), strict=True)):
            touched[ends] = True
        points.append(pieces.mean(axis=1).T[small])
        pieces = halved(pieces.compress(~small, axis=2), 3)
    return touched, np.concatenate(points)


def _voxel_cell(matrix: Array, filled: Array) -> RegionCell:
    """A box for each upright run of the voxels that fill the cube from -1 to 1 under a matrix."""
    steps = np.diff(np.pad(filled, ((0, 0), (0, 0), (1, 1))).astype(np.int8))
    lows, highs = np.argwhere(steps > 0), np.argwhere(steps < 0) + np.array([1, 1, 0])
    axes = _axes_of(matrix)
    centres = _placed(matrix, (lows + highs) / VOXELS - 1) @ axes.T
    halves = (highs - lows) / VOXELS @ np.abs(axes @ matrix[:3, :3]).T
    return RegionCell(axes, centres - halves, centres + halves)


def box_volumes(corners: Sequence[float]) -> list[ViewVolume]:
    """Each six numbers are two opposite corners."""
    return [box_volume(box_matrix(*box)) for box in np.reshape(corners, (-1, 2, 3))]


def box_matrix(corner: Array, opposite: Array) -> Array:
    matrix = np.diag([*np.maximum(np.abs(opposite - corner) / 2, 1e-9), 1])
    matrix[:3, 3] = (corner + opposite) / 2
    return matrix
