"""Holds the levels of detail in a GLB against its full meshes, as a script would draw them.

It measures a few places of each level by trying all triangles, so it finds a broken level, and not one bad triangle.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.arrays import Array, dot, first_equal_row, rows, starts_of
from ...core.lod.distances import Faces
from ...core.lod.surfaces import connected
from ...formats.gltf.document import Document, Json
from ...formats.gltf.files import read_asset
from ...formats.gltf.loading import load_gltf
from ...formats.gltf.references import LODS
from ...model.report import some

SAMPLES = 12  # each way
STRAYS = 3  # of them may be farther, since a thin piece may have vanished
LEEWAY = 2  # times the stated error, which is a measurement too
ROUNDING = 1e-4  # of the largest coordinate

Parts = dict[tuple[tuple[float, ...], tuple[float, ...]], list[list[Array]]]


def lod_faults(path: Path) -> Iterator[str]:
    content, document = read_asset(path)[0], load_gltf(path)  # loading drops the extension
    names = defaultdict(list)
    for mesh, name in {node["mesh"]: node.get("name", "") for node in content.get("nodes", ())
                       if "mesh" in node}.items():
        if fault := _mesh_fault(document, content["meshes"][mesh]):
            names[fault].append(name)
    yield from (f"a level of detail of {some(own)} {fault}" for fault, own in names.items())


def _mesh_fault(document: Document, mesh: Json) -> str | None:
    parts: Parts = defaultdict(list)  # by box and errors, for each material: each version's (n, 3, 3) corners
    for primitive in mesh["primitives"]:
        if lods := primitive.get("extensions", {}).get(LODS):
            points = document.floats(primitive["attributes"]["POSITION"])
            full, simple = (document.array(each["indices"]).reshape(-1, 3) if "indices" in each
                            else np.empty((0, 3), int) for each in (primitive, lods))
            counts = [part["triangles"] for part in lods["parts"]]
            of_full, of_simple = [each[0] for each in counts], [count for each in counts for count in each[1:]]
            if (sum(of_full), sum(of_simple)) != (len(full), len(simple)) or simple.max(initial=0) >= len(points):
                return "does not fit its indices"
            fulls, simples = (iter(np.split(rows(points, indices), starts_of(np.array(own, int))[1:-1]))
                              for indices, own in ((full, of_full), (simple, of_simple)))
            for part in lods["parts"]:
                parts[tuple(part["box"]), tuple(part["errors"])].append(
                    [next(fulls), *(next(simples) for _ in part["errors"])])
    return next(filter(None, (_part_fault(np.reshape(box, (2, 3)), errors, *map(np.concatenate, zip(*versions)))
                              for (box, errors), versions in parts.items() if errors)), None)


def _part_fault(box: Array, errors: tuple[float, ...], full: Array, *levels: Array) -> str | None:
    slack = ROUNDING * abs(box).max() + 1e-30
    if (full < box[0] - slack).any() or (full > box[1] + slack).any():
        return "has a box that is too small"
    body, whole = _largest_island(full), _faces(full)
    width = _faces(body).areas.sum() / (np.linalg.norm(np.ptp(body, axis=(0, 1))) + slack)
    for number, (error, level) in enumerate(zip(errors, levels)):
        reach = LEEWAY * error + slack
        if width > LEEWAY * reach and (not len(level) or (_nearest(body, _faces(level))[0] > reach).sum() > STRAYS):
            return "lacks more than its error allows"
        if len(level):
            distances, cosines = _nearest(level, whole)
            if (distances > reach).sum() > STRAYS:
                return "is farther from the full mesh than its error"
            if not number and width > reach and (cosines < 0).all():
                return "is inside out"
    return None


def _faces(corners: Array) -> Faces:
    return Faces(*corners.astype(float).transpose(1, 2, 0))


def _largest_island(corners: Array) -> Array:
    """Smaller ones may vanish, however far they are from the rest."""
    points = first_equal_row(corners.reshape(-1, 3)).reshape(-1, 3)
    islands = connected(points, points.size).take(points[:, 0])
    largest: Array = corners[islands == np.bincount(islands, _faces(corners).areas).argmax()]
    return largest


def _nearest(corners: Array, faces: Faces) -> tuple[Array, Array]:
    """From places spread evenly over some triangles: the distance, and the best cosine of the faces that are there."""
    own = _faces(corners)
    chosen = own.areas.cumsum().searchsorted((np.arange(SAMPLES) + 0.5) / SAMPLES * own.areas.sum())
    squares = faces.squares(np.arange(len(faces.areas)), rows(corners, chosen).mean(axis=1).T[..., None])
    least = squares.min(axis=1, keepdims=True)
    cosines = dot(own.normals.T[chosen, None], faces.normals.T)
    return np.sqrt(least[:, 0]), np.where(squares <= 1.01 * least + 1e-12, cosines, -1).max(axis=1)
