"""Carries the motion that modifiers give a mesh, such as Wave, a lattice or cloth, as morphs with moving weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.mesh.morph_fitting import fit_morphs, fit_weights
from ...model.meshes import MeshData
from ...model.nodes import Deformation, Morph
from ..bulk import read_array
from ..scene.level import SceneLevel
from ..scene.relations import PHYSICS_MODIFIERS
from .deformations import armatures_of, shape_keys_of
from .evaluating import evaluating

MOST_CORNER_SAMPLES = 20_000_000  # corners times frames, over all objects
STILL = 1e-5  # metres


def read_reshaping(read: SceneLevel, meshes: dict[Object, MeshData], frames: Array,
                   warnings: list[str]) -> dict[Object, tuple[Deformation, Array]]:
    """Returns morphs and their weights over time for each object whose shape changes. The current frame is the base."""
    def lost(item: Object, why: str) -> None:
        warnings.append(f"The changing shape of {item.name} is not in FBX and GLB, since {why}.")

    sampled, room = {}, MOST_CORNER_SAMPLES
    for item, mesh in sorted(meshes.items(), key=lambda pair: len(pair[1].corners.corner_points)):
        if armatures_of(item) or shape_keys_of(item):
            warnings.append(f"In FBX and GLB, only bones and shape keys deform {item.name}, not its other modifiers.")
        elif (room := room - len(mesh.corners.corner_points) * len(frames)) < 0:
            lost(item, "it has too many vertices for so many frames")
        else:
            sampled[item] = mesh
    found = {}
    for item, states in _sample(read, sampled, frames).items():
        if len(states) < len(frames):
            lost(item, "its vertices or faces come and go")
            continue
        offsets, turns = (np.nan_to_num(np.array(each)).reshape(len(frames), -1) for each in zip(*states))
        if abs(offsets).max(initial=0) <= STILL:
            continue
        if (weights := fit_weights(offsets)) is None:
            lost(item, "it is too intricate for morphs")
            continue
        shapes = zip(fit_morphs(weights, offsets), sampled[item].corners.normals + fit_morphs(weights, turns))
        morphs = tuple(Morph(f"Motion {number}", 0.0, *shape) for number, shape in enumerate(shapes, 1))
        found[item] = Deformation(sampled[item], morphs), weights
    return found


def _sample(read: SceneLevel, meshes: dict[Object, MeshData], frames: Array) -> dict[Object, list[tuple[Array, Array]]]:
    """Returns the offsets of points and normals in each frame. It stops where an object's topology changes."""
    states: dict[Object, list[tuple[Array, Array]]] = {item: [] for item in meshes}
    if not meshes:
        return states
    in_source = read.verdicts.scene_is_referenced or _needs_scene(meshes)
    with evaluating(read.scene, meshes, in_source=in_source) as evaluation:
        for number, frame in enumerate(frames.tolist()):
            if not (pending := [item for item in meshes if len(states[item]) == number]):
                break
            depsgraph = evaluation.at(frame)
            for item in pending:
                shown = item.evaluated_get(depsgraph)
                if state := _offsets(shown.data if item.type == "MESH" else shown.to_mesh(), meshes[item]):
                    states[item].append(state)
                shown.to_mesh_clear()
    return states


def _needs_scene(items: Iterable[Object]) -> bool:
    """Tells whether a modifier may simulate, which needs the source scene's colliders, forces and frame range."""
    return any(modifier.type in (*PHYSICS_MODIFIERS, "NODES", "EXPLODE")
               for item in items for modifier in item.modifiers)


def _offsets(mesh: Any, rest: MeshData) -> tuple[Array, Array] | None:
    corners = rest.corners
    if not mesh or len(mesh.vertices) != len(corners.points):
        return None
    points = read_array(mesh.loops, "vertex_index", np.intc)
    if not np.array_equal(points, corners.corner_points[:len(points) if rest.loose else None]):
        return None
    turns = np.zeros_like(corners.normals)
    turns[:len(points)] = read_array(mesh.corner_normals, "vector", np.float32, 3) - corners.normals[:len(points)]
    return read_array(mesh.attributes["position"].data, "vector", np.float32, 3) - corners.points, turns
