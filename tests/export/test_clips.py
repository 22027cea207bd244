"""Which clips a file has, how long they are, and how things stand when none plays."""

import bpy
import numpy as np
import pytest
from builders import add, animate, cube, export


def rig():
    bpy.context.view_layer.objects.active = item = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    item.data.edit_bones.new("Arm").tail = 0, 1, 0
    bpy.ops.object.mode_set(mode="OBJECT")
    return item.pose.bones["Arm"]


def test_a_clip_ends_on_its_last_key_and_its_node_rests_as_in_the_current_frame(tmp_path, scene):
    animate(door := cube("Door"), frames=(0, 10.5))
    scene.frame_set(5)
    glb = export(tmp_path).read("glb")
    ends = [glb.raw["accessors"][each["input"]]["max"] for each in glb.raw["animations"][0]["samplers"]]
    assert max(ends) == pytest.approx([10.5 / 24])
    assert glb.node("Door").matrix[2, 3] == pytest.approx(door.location.z)
    assert 0.5 < door.location.z < 1.5


def test_objects_that_share_an_action_are_in_one_animation(tmp_path):
    action, right = animate(cube("Left")), cube("Right")
    right.animation_data_create().action = action
    if bpy.app.version >= (4, 4):
        right.animation_data.action_slot = action.slots[0]
    (animation,) = export(tmp_path).read("glb").raw["animations"]
    assert (animation["name"], len({each["target"]["node"] for each in animation["channels"]})) == (action.name, 2)


@pytest.mark.parametrize("extension", ["glb", "fbx"])
def test_a_pose_with_no_clip_stays(tmp_path, extension):
    rig().location = 1, 2, 3
    contents = export(tmp_path, extension).read(extension)
    assert contents.clips == []
    assert np.allclose(contents.node("Arm").matrix[:3, 3], (1, 2, 3), atol=1e-5)


def test_a_driven_bone_needs_no_action(tmp_path):
    rig().driver_add("location", 0).driver.expression = "frame"
    assert export(tmp_path).read("glb").clips == ["Driven"]


def test_a_shape_key_action_in_a_track_is_a_take(tmp_path):
    face = cube("Face")
    face.shape_key_add()
    key = face.shape_key_add()
    for frame in (0, 1):
        key.value = frame
        key.keyframe_insert("value", frame=frame * 10)
    data = face.data.shape_keys.animation_data
    data.action.name = "Smile"
    data.nla_tracks.new().strips.new("Smile", 0, data.action)
    data.action = None
    assert export(tmp_path, "fbx").read("fbx").clips == ["Scene (Drawless)", "Face|Smile"]
