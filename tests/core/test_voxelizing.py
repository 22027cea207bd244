import numpy as np
import pytest

from drawless.core.walking.voxelizing import voxelize

SIZE = 16


@pytest.mark.parametrize("kind", ["any", "upright", "on borders"])
def test_blocks_hold_every_point_of_a_triangle_and_little_more(kind):
    chance = np.random.default_rng(0)
    corners = chance.normal(size=(200, 3, 3)) * chance.uniform(0, 5, (200, 1, 1))
    corners += chance.uniform(2, SIZE - 2, (200, 1, 3))
    corners[:, 0] = corners[:, 0].clip(1, SIZE - 1)
    if kind == "upright":
        corners[:, 2, :2] = corners[:, 1, :2]
    corners = corners.round() if kind == "on borders" else corners
    blocks = voxelize(*corners.T, SIZE)
    lows, highs = np.full((200, SIZE * SIZE), np.inf), np.full((200, SIZE * SIZE), -np.inf)
    lows[blocks.triangles, blocks.cells], highs[blocks.triangles, blocks.cells] = blocks.lows, blocks.highs

    points = chance.dirichlet([0.5] * 3, 4000) @ corners
    owners, numbers = np.nonzero(((points[..., :2] >= 0) & (points[..., :2] < SIZE)).all(axis=2))
    x, y, z = points[owners, numbers].T
    cells = y.astype(int) * SIZE + x.astype(int)
    assert (lows[owners, cells] <= z + 1e-9).all() and (z - 1e-9 <= highs[owners, cells]).all()
    tops = np.full(lows.shape, -np.inf)
    np.maximum.at(tops, (owners, cells), z)
    touched = np.isfinite(tops)
    assert np.median(highs[touched] - tops[touched]) < 0.2
