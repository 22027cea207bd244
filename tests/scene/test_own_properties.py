"""An object with a custom property of its own is something that the game finds."""

import bpy
import numpy as np
import pytest
from builders import add, analyze, collection, cube, export, instance, prefab
from shown import assert_same_triangles, shown


def chests():
    for name, x in (("Left", 0), ("Right", 29)):
        cube(f"{name} lid", (0, 0, 1), parent=cube(name, (x, 0, 0), loot="gold"))
    cube("Wall", (0, 5, 0), layer=2, lightmap_scale_offset=[1, 1, 0, 0])


def test_chests_keep_name_transform_properties_and_children(tmp_path):
    chests()
    source, result = shown(), export(tmp_path, "glb", "fbx", "blend")
    assert result.merged == [["Wall"]] and "loot" in result.kept["Left"]
    for extension in ("glb", "fbx", "blend"):
        contents = result.read(extension)
        assert_same_triangles(contents, source)
        for name, x in (("Left", 0), ("Right", 29)):
            assert contents.node(name).properties["loot"] == "gold" and contents.node(f"{name} lid").parent == name
            assert np.allclose(contents.node(name).matrix[:3, 3], (x, 0, 0), atol=1e-5)


def test_merge_property_joins_the_key_and_ignore_property_drops_it():
    for name, surface in (("A", "wood"), ("B", "wood"), ("C", "stone")):
        cube(name, surface=surface)
    cube("Chest", surface="wood", loot="gold")
    result = analyze(merge_property=["surf*"])
    assert {batch["key"]["surface"]: batch["sources"] for batch in result.report["batches"]} == {
        "wood": ["A", "B"], "stone": ["C"]}
    assert analyze(ignore_property=["surface"]).merged == [["A", "B", "C"]]
    bpy.data.objects["Chest"]["drawless_keep"] = False
    assert ["Chest"] in analyze().merged


def test_a_collections_property_keeps_nothing_unless_keep_property_names_it():
    cube("Barrel", into=collection("Inner", collection("Props", breakable=True)))
    cube("Water", layer=4)
    cube("Wall")
    assert not analyze().kept
    result = analyze(keep_property=["break*", "layer", "lost"], merge_property=["*"], ignore_property=["breakable"])
    assert result.kept.keys() == {"Barrel", "Water"}
    assert result.report["warnings"] == ["No object has a property that matches lost."]


def test_what_tools_leave_neither_keeps_nor_sets_apart():
    cube("Max", MaxHandle=7, **{"mr displacement method": 6, "MapChannel:1": "UVChannel_1"})
    cube("Maya", currentUVSet="map1")
    cube("Converted", fromFBX={"userProperties": {"MaxHandle": {"value": 3}}}, an_add_on={})
    cube("Pushable", components={"Push": {}})
    cube("Old_Wall_1")["name"] = "Old Wall"
    cube("Sword")["name"] = "Excalibur"
    cube("Tagged", fromFBX={"userProperties": {"loot": {"value": 3}}})
    assert analyze().merged == [["Converted", "Max", "Maya", "Old_Wall_1"]]


def test_the_setting_of_a_running_add_on_keeps_nothing():
    bpy.types.Object.some_tool = bpy.props.IntProperty()
    try:
        cube().some_tool = 3
        assert not analyze().kept
    finally:
        del bpy.types.Object.some_tool


@pytest.mark.parametrize("extension", ["glb", "fbx"])
def test_members_of_prefabs_and_objects_that_do_not_render_are_found_too(tmp_path, extension):
    room = prefab("Room")
    cube("Wall", into=room)
    cube("Chest", into=room, loot="gold")
    cube("Trap", into=room, damage=3).hide_render = True
    instance("Cellar", room)
    cube("Trigger", (1, 2, 3), event="alarm").hide_render = True
    cube("Plank", parent=add("Bridge", collapses=True))
    contents = export(tmp_path, extension).read(extension)
    assert sorted(mesh.name for mesh in contents.meshes) == ["Batch_001", "Chest", "Plank"]
    assert contents.node("Trigger").properties["event"] == "alarm" and contents.node("Trap").parent == "Cellar"


def test_the_levels_root_keeps_its_property_and_the_level_merges(tmp_path):
    root = add("Level", generator="editor")
    for x in range(8):
        cube("Wall", (3 * x, 0, 0), parent=root)
    cube("Chest", parent=root, loot="gold")
    result = export(tmp_path)
    assert result.kept.keys() == {"Level", "Chest"}
    assert result.read("glb").node("Level").properties["generator"] == "editor"
