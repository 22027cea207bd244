import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drawless.core.visibility.raster import CUBE_FACES, cube_fragments


@given(st.integers(0, 2**32), st.booleans())
def test_fragments_are_where_rays_hit_also_for_triangles_that_pass_behind_the_eye(seed, two_sided):
    rng, size = np.random.default_rng(seed), 8
    corners = rng.normal(size=(30, 1, 3)) * 2 + rng.normal(size=(30, 3, 3)) * rng.choice([0.2, 3], (30, 1, 1))
    eye = rng.normal(size=3)
    found = cube_fragments(corners.reshape(-1, 3), np.arange(90).reshape(-1, 3), np.full(30, two_sided), eye, size)

    x, y = np.meshgrid(*[(np.arange(size) + 0.5) * 2 / size - 1] * 2)
    rays = np.concatenate([np.stack([x, y, np.ones_like(x)], -1).reshape(-1, 3) @ view for view in CUBE_FACES])
    hits = {}
    for number, triangle in enumerate(corners - eye):
        shares = np.linalg.solve(triangle.T, rays.T)
        if two_sided or np.linalg.det(triangle) < 0:
            hits |= {(pixel, number): 1 / shares[:, pixel].sum() for pixel in np.flatnonzero((shares > 0).all(axis=0))}
    assert sorted(zip(found.pixels, found.triangles)) == sorted(hits)
    np.testing.assert_allclose(found.depths, [hits[pair] for pair in zip(found.pixels, found.triangles)], rtol=1e-2)
