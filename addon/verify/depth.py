"""Draws depth images of triangles, and marks the pixels that cannot be judged."""

from dataclasses import dataclass
from math import tan

import numpy as np

from ..core.arrays import Array, spans
from ..core.visibility.raster import AT_ONCE, view_fragments
from .triangles import Triangles
from .views import SIZE, View

TIE = 1e-4  # of the depth


@dataclass
class DepthImage:
    """What a view sees of some triangles. Every array is (SIZE, SIZE), top row first."""

    depth: Array  # infinite where there is nothing
    nearest: Array  # the triangle, or -1
    doubtful: Array  # a doubtful triangle may show
    contested: Array  # two surfaces that may show coincide, so a renderer may pick either

    def shows(self, triangles: Array) -> Array:
        return np.isin(self.nearest, triangles)


def look_at(triangles: Triangles, view: View, drawn: Array, doubtful: Array) -> DepthImage:
    """Draws the triangles of the mask `drawn`. Those of the mask `doubtful` may be absent, so they hide nothing."""
    chosen = np.flatnonzero(drawn)
    pieces = [_fragments(triangles.corners, chosen[some], view) for some in spans(len(chosen) or 1, AT_ONCE)]
    pixels, owners, depths = map(np.concatenate, zip(*pieces))

    hides = (triangles.with_look(lambda look: look.shading.hides) & ~doubtful)[owners]
    wall = np.full(SIZE * SIZE, np.inf)
    np.minimum.at(wall, pixels[hides], depths[hides])
    tie = TIE * depths + 4 * triangles.precision
    may_show = np.flatnonzero(depths <= wall[pixels] + tie)
    may_show = may_show[np.lexsort((depths[may_show], pixels[may_show]))]
    pixels, owners, depths, tie = pixels[may_show], owners[may_show], depths[may_show], tie[may_show]

    def picture(where: Array, values: Array | bool, elsewhere: float) -> Array:
        flat = np.full(SIZE * SIZE, elsewhere)
        flat[pixels[where]] = values
        return flat.reshape(SIZE, SIZE)[::-1]

    first = np.diff(pixels, prepend=-1) != 0
    return DepthImage(picture(first, depths[first], np.inf), picture(first, owners[first], -1),
                      picture(doubtful[owners], True, False),
                      picture(~first & (np.diff(depths, prepend=0) < tie), True, False))


def _fragments(corners: Array, chosen: Array, view: View) -> tuple[Array, Array, Array]:
    zoom = 1 / tan(view.angle / 2)
    axes = view.matrix[:3, :3].T * np.array([[zoom], [zoom], [-1]])
    fragments = view_fragments(corners[chosen] - view.matrix[:3, 3], axes, SIZE)
    beyond = (fragments.depths > view.near) & np.isfinite(fragments.depths)
    return fragments.pixels[beyond], chosen[fragments.triangles[beyond]], fragments.depths[beyond]
