"""Each reason to keep an object, and what is no reason."""

import bpy
import numpy as np
import pytest
from builders import (
    FORMATS,
    add,
    analyze,
    animate,
    camera,
    collection,
    coloured_by,
    cube,
    export,
    feed,
    geometry_nodes,
    instance,
    light,
    material,
    scatter,
)
from shown import assert_same_triangles, shown


def push_to_nla(item):
    action = animate(item)
    item.animation_data.nla_tracks.new().strips.new("Open", 1, action)
    item.animation_data.action = None


def rigid_body(item, kind):
    with bpy.context.temp_override(object=item, active_object=item):
        bpy.ops.rigidbody.object_add(type=kind)


def follow_time(item):
    geometry, result = geometry_nodes(item)
    move = feed(result, "GeometryNodeTransform")
    result.id_data.links.new(geometry, move.inputs[0])
    feed(move.inputs["Translation"], "GeometryNodeInputSceneTime")


def moving_empty():
    item = add("Mover")
    animate(item)
    return item


def read_in_driver(holder, path, item):
    holder.driver_add(path, 0).driver.variables.new().targets[0].id = item


def pass_as_node_input(item):
    user = cube("User")
    _, result = geometry_nodes(user)
    feed(result, "GeometryNodeObjectInfo", "Geometry").inputs["Object"].default_value = item


def link_light(item):
    receivers = bpy.data.collections.new("Receivers")
    receivers.objects.link(item)
    light().light_linking.receiver_collection = receivers


def shade(kind, output=0, **attributes):
    return lambda item: item.data.materials.append(coloured_by(kind, output, **attributes))


FIRM = {
    "action": (animate, "animated"),
    "NLA": (push_to_nla, "animated"),
    "driver": (lambda item: item.driver_add("location", 0), "driver"),
    "armature": (lambda item: setattr(item.modifiers.new("Skin", "ARMATURE"), "object",
                                      add("Rig", bpy.data.armatures.new("Rig"))), "armature"),
    "shape keys": (lambda item: [item.shape_key_add() for _ in range(2)], "shape keys"),
    "timed modifier": (lambda item: item.modifiers.new("Wave", "WAVE"), "time"),
    "timed nodes": (follow_time, "time"),
    "hook": (lambda item: setattr(item.modifiers.new("Hook", "HOOK"), "object", moving_empty()), "Mover"),
    "constraint": (lambda item: item.constraints.new("LIMIT_LOCATION"), "constraint"),
    "rigid body": (lambda item: rigid_body(item, "ACTIVE"), "physics"),
    "cloth": (lambda item: item.modifiers.new("Cloth", "CLOTH"), "physics"),
    "emitter": (lambda item: item.modifiers.new("Sparks", "PARTICLE_SYSTEM"), "particles"),
    "unreadable value": (lambda item: item.__setitem__("layer", "Water"), "layer is 'Water'"),
}
CAUTIONS = {
    "constraint target": (lambda item: setattr(add("User").constraints.new("TRACK_TO"), "target", item), "User"),
    "driver target": (lambda item: read_in_driver(add("User"), "location", item), "User"),
    "driver in a material": (lambda item: read_in_driver(material("User"), "diffuse_color", item), "User"),
    "modifier": (lambda item: setattr(cube("User").modifiers.new("Mirror", "MIRROR"), "mirror_object", item), "User"),
    "geometry node": (pass_as_node_input, "Nodes"),
    "shader node": (lambda item: coloured_by("ShaderNodeTexCoord", "Object", "User", object=item), "User"),
    "camera focus": (lambda item: setattr(camera().data.dof, "focus_object", item), "Camera"),
    "pointer": (lambda item: add("User", opens=item), "User"),
    "pointer in a child": (lambda item: add("User", parent=item, opens={"first": item}), "User"),
    "pointer in the scene": (lambda item: bpy.context.scene.__setitem__("start", item), "Scene"),
    "light linking": (link_light, "Receivers"),
    "mesh name": (lambda item: setattr(item.data, "name", "Door-col"), "Godot"),
    "hull": (lambda item: cube("UCX_Door_01"), "UCX_Door_01"),
    "socket": (lambda item: add("SOCKET_Handle", parent=item), "SOCKET_Handle"),
    "Object coordinates": (shade("ShaderNodeTexCoord", "Object"), "Object coordinates"),
    "Generated coordinates": (shade("ShaderNodeTexCoord", "Generated"), "Generated coordinates"),
    "procedural texture": (shade("ShaderNodeTexNoise"), "Generated coordinates"),
    "Object Info": (shade("ShaderNodeObjectInfo", "Color"), "Object Info"),
    "object attribute": (shade("ShaderNodeAttribute", attribute_type="OBJECT", attribute_name="tint"), "tint"),
}


@pytest.mark.parametrize("name", FIRM | CAUTIONS)
def test_reason_and_its_override(name):
    cause, words = (FIRM | CAUTIONS)[name]
    door = cube("Door")
    cause(door)
    assert words in analyze().kept["Door"]
    door["drawless_keep"] = False
    assert ("Door" in analyze().kept) == (name in FIRM)


@pytest.mark.parametrize("name", ["action", "constraint", "rigid body", "pointer", "hull"])
def test_descendants_are_kept_too(name):
    door = cube("Door")
    (FIRM | CAUTIONS)[name][0](door)
    cube("Screw", parent=cube("Handle", parent=door))
    assert "Door" in analyze().kept["Screw"]


def test_exclusion_by_property_collection_and_pattern():
    inner = collection("Inner", collection("Outer", drawless_keep=1))
    cube("ByCollection", into=inner)
    cube("Overridden", into=inner, drawless_keep="false")
    cube("Child", parent=cube("ByProperty", drawless_keep="Yes"))
    cube("Door [1]", drawless_keep=False)
    cube("Chest.001")
    cube("Plain")
    result = analyze(keep=["Door [1]", "Chest*"])
    assert result.kept.keys() == {"ByCollection", "ByProperty", "Child", "Door [1]", "Chest.001"}
    assert result.merged == [["Overridden", "Plain"]]


def test_being_a_parent_a_member_or_instanced_is_no_reference():
    props = collection("Props")
    cube("Child", parent=cube("Parent", into=props), into=props)
    instance("Copy", props, (5, 0, 0))
    scatter(cube("Scatter"), props)
    assert analyze().merged == [["Child", "Copy", "Parent", "Scatter"]]


def test_objects_that_only_look_animated_merge():
    cube("Cleared").animation_data_create()
    cube("Empty track").animation_data_create().nla_tracks.new()
    cube("Bevelled").modifiers.new("Bevel", "BEVEL")
    flickering = material()
    flickering.keyframe_insert("diffuse_color")
    cube("Flickering", material=flickering)
    assert not analyze().kept


def test_names_for_engines_are_kept_unchanged(tmp_path):
    names = ["Pillar", "UCX_Pillar_00", "UBX_Pillar_01", "Rock_LOD0", "Rock_LOD1", "Wall-col", "Floor_NavMesh.001",
             "Crate$rigid"]
    for name in (*names, "Column", "Protocol", "LOD0_notes"):
        cube(name)
    result = export(tmp_path, *FORMATS)
    for extension in FORMATS:
        assert sorted(result.read(extension).names) == sorted([*names, "Batch_001"])


def test_hidden_colliders_reach_the_engines_that_hide_them(tmp_path):
    hidden = collection("Colliders")
    hidden.hide_render = True
    cube("Wall")
    cube("UCX_Wall", into=hidden)
    cube("Floor-colonly").hide_render = True
    result = export(tmp_path, "fbx", "glb")
    assert sorted(result.read("fbx").names) == ["Floor-colonly", "UCX_Wall", "Wall"]
    assert sorted(result.read("glb").names) == ["Floor-colonly", "Wall"]


@pytest.mark.parametrize("name", ["constraint target", "driver target", "list"])
def test_named_door_keeps_name_pivot_and_mesh(tmp_path, name):
    house = cube("House", (1, 2, 3), rotation=(0, 0, 1), scale=(2, 2, 2))
    door = cube("Door", (2, 0, 0), rotation=(0.5, 0, 0), parent=house)
    if name in CAUTIONS:
        CAUTIONS[name][0](door)
    source = shown()
    result = export(tmp_path, *FORMATS, keep=["Door"] * (name == "list"))
    assert result.merged == [["House"]]
    for extension in ("glb", "fbx", "blend"):
        contents = result.read(extension)
        assert_same_triangles(contents, source)
        assert len(contents.mesh("Door").positions) == 12
        assert contents.node("Door").parent == "House"
        assert np.allclose(contents.node("Door").matrix[:, 3], source.node("Door").matrix[:, 3], atol=1e-5)


def test_lights_cameras_and_markers_are_kept_and_grouping_empties_go(tmp_path):
    cube(parent=add("Group"))
    cube(parent=add("Trigger", event="alarm"))
    add("Spawn", parent=add("Spawns"))
    light()
    camera()
    result = export(tmp_path, *FORMATS, merge_property=["event"])
    for extension in ("glb", "fbx", "blend"):
        contents = result.read(extension)
        assert sorted(contents.names) == ["Batch_001", "Camera", "Lamp", "Spawn", "Spawns", "Trigger"]
        assert contents.node("Trigger").properties["event"] == "alarm"


def test_a_keep_pattern_that_matches_nothing_is_named_in_a_warning():
    cube("Door")
    assert analyze(keep=["Do*", "door"]).report["warnings"] == ["No object's name matches the keep pattern door."]
