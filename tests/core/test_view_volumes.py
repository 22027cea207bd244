"""The solids that a camera region cannot enter, and the cells that cover its volumes."""

import numpy as np
from solids import BOX, WEDGE, turned

from drawless.core.visibility.solids import OPEN, closed_shells, windings
from drawless.core.visibility.view_volumes import ball_volume, mesh_volume


def test_shells_are_closed_only_with_every_face():
    corners = np.concatenate([BOX, BOX[1:] + 3, BOX[:, ::-1] + 6])
    shells = closed_shells(corners, np.zeros(len(corners)))
    assert (shells == OPEN).tolist() == [False] * 12 + [True] * 11 + [False] * 12
    closed = corners[shells != OPEN]
    points = np.array([(0, 0, 0), (0, 0, -2), (6, 6, 6.2)])
    assert windings(closed, np.repeat([0, 1], 12), points).tolist() == [[1, 0], [0, 0], [0, -1]]


def test_a_cell_covers_its_volume_and_not_much_more():
    chance = np.random.default_rng(0)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([turned(chance) * (3, 1, -2), (5, 6, 7)])
    points = chance.uniform(-1, 1, (1000, 3))
    tetrahedron = np.eye(4, 3, -1)[np.array(WEDGE[1])]
    for volume, measure in ((ball_volume(matrix), lambda at: np.linalg.norm(at, axis=1)),
                            (mesh_volume(matrix, tetrahedron),
                             lambda at: np.maximum(at.sum(axis=1), 1 - at.min(axis=1)))):
        along = ((points @ matrix[:3, :3].T + matrix[:3, 3]) @ volume.cell.axes.T)[:, None]
        covered = ((volume.cell.lows <= along) & (along <= volume.cell.highs)).all(axis=2).any(axis=1)
        assert covered[measure(points) <= 1].all()
        assert not covered[measure(points) > 1.15].any()
        assert (measure((volume.points - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T) <= 1 + 1e-6).all()
