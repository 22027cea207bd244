"""Run in Blender with a folder: builds one level with what engines tend to lose, and exports it for each of them."""

import math
import runpy
import sys
from pathlib import Path

import bpy
import numpy as np

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))
runpy.run_path(str(TESTS.parent / "addon" / "launch.py"))["load"]("version")

import builders as make  # noqa: E402
from solids import QUAD, WEDGE  # noqa: E402


def lightmaps(folder):
    """An sRGB image of four colours, and a linear one of another size, brighter than white in its upper half."""
    quarters = np.array([[(0.8, 0.2, 0.2, 1), (0.2, 0.8, 0.2, 1)], [(0.2, 0.2, 0.8, 1), (0.8, 0.8, 0.2, 1)]])
    tiles = make.image("tiles", quarters.repeat(8, 0).repeat(8, 1), folder)
    bright = bpy.data.images.new("bright", 8, 8, float_buffer=True, is_data=True)
    bright.pixels.foreach_set(np.float32([(0, 0, 0, 1), (2, 1, 0.5, 1)]).repeat(32, 0).ravel())
    bright.filepath_raw, bright.file_format = str(folder / "bright.exr"), "OPEN_EXR"
    bright.save()
    bpy.context.scene["drawless_settings"] = {"lightmaps": [tiles.filepath_raw, bright.filepath_raw]}


def floor_mesh(paint):
    data = make.mesh(QUAD, [paint], ("UVMap", "Lightmap"))
    data.uv_layers["Lightmap"].uv.foreach_set("vector", [0, 0, 1, 0, 1, 1, 0, 1])
    return data


def floor(name, x, paint, index, corner, **options):
    make.add(name, floor_mesh(paint), (x, 0, 0), lightmap_index=index, lightmap_scale_offset=[0.5, 0.5, *corner],
             **options)


def build(folder):
    lightmaps(folder)
    white, grey = make.material("White", (1, 1, 1)), make.material("Grey", (0.25, 0.25, 0.25))
    for paint in (white, grey):
        make.principled(paint).inputs["Roughness"].default_value = 1
    floor("Red Floor", -3, white, 0, (0, 0))
    floor("Green Floor", -2, white, 0, (0.5, 0))
    floor("Blue Floor.001", -1, white, 0, (0, 0.5), drawless_keep=True)
    floor("Yellow Floor-col", 0, white, 0, (0.5, 0.5))
    floor("Bright Floor", 1, grey, 1, (0, 0.5))
    slab = make.prefab("Slab")
    make.add("Slab", floor_mesh(white), into=slab, drawless_keep=True)
    for x, corner in ((2, (0.5, 0)), (-4, (0, 0.5))):  # one kept mesh, with a tile for each instance
        make.instance(f"Slab at {x}", slab, (x, 0, 0), lightmap_index=0, lightmap_scale_offset=[0.5, 0.5, *corner])

    brick, moss = make.textured(make.image("brick", folder=folder), "Brick"), make.material("Moss", (0.1, 0.4, 0.1))
    points, faces = make.grid(12, 12)
    hill = ([(x, y, 0.1 * math.sin(5 * x + 3 * y)) for x, y, _ in points], faces)
    group = make.add("Group", at=(-3, 1.5, 0), spawn="here")
    make.add("Hill", make.mesh(hill, [brick, moss]), scale=(3, 1.5, 1), parent=group)
    make.add("Wedge", make.mesh(WEDGE, [moss]), (2.5, 1.5, 0), scale=(-1, 1, 2), layer=2, sorting_order=3)
    make.cube("Unshaded", (-2.5, -1.5, 0), moss, cast_shadows=False, receive_shadows=False)
    make.cube("Pane", (-1, -1.5, 0), make.material("Glass", (0.2, 0.4, 1), alpha=0.5))
    make.animate(make.cube("Door", (0.5, -1.5, 0), brick, layer="3", cast_shadows="off"), by=(0, 1, 2))
    rock = make.cube("Rock", (2, -1.5, 0), moss)
    make.add("SOCKET_Top", at=(0, 0, 0.5), parent=rock)
    make.cube("UCX_Rock_00", (2, -1.5, 0)).hide_render = True
    make.cube("Fence-colonly", (0, 30, 0), scale=(2, 1, 1)).hide_render = True
    make.camera(at=(1, -4, 3))
    make.light("Sun", kind="SUN").data.energy = math.pi


if __name__ == "__main__":
    folder = Path(sys.argv[-1])
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    build(folder)
    bpy.ops.export_scene.gltf(filepath=str(folder / "source.glb"), use_renderable=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "level.blend"))
    make.cube("Hidden Roof", (-1.5, 2.25, 0.6), scale=(3, 1.5, 0.1), shadows_only=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "roofed.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    glass = make.material("Glass", (0.2, 0.4, 1), alpha=0.5)
    make.cube("Kept", (-3, -1, 0), glass, scale=(2, 2, 2), drawless_keep=True)
    make.cube("Merged", (1, -1, 0), glass, scale=(2, 2, 2))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "glass.blend"))
    ghost = make.cube("Ghost", (-1, 1, 0))
    for frame in (5, 1):
        ghost.hide_render = frame == 1
        ghost.keyframe_insert("hide_render", frame=frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "ghost.blend"))
