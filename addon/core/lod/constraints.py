"""What the simplifier must leave alone, and from which error on it may drop an island or let a narrow chart go."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_bounds, run_starts, stable_order
from .columns import length
from .motion import growth
from .surfaces import Surfaces, connected, unpaired_edges
from .vanishing import vanishing_errors

DETAIL = 1 / 3  # an island is a detail up to this share of its mesh's diagonal
CROWD = 1 / 2  # of a mesh's area
WIDTH = 1.5  # an island is taken to be this wide, in units of its area over its diagonal: 1.06 sides for a square
LOOSE_SHARE = 0.1  # of a mesh's area, so that one made only of narrow charts keeps its texture


class Constraints(NamedTuple):
    is_locked: Array  # by point
    vanishing: Array  # by triangle: the error at which its island, a connected set, goes
    loosening: Array  # by triangle: the error from which it may take its first UVs from the charts around it


def constraints_of(surfaces: Surfaces, is_whole: Array) -> Constraints:
    """Other meshes may meet an open border, so it is locked, but for that of a detail inside a whole mesh's box.

    Where a crowd of details makes up the mesh, theirs are locked too, or a tree would lose half of every leaf.
    """
    points = surfaces.points.take(surfaces.triangles)
    is_border = np.bincount(points.ravel()[unpaired_edges(points)], minlength=len(surfaces.meshes)) > 0
    islands = connected(points, len(is_border))
    order = stable_order(islands)
    starts = run_starts(islands.take(order))
    meshes = surfaces.meshes.take(order.take(starts[:-1]))
    boxes = np.stack(run_bounds(rows(surfaces.positions.T, order), starts), axis=1)
    sizes = length((boxes[:, 1] - boxes[:, 0]).T) + 1e-30

    areas = np.bincount(islands.take(points[:, 0]), surfaces.areas, len(meshes))
    widths = WIDTH * areas / sizes
    vanishing, by_area = vanishing_errors(boxes, areas, meshes, widths), np.lexsort((-areas, meshes))
    is_detail = (sizes <= DETAIL) & is_whole.take(meshes)
    crowds = np.bincount(meshes, areas * (is_detail & (vanishing > widths)))
    is_detail &= (crowds <= CROWD * np.bincount(meshes, areas)).take(meshes)
    vanishing += growth(surfaces.motions.T, rows(surfaces.positions.T, surfaces.points), islands.take(surfaces.points))
    vanishing[islands[is_border & ~is_whole.take(surfaces.meshes)]] = np.inf
    vanishing[by_area.take(run_starts(meshes.take(by_area))[:-1])] = np.inf  # only the level knows when a mesh may go
    return Constraints(is_border & (~is_detail.take(islands) | (surfaces.sides > 0)),
                       vanishing.take(islands.take(points[:, 0])), _loosening(surfaces))


def _loosening(surfaces: Surfaces) -> Array:
    """Where three charts meet, no vertex can move. Bevels with charts of their own would keep a fifth of a mesh."""
    charts, (triangles, ends) = surfaces.charts.take(surfaces.triangles[:, 0]), surfaces.seam_edges
    areas, sides = np.bincount(charts, surfaces.areas), length(np.subtract(*surfaces.positions[:, ends].swapaxes(0, 1)))
    widths = 4 * areas / (np.bincount(charts.take(triangles), sides, len(areas)) + 1e-30)  # of a disc; twice a strip's
    meshes = np.empty(len(areas), int)
    meshes[surfaces.charts] = surfaces.meshes.take(surfaces.points)
    order = np.lexsort((widths, meshes))
    shares = (areas / np.bincount(meshes, areas).take(meshes)).take(order).cumsum() - meshes.take(order)
    widths[order[shares > LOOSE_SHARE]] = np.inf
    found: Array = widths.take(charts)
    return found
