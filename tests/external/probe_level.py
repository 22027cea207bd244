"""Run in Blender with a folder: saves a closed hall, which a thin slanted wall parts into a lit and a dark room.

The lit one has a glowing ceiling, a lamp, a moving ball with its still twin, and a chrome ball. The dark one has a
moving ball close to the wall.
"""

import runpy
import sys
from pathlib import Path

import bpy

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))
runpy.run_path(str(TESTS.parent / "addon" / "launch.py"))["load"]("version")

import builders as make  # noqa: E402


def ball(name, at, paint):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=8, radius=0.3, location=at)
    item = bpy.context.object
    item.name = name
    item.data.shade_smooth()
    item.data.materials.append(paint)
    return item


bpy.ops.wm.read_factory_settings(use_empty=True)
white, grey = make.material("White"), make.material("Grey", (0.4, 0.4, 0.4))
glow, chrome = make.material("Glow"), make.material("Chrome")
make.principled(glow).inputs["Emission Color"].default_value = (0.2, 0.5, 1, 1)
make.principled(glow).inputs["Emission Strength"].default_value = 1
make.principled(chrome).inputs["Metallic"].default_value = 1
make.principled(chrome).inputs["Roughness"].default_value = 0.35
for paint in (white, grey):
    make.principled(paint).inputs["Roughness"].default_value = 1
for axis, (middle, size) in enumerate(((0, 10), (0, 4), (1.5, 3))):
    for side in (-1, 1):
        at, scale = [0, 0, 1.5], [10.4, 4.4, 3.4]
        at[axis], scale[axis] = middle + side * (size / 2 + 0.1), 0.2
        make.cube("Shell", at, grey, scale=scale)
make.cube("Wall", (1, 0, 1.5), grey, scale=(0.04, 5, 3.2)).rotation_euler.z = 0.5
make.cube("Panel", (-2.5, 0, 2.95), glow, scale=(3, 3, 0.02))
lamp = make.light("Lamp", (-3.5, 0, 2)).data
lamp.energy, lamp.color = 40, (1, 0.5, 0.2)
ball("Still", (-2, 1, 1), white)
ball("Chrome", (-1, 0, 0.5), chrome)
make.animate(ball("Moving", (-2, -1, 1), white), (0, 0, 1))
make.animate(ball("Dark", (1.4, 0, 1), white), (0, 0, 1))
bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1], "hall.blend")))
