"""Renders with Cycles, without shadows or bounces, so that a pixel depends on its own surface and has no noise."""

from pathlib import Path

import bpy
import numpy as np
from bpy.types import Scene
from mathutils import Matrix

from ..blender.materials.images import pixels_of
from ..blender.membership import view_layer_of
from ..core.arrays import Array
from .views import SIZE, View

SAMPLES = 4
BACKDROP = np.array([0.72, 0.78, 0.85])


def render(scene: Scene, views: list[View], scratch: Path) -> list[Array]:
    """Returns (SIZE, SIZE, 3) uint8 sRGB for each view.

    It changes the open file, which must not be saved afterwards.
    """
    _render_as_viewport()
    studio = _studio(scene)
    studio.render.filepath = str(scratch / "view.png")
    pictures = []
    for view in views:
        camera = studio.camera
        camera.matrix_world = Matrix(view.matrix.tolist())
        camera.data.angle, camera.data.clip_start = view.angle, view.near
        bpy.ops.render.render(write_still=True, scene=studio.name)
        image = bpy.data.images.load(studio.render.filepath)
        pixels = pixels_of(image).reshape(SIZE, SIZE, 4)
        bpy.data.images.remove(image)
        colour, alpha = pixels[::-1, :, :3], pixels[::-1, :, 3:]
        pictures.append(np.round(255 * (colour * alpha + BACKDROP * (1 - alpha))).astype(np.uint8))
    studio.render.use_persistent_data = False  # frees what Cycles holds, which would outlive the scene
    bpy.data.batch_remove([*studio.objects, studio])
    return pictures


def _studio(scene: Scene) -> Scene:
    """Returns a new scene that shows `scene` as its background, so that none of the user's render settings count."""
    shown = view_layer_of(scene)
    for layer in scene.view_layers:
        layer.use = layer == shown
    studio = bpy.data.scenes.new("Studio")
    studio.background_set, studio.frame_current = scene, scene.frame_current
    settings, cycles = studio.render, studio.cycles
    settings.fps, settings.fps_base = scene.render.fps, scene.render.fps_base
    settings.engine, settings.film_transparent, settings.use_persistent_data = "CYCLES", True, True
    settings.resolution_x, settings.resolution_y, settings.dither_intensity = SIZE, SIZE, 0
    studio.view_settings.view_transform = "Standard"
    cycles.samples, cycles.max_bounces, cycles.transparent_max_bounces, cycles.filter_width = SAMPLES, 0, 64, 1
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False

    # Ambient occlusion that reaches nothing is an even light from all sides.
    studio.world = bpy.data.worlds.new("Studio")
    studio.world.color = (0, 0, 0)
    cycles.use_fast_gi, cycles.fast_gi_method = True, "ADD"
    studio.world.light_settings.ao_factor, studio.world.light_settings.distance = 0.4, 1e-9

    studio.camera = bpy.data.objects.new("Studio Camera", bpy.data.cameras.new("Studio"))
    studio.camera.data.clip_end = 1e9
    sun = bpy.data.objects.new("Studio Sun", bpy.data.lights.new("Studio", "SUN"))
    sun.data.energy, sun.data.angle, sun.data.use_shadow = 2.2, 0, False
    sun.parent, sun.rotation_euler = studio.camera, (-0.7, 0.45, 0)
    for item in (studio.camera, sun):
        studio.collection.objects.link(item)
    return studio


def _render_as_viewport() -> None:
    """Makes renders show what the viewport evaluates, as exports do, and switches off the scene's lights."""
    for item in bpy.data.objects:
        item.hide_render |= item.type == "LIGHT"
        for modifier in item.modifiers:
            modifier.show_render = modifier.show_viewport
            for name, viewport in (("render_levels", "levels"), ("render_steps", "steps")):
                if hasattr(modifier, name):
                    setattr(modifier, name, getattr(modifier, viewport))
    for curve in bpy.data.curves:
        curve.render_resolution_u = curve.render_resolution_v = 0
    for ball in bpy.data.metaballs:
        ball.render_resolution = ball.resolution
    for tree in bpy.data.node_groups:
        for link in [link for link in tree.links if link.from_node.bl_idname == "GeometryNodeIsViewport"]:
            true = tree.nodes.new("FunctionNodeInputBool")
            true.boolean = True
            tree.links.new(true.outputs[0], link.to_socket)
    for material in bpy.data.materials:
        material.cycles.emission_sampling = "NONE"
