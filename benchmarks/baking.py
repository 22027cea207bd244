"""Times a bake: blender -b SCENE.blend -P benchmarks/baking.py -- drawless|blender SAMPLES [EVERY]

`blender` bakes the same objects one by one, as its Bake button does, into the layout that Drawless made. With EVERY it
bakes only every such object, with all of them in the scene, and scales the time up.
"""

import runpy
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np

load = runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["load"]


def clocks() -> Any:
    return np.array([time.perf_counter(), time.process_time()])


def time_drawless(settings: Any) -> Any:
    started = clocks()
    load("model.progress").completed(load("blender.run").optimizing(bpy.context.scene, settings))
    return clocks() - started


def time_blender(settings: Any, every: int) -> Any:
    scene = bpy.context.scene
    library = load("blender.materials.library").Materials(scene, settings, load("blender.temporary").Generated())
    read = load("blender.scene.level").read_level(scene, settings, None, library)
    level = load("steps.lay_out_lightmaps").lay_out_lightmaps(read.level, settings).scene
    [lightmap] = level.lightmaps.values()
    image = bpy.data.images.new("Atlas", *lightmap.size, float_buffer=True)
    materials = [library.block(surface.material) for surface in level.surfaces]
    for material in filter(None, materials):
        nodes = material.node_tree.nodes
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image = image

    world, objects = level.world, []
    first_use = load("core.mesh.vertex_order").FirstUse(len(world.positions))
    for number in np.flatnonzero(level.merging):
        origin, part, _ = level.extracted(np.arange(*world.triangle_starts[number:number + 2]), first_use)
        mesh = load("blender.result.meshes").build_mesh(f"~{number:06}", part, materials, level.layer_names)
        mesh.uv_layers.active_index = 1
        objects.append(bpy.data.objects.new(mesh.name, mesh))
        objects[-1].location = origin
        scene.collection.objects.link(objects[-1])
    bpy.data.batch_remove({part.owner for part, source in read.parts if source.merges})

    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", settings.lightmap_samples, False
    chosen = objects[::every]
    bpy.context.view_layer.update()
    started = clocks()
    with bpy.context.temp_override(active_object=chosen[0], selected_objects=chosen):
        bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, margin=settings.tile_padding,
                            margin_type="EXTEND", use_clear=False)
    return (clocks() - started) * len(objects) / len(chosen)


def main() -> None:
    tool, samples, *every = sys.argv[sys.argv.index("--") + 1:]
    settings = load("settings").read_settings({"bake_lightmaps": True, "lightmap_samples": samples, "cache": False})
    seconds = time_drawless(settings) if tool == "drawless" else time_blender(settings, int(every[0]) if every else 1)
    print(f"{tool}: {seconds[0]:.1f} s, and {seconds[1]:.1f} s of processor time")


main()
