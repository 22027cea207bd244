"""What an engine's script draws from one view cell, before the frustum culls it."""

import numpy as np

from ..core.arrays import Array
from ..core.visibility.visible_sets import OUTSIDE
from .scene import Scene
from .stages import NO_PART, Survey


def drawn_from(scene: Scene, survey: Survey, cell: int) -> Array:
    """Returns a mask of the world's triangles that are drawn. Kept objects count where they stand in the scene."""
    is_drawn = np.ones(len(scene.world.triangles), bool)
    if (sets := survey.visibility) and (parts := survey.parts) and cell != OUTSIDE:
        seen, shows, has_part = sets.seen(cell), scene.merging.copy(), parts.numbers != NO_PART
        shows[~scene.merging] = [seen[sets.kept_targets(placement, scene.boxes[placement])].any()
                                 for placement in np.flatnonzero(~scene.merging).tolist()]
        is_drawn = shows.take(scene.world.owners)
        is_drawn[has_part] = seen.take(sets.part_targets).take(parts.numbers[has_part])
    is_drawn[survey.culled] = False
    return is_drawn
