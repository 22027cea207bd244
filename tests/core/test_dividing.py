import numpy as np
from worlds import corners_of, grid, moved, world_of

from drawless.core.arrays import run_starts
from drawless.core.batching.metrics import Draws, centre_distances, draw_bounds
from drawless.core.batching.overdraw_dividing import divide_draws
from drawless.core.visibility.view_samples import sample_views

EYE = np.array([0.0, 0.0, 2.0])


def parts_for(world, divisible):
    draws = Draws(np.arange(len(world.triangles)), run_starts(world.materials))
    fragments = sample_views(world, np.ones(2, bool), np.ones(2, bool), EYE[None]).fragments
    return divide_draws(world, draws, np.array(divisible), fragments, EYE, budget=3)


def sky_and_floor(floor_x):
    octahedron = corners_of(np.vstack([np.eye(3), -np.eye(3)]),
                            [(x, y, z) for x in (0, 3) for y in (1, 4) for z in (2, 5)])
    return world_of([octahedron, grid(4)], [0, 1], [moved(z=2, scale=200), moved(floor_x, scale=60)],
                    [[0] * 3, [1] * 3])


def test_a_sky_around_the_eye_is_divided_so_that_the_floor_comes_first():
    world = sky_and_floor(3)
    parts = parts_for(world, [True, False])
    assert sorted(set(parts[:8])) == [0, 1]
    assert not parts[8:].any()
    draws = Draws(np.concatenate([np.argsort(parts[:8], kind="stable"), np.arange(8, 40)]),
                  np.array([0, np.count_nonzero(parts[:8] == 0), 8, 40]))
    assert centre_distances(draw_bounds(world.positions, world.triangles, draws), EYE).argmin() == 2


def test_no_draw_is_spent_where_the_order_is_right_or_the_culprit_is_kept():
    stacked = world_of([grid(4)], [0, 0], [moved(scale=60), moved(z=-1, scale=60)], [[0] * 3, [1] * 3])
    assert not parts_for(stacked, [True, True]).any()
    assert not parts_for(sky_and_floor(3), [False, False]).any()
