"""Cells, portals and beams against the rasterizer, which looks from single points and shares no code with them."""

import numpy as np
import pytest
from solids import BOX, CUBE, owners_of_pixels, turned

from drawless.core.visibility.beams import Sight
from drawless.core.visibility.cells import RegionCell
from drawless.core.visibility.contacts import Targets, contacts_of
from drawless.core.visibility.eye_space import EyeSpace
from drawless.core.visibility.eyes import region_eyes, walked_eyes
from drawless.core.visibility.portals import portal_graphs
from drawless.core.visibility.set_coding import transposed
from drawless.core.visibility.set_packing import joined_rows
from drawless.core.visibility.view_cells import View, ViewCellFinder
from drawless.core.visibility.voxels import SURE_GAP, VoxelGrid
from drawless.model.progress import completed, labelled


def block(low, high):
    return BOX * np.subtract(high, low) + np.add(high, low) / 2


def view_cells(corners, two_sided, eyes, gap=0.05, tile=40):
    """Returns each view cell's eyes, and a mask of the triangles that it sees. All are occluders, and targets."""
    grid, every = VoxelGrid(np.zeros(3), gap / SURE_GAP, tile), np.arange(len(corners))
    points, triangles = grid.points(corners.reshape(-1, 3)), np.arange(3 * len(corners)).reshape(-1, 3)
    two_sided, box = np.full(len(corners), two_sided), grid.points(np.array([[-40] * 3, [40] * 3]))
    [(graph, cells)] = completed(labelled("", portal_graphs(
        grid, box, points, triangles, two_sided, every < 0, np.rint(grid.points(eyes.points)).astype(np.int32), 0.001)))
    targets = Targets(points, triangles, two_sided.astype(np.uint8), every, np.ones(len(every)))
    finder = ViewCellFinder(grid, eyes, [View(Sight(graph, contacts_of(graph, targets), targets.weights), cells)], 0, 2)
    return [(cell.eyes, np.unpackbits(cell.bits[0], count=len(every), bitorder="little").view(bool))
            for each in completed(labelled("", finder.blocks(2e6, 100))) for cell in each.cells]


def seen_from(cell, *arguments, **options):
    found = view_cells(*arguments, region_eyes([cell], 0.25, 0.03), **options)
    return np.any([seen for _, seen in found], axis=0)


def specks(points):
    return np.array(points, float)[:, None] + np.array([(0, -0.1, 0.1), (0.1, 0.1, 0.1), (-0.1, 0, -0.1)])


def sees(corners, two_sided, targets, eye=(0, 0, 1.5)):
    """Whether a speck at each of some points may be seen from a box of 20 cm."""
    cell = RegionCell(np.eye(3), np.array([eye]) - 0.1, np.array([eye]) + 0.1)
    sides = np.append(np.full(len(corners), two_sided), np.ones(len(targets), bool))
    return seen_from(cell, np.concatenate([corners, specks(targets)]), sides)[len(corners):].tolist()


def room(*without):
    """Around the origin, with walls 6 m away that face it."""
    faces = block((-6, -6, 0), (6, 6, 4))[:, ::-1]
    return faces[[not any((triangle[:, 0] == x).all() for x in without) for triangle in faces]]


def wall_with(y0, y1, z0, z1, thickness=0.3):
    x = (6, 6 + thickness)
    return np.concatenate([block((x[0], a, c), (x[1], b, d)) for a, b, c, d in (
        (-7, y0, -1, 5), (y1, 7, -1, 5), (y0, y1, -1, z0), (y0, y1, z1, 5))])


@pytest.mark.parametrize("seed", range(6))
def test_whatever_owns_a_pixel_from_a_region_is_seen(seed):
    chance = np.random.default_rng(seed)
    slabs = [(BOX * chance.uniform((0.05, 8, 8), (1, 20, 20)) + (chance.uniform(6, 14), 0, 0)) @ turned(chance)
             for _ in range(12)]
    loose = chance.normal(size=(20, 3, 3)) * 2 + chance.normal(size=(20, 1, 3)) * 4
    small = chance.normal(size=(1500, 3, 3)) * 0.2 + chance.uniform(-30, 30, (1500, 1, 3))
    corners = np.concatenate([*slabs, loose, small])
    two_sided, half = chance.random(len(corners)) < (0, 0.5, 1)[seed % 3], chance.choice([0, 0.2, 1, 2], (1, 3))
    cell = RegionCell(turned(chance), -half, half)
    seen = seen_from(cell, corners, two_sided, gap=0.1, tile=16)
    for eye in np.concatenate([np.array(CUBE[0]) * 1.9, chance.uniform(-1, 1, (2, 3))]) * half @ cell.axes:
        assert seen[owners_of_pixels(corners, two_sided, eye)].all()
    assert (~seen).sum() > 100


@pytest.mark.parametrize("two_sided", [False, True])
def test_a_closed_room_hides_all_however_it_is_turned(two_sided):
    turn = turned(np.random.default_rng(1))
    targets = np.array([(4, 4, 1), (9, 0, 1), (0, -9, 1), (0, 0, 8), (0, 0, -4), (60, 0, 1)]) - (0, 0, 1.5)
    assert sees((room() - (0, 0, 1.5)) @ turn, two_sided, targets @ turn, (0, 0, 0)) == [True] + [False] * 5


def test_walls_that_meet_in_t_junctions_are_tight():
    walls = np.concatenate([BOX[:6], *((BOX[6:] + BOX[6:, corner, None]) / 2 for corner in range(3)),
                            (BOX[6:] + BOX[6:, (1, 2, 0)]) / 2])[:, ::-1] * 6
    chance = np.random.default_rng(0)
    corners = (walls @ turned(chance)).astype(np.float32).astype(float)
    assert not any(sees(corners, False, [turned(chance)[0] * 12 for _ in range(500)], (0, 0, 0)))


def test_the_back_of_a_single_sided_face_hides_nothing():
    assert sees(room()[:, ::-1], False, [(9, 0, 1), (90, 0, 1)]) == [True, True]
    assert sees(room()[:, ::-1], True, [(9, 0, 1), (90, 0, 1)]) == [False, False]


def test_a_door_shows_only_what_lies_behind_it():
    corners = np.concatenate([room(6), wall_with(-0.5, 0.5, 0, 2)])
    behind, beside = [(12, 0, 1), (90, 6, 1)], [(12, 9, 1), (90, 50, 1), (30, 0, 20)]
    assert sees(corners, True, behind + beside) == [True] * 2 + [False] * 3


@pytest.mark.parametrize("opening", [(-0.005, 0.005, 0, 3), (-2, 2, 1.485, 1.515), (-0.15, 0.15, 1.47, 1.53)])
def test_a_slit_or_a_slot_is_looked_through(opening):
    assert sees(np.concatenate([room(6), wall_with(*opening)]), False, [(20, 0, 1.5)]) == [True]


@pytest.mark.parametrize("seed", range(6))
def test_a_hole_of_5_cm_is_looked_through_however_it_is_turned(seed):
    turn = turned(np.random.default_rng(seed))
    corners = np.concatenate([room(6), wall_with(-0.025, 0.025, 1.475, 1.525, 0.5)]) - (0, 0, 1.5)
    assert sees(corners @ turn, False, np.array([(20, 0, 0), (20, 12, 0)]) @ turn, (0, 0, 0)) == [True, False]


def test_rooms_on_either_side_of_a_thin_wall_are_other_view_cells():
    wall = np.array([[(1.5, -6, 0), (1.5, 6, 0), (1.5, 6, 4)], [(1.5, -6, 0), (1.5, 6, 4), (1.5, -6, 4)]])
    space = EyeSpace(0.25, np.array([(4, 2), (7, 2)]), np.ones(2), np.full(2, 2.0))
    eyes = walked_eyes(space, space.highs, space.highs, space.highs > -np.inf)
    found = view_cells(np.concatenate([specks([(-3, 0, 1), (5, 0, 1)]), room(), wall]), True, eyes)
    assert {(bool(eyes.points[own[0], 0] > 1.5), *seen[:2].tolist()) for own, seen in found} == {
        (False, True, False), (True, False, True)}


def test_eyes_cover_a_turned_box_and_little_more():
    chance = np.random.default_rng(0)
    half = np.array([[5, 3, 1.5]])
    cell = RegionCell(turned(chance), -half, half)
    eyes = region_eyes([cell], 0.25, 0.03)
    for point in chance.uniform(-1, 1, (50, 3)) * half @ cell.axes:
        assert ((point >= eyes.boxes[:3].T) & (point <= eyes.boxes[3:].T)).all(axis=1).any()
    assert (np.abs(eyes.points @ cell.axes.T) < half).all()


def test_joined_targets_hide_nothing_and_add_little():
    chance = np.random.default_rng(0)
    centres, cells = chance.uniform(0, 100, (900, 3)) * (1, 1, 0), chance.uniform(0, 100, (70, 2))
    weights = chance.integers(1, 500, 900)
    seen = np.linalg.norm(cells[:, None] - centres[:, :2], axis=2) < 25
    seers, targets, _ = joined_rows(transposed(np.packbits(seen, axis=1, bitorder="little"), 900), centres, weights,
                                    np.ones(70), 0.1)
    after = np.unpackbits(transposed(seers, 70), axis=1, bitorder="little").astype(bool)[:, targets]
    assert after[seen].all()
    assert (after @ weights).sum() <= 1.1 * (seen @ weights).sum()
    assert len(seers) < 450
