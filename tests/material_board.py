"""Materials side by side on quads, and pictures of them from above."""

import bpy
import numpy as np
from builders import add, feed, image, material, mesh, principled
from solids import QUAD

from drawless.blender.loading import load

PIXELS = 24  # across each quad


def noise(name, seed, size=(8, 8), space="sRGB", low=0.0, high=1.0, alpha=False, folder=None):
    pixels = np.random.default_rng(seed).uniform(low, high, (size[1], size[0], 4))
    pixels[..., 3] = pixels[..., 3] if alpha else 1
    made = image(name, pixels, folder)
    made.colorspace_settings.name = space
    return made


def bumps(name, seed):
    """A normal map."""
    normals = np.random.default_rng(seed).uniform((-0.7, -0.7, 1), (0.7, 0.7, 1), (8, 8, 3))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    made = image(name, np.pad(normals / 2 + 0.5, ((0, 0), (0, 0), (0, 1)), constant_values=1))
    made.colorspace_settings.name = "Non-Color"
    return made


def made_of(name, **inputs):
    """A material whose inputs, named like Base_Color, take values or images."""
    made = material(name)
    for key, value in inputs.items():
        socket = principled(made).inputs[key.replace("_", " ")]
        if not isinstance(value, bpy.types.Image):
            socket.default_value = value
            continue
        if key == "Normal":
            socket = feed(socket, "ShaderNodeNormalMap").inputs["Color"]
        feed(socket, "ShaderNodeTexImage", "Alpha" if key == "Alpha" else "Color", image=value)
    return made


def node(of, kind):
    return next(each for each in of.node_tree.nodes if each.type == kind)


def board(*materials, scale=1.0, offset=0.0):
    """One more quad in the row for each material, with UVs from `offset` to `offset + scale`."""
    items = []
    for each in materials:
        data = mesh(QUAD, [each])
        data.uv_layers[0].uv.foreach_set("vector", (np.array(QUAD[0])[:, :2] * scale + offset).ravel())
        items.append(add(f"On {each.name}", data, (len(bpy.context.scene.objects), 0, 0)))
    return items


def picture(folder, quads):
    """A Cycles render of the row under a slanting sun: (quads, PIXELS, PIXELS, 4), in sRGB times alpha."""
    scene = bpy.context.scene
    camera = add("Eye", bpy.data.cameras.new("Eye"), (quads / 2, 0.5, 5))
    camera.data.type, camera.data.ortho_scale = "ORTHO", quads
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation=(0.4, 0.5, 0))
    sun.data.energy, sun.data.angle = 2, 0
    for each in bpy.data.materials:
        each.cycles.emission_sampling = "NONE"  # its noise depends on the triangles
    render, cycles = scene.render, scene.cycles
    scene.camera, scene.world, scene.view_settings.view_transform = camera, None, "Standard"
    render.engine, render.film_transparent, render.dither_intensity = "CYCLES", True, 0
    render.resolution_x, render.resolution_y, render.resolution_percentage = quads * PIXELS, PIXELS, 100
    cycles.samples, cycles.max_bounces, cycles.filter_width = 4, 0, 0.01
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    render.filepath = str(folder / f"picture{len(list(folder.glob('picture*')))}.png")
    bpy.ops.render.render(write_still=True)
    rendered = bpy.data.images.load(render.filepath)
    pixels = np.array(rendered.pixels).reshape(PIXELS, quads, PIXELS, 4).swapaxes(0, 1)
    bpy.data.batch_remove([rendered, camera, sun])
    pixels[..., :3] *= pixels[..., 3:]
    return pixels


def picture_of(path, quads):
    load(path)
    for each in bpy.data.images:
        if path.suffix == ".obj" and each.name.endswith(("metallic.png", "roughness.png", "normal.png")):
            each.colorspace_settings.name = "Non-Color"  # Blender's OBJ importer takes every image for sRGB
        if path.suffix != ".blend":  # the importers' own choices filter alpha otherwise, or darken the colour by it
            each.alpha_mode = "STRAIGHT" if path.suffix == ".glb" else "CHANNEL_PACKED"
    return picture(path.parent, quads)


def differences(before, after):
    """For each quad, the largest difference, but for the worst 2% of its pixels."""
    assert (before[..., 3].mean(axis=(1, 2)) > 0.1).all()
    return np.quantile(np.abs(before - after).max(axis=3), 0.98, axis=(1, 2)).round(3)


def left_out(result):
    return {entry["name"]: entry["reason"] for entry in result.report["materials"]["left_out"]}


def atlased(result):
    return sorted(atlas["materials"] for atlas in result.report["materials"]["atlases"])
