"""Chooses the cameras from which the source and the result are compared."""

from dataclasses import dataclass
from math import radians, sin

import numpy as np
from bpy.types import Scene
from mathutils import Matrix, Vector

from ..core.arrays import Array
from ..model.stages import Batched
from .triangles import Triangles

SIZE = 288
REGION_VIEWS = 8
# No view runs along an axis, where whole rows of pixels would fall on the edges of a level built on a grid.
AROUND = {"above the front": (1, -1.3, 0.9), "above the back": (-0.4, 1.5, 0.8), "above the left": (-1.4, -0.3, 1.1),
          "below": (0.6, 0.5, -1.1)}
ASKEW = (1, 0.1, -0.2)
TURNS = {"ahead": 1, "left": 91, "behind": 181, "right": 271}


@dataclass(frozen=True)
class View:
    name: str
    matrix: Array  # (4, 4) camera to world; it looks along -Z
    angle: float
    near: float


def choose_views(level: Batched, scene: Scene, source: Triangles) -> list[View]:
    if not len(source):
        return []
    # A sky dome or a stray object should not shrink the level to a dot.
    low, high = np.percentile(source.corners.reshape(-1, 3), (2, 98), axis=0)
    centre, radius = (low + high) / 2, max(float(np.linalg.norm(high - low)) / 2, 1e-3)
    near = min(0.1, radius / 100)
    if level.survey.walk and "culling" in level.report:
        return [View(f"eye {number + 1} of the walk", _aimed(eye, Matrix.Rotation(number, 3, "Z") @ Vector(ASKEW)),
                     radians(90), min(near, level.survey.walk.side / 5))
                for number, eye in enumerate(level.survey.walk.random_eyes(REGION_VIEWS, 1))]
    if level.scene.region:
        return [View(f"point {number + 1} in the camera region", np.array(matrix), angle, near)
                for number, (matrix, angle) in enumerate(level.scene.region.sample_views(REGION_VIEWS, 0))]
    views = []
    if (eye := level.scene.viewpoint) is not None:
        ahead = _ahead(scene, eye, centre)
        views += [View(f"the viewpoint, looking {name}", _aimed(eye, Matrix.Rotation(radians(turn), 3, "Z") @ ahead),
                       radians(90), near) for name, turn in TURNS.items()]
    distance = radius / sin(radians(22))
    for name, outward in AROUND.items():
        direction = Vector(outward).normalized()
        views.append(View(name, _aimed(centre + np.array(direction) * distance, -direction), radians(45), near))
    return views


def _ahead(scene: Scene, eye: Array, centre: Array) -> Vector:
    camera = scene.camera
    if camera and np.allclose(camera.matrix_world.translation, eye):
        return Vector(-camera.matrix_world.col[2].xyz)
    return Vector((centre - eye).tolist()) if (centre != eye).any() else Vector((0, 1, 0))


def _aimed(eye: Array, direction: Vector) -> Array:
    matrix = np.array(direction.to_track_quat("-Z", "Y").to_matrix().to_4x4())
    matrix[:3, 3] = eye
    return matrix
