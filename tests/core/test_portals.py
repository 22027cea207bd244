"""Cells, portals and beams against the rasterizer, which looks from single points and shares no code with them."""

import numpy as np
import pytest
from solids import BOX, owners_of_pixels, turned

from drawless.core.visibility.cells import RegionCell
from drawless.core.visibility.eye_space import EyeSpace, covering
from drawless.core.visibility.portals import portal_graph
from drawless.core.visibility.set_packing import joined_rows, transposed
from drawless.core.visibility.view_cells import ANYWHERE, ViewCells, Viewpoints, seen_at_all, view_cells
from drawless.core.visibility.voxels import VoxelGrid
from drawless.model.progress import completed, labelled


def finished(work):
    return completed(labelled("", work))


def block(low, high):
    return BOX * np.subtract(high, low) + np.add(high, low) / 2


def boxes_of(corners):
    return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)


def each_alone(boxes):
    """With the weight of a further target that nothing sees, so that no place counts as open."""
    return boxes, np.arange(len(boxes)), np.append(np.ones(len(boxes)), len(boxes))


def viewpoints_of(corners, backed, space, free=True, step=0.1, around=None):
    points = np.concatenate([corners, corners[:0] if around is None else around]).reshape(-1, 3)
    grid = VoxelGrid(np.array([points.min(axis=0) - 1, points.max(axis=0) + 1]), step)
    middles = np.column_stack([space.centres, (space.lows + space.highs) / 2])
    graph, graph_cells = finished(portal_graph(grid, corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3),
                                         np.broadcast_to(backed, len(corners)), middles))
    return Viewpoints(graph, space, graph_cells if free else np.full(len(graph_cells), ANYWHERE), 2)


def sees(corners, backed, targets, height=1.5):
    """Whether each of some points may be seen from above the origin, as a box of 20 cm."""
    space = EyeSpace(0.25, np.zeros((1, 2), int), *(height + np.array([[-0.2], [0.2]])))
    boxes = np.array(targets, float)[:, None] + [[-0.1], [0.1]]
    viewpoints = viewpoints_of(corners, backed, space, around=boxes[:, (0, 1, 1)])
    _, bits = finished(view_cells(viewpoints, *each_alone(boxes)))
    return np.unpackbits(bits[0], count=len(boxes), bitorder="little").astype(bool).tolist()


def room(*without):
    """Around the origin, with walls 6 m away that face it."""
    faces = block((-6, -6, 0), (6, 6, 4))[:, ::-1]
    return faces[[not any((triangle[:, 0] == x).all() for x in without) for triangle in faces]]


def wall_with(y0, y1, z0, z1, thickness=0.3):
    x = (6, 6 + thickness)
    return np.concatenate([block((x[0], a, c), (x[1], b, d)) for a, b, c, d in (
        (-7, y0, -1, 5), (y1, 7, -1, 5), (y0, y1, -1, z0), (y0, y1, z1, 5))])


@pytest.mark.parametrize("seed", range(4))
def test_whatever_owns_a_pixel_from_a_region_is_seen(seed):
    chance = np.random.default_rng(seed)
    slabs = [(BOX * chance.uniform((0.05, 8, 8), (1, 20, 20)) + (chance.uniform(6, 14), 0, 0)) @ turned(chance)
             for _ in range(12)]
    loose = chance.normal(size=(20, 3, 3)) * 2 + chance.normal(size=(20, 1, 3)) * 4
    specks = chance.normal(size=(1500, 3, 3)) * 0.2 + chance.uniform(-30, 30, (1500, 1, 3))
    corners = np.concatenate([*slabs, loose, specks])
    backed, half = chance.random(len(corners)) < (0, 0.5, 1, 1)[seed], chance.choice([0.1, 1, 2], (1, 3))
    cell = RegionCell(turned(chance), -half, half)
    viewpoints = viewpoints_of(corners, backed, covering([cell], 0.4), free=False, step=0.15)
    seen = finished(seen_at_all(viewpoints, boxes_of(corners)))
    _, bits = finished(view_cells(viewpoints, *each_alone(boxes_of(corners))))
    in_sets = np.unpackbits(np.bitwise_or.reduce(bits), count=len(corners), bitorder="little").astype(bool)
    for eye in chance.uniform(-1, 1, (8, 3)) * half @ cell.axes:
        assert (seen & in_sets)[owners_of_pixels(corners, backed, eye)].all()
    assert (~in_sets).sum() > 100


@pytest.mark.parametrize("backed", [False, True])
def test_a_closed_room_hides_all_however_it_is_turned(backed):
    turn = turned(np.random.default_rng(1))
    targets = np.array([(4, 4, 1), (9, 0, 1), (0, -9, 1), (0, 0, 8), (0, 0, -4), (60, 0, 1)]) - (0, 0, 1.5)
    assert sees((room() - (0, 0, 1.5)) @ turn, backed, targets @ turn, 0) == [True] + [False] * 5


def test_the_back_of_a_single_sided_face_hides_nothing():
    assert sees(room()[:, ::-1], False, [(9, 0, 1), (90, 0, 1)]) == [True, True]
    assert sees(room()[:, ::-1], True, [(9, 0, 1), (90, 0, 1)]) == [False, False]


def test_a_door_shows_only_what_lies_behind_it():
    corners = np.concatenate([room(6), wall_with(-0.5, 0.5, 0, 2)])
    behind, beside = [(12, 0, 1), (90, 6, 1)], [(12, 9, 1), (90, 50, 1), (30, 0, 20)]
    assert sees(corners, True, behind + beside) == [True] * 2 + [False] * 3


@pytest.mark.parametrize("opening", [(-0.005, 0.005, 0, 3), (-2, 2, 1.485, 1.515), (-0.06, 0.06, 1.44, 1.56)])
def test_a_slit_or_a_small_hole_is_looked_through(opening):
    assert sees(np.concatenate([room(6), wall_with(*opening)]), False, [(20, 0, 1.5)]) == [True]


def test_rooms_on_either_side_of_a_thin_wall_are_other_view_cells():
    wall = np.array([[(1.5, -6, 0), (1.5, 6, 0), (1.5, 6, 4)], [(1.5, -6, 0), (1.5, 6, 4), (1.5, -6, 4)]])
    space = EyeSpace(0.25, np.array([(4, 2), (7, 2)]), np.ones(2), np.full(2, 2.0))
    boxes = np.array([(-3, 0, 1), (5, 0, 1)])[:, None] + [[-0.1], [0.1]]
    view, bits = finished(view_cells(viewpoints_of(np.concatenate([room(), wall]), True, space), *each_alone(boxes)))
    assert bits[view.cells[view.space.columns[:, 0].argsort()], 0].tolist() == [0b01, 0b10]


def test_many_view_cells_in_a_large_graph_keep_their_homes_with_32_bit_numbers():
    """Those are what numpy 1 counts in on Windows."""
    columns = np.indices((200, 200)).reshape(2, -1).T
    space = EyeSpace(0.25, columns, np.ones(len(columns)), np.full(len(columns), 1.2))
    viewpoints = viewpoints_of(room(), True, space, around=block((0, 0, 0), (100, 100, 30)))
    own = np.arange(len(columns), dtype=np.int32)
    assert len(own) * len(viewpoints.graph.tiles) > 2**31
    sources, cells = ViewCells(viewpoints, own, space.lows, space.highs, own, own).seeds
    assert set(zip(sources.tolist(), cells.tolist())) >= set(enumerate(viewpoints.graph_cells.tolist()))


def test_spans_cover_a_turned_box_and_little_more():
    chance = np.random.default_rng(0)
    half = np.array([[5, 3, 1.5]])
    cell = RegionCell(turned(chance), -half, half)
    space = covering([cell], 0.25)
    for point in chance.uniform(-1, 1, (200, 3)) * half @ cell.axes:
        assert ((space.columns == point[:2] // 0.25).all(axis=1) & (space.lows <= point[2])
                & (point[2] <= space.highs)).any()
    assert (space.highs - space.lows).sum() * 0.25**2 < 1.3 * (2 * half).prod()


def test_joined_targets_hide_nothing_and_add_little():
    chance = np.random.default_rng(0)
    centres, cells = chance.uniform(0, 100, (900, 3)) * (1, 1, 0), chance.uniform(0, 100, (70, 2))
    weights = chance.integers(1, 500, 900)
    seen = np.linalg.norm(cells[:, None] - centres[:, :2], axis=2) < 25
    seers, targets = joined_rows(transposed(np.packbits(seen, axis=1, bitorder="little"), 900), centres, weights,
                                 np.ones(70), 0.1, 10)
    after = np.unpackbits(transposed(seers, 70), axis=1, bitorder="little").astype(bool)[:, targets]
    assert after[seen].all()
    assert (after @ weights).sum() <= 1.1 * (seen @ weights).sum()
    assert len(seers) < 450
