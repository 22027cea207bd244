"""--texture-size and --texture-format, with the images read back by Pillow."""

import io

import numpy as np
import pytest
from engine_runs import optimize, report
from gltf_levels import Gltf
from PIL import Image

from drawless.core.texture.coding import decode
from drawless.core.texture.png import encode_png
from drawless.formats.gltf.loading import load_gltf

RANDOM = np.random.default_rng(1)
STRIPES = np.arange(64)[None, :, None] % 2 == np.zeros((32, 1, 1))
CUTOUT = np.where(STRIPES, (0, 200, 0, 255), (255, 0, 0, 0)).astype(np.uint8)
IMAGES = {
    "stripes": np.where(STRIPES, (255, 255, 255), 0).astype(np.uint8),
    "leaves": CUTOUT, "glass": CUTOUT[:, ::-1],
    "normals": np.where(STRIPES, (218, 128, 218), (37, 128, 218)).astype(np.uint8),
    "rough": RANDOM.integers(0, 256, (32, 64, 3), np.uint8) // 64 * 64}


def exported(folder, *flags):
    level = Gltf()
    infos = {name: level.texture(encode_png(texels[::-1])) for name, texels in IMAGES.items()}
    for image, name in zip(level.json["images"], IMAGES):
        image["name"] = name
    for material in (level.material("Wall", texture=infos["stripes"], normalTexture=infos["normals"],
                                    occlusionTexture=infos["rough"]),
                     level.material("Leaves", texture=infos["leaves"], alphaMode="MASK"),
                     level.material("Glass", texture=infos["glass"], alphaMode="BLEND")):
        level.node("Quad", level.mesh(level.primitive(material)), 3 * material)
    level.write(folder / "level.glb")
    optimize(folder / "level.glb", "-o", folder / "out", "--engine", "three", *flags)
    document = load_gltf(folder / "out/level.glb")
    return document.json, {image["name"]: Image.open(io.BytesIO(document.views[image["bufferView"]]))
                           for image in document.json["images"]}


def test_shrinking_keeps_light_normals_and_cutouts(tmp_path):
    _, images = exported(tmp_path, "--texture-size", "32", "--verify")
    assert {(image.size, image.format) for image in images.values()} == {((32, 16), "PNG")}
    assert images["stripes"].getpixel((3, 3)) == (188, 188, 188)  # half the light
    assert images["normals"].getpixel((3, 3)) == pytest.approx((128, 128, 255), abs=1)
    assert images["leaves"].getpixel((3, 3)) == pytest.approx((0, 200, 0, 128), abs=1)
    assert np.array_equal(images["rough"], IMAGES["rough"].reshape(16, 2, 32, 2, 3).mean(axis=(1, 3)))
    assert report(tmp_path / "out/level")["warnings"] == []


def test_webp_keeps_data_and_alpha(tmp_path):
    content, images = exported(tmp_path, "--texture-format", "webp")
    assert "EXT_texture_webp" in content["extensionsRequired"]
    assert [name for name, image in images.items() if image.format != "WEBP"] == []
    for name in ("normals", "rough", "glass", "leaves"):
        assert np.array_equal(images[name], IMAGES[name])


def test_grey_of_sixteen_bits_keeps_its_brightness():
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(file := io.BytesIO(), "PNG")
    assert decode(file.getbuffer())[0, 0].tolist() == [128, 128, 128]
