"""Find portals: the cells and portals around the walk and the camera regions."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, distinct, rows, scattered, unit
from ..core.compiled import noting_compilation
from ..core.mesh.geometry import area_vectors
from ..core.visibility.eyes import Eyes, region_eyes, walked_eyes
from ..core.visibility.portals import PortalGraph, portal_graphs
from ..core.visibility.view_cells import AT_A_DOOR
from ..core.visibility.voxels import SURE_GAP, WIDEST_TILE, VoxelGrid
from ..model.occluders import BASE_LAYER, backed, door_placements, hiding, kept_hiding, on_layer, passable
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..settings import Settings
from .walk import Walk, walker_of

MARGIN = 256  # columns around the eyes. What lies further out hides nothing
TILE_SIDES = (3.5, 7.0)  # columns, for a small level and for a large one
FEW_TILES = 15_000  # of the smaller size
BACKDROP_AREA, BACKDROP_DISTANCE, BEHIND_A_BACKDROP = 256, 16, 0.01  # square columns; columns; of the triangles
SAMPLES = 512
GROOVE = 0.45  # columns: the depth to which a groove that is narrower than the gap shows its bottom
SEAL = 0.001  # metres by which an occluder grows, so that cracks from rounding stay shut


@dataclass(frozen=True, eq=False)
class Portals:
    grid: VoxelGrid
    points: Array  # the world's positions, in the grid
    eyes: Eyes
    graphs: list[tuple[PortalGraph, Array]]  # with all doors open, then perhaps shut; with each eye's cell in it
    doors: Array  # placements
    hidable: Array  # the triangles that the graph's occluders may hide, by their layers
    hides_all: bool  # whether they hide every layer

    @property
    def slack(self) -> float:
        """How far behind a face something still counts as seen, in voxels."""
        return max(GROOVE * self.eyes.side / self.grid.step, 1.5)


def find_portals(scene: Scene, walk: Walk | None, settings: Settings) -> Generator[Progress, None, Portals | None]:
    """Returns None if there is neither a walk nor a camera region, or if the walk was given up."""
    world, walker = scene.world, walker_of(scene, settings)
    reach = walk.reach if walk else None
    if not (reach if walk else scene.region) or not len(world.triangles):
        return None
    step = min(settings.cull_gap / scene.metres_per_unit, walker.least_opening if walk else np.inf) / SURE_GAP
    sides = [walked_eyes(*reach, walker.jump)] if reach else []
    sides += [region_eyes(scene.region.cells, walker.side, step)] if scene.region else []
    eyes = sum(sides[1:], sides[0])

    hides = hiding(scene) & ~passable(scene) if walk else hiding(scene)
    layer = _layer_that_hides_most(scene, hides)
    hides_all = layer == BASE_LAYER and not settings.cull_layers_apart
    occluders = _without_backdrops(scene, np.flatnonzero(hides & on_layer(scene, layer)), eyes)
    doors = np.empty(0, np.int64)
    if walk and settings.target.has_runtime and hides_all and not scene.region:
        doors = door_placements(scene, walker.height)
    of_doors = np.flatnonzero(kept_hiding(scene) & np.isin(world.owners, doors))

    box = eyes.box_around() + MARGIN * walker.side * np.array([[-1], [1]])
    every = np.append(occluders, of_doors)
    grid = VoxelGrid(box.mean(axis=0).round(), step, _tile(scene, every, box, walker.side, step))
    points, voxels = grid.points(world.positions), np.rint(grid.points(eyes.points)).astype(np.int32)
    yield 0.0, (doing := noting_compilation("Finding cells and portals", portal_graphs))
    graphs = yield from labelled(doing, portal_graphs(
        grid, grid.points(box), points, rows(world.triangles, every), backed(scene, bool(walk)).take(every),
        np.arange(len(every)) >= len(occluders), voxels, SEAL / scene.metres_per_unit))
    if len(doors):
        graphs[1][1][eyes.crossed_by(world.positions, rows(world.triangles, of_doors))] = AT_A_DOOR
    return Portals(grid, points, eyes, graphs, doors, on_layer(scene, layer) | hides_all, hides_all)


def _tile(scene: Scene, occluders: Array, box: Array, side: float, step: float) -> int:
    """Chooses a tile's width in voxels. Sight turns corners within a tile, so small ones are tighter, but slower."""
    areas = np.linalg.norm(area_vectors(scene.world.positions, rows(scene.world.triangles, occluders)), axis=1) / 2
    area = np.minimum(areas, np.ptp(box, axis=0).max() ** 2 / 2).sum()
    width = np.clip(np.sqrt(area / FEW_TILES) / side, *TILE_SIDES) * side
    return int(np.clip(round(width / step), 4, WIDEST_TILE))


def _without_backdrops(scene: Scene, occluders: Array, eyes: Eyes) -> Array:
    """Drops large triangles that are far from all eyes and have next to nothing behind them, such as a sky box's."""
    world = scene.world
    normals = area_vectors(world.positions, rows(world.triangles, occluders))
    large = np.flatnonzero(np.linalg.norm(normals, axis=1) > 2 * BACKDROP_AREA * eyes.side**2)
    normals, corners = unit(rows(normals, large)), rows(world.positions, world.triangles[occluders.take(large), 0])
    some_eyes, some_triangles = (rows(each, (scattered(SAMPLES) * len(each)).astype(int))
                                 for each in (eyes.points, world.triangles))
    offsets = (normals * corners).sum(axis=1, keepdims=True)
    to_eyes, to_triangles = (normals @ points.T - offsets
                             for points in (some_eyes, rows(world.positions, some_triangles).mean(axis=1)))
    ways = np.sign(to_eyes[:, :1])
    is_far = (to_eyes * ways > BACKDROP_DISTANCE * eyes.side).all(axis=1)
    return np.delete(occluders, large[is_far & ((to_triangles * ways < -eyes.side).mean(axis=1) < BEHIND_A_BACKDROP)])


def _layer_that_hides_most(scene: Scene, hides: Array) -> int:
    keys, groups = scene.grouping.keys, scene.grouping.groups
    layers = np.array([*(key.properties["layer"] for key in keys), BASE_LAYER]).take(groups[hides])
    if len(present := distinct(layers)) < 2:
        return int(present[0]) if len(present) else BASE_LAYER
    areas = np.linalg.norm(area_vectors(scene.world.positions, scene.world.triangles[hides]), axis=1)
    return int(present[np.bincount(present.searchsorted(layers), areas).argmax()])
