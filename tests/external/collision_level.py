"""Run in Blender with a folder: saves a row of blocks along X, each of which collides in another way."""

import runpy
import sys
from pathlib import Path

import bpy
import numpy as np

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))
runpy.run_path(str(TESTS.parent / "addon" / "launch.py"))["load"]("version")

import builders as make  # noqa: E402
from solids import CUBE  # noqa: E402


def shrunk(factor):
    return make.mesh((np.divide(CUBE[0], factor).tolist(), CUBE[1]))


def on_bone(item):
    """Parents the object to a bone that slides along X."""
    rig = make.add("Rig", bpy.data.armatures.new("Rig"), (item.location.x, 0, 0))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    item.parent, item.parent_type, item.parent_bone, item.location = rig, "BONE", "Bone", (0, -1, 0)
    bone = rig.pose.bones[0]
    for frame, x in ((21, 2), (1, 0)):
        bone.location.x = x
        bone.keyframe_insert("location", frame=frame)


if __name__ == "__main__":
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    make.add("Giant", shrunk(1000), (0, 0, 0), scale=(1000, 1000, 1000), surface="stone")
    make.add("Fence-colonly", shrunk(1000), (2, 0, 0), scale=(1000, 1000, 1000), height=2).hide_render = True
    make.cube("Chest", (4, 0, 0), loot=5)
    make.cube("Trigger", (6, 0, 0), drawless_collide=False)
    make.animate(make.add("Door", shrunk(100), (8, 0, 0), scale=(-100, 50, 200)), by=(2, 0, 0))
    on_bone(make.cube("Gate", (12, 0, 0)))
    make.cube("Rock", (16, 0, 0))
    make.cube("UCX_Rock", (16, 0, 0.25)).hide_render = True
    make.add("Crate-convcol", shrunk(1000), (18, 0, 0), scale=(1000, 1000, 1000))
    stone = make.mesh()
    for number in range(200):
        make.add(f"Stone{number}", stone, (20 + 2 * number, 0, 0), scale=(1.5, 0.7, 0.5 + number / 100))
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1]) / "row.blend"))
