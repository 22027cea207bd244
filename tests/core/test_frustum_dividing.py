import numpy as np
import pytest
from worlds import grid, moved, world_of

from drawless.core.arrays import run_starts
from drawless.core.batching.frustum_dividing import divide_for_frusta
from drawless.core.batching.metrics import Draws, draw_bounds
from drawless.core.visibility.frusta import VIEWS, panorama, through_cameras

DRAW_COST = 200
EYES = np.array([[0.0, 0.0, 1.0]])


def field(cells, side=12, x=0):
    spots = (np.arange(side) - (side - 1) / 2) * 10
    return world_of([grid(cells)], [0] * side**2, [moved(x + a, b) for a in spots for b in spots])


def parts_of(world, budget=np.inf):
    whole = Draws(np.arange(len(world.triangles)), np.array([0, len(world.triangles)]))
    return divide_for_frusta(world, whole, np.zeros(1, int), panorama(EYES, 5), DRAW_COST, budget)


def frame_cost(world, objects, eyes):
    order = np.argsort(objects, kind="stable")
    draws = Draws(order, run_starts(objects[order]))
    boxes = draw_bounds(world.positions, world.triangles, draws)
    return panorama(eyes).mean_drawn(boxes, np.diff(draws.starts) + DRAW_COST)


def test_what_the_views_see():
    boxes = np.array([[[-1, -1, 0], [1, 1, 2]], [[50, 0, 1], [50, 0, 1]], [[0, 0, 50], [1, 1, 51]]], float)
    assert panorama(EYES).share_seeing(boxes) == pytest.approx([1, 102.4 / 360, 0], abs=1 / 64)


def test_a_camera_sees_down_its_negative_z_axis():
    points = np.array([[0, 0, -5], [0, 0, 15], [9, -9, 0], [11, 0, 0], [0, 11, 0]], float)
    frusta = through_cameras([(moved(z=10), np.pi / 2)] * VIEWS)
    assert frusta.share_seeing(np.stack([points, points], axis=1)).tolist() == [1, 0, 1, 0, 0]


def test_a_sample_of_many_boxes_gives_their_mean():
    random = np.random.default_rng(1)
    boxes = np.sort(random.uniform(-100, 100, (20_000, 1, 3)) + random.uniform(0, 20, (20_000, 2, 3)), axis=1)
    amounts, frusta = random.integers(0, 30, 20_000) ** 3, panorama(EYES)
    assert frusta.mean_drawn(boxes, amounts) == pytest.approx(amounts @ frusta.share_seeing(boxes), rel=0.05)


def test_a_batch_around_the_camera_comes_to_cost_nearly_what_its_sources_did():
    world = field(12)
    parts = parts_of(world)
    assert 4 <= len(set(parts)) <= 24
    assert set(run_starts(parts)) <= set(world.triangle_starts)
    for eye in (EYES, np.array([[12, -7, 1]])):
        assert frame_cost(world, parts, eye) < 1.25 * frame_cost(world, world.owners, eye)
        assert frame_cost(world, 0 * parts, eye) > 2 * frame_cost(world, world.owners, eye)


def test_the_budget_holds():
    assert len(set(parts_of(field(12), budget=2))) == 3
    assert not parts_of(field(12), budget=-4).any()


@pytest.mark.parametrize("world", [lambda: field(2, 40), lambda: field(12, x=400), lambda: field(12, 4)],
                         ids=["small sources", "seen from outside", "a small level"])
def test_no_draw_is_spent_where_merging_loses_little(world):
    assert not parts_of(world()).any()


def test_materials_part_company_at_no_cost_in_draw_calls():
    world = field(12)
    parts = divide_for_frusta(world, Draws(np.arange(len(world.triangles)), world.triangle_starts),
                              np.zeros(144, int), panorama(EYES), DRAW_COST, budget=0)
    assert set(run_starts(parts)) <= set(world.triangle_starts)
    assert frame_cost(world, parts, EYES) < frame_cost(world, 0 * parts, EYES) / 2
