import numpy as np
import pytest
from worlds import acmr, grid, moved, world_of

from drawless.core.batching.metrics import overdraw, passing, sample_windows, vertex_costs


def costs(triangles):
    places = sample_windows(len(triangles))
    return vertex_costs(triangles[places], np.where(places < 0, -1, 0))


@pytest.mark.parametrize(("cells", "shuffled", "warm"), [(9, False, False), (40, True, False), (200, True, True)])
def test_acmr_agrees_with_playing_every_index(cells, shuffled, warm):
    mesh = grid(cells, np.random.default_rng(0) if shuffled else None)
    triangles = world_of([mesh], [0], [moved()], warm=warm).triangles
    assert costs(triangles)[0] == pytest.approx(acmr(triangles), rel=0.02)


def test_vertex_fetch_agrees_with_playing_every_index():
    triangles = world_of([grid(60)], [0], [moved()]).triangles
    shaded, lines, fetched = [], [], 0
    for index in triangles.ravel().tolist():
        if index not in shaded:
            shaded = [*shaded[-15:], index]
            if index // 2 not in lines:
                lines, fetched = [*lines[-31:], index // 2], fetched + 2
    assert costs(triangles)[1] == pytest.approx(fetched / len(triangles), rel=0.03)


def test_a_fragment_passes_only_if_it_is_the_nearest_so_far():
    pixels, depths, times = np.array([7, 7, 7, 7, 2]), np.array([5.0, 3, 4, 3, 9]), np.array([0, 1, 2, 3, 4])
    assert passing(pixels, depths, times).tolist() == [True, True, False, False, True]
    assert overdraw(np.array([0, 2, 1])) == 1.5
