"""Find portals: choose the eyes, the occluders and the grid from which cells and portals are found."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, distinct, rows, scattered, unit
from ..core.compiled import noting_compilation
from ..core.mesh.geometry import area_vectors
from ..core.visibility.eyes import Eyes, region_eyes, walked_eyes
from ..core.visibility.portals import PortalGraph, portal_graphs
from ..core.visibility.view_cells import AT_A_DOOR
from ..core.visibility.voxels import SURE_GAP, WIDEST_TILE, VoxelGrid
from ..errors import DrawlessError
from ..model.occluders import BASE_LAYER, backed, door_placements, hiding, kept_hiding, on_layer, passable
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..settings import Settings
from .walk import Walk, walker_of

MARGIN = 256  # columns around the eyes. What lies further out hides nothing
TILE_SIDES = (3.5, 7.0)  # columns, for a small level and for a large one
FEW_TILES = 15_000  # of the smaller size
MOST_TILES = 2e6  # more would take over five minutes, and over 10 GB
BACKDROP_AREA, BACKDROP_DISTANCE, BEHIND_A_BACKDROP = 256, 16, 0.01  # square columns; columns; of the triangles
SAMPLES = 512
GROOVE = 0.45  # columns: the depth to which a groove that is narrower than the gap shows its bottom
SEAL = 0.001  # metres by which an occluder grows, so that cracks from rounding stay shut


@dataclass(frozen=True, eq=False)
class Portals:
    """Plain data, by which the cache knows what is found from it. The graphs are made only if something needs them."""

    grid: VoxelGrid
    positions: Array  # of the world
    eyes: Eyes
    box: Array  # within which the occluders count
    occluders: Array  # (n, 3) triangles
    is_backed: Array  # masks of them
    is_door: Array
    seal: float
    doors: Array  # placements
    hidable: Array  # the triangles that the graph's occluders may hide, by their layers
    hides_all: bool  # whether they hide every layer

    @property
    def slack(self) -> float:
        """How far behind a face something still counts as seen, in voxels."""
        return max(GROOVE * self.eyes.side / self.grid.step, 1.5)

    @cached_property
    def points(self) -> Array:
        """The world's positions, in the grid."""
        return self.grid.points(self.positions)

    @cached_property
    def _graphs(self) -> list[tuple[PortalGraph, Array]]:
        return []

    def graphs(self) -> Generator[Progress, None, list[tuple[PortalGraph, Array]]]:
        """Returns the graph with all doors open, then perhaps with all shut. With each comes each eye's cell in it."""
        if not self._graphs:
            yield 0.0, (doing := noting_compilation("Finding cells and portals", portal_graphs))
            self._graphs.extend((yield from labelled(doing, portal_graphs(
                self.grid, self.grid.points(self.box), self.points, self.occluders, self.is_backed, self.is_door,
                np.rint(self.grid.points(self.eyes.points)).astype(np.int32), self.seal))))
            if len(self.doors):
                self._graphs[1][1][self.eyes.crossed_by(self.positions, self.occluders[self.is_door])] = AT_A_DOOR
        return self._graphs


def find_portals(scene: Scene, walk: Walk | None, settings: Settings) -> Generator[Progress, None, Portals | None]:
    """Returns None if there is neither a walk nor a camera region, or if the walk was given up."""
    world, walker = scene.world, walker_of(scene, settings)
    reach = walk.reach if walk else None
    if not (reach if walk else scene.region) or not len(world.triangles):
        return None
    yield 0.0, "Finding cells and portals"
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
    area = _area_within(world.positions, rows(world.triangles, every), box)
    grid = VoxelGrid(box.mean(axis=0).round(), step, _tile(area, walker.side, step))
    if area > MOST_TILES * (grid.tile * step) ** 2:
        raise DrawlessError(
            f"The {area * scene.metres_per_unit**2:,.0f} m² of surfaces around the walk and the camera regions are too "
            f"large for a narrowest gap of {grid.gap * scene.metres_per_unit:.3g} m. Raise cull_gap, bring the regions "
            "closer together, or make the ground or the water around them smaller.")
    return Portals(grid, world.positions, eyes, box, rows(world.triangles, every),
                   backed(scene, bool(walk)).take(every), np.arange(len(every)) >= len(occluders),
                   SEAL / scene.metres_per_unit, doors, on_layer(scene, layer) | hides_all, hides_all)


def _area_within(positions: Array, triangles: Array, box: Array) -> float:
    """Returns about how much of some triangles lies in a box, and never less."""
    a, b, c = (rows(positions, column) for column in triangles.T)
    x, y, z = np.maximum(np.minimum(np.maximum(np.maximum(a, b), c), box[1]) - np.maximum(
        np.minimum(np.minimum(a, b), c), box[0]), -1e-9).T
    areas = np.minimum(np.linalg.norm(area_vectors(positions, triangles), axis=1) / 2, x * y + y * z + z * x)
    return float(areas[(x >= 0) & (y >= 0) & (z >= 0)].sum())


def _tile(area: float, side: float, step: float) -> int:
    """Chooses a tile's width in voxels. Sight turns corners within a tile, so small ones are tighter, but slower."""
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
