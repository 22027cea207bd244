"""Find portals: the cells and portals around a walk, or around camera regions that span much of a level."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, bounds, distinct, rows
from ..core.mesh.geometry import area_vectors
from ..core.visibility.eye_space import EyeSpace, covering
from ..core.visibility.portals import portal_graph
from ..core.visibility.view_cells import ANYWHERE, Viewpoints
from ..core.visibility.voxels import SURE_GAP, TILE, VoxelGrid
from ..errors import DrawlessError
from ..model.occluders import BASE_LAYER, backed, hiding, on_layer
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..settings import Settings
from .walk import Walk

WIDE_REGIONS = 600.0  # square metres; above this, the finer flood of core/visibility/culling.py is too slow
MARGIN = 640  # voxels around the eyes. What lies further out is always drawn
MOST_TILES = 20_000_000
MOST_REGION_TILES = 1_000_000
LONGEST_SIDE = 1500  # tiles, so that voxels have 16-bit coordinates
CROUCH_TO_STAND = 0.65  # of the walker's height
REGION_COLUMN, ZONE = 4, 80  # voxels


@dataclass(frozen=True, eq=False)
class Portals:
    viewpoints: Viewpoints
    hidable: Array  # the triangles that the graph's occluders may hide, by their layers
    hides_all: bool  # whether they hide every layer


def find_portals(scene: Scene, walked: Walk | None, settings: Settings) -> Generator[Progress, None, Portals | None]:
    """Returns None if there is no walk and the camera regions are small."""
    walk = walked.space if walked else None
    world, cells = scene.world, scene.region.cells if scene.region else []
    are_wide = sum(np.sort(2 * cell.half)[1:].prod() for cell in cells) > WIDE_REGIONS
    if not (walk or are_wide) or not len(world.triangles):
        return None
    corners = [cell.centre + way * cell.half @ np.abs(cell.axes) for cell in cells for way in (-1, 1)]
    corners += list(walk.box) if walk else []
    step = min(settings.cull_gap, _coarsest_step(settings)) if walk else settings.cull_gap
    grid = _grid(np.array(bounds(np.array(corners))), np.array(bounds(world.positions)), step, bool(walk))
    space = walk or EyeSpace(REGION_COLUMN * grid.step, np.empty((0, 2), int), *np.empty((2, 0)))
    middles = space.middles
    space += covering(cells, space.side) if cells else space.only(np.empty(0, int))

    layer = _layer_that_hides_most(scene, hides := hiding(scene))
    occluders = np.flatnonzero(hides & on_layer(scene, layer))
    is_backed = backed(scene, bool(walk)).take(occluders)
    graph, graph_cells = yield from labelled("Finding cells and portals", portal_graph(
        grid, world.positions, rows(world.triangles, occluders), is_backed, middles))
    if not cells:
        graph, numbers = graph.reached_from(np.append(graph_cells, graph.outermost))
        graph_cells = numbers.take(graph_cells)
    hides_all = layer == BASE_LAYER and not settings.cull_layers_apart
    graph_cells = np.append(graph_cells, np.full(len(space.lows) - len(graph_cells), ANYWHERE))
    return Portals(Viewpoints(graph, space, graph_cells, CROUCH_TO_STAND * settings.walk_height + settings.walk_jump),
                   on_layer(scene, layer) | hides_all, hides_all)


def _coarsest_step(settings: Settings) -> float:
    """Returns the largest voxel size that still leaves open every gap that the player can pass."""
    return min(2 * settings.walk_radius, settings.walk_height / 2) / SURE_GAP


def _grid(eyes: Array, extent: Array, step: float, is_walked: bool) -> VoxelGrid:
    """Returns a voxel grid around the eyes' box, clipped to about the level's `extent`.

    If it is too large, a walk fails, and camera regions alone get a coarser grid.
    """
    while True:
        room = np.array([[-step], [step]])
        box = extent.clip(*(eyes + MARGIN * room))
        box = np.array([np.minimum(box[0], eyes[0]), np.maximum(box[1], eyes[1])])
        grid = VoxelGrid(box + room * (ZONE, ZONE, TILE / 2), step)
        tiles = (np.ptp(grid.box, axis=0) / (TILE * step)).prod()
        if tiles <= (MOST_TILES if is_walked else MOST_REGION_TILES) and grid.counts.max() <= LONGEST_SIDE:
            return grid
        if is_walked:
            wide, deep, high = np.ptp(grid.box, axis=0)
            raise DrawlessError(
                f"The walk and its surroundings span {wide:,.0f} by {deep:,.0f} by {high:,.0f} m, which is too large "
                f"for a narrowest gap of {step:g} m. Raise cull-gap, or fence the player in.")
        step *= 1.25


def _layer_that_hides_most(scene: Scene, hides: Array) -> int:
    keys, groups = scene.grouping.keys, scene.grouping.groups
    layers = np.array([*(key.properties["layer"] for key in keys), BASE_LAYER]).take(groups[hides])
    if len(present := distinct(layers)) < 2:
        return int(present[0]) if len(present) else BASE_LAYER
    areas = np.linalg.norm(area_vectors(scene.world.positions, scene.world.triangles[hides]), axis=1)
    return int(present[np.bincount(present.searchsorted(layers), areas).argmax()])
