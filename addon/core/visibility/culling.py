"""Occlusion culling: finds the triangles that may be seen from a region.

Each view floods one sixth of all directions from a cell, and errs only towards seeing too much. It errs less from a
smaller cell, so the views that keep the most doubtful triangles are split, and their halves look only at what they saw.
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

GAP_DISTANCE = 10.0  # metres: where the narrowest gap is measured
NODES_PER_GAP = 2
WIDEST_CELL = 6.0  # metres: larger cells are cut up first, since the lattice is coarse near a large one
MOST_FIRST_CELLS = 8
SMALLEST_CELL = 0.1
# Work is counted in crossings, and not in seconds, so that equal input gives equal output.
WORK_PER_TRIANGLE = 10
SPLITTING_WORK = 150.0  # for each node of a slice
MOST_CROSSINGS = 1 << 24  # in one view, to bound memory: farther occluders hide nothing
FEWEST_CROSSINGS = 8  # for each node of a slice: a fine lattice needs this many all the same
LEAST_DOUBT = 0.02  # of all that is seen: a view that keeps fewer doubtful triangles is not split


@dataclass
class CullingScene:
    """All but the positions have a row for each triangle."""

    positions: Array
    triangles: Array
    planes: Array  # (n, 4)
    two_sided: Array  # its back may be seen
    backed: Array  # its back stops sight, or only an eye inside solid geometry can face it


@dataclass
class View:
    cell: RegionCell
    face: int
    seen: Array  # triangles that may be seen, or that stop sight
    plain: Array  # those that are seen with no flood: a smaller cell would hardly lose them
    work: float = 0


def planes_of(positions: Array, triangles: Array) -> Array:
    """(n, 4) planes, positive in front, at any scale."""
    def some(part: slice) -> Array:
        a, b, c = (rows(positions, corner) for corner in triangles[part].T)
        normals = np.cross(b - a, c - a)
        return np.column_stack([normals, -np.einsum("ij,ij->i", normals, a)])

    return np.concatenate([np.empty((0, 4)), *in_parallel(some, spans(len(triangles), 1 << 15))])


def first_cells(cells: Sequence[RegionCell]) -> list[RegionCell]:
    cut = list(cells)
    while len(cut) < max(MOST_FIRST_CELLS, 2 * len(cells)):
        widest = int(np.argmax([cell.half.max() for cell in cut]))
        if 2 * cut[widest].half.max() <= WIDEST_CELL:
            break
        cut += cut.pop(widest).halves()
    return cut


def _lattice(cell: RegionCell, face: int, gap: float) -> Lattice:
    """Fine enough for the gap, unless the cell is so large that this would take too long."""
    half = np.abs(CUBE_FACES[face]) @ cell.half
    distance = GAP_DISTANCE + min(Lattice(half, WORD).front, GAP_DISTANCE)
    return Lattice(half, WORD * int(np.ceil(2 * WINDOW * NODES_PER_GAP * distance / gap / WORD)))


def assured_gap(cells: Sequence[RegionCell], gap: float, distance: float) -> float:
    """The width of the narrowest opening that is sure to be looked through at a distance from the region."""
    lattices = [_lattice(cell, face, gap) for cell in first_cells(cells) for face in range(len(CUBE_FACES))]
    return max(NODES_PER_GAP * lattice.step * (lattice.front + distance) for lattice in lattices)


def refine_visible(scene: CullingScene, asked: Array, hiding: Array, cells: Sequence[RegionCell],
                   gap: float) -> Iterator[Array]:
    """Ever fewer of the `asked` triangles that may be seen past the `hiding` ones. All are masks."""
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
    shown = np.zeros(len(scene.triangles), bool)
    for view in views:
        shown[view.seen[scene.two_sided.take(view.seen) | view.cell.faced_by(rows(scene.planes, view.seen))]] = True
    return shown


def _around(cell: RegionCell, face: int, gap: float, points: Array) -> tuple[Lattice, Array]:
    """The lattice of a view, and (..., 3) points as (3, ...) around its apex."""
    lattice = _lattice(cell, face, gap)
    return lattice, lattice.around_apex(*np.einsum("ij,...j->i...", CUBE_FACES[face] @ cell.axes, points - cell.centre))


def _look(scene: CullingScene, hiding: Array, candidates: Array, face: int, gap: float, cell: RegionCell) -> View:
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
    """How much splitting each view promises. A doubtful triangle is shared out among the views that keep it."""
    holders = np.bincount(np.concatenate([view.seen for view in views]), minlength=len(asked))
    doubtful = asked.copy()
    doubtful[np.concatenate([view.plain for view in views])] = False
    sides = np.array([2 * view.cell.half.max() for view in views])
    shares = np.array([(doubtful.take(view.seen) / holders.take(view.seen)).sum() for view in views])
    gains: Array = shares * sides * (sides > SMALLEST_CELL) * (shares > LEAST_DOUBT * np.count_nonzero(holders))
    return gains
