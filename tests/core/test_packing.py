import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drawless.core.texture.packing import pack


def used(sizes, packing):
    return sizes.prod(axis=1).sum() / packing.extents.prod(axis=1).sum()


@given(st.lists(st.tuples(st.integers(1, 32), st.integers(1, 32)), max_size=60), st.integers(32, 80), st.booleans())
def test_rectangles_lie_inside_their_bins_and_apart(sizes, limit, square):
    packing = pack(np.array(sizes), limit, square)
    covers = [np.zeros(extent, int) for extent in packing.extents]
    for (width, height), number, (x, y) in zip(sizes, packing.bins, packing.corners):
        covers[number][x:x + width, y:y + height] += 1
    assert all(cover.max() == 1 and max(cover.shape) <= limit for cover in covers)
    assert sum(cover.sum() for cover in covers) == sum(width * height for width, height in sizes)
    assert not square or all(width == height for width, height in packing.extents)


@pytest.mark.parametrize("count", [30, 300, 20_000])
@pytest.mark.parametrize("square", [False, True])
def test_mixed_sizes_use_four_fifths_of_the_area(count, square):
    sizes = np.exp(np.random.default_rng(count).uniform(np.log(8), np.log(256), (count, 2))).astype(int)
    assert used(sizes, pack(sizes, 2048, square)) >= 0.8


def test_a_bin_is_filled_before_the_next_is_begun():
    packing = pack(np.full((17, 2), 256), 1024)
    assert packing.extents.tolist() == [[1024, 1024], [256, 256]]


@pytest.mark.parametrize("size", [(0, 4), (4, 65)])
def test_a_rectangle_that_cannot_fit_is_an_error(size):
    with pytest.raises(ValueError, match="from 1 to 64"):
        pack(np.array([size]), 64)
