"""The images of a Blender scene in formats that keep them as files, and in Analyze."""

import bpy
import numpy as np
from builders import export, image, optimize, quad, textured

from drawless.formats.images import image_size
from drawless.settings import read_settings


def noise(name, side, folder=None):
    return image(name, np.dstack([np.random.default_rng(side).random((side, side, 3)), np.ones((side, side))]), folder)


def sizes(folder):
    return {path.name: image_size(memoryview(path.read_bytes()))[0] for path in (folder / "level.textures").iterdir()}


def test_fbx_and_obj_get_smaller_images_and_a_blend_keeps_its_own(tmp_path):
    quad(material=textured(noise("brick", 128, tmp_path), "Brick"))
    quad(at=(3, 0, 0), material=textured(noise("twin", 128), "Twin"))
    quad(at=(6, 0, 0), material=textured(painted := bpy.data.images.new("painted", 128, 128), "Painted"))
    painted.generated_type = "COLOR_GRID"
    source = (tmp_path / "brick.png").read_bytes()
    result = export(tmp_path / "out", "fbx", "obj", texture_size=32, verify=True)
    assert sizes(tmp_path / "out") == {"brick.png": 32, "painted.png": 32}
    assert all((tmp_path / "out" / path).is_file() for each in ("fbx", "obj") for path in result.read(each).images)
    assert result.report["after"]["texture_bytes"] == 2 * 4 * 1365
    export(tmp_path / "all", "glb", "fbx", "blend", texture_size=32)
    assert sizes(tmp_path / "all") == {"brick.png": 32, "painted.png": 32, "brick_2.png": 128}
    assert (tmp_path / "brick.png").read_bytes() == source


def test_a_fit_for_unity_keeps_powers_of_two_and_pixel_art(tmp_path):
    quad(material=textured(noise("brick", 256), "Brick"))
    quad(at=(3, 0, 0), material=(sprite := textured(noise("sprite", 64), "Sprite")))
    next(node for node in sprite.node_tree.nodes if node.type == "TEX_IMAGE").interpolation = "Closest"
    result = export(tmp_path, "fbx", engine="unity", fit_textures=True, max_texture_memory=0.03)
    assert sizes(tmp_path) == {"brick.png": 128, "sprite.png": 64}
    assert result.report["after"]["texture_bytes"] == (21845 // 2) + (5461 // 2)


def test_pixel_art_is_known_in_any_shader(tmp_path):
    quad(material=(sprite := textured(noise("sprite", 64), "Sprite")))
    nodes, links = sprite.node_tree.nodes, sprite.node_tree.links
    (texture := next(node for node in nodes if node.type == "TEX_IMAGE")).interpolation = "Closest"
    links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Specular IOR Level"])
    links.remove(nodes["Principled BSDF"].inputs["Base Color"].links[0])
    export(tmp_path, "fbx", texture_size=16)
    assert sizes(tmp_path) == {"sprite.png": 64}


def test_analyzing_counts_what_an_export_holds(tmp_path, scene):
    quad(material=textured(noise("brick", 64)))
    planned = optimize(scene, read_settings({"engine": "three"})).report["after"]["texture_bytes"]
    assert planned == export(tmp_path, engine="three").report["after"]["texture_bytes"] == 4 * 5461
