"""Checks the LOD groups of an FBX file that is open in Blender, at rest and in some frames of its clips."""

import json
from collections.abc import Container, Iterator

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..blender.bulk import read_array
from ..core.arrays import Array, rows
from ..core.visibility.frusta import LENS
from ..formats.fbx.generated_lods import HEIGHTS
from ..formats.fbx.lod_groups import DETAILS
from .lod_levels import LodFault, level_fault
from .looks import family_name

FRAMES = 5  # of each clip that the importer has left playing


def group_faults(pixels: float, merged: Container[str], users: Container[str]) -> Iterator[tuple[str, LodFault]]:
    """Yields each of Drawless's LOD groups that has a fault, by name.

    `merged` names the batches that are not instanced, and `users` has the `family_name` of each group that the input
    already had.
    """
    deforming, checked = [], set()
    for group in [item for item in bpy.data.objects if HEIGHTS in item and family_name(item.name) not in users]:
        details, heights = json.loads(group.get(DETAILS, "{}")), np.array(group[HEIGHTS].split(), float)
        levels = [bpy.data.objects[name] for name in details.get("levels", ())]
        if len(levels) != len(heights) or any(item.type != "MESH" for item in levels):
            yield group.name, LodFault("is missing from its group")
            continue
        if (key := (group[HEIGHTS], str(details["rows"]), *(item.data for item in levels))) in checked:
            continue  # instances share their meshes
        checked.add(key)
        full, *simple = (_corners(item.data) for item in levels)
        # Unity switches by the share of the screen's height, and Unreal by the distance to the middle, in centimetres.
        sides = np.ptp(read_array(levels[0].data.vertices, "co", np.float32, 3), axis=0)
        distances = sides.max() / (LENS.pixel * LENS.lines * heights[heights > 0])
        thresholds = [row[4] / 100 for row in details["rows"] if row[0].startswith("Thresholds|")]
        errors = (distances - np.linalg.norm(sides) / 2) * LENS.pixel * pixels
        if len(thresholds) != len(simple) or not np.allclose(thresholds, distances[:len(simple)], 0.01, 0.01):
            yield group.name, LodFault("has a threshold that disagrees with its screen height")
        elif fault := level_fault(errors.tolist(), full, [*simple, full[:0]], is_merged=group.name in merged):
            yield group.name, fault
        elif levels[0].modifiers or levels[0].data.shape_keys:
            deforming.append((group.name, levels, errors.tolist()))
    yield from _posed_faults(deforming)


def _posed_faults(groups: list[tuple[str, list[Object], list[float]]]) -> Iterator[tuple[str, LodFault]]:
    if not groups:
        return
    spans = {tuple(action.frame_range) for action in bpy.data.actions} or {(1, 1)}
    for frame in sorted({round(each) for first, last in spans for each in np.linspace(first, last, FRAMES)}):
        bpy.context.scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for group in list(groups):
            name, levels, errors = group
            full, *simple = (_corners(item.data, item.evaluated_get(depsgraph).data) for item in levels)
            if fault := level_fault(errors, full, [*simple, full[:0]]):
                groups.remove(group)
                yield name, fault._replace(text=f"{fault.text}, in a pose")


def _corners(mesh: Mesh, posed: Mesh | None = None) -> Array:
    """Returns the (n, 3, 3) triangles that the mesh has at rest, with the points of `posed` if that is given."""
    points = read_array((posed or mesh).vertices, "co", np.float32, 3)
    return rows(points, read_array(mesh.loop_triangles, "vertices", np.intc, 3))
