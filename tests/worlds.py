"""Meshes and worlds as arrays, for the tests of the core."""

import numpy as np

from drawless.core.mesh.placing import Placements, place
from drawless.core.mesh.streams import NORMAL, layer_streams
from drawless.core.mesh.vertex_cache import cache_order, slot_order
from drawless.core.mesh.welding import Corners, weld


def corners_of(points, triangles, normals=None, uvs=(), colours=(), slots=None):
    """A mesh whose every triangle has its own three corners."""
    count = len(triangles)
    normals = np.tile([0, 0, 1], (3 * count, 1)) if normals is None else normals
    streams = {NORMAL: normals} | layer_streams(uvs, colours)
    return Corners({stream: np.array(values, np.float32) for stream, values in streams.items()},
                   np.array(points, np.float32), np.array(triangles, np.int32).ravel(),
                   np.arange(3 * count, dtype=np.int32).reshape(-1, 3),
                   np.zeros(count, np.int32) if slots is None else np.array(slots, np.int32))


def grid(cells, shuffle=None):
    """A smooth unit square, facing up."""
    x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, cells + 1)] * 2)
    low = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    triangles = np.stack([low, low + 1, low + cells + 2, low, low + cells + 2, low + cells + 1], 1).reshape(-1, 3)
    return corners_of(np.stack([x, y, 0 * x], -1).reshape(-1, 3),
                      triangles if shuffle is None else shuffle.permutation(triangles))


def random_mesh(rng):
    """Values come from small pools, so that many corners weld and some triangles collapse."""
    points, count = rng.integers(-2, 3, (rng.integers(3, 14), 3)), int(rng.integers(0, 40))

    def pooled(pool):
        return pool[rng.integers(len(pool), size=3 * count)]

    directions = rng.normal(size=(2, 3))
    return corners_of(points, rng.integers(len(points), size=(count, 3)),
                      pooled(directions / np.linalg.norm(directions, axis=1, keepdims=True)),
                      [pooled(rng.random((2, 2))) for _ in range(rng.integers(3))],
                      [pooled(rng.normal(size=(2, 4))) for _ in range(rng.integers(2))], rng.integers(3, size=count))


def moved(x=0.0, y=0.0, z=0.0, scale=1.0):
    matrix = np.diag([scale, scale, scale, 1.0])
    matrix[:3, 3] = x, y, z
    return matrix


def world_of(meshes, shapes, matrices, palettes=None, warm=True):
    """`palettes` has three materials for each placement."""
    welded = weld(meshes)
    palettes = np.zeros((len(shapes), 3)) if palettes is None else palettes
    placements = Placements(np.array(shapes, int), np.array(matrices), 3 * np.arange(len(shapes)),
                            np.array(palettes, np.int32).ravel())
    return place(welded, cache_order(welded, np.ones(len(meshes), bool)) if warm else slot_order(welded), placements)


def acmr(triangles, size=16):
    """By playing the indices through a cache, one at a time."""
    cache, misses = [], 0
    for index in triangles.ravel().tolist():
        if index not in cache:
            cache, misses = [*cache[1 - size:], index], misses + 1
    return misses / len(triangles)
