"""Spends bits where faces are close, so that rounding leaves the one in front in front, and opens no crack."""

from collections import defaultdict

import numpy as np

from ...cache import Cache
from ...core.arrays import Array, distinct, first_equal_row, row_hashes, rows
from ...core.mesh.close_faces import TOUCHING, ClosePairs, closing
from .document import Document
from .precision import WORLD_STEP, Grid, power_below
from .world_faces import WorldFaces, instance_accessors

MAY_CLOSE = 1 / 4  # of a gap
STEPS_IN_GAP = 16
SAME_POINT, CRACK = 1e-4, 3e-4  # metres: how near two borders are that meet, and how far they may part
ROUNDS = 8  # making one face exact can move it against a third


def keeping_layers(document: Document, grids: dict[int, Grid], cache: Cache) -> dict[int, Grid]:
    """Returns the grids with finer steps at the corners where they would narrow a gap or open a joint."""
    faces, grids = WorldFaces(document), dict(grids)
    shifts = {accessor: grid.shift for accessor, grid in grids.items()}

    def exact(accessor: int) -> Array:
        return np.asarray(document.floats(accessor).astype(float) + shifts.get(accessor, 0))

    def rounded(accessor: int) -> Array:
        return grids.get(accessor, Grid(0)).snapped(document.floats(accessor))

    before = faces.corners(document, exact)
    pairs, joints = faces.close_pairs(before, cache), _joints(before, faces.on_border)
    used = distinct(pairs.probed, pairs.hosts, *(joints // 3))
    pairs = pairs._replace(probed=used.searchsorted(pairs.probed), hosts=used.searchsorted(pairs.hosts))
    joints, before = 3 * used.searchsorted(joints // 3) + joints % 3, rows(before, used)
    shares = np.ones(faces.vertex_starts[-1])
    for _ in range(ROUNDS if len(used) else 0):
        after = faces.corners(document, rounded, used)
        corners, steps = map(np.hstack, zip(_narrowed(pairs, before, after), _parted(joints, after)))
        if not len(steps):
            break
        harmed, wanted = used.take(corners // 3), steps / (2 * WORLD_STEP)
        vertices = faces.vertices[harmed, corners % 3]
        was_fine = (shares.take(vertices) <= wanted).all(axis=0)  # so the instances' transforms are to blame
        for node in set(map(faces.node_of, np.unique(harmed[:, was_fine]))):
            grids |= dict.fromkeys(instance_accessors(document.json["nodes"][node]).values(), Grid(0))
        np.minimum.at(shares, vertices, np.broadcast_to(wanted, vertices.shape))
        grids |= _refined(document, grids, dict(zip(faces.accessors, np.split(shares, faces.vertex_starts[1:-1]))))
    return grids


def _narrowed(pairs: ClosePairs, before: Array, after: Array) -> tuple[Array, Array]:
    """Returns the (6, n) corners of the pairs whose gap has closed too far, and the step that each needs, in metres."""
    gaps, closed = np.maximum(abs(pairs.gaps), TOUCHING / MAY_CLOSE), closing(pairs, before, after)
    opened = closing(pairs._replace(normals=-pairs.normals), before, after)  # faces in one plane stay in it
    is_harmed = np.where(abs(pairs.gaps) > TOUCHING, closed, np.maximum(closed, opened)) > MAY_CLOSE * gaps
    return (np.array([3 * each[is_harmed] + corner for each in (pairs.probed, pairs.hosts) for corner in range(3)]),
            gaps[is_harmed] / STEPS_IN_GAP)


def _joints(corners: Array, on_border: Array) -> Array:
    """Returns (2, n) corners at which open borders meet."""
    own = np.flatnonzero(on_border)
    cells = np.floor(rows(corners.reshape(-1, 3), own) / SAME_POINT + 0.37)  # round coordinates lie within a cell
    firsts = own.take(first_equal_row(cells))
    return np.array([own, firsts])[:, own != firsts]


def _parted(joints: Array, after: Array) -> tuple[Array, Array]:
    """Returns the (6, n) corners of the joints that have opened, each corner three times, and the step they need."""
    is_harmed = np.linalg.norm(np.subtract(*rows(after.reshape(-1, 3), joints)), axis=1) > CRACK
    return joints[:, is_harmed].repeat(3, axis=0), np.full(is_harmed.sum(), CRACK / 8)


def _refined(document: Document, grids: dict[int, Grid], shares: dict[int, Array]) -> dict[int, Grid]:
    """`shares` has the share of its step that each vertex needs. Vertices that shared a point still do."""
    sharing, found = defaultdict(list), dict[int, Grid]()
    for accessor in (accessor for accessor in shares if accessor in grids and grids[accessor].step):
        sharing[grids[accessor].space].append(accessor)
    for accessors in (each for each in sharing.values() if any((shares[accessor] < 1).any() for accessor in each)):
        spots = [row_hashes(grid.snapped(document.floats(accessor)) + grid.origin)
                 for accessor in accessors for grid in [grids[accessor]._replace(finer=None)]]
        needs = np.concatenate([shares[accessor] for accessor in accessors])
        fine, share = np.concatenate(spots)[needs < 1], power_below(needs.min())
        found |= {accessor: grids[accessor]._replace(finer=(np.isin(own, fine)[:, None], share))
                  for accessor, own in zip(accessors, spots)}
    return found
