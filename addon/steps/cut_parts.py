"""Cut parts: number the units that an engine's script hides, culls and gives a level of detail."""

from dataclasses import replace

import numpy as np

from ..core.arrays import first_equal_row, renumbered
from ..core.batching.parts import clusters, cut, few_triangles, is_small_prop, stays_whole
from ..core.batching.planning import NO_GROUP
from ..core.mesh.overlaps import stacks
from ..model.level import NO_PART, Level
from ..settings import Settings
from .instance import repeated


def cut_parts(level: Level, settings: Settings) -> Level:
    """A placement is one part. But a large one is cut, and tiny ones share a part with their neighbours.

    A placement's blended faces keep their order, so they are never cut, and never share.
    """
    if not (settings.walks or settings.lods):
        return level
    world, merging = level.world, np.flatnonzero(level.groups != NO_GROUP)
    owners, few = world.owners.take(merging), few_triangles(len(merging))
    counts = np.bincount(owners, minlength=len(level.boxes))
    alone = ~level.by_placement(lambda source: source.freedom.triangle_order)
    for members in repeated(level, settings):
        alone[members] = True
    blended = level.blended.take(world.materials.take(merging))
    may_share = ~alone & (counts > 0) & (np.bincount(owners[blended], minlength=len(counts)) == 0)

    labels = np.arange(len(counts))
    if len(tiny := np.flatnonzero(is_small_prop(level.boxes, counts, few) & may_share)):
        firsts = merging.take(owners.searchsorted(tiny))
        families = first_equal_row(level.groups.take(firsts), world.materials.take(firsts))
        labels[tiny] = len(counts) + clusters(level.boxes[tiny].mean(axis=1), counts[tiny], families, few)
    labels = labels.take(owners)
    if len(large := np.flatnonzero((~stays_whole(level.boxes, counts, few) & ~alone).take(owners) & ~blended)):
        triangles = merging.take(large)  # parts are drawn in any order, so faces that lie on each other stay in one
        piles = stacks(level.shapes).take(world.source_ranks.take(triangles))
        labels[large] = 2 * len(counts) + cut(world, triangles, piles, few)

    parts = np.full(len(level.groups), NO_PART, np.int32)
    parts[merging] = renumbered(labels)
    return replace(level, parts=parts)
