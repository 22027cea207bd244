"""A level's plan as the draw calls that an engine gets: what dividing, sorting and measuring work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, run_numbers, run_starts, starts_of
from ..core.batching.metrics import Draws
from .keys import SHADOWS_ONLY
from .level import Level


@dataclass
class DrawCalls(Draws):
    """Those of the batches, then those of the kept placements. The further arrays have a value for each."""

    objects: Array  # its batch's place in the plan; kept placements have higher numbers
    in_batch: Array
    blended: Array
    shown: Array  # false in a batch that only casts shadows
    instanced: Array

    @property
    def divisible(self) -> Array:
        divisible: Array = self.in_batch & self.shown & ~self.blended & ~self.instanced
        return divisible


def draw_calls(level: Level) -> DrawCalls:
    world, plan = level.world, level.plan
    objects = np.concatenate([run_numbers(_batch_starts(plan)), len(plan) + world.owners.take(level.kept_order)])
    sequence = np.concatenate([*plan, level.kept_order])
    materials = world.materials.take(sequence)
    starts = run_starts(objects, materials)
    objects = objects[starts[:-1]]
    shown = [not level.keys[level.groups[batch[0]]].properties.get(SHADOWS_ONLY) for batch in plan]
    return DrawCalls(sequence, starts, objects, objects < len(plan), level.blended[materials[starts[:-1]]],
                     np.array([*shown, True]).take(objects, mode="clip"),
                     np.array([*(bool(level.instances_of(batch)) for batch in plan), False]).take(objects, mode="clip"))


def by_batch(values: Array, plan: Sequence[Array]) -> list[Array]:
    """Values for the places of the draw calls' sequence: those of each batch, and last those of all kept placements."""
    return np.split(values, _batch_starts(plan)[1:])


def _batch_starts(plan: Sequence[Array]) -> Array:
    return starts_of(np.array([len(batch) for batch in plan], int))
