"""Lists the draw calls that a level's plan gives an engine. Dividing, sorting and measuring work on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, run_numbers, run_starts, starts_of
from ..core.batching.instancing import Instances
from ..core.batching.metrics import Draws, draw_bounds
from ..core.mesh.placing import World
from .keys import SHADOWS_ONLY
from .scene import Scene
from .stages import Plan


@dataclass
class DrawCalls(Draws):
    """The draws of the batches, followed by those of the kept placements. Each array has a value per draw."""

    objects: Array  # its batch's place in the plan; kept placements have higher numbers
    in_batch: Array
    blended: Array
    shown: Array  # false in a batch that only casts shadows
    instances: dict[int, Instances]  # by draw; the sequence has only the triangles of the first instance
    world: World

    @cached_property
    def instanced(self) -> Array:
        return np.isin(np.arange(len(self.objects)), list(self.instances))

    @cached_property
    def times(self) -> Array:
        """The number of instances in each draw, or 1 if it is not instanced."""
        times = np.ones(len(self.objects), int)
        times[self.instanced] = [len(each.placements) for each in self.instances.values()]
        return times

    @cached_property
    def per_copy(self) -> Array:
        """A mask of the draws that the engine makes again for each instance."""
        return np.isin(np.arange(len(self.objects)),
                       [number for number, each in self.instances.items() if not each.share_draws])

    @property
    def total(self) -> int:
        """The draw calls that the engine makes for the whole level."""
        return int(np.where(self.per_copy, self.times, 1).sum())

    @cached_property
    def boxes(self) -> Array:
        """The (draws, 2, 3) bounding boxes. An instanced draw has the box of its first instance."""
        return draw_bounds(self.world.positions, self.world.triangles, self)

    @property
    def divisible(self) -> Array:
        divisible: Array = self.in_batch & self.shown & ~self.blended & ~self.instanced
        return divisible


def draw_calls(scene: Scene, plan: Plan) -> DrawCalls:
    world, batches = scene.world, plan.batches
    objects = np.concatenate([run_numbers(_batch_starts(plan)), len(batches) + world.owners.take(plan.kept)])
    sequence = np.concatenate([*(batch.triangles for batch in batches), plan.kept])
    materials = world.materials.take(sequence)
    starts = run_starts(objects, materials)
    objects = objects[starts[:-1]]
    shown = [not batch.key.properties.get(SHADOWS_ONLY) for batch in batches]
    instances = {number: each for number, batch in enumerate(objects[objects < len(batches)].tolist())
                 if (each := batches[batch].instances)}
    return DrawCalls(sequence, starts, objects, objects < len(batches), scene.blended[materials[starts[:-1]]],
                     np.array([*shown, True]).take(objects, mode="clip"), instances, world)


def by_batch(values: Array, plan: Plan) -> list[Array]:
    """Splits values that follow the draw sequence into an array per batch, and a last one for all kept placements."""
    return np.split(values, _batch_starts(plan)[1:])


def _batch_starts(plan: Plan) -> Array:
    return starts_of(np.array([len(batch.triangles) for batch in plan.batches], int))
