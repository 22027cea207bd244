"""Survey: find what may be seen from each place of the walk, for the engine to draw only that."""

from collections.abc import Generator

import numpy as np

from ..core.arrays import Array, run_starts, stable_order
from ..core.batching.metrics import Draws, draw_bounds
from ..core.visibility.set_packing import packed_sets
from ..core.visibility.view_cells import view_cells
from ..core.visibility.visible_sets import VisibleSets, Zones
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..model.stages import NO_PART, Culled, Parts, Survey, Surveyed
from ..settings import Settings
from .cut_parts import cut_parts
from .find_portals import ZONE, Portals
from .walk import Walk

RUN = 16  # triangles per box; several small boxes fit a part more closely than one


def survey(level: Culled, walk: Walk | None, portals: Portals | None,
           settings: Settings) -> Generator[Progress, None, Surveyed]:
    scene, parts, sets = level.scene, cut_parts(level, settings), None
    if walk:
        scene = scene.reporting({"walk": walk.entry})
    if walk and portals and parts:
        sets = yield from labelled("Finding what each place sees", _visible_sets(scene, parts, portals))
        scene = scene.reporting({"walk": walk.entry | {
            "view_cells": len(sets.bits), "gap": round(portals.viewpoints.graph.grid.gap, 3)}})
    return Surveyed(scene, Survey(walk.space if walk else None, level.culled, parts, sets), level.grouping,
                    level.instances)


def _visible_sets(scene: Scene, parts: Parts, portals: Portals) -> Generator[float, None, VisibleSets]:
    triangles, zones = np.flatnonzero(parts.numbers != NO_PART), _zones(scene, portals)
    triangles = triangles.take(stable_order(parts.numbers.take(triangles)))
    numbers = parts.numbers.take(triangles)
    weights = np.bincount(numbers)
    in_grid = portals.viewpoints.graph.grid.holds(parts.boxes)
    hidable = in_grid & (np.bincount(numbers, ~portals.hidable.take(triangles)) == 0)
    runs = Draws(triangles, run_starts(numbers, np.arange(len(numbers)) // RUN))
    boxes, owners = draw_bounds(scene.world.positions, scene.world.triangles, runs), numbers.take(runs.starts[:-1])
    boxes, owners = boxes[hidable[owners]], (hidable.cumsum() - 1)[owners[hidable[owners]]]
    view, bits = yield from view_cells(
        portals.viewpoints, np.concatenate([boxes, zones.boxes]),
        np.append(owners, hidable.sum() + np.arange(len(zones.boxes))),
        np.append(weights[hidable], np.zeros(len(zones.boxes), int)))
    return packed_sets(view, bits, parts.boxes, weights, hidable, zones, len(scene.shapes.geometry.positions))


def _zones(scene: Scene, portals: Portals) -> Zones:
    """Returns the grid of zones by which kept objects are hidden, around the eyes. It is empty if nothing is kept."""
    grid, eyes = portals.viewpoints.graph.grid, portals.viewpoints.space.box
    size = ZONE * grid.step
    low, high = np.clip((eyes[0] - size / 2, eyes[1] + size), *grid.box)
    size = (height := high[2] - low[2]) / np.ceil(height / size)
    counts: Array = ((high - low) / size + 1e-9).astype(int) * (portals.hides_all and not scene.merging.all())
    return Zones(low, float(size), counts, 0)
