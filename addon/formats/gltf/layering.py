"""Spends bits where faces lie close over each other, so that rounding leaves the one in front in front."""

from collections import defaultdict

import numpy as np

from ...core.arrays import Array, row_hashes, rows
from ...core.mesh.close_faces import TOUCHING, closing
from .document import Document
from .precision import WORLD_STEP, Grid, power_below
from .world_faces import WorldFaces, instance_accessors

MAY_CLOSE = 1 / 4  # of a gap
STEPS_IN_GAP = 16
ROUNDS = 8  # making one face exact can move it against a third


def keeping_layers(document: Document, grids: dict[int, Grid]) -> dict[int, Grid]:
    """Returns the grids with finer steps at the corners of each pair of faces whose gap they would narrow."""
    faces, grids = WorldFaces(document), dict(grids)
    shifts = {accessor: grid.shift for accessor, grid in grids.items()}

    def exact(accessor: int) -> Array:
        return np.asarray(document.floats(accessor).astype(float) + shifts.get(accessor, 0))

    def rounded(accessor: int) -> Array:
        return grids.get(accessor, Grid(0)).snapped(document.floats(accessor))

    before = faces.corners(document, exact)
    pairs = faces.close_pairs(before)
    used, places = np.unique([pairs.probed, pairs.hosts], return_inverse=True)
    pairs, before = pairs._replace(probed=places.reshape(2, -1)[0], hosts=places.reshape(2, -1)[1]), rows(before, used)
    shares, gaps = np.ones(faces.vertex_starts[-1]), np.maximum(abs(pairs.gaps), TOUCHING / MAY_CLOSE)
    for _ in range(ROUNDS if len(used) else 0):
        after = faces.corners(document, rounded, used)
        narrowed = closing(pairs, before, after)
        narrowed = np.where(abs(pairs.gaps) > TOUCHING, narrowed,
                            np.maximum(narrowed, closing(pairs._replace(normals=-pairs.normals), before, after)))
        if not (is_harmed := narrowed > MAY_CLOSE * gaps).any():
            break
        harmed = used.take([pairs.probed[is_harmed], pairs.hosts[is_harmed]])
        vertices, wanted = faces.vertices[harmed], gaps[is_harmed, None] / (STEPS_IN_GAP * 2 * WORLD_STEP)
        was_fine = (shares.take(vertices) <= wanted).all(axis=(0, 2))  # so the instances' transforms are to blame
        for node in set(map(faces.node_of, np.unique(harmed[:, was_fine]))):
            grids |= dict.fromkeys(instance_accessors(document.json["nodes"][node]).values(), Grid(0))
        np.minimum.at(shares, vertices, np.broadcast_to(wanted, vertices.shape))
        grids |= _refined(document, grids, dict(zip(faces.accessors, np.split(shares, faces.vertex_starts[1:-1]))))
    return grids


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
