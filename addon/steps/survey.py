"""Survey: find what may be seen from each place of the walk, for the engine to draw only that."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, run_starts, stable_order
from ..core.batching.metrics import Draws, draw_bounds
from ..core.visibility.set_packing import packed_sets
from ..core.visibility.view_cells import view_cells
from ..core.visibility.visible_sets import Zones
from ..model.level import NO_PART, Level
from ..model.progress import Progress, labelled
from .find_portals import ZONE, Portals

RUN = 16  # triangles that share a box: those boxes follow a part more closely than its own does


def survey(level: Level, portals: Portals | None) -> Generator[Progress, None, Level]:
    if not (level.walk and portals):
        return level
    viewpoints, triangles, zones = portals.viewpoints, np.flatnonzero(level.parts != NO_PART), _zones(level, portals)
    parts = level.parts.take(triangles := triangles.take(stable_order(level.parts.take(triangles))))
    weights = np.bincount(parts)
    in_grid = viewpoints.graph.grid.holds(level.part_boxes)
    hidable = in_grid & (np.bincount(parts, ~portals.hidable.take(triangles)) == 0)
    runs = Draws(triangles, run_starts(parts, np.arange(len(parts)) // RUN))
    boxes, owners = draw_bounds(level.world.positions, level.world.triangles, runs), parts.take(runs.starts[:-1])
    boxes, owners = boxes[hidable[owners]], (hidable.cumsum() - 1)[owners[hidable[owners]]]
    view, bits = yield from labelled("Finding what each place sees", view_cells(
        viewpoints, np.concatenate([boxes, zones.boxes]),
        np.append(owners, hidable.sum() + np.arange(len(zones.boxes))),
        np.append(weights[hidable], np.zeros(len(zones.boxes), int))))
    sets = packed_sets(view, bits, level.part_boxes, weights, hidable, zones, len(level.shapes.geometry.positions))
    return replace(level, visibility=sets).reporting({"walk": level.report["walk"] | {
        "view_cells": len(sets.bits), "gap": round(viewpoints.graph.grid.gap, 3)}})


def _zones(level: Level, portals: Portals) -> Zones:
    """Around the eyes, and within the grid. There are none if nothing is kept."""
    grid, eyes = portals.viewpoints.graph.grid, portals.viewpoints.space.box
    size = ZONE * grid.step
    low, high = np.clip((eyes[0] - size / 2, eyes[1] + size), *grid.box)
    size = (height := high[2] - low[2]) / np.ceil(height / size)
    counts: Array = ((high - low) / size + 1e-9).astype(int) * (portals.hides_all and not level.merging.all())
    return Zones(low, float(size), counts, 0)
