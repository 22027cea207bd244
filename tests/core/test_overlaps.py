"""Triangles that lie on each other."""

import numpy as np
import pytest

from drawless.core.mesh.overlaps import stacks
from drawless.core.mesh.streams import NORMAL
from drawless.core.mesh.welding import Corners, weld


def shape(triangles):
    points = np.array(triangles, np.float32).reshape(-1, 3)
    corners = np.arange(len(points), dtype=np.int32)
    return Corners({NORMAL: np.ones_like(points)}, points, corners, corners.reshape(-1, 3),
                   np.zeros(len(triangles), np.int32))


def floor(size):
    square = np.array([[(0, 0, 0), (1, 0, 0), (1, 1, 0)], [(0, 0, 0), (1, 1, 0), (0, 1, 0)]], float)
    return np.concatenate([square + np.array((x, y, 0)) for x in range(size) for y in range(size)])


@pytest.mark.parametrize("seed", range(8))
def test_only_triangles_that_overlap_in_one_plane_of_one_shape_are_stacked(seed):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0] if seed else np.eye(3)
    tiles, decal = floor(6), np.array([(3.6, 2.1, 0), (3.9, 2.1, 0), (3.9, 2.4, 0)])
    extra = [tiles[5, ::-1], decal, decal + np.array((0, 0, 0.01)), decal * 0]
    numbers = stacks(weld([shape(np.concatenate([tiles, extra]) @ turn), shape(tiles @ turn)]))
    found = {tuple(np.flatnonzero(numbers == number)) for number in numbers[numbers >= 0]}
    assert found == {(5, 72), (40, 73)}
