"""Plain orders for some of a world's triangles."""

import numpy as np

from ..arrays import Array, rows, stable_order
from ..mesh.geometry import Geometry, centroids
from ..mesh.placing import World


def by_distance(geometry: Geometry, triangles: Array, eye: Array) -> Array:
    """Near to far, by the squared distance of their centroids."""
    offsets = centroids(geometry.positions, rows(geometry.triangles, triangles)) - eye
    return triangles.take(np.argsort(np.einsum("ij,ij->i", offsets, offsets), kind="stable"))


def by_source(world: World, triangles: Array) -> Array:
    """In the order in which their sources had them."""
    return triangles.take(stable_order(world.source_keys(triangles)))


def by_material(world: World, triangles: Array) -> Array:
    """By placement, and within each by material."""
    materials = world.materials.take(triangles)
    keys = world.owners.take(triangles).astype(np.int64) * (materials.max(initial=0) + 1) + materials
    return triangles.take(stable_order(keys))
