"""Join stacks: bring faces of one mesh that lie on each other back into one batch, where their order can be kept.

Engines order batches by distance, so the face on top would change as the camera moves.
"""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, distinct, first_equal_row, rows, run_numbers, stable_order, starts_of
from ..model.batches import BatchPlan
from ..model.draw_calls import draw_calls
from ..model.report import some
from ..model.scene import Scene
from ..model.stages import Planned
from ..settings import Settings

BATCHES_TRIED = 3


def join_stacks(level: Planned, settings: Settings) -> Planned:
    """Moves each stack that dividing or the cap has cut. A warning names the objects for which there is no room."""
    scene, batches = level.scene, level.plan.batches
    if settings.sort == "none" or len(batches) < 2 or not (scene.stacks >= 0).any():
        return level
    triangles = np.concatenate([batch.triangles for batch in batches])
    batch_of = run_numbers(starts_of(np.array([len(batch.triangles) for batch in batches])))
    stacks = scene.stacks.take(scene.world.source_ranks.take(triangles))
    places = np.flatnonzero(stacks >= 0)
    keys: dict[object, int] = {}
    key_numbers = np.array([keys.setdefault(batch.key, len(keys)) for batch in batches])
    owners = scene.world.owners.take(triangles[places])
    bodies = first_equal_row(owners, key_numbers[batch_of[places]])
    piles = first_equal_row(bodies, stacks[places])
    is_cut = np.isin(piles, piles[batch_of[places] != batch_of[places].take(piles)])
    if not is_cut.any():
        return level
    mover = _Mover(scene, list(batches), triangles, batch_of, settings.vertex_cap)
    cut, left = np.flatnonzero(is_cut), []
    _, firsts, numbers = np.unique(bodies[cut], return_index=True, return_inverse=True)
    first_batches = batch_of[places[cut[firsts]]].take(numbers)
    pending = [cut[first_batches == batch] for batch in distinct(first_batches).tolist()]
    while pending:  # the objects that start in one batch move together, or else in halves
        if not mover.join(places[group := pending.pop()]):
            members = distinct(bodies[group])
            if len(members) == 1:
                left.append(int(members[0]))
            else:
                is_low = bodies[group] < members[len(members) // 2]
                pending += [group[is_low], group[~is_low]]
    plan = level.plan._replace(batches=mover.result())
    if 0 < settings.max_draw_calls < draw_calls(scene, plan).total:
        plan, left = level.plan, distinct(bodies[is_cut]).tolist()
    if left:
        scene = scene.warned(f"Faces of {some([each.owner for each in scene.sources_of(owners[left])])} lie on each "
                             "other and do not fit in one batch, so the one on top may change. Move them apart, or "
                             "keep the object.")
    return replace(level, scene=scene, plan=plan)


class _Mover:
    """Moves triangles between batches of one key. `batch_of` has the batch of each of `triangles`."""

    def __init__(self, scene: Scene, batches: list[BatchPlan], triangles: Array, batch_of: Array, cap: int) -> None:
        self.world, self.batches, self.cap = scene.world, batches, cap
        self.triangles, self.batch_of = triangles, batch_of
        self.changed = set[int]()

    def join(self, places: Array) -> bool:
        """Moves the triangles at these places into one of their batches, or else into a new one.

        Returns false if they are over the cap even by themselves.
        """
        own = distinct(self.batch_of[places]).tolist()
        for target in (*own[:BATCHES_TRIED], len(self.batches)):
            both = np.append(self.triangles[self.batch_of == target], self.triangles[places])
            if len(distinct(rows(self.world.triangles, both).ravel())) <= self.cap:
                if target == len(self.batches):
                    self.batches.append(self.batches[own[0]])
                self.changed |= {target, *own}
                self.batch_of[places] = target
                return True
        return False

    def result(self) -> tuple[BatchPlan, ...]:
        for number in self.changed:
            own = np.sort(self.triangles[self.batch_of == number])
            self.batches[number] = replace(self.batches[number],
                                           triangles=own[stable_order(self.world.materials.take(own))])
        return tuple(batch for batch in self.batches if len(batch.triangles))
