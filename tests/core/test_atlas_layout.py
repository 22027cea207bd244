
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drawless.core.mesh.geometry import Geometry
from drawless.core.mesh.splitting import split_vertices
from drawless.core.mesh.streams import POSITION, uv_stream
from drawless.core.texture.atlas_layout import Limits, crop, lay_out
from drawless.core.texture.texels import decoded, encoded, window


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 8)), max_size=12), st.integers(1, 200),
       st.sampled_from([4, 5, 16]))
def test_spots_lie_apart_inside_pages_that_are_powers_of_two(units, values, padding):
    limits = Limits.rounded(300, padding)
    spots, pages = lay_out([np.array(pair) * limits.unit for pair in units], values, limits)
    covered = [np.zeros(size, int) for size in pages]
    for spot in spots:
        (left, bottom), (right, top) = spot.corner, spot.corner + spot.extent
        covered[spot.page][left:right, bottom:top] += 1
    assert len(spots) == len(units) + values
    assert sum((page == 1).sum() for page in covered) == sum(spot.extent.prod() for spot in spots)
    assert all(side <= 256 and side & (side - 1) == 0 for size in pages for side in size)
    assert not any((spot.corner % limits.unit).any() for spot in spots[:len(units)])


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=5), st.integers(1, 500))
def test_a_crop_holds_its_uvs_with_padding(points, side):
    uvs, limits = np.array(points), Limits(4096, 16)
    first, extent = crop(uvs, np.array([side, side]), limits)
    inside = uvs * side - first
    assert (inside > 15.9).all()
    assert (extent - inside > 15.9).all()
    assert (extent < np.ptp(inside, axis=0) + 5 * 16).all()


def test_windows_wrap_as_texture_units_do():
    row = np.arange(3, dtype=np.uint8).reshape(1, 3, 1)
    size, first, extent = np.array([(3, 1), (-2, 0), (7, 1)])
    found = {mode: window(row, size, first, extent, (mode, mode), True).ravel().tolist()
             for mode in ("REPEAT", "MIRROR", "EXTEND")}
    assert found == {"REPEAT": [1, 2, 0, 1, 2, 0, 1], "MIRROR": [1, 0, 0, 1, 2, 2, 1], "EXTEND": [0, 0, 0, 1, 2, 2, 2]}


def test_every_byte_survives_decoding_and_encoding():
    values = np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)
    for srgb in (False, True):
        assert np.array_equal(encoded(decoded(values, srgb), srgb), values)


@given(st.integers(0, 1000))
def test_split_vertices_serve_one_kind_and_keep_their_values(seed):
    random = np.random.default_rng(seed)
    points = random.random((8, 3))
    triangles, kinds = random.integers(8, size=(12, 3), dtype=np.int32), random.integers(3, size=12, dtype=np.int32)
    whole = Geometry({POSITION: points, uv_stream(0): points[:, :2]}, triangles, kinds)
    geometry, vertex_kinds = split_vertices(whole, kinds)
    assert (vertex_kinds[geometry.triangles] == kinds[:, None]).all()
    assert np.array_equal(geometry.uvs[0][geometry.triangles], points[triangles][..., :2])
    assert len(np.unique(geometry.triangles)) == len(np.unique(triangles * 3 + kinds[:, None]))
