"""Writes `<name>.collision.json`: each shape once, with its places and the objects that they came from.

docs/reference/file-formats.md has the format. It only gains keys, so one reader serves every release.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..core.arrays import Array, first_equal_row
from ..core.mesh.geometry import y_up
from ..core.mesh.transforms import Y_UP, decomposed
from ..model.colliders import Collider
from ..model.meshes import MeshData
from ..model.scene import Scene
from ..outputs import Outputs
from ..settings import Settings
from .level_files import COLLIDERS_SUFFIX

DIGITS = 6
# Physics engines miss or refuse triangles that are tiny before scaling, so a place scales by at most the root of this.
SCALE_RANGE = 16
MOST_REPEATED_TRIANGLES = 2000  # that a shape may cost for giving each unevenly scaled copy a shape of its own


def write_colliders(scene: Scene, settings: Settings, outputs: Outputs, fbx_scale: float) -> None:
    """Stages the file, if the level has colliders or the user asked for them. `fbx_scale` is the metres in a unit."""
    if settings.collision == "none" and not scene.colliders:
        return
    table = {"fbx_scale": fbx_scale,
             "shapes": _shapes([each for each in scene.colliders if not each.moves]),
             "moving_shapes": _shapes([each for each in scene.colliders if each.moves]),
             "sources": [_source(each) for each in {each.number: each for each in scene.colliders}.values()]}
    outputs.stage(outputs.path(COLLIDERS_SUFFIX)).write_text(json.dumps(table, separators=(",", ":")) + "\n", "utf-8")


def _source(collider: Collider) -> dict[str, Any]:
    """Describes a collider's object. Its properties are text, since Unity's JSON reader takes no unknown keys."""
    properties = json.dumps(collider.properties, separators=(",", ":")) if collider.properties else ""
    fields = {"instancer": collider.instancer, "properties": properties, "follows": collider.follows}
    return {"name": collider.name} | {name: value for name, value in fields.items() if value}


def _shapes(colliders: list[Collider]) -> list[dict[str, Any]]:
    """Lists the shapes of these colliders. Meshes with equal triangles share theirs."""
    if not colliders:
        return []
    counts = [len(each.matrices) for each in colliders]
    numbers = np.repeat([each.number for each in colliders], counts)
    matrices = np.concatenate([each.matrices for each in colliders]).astype(float)
    matrices[:, :3, :3], shears, scales = _factored(matrices[:, :3, :3])
    places = np.column_stack(decomposed(Y_UP @ matrices @ Y_UP.T)[:2])
    faces, alike = cache(_solid_faces), defaultdict[tuple[bytes, bool], list[int]](list)
    for each, (first, last) in zip(colliders, pairwise(accumulate(counts, initial=0))):
        alike[faces(each.mesh, each.passable_slots), each.is_convex] += range(first, last)

    def shapes() -> Iterator[dict[str, Any]]:
        for (data, is_convex), copies in alike.items():
            corners = np.frombuffer(data, np.float32).reshape(-1, 3, 3)
            kinds = _kinds(shears[copies], scales[copies], len(corners)) if len(copies) > 1 else np.zeros(1)
            for own in (np.compress(kinds == kind, copies) for kind in sorted(set(kinds.tolist()))):
                yield _shape(corners, shears[own[0]], scales[own], places[own]) | {
                    "sources": numbers[own].tolist()} | ({"convex": True} if is_convex else {})

    return [shape for shape in shapes() if shape["triangles"]]


def _solid_faces(mesh: MeshData, passable_slots: frozenset[int]) -> bytes:
    """Returns the corners of the triangles that collide, as bytes, so that equal meshes compare equal."""
    corners = mesh.corners
    solid = corners.triangles[~np.isin(corners.slots, list(passable_slots))] if passable_slots else corners.triangles
    return corners.points[corners.corner_points[solid]].astype(np.float32).tobytes()


def _kinds(shears: Array, scales: Array, triangles: int) -> Array:
    """Labels the copies of one mesh that can share a shape.

    No physics engine shears or mirrors a shape, so such copies get their own. So do unevenly scaled ones, which are
    slower to collide with, while that is cheap.
    """
    proportions = first_equal_row(_rounded(scales / scales.max(axis=1, keepdims=True), DIGITS - 1))
    stretches = (len(np.unique(proportions)) - 1) * triangles > MOST_REPEATED_TRIANGLES
    sizes = np.rint(np.log(scales / np.median(scales, axis=0)) / np.log(SCALE_RANGE))
    is_plain = np.abs(np.triu(shears, 1)).max(axis=(1, 2)) < 10 ** (1 - DIGITS)  # a stretch after a shear is another
    return first_equal_row(_rounded(shears, DIGITS - 1).reshape(-1, 9), sizes,
                           np.where(stretches & is_plain, -1, proportions))


def _shape(corners: Array, shear: Array, scales: Array, places: Array) -> dict[str, Any]:
    """Returns a shape at the size of its median copy, with the scale that is left for each place."""
    typical = np.sort(scales, axis=0)[len(scales) // 2]
    points, triangles = _surface(corners, shear * typical)
    rest = (scales / typical)[:, (0, 2, 1)]
    is_even = np.abs(rest / rest[:, :1] - 1).max() < 10 ** (2 - DIGITS)
    even = rest[:, 0] if is_even else np.ones(len(rest))
    return {"points": points.ravel().tolist(), "triangles": triangles.ravel().tolist(),
            "places": _rounded(np.column_stack([places, even]), DIGITS + 1).ravel().tolist()} | (
        {} if is_even else {"stretches": _rounded(rest, DIGITS).ravel().tolist()})


def _factored(linear: Array) -> tuple[Array, Array, Array]:
    """Factors each (3, 3) matrix into a rotation, a shear that may also mirror, and three positive scales."""
    turns, rest = np.linalg.qr(linear)
    signs = np.sign(np.diagonal(rest, axis1=1, axis2=2))
    signs[:, 0] *= np.sign(np.linalg.det(linear))
    scales = np.linalg.norm(linear, axis=1)
    return turns * signs[:, None], rest * signs[:, :, None] / scales[:, None], scales


def _surface(corners: Array, distortion: Array) -> tuple[Array, Array]:
    """Returns a distorted mesh's distinct points with Y up, and its non-degenerate, counter-clockwise triangles."""
    placed = y_up(corners.reshape(-1, 3) @ distortion.T)
    points, numbers = np.unique(_rounded(placed, DIGITS), axis=0, return_inverse=True)
    triangles = numbers.reshape(-1, 3)[:, ::-1 if np.linalg.det(distortion) < 0 else 1]
    return points, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def _rounded(values: Array, digits: int) -> Array:
    """Rounds the values, with no negative zero among them."""
    return values.round(digits) + 0.0
