"""Simplifies meshes under a limit that rises, and keeps what each limit left."""

import numpy as np

from ..arrays import in_parallel, rows, slices, starts_of
from .chains import Lod
from .collapsing import Collapser
from .constraints import constraints_of
from .surfaces import Original, surfaces_of

# As shares of a mesh's diagonal. The steps are finer where little is left to work on, and most meshes are seen.
LIMITS = 2.0 ** np.array([-12, -11, -10, -9, -8, *np.linspace(-7, -4, 10), -3, -2])
FEWEST_AT_ONCE = 1 << 15  # triangles


def simplified(meshes: list[Original]) -> list[list[Lod]]:
    """For each mesh, a level for each limit that took something from it. None is empty.

    The work is cut only in two: the late passes have few triangles, and threads gain nothing on small arrays.
    """
    starts = starts_of(np.array([len(mesh.geometry.triangles) for mesh in meshes], int))
    found = in_parallel(lambda part: _together(meshes[part]), slices(starts, max(starts[-1] // 2 + 1, FEWEST_AT_ONCE)))
    return [lods for some in found for lods in some]


def _together(meshes: list[Original]) -> list[list[Lod]]:
    surfaces, starts = surfaces_of(meshes), starts_of(np.array([len(mesh.geometry.triangles) for mesh in meshes]))
    constraints = constraints_of(surfaces, np.array([mesh.is_whole for mesh in meshes]))
    collapser, vanishing = Collapser(surfaces, constraints), constraints.vanishing
    chains, counts = [list[Lod]() for _ in meshes], np.diff(starts)
    for limit in LIMITS:
        collapser.is_live &= vanishing > limit
        collapser.collapse(limit)
        dropped = np.maximum.reduceat(np.where(vanishing > limit, 0, vanishing), starts[:-1])
        errors, live = np.maximum(collapser.errors, dropped) * surfaces.sizes, np.flatnonzero(collapser.is_live)
        corners, cuts = surfaces.corners.take(rows(collapser.triangles, live)), live.searchsorted(starts)
        for mesh in np.flatnonzero((np.diff(cuts) < counts) & (np.diff(cuts) > 0)).tolist():
            own = corners[cuts[mesh]:cuts[mesh + 1]] - 3 * starts[mesh]
            chains[mesh].append(Lod(float(errors[mesh]), own.astype(np.int32)))
        counts = np.diff(cuts)
    return chains
