"""Gathers a level's LOD chains into one table, for working out what a view costs."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array, run_numbers
from ..core.lod.chains import Chain, combined
from .draw_calls import by_batch
from .stages import Batched


def lod_table(level: Batched, starts: Array, by_parts: bool) -> tuple[Array, Array]:
    """Returns the LOD errors and triangle counts of each run of the draw sequence.

    Errors are (runs, levels - 1), in the mesh's units, and counts are (runs, levels). Unless the engine switches LODs
    `by_parts`, a batch's chains are combined into one.
    """
    chains = list(_chains(level, run_numbers(starts), by_parts))
    errors = np.full((len(starts) - 1, max((len(chain.lods) for chain, _ in chains), default=0)), np.inf)
    counts = np.column_stack([np.diff(starts), np.zeros(errors.shape, int)])
    for chain, runs in chains:
        own = np.unique(runs.take(chain.triangles))
        for number, (error, corners) in enumerate(chain.lods):
            errors[own, number] = error
            counts[own, number + 1] = np.bincount(own.searchsorted(runs.take(corners[:, 0] // 3)), minlength=len(own))
    return errors, counts


def _chains(level: Batched, runs: Array, by_parts: bool) -> Iterator[tuple[Chain, Array]]:
    """Yields each LOD chain, with the run number of every triangle of its mesh."""
    *of_batches, of_kept = by_batch(runs, level.plan)
    for batch, own in zip(level.batches, of_batches):
        if parts := batch.lods:
            yield from ((chain, own) for chain in (parts if by_parts or len(parts) == 1 else [combined(parts)]))
    for placement, triangles in level.kept_placements():
        own, of_kept = np.split(of_kept, [len(triangles)])
        chain = level.kept_lods.get(level.scene.source_of(placement))
        if chain and len(chain.triangles) == len(triangles):  # a modifier may change a mesh after its armature
            yield chain, own.take(level.scene.source_triangles(placement, triangles).argsort())
