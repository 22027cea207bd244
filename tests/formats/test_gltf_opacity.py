"""A glTF material that is marked as transparent counts as opaque if its alpha is 1 everywhere."""

import io
import struct
import zlib

import numpy as np
import pytest
from gltf_levels import Gltf

from drawless.core.texture.png import encode_png
from drawless.formats.gltf import opacity
from drawless.formats.gltf.files import read_asset
from drawless.formats.image_alpha import is_opaque, is_white
from drawless.libraries import library


def texels(alpha):
    """Noise, in which one texel has this alpha."""
    values = np.random.default_rng(0).integers(0, 256, (90, 70, 4), np.uint8)
    values[..., 3], values[61, 33, 3] = 255, alpha
    return values


def png_with_filter(values, kind):
    rows = values.reshape(len(values), -1).astype(int)
    left, above = np.pad(rows, ((0, 0), (4, 0)))[:, :-4], np.pad(rows, ((1, 0), (0, 0)))[:-1]
    near = np.stack([left, above, np.pad(above, ((0, 0), (4, 0)))[:, :-4]])
    paeth = np.take_along_axis(near, abs(left + above - near[2] - near).argmin(axis=0)[None], 0)[0]
    data = np.insert(rows - (0, left, above, (left + above) // 2, paeth)[kind], 0, kind, axis=1).astype(np.uint8)
    chunk = b"IDAT" + zlib.compress(data.tobytes())
    plain = encode_png(values)
    return memoryview(plain[:33] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
                      + plain[-12:])


@pytest.mark.parametrize("kind", range(5))
def test_one_texel_is_found_under_each_png_filter(kind):
    solid, holed = (png_with_filter(texels(alpha), kind) for alpha in (255, 254))
    assert (np.asarray(library("PIL.Image").open(io.BytesIO(holed))) == texels(254)).all()
    assert (is_opaque(solid), is_opaque(holed), is_white(solid)) == (True, False, False)
    assert is_white(png_with_filter(texels(255) | 255, kind))


def palette_png(used):
    image = library("PIL.Image").new("P", (4, 4), used)
    image.putpalette(range(6))
    image.save(file := io.BytesIO(), "PNG", transparency=bytes([255, 0]))
    return file.getvalue()


@pytest.mark.parametrize("mode", ["BLEND", "MASK"])
@pytest.mark.parametrize("fading", ["nothing", "factor", "texel", "palette", "vertex", "clip"])
def test_only_a_material_through_which_nothing_shows_becomes_opaque(tmp_path, mode, fading):
    level = Gltf()
    for png in (encode_png(texels(0 if fading == "texel" else 255)), palette_png(int(fading == "palette"))):
        level.material("Wall", texture=level.texture(png), alphaMode=mode)
    level.json["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"][3] = 0.3 if fading == "factor" else 1
    for x in range(4):
        colours = [(1, 0, 0, 1)] * 3 + [(1, 0, 0, 0.2 if (fading, x) == ("vertex", 2) else 1)]
        level.node(f"Wall{x}", level.mesh(level.primitive(x % 2, COLOR_0=colours)), 3 * x)
    if fading == "clip":
        level.clip({"path": "pointer", "extensions": {"KHR_animation_pointer": {
            "pointer": "/materials/0/pbrMetallicRoughness/baseColorFactor"}}}, [0, 1], [(1, 1, 1, 1), (1, 1, 1, 0)])
    out = level.optimized(tmp_path, verify=True)
    modes = [each.get("alphaMode") for each in read_asset(out.path)[0]["materials"]]
    assert modes == {"nothing": [None, None], "palette": [None, mode]}.get(fading, [mode, None])
    assert len(out.kept) == (2 if mode == "BLEND" and fading != "nothing" else 0)


def test_a_colour_key_of_16_bits_is_a_hole(tmp_path):
    library("PIL.Image").fromarray(np.uint16([[1281, 1793]])).save(file := io.BytesIO(), "PNG", transparency=1281)
    level = Gltf()
    level.node("Net", level.mesh(level.primitive(
        level.material("Net", texture=level.texture(file.getvalue()), alphaMode="MASK"))))
    assert level.optimized(tmp_path).named("materials", "Net")["alphaMode"] == "MASK"


def test_the_alphas_of_vertices_and_instances_multiply(tmp_path):
    level, faint = Gltf(), (1, 1, 1, 0.6)
    level.node("Leaves", level.mesh(level.primitive(level.material("Leaf", alphaMode="MASK"), COLOR_0=[faint] * 4)),
               extensions=level.instances(TRANSLATION=[(0, 0, 0), (0, 3, 0)], _COLOR_0=[faint] * 2))
    assert level.optimized(tmp_path, verify=True).named("materials", "Leaf")["alphaMode"] == "MASK"


def test_verification_sees_a_cutout_that_was_taken_for_opaque(tmp_path, monkeypatch):
    level = Gltf()
    level.node("Net", level.mesh(level.primitive(
        level.material("Net", texture=level.texture(encode_png(texels(0))), alphaMode="MASK"))))
    monkeypatch.setattr(opacity, "is_opaque", lambda _: True)
    with pytest.raises(AssertionError, match="see-through material that became opaque, the first in Net"):
        level.optimized(tmp_path, verify=True)
