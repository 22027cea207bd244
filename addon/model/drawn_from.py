"""What an engine's script draws from one view cell, before the frustum culls it."""

import numpy as np

from ..core.arrays import Array
from ..core.visibility.visible_sets import OUTSIDE
from .level import NO_PART, Level


def drawn_from(level: Level, cell: int) -> Array:
    """For each triangle of the world, whether it is. Every instance counts, and kept objects where they stand."""
    is_drawn = np.ones(len(level.groups), bool)
    if (sets := level.visibility) and cell != OUTSIDE:
        seen, shows, has_part = sets.seen(cell), level.merging.copy(), level.parts != NO_PART
        shows[~level.merging] = [seen[sets.zones.targets(box)].any() for box in level.boxes[~level.merging]]
        is_drawn = shows.take(level.world.owners)
        is_drawn[has_part] = seen.take(sets.part_targets).take(level.parts[has_part])
    is_drawn[level.culled] = False
    return is_drawn
