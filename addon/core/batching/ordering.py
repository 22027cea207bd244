"""Sorts some of a world's triangles by one simple rule each."""

import numpy as np

from ..arrays import Array, first_equal, rows, run_numbers, stable_order
from ..mesh.geometry import Geometry, centroids
from ..mesh.placing import World
from .metrics import Draws


def by_distance(geometry: Geometry, triangles: Array, eye: Array) -> Array:
    """Sorts triangles near to far, by their centroids."""
    offsets = centroids(geometry.positions, rows(geometry.triangles, triangles)) - eye
    return triangles.take(np.argsort(np.einsum("ij,ij->i", offsets, offsets), kind="stable"))


def by_source(world: World, triangles: Array) -> Array:
    """Sorts triangles into the order in which their sources had them."""
    return triangles.take(stable_order(world.source_keys(triangles)))


def by_part(draws: Draws, parts: Array) -> Array:
    """Returns the sequence with each part's triangles together in their draw.

    A part lies about where its triangles were, and has them in the world's order.
    """
    keys = run_numbers(draws.starts).astype(np.int64) << 32 | parts.take(draws.sequence)
    runs = first_equal(keys.view(np.uint64))
    places = np.bincount(runs, np.arange(len(runs))).take(runs) / np.bincount(runs).take(runs)
    return draws.sequence.take(np.lexsort((draws.sequence, runs, places)))


def by_material(world: World, triangles: Array) -> Array:
    """Sorts triangles by placement, and within each by material."""
    materials = world.materials.take(triangles)
    keys = world.owners.take(triangles).astype(np.int64) * (materials.max(initial=0) + 1) + materials
    return triangles.take(stable_order(keys))
