"""Survey: find what may be seen from each place of the walk, for the engine to draw only that."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, bounds, rows, run_starts
from ..core.visibility.set_packing import joined_targets, transposed
from ..core.visibility.view_cells import Outlook, view_cells
from ..core.visibility.visible_sets import ALWAYS, VisibleSets, Zones
from ..model.level import NO_PART, Level
from ..model.services import Progress, labelled
from .find_portals import ZONE, Portals


def survey(level: Level, portals: Portals | None) -> Generator[Progress, None, Level]:
    if not (level.walk and portals):
        return level
    outlook, parts = portals.outlook, level.parts[level.parts != NO_PART]
    grid, weights = outlook.graph.grid, np.bincount(parts)
    hidable = grid.holds(level.part_boxes) & (np.bincount(parts, ~portals.hidable[level.parts != NO_PART]) == 0)
    zones = _zones(level, portals)
    targets = np.concatenate([level.part_boxes[hidable], zones.boxes])
    cells, bits = yield from labelled("Finding what each place sees", view_cells(
        outlook, targets, np.append(weights[hidable], np.zeros(len(zones.boxes)))))
    seers, count = transposed(bits, len(targets)), int(hidable.sum())
    joined, numbers = joined_targets(seers[:count], targets[:count].mean(axis=1), weights[hidable])
    part_targets = np.full(len(weights), ALWAYS)
    part_targets[hidable] = ALWAYS + 1 + numbers
    seers = np.vstack([np.full(seers.shape[1], 255, np.uint8), joined, seers[count:]])
    return replace(level, visibility=VisibleSets(
        outlook.space, cells, _middle_eyes(outlook, cells), transposed(seers, len(bits)), part_targets,
        replace(zones, first=1 + len(joined))))


def _middle_eyes(outlook: Outlook, cells: Array) -> Array:
    points = outlook.boxes.mean(axis=1)
    middles = np.column_stack([np.bincount(cells, axis) for axis in points.T]) / np.bincount(cells)[:, None]
    order = np.lexsort((np.linalg.norm(points - middles[cells], axis=1), cells))
    return rows(points, order[run_starts(cells[order])[:-1]])


def _zones(level: Level, portals: Portals) -> Zones:
    """Around the eyes, and within the grid. There are none if nothing is kept."""
    grid, eyes = portals.outlook.graph.grid, portals.outlook.boxes
    size = ZONE * grid.step
    low, high = np.clip((bounds(eyes[:, 0])[0] - size / 2, bounds(eyes[:, 1])[1] + size), *grid.box)
    size = (height := high[2] - low[2]) / np.ceil(height / size)
    counts: Array = ((high - low) / size + 1e-9).astype(int) * (portals.hides_all and not level.merging.all())
    return Zones(low, float(size), counts, 0)
