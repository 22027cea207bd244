"""Survey: find what may be seen from each place of the walk, for the engine to draw only that."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.visibility.set_packing import packed_sets
from ..core.visibility.view_cells import view_cells
from ..core.visibility.visible_sets import Zones
from ..model.level import NO_PART, Level
from ..model.services import Progress, labelled
from .find_portals import ZONE, Portals


def survey(level: Level, portals: Portals | None) -> Generator[Progress, None, Level]:
    if not (level.walk and portals):
        return level
    outlook, is_part = portals.outlook, level.parts != NO_PART
    parts, boxes, zones = level.parts[is_part], level.part_boxes, _zones(level, portals)
    weights = np.bincount(parts)
    hidable = outlook.graph.grid.holds(boxes) & (np.bincount(parts, ~portals.hidable[is_part]) == 0)
    view, bits = yield from labelled("Finding what each place sees", view_cells(
        outlook, np.concatenate([boxes[hidable], zones.boxes]), weights[hidable]))
    return replace(level, visibility=packed_sets(view, bits, boxes, weights, hidable, zones))


def _zones(level: Level, portals: Portals) -> Zones:
    """Around the eyes, and within the grid. There are none if nothing is kept."""
    grid, eyes = portals.outlook.graph.grid, portals.outlook.space.box
    size = ZONE * grid.step
    low, high = np.clip((eyes[0] - size / 2, eyes[1] + size), *grid.box)
    size = (height := high[2] - low[2]) / np.ceil(height / size)
    counts: Array = ((high - low) / size + 1e-9).astype(int) * (portals.hides_all and not level.merging.all())
    return Zones(low, float(size), counts, 0)
