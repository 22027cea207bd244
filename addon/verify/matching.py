"""Compares two sets of triangles one by one, so that faults show which no view happens to see."""

import numpy as np

from ..core.arrays import Array, dot, row_hashes, run_starts
from .triangles import Triangles

CELL = 64  # in units of precision
GRID_SHIFTS = (0.11, 0.43, 0.79)  # uneven, since levels are built on grids too
UV_TOLERANCE = 0.002


def count_problem(expected: Triangles, actual: Triangles, *, culled: bool = False) -> str:
    """Importers drop faces that have no area or that repeat another, so the right count is a range."""
    reshaped = expected.of_object(lambda item: item.is_reshaped)
    places = row_hashes(expected.centroids, expected.object_numbers)[expected.is_sure]
    fewest = 0 if culled else len(run_starts(np.sort(places))) - 1
    if len(actual) < fewest or (len(actual) > len(expected) and not reshaped.any()):
        return f"it has {len(actual):,} triangles, not {len(expected):,}"
    return ""


def faulty_triangles(expected: Triangles, actual: Triangles, *, same_materials: bool) -> dict[str, Array]:
    """For each kind of fault that occurs, the triangles of `actual` that have it."""
    old, new = twins(expected, actual)
    turned = dot(expected.fronts[old], actual.fronts[new]) < 0
    faults = {"flipped winding": turned,
              "flipped normals": (dot(expected.normals[old], actual.normals[new]) < -0.5) & ~turned}
    if same_materials:
        faults["another material"] = _changed_looks(expected, old, actual, new)
        textured = (expected.with_look(lambda look: look.texture_size)[old]
                    & actual.with_look(lambda look: look.texture_size)[new])
        tolerance = UV_TOLERANCE * np.maximum(1, abs(expected.uvs[old]))
        moved = (abs(expected.uvs[old] - actual.uvs[new]) > tolerance).any(axis=1)
        faults["other UVs under a texture"] = textured & moved
    return {fault: new[found] for fault, found in faults.items() if found.any()}


def twins(expected: Triangles, actual: Triangles) -> tuple[Array, Array]:
    """Indices of the pairs that are surely one triangle: it lies well inside a grid cell, and no other does."""
    precision = expected.precision
    sound = expected.is_sound & ~expected.of_object(lambda item: item.moves)
    partners = np.full(len(actual), -1)
    for shift in GRID_SHIFTS if len(expected) else ():
        cells, within = np.divmod(expected.centroids / (CELL * precision) + shift, 1)
        hashes = row_hashes(cells)
        order = hashes.argsort()
        starts = run_starts(hashes.take(order))
        firsts = order.take(starts[:-1])
        keys, is_inside = hashes.take(firsts), (abs(within - 0.5) < 0.5 - 2 / CELL).all(axis=1)
        usable = (np.diff(starts) == 1) & (sound & is_inside).take(firsts)
        single = np.flatnonzero(partners < 0)
        wanted = row_hashes(np.floor(actual.centroids[single] / (CELL * precision) + shift))
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        partners[single] = np.where((keys[places] == wanted) & usable[places], firsts[places], -1)
    new = np.flatnonzero((partners >= 0) & ~actual.of_object(lambda item: item.moves))
    old = partners[new]
    gaps = np.sort(expected.corners[old], axis=1) - np.sort(actual.corners[new], axis=1)
    same = (abs(gaps) <= precision).all(axis=(1, 2))
    return old[same], new[same]


def _changed_looks(expected: Triangles, old: Array, actual: Triangles, new: Array) -> Array:
    known = {look.name for look in expected.looks} - {""}
    width = len(actual.looks)
    pairs, numbers = np.unique(expected.look_numbers[old] * width + actual.look_numbers[new], return_inverse=True)
    return np.array([not expected.looks[pair // width].could_become(actual.looks[pair % width], known)
                     for pair in pairs.tolist()], bool)[numbers]
