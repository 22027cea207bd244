"""Counting, dropping, fitting and streaming the images of a GLB."""

import gzip
import io
import shutil

import numpy as np
import pytest
from gltf_levels import Gltf, optimized
from PIL import Image
from textured import add_wall, clouds, entries_of, file_of, images_of, named, two_walls

from drawless.core.texture.png_channels import one_colour, without_opaque_alpha
from drawless.pages.scene import scene_page
from drawless.pages.summary import summary

MIPMAPPED = 87381  # the texels of an image of 256 pixels a side


def flat(*colour):
    return np.full((64, 64, len(colour)), colour)


def test_the_report_counts_textures_as_each_engine_holds_them(tmp_path):
    figures = {engine: two_walls().optimized(tmp_path, engine=engine).report for engine in ("three", "unity")}
    assert figures["three"]["after"]["texture_bytes"] == figures["three"]["before"]["texture_bytes"] == 12 * MIPMAPPED
    assert figures["unity"]["after"]["texture_bytes"] == pytest.approx(2 * MIPMAPPED, abs=2)
    assert figures["unity"]["images"][0]["name"] == "bumps" and figures["unity"]["images"][0]["materials"] == ["Wall 0"]
    assert "GPU textures       1.05 MB" in summary(figures["three"])
    assert "moss #1" in scene_page("level", figures["three"])


def test_equal_flat_and_opaque_images_are_dropped_by_default(tmp_path):
    level, photo = Gltf(), [clouds(seed)[..., 0] for seed in range(3)]
    add_wall(level, 0, texture=named(level, "brick", clouds(1)), occlusionTexture=named(level, "data", clouds(1)))
    add_wall(level, 3, texture=named(level, "twin", clouds(1), wrapS=33071))
    add_wall(level, 6, texture=named(level, "opaque", np.dstack([*photo, np.full((256, 256), 255)])))
    add_wall(level, 9, colour=(0.5, 1, 1), texture=named(level, "paint", flat(188, 255, 0)),
             normalTexture=named(level, "level", flat(128, 128, 255)),
             occlusionTexture=named(level, "dim", flat(9, 9, 9)),
             emissiveTexture=named(level, "glow", file_of(flat(255, 255, 255), "JPEG")), emissiveFactor=[0.5, 0, 0])
    out = level.optimized(tmp_path, verify=True)
    images, painted = images_of(out), out.named("materials", "Wall 3")
    assert {name: (image.mode, image.width) for name, image in images.items()} == {
        "brick": ("RGB", 256), "data": ("RGB", 256), "opaque": ("RGB", 256), "dim": ("RGB", 4)}
    assert np.array_equal(images["opaque"], np.dstack(photo)) and entries_of(out)["brick"]["equal"] == ["twin"]
    assert painted["pbrMetallicRoughness"]["baseColorFactor"] == pytest.approx([0.2514, 1, 0, 1], abs=1e-3)
    assert painted["emissiveFactor"] == [0.5, 0, 0] and not {"normalTexture", "emissiveTexture"} & painted.keys()


def test_data_is_not_joined_with_an_equal_image_that_is_also_a_colour(tmp_path):
    level = Gltf()
    add_wall(level, 0, texture=(both := named(level, "both", clouds(1))), occlusionTexture=both)
    add_wall(level, 3, occlusionTexture=named(level, "data", clouds(1)))
    assert images_of(level.optimized(tmp_path)).keys() == {"both", "data"}


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_a_png_of_one_colour_is_known_without_decoding_it(mode):
    image = Image.new(mode, (296, 300), 0x6464) if mode == "I;16" else Image.new("RGBA", (296, 300), (
        (255,) * 4 if mode == "1" else (100, 100, 100, 51))).convert(mode)
    image.save(file := io.BytesIO(), "PNG")
    expected = (100, 100, 100, 255) if mode == "I;16" else image.convert("RGBA").getpixel((0, 0))
    assert np.array(one_colour(file.getbuffer())) * 255 == pytest.approx(expected)
    if mode == "P":
        image.putpalette([100] * 3 + [0] * 3)
    image.putpixel((295, 299), 1 if mode == "P" else 0)
    image.save(file := io.BytesIO(), "PNG")
    assert one_colour(file.getbuffer()) is None and one_colour(file.getbuffer()[:80]) is None


def test_alpha_that_is_almost_opaque_stays():
    texels = np.dstack([clouds(1), np.full((256, 256), 255)])
    texels[200, 100, 3] = 254
    assert without_opaque_alpha(memoryview(file_of(texels))) is None


def gallery():
    """Equal walls near the viewpoint and far from it, a smooth one, pixel art and a palette."""
    level = Gltf()
    add_wall(level, 0, texture=named(level, "near", clouds(1, feature=3)))
    add_wall(level, 0, -150, texture=named(level, "far", clouds(2, feature=3)))
    add_wall(level, 2, texture=named(level, "smooth", clouds(3, feature=150)))
    add_wall(level, -2, texture=named(level, "pixels", clouds(4, 64, feature=1), magFilter=9728))
    swatches = level.material("Swatches", texture=named(level, "palette", clouds(5, 64, feature=1)))
    level.node("Painted", level.mesh(level.primitive(swatches, TEXCOORD_0=[(0.3, 0.3)] * 4)), 5)
    return level


REGION = {"engine": "three", "cull_box": [-1, -3, -1, 1, -2, 1], "fit_textures": True}


def test_with_no_budget_only_what_no_eye_sees_goes(tmp_path):
    out = gallery().optimized(tmp_path, **REGION)
    sides, entries = {name: image.width for name, image in images_of(out).items()}, entries_of(out)
    assert (sides["near"], sides["far"], sides["pixels"], sides["palette"]) == (256, 32, 64, 64)
    assert 16 < sides["smooth"] < 256
    assert entries["far"]["seen_size"] == 11 and entries["near"]["seen_size"] == pytest.approx(771, abs=2)


def test_both_budgets_hold_and_go_to_what_is_seen(tmp_path):
    out = gallery().optimized(tmp_path, **REGION, texture_format="webp", max_texture_memory=0.45, max_download=0.035)
    images = images_of(out)
    assert sum(4 * 4 / 3 * image.width * image.height for image in images.values()) < 450_000
    assert 28_000 < len(gzip.compress(out.path.read_bytes())) <= 35_000
    assert images["near"].width == 256 and images["smooth"].width <= 96
    assert np.array_equal(images["pixels"], clouds(4, 64, feature=1))
    assert np.array_equal(images["palette"], clouds(5, 64, feature=1))
    again = out.path.read_bytes()
    assert gallery().optimized(tmp_path, **REGION, texture_format="webp", max_texture_memory=0.45,
                               max_download=0.035).path.read_bytes() == again


@pytest.mark.parametrize(("options", "message"), [
    ({"max_texture_memory": 0.5}, r"fit-textures can lower that. The largest: near \(349.5 kB\)"),
    ({"max_texture_memory": 0.04, "fit_textures": True}, r"smallest sizes: pixels \(21.8 kB, since it is not filtered"),
    ({"max_download": 0.005, "fit_textures": True}, "Images take .* and cannot be smaller")])
def test_a_budget_that_cannot_be_met_fails_and_says_what_is_left(tmp_path, options, message):
    with pytest.raises(AssertionError, match=message):
        gallery().optimized(tmp_path, engine="three", **options)
    assert not (tmp_path / "out/level.glb").exists()


def test_a_normal_map_is_judged_by_what_it_does_to_shading(tmp_path):
    level = Gltf()
    for x, (name, scale) in enumerate({"faint": 0.02, "strong": 1}.items()):
        info = named(level, name, clouds(x, middle=(128, 128, 245), spread=(30, -30, 0), feature=3))
        add_wall(level, 3 * x, normalTexture=info | {"scale": scale})
    images = images_of(level.optimized(tmp_path, fit_textures=True, max_texture_memory=0.4))
    assert images["strong"].width == 256 and images["faint"].width <= 96


@pytest.mark.parametrize("animated", ["emissiveFactor", "emissiveTexture/extensions/KHR_texture_transform/offset"])
def test_a_fit_keeps_what_only_a_clip_shows(tmp_path, animated):
    level, frames, is_flipbook = Gltf(), clouds(1, feature=3), animated.endswith("offset")
    frames[:, :136] = frames[:, -8:] = 0
    moved = {"KHR_texture_transform": {"scale": [0.5 if is_flipbook else 1, 1]}}
    add_wall(level, 0, emissiveTexture=named(level, "screen", frames) | {"extensions": moved},
             emissiveFactor=[int(is_flipbook)] * 3, colour=(0, 0, 0))
    level.clip({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": f"/materials/0/{animated}"}}},
               [0, 1], [(0, 0), (0.5, 0)] if is_flipbook else [(0, 0, 0), (1, 1, 1)])
    assert images_of(level.optimized(tmp_path, fit_textures=True, max_texture_memory=1))["screen"].width == 256


def test_a_size_limit_keeps_most_of_a_fence(tmp_path):
    level, (y, x) = Gltf(), np.mgrid[:256, :256]
    wires = ((x + y) % 32 < 3) | ((x - y) % 32 < 3)
    add_wall(level, 0, texture=named(level, "fence", np.dstack([clouds(1), 255 * wires])), alphaMode="MASK")
    alpha = images_of(level.optimized(tmp_path, texture_size=64, verify=True))["fence"].getchannel("A")
    shown = np.asarray(alpha.resize((1024, 1024), Image.Resampling.BILINEAR)) > 127
    assert shown.mean() == pytest.approx(wires.mean(), rel=0.35)  # averaging alone leaves a quarter


def test_a_damaged_image_stays_with_a_warning(tmp_path):
    level, damaged = two_walls(), bytearray(file_of(clouds(7)))
    damaged[100:2000] = bytes(1900)
    add_wall(level, 5, texture=named(level, "damaged", bytes(damaged)))
    out = level.optimized(tmp_path, fit_textures=True, max_texture_memory=0.6)
    assert [warning for warning in out.report["warnings"] if "damaged keeps its size" in warning]
    assert out.report["after"]["texture_bytes"] <= 600_000


def test_a_streamed_level_is_whole_again_as_an_input(tmp_path):
    two_walls().optimized(tmp_path, engine="three", stream=True, verify=True)
    shutil.move(tmp_path / "out", tmp_path / "first")
    assert (tmp_path / "first/level.glb").stat().st_size < 15_000
    again = optimized(tmp_path / "first/level.glb")
    assert np.array_equal(images_of(again)["brick"], clouds(1)) and not again.json["asset"].get("extras")
    next(tmp_path.glob("first/level.textures/brick-*")).unlink()
    with pytest.raises(AssertionError, match=r"The streamed image .*brick.* is missing"):
        optimized(tmp_path / "first/level.glb")


def test_only_the_image_that_engines_load_counts_and_its_fallback_goes_when_it_changes(tmp_path):
    level = Gltf()
    add_wall(level, 0, texture=named(level, "fallback", clouds(1)))
    small = level.add("images", {"name": "webp", "mimeType": "image/webp",
                                 "bufferView": level.add_view(file_of(clouds(1, 128), "WEBP"))})
    level.json["textures"][0]["extensions"] = {"EXT_texture_webp": {"source": small}}
    out = level.optimized(tmp_path)
    assert list(entries_of(out)) == ["webp"] and len(images_of(out)) == 2
    out = level.optimized(tmp_path, texture_size=32)
    assert [image.width for image in images_of(out).values()] == [32]
    assert out.json["extensionsRequired"] == ["EXT_texture_webp"]


@pytest.mark.parametrize("texture_format", ["keep", "webp"])
@pytest.mark.parametrize(("feature", "least"), [(30, 150), (2, 175)])  # large leaves, and sparse specks
def test_a_fitted_cutout_of_an_odd_size_keeps_its_coverage(tmp_path, texture_format, feature, least):
    level, alpha = Gltf(), 255 * (clouds(2, feature=feature)[..., 0] > least)
    add_wall(level, 0, texture=named(level, "leaves", np.dstack([clouds(1), alpha])[:201, :243]), alphaMode="MASK")
    out = level.optimized(tmp_path, engine="three", stream=True, fit_textures=True, max_texture_memory=0.1,
                          texture_format=texture_format)
    leaves = images_of(out)["leaves"]
    assert leaves.size == (122, 100)
    shown = np.asarray(leaves.getchannel("A").resize((488, 400), Image.Resampling.BILINEAR)) > 127
    assert shown.mean() == pytest.approx(alpha[:201, :243].mean() / 255, abs=0.015)
