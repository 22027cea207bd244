"""Writes `<name>.collision.json`: the still geometry's triangles, each shape once. No viewer draws a separate file."""

import json
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.mesh.geometry import y_up
from ..core.mesh.transforms import Y_UP, decomposed, is_solid
from ..model.engine_names import GODOT_SUFFIX
from ..model.scene import Scene
from ..model.sources import Source
from ..outputs import Outputs
from ..settings import Settings
from .level_files import COLLIDERS_SUFFIX

DIGITS = 6


def write_colliders(scene: Scene, settings: Settings, outputs: Outputs, fbx_scale: float = 1.0) -> None:
    """Writes the file if the settings ask for it. `fbx_scale` is the metres in one of the scene's units."""
    if settings.collision == "none":
        return
    chosen = np.flatnonzero(scene.by_placement(lambda source: _collides(source, settings))
                            & is_solid(scene.placements.matrices))
    table = {"fbx_scale": fbx_scale, "shapes": _shapes(scene, chosen)}
    outputs.stage(outputs.path(COLLIDERS_SUFFIX)).write_text(json.dumps(table, separators=(",", ":")) + "\n", "utf-8")


def _collides(source: Source, settings: Settings) -> bool:
    """Whether a source gets a collider. `blocks_light` marks those that are static and are no stand-in.

    A kept object with an import hint gets none, since Godot makes its own body for it.
    """
    has_own = "suffix" in (settings.target.collider_names or ()) and not source.merges and any(
        map(GODOT_SUFFIX.search, (source.name, *source.instancers)))
    return source.blocks_light and not has_own


def _shapes(scene: Scene, chosen: Array) -> list[dict[str, Any]]:
    """Lists each collision shape with its placements.

    Physics engines take only a uniform, positive scale, so any other distortion becomes a shape of its own.
    """
    matrices = scene.placements.matrices[chosen].astype(float)
    scales, turns, distortions = _separated(matrices[:, :3, :3])
    matrices[:, :3, :3] = turns
    places = np.column_stack([*decomposed(Y_UP @ matrices @ Y_UP.T)[:2], scales]).round(DIGITS + 1) + 0.0
    known: dict[tuple[int, bytes], list[float]] = {}
    shapes: dict[tuple[bytes, bytes], dict[str, Any]] = {}
    for shape, distortion, place in zip(scene.placements.shapes[chosen].tolist(), distortions, places.tolist()):
        if (key := (shape, (distortion.round(DIGITS - 1) + 0.0).tobytes())) not in known:
            points, triangles = _surface(scene, shape, distortion)
            known[key] = shapes.setdefault((points.tobytes(), triangles.tobytes()), {
                "points": points.ravel().tolist(), "triangles": triangles.ravel().tolist(), "places": []})["places"]
        known[key] += place
    return [shape for shape in shapes.values() if shape["triangles"]]


def _separated(linear: Array) -> tuple[Array, Array, Array]:
    """Factors each (3, 3) matrix into a uniform scale, a rotation and the remaining distortion."""
    turns, rest = np.linalg.qr(linear)
    signs = np.sign(np.diagonal(rest, axis1=1, axis2=2))
    signs[:, 0] *= np.sign(np.linalg.det(linear))
    scales = np.abs(rest).max(axis=(1, 2))
    return scales, turns * signs[:, None], rest * signs[:, :, None] / scales[:, None, None]


def _surface(scene: Scene, shape: int, distortion: Array) -> tuple[Array, Array]:
    """Returns a distorted shape's distinct points with Y up, and its non-degenerate, counter-clockwise triangles."""
    shapes = scene.shapes
    corners = shapes.geometry.positions[shapes.geometry.triangles[slice(*shapes.triangle_starts[shape:shape + 2])]]
    corners = corners[np.isfinite(corners).all(axis=(1, 2))].reshape(-1, 3) @ distortion.T
    points, numbers = np.unique(y_up(corners).round(DIGITS) + 0.0, axis=0, return_inverse=True)
    triangles = numbers.reshape(-1, 3)[:, ::-1 if np.linalg.det(distortion) < 0 else 1]
    return points, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
