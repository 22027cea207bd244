"""Checks the batches in a file against the plan: each is there, under the cap, in order and with its tangents."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, run_starts
from ..core.mesh.streams import TANGENT
from ..model.batches import Batch
from ..model.report import some
from .faces import precision_of
from .matching import Leeway


class StoredBatch(NamedTuple):
    points: Array  # (points, 3) in the world, with Z up
    indices: Array  # (corners,)
    gpu_vertices: int
    tangents: Array | None = None  # (corners, 4)
    draws: int = 0  # if the format may have more than was planned, as GLB does for UDIM tiles


def batch_faults(planned: Sequence[Batch], stored: Mapping[str, StoredBatch], cap: int,
                 holds_tangents: bool = True) -> Iterator[str]:
    if absent := [batch.name for batch in planned if batch.name not in stored]:
        yield f"{absent[0]} is missing" + (f", and {len(absent) - 1:,} more" if absent[1:] else "")
    pairs = [(batch, stored[batch.name]) for batch in planned if batch.name in stored]
    if over := [(batch.name, found.gpu_vertices) for batch, found in pairs if found.gpu_vertices > cap]:
        yield f"{over[0][0]} has {over[0][1]:,} GPU vertices, and the cap is {cap:,}"
    pairs = [(batch, found) for batch, found in pairs if found.draws < len(run_starts(batch.geometry.materials))]
    if names := [batch.name for batch, found in pairs if _is_shuffled(batch, found)]:
        yield f"the triangles of {some(names)} are not in the sorted order"
    if names := [batch.name for batch, found in pairs
                 if (np.diff(np.maximum.accumulate(found.indices), prepend=-1) > 1).any()]:
        yield f"the vertices of {some(names)} are not in order of first use"
    if names := [batch.name for batch, found in pairs if holds_tangents and _lacks_tangents(batch, found)]:
        yield f"{some(names)} has other tangents"


def _lacks_tangents(batch: Batch, found: StoredBatch) -> bool:
    """Checks the tangents as the file stores them, since none of Blender's importers reads them."""
    if (along := batch.geometry.streams.get(TANGENT)) is None:
        return False
    wanted = along[batch.geometry.triangles.ravel()]
    return found.tangents is None or (wanted.shape == found.tangents.shape
                                      and bool(abs(wanted - found.tangents).max() > Leeway().direction))


def _is_shuffled(batch: Batch, found: StoredBatch) -> bool:
    """Tells whether the planned triangles are stored in another order. Other checks report wrong triangles."""
    wanted, actual = (batch.geometry.positions + batch.origin)[batch.geometry.triangles], found.points[found.indices]
    if wanted.size != actual.size:
        return False
    precision, wanted, actual = precision_of(wanted), wanted.mean(axis=1), actual.reshape(-1, 3, 3).mean(axis=1)
    return bool(abs(wanted - actual).max() > precision >= abs(np.sort(wanted, axis=0) - np.sort(actual, axis=0)).max())
