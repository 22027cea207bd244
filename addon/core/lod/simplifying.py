"""Simplifies meshes under a limit that rises, and keeps what each limit left."""

import numpy as np

from ..arrays import in_parallel, rows, slices, starts_of
from .chains import Lod
from .collapsing import Collapser
from .constraints import constraints_of
from .coverage import Coverage, ThinPieces, pieces_of
from .motion import MOTION
from .surfaces import Original, surfaces_of

# As shares of a mesh's diagonal. The steps are finer where little is left to work on, and most meshes are seen.
LIMITS = 2.0 ** np.array([-12, -11, -10, -9, -8, *np.linspace(-7, -4, 10), -3, -2])
AT_ONCE = 1 << 14  # triangles, which stay in the processor's cache


def simplified(meshes: list[Original]) -> list[list[Lod]]:
    """For each mesh, a level for each limit that took something from it. None is empty.

    A level that thins its mesh out is dropped. Such a mesh is simplified again, in a way that keeps its surface.
    """
    first = _chains(meshes, keeps_area=False)
    found = in_parallel(lambda each: _covering(*each), zip(meshes, first))
    thin = [number for number, lods in enumerate(first) if len(found[number]) < len(lods)]
    for number, lods in zip(thin, _chains([meshes[number] for number in thin], keeps_area=True)):
        found[number] = _best(found[number] + _covering(meshes[number], lods))
    return found


def _covering(mesh: Original, lods: list[Lod]) -> list[Lod]:
    """Returns the levels that cover what the mesh covers."""
    corners = rows(mesh.geometry.positions, mesh.geometry.triangles)
    pieces, sizes = pieces_of(corners)
    whole, thin = Coverage(corners), ThinPieces(corners, pieces, sizes)
    return [lod for lod in lods for level in [rows(corners.reshape(-1, 3), lod.corners)]
            if whole.thinning(level, lod.error) <= 1
            and thin.thinning(level, pieces.take(lod.corners[:, 0] // 3), lod.error) <= 1]


def _best(lods: list[Lod]) -> list[Lod]:
    """Returns the levels that have fewer triangles than all with less error, as a chain."""
    chain: list[Lod] = []
    for lod in sorted(lods, key=lambda lod: (lod.error, -len(lod.corners))):
        if not chain or len(lod.corners) < len(chain[-1].corners):
            chain.append(lod)
    return chain


def _chains(meshes: list[Original], keeps_area: bool) -> list[list[Lod]]:
    """Simplifies many meshes at once. Those that deform go apart, since their wide rows would slow the others."""
    groups = []
    for deforms in (False, True):
        if own := [number for number, mesh in enumerate(meshes) if (MOTION in mesh.geometry.streams) == deforms]:
            starts = starts_of(np.array([len(meshes[number].geometry.triangles) for number in own]))
            groups += [own[part] for part in slices(starts, AT_ONCE)]
    chains = in_parallel(lambda group: _together([meshes[number] for number in group], keeps_area), groups)
    found = {number: lods for group, own in zip(groups, chains) for number, lods in zip(group, own)}
    return [found[number] for number in range(len(meshes))]


def _together(meshes: list[Original], keeps_area: bool) -> list[list[Lod]]:
    surfaces, starts = surfaces_of(meshes), starts_of(np.array([len(mesh.geometry.triangles) for mesh in meshes]))
    constraints = constraints_of(surfaces, np.array([mesh.is_whole for mesh in meshes]))
    collapser = Collapser(surfaces, constraints, keeps_area)
    vanishing = np.full(starts[-1], np.inf) if keeps_area else constraints.vanishing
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
