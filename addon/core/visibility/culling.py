"""Occlusion culling: finds the triangles that may be seen from a camera region.

A view floods one cube face of directions from one cell of the region. It is conservative: it may keep a hidden
triangle, but drops no visible one. A smaller cell gives a tighter result, so the views that keep the most doubtful
triangles are split, and their parts test only what the whole view saw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Array, in_parallel, rows, spans
from .cells import RegionCell
from .depth_test import passes_depth_test
from .flooding import flood
from .lattice import WINDOW, WORD, Lattice
from .raster import CUBE_FACES

GAP_DISTANCE = 10.0  # metres; the width of the narrowest gap is given at this distance from the region
NODES_PER_GAP = 2
WIDEST_CELL = 6.0  # metres: larger cells are cut up first, since the lattice is coarse near a large one
MOST_FIRST_CELLS = 8
SMALLEST_CELL = 0.1
# Work is counted in crossings, and not in seconds, so that equal input gives equal output.
WORK_PER_TRIANGLE = 10
SPLITTING_WORK = 150.0  # the budget for splitting views, per node of a lattice slice
MOST_CROSSINGS = 1 << 24  # per view, to bound memory; the farthest occluders beyond this limit are ignored
FEWEST_CROSSINGS = 8  # per node of a slice; a fine lattice may have this many even if that exceeds MOST_CROSSINGS
LEAST_DOUBT = 0.02  # a view is not split if its doubtful triangles are under this share of all that is seen


@dataclass
class CullingScene:
    """The geometry to cull. Every array but `positions` has a row for each triangle."""

    positions: Array
    triangles: Array
    planes: Array  # (n, 4)
    two_sided: Array  # whether its back is drawn
    backed: Array  # whether it also occludes from behind, as it may if only an eye inside a solid can see its back


@dataclass
class View:
    """What one cell sees through one face of the cube of directions."""

    cell: RegionCell
    face: int
    seen: Array  # the triangles that may be visible, occluders included
    plain: Array  # those that the apex sees in a straight line, which splitting the cell would hardly cull
    work: float = 0


def planes_of(positions: Array, triangles: Array) -> Array:
    """Returns each triangle's plane as (n, 4). The front is positive, and the normals are not normalized."""
    def some(part: slice) -> Array:
        a, b, c = (rows(positions, corner) for corner in triangles[part].T)
        normals = np.cross(b - a, c - a)
        return np.column_stack([normals, -np.einsum("ij,ij->i", normals, a)])

    return np.concatenate([np.empty((0, 4)), *in_parallel(some, spans(len(triangles), 1 << 15))])


def first_cells(cells: Sequence[RegionCell]) -> list[RegionCell]:
    """Halves the widest cells until none is wider than WIDEST_CELL, or there are too many."""
    cut = list(cells)
    while len(cut) < max(MOST_FIRST_CELLS, 2 * len(cells)):
        widest = int(np.argmax([cell.half.max() for cell in cut]))
        if 2 * cut[widest].half.max() <= WIDEST_CELL:
            break
        cut += cut.pop(widest).halves()
    return cut


def _lattice(cell: RegionCell, face: int, gap: float) -> Lattice:
    """Returns a lattice that is fine enough for `gap`, or a coarser one if the cell is so large that it would be slow.
    """
    half = np.abs(CUBE_FACES[face]) @ cell.half
    distance = GAP_DISTANCE + min(Lattice(half, WORD).front, GAP_DISTANCE)
    return Lattice(half, WORD * int(np.ceil(2 * WINDOW * NODES_PER_GAP * distance / gap / WORD)))


def assured_gap(cells: Sequence[RegionCell], gap: float, distance: float) -> float:
    """Returns the width of the narrowest opening that culling is sure to see through, `distance` from the region."""
    lattices = [_lattice(cell, face, gap) for cell in first_cells(cells) for face in range(len(CUBE_FACES))]
    return max(NODES_PER_GAP * lattice.step * (lattice.front + distance) for lattice in lattices)


def refine_visible(scene: CullingScene, asked: Array, hiding: Array, cells: Sequence[RegionCell],
                   gap: float) -> Iterator[Array]:
    """Yields ever tighter masks of the `asked` triangles that may be visible. The last one is the result.

    `hiding` is the mask of the occluders.
    """
    wanted = asked | hiding

    def first_view(cell: RegionCell, face: int) -> View:
        lattice, points = _around(cell, face, gap, scene.positions)
        a, b, c = lattice.outside(points).take(scene.triangles).T
        return _look(scene, hiding, np.flatnonzero((a & b & c == 0) & wanted), face, gap, cell)

    views: list[View] = []
    for cell in first_cells(cells):
        yield asked
        views += in_parallel(partial(first_view, cell), range(len(CUBE_FACES)))
    budget = SPLITTING_WORK * _lattice(views[0].cell, 0, gap).size ** 2
    while budget > 0 and (gains := _gains(views, asked)).any():
        yield asked & _shown(scene, views)
        view = views.pop(int(gains.argmax()))
        parts = in_parallel(partial(_look, scene, hiding, view.seen, view.face, gap),
                            [quarter for half in view.cell.halves() for quarter in half.halves()])
        views += parts
        budget -= sum(part.work for part in parts)
    yield asked & _shown(scene, views)


def _shown(scene: CullingScene, views: list[View]) -> Array:
    """Returns a mask of the triangles that some view sees from a side that is drawn."""
    shown = np.zeros(len(scene.triangles), bool)
    for view in views:
        shown[view.seen[scene.two_sided.take(view.seen) | view.cell.faced_by(rows(scene.planes, view.seen))]] = True
    return shown


def _around(cell: RegionCell, face: int, gap: float, points: Array) -> tuple[Lattice, Array]:
    """Returns a view's lattice, and the (..., 3) points as (3, ...) coordinates relative to its apex."""
    lattice = _lattice(cell, face, gap)
    return lattice, lattice.around_apex(*np.einsum("ij,...j->i...", CUBE_FACES[face] @ cell.axes, points - cell.centre))


def _look(scene: CullingScene, hiding: Array, candidates: Array, face: int, gap: float, cell: RegionCell) -> View:
    """Floods one view, and tests the candidate triangles against the depth that the flood reaches."""
    both_sides = scene.two_sided.take(candidates) | scene.backed.take(candidates)
    candidates = candidates[both_sides | cell.faced_by(rows(scene.planes, candidates))]
    corners = rows(scene.positions, rows(scene.triangles, candidates).T)
    if cell.frustums is not None:
        framed = cell.frames(corners.swapaxes(0, 1))
        candidates, corners = candidates[framed], corners.compress(framed, axis=1)
    if not len(candidates):
        return View(cell, face, candidates, candidates)
    lattice, corners = _around(cell, face, gap, corners)
    pieces, owners = lattice.project(corners)
    triangles = candidates.take(owners)
    hides, backed = hiding.take(triangles), scene.backed.take(triangles)
    crossings = lattice.crossing_counts(pieces) * hides
    if crossings.sum() > (most := max(MOST_CROSSINGS, FEWEST_CROSSINGS * lattice.size**2)):
        nearest_first = np.argsort(pieces[2].min(axis=0), kind="stable")
        hides[nearest_first[crossings.take(nearest_first).cumsum() > most]] = False
    work = crossings[hides].sum() + lattice.size**2 + WORK_PER_TRIANGLE * len(candidates)
    reach = flood(lattice, pieces.compress(hides & ~backed, axis=2), pieces.compress(hides & backed, axis=2))
    seen = passes_depth_test(lattice, reach.flood, pieces, owners, len(candidates))
    if cell.is_loose:
        return View(cell, face, candidates[seen], candidates[:0], work)
    of_seen = seen.take(owners)
    plain = passes_depth_test(lattice, reach.straight, pieces.compress(of_seen, axis=2), owners[of_seen],
                              len(candidates))
    return View(cell, face, candidates[seen], candidates[plain], work)


def _gains(views: list[View], asked: Array) -> Array:
    """Estimates how much splitting each view would cull.

    A triangle is doubtful if no view sees it plainly. It counts in equal shares for the views that keep it.
    """
    holders = np.bincount(np.concatenate([view.seen for view in views]), minlength=len(asked))
    doubtful = asked.copy()
    doubtful[np.concatenate([view.plain for view in views])] = False
    sides = np.array([2 * view.cell.half.max() for view in views])
    shares = np.array([(doubtful.take(view.seen) / holders.take(view.seen)).sum() for view in views])
    gains: Array = shares * sides * (sides > SMALLEST_CELL) * (shares > LEAST_DOUBT * np.count_nonzero(holders))
    return gains
