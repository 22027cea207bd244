"""Cut parts: number the units that an engine's script hides, culls and gives a level of detail."""

import numpy as np

from ..core.arrays import first_equal_row, renumbered, run_starts, stable_order
from ..core.batching.metrics import Draws, draw_bounds
from ..core.batching.parts import clusters, cut, few_triangles, is_small_prop, stays_whole
from ..core.mesh.overlaps import stacks
from ..model.stages import NO_PART, Culled, Parts
from ..settings import Settings

# The triangles below which a part is not halved. Small parts pay only where a script hides each by itself, and less
# with LODs, which keep their part's border.
LEAST_PART, LEAST_HIDDEN, LEAST_HIDDEN_WITH_LODS = 256, 24, 96
RARE_PROPS = 64  # so few small props of one material stay apart, since hiding the last of them saves a draw


def cut_parts(level: Culled, settings: Settings) -> Parts | None:
    """Makes each placement a part, but cuts large ones and joins tiny neighbours. Only walks and LODs need parts.

    A placement's blended faces keep their order, so they are never cut, and never share.
    """
    if not (settings.walks or settings.lods):
        return None
    scene, world, merging = level.scene, level.scene.world, level.grouping.merging
    hides_parts = settings.walks and settings.target.hides == "parts"
    least = (LEAST_HIDDEN_WITH_LODS if settings.lods else LEAST_HIDDEN) if hides_parts else LEAST_PART
    owners, few = world.owners.take(merging), few_triangles(len(merging), least)
    counts, boxes = np.bincount(owners, minlength=len(scene.boxes)), scene.boxes * scene.metres_per_unit
    alone = ~scene.by_placement(lambda source: source.freedom.triangle_order)
    for each in level.instances:
        alone[each.placements] = True
    blended = scene.blended.take(world.materials.take(merging))
    may_share = ~alone & (counts > 0) & (np.bincount(owners[blended], minlength=len(counts)) == 0)

    labels = np.arange(len(counts))
    if len(tiny := np.flatnonzero(is_small_prop(boxes, counts, few) & may_share)):
        firsts = merging.take(owners.searchsorted(tiny))
        families = first_equal_row(level.grouping.groups.take(firsts), world.materials.take(firsts))
        joins = np.bincount(families).take(families) > RARE_PROPS * hides_parts
        tiny = tiny[joins]
        labels[tiny] = len(counts) + clusters(boxes[tiny].mean(axis=1), counts[tiny], families[joins], few)
    labels = labels.take(owners)
    if len(large := np.flatnonzero((~stays_whole(boxes, counts, few) & ~alone).take(owners) & ~blended)):
        triangles = merging.take(large)  # parts are drawn in any order, so faces that lie on each other stay in one
        piles = stacks(scene.shapes).take(world.source_ranks.take(triangles))
        labels[large] = 2 * len(counts) + cut(world, triangles, piles, few, scene.metres_per_unit)

    parts = np.full(len(level.grouping.groups), NO_PART, np.int32)
    parts[merging] = renumbered(labels)
    triangles = merging.take(stable_order(parts.take(merging)))
    return Parts(parts, draw_bounds(world.positions, world.triangles,
                                    Draws(triangles, run_starts(parts.take(triangles)))))
