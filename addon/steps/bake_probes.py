"""Bake probes: the light for what has no lightmap, and a panorama of each room for reflections."""

from collections.abc import Generator, Sequence

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, rows, unit
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..core.probes.cells import Cell, Wishes, divided
from ..core.probes.encoding import encoded
from ..core.probes.harmonics import FACINGS, fitted, refitted
from ..core.probes.panoramas import WAYS, Bulb, reflection_from
from ..core.probes.placing import place_probes
from ..core.probes.rays import Rays
from ..core.probes.rooms import Room, choose_rooms
from ..core.probes.surface_points import SurfacePoints, exposed, scattered_on
from ..core.visibility.eye_space import EyeSpace
from ..model.carriers import carriers_of
from ..model.engine_names import is_stand_in
from ..model.progress import Progress, completed, labelled, within
from ..model.scene import Scene
from ..model.services import Baker

Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # a row vector times this has Y up
NEAR_PLAYER, ELSEWHERE = 2.0, 5.0  # metres between probes: where things can be, and beside other surfaces
EYE_HEIGHT, EYE_OVER_KNEE = 1.4, 1.1
SURFACE_POINTS = 20_000
MOST_POSES = 64  # of one path
# Metres. The sensors of one place lie on a small ball, since each ray would have to test them all if they crossed.
PROBE_RADIUS, PANORAMA_RADIUS = 0.006, 0.1
# Shares of the paths that the lightmaps took, and the fewest and the most samples for each sensor.
GRID_SHARE, GRID_SAMPLES = 0.06, (8, 256)
RESTING_SHARE, RESTING_SAMPLES = 0.11, (2, 128)
PATHS_FOR_EACH_PROBE = 300  # with fewer, a character flickers as it walks
FEWEST_PROBES, MOST_PROBES = 300, 4000  # the most take 200 kB
PROBES_FOR_EACH_CELL = 5  # about: walls cut a cell into pieces
SENSORS_ON_KEPT, SENSORS_ON_ONE = 10_000, 600
REPEATS_ON_KEPT = 4  # times a panorama's samples, since no filter can hide the noise of an object's light
FEWEST_ANCHORS = 16  # even a draft gives this many kept objects a probe of their own
PROBES_FOR_EACH_ANCHOR = 40


def bake_probes(scene: Scene, places: Array, lights: Sequence[Array], paths: int, walked: EyeSpace | None,
                baker: Baker, cache: Cache) -> Generator[Progress, None, str]:
    """Returns the encoded probes, or no text if the level has no open space.

    `places` has for each triangle its lightmap in `lights`, or -1. `paths` counts all the samples that those took.
    """
    world = scene.world
    positions = world.positions @ Y_UP
    is_still = scene.by_placement(lambda source: source.blocks_light).take(world.owners)
    walls = _rays(positions, of_walls := world.triangles[is_still & scene.opaque.take(world.materials)], baker)
    surfaces = scattered_on(positions, world.triangles, np.flatnonzero(is_still | (places >= 0)), SURFACE_POINTS)
    eyes = (walked.random_eyes(SURFACE_POINTS // 4, 0) @ Y_UP if walked else
            surfaces.points[surfaces.is_floor] + (0, EYE_HEIGHT, 0))
    unlit = _unlit(scene, places)
    wishes = _wishes(surfaces, _light_on(surfaces, scene, places, lights),
                     np.vstack([eyes, eyes - (0, EYE_OVER_KNEE, 0), _beyond(eyes, _middles(scene, unlit))]))
    bounds = np.array([wishes.points.min(axis=0), wishes.points.max(axis=0)])
    bounds += np.array([[-1], [1]]) * max(np.ptp(bounds, axis=0).max() / 4, ELSEWHERE)
    wanted = int(np.clip(GRID_SHARE * paths / PATHS_FOR_EACH_PROBE, FEWEST_PROBES, MOST_PROBES))
    anchored = unlit[:max(wanted // PROBES_FOR_EACH_ANCHOR, FEWEST_ANCHORS)]
    anchors = scene.boxes[anchored].mean(axis=1) @ Y_UP
    root, probes = yield from within(0, 0.15, labelled("Placing light probes", cache.work(
        ("probe places", positions[of_walls], wishes, anchors, wanted),
        lambda: _placed(bounds, wishes, anchors, wanted, walls))))
    if not len(probes):
        return ""
    yield 0.15, "Baking light probes"
    facings = np.tile(FACINGS, (len(probes), 1))
    light = _light_at(probes.repeat(len(FACINGS), axis=0) + facings * PROBE_RADIUS, facings, 0,
                      GRID_SHARE * paths, GRID_SAMPLES, baker, cache)
    harmonics = fitted(light.reshape(len(probes), len(FACINGS), 3))

    yield 0.6, "Baking reflections"
    of_unlit = np.isin(world.owners, unlit)
    baker.add_moving(scene, np.flatnonzero(of_unlit & ~is_still))
    things = _rays(positions, world.triangles[of_unlit], baker)
    rooms = choose_rooms(eyes if len(eyes) else wishes.points, bounds, walls, things)
    skins = [exposed(scattered_on(positions, world.triangles, np.flatnonzero(world.owners == placement),
                                  min(SENSORS_ON_KEPT // len(anchored), SENSORS_ON_ONE)), walls, things)
             for placement in anchored.tolist()]
    on_skins, halves = _light_at_rest(skins, rooms, paths, baker, cache.given(baker.fingerprint))
    own = [refitted(harmonics[root.around(anchor)].mean(axis=0), skin.normals, light)
           for anchor, skin, light in zip(anchors, skins, on_skins, strict=True)]
    for number, anchor in enumerate(anchors, len(probes)):
        root.put_probe(anchor, number)
    bulbs = [Bulb(lamp.matrix[:3, 3] @ Y_UP, -unit(lamp.matrix[None, :3, 2])[0] @ Y_UP, lamp.cone)
             for lamp in scene.lamps]
    reflections = [reflection_from(room.lookouts, pairs, bulbs, walls) for room, pairs in zip(rooms, halves)]
    return encoded(root, np.vstack([probes, anchors]), np.array([*harmonics, *own]), rooms, reflections)


def _rays(positions: Array, triangles: Array, baker: Baker) -> Rays:
    vertices, corners = np.unique(triangles, return_inverse=True)
    return baker.rays(positions[vertices], corners.reshape(-1, 3))


def _unlit(scene: Scene, places: Array) -> Array:
    """Returns the kept placements that are drawn and have no lightmap, the largest first."""
    is_unlit = scene.by_placement(lambda source: not source.merges
                                  and not any(map(is_stand_in, (source.name, *source.instancers))))
    is_unlit &= np.isfinite(scene.boxes).all(axis=(1, 2)) & (np.diff(scene.world.triangle_starts) > 0)
    is_unlit[scene.world.owners[places >= 0]] = False
    unlit = np.flatnonzero(is_unlit)
    return unlit[np.argsort(-np.ptp(scene.boxes[unlit], axis=1).max(axis=1), kind="stable")]


def _light_on(surfaces: SurfacePoints, scene: Scene, places: Array, lights: Sequence[Array]) -> Array:
    """Returns the brightness of the lightmaps at each point, or NaN where there is none."""
    corners = scene.world.uvs[LIGHTMAP_SLOT][rows(scene.world.triangles, surfaces.triangles)]
    uvs, shades = (corners * surfaces.weights[..., None]).sum(axis=1), np.full(len(corners), np.nan)
    for place, light in enumerate(lights):
        mine, size = places[surfaces.triangles] == place, np.array(light.shape[1::-1])
        x, y = (uvs[mine] * size).clip(0, size - 1).astype(int).T
        shades[mine] = light[y, x].mean(axis=1)
    return shades


def _wishes(surfaces: SurfacePoints, shades: Array, visited: Array) -> Wishes:
    """Asks for probes in front of all surfaces, and more closely around the `visited` points."""
    beside = surfaces.points + surfaces.normals * np.where(surfaces.is_floor, EYE_HEIGHT, 0.3)[:, None]
    return Wishes(np.vstack([beside, visited]), np.repeat([ELSEWHERE, NEAR_PLAYER], [len(beside), len(visited)]),
                  np.append(np.where(surfaces.is_floor, shades, np.nan), np.full(len(visited), np.nan)))


def _middles(scene: Scene, unlit: Array) -> Array:
    """Returns the middles of these placements, and those of all that moves, along its paths."""
    middles = [scene.boxes[unlit].mean(axis=1)]
    for mesh, poses in scene.carriers or carriers_of(scene.nodes, scene.clips, scene.sources):
        if len(poses) > 1 and len(points := mesh.corners.points):
            middle = np.append((points.min(axis=0) + points.max(axis=0)) / 2, 1)
            middles.append((poses[::1 + len(poses) // MOST_POSES] @ middle)[:, :3])
    every = np.vstack(middles)
    return np.asarray(every[np.isfinite(every).all(axis=1)] @ Y_UP)


def _beyond(eyes: Array, points: Array) -> Array:
    """Returns the points that no eye is near. The others have probes anyway, so a door's clip changes nothing baked."""
    taken = np.unique(eyes // NEAR_PLAYER, axis=0)[:, None] + (np.indices((3, 3, 3)).reshape(3, -1).T - 1)
    near = set(map(tuple, taken.reshape(-1, 3).tolist()))
    return points[np.array([tuple(cube) not in near for cube in (points // NEAR_PLAYER).tolist()], bool)]


def _placed(bounds: Array, wishes: Wishes, anchors: Array, wanted: int,
            walls: Rays) -> Generator[float, None, tuple[Cell, Array]]:
    """Returns the cells, and the places of about `wanted` probes. Where walls make far too many, it starts again."""
    root = divided(bounds, wishes, anchors, cells := wanted // PROBES_FOR_EACH_CELL)
    probes = yield from place_probes(root, walls)
    if len(probes) > 1.2 * MOST_PROBES:
        root = divided(bounds, wishes, anchors, cells * MOST_PROBES // len(probes))
        probes = completed(labelled("", place_probes(root, walls)))
    return root, probes


def _light_at_rest(skins: Sequence[SurfacePoints], rooms: Sequence[Room], paths: int,
                   baker: Baker, cache: Cache) -> tuple[list[Array], list[Array]]:
    """Returns the light on each skin, and for each room two bakes of the view from each of its lookouts."""
    lookouts = np.reshape([lookout for room in rooms for lookout in room.lookouts], (-1, 3))
    ways = np.tile(WAYS, (2 * len(lookouts), 1))
    on_kept = np.vstack([np.empty((0, 6)), *(np.hstack([skin.points, skin.normals]) for skin in skins)])
    sensors = np.vstack([on_kept.repeat(REPEATS_ON_KEPT, axis=0),
                         np.hstack([lookouts.repeat(2 * len(WAYS), axis=0) + ways * PANORAMA_RADIUS, ways])])
    light = _light_at(sensors[:, :3], sensors[:, 3:], len(ways), RESTING_SHARE * paths, RESTING_SAMPLES, baker, cache)
    matte, mirrored = np.split(light, [len(light) - len(ways)])
    on_skins = np.split(matte.reshape(-1, REPEATS_ON_KEPT, 3).mean(axis=1),
                        np.cumsum([len(skin.points) for skin in skins], dtype=int))[:-1]
    ends = np.cumsum([len(room.lookouts) for room in rooms], dtype=int)
    return on_skins, np.split(mirrored.reshape(-1, 2, len(WAYS), 3), ends)[:-1]


def _light_at(points: Array, facings: Array, mirrors: int, paths: float, limits: tuple[int, int],
              baker: Baker, cache: Cache) -> Array:
    """Bakes sensors, which share these paths. The last few are `mirrors`."""
    if not len(points):
        return np.empty((0, 3))
    return cache.function(baker.light_at)(points @ Y_UP.T, facings @ Y_UP.T,
                                          np.arange(len(points)) >= len(points) - mirrors,
                                          int(np.clip(paths / len(points), *limits)))
