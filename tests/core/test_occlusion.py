"""The culling algorithm against the rasterizer, which looks from single points and shares no code with it."""

import numpy as np
import pytest
from solids import BOX, CUBE, WEDGE, owners_of_pixels, turned

from drawless.core.visibility.cells import RegionCell
from drawless.core.visibility.culling import CullingScene, planes_of, refine_visible
from drawless.core.visibility.solids import OPEN, closed_shells, windings
from drawless.core.visibility.view_volumes import ball_volume, mesh_volume


def seen_from(cell, corners, two_sided, gap):
    positions, triangles = corners.reshape(-1, 3), np.arange(len(corners) * 3).reshape(-1, 3)
    everything = np.ones(len(corners), bool)
    scene = CullingScene(positions, triangles, planes_of(positions, triangles), two_sided, two_sided)
    *_, seen = refine_visible(scene, everything, everything, [cell], gap)
    return seen


def clutter(seed):
    """A cell of any shape among slabs, loose triangles and specks."""
    chance = np.random.default_rng(seed)
    slabs = [BOX * chance.uniform((0.05, 2, 2), (1, 8, 8)) @ turned(chance) + turned(chance)[0] * chance.uniform(4, 9)
             for _ in range(20)]
    loose = chance.normal(size=(20, 3, 3)) * 2 + chance.normal(size=(20, 1, 3)) * 4
    specks = chance.normal(size=(1500, 3, 3)) * 0.15 + chance.normal(size=(1500, 1, 3)) * 10
    corners = np.concatenate([*slabs, loose, specks])
    half = chance.choice([0, 0.2, 1], (1, 3))
    return RegionCell(turned(chance), -half, half), corners, chance.random(len(corners)) < 0.3 * (seed % 2), chance


@pytest.mark.parametrize("seed", range(4))
def test_whatever_owns_a_pixel_from_the_cell_is_seen(seed):
    cell, corners, two_sided, chance = clutter(seed)
    seen = seen_from(cell, corners, two_sided, 0.2)
    eyes = np.concatenate([np.array(CUBE[0]) * 2, chance.uniform(-1, 1, (4, 3))]) * cell.highs @ cell.axes
    for eye in eyes:
        assert seen[owners_of_pixels(corners, two_sided, eye)].all()
    facing = cell.faced_by(planes_of(corners.reshape(-1, 3), np.arange(len(corners) * 3).reshape(-1, 3)))
    assert (facing & ~seen).sum() > 100


def test_walls_that_meet_in_t_junctions_are_tight():
    chance = np.random.default_rng(0)
    room = np.concatenate([BOX[:6], *((BOX[6:] + BOX[6:, corner, None]) / 2 for corner in range(3)),
                           (BOX[6:] + BOX[6:, (1, 2, 0)]) / 2])[:, ::-1] * 6
    outside = chance.normal(size=(500, 3, 3)) * 0.2 + np.array([turned(chance)[0] * 12 for _ in range(500)])[:, None]
    corners = np.concatenate([room @ turned(chance), outside]).astype(np.float32).astype(float)
    cell = RegionCell(np.eye(3), -np.ones((1, 3)), np.ones((1, 3)))
    seen = seen_from(cell, corners, np.zeros(len(corners), bool), 0.2)
    assert seen.tolist() == [True] * len(room) + [False] * len(outside)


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
