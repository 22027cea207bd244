"""Camera regions, read from the settings and from the objects that they name."""

import math
from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core.arrays import Array
from ...core.visibility.view_volumes import (
    UNIT_CORNERS,
    Shot,
    ViewVolume,
    ball_volume,
    box_matrix,
    box_volume,
    box_volumes,
    camera_volume,
    mesh_volume,
    swept_volume,
)
from ...errors import DrawlessError
from ...settings import Settings
from ...settings.option import suggestion
from ..bulk import read_array
from ..membership import view_layer_of
from ..temporary import Changes
from .classifying import Verdicts

REGION_TYPES = ("MESH", "EMPTY", "CAMERA")
WIDEST, NARROWEST = 2.4, 1.0  # aspect ratios that a camera covers, whether an engine holds its height or its width
MARGIN = 1.05


def read_view_volumes(scene: Scene, settings: Settings, verdicts: Verdicts) -> list[ViewVolume]:
    return [*box_volumes(settings.cull_box or ()),
            *(_view_volume(_find(scene, name), scene, verdicts) for name in dict.fromkeys(settings.cull_region))]


def _find(scene: Scene, name: str) -> Object:
    item = scene.objects.get(name)
    if item is None:
        names = [other.name for other in scene.objects if other.type in REGION_TYPES]
        raise DrawlessError(f"The scene has no object {name!r} to use as a camera region.{suggestion(name, names)}")
    if item.type not in REGION_TYPES:
        raise DrawlessError(f"{name} is of the type {item.type.lower()}. A region is a mesh, an empty or a camera.")
    return item


def _view_volume(item: Object, scene: Scene, verdicts: Verdicts) -> ViewVolume:
    moves = item in verdicts.moving or item not in verdicts.members or bool(item.data and item.data.animation_data)
    if item.type == "MESH" and item.active_material and not item.hide_render:
        verdicts.warnings.append(f"{item.name} is a camera region, so it is not drawn, although it has a material.")
    view_layer = view_layer_of(scene)
    with Changes() as changes, bpy.context.temp_override(scene=scene, view_layer=view_layer):
        if not item.visible_get(view_layer=view_layer):  # Blender does not evaluate what is disabled
            changes.set(item, "hide_viewport", False)
            if item.name not in scene.collection.objects:
                scene.collection.objects.link(item)
                changes.callback(scene.collection.objects.unlink, item)
        states = (_evaluated(item, depsgraph) for depsgraph in _frames(scene, moves, changes))
        if item.type == "CAMERA":
            return camera_volume(_changing([_shot(state, scene) for state in states]))
        return swept_volume(list(_volumes(states)))


def _frames(scene: Scene, moves: bool, changes: Changes) -> Iterator[Depsgraph]:
    """Any action may move the region through a parent or a constraint, so this covers them all."""
    if not moves:
        yield bpy.context.evaluated_depsgraph_get()
        return
    ends = [scene.frame_start, scene.frame_end, *(end for action in bpy.data.actions for end in action.frame_range)]
    ends += [end for item in scene.objects if item.animation_data for track in item.animation_data.nla_tracks
             for strip in track.strips for end in (strip.frame_start, strip.frame_end)]
    changes.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    for frame in range(math.floor(min(ends)), math.ceil(max(ends)) + 1):
        scene.frame_set(frame)
        yield bpy.context.evaluated_depsgraph_get()


def _evaluated(item: Object, depsgraph: Depsgraph) -> Object:
    state = item.evaluated_get(depsgraph)
    if not np.isfinite(state.matrix_world).all():
        raise DrawlessError(f"The camera region {item.name} has a transform that is not a number.")
    return state


def _volumes(states: Iterator[Object]) -> Iterator[ViewVolume]:
    """One for each frame in which it has changed. Of a mesh that moves, the box around it is swept."""
    first = next(states)
    volume, last = _volume(first), _bounding_matrix(first)
    yield volume
    for state in states:
        if not np.array_equal(matrix := _bounding_matrix(state), last):
            yield box_volume(last := matrix)


def _bounding_matrix(state: Object) -> Array:
    size = state.empty_display_size
    corners = np.array(state.bound_box) if state.type == "MESH" else UNIT_CORNERS * size
    matrix: Array = np.array(state.matrix_world) @ box_matrix(corners.min(axis=0), corners.max(axis=0))
    return matrix


def _volume(state: Object) -> ViewVolume:
    if state.type == "EMPTY":
        return (ball_volume if state.empty_display_type == "SPHERE" else box_volume)(_bounding_matrix(state))
    points = read_array(state.data.vertices, "co", np.float32, 3).astype(float)
    corners = points[read_array(state.data.loop_triangles, "vertices", np.intc, 3)]
    if not len(corners) or not np.isfinite(corners).all():
        fault = "a position that is not a number" if len(corners) else "no faces"
        raise DrawlessError(f"The camera region {state.name} has {fault}.")
    return mesh_volume(np.array(state.matrix_world), corners)


def _shot(state: Object, scene: Scene) -> Shot:
    camera, matrix = state.data, np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = state.matrix_world.to_quaternion().to_matrix(), state.matrix_world.translation
    turn, eye = matrix[:3, :3].T, matrix[None, :3, 3]
    if camera.type not in ("PERSP", "ORTHO"):
        return Shot(matrix, eye, UNIT_CORNERS, eye + UNIT_CORNERS * camera.clip_start, np.pi / 2)
    frame = np.array(camera.view_frame(scene=scene))
    frame = frame[:, :2] / (-frame[:, 2:] if camera.type == "PERSP" else 1)
    middle, (wide, high) = frame.mean(axis=0), np.ptp(frame, axis=0) / 2
    half = np.array([max(wide, high * WIDEST), max(high, wide / NARROWEST)])
    frame = middle + UNIT_CORNERS[::2, :2] * half * MARGIN
    if camera.type == "ORTHO":
        origins, ahead = eye + frame @ turn[:2], -turn[2:]
        return Shot(matrix, origins, ahead, origins + ahead * camera.clip_start, 0.0)
    rays = frame @ turn[:2] - turn[2]
    return Shot(matrix, eye, rays, eye + rays * camera.clip_start, 2 * math.atan(max(min(half - np.abs(middle)), 0)))


def _changing(shots: list[Shot]) -> list[Shot]:
    return [shot for shot, before in zip(shots, [None, *shots], strict=False)
            if not (before and np.array_equal(shot.near, before.near))]
