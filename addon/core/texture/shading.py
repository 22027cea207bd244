"""Shades scattered points with glTF's material model, to judge a changed map by what it does to the picture.

The game's light is not known, so each point gets a sun and a sky from directions of its own. Their sum over many points
stands for any light.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array, dot

# "surface" has roughness in green and metalness in blue, as in glTF.
Slot = Literal["base", "emission", "normal", "surface", "roughness", "metalness", "occlusion", "other"]

SUN, SKY, MIRRORED_SKY = 0.45, 0.45, 0.15  # together they show white as nearly white
SMOOTHEST = 0.2  # a sharper highlight is so rare that a few samples would decide all
BACKGROUND = 0.2  # what shows through a surface
OTHER_STRENGTH = 0.25  # how much a map that is not modelled, such as a clear coat's, changes the picture


@dataclass(frozen=True, eq=False)
class Factors:
    """What a material multiplies its maps by."""

    base: tuple[float, ...] = (1, 1, 1, 1)
    emission: tuple[float, ...] = (0, 0, 0)
    roughness: float = 1
    metalness: float = 0
    normal: float = 1
    cutoff: float | None = None  # of a material that is clipped
    is_blended: bool = False


class Directions(NamedTuple):
    """(n, 3) unit vectors, in the space in which the surface faces along Z."""

    eye: Array
    sun: Array
    sky: Array


def directions(facing: Array) -> Directions:
    """Draws a sun and a sky for each point. `facing` has the cosines between the normals and the eye."""
    chance = np.random.default_rng(0)

    def around(heights: Array) -> Array:
        turns, radii = chance.uniform(0, 2 * np.pi, len(heights)), np.sqrt(1 - heights**2)
        return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights]).astype(np.float32)

    sun, sky = (around(chance.uniform(lowest, 1, len(facing))) for lowest in (-0.3, -1))
    return Directions(around(facing.clip(0.05, 1)), sun, sky)


def shaded(maps: Mapping[Slot, Array], factors: Factors, towards: Directions) -> Array:
    """Returns (n, 3) colours of the screen, from 0 to 255. `maps` has (n, 4) linear values for each textured slot."""
    white = np.ones((len(towards.eye), 4), np.float32)
    base = maps.get("base", white) * np.array(factors.base, np.float32)
    roughness = (maps.get("roughness", maps.get("surface", white))[:, 1] * factors.roughness).clip(SMOOTHEST, 1)
    metalness = maps.get("metalness", maps.get("surface", white))[:, 2:3] * factors.metalness
    normals = _unit((maps["normal"][:, :3] * 2 - 1) * np.array([factors.normal] * 2 + [1], np.float32)
                    ) if "normal" in maps else white[:, :3] * np.array([0, 0, 1], np.float32)
    half = _unit(towards.eye + towards.sun)
    lit, seen, glint = (dot(normals, each).clip(0, 1) for each in (towards.sun, towards.eye, half))
    width = roughness**4
    highlight = width / (glint**2 * (width - 1) + 1) ** 2 * lit / np.maximum(2 * (
        lit * np.sqrt(width + (1 - width) * seen**2) + seen * np.sqrt(width + (1 - width) * lit**2)), 1e-4)
    sky = (0.55 + 0.45 * dot(normals, towards.sky)) * maps.get("occlusion", white)[:, 0]
    light = (base[:, :3] * (1 - metalness) * (SKY * sky + SUN * lit)[:, None]
             + (0.04 + (base[:, :3] - 0.04) * metalness) * (SUN * highlight + MIRRORED_SKY * sky)[:, None]
             + maps.get("emission", white)[:, :3] * np.array(factors.emission, np.float32))
    if factors.cutoff is not None or factors.is_blended:
        cover = base[:, 3:] if factors.cutoff is None else base[:, 3:] >= factors.cutoff
        light = BACKGROUND + (light - BACKGROUND) * cover
    # Close to sRGB's curve, and like it not steep at black.
    return np.asarray(269 * (light.clip(0, 1) + 0.001) ** (1 / 2.4))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(np.maximum(dot(vectors, vectors), 1e-12))[:, None])
