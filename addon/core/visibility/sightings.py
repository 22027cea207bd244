"""Samples how surfaces are seen: which points of them, how large on the screen, and how often."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, in_parallel, rows
from ..mesh.geometry import Geometry
from .raster import CUBE_FACES, cube_fragments

CUBE = 24  # rays along a cube's side. Many eyes with few rays cover a level better than the reverse
STEEP_VIEWS = 0.1  # how often a player looks straight up or down, relative to ahead
GRAZING = 0.05  # the least cosine between a normal and a ray


class Sightings(NamedTuple):
    """Pixels of imagined views."""

    triangles: Array  # (n,) that each shows
    points: Array  # (n, 3) on those
    rays: Array  # (n, 3) from the eye to the point
    weights: Array  # (n,) their share of all that is seen

    def only(self, chosen: Array) -> "Sightings":
        return Sightings(*(each[chosen] for each in self))

    def weighing(self, total: float) -> "Sightings":
        return self._replace(weights=self.weights * (total / max(self.weights.sum(), 1e-30)))


def joined(parts: list[Sightings]) -> Sightings:
    return Sightings(*map(np.concatenate, zip(*parts)))


def seen_from_each(world: Geometry, two_sided: Array, opaque: Array, eyes: Array) -> list[Sightings]:
    return in_parallel(lambda pair: seen_from(world, two_sided, opaque, pair[1], pair[0]), enumerate(eyes))


def seen_from(world: Geometry, two_sided: Array, opaque: Array, eye: Array, turn: float) -> Sightings:
    """Looks all around an eye. The masks are by triangle. All that lies before the first opaque face counts.

    `turn` shifts the eye a little, so that eyes on a grid do not meet the same points of a tiled texture.
    """
    eye = eye + 0.01 * np.array([np.cos(turn), np.sin(turn), 0])
    hits = cube_fragments(world.positions, world.triangles, two_sided, eye, CUBE)
    nearest, walls = np.full(len(CUBE_FACES) * CUBE**2, np.inf), hits.only(opaque.take(hits.triangles))
    np.minimum.at(nearest, walls.pixels, walls.depths)
    hits = hits.only((hits.depths <= nearest.take(hits.pixels)) & np.isfinite(hits.depths))
    faces, up, right = np.unravel_index(hits.pixels, (len(CUBE_FACES), CUBE, CUBE))
    on_face = np.column_stack([(right + 0.5) * 2 / CUBE - 1, (up + 0.5) * 2 / CUBE - 1, np.ones(len(up))])
    rays, lengths = np.einsum("ni,nij->nj", on_face, CUBE_FACES[faces]), np.linalg.norm(on_face, axis=1)
    likelihood = STEEP_VIEWS + (1 - STEEP_VIEWS) * (1 - (rays[:, 2] / lengths) ** 2) ** 3
    layers = np.bincount(hits.pixels, minlength=len(nearest)).take(hits.pixels)
    rays *= hits.depths[:, None]
    return Sightings(hits.triangles, eye + rays, rays, likelihood / lengths**3 / np.sqrt(layers))


def spread_over(world: Geometry, triangles: Array, areas: Array, count: int) -> tuple[Array, Array]:
    """Returns `count` random points, spread by area over these triangles, with the triangle of each."""
    chosen = triangles[evenly(areas, count)]
    shares = np.random.default_rng(0).dirichlet((1, 1, 1), count)
    return chosen, np.einsum("ni,nij->nj", shares, rows(world.positions, rows(world.triangles, chosen)))


def evenly(weights: Array, count: int) -> Array:
    """Draws `count` indices, each as often as its weight says."""
    sums = np.cumsum(weights, dtype=np.float64)
    marks = (np.arange(count) + np.random.default_rng(0).random(count)) / count * sums[-1]
    return np.minimum(sums.searchsorted(marks), len(weights) - 1)


class Mapping(NamedTuple):
    """How UVs lie on some triangles."""

    normals: Array  # (n, 3)
    areas: Array  # (n,)
    gradients: Array  # (n, 3, 2) the change of U and V along each axis
    corners: Array  # (n, 3) the first of each
    uvs: Array  # (n, 2) at those


def mapping(world: Geometry, triangles: Array, uv_set: int) -> Mapping:
    corners = rows(world.triangles, triangles)
    points = rows(world.positions, corners)
    uvs = rows(world.uvs[uv_set], corners) if uv_set < len(world.uvs) else np.zeros((len(corners), 3, 2))
    first, second = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
    normals = np.cross(first, second)
    doubled = np.maximum(np.linalg.norm(normals, axis=1), 1e-30)[:, None]
    normals /= doubled
    duals = np.stack([np.cross(second, normals), np.cross(normals, first)], axis=2) / doubled[..., None]
    uvs = np.nan_to_num(uvs, posinf=0, neginf=0)
    return Mapping(normals, doubled[:, 0] / 2, duals @ (uvs[:, 1:] - uvs[:, :1]), points[:, 0], uvs[:, 0])


def on_surface(seen: Sightings, mapped: Mapping, pixel: float) -> tuple[Array, Array, Array]:
    """Returns each sighting's UVs, their (2, 2) steps to the next pixels, and its cosine to the normal.

    `pixel` is the size of one at a distance of 1.
    """
    distances = np.maximum(np.linalg.norm(seen.rays, axis=1), 1e-9)
    ahead = seen.rays / distances[:, None]
    right = np.cross(ahead, (1e-6, 0, 1))
    right /= np.maximum(np.linalg.norm(right, axis=1, keepdims=True), 1e-12)
    axes = np.stack([right, np.cross(right, ahead)], axis=1)
    facing = np.einsum("ij,ij->i", mapped.normals, ahead)
    facing = np.copysign(np.maximum(np.abs(facing), GRAZING), facing)
    slides = axes - ahead[:, None] * (axes @ mapped.normals[..., None]) / facing[:, None, None]
    uvs = mapped.uvs + np.einsum("ni,nij->nj", seen.points - mapped.corners, mapped.gradients)
    steps = slides @ mapped.gradients * (distances * pixel)[:, None, None]
    return uvs.astype(np.float32), steps.astype(np.float32), np.abs(facing)
