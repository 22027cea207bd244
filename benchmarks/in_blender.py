"""The benchmark's work inside Blender: blender -b -P benchmarks/in_blender.py -- SCENE TASK [OUTPUT]

The tasks are `load`, which does no more, `export` with Blender's own exporter, `panel` with Drawless's Export button,
and, timed in the open session, `join` and `optimize`.
"""

import os
import runpy
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy

CAP = 65535


def export(path: str) -> None:
    match Path(path).suffix:
        case ".glb":
            bpy.ops.export_scene.gltf(filepath=path, export_apply=True, use_renderable=True, use_visible=True,
                                      use_active_scene=True)
        case ".fbx":
            bpy.ops.export_scene.fbx(filepath=path, bake_anim=False)
        case ".obj":
            bpy.ops.wm.obj_export(filepath=path)
        case _:
            bpy.ops.wm.save_as_mainfile(filepath=path)


def join() -> None:
    """Object > Join on the still meshes of each layer and lightmap, as many at a time as fit the cap."""
    selections: dict[object, list[list[Any]]] = defaultdict(list)
    room: dict[object, int] = defaultdict(int)
    for item in bpy.context.scene.objects:
        if item.type == "MESH" and not item.animation_data:
            key, size = (item.get("layer"), item.get("lightmap_index")), len(item.data.vertices)
            if size >= room[key]:
                selections[key].append([])
                room[key] = CAP
            selections[key][-1].append(item)
            room[key] -= size
    for selection in (each for listed in selections.values() for each in listed):
        selection[0].data = selection[0].data.copy()
        with bpy.context.temp_override(active_object=selection[0], selected_editable_objects=selection):
            bpy.ops.object.join()


if __name__ == "__main__":
    scene, task, *output = sys.argv[sys.argv.index("--") + 1:]
    if scene.endswith(".blend"):
        bpy.ops.wm.open_mainfile(filepath=scene, use_scripts=False)
    else:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=scene)
    if task in ("panel", "optimize", "join"):
        load = runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["load"]
        load("ui.registration").register()
    started = time.perf_counter()
    match task:
        case "export":
            export(*output)
        case "panel":
            bpy.ops.drawless.export(filepath=output[0])  # type: ignore[attr-defined]
        case "optimize":
            bpy.ops.drawless.optimize()  # type: ignore[attr-defined]
        case "join":
            join()
    if task in ("optimize", "join"):
        print(f"SECONDS {time.perf_counter() - started}", flush=True)
    if task != "export":  # as Drawless's own script ends: Blender's exit frees the scene piece by piece
        os.rmdir(bpy.app.tempdir)
        os._exit(0)
