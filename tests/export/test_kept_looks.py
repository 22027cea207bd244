"""Colours, UVs, materials and properties that Blender's exporters would get wrong."""

import bpy
import numpy as np
import pytest
from builders import add, coloured_by, cube, export, image, material, mesh, paint, textured
from shown import assert_same_triangles, shown
from solids import CUBE, QUAD

RED, GREEN, WHITE = (1, 0, 0, 1), (0, 1, 0, 1), (1, 1, 1, 1)


@pytest.mark.parametrize("keep", [False, True])
def test_each_material_in_a_glb_is_tinted_by_the_attribute_that_it_reads(tmp_path, keep):
    materials = [coloured_by("ShaderNodeVertexColor", name="Default tint"), material("Plain"),
                 coloured_by("ShaderNodeVertexColor", name="Mossy", layer_name="Moss")]
    add("Rock", paint(paint(mesh(CUBE, materials), RED), GREEN, "Moss"), drawless_keep=keep)
    (rock,) = export(tmp_path).read("glb").meshes
    for name, colour in (("Default tint", RED), ("Plain", WHITE), ("Mossy", GREEN)):
        assert np.allclose(rock.colours[0][rock.materials == name][..., :3], colour[:3]), name


def test_the_layers_that_render_come_first_in_an_fbx(tmp_path):
    data = paint(paint(mesh(QUAD, [textured(image())], ["Old", "New"]), RED), GREEN, "Moss")
    data.uv_layers["New"].active_render, data.color_attributes.default_color_name = True, "Moss"
    add("Sign", data, drawless_keep=True)
    sign = export(tmp_path, "fbx").read("fbx").mesh("Sign")
    assert [uvs.max() for uvs in sign.uvs] == [0.5, 1]
    assert np.allclose(sign.colours[0], GREEN, atol=1e-3)
    assert (data.uv_layers.keys(), data.color_attributes.active_color_name) == (["Old", "New"], "Color")


@pytest.mark.parametrize("extension", ["fbx", "glb"])
@pytest.mark.parametrize("own", ["Gold", None])
def test_a_slot_that_is_linked_to_an_object_with_a_modifier(tmp_path, extension, own):
    row = cube("Row", material=material("Stone"), drawless_keep=True)
    row.material_slots[0].link, row.material_slots[0].material = "OBJECT", own and material(own)
    row.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    expected = shown()
    assert_same_triangles(export(tmp_path, extension).read(extension), expected)
    assert row.material_slots[0].link == "OBJECT"


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="4.x has one place for properties")
def test_what_blender_5_copied_from_an_older_file_is_not_exported(tmp_path, scene):
    door = cube("Door", layer=2, speed=3, drawless_keep=True)
    for name in ("layer", "speed", "sorting_order"):
        door.bl_system_properties_get(do_create=True)[name] = 1
    scene.bl_system_properties_get(do_create=True)["drawless_settings"] = "a path"
    contents = export(tmp_path).read("glb")
    assert contents.node("Door").properties == {"layer": 2, "speed": 3, "drawless_keep": True}
    assert "drawless_settings" not in contents.raw["scenes"][0].get("extras", {})


def test_the_scene_in_a_glb_has_the_name_of_the_source(tmp_path, scene):
    scene.name = "Dungeon"
    cube("Wall")
    assert [each["name"] for each in export(tmp_path).read("glb").raw["scenes"]] == ["Dungeon"]
