"""A room's panorama, and the key lights that are taken out of it.

A panorama shows a lamp as bright as it is from one place, and only there. So the few brightest things in it become
key lights with a place of their own, whose highlights the engines work out for each pixel. They are found in the
picture, so lamps of any kind, glowing faces and sunlit patches are all alike. The sun and the sky stay in it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Array, unit
from ..texture.light_filters import without_fireflies
from .rays import FAR, Rays

PANORAMA = (32, 64)  # rows and columns
SHARPEST_REFLECTION = 0.25  # the roughness that blurs over one texel of a panorama
MOST_KEY_LIGHTS = 4  # in a room
BRIGHT = 4.0  # times a panorama's mean
LEAST_SHARE = 0.03  # of a panorama's light, in a key light
CORE, SPOT, ALIGNED = 0.985, 0.93, 0.95  # cosines: a bright spot's middle, its whole, and two ways that count as one
BLUR = 0.13  # radians by which the bake spreads a point
LEAST_FACING = 0.2  # a cosine: a face seen more obliquely is not taken for brighter still
TOUCHING = 3.0  # times the sum of their radii: two key lights this close are pieces of one glowing face
SOFT_EDGE = 0.25  # of a spot lamp's cone


class Bulb(NamedTuple):
    """A point or spot lamp. Those hang in mid-air, where no ray finds them."""

    place: Array
    direction: Array
    cone: float | None  # a spot's half angle


class KeyLight(NamedTuple):
    """Towards a way whose cosine with `direction` is c, it gives (c - `edge`) / `ramp` of its intensity, up to all."""

    place: Array
    radius: float
    intensity: Array  # red, green and blue. At 1 m, it gives a white surface this light, times pi
    edge: float
    direction: Array
    ramp: float


class Reflection(NamedTuple):
    panorama: Array  # (rows, columns, 3)
    key_lights: list[KeyLight]


def _ways() -> Array:
    """Returns the direction of each texel of an equirectangular picture, row by row from the top."""
    down, around = (np.indices(PANORAMA).reshape(2, -1) + 0.5) * np.pi / PANORAMA[0]
    return np.column_stack([np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)])


WAYS = _ways()
SOLID_ANGLES = np.hypot(WAYS[:, 0], WAYS[:, 2]) * (np.pi / PANORAMA[0]) ** 2


def reflection_from(lookouts: Array, halves: Array, bulbs: Sequence[Bulb], walls: Rays) -> Reflection:
    """`halves` is (lookouts, 2, texels, 3): two independent bakes from each place. The first place is the room's."""
    seen = [(light, lookout) for lookout, pair in zip(lookouts, halves, strict=True)
            for way, spread, flux in _bright_spots(pair)
            if (light := _key_light(lookout, way, spread, flux, bulbs, walls))]
    lights: list[tuple[KeyLight, Array]] = []
    for light, lookout in sorted(seen, key=lambda each: np.linalg.norm(each[0].place - each[1])):  # near is exact
        if not any(other is not lookout and _is_same(known, light, lookout) for known, other in lights):
            lights.append((light, lookout))
    kept = _fewest([light for light, _ in lights])
    rest = halves[0]
    if kept:
        is_taken = np.any([WAYS @ _way(lookouts[0], light.place) > SPOT for light in kept], axis=0)
        rest = np.where(is_taken[:, None], _dimmed(rest, BRIGHT * _mean(rest * ~is_taken[:, None])), rest)
    first, second = rest.reshape(2, *PANORAMA, 3)
    return Reflection(without_fireflies(first, second, np.zeros(PANORAMA, np.int8)), kept)


def _is_same(known: KeyLight, light: KeyLight, lookout: Array) -> bool:
    """Whether a light that a lookout sees is one that another has found. The next lamp of a row lies that way too."""
    return bool(_way(lookout, known.place) @ _way(lookout, light.place) > ALIGNED
                and math.dist(known.place, light.place) < math.dist(lookout, light.place))


def _fewest(lights: list[KeyLight]) -> list[KeyLight]:
    """Returns as many as a room may have, the brightest first. The pieces of one glowing face are joined to fit."""
    while len(lights) > MOST_KEY_LIGHTS and (pairs := [
            (gap, a, b) for (a, one), (b, two) in combinations(enumerate(lights), 2)
            if one.edge == two.edge == 0 and one.direction @ two.direction > ALIGNED
            and (gap := math.dist(one.place, two.place)) < TOUCHING * (one.radius + two.radius)]):
        _, a, b = min(pairs)
        both = lights[a], lights.pop(b)
        shares = np.array([each.intensity.sum() for each in both])
        place = np.average([each.place for each in both], axis=0, weights=shares)
        radius = np.average([each.radius**2 + math.dist(each.place, place) ** 2 for each in both], weights=shares)**0.5
        lights[a] = lights[a]._replace(place=place, radius=radius, intensity=both[0].intensity + both[1].intensity)
    return sorted(lights, key=lambda light: -light.intensity.sum())[:MOST_KEY_LIGHTS]


def _bright_spots(pair: Array) -> Iterator[tuple[Array, float, Array]]:
    """Yields the way, the angular radius and the light of each small bright part of a panorama, the brightest first."""
    mean = _mean(pair)
    lit = pair.mean(axis=2).max(axis=0) > BRIGHT * mean
    ways, excess = WAYS[lit], ((pair - _dimmed(pair, mean)) * SOLID_ANGLES[:, None])[:, lit]
    for _ in range(MOST_KEY_LIGHTS):
        if not len(ways):
            return
        shades = excess.mean(axis=(0, 2))
        way = ways[((ways @ ways.T > CORE) @ shades).argmax()]
        for _ in range(2):
            inside = ways @ way > SPOT
            way = unit(shades[inside] @ ways[inside])
        fluxes = excess[:, inside].sum(axis=1)
        if fluxes.mean(axis=1).min() > LEAST_SHARE * 4 * np.pi * mean:  # a firefly is in one half only
            variance = 2 * (1 - np.average(ways[inside] @ way, weights=shades[inside]))
            yield way, max(variance - BLUR**2, 0) ** 0.5, fluxes.mean(axis=0)
        ways, excess = ways[~inside], excess[:, ~inside]


def _key_light(lookout: Array, way: Array, spread: float, flux: Array, bulbs: Sequence[Bulb],
               walls: Rays) -> KeyLight | None:
    """Places a bright spot at a bulb that lies that way, or else on the face there. Returns None for the sky."""
    hit = walls.cast(lookout.tolist(), way.tolist(), FAR)
    near = [bulb for bulb in bulbs if _way(lookout, bulb.place) @ way > ALIGNED
            and np.linalg.norm(bulb.place - lookout) < (hit[2] * 1.1 if hit else FAR)]
    if near:
        place, direction, cone = max(near, key=lambda bulb: _way(lookout, bulb.place) @ way)
        edge, ramp = (-2.0, 1.0) if cone is None else (np.cos(cone), SOFT_EDGE * (1 - np.cos(cone)) + 1e-3)
    elif hit:
        facing = float(np.dot(hit[1], way))
        place, direction, edge, ramp = np.array(hit[0]), -np.copysign(1, facing) * np.array(hit[1]), 0.0, 1.0
        flux = flux / max(abs(facing), LEAST_FACING)
    else:
        return None
    distance = float(np.linalg.norm(place - lookout))
    return KeyLight(place, spread * distance, flux * distance**2, edge, direction, ramp)


def _mean(pair: Array) -> float:
    return float(np.average(pair.mean(axis=(0, 2)), weights=SOLID_ANGLES))


def _dimmed(light: Array, most: float) -> Array:
    return np.asarray(light * np.minimum(most / np.maximum(light.mean(axis=-1, keepdims=True), 1e-20), 1))


def _way(origin: Array, target: Array) -> Array:
    return unit(target - origin)
