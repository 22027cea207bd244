"""The overdraw heat map: how often each pixel is shaded, all around the viewpoint."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Array
from ..core.visibility.raster import cube_coordinates
from .markup import Markup, section, tag
from .pictures import legend, palette, pictures

WIDTH, HEIGHT = 512, 256
# By the number of times that a pixel is shaded. Each is lighter than the last, for those who see no hues.
COLOURS = {"nothing": "#14161c", "once": "#27508c", "twice": "#2a9d8f", "3 times": "#f08a3c", "4 times": "#ffd166",
           "more": "#ffffff"}


def heat_map(counts: Mapping[str, Array]) -> Markup:
    """`counts` has a cube of shape (6, n, n) for "before" and "after", or nothing if none was measured."""
    if not counts:
        return section("Overdraw", tag(
            "p", "A heat map needs a camera or a --viewpoint that sees the level.", css="faint"))
    colours = palette(COLOURS.values())
    return section(
        "Overdraw",
        tag("p", "How often each pixel is shaded, all around the viewpoint, with +X in the middle.", css="faint"),
        tag("p", legend(COLOURS), css="faint"),
        pictures({side.title(): colours.take(_panorama(cube), axis=0, mode="clip") for side, cube in counts.items()}))


def _panorama(cube: Array) -> Array:
    turn, tilt = np.meshgrid((0.5 - (np.arange(WIDTH) + 0.5) / WIDTH) * 2 * np.pi,
                             (0.5 - (np.arange(HEIGHT) + 0.5) / HEIGHT) * np.pi, sparse=True)
    directions = np.broadcast_arrays(np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt))
    faces, x, y, _ = cube_coordinates(np.stack(directions, axis=2).reshape(-1, 3))
    size = cube.shape[1]
    columns, rows = (((values + 1) * (size / 2)).astype(int).clip(0, size - 1) for values in (x, y))
    return np.asarray(cube[faces, rows, columns]).reshape(HEIGHT, WIDTH).astype(int)
