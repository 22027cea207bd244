"""Bake probes: the light for what has no lightmap, and a panorama of each room for reflections."""

from collections.abc import Generator, Sequence

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, rows, unit
from ..core.mesh.geometry import area_vectors
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..core.probes.cells import Wishes, divided
from ..core.probes.encoding import encoded
from ..core.probes.harmonics import FACINGS, fitted
from ..core.probes.placing import CORNERS, place_probes
from ..core.probes.rooms import PANORAMA, Room, choose_rooms, panorama_directions
from ..core.texture.light_filters import without_fireflies
from ..core.visibility.eye_space import EyeSpace
from ..model.carriers import carriers_of
from ..model.progress import Progress, labelled, within
from ..model.scene import Scene
from ..model.services import Baker

Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # a row vector times this has Y up
# Metres between probes: where kept objects are, where a player is, and beside other surfaces.
NEAR_KEPT, NEAR_PLAYER, ELSEWHERE = 0.7, 2.5, 5.0
EYE_HEIGHT = 1.4
FEWEST_CELLS, MOST_CELLS = 48, 4000  # between them, as many as the floor asks for
FLOOR_FOR_EACH_CELL = 2.0  # square metres
CELLS_FOR_EACH_KEPT = 24
REPEATS_AT_KEPT = 8  # times as many samples for the probes that light kept objects where they stand
# Metres. The surfaces of one place lie on a small ball, since each ray would have to test them all if they crossed.
PROBE_RADIUS, PANORAMA_RADIUS = 0.006, 0.1
SURFACE_POINTS = 20_000
MOST_POSES = 64  # of one path
SHARE_OF_SAMPLES = 0.1  # of those that the lightmaps took
FEWEST_SAMPLES, MOST_SAMPLES = 6, 256


def bake_probes(scene: Scene, places: Array, lights: Sequence[Array], samples: int, walked: EyeSpace | None,
                baker: Baker, cache: Cache) -> Generator[Progress, None, str]:
    """Returns the encoded probes, or no text if the level has no open space.

    `places` has for each triangle its lightmap in `lights`, or -1. `samples` counts all that those took.
    """
    world = scene.world
    is_still = scene.by_placement(lambda source: source.blocks_light).take(world.owners)
    rays = baker.rays(world.positions @ Y_UP, world.triangles[is_still & scene.opaque.take(world.materials)])
    surfaces, is_floor, floor_area = _beside_surfaces(scene, np.flatnonzero(is_still | (places >= 0)), places, lights)
    eyes = walked.random_eyes(SURFACE_POINTS // 4, 0) if walked else surfaces.points[is_floor]
    is_unlit = ~scene.merging
    is_unlit[world.owners[places >= 0]] = False
    kept = _near_kept(scene, is_unlit)
    wishes = Wishes(*map(np.concatenate, zip(surfaces, _wishes(eyes, NEAR_PLAYER), _wishes(kept, NEAR_KEPT))))
    wishes, eyes = wishes._replace(points=wishes.points @ Y_UP), eyes @ Y_UP
    bounds = np.array([wishes.points.min(axis=0), wishes.points.max(axis=0)])
    bounds += np.array([[-1], [1]]) * max(np.ptp(bounds, axis=0).max() / 4, ELSEWHERE)
    cells = max(round(floor_area / FLOOR_FOR_EACH_CELL), FEWEST_CELLS) + CELLS_FOR_EACH_KEPT * int(is_unlit.sum())
    root = divided(bounds, wishes, min(cells, MOST_CELLS))
    probes = yield from within(0, 0.4, labelled("Placing light probes", place_probes(root, rays)))
    if not len(probes):
        return ""
    rooms = choose_rooms(eyes if len(eyes) else wishes.points, bounds, rays)
    yield 0.4, "Baking light probes"
    repeats = np.ones(len(probes), int)
    at_kept = np.unique(root.probes_at(scene.boxes[is_unlit].mean(axis=1) @ Y_UP))
    repeats[at_kept] = min(REPEATS_AT_KEPT, 1 + MOST_CELLS // max(len(at_kept), 1))
    harmonics, panoramas = cache.result(("probes", probes, repeats, rooms, samples),
                                        lambda: _bake_light(probes, repeats, rooms, samples, baker))
    return encoded(root, probes, harmonics, rooms, panoramas)


def _bake_light(probes: Array, repeats: Array, rooms: Sequence[Room], samples: int,
                baker: Baker) -> tuple[Array, Array]:
    """Returns each probe's harmonics and each room's panorama, from one bake. Probes are sampled `repeats` times."""
    # Each panorama is baked twice, so that its noise can be told from its detail.
    directions = panorama_directions().reshape(-1, 3)
    centres = np.reshape([room.centre for room in rooms], (-1, 3)).repeat(2, axis=0)
    matte = repeats.sum() * len(FACINGS)
    points = np.vstack([probes.repeat(repeats * len(FACINGS), axis=0), centres.repeat(len(directions), axis=0)])
    facings = np.vstack([np.tile(FACINGS, (repeats.sum(), 1)), np.tile(directions, (len(centres), 1))])
    points += facings * np.where(mirrors := np.arange(len(points)) >= matte, PANORAMA_RADIUS, PROBE_RADIUS)[:, None]
    each = int(np.clip(SHARE_OF_SAMPLES * samples / len(points), FEWEST_SAMPLES, MOST_SAMPLES))
    light = baker.light_at(points @ Y_UP.T, facings @ Y_UP.T, mirrors, each)
    panoramas = [without_fireflies(first, second, np.zeros(PANORAMA, np.int8))
                 for first, second in light[matte:].reshape(len(rooms), 2, *PANORAMA, 3)]
    sums = np.add.reduceat(light[:matte].reshape(-1, len(FACINGS), 3), repeats.cumsum() - repeats)
    return fitted(sums / repeats[:, None, None]), np.array(panoramas)


def _wishes(points: Array, spacing: float) -> Wishes:
    return Wishes(points, np.full(len(points), spacing), np.full(len(points), np.nan))


def _beside_surfaces(scene: Scene, triangles: Array, places: Array,
                     lights: Sequence[Array]) -> tuple[Wishes, Array, float]:
    """Scatters points in front of these triangles. Also returns which are above floors, and the area of those."""
    world, chance = scene.world, np.random.default_rng(0)
    vectors = area_vectors(world.positions, rows(world.triangles, triangles)).astype(np.float64)
    areas = np.linalg.norm(vectors, axis=1) + 1e-30
    chosen = chance.choice(len(triangles), SURFACE_POINTS, p=areas / areas.sum())
    corners, weights = rows(world.triangles, triangles[chosen]), chance.dirichlet((1, 1, 1), SURFACE_POINTS)[..., None]
    normals = unit(vectors[chosen])
    is_floor = normals[:, 2] > 0.7
    points = (world.positions[corners] * weights).sum(axis=1) + normals * np.where(is_floor, EYE_HEIGHT, 0.3)[:, None]
    wishes, uvs = _wishes(points, ELSEWHERE), (world.uvs[LIGHTMAP_SLOT][corners] * weights).sum(axis=1)
    for place, light in enumerate(lights):
        mine, size = is_floor & (places[triangles[chosen]] == place), np.array(light.shape[1::-1])
        x, y = (uvs[mine] * size).clip(0, size - 1).astype(int).T
        wishes.lights[mine] = light[y, x].mean(axis=1)
    return wishes, is_floor, float(areas.sum() / 2 * is_floor.mean())


def _near_kept(scene: Scene, is_unlit: Array) -> Array:
    """Returns points around the middles of the placements with no lightmap, and along the paths of what moves."""
    middles = [scene.boxes[is_unlit].mean(axis=1)]
    for mesh, poses in scene.carriers or carriers_of(scene.nodes, scene.clips, scene.sources):
        if len(poses) > 1 and len(points := mesh.corners.points):
            middle = np.append((points.min(axis=0) + points.max(axis=0)) / 2, 1)
            middles.append((poses[::1 + len(poses) // MOST_POSES] @ middle)[:, :3])
    around = (np.vstack(middles)[:, None] + (CORNERS - 0.5) * 0.1).reshape(-1, 3)
    return around[np.isfinite(around).all(axis=1)]
