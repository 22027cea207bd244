"""Finds the viewpoint that the settings or the scene name."""

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Array
from ...core.mesh.transforms import camera_axes
from ...settings import Settings
from ...settings.option import no_such_camera
from ..membership import view_layer_of


def find_viewpoint(scene: Scene, settings: Settings) -> Array | None:
    camera = _camera(scene, settings)
    if settings.viewpoint is not None:
        return np.array(settings.viewpoint, float)
    if camera is None:
        return None
    view_layer_of(scene).update()
    return np.array(camera.matrix_world.translation, float)


def find_camera_axes(scene: Scene, settings: Settings) -> Array | None:
    """Returns where the viewpoint's camera looks. Call `find_viewpoint` first, which brings its matrix up to date."""
    camera = _camera(scene, settings)
    if settings.viewpoint is not None or camera is None or camera.type != "CAMERA":
        return None
    return camera_axes(np.array(camera.matrix_world))


def _camera(scene: Scene, settings: Settings) -> Object | None:
    camera = scene.objects.get(settings.camera) if settings.camera else scene.camera
    if settings.camera and camera is None:
        raise no_such_camera(settings.camera, [item.name for item in scene.objects if item.type in ("CAMERA", "EMPTY")])
    return camera
