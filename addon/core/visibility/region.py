"""The camera region: the union of its volumes, without what lies inside solid geometry."""

import numpy as np

from ..arrays import Array, bounds, rows
from ..mesh.placing import World
from .solids import OPEN, closed_shells, windings
from .view_volumes import ViewVolume

ROOM_SHARE = 0.9  # a shell that encloses this share of a volume is a room around it, not a solid obstacle


class Region:
    """`opaque` is a mask by material. `solid` marks the triangles of the closed shells that reach into the region."""

    def __init__(self, volumes: list[ViewVolume], world: World, opaque: Array) -> None:
        self.cells = [volume.cell for volume in volumes]
        near = np.flatnonzero(self._near(*world.placement_bounds).take(world.owners) & opaque.take(world.materials))
        corners = rows(world.positions, rows(world.triangles, near))
        shells = closed_shells(corners, world.owners.take(near))
        sizes = np.bincount(shells - OPEN, np.linalg.det(corners - self.cells[0].centre), 1)
        touching = shells[self._near(corners.min(axis=1), corners.max(axis=1))]
        chosen = (shells != OPEN) & (sizes.take(shells - OPEN) > 0) & np.isin(shells, touching)
        shells = np.unique(shells[chosen], return_inverse=True)[1]
        insides = [windings(corners[chosen], shells, volume.points) > 0 for volume in volumes]
        is_solid = np.all([inside.mean(axis=0) < ROOM_SHARE for inside in insides], axis=0)
        self.solid = np.zeros(len(world.triangles), bool)
        self.solid[near[chosen]] = is_solid.take(shells)

        free = np.concatenate(insides)[:, is_solid].sum(axis=1) == 0
        if not free.any():
            free[:] = True
            self.solid[:] = False
        views = [volume.views[number] if volume.views else None for volume in volumes
                 for number in range(len(volume.points))]
        self._points = np.concatenate([volume.points for volume in volumes])[free]
        self._views = [views[number] for number in np.flatnonzero(free)]

    @property
    def is_cameras(self) -> bool:
        """Whether the region consists of cameras alone, and so also fixes the direction of view."""
        return all(self._views)

    def eyes(self, count: int) -> Array:
        """Returns up to `count` points outside solid geometry, by farthest-point sampling from the most central."""
        points = self._points
        chosen = [int(np.linalg.norm(points - np.mean(bounds(points), axis=0), axis=1).argmin())]
        distances = np.full(len(points), np.inf)
        while len(chosen) < count:
            distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
            if not distances.any():
                break
            chosen.append(int(distances.argmax()))
        return rows(points, np.array(chosen))

    def sample_views(self, count: int, seed: int) -> list[tuple[Array, float]]:
        """Returns random views outside solid geometry, each as a 4x4 matrix and the full angle of a square view."""
        chance = np.random.default_rng(seed)
        return [self._views[number] or (_looking_anywhere(self._points[number], chance), np.pi / 2)
                for number in np.resize(chance.permutation(len(self._points)), count)]

    def _near(self, lows: Array, highs: Array) -> Array:
        """Returns a mask of the boxes, given by (n, 3) corners, that overlap the bounds of some volume."""
        near: Array = np.any([(np.abs((lows + highs) / 2 - cell.centre) <= (highs - lows) / 2
                               + cell.half @ np.abs(cell.axes)).all(axis=1) for cell in self.cells], axis=0)
        return near


def _looking_anywhere(eye: Array, chance: "np.random.Generator") -> Array:
    """Returns a random camera matrix with no roll. It favours the horizon, where most of a level is."""
    heading, pitch = chance.uniform(0, 2 * np.pi), chance.triangular(-1, 0, 1)
    right = np.array([np.cos(heading), np.sin(heading), 0])
    up = np.cos(pitch) * np.array([0, 0, 1]) + np.sin(pitch) * np.cross(right, (0, 0, 1))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([right, up, np.cross(right, up), eye])
    return matrix
