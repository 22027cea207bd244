"""Compares the triangles of two Blender scenes one by one, which finds faults that no picture happens to show."""

import numpy as np

from ..core.arrays import Array, dot, row_hashes, run_starts
from .triangles import Triangles

UV_TOLERANCE = 0.002


def count_fault(expected: Triangles, actual: Triangles, *, culled: bool = False) -> str:
    """Describes a wrong number of triangles, or returns "".

    Importers drop faces that have no area or that repeat another, so the right count is a range.
    """
    reshaped = expected.of_object(lambda item: item.is_reshaped)
    places = row_hashes(expected.centroids, expected.object_numbers)[expected.is_sure]
    fewest = 0 if culled else len(run_starts(np.sort(places))) - 1
    if len(actual) < fewest or (len(actual) > len(expected) and not reshaped.any()):
        return f"it has {len(actual):,} triangles, not {len(expected):,}"
    return ""


def faulty_triangles(expected: Triangles, actual: Triangles, *, same_materials: bool) -> dict[str, Array]:
    """Maps each kind of fault that occurs to the triangles of `actual` that have it."""
    old, new = expected.pairs_with(actual)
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


def _changed_looks(expected: Triangles, old: Array, actual: Triangles, new: Array) -> Array:
    """Returns a mask of the pairs whose material changed by more than a file format explains."""
    known = {look.name for look in expected.looks} - {""}
    width = len(actual.looks)
    pairs, numbers = np.unique(expected.look_numbers[old] * width + actual.look_numbers[new], return_inverse=True)
    return np.array([not expected.looks[pair // width].could_become(actual.looks[pair % width], known)
                     for pair in pairs.tolist()], bool)[numbers]
