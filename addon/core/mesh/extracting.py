"""Extracts some of a world's triangles as a mesh of their own."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, bounds, rows
from .geometry import Geometry
from .vertex_order import FirstUse


def extract(world: Geometry, triangles: Array, first_use: FirstUse) -> tuple[Array, Geometry]:
    """The origin, and the triangles in the given order around it, with float32 vertices in order of first use."""
    vertices, renumbered = first_use.renumber(rows(world.triangles, triangles))
    batch = world.with_vertices(vertices, renumbered, world.materials.take(triangles))
    low, high = bounds(batch.positions)
    origin = ((low + high) / 2).astype(np.float32).astype(np.float64)  # objects hold their location as float32
    return origin, around(batch, origin)


def around(geometry: Geometry, origin: Array) -> Geometry:
    """With its points relative to the origin, as float32."""
    return replace(geometry, streams={stream: (values - origin).astype(np.float32) if stream.kind == "point" else values
                                      for stream, values in geometry.streams.items()})
