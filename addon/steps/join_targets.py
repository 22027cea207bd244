"""Join targets: Godot hides a batch as a whole, so its parts become one target, and the figures count it so."""

from dataclasses import replace

import numpy as np

from ..core.arrays import distinct, run_numbers, run_starts, stable_order
from ..core.visibility.set_packing import transposed
from ..core.visibility.visible_sets import ALWAYS
from ..model.level import Level
from ..settings import Settings


def join_targets(level: Level, settings: Settings) -> Level:
    """A part that lies in several batches is a target by itself, or each would show with the others."""
    if settings.engine != "godot" or not (sets := level.visibility) or not level.plan:
        return level
    homes, counts = np.zeros((2, len(sets.part_targets)), int)
    for number, batch in enumerate(level.plan):
        instances = level.instances_of(batch)
        parts = distinct(level.parts.take(level.world.triangle_starts[instances.placements] if instances else batch))
        homes[parts] = number
        counts[parts] += 1
    labels = np.where(counts == 1, homes, len(level.plan) + np.arange(len(homes)))
    order = stable_order(labels)
    starts, targets = run_starts(labels.take(order)), np.empty(len(labels), int)
    targets[order] = ALWAYS + 1 + run_numbers(starts)
    seers = transposed(sets.bits, sets.zones.first + sets.zones.counts.prod())
    joined = np.bitwise_or.reduceat(seers[sets.part_targets.take(order)], starts[:-1])
    bits = transposed(np.vstack([seers[ALWAYS], joined, seers[sets.zones.first:]]), len(sets.bits))
    zones = replace(sets.zones, first=1 + len(joined))
    return replace(level, visibility=replace(sets, bits=bits, part_targets=targets, zones=zones))
