
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drawless.core.mesh.streams import NORMAL, filled
from drawless.core.mesh.welding import Corners
from drawless.core.texture.unwrapping import unwrap
from drawless.core.texture.uv_cover import covered, owners_overlap


def sheet(points):
    """A smooth surface of triangles through a (rows, columns, 3) grid of points."""
    numbers = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    corners = np.stack([a, b, c, a, c, d], axis=-1).ravel()
    return Corners({NORMAL: filled(NORMAL, len(corners))}, points.reshape(-1, 3).astype(np.float32), corners,
                   np.arange(len(corners)).reshape(-1, 3), np.zeros(len(corners) // 3, np.int32))


def is_one_to_one(mesh, uvs):
    (s, t), (u, v) = (uvs[mesh.triangles[:, 1:]] - uvs[mesh.triangles[:, :1]]).transpose(1, 2, 0)
    apart = not owners_overlap(uvs, mesh.triangles, np.arange(len(mesh.triangles)), mesh.triangles[:0])
    return apart and (s * v - t * u > 0).all() and uvs.min() > 0 and uvs.max() < 1


@given(st.integers(0, 1000), st.floats(0, 3))
def test_rough_surfaces_unwrap_without_overlap_or_folds(seed, roughness):
    random = np.random.default_rng(seed)
    meshes = [sheet(np.dstack([*np.mgrid[:5, :5], np.zeros((5, 5))]) + random.normal(0, roughness, (5, 5, 3)))
              for _ in range(2)]
    assert all(map(is_one_to_one, meshes, unwrap(meshes)))


def test_a_spiral_ramp_is_cut_into_few_charts_that_do_not_cover_each_other():
    angle, radius = np.meshgrid(np.linspace(0, 6 * np.pi, 60), [1, 1.5, 2], indexing="ij")
    ramp = sheet(np.dstack([radius * np.cos(angle), radius * np.sin(angle), angle / 5]))
    [uvs] = unwrap([ramp])
    assert is_one_to_one(ramp, uvs)
    assert len(np.unique(uvs, axis=0)) < 1.3 * len(ramp.points)


@given(st.integers(0, 1000))
def test_covered_texels_are_those_whose_centre_is_inside(seed):
    corners = np.random.default_rng(seed).uniform(-3, 15, (1, 3, 2))
    y, x = np.divmod(np.arange(12 * 9), 12)
    weights = np.linalg.solve(np.vstack([corners[0].T, np.ones(3)]), [x + 0.5, y + 0.5, np.ones(len(x))]).min(axis=0)
    [(_, texels)] = covered(corners, 12, 9)
    assert set(np.flatnonzero(weights > 1e-3)) <= set(texels) <= set(np.flatnonzero(weights > 0))
