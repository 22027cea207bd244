import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import acmr, corners_of, grid, moved, world_of

from drawless.core.batching.metrics import Draws, passing
from drawless.core.batching.ordering import by_distance
from drawless.core.batching.view_order import view_order
from drawless.core.visibility.view_samples import FRAGMENTS_PER_VIEW, SIZE, sample_views

ABOVE = np.array([0.1, 0.2, 3.0])


def samples_of(world, eye):
    return sample_views(world, np.ones(1, bool), np.ones(1, bool), eye[None])


def sorted_for(world, eye):
    draws = Draws(np.arange(len(world.triangles)), np.array([0, len(world.triangles)]))
    sequence = view_order(world, draws, np.zeros(1, int), samples_of(world, eye).fragments, eye)
    assert sorted(sequence) == list(range(len(world.triangles)))
    return sequence


def overdraw(world, sequence, eye):
    fragments = samples_of(world, eye).fragments
    shaded = passing(fragments.pixels, fragments.depths, np.argsort(sequence)[fragments.triangles])
    return shaded.sum() / len(np.unique(fragments.pixels))


def test_layers_are_drawn_once_with_a_warm_cache_also_from_beside_the_viewpoint():
    world = world_of([grid(40)], [0] * 5, [moved(z=height, scale=8) for height in range(-4, 1)])
    sequence = sorted_for(world, ABOVE)
    assert overdraw(world, np.arange(len(sequence)), ABOVE) > 2
    assert max(overdraw(world, sequence, ABOVE + step) for step in ((0, 0, 0), (0.5, 0, 0))) < 1.02
    assert acmr(world.triangles[sequence]) < 1.15 * acmr(world.triangles)


def test_a_large_floor_goes_before_the_cellar_although_its_centre_is_further():
    floor = corners_of([(-9, -9, 0), (20, -9, 0), (-9, 20, 0)], [(0, 1, 2)])
    world = world_of([grid(1), floor], [0, 1], [moved(z=-0.1, scale=2), moved(2, 2)])
    assert overdraw(world, by_distance(world, np.arange(3), ABOVE), ABOVE) > 1.03
    assert overdraw(world, sorted_for(world, ABOVE), ABOVE) == 1


@given(st.integers(0, 2**32))
def test_it_is_never_worse_than_the_source_even_if_that_was_sorted(seed):
    rng = np.random.default_rng(seed)
    corners = rng.normal(size=(400, 1, 3)) * (1, 1, 0.4) + rng.normal(size=(400, 3, 3)) * (0.4, 0.4, 0)
    corners = corners[np.argsort(-corners[:, 0, 2])] if seed % 2 else corners
    world = world_of([corners_of(corners.reshape(-1, 3), np.arange(1200).reshape(-1, 3))], [0], [moved()])
    assert overdraw(world, sorted_for(world, ABOVE), ABOVE) <= overdraw(world, np.argsort(world.source_ranks), ABOVE)


def test_thousands_of_layers_make_the_sample_coarser_and_not_larger():
    world = world_of([grid(1)], [0] * 3000, [moved(z=-0.001 * n, scale=50) for n in range(3000)])
    samples = samples_of(world, ABOVE)
    assert samples.size < SIZE
    assert 0 < len(samples.fragments.pixels) <= 6 * FRAGMENTS_PER_VIEW
    assert overdraw(world, sorted_for(world, ABOVE), ABOVE) == pytest.approx(1, abs=0.05)
