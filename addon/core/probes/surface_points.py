"""Random points on triangles. They tell where probes are wanted, and measure the light on an object that moves."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, unit
from ..mesh.geometry import area_vectors
from .rays import FAR, Rays

LIFT = 0.003  # metres between a sensor and its face
SNUG = 0.05  # metres: a face this close to a wall is not seen


class SurfacePoints(NamedTuple):
    points: Array
    normals: Array
    triangles: Array  # the number of each point's triangle
    weights: Array  # (n, 3) of that triangle's corners

    @property
    def is_floor(self) -> Array:
        return self.normals[:, 1] > 0.7


def scattered_on(positions: Array, triangles: Array, chosen: Array, count: int) -> SurfacePoints:
    """Spreads points evenly over the chosen triangles. Equal input gives equal points."""
    chance = np.random.default_rng(0)
    vectors = np.nan_to_num(area_vectors(positions, rows(triangles, chosen)).astype(np.float64))
    areas = np.linalg.norm(vectors, axis=1) + 1e-30
    picks, weights = chance.choice(len(chosen), count, p=areas / areas.sum()), chance.dirichlet((1, 1, 1), count)
    points = (positions[rows(triangles, chosen[picks])] * weights[..., None]).sum(axis=1)
    return SurfacePoints(points, unit(vectors[picks]), chosen[picks], weights)


def exposed(skin: SurfacePoints, walls: Rays, things: Rays) -> SurfacePoints:
    """Lifts an object's points off its faces, and drops those that face into it, or lie in or against a wall."""
    points = skin.points + skin.normals * LIFT
    size = float(np.linalg.norm(np.ptp(points, axis=0)))

    def is_exposed(point: list[float], normal: list[float]) -> bool:
        if not any(normal) or things.cast(point, normal, size / 2):
            return False
        hit = walls.cast(point, normal, FAR)
        return not hit or (hit[2] > SNUG and (hit[2] > size or np.dot(hit[1], normal) < 0))

    kept = np.array(list(map(is_exposed, points.tolist(), skin.normals.tolist())), bool)
    return SurfacePoints(*(values[kept] for values in skin._replace(points=points)))
