"""Survey: find what may be seen from each place of the walk, for the engine to draw only that."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, bounds, in_parallel, rows, spans, stable_order
from ..core.compiled import noting_compilation
from ..core.mesh.transforms import moved_boxes
from ..core.visibility.beams import Sight
from ..core.visibility.contacts import BOX, TWO_SIDED, Targets, contacts_of
from ..core.visibility.octree import within_root
from ..core.visibility.set_packing import packed_sets
from ..core.visibility.view_cells import Block, View, ViewCellFinder
from ..core.visibility.visible_sets import Doors, VisibleSets, Zones
from ..model.drawn_from import drawn_from
from ..model.occluders import hiding, kept_hiding, sidedness
from ..model.progress import Progress, labelled, within
from ..model.scene import Scene
from ..model.stages import NO_PART, Culled, Parts, Survey, Surveyed
from ..settings import Settings
from .cut_parts import cut_parts
from .find_portals import Portals
from .walk import Walk

WORK, WORK_PER_EYE, WORTH_ALL_WORK = 1.3e8, 420, 40_000  # the last is in triangles
MOST_WORK, WORTH_MOST_WORK = 7e8, 160_000
MOST_BLOCKS = 8000
LEAST_SAVING, SHARE_SAVED = 30, 0.002  # a further view cell must save these triangles, and this share of all
NEXT_TO_ALL = 0.9
SEES_ALL = 0.9  # a set with this share of the level's triangles is taken to hold all
GAME_SHARE = 0.03  # the game's own objects are guessed to add this share to the level's triangles
LEAST_ZONE, ZONES = 8, (128, 1024)  # columns; the limits of their number
BYTES_PER_VERTEX, BYTES_PER_IMAGE = 0.35, 4000  # the budget for the sets, which follows the rest of the download
BYTES_PER_EYE = 0.1  # about what the lookup takes. With a larger budget, little time is spent on shrinking it


class _Search(NamedTuple):
    """What the search for visible sets reads of the scene, besides the portals."""

    targets: Targets
    part_boxes: Array
    hidable: Array  # a mask of the parts that are targets
    zones: Zones
    door_boxes: Array  # around each in the world
    door_marks: Array  # the boxes by which a script finds them
    work: float
    least_saving: float
    budget: float  # bytes


def survey(level: Culled, walk: Walk | None, portals: Portals | None,
           settings: Settings) -> Generator[Progress, None, Surveyed]:
    if walk and not walk.reach:
        settings = replace(settings, walk_from=(), walk_start=None)
    scene, parts, sets = level.scene, cut_parts(level, settings), None
    if walk:
        scene = scene.reporting({"walk": walk.entry})
    if walk and portals and parts:
        sets = yield from Cache(settings.cache).generator(_visible_sets)(portals, _search(scene, parts, portals))
        scene = scene.reporting({"walk": walk.entry | {
            "view_cells": len(sets.eyes), "doors": len(portals.doors),
            "gap": round(portals.grid.gap * scene.metres_per_unit, 3)}})
    level_survey = Survey(walk.space if walk else None, level.culled, parts, sets)
    if walk and walk.fault:
        scene = scene.warned(f"The walk was given up, and the level is exported as without it. {walk.fault}")
    elif walk and not settings.find_start and _share_drawn(scene, level_survey) > NEXT_TO_ALL:
        scene = scene.warned(f"The walk hides next to nothing: {_why_nothing_hides(scene)}."
                             + " It was given up, and the level is exported as without it." * (not walk.reach))
    return Surveyed(scene, level_survey, level.grouping, level.instances)


def _share_drawn(scene: Scene, found: Survey) -> float:
    """Estimates the share of the triangles that a place of the walk draws while the doors are shut."""
    if not (sets := found.visibility):
        return float(len(scene.world.triangles) > 0)
    shut, sums = replace(found, visibility=sets.with_doors_shut()), np.cumsum(sets.shares)
    return float(np.mean([drawn_from(scene, shut, cell).mean() for cell in sums.searchsorted(np.arange(0.1, 1, 0.2))]))


def _why_nothing_hides(scene: Scene) -> str:
    world = scene.world
    if not scene.merging.take(world.owners).any() and not kept_hiding(scene).any():
        return "every object is kept, and none is rigid and opaque"
    if (~scene.merging).take(world.owners).mean() > 0.5:
        return "most of the level is kept objects that are in sight of each other, or too small to count as walls"
    if not hiding(scene).any():
        return "no material is opaque. Walls that are blended or cut out hide nothing"
    return ("the level lies open, so nearly all of it is in sight from everywhere. Levels of detail help there. If it "
            "does have rooms, check that their walls face inward, are opaque and are on layer 0")


def _search(scene: Scene, parts: Parts, portals: Portals) -> _Search:
    images = len(set().union(*(surface.shading.images for surface in scene.surfaces)))
    budget = BYTES_PER_VERTEX * len(scene.shapes.geometry.positions) + BYTES_PER_IMAGE * images
    has_part, zones, shapes = parts.numbers != NO_PART, _zones(scene, portals, budget), scene.shapes
    hidable = within_root(portals.grid.points(parts.boxes), portals.grid.tile) & (
        np.bincount(parts.numbers[has_part], ~portals.hidable[has_part], len(parts.boxes)) == 0)
    own = [bounds(shapes.geometry.positions[slice(*shapes.vertex_starts[shape:shape + 2])])
           for shape in scene.placements.shapes.take(portals.doors)]
    marks = moved_boxes(np.array(own, float).reshape(-1, 2, 3), scene.placements.matrices[portals.doors])
    return _Search(_targets(scene, portals, parts, hidable, zones), parts.boxes, hidable, zones,
                   scene.boxes[portals.doors], marks, _work(scene, portals),
                   LEAST_SAVING + SHARE_SAVED * len(scene.world.triangles), budget)


def _visible_sets(portals: Portals, search: _Search) -> Generator[Progress, None, VisibleSets]:
    graphs, targets = (yield from within(0, 0.25, portals.graphs())), search.targets
    yield 0.25, (doing := noting_compilation("Finding what each place sees", Sight.sweep))
    views = [View(Sight(graph, contacts_of(graph, targets), targets.weights), cells) for graph, cells in graphs]
    finder = ViewCellFinder(portals.grid, portals.eyes, views, len(portals.doors), SEES_ALL)
    found = yield from within(0.25, 0.8, labelled(doing, finder.blocks(search.work, MOST_BLOCKS, search.least_saving)))
    blocks, is_tight = list[Block](), search.budget < BYTES_PER_EYE * int(portals.eyes.is_standing.sum())
    for some in spans(len(found), 256):
        yield 0.8 + 0.2 * some.start / len(found), doing
        blocks += in_parallel(lambda block: finder.filled(block, is_tight), found[some])
    return packed_sets(portals.eyes, blocks, targets.weights, search.part_boxes, search.hidable, search.zones,
                       _doors(portals, search, views) if len(portals.doors) else None, search.budget)


def _work(scene: Scene, portals: Portals) -> float:
    """Returns how many tests of a portal the search may take. A level with little to hide is worth little."""
    work, count = WORK + WORK_PER_EYE * int(np.count_nonzero(portals.eyes.is_standing)), len(scene.world.triangles)
    return float(min(work * min(count / WORTH_ALL_WORK, 1) ** 0.75, MOST_WORK * min(count / WORTH_MOST_WORK, 1) ** 0.5))


def _targets(scene: Scene, portals: Portals, parts: Parts, hidable: Array, zones: Zones) -> Targets:
    """Returns the hidable parts, then the zones, then the doors."""
    world, count, zone_count = scene.world, int(hidable.sum()), len(zones.boxes)
    triangles = np.flatnonzero(np.append(hidable, False).take(parts.numbers))
    triangles = triangles.take(stable_order(parts.numbers.take(triangles)))
    of_doors = np.flatnonzero(np.isin(world.owners, portals.doors))
    owners = np.concatenate([(hidable.cumsum() - 1).take(parts.numbers.take(triangles)), count + np.arange(zone_count),
                             count + zone_count + portals.doors.searchsorted(world.owners.take(of_doors))])
    corners = len(portals.points) + 2 * np.arange(zone_count, dtype=np.int32)[:, None] + np.array([0, 1, 1], np.int32)
    weights = np.bincount(owners, minlength=count + zone_count + len(portals.doors))
    roaming = scene.triangle_counts[~scene.merging].sum() - len(of_doors) + GAME_SHARE * len(world.triangles)
    weights[count:count + zone_count] = roaming // max(zone_count, 1) + 1  # what moves may be anywhere
    return Targets(np.vstack([portals.points, portals.grid.points(zones.boxes).reshape(-1, 3)]),
                   np.vstack([rows(world.triangles, triangles), corners, rows(world.triangles, of_doors)]),
                   np.concatenate([sidedness(scene, triangles), np.full(zone_count, BOX, np.uint8),
                                   np.full(len(of_doors), TWO_SIDED, np.uint8)]), owners.astype(np.int32), weights,
                   portals.slack)


def _zones(scene: Scene, portals: Portals, budget: float) -> Zones:
    """Returns the grid of zones by which objects that move are hidden. It covers the eyes, and the floor below them."""
    size = LEAST_ZONE * portals.eyes.side
    affordable = budget**0.5 * (1.5 if scene.triangle_counts[~scene.merging].any() else 0.8)
    most = np.clip(min(GAME_SHARE * len(scene.world.triangles), affordable), *ZONES)
    box = portals.eyes.box_around() + np.array([(-1, -1, -0.5), (1, 1, 0.5)]) * size
    while (counts := np.ceil((box[1] - box[0]) / size).astype(int)).prod(dtype=float) > most:
        size *= 1.25
    return Zones(box[0], size, counts * portals.hides_all, 0)


def _doors(portals: Portals, search: _Search, views: list[View]) -> Doors:
    """Finds what is seen from each door's place while the others are shut."""
    def beyond(box: Array) -> Array:
        cells = sight.graph.cells_in(box)
        seen = sight.sweep(box, cells[is_reached.take(cells)], np.ones(len(sight.weights), bool), coarseness=0.5).seen
        return np.packbits(seen, bitorder="little")

    opened, sight = views[0], views[1].sight
    assert sight.graph.open_cells is not None
    is_reached = opened.sight.graph.reached_from(opened.graph_cells).take(sight.graph.open_cells)
    bits = np.array(in_parallel(beyond, portals.grid.points(search.door_boxes) + np.array([[-2], [2]])))
    return Doors(portals.doors, search.door_marks, 0, bits[:0], bits)
