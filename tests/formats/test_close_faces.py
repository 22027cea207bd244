"""Compression leaves the face in front in front, and UVs on their texels. `--verify` sees it if it does not."""

import numpy as np
import pytest
from detailed import hills, primitive_of
from gltf_files import POINTS, UVS
from gltf_levels import Gltf

from drawless.core.mesh import close_faces
from drawless.core.texture.png import encode_png
from drawless.formats.gltf import compressing, precision
from drawless.model.keys import KeyMaker
from drawless.verify.gltf.file import GltfFile
from drawless.verify.gltf.flattening import Flattener

THREE = {"engine": "three", "verify": True}
SQUARE = (POINTS - POINTS.mean(axis=0)) / (2, 1, 1)  # 1 m wide, facing +Z
WALLS = 12


def turn(number):
    angle = 0.37 * number + 0.1
    return [0, np.sin(angle / 2), 0, np.cos(angle / 2)], np.array([np.sin(angle), 0, np.cos(angle)])


def posters(gap, wall=6, poster=0.5, shift=0, extras=None, flipped=False, far=0):
    """Walls at odd angles, 20 m apart, each with a poster. Each mesh is used by every wall."""
    gltf = Gltf()
    shapes = {"Wall": SQUARE * wall, "Poster": SQUARE * (-poster if flipped else poster, poster, 1) + (shift, 0, gap)}
    for name, points in shapes.items():
        material = gltf.material(name, (float(name == "Wall"), 0, 0), doubleSided=flipped)
        mesh = gltf.mesh(gltf.primitive(material, POSITION=points))
        for number in range(WALLS):
            gltf.node(f"{name} {number}", mesh, far + 20.0123 * number, rotation=turn(number)[0],
                      extras=extras if extras and name == "Poster" else {})
    return gltf


def gaps(out, far=0):
    """For each wall, the least height of its poster's corners over its own highest."""
    file = GltfFile(out.document)
    drawn = Flattener(file, KeyMaker(())).drawn(file.below(file.scenes[0]["nodes"]))
    corners = drawn.faces.corners[..., (0, 2, 1)] * (1, 1, -1)
    is_wall = np.array([each["name"] == "Wall" for each in out.json["materials"]])[drawn.materials]
    numbers = np.rint((corners[..., 0].mean(axis=1) - far) / 20)
    return np.array([(corners[(numbers == number) & ~is_wall] @ turn(number)[1]).min()
                     - (corners[(numbers == number) & is_wall] @ turn(number)[1]).max() for number in range(WALLS)])


@pytest.mark.parametrize("instancing", ["never", "always"])
@pytest.mark.parametrize("scene", [
    {"gap": 0.0002}, {"gap": 0.001}, {"gap": 0.0005, "poster": 0.02}, {"gap": 0.0003, "extras": {"loot": 1}},
    {"gap": 0.0002, "poster": 6, "shift": 5.7}, {"gap": 0.0003, "flipped": True}, {"gap": 0.001, "far": 900}], ids=str)
def test_the_face_in_front_stays_in_front(tmp_path, scene, instancing):
    out = posters(**scene).optimized(tmp_path, **THREE, instancing=instancing)
    assert b"EXT_meshopt_compression" in out.path.read_bytes()
    assert gaps(out, scene.get("far", 0)).min() > scene["gap"] / 2


def test_posters_are_found_beside_more_and_larger_faces_than_are_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(close_faces, "MOST_HOSTS", 200)
    gltf = posters(0.0002, wall=1)
    gltf.node("Ground", gltf.mesh(primitive_of(gltf, hills(24, 48), material=0)), -90)
    assert gaps(gltf.optimized(tmp_path, **THREE, instancing="never")).min() > 0.0001


def test_only_close_faces_cost_bits(tmp_path):
    def ground(gap):
        gltf = posters(gap)
        gltf.node("Ground", gltf.mesh(primitive_of(gltf, hills(40, 30), material=0)), translation=[0, 9, 0])
        return gltf.optimized(tmp_path, engine="three", instancing="never").path.stat().st_size

    assert ground(0.0002) < 1.05 * ground(0.02)


def test_verification_sees_a_poster_that_sank(tmp_path, monkeypatch):
    monkeypatch.setattr(compressing, "keeping_layers", lambda document, grids, _cache: grids)
    with pytest.raises(AssertionError, match="compression moved a face of Batch_001 through one that lies close"):
        posters(0.0002).optimized(tmp_path, **THREE, instancing="never")


def atlas(size, uvs, **sampler):
    gltf = Gltf()
    texture = gltf.texture(encode_png(np.random.default_rng(0).integers(0, 255, (size, size, 3), np.uint8)), **sampler)
    gltf.node("Tile", gltf.mesh(gltf.primitive(gltf.material("Atlas", texture=texture), TEXCOORD_0=uvs)))
    return gltf


@pytest.mark.parametrize(("size", "inset", "sampler"), [
    (160, 0, {"magFilter": 9728}), (80, 0.01, {"magFilter": 9728}), (64, 0.01, {"magFilter": 9728}), (160, 0, {}),
    (100, 0.5, {})])
def test_uvs_on_a_texels_border_or_centre_stay_there(tmp_path, size, inset, sampler):
    uvs = (17 + inset + UVS * (16 - 2 * inset)) / size
    found = atlas(size, uvs, **sampler).optimized(tmp_path, **THREE).corners("Batch_001", "TEXCOORD_0")
    assert abs(found.reshape(-1, 1) - uvs.ravel()).min(axis=1).max() * size < 1e-4


def test_verification_sees_uvs_that_left_their_texels(tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "_lookups", lambda document, material: [])
    with pytest.raises(AssertionError, match="compression changed Batch_001"):
        atlas(160, (17 + UVS * 16) / 160, magFilter=9728).optimized(tmp_path, **THREE)


def test_a_mirror_keeps_finer_normals(tmp_path):
    gltf, normal = Gltf(), np.float32([0.123, 0.456, 0.881]) / np.linalg.norm([0.123, 0.456, 0.881])
    chrome = gltf.add("materials", {"pbrMetallicRoughness": {"roughnessFactor": 0.05}})
    gltf.node("Mirror", gltf.mesh(gltf.primitive(chrome, NORMAL=[normal] * 4)))
    assert abs(gltf.optimized(tmp_path, **THREE).corners("Batch_001", "NORMAL") - normal).max() < 0.001


def test_a_kept_mesh_still_meets_the_ground_around_it(tmp_path):
    gltf, shape = Gltf(), hills(8, 3.3)
    is_hatch = (abs(shape.uvs[0][shape.triangles].mean(axis=1) - 0.5) < 0.25).all(axis=1)
    gltf.node("Ground", gltf.mesh(primitive_of(gltf, shape, ~is_hatch)), 0.1234)
    gltf.node("Hatch", gltf.mesh(primitive_of(gltf, shape, is_hatch)), 0.1234, extras={"opens": True})
    out = gltf.optimized(tmp_path, **THREE)
    apart = np.linalg.norm(out.corners("Hatch", "POSITION")[:, None] - out.corners("Batch_001", "POSITION"), axis=2)
    assert 0 < apart[apart < 0.01].max() < 0.0003
