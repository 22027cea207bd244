import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from worlds import acmr, grid, random_mesh

from drawless.core.mesh.vertex_cache import cache_order, slot_order
from drawless.core.mesh.welding import weld


@given(st.integers(0, 2**32))
def test_triangles_stay_within_their_shape_and_slot(seed):
    rng = np.random.default_rng(seed)
    shapes = weld([*(random_mesh(rng) for _ in range(4)), grid(8, shuffle=rng)])
    order, plain = cache_order(shapes, np.ones(5, bool)), slot_order(shapes)
    assert sorted(order) == list(range(len(order)))
    assert (shapes.geometry.materials[order] == shapes.geometry.materials[plain]).all()
    assert (np.digitize(order, shapes.triangle_starts) == np.digitize(plain, shapes.triangle_starts)).all()


def test_a_shuffled_grid_gets_a_warm_cache_and_an_unwanted_one_is_left():
    shapes = weld([grid(80, shuffle=np.random.default_rng(0))] * 2)
    wanted, unwanted = np.split(cache_order(shapes, np.array([True, False])), 2)
    assert acmr(shapes.geometry.triangles[wanted]) < 0.76
    assert (np.diff(unwanted) == 1).all()
