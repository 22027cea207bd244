"""A Blender material whose linked alpha is 1 everywhere counts as opaque, and the files hold it so."""

import bpy
import numpy as np
import pytest
from builders import add, analyze, cube, export, feed, image, material, mesh, paint, principled

from drawless.formats.gltf.files import read_asset


def as_imported(picture, is_clipped=False):
    """The alpha is an image's times a colour attribute's, as Blender's glTF importer builds it."""
    made = material("Wall")
    made.surface_render_method = "BLENDED"
    socket = principled(made).inputs["Alpha"]
    if is_clipped:
        socket = feed(socket, "ShaderNodeMath", operation="ROUND").inputs[0]
    product = feed(socket, "ShaderNodeMath", operation="MULTIPLY")
    feed(product.inputs[0], "ShaderNodeTexImage", "Alpha", image=picture)
    feed(product.inputs[1], "ShaderNodeVertexColor", "Alpha")
    return made


def walls(made, alpha=1):
    return [add(f"Wall{x}", paint(mesh(materials=[made]), (1, 0, 0, alpha if x else 1)), (3 * x, 0, 0)) for x in (0, 1)]


@pytest.mark.parametrize("is_clipped", [False, True])
def test_the_files_hold_it_as_opaque_and_the_source_stays(tmp_path, is_clipped):
    walls(made := as_imported(image(pixels=np.ones((4, 4, 4)), folder=tmp_path), is_clipped))
    result = export(tmp_path, "glb", "obj", "fbx", "blend")
    assert result.merged == [["Wall0", "Wall1"]]
    assert [(each["name"], each.get("alphaMode")) for each in read_asset(result.path("glb"))[0]["materials"]] == [
        ("Wall", None)]
    assert "map_d" not in result.path("mtl").read_text() and b"Wall\0\1Material" in result.path("fbx").read_bytes()
    assert principled(made).inputs["Alpha"].is_linked and bpy.data.materials.keys() == ["Wall"]
    result.read("blend")
    assert not principled(bpy.data.materials["Wall"]).inputs["Alpha"].is_linked


@pytest.mark.parametrize("fading", ["texel", "painted texel", "vertex", "hidden vertex", "keys"])
def test_any_alpha_below_one_keeps_it_blended(fading):
    pixels = np.ones((4, 4, 4), np.float32)
    pixels[2, 1, 3] = 0.9
    picture = image(pixels=pixels if fading == "texel" else np.ones((4, 4, 4)))
    if fading == "painted texel":
        picture.pixels.foreach_set(pixels.ravel())
    made = material("Wall") if fading == "keys" else as_imported(picture)
    walls(made, 0.5 if "vertex" in fading else 1)[1].hide_render = fading == "hidden vertex"
    if fading == "keys":
        made.surface_render_method = "BLENDED"
        principled(made).inputs["Alpha"].keyframe_insert("default_value")
    assert "alpha-blended" in analyze().kept["Wall0"]


def test_the_blend_mode_alone_keeps_nothing():
    made = material()
    made.surface_render_method = "BLENDED"
    cube("A", material=made), cube("B", material=made)
    assert analyze().merged == [["A", "B"]]
