"""Background scenes render as part of the level."""

import bpy
import pytest
from builders import FORMATS, animate, collection, cube, export, instance, light, optimize, prefab
from shown import assert_same_triangles, shown

from drawless.blender.result.building import build_scene
from drawless.blender.result.edits import is_edited
from drawless.blender.scene.limits import check_size
from drawless.errors import DrawlessError
from drawless.settings import read_settings


def behind(scene, name):
    scene.background_set = bpy.data.scenes.new(name)
    return scene.background_set


def test_chained_backgrounds_are_in_every_format_once(tmp_path, scene):
    near = behind(scene, "Near")
    far = behind(near, "Far")
    near.collection.objects.link(cube("In both"))
    animate(cube("Sails", (0, 0, 2), parent=cube("Mill", (3, 0, 0), into=near.collection), into=near.collection))
    cube("Hills", (6, 0, 0), into=collection("Distance", far.collection, layer=3))
    post = prefab("Post")
    light(parent=cube("Pole", into=post), into=post)
    instance("Street lamp", post, (9, 0, 0), into=far.collection)
    source, result = shown(), export(tmp_path, *FORMATS)
    assert result.merged == [["Hills"], ["In both", "Mill", "Street lamp"]]
    assert (sorted(result.kept), result.report["warnings"]) == (["Lamp", "Sails"], [])
    assert (scene.background_set, near.background_set) == (near, far)
    assert "Lamp" in result.read("glb").names and result.read("fbx").clips
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source, where=extension)
    assert bpy.data.scenes.keys() == ["Scene (Drawless)"]


def test_what_renders_of_a_background_counts(tmp_path, scene):
    near = behind(scene, "Near")
    homes = {name: collection(name, near.collection) for name in ("Excluded", "Closed", "Plain")}
    items = {name: cube(name, (3 * number, 0, 0), into=home) for number, (name, home) in enumerate(homes.items())}
    cube("Unrendered", into=near.collection).hide_render = True
    near.view_layers[0].use = False
    layer = near.view_layers.new("Rendered")
    layer.layer_collection.children["Excluded"].exclude = True
    layer.layer_collection.children["Closed"].hide_viewport = True
    items["Plain"].hide_set(True, view_layer=layer)
    shown()
    result = export(tmp_path)
    assert result.merged == [["Closed", "Plain"]]
    assert len(result.read("glb").all("positions")) == 24
    assert items["Plain"].hide_get(view_layer=layer) and layer.layer_collection.children["Closed"].hide_viewport


def test_the_result_scene_shows_a_background_once_and_keeps_one_of_its_own(scene):
    near = behind(scene, "Near")
    cube("Hills", into=near.collection)
    cube("Gate", (3, 0, 0), into=near.collection, drawless_keep=True)
    source, result = shown(), build_scene(optimize(scene, read_settings({})))
    with bpy.context.temp_override(scene=result, view_layer=result.view_layers[0]):
        assert_same_triangles(shown(), source)
    assert not is_edited(result)
    sky = behind(result, "Sky")
    assert is_edited(result)
    assert build_scene(optimize(scene, read_settings({}))).background_set == sky


def test_a_background_counts_towards_the_size_limit(scene):
    cube(into=behind(scene, "Near").collection)
    with pytest.raises(DrawlessError, match="12 triangles"):
        check_size(11)
