"""Finds the viewpoint that the settings or the scene name."""

import numpy as np
from bpy.types import Scene

from ...core.arrays import Array
from ...settings import Settings
from ...settings.option import no_such_camera
from ..membership import view_layer_of


def find_viewpoint(scene: Scene, settings: Settings) -> Array | None:
    camera = scene.objects.get(settings.camera) if settings.camera else scene.camera
    if settings.camera and camera is None:
        raise no_such_camera(settings.camera, [item.name for item in scene.objects if item.type in ("CAMERA", "EMPTY")])
    if settings.viewpoint is not None:
        return np.array(settings.viewpoint, float)
    if camera is None:
        return None
    view_layer_of(scene).update()
    return np.array(camera.matrix_world.translation, float)
