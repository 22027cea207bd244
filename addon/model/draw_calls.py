"""A level's plan as the draw calls that an engine gets: what dividing, sorting and measuring work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, run_numbers, run_starts, starts_of
from ..core.batching.metrics import Draws, draw_bounds
from ..core.mesh.placing import World
from .keys import SHADOWS_ONLY
from .level import Level


@dataclass
class DrawCalls(Draws):
    """Those of the batches, then those of the kept placements. The further arrays have a value for each."""

    objects: Array  # its batch's place in the plan; kept placements have higher numbers
    in_batch: Array
    blended: Array
    shown: Array  # false in a batch that only casts shadows
    instances: dict[int, Array]  # by draw, the placements of an instanced one; the sequence has only the first
    world: World

    @cached_property
    def instanced(self) -> Array:
        return np.isin(np.arange(len(self.objects)), list(self.instances))

    @cached_property
    def times(self) -> Array:
        """How often each shows its triangles."""
        times = np.ones(len(self.objects), int)
        times[self.instanced] = list(map(len, self.instances.values()))
        return times

    @cached_property
    def boxes(self) -> Array:
        """(draws, 2, 3); of an instanced one, the first instance's."""
        return draw_bounds(self.world.positions, self.world.triangles, self)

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
    instances = {number: each.placements for number, batch in enumerate(objects[objects < len(plan)].tolist())
                 if (each := level.instances_of(plan[batch]))}
    return DrawCalls(sequence, starts, objects, objects < len(plan), level.blended[materials[starts[:-1]]],
                     np.array([*shown, True]).take(objects, mode="clip"), instances, world)


def by_batch(values: Array, plan: Sequence[Array]) -> list[Array]:
    """Values for the places of the draw calls' sequence: those of each batch, and last those of all kept placements."""
    return np.split(values, _batch_starts(plan)[1:])


def _batch_starts(plan: Sequence[Array]) -> Array:
    return starts_of(np.array([len(batch) for batch in plan], int))
