"""Things that move, and a check that a file plays as Blender does."""

import bpy
import numpy as np
from builders import add, export, mesh
from shown import shown
from solids import WEDGE

from drawless.blender.compat import play_alone, slot_of
from drawless.blender.temporary import Changes


def points_in(frame):
    bpy.context.scene.frame_set(frame)
    return shown().all("positions").reshape(-1, 3)


def blocks():
    animated = [(item.name, item.animation_data.action) for item in bpy.data.objects if item.animation_data]
    return animated, [block.name for name in ("objects", "meshes", "shape_keys", "actions")
                      for block in getattr(bpy.data, name)]


def assert_moves_as_in_blender(tmp_path, extension, tolerance=2e-3):
    bpy.context.scene.frame_end = 9
    expected = {frame: points_in(frame) for frame in (9, 5, 1)}
    assert abs(expected[9] - expected[1]).max() > 0.3
    before = blocks()
    result = export(tmp_path, extension)
    assert blocks() == before and np.array_equal(points_in(9), expected[9]) and not result.report["warnings"]
    bpy.ops.wm.read_homefile(use_empty=True)
    if extension == "glb":
        bpy.ops.import_scene.gltf(filepath=str(result.path(extension)), disable_bone_shape=True)
        for block in (*bpy.data.objects, *bpy.data.shape_keys):  # it plays only the first animation
            if (data := block.animation_data) and not data.action:
                strip = data.nla_tracks[0].strips[0]
                play_alone(data, strip.action, slot_of(strip), Changes())
    else:
        bpy.ops.import_scene.fbx(filepath=str(result.path(extension)), anim_offset=0)
    for frame, points in expected.items():
        found = points_in(frame)
        assert len(found) == len(points)
        error = float(np.linalg.norm(points[:, None] - found, axis=2).min(axis=1).max())
        assert error < tolerance, frame


def flag(home=None):
    item = add("Flag", mesh(WEDGE), (0, 0, 1), into=home)
    item.shape_key_add(name="Basis")
    key = item.shape_key_add(name="Wave")
    key.data[1].co.z += 2
    for frame in (9, 1):
        key.value = frame // 9
        key.keyframe_insert("value", frame=frame)
    return item


def character(home):
    rig = bpy.context.view_layer.objects.active = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    home.objects.link(rig)
    bpy.context.scene.collection.objects.unlink(rig)
    body = add("Body", mesh(WEDGE), parent=rig, into=home)
    body.vertex_groups.new(name="Bone").add(range(4), 1, "REPLACE")
    body.modifiers.new("Skin", "ARMATURE").object = rig
    return rig
