"""Turns Drawless's levels of detail into LOD groups: `Door` becomes a group of `Door_LOD0`, `Door_LOD1` and so on.

An engine switches a whole mesh, so the parts of a batch are combined. FBX cannot share vertices between meshes.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, bounds, rows, stable_order
from ...core.lod.chains import Chain, combined
from ...core.mesh.streams import gathered
from ...core.mesh.vertex_order import FirstUse
from ...core.mesh.welding import Corners
from ...core.visibility.frusta import LENS
from ...model.batches import Batch
from ...model.engine_names import named_for_engines
from ...model.kept_meshes import KeptMesh
from ...model.keys import ENGINE_PROPERTIES
from ...model.lods import with_corners
from ...model.nodes import Deformation, Node
from ...model.report import some
from ...model.stages import Batched
from .lod_groups import as_properties

HEIGHTS = "drawless_lod_heights"  # for Unity: the share of the screen's height below which each level gives way
BUDGET = 0.8  # the triangles of all simpler levels, as a share of the full mesh's
MOST_LEVELS = 8  # in both engines

Shown = dict[Node, KeptMesh | Batch | None]


class Grouped(NamedTuple):
    shown: Shown  # a group shows nothing itself
    levels: dict[Node, list[Node]]  # of each group
    properties: dict[Node, dict[str, str]]  # that make it one
    warnings: list[str]


def grouped(level: Batched, shown: Shown, pixels: float) -> Grouped:
    """Makes a LOD group of each node that has LODs and can be one.

    A group's children are all levels, so a parent cannot. Nor can a node that is hidden, switched or named for an
    engine, since engines look for those on the mesh itself.
    """
    fixed = {*(node.parent for node in shown), *named_for_engines(dict.fromkeys(level.scene.nodes, "")),
             *(channel.node for clip in level.scene.clips for channel in clip.channels if channel.path == "visible")}
    found = Grouped(dict(shown), {}, {}, [])
    versions: dict[object, tuple[list[Any], list[float]]] = {}
    ungrouped = []
    for node, mesh in shown.items():
        if mesh and mesh not in versions:
            versions[mesh] = _versions(mesh)
        meshes, errors = versions[mesh] if mesh else ([], [])
        if len(meshes) > 1 and (node in fixed or not node.visible):
            ungrouped.append(node.name)
        elif len(meshes) > 1:
            key = {name: value for name, value in node.properties.items() if name in ENGINE_PROPERTIES}
            found.levels[node] = levels = [Node(f"{node.name}_LOD{number}", node, properties=key, skins=node.skins)
                                           for number in range(len(meshes))]
            for child, each in zip(levels, meshes):
                child.mesh = node.mesh and replace(each.origin, source=node.mesh.source)
            found.shown.update({node: None} | dict(zip(levels, meshes)))
            points = meshes[0].corners.points if isinstance(mesh, KeptMesh) else meshes[0].geometry.positions
            found.properties[node] = _switching(levels, errors, np.ptp(bounds(points), axis=0), pixels)
    if ungrouped:
        found.warnings.append(f"{some(ungrouped)} has no LODs in the FBX file, where a LOD group can have no other "
                              "children, be hidden or be named for an engine.")
    return found


def _switching(levels: list[Node], errors: list[float], sides: Array, pixels: float) -> dict[str, str]:
    """Returns a group's properties with its thresholds. Engines measure to a mesh's middle, so its radius is added."""
    per_error = 1 / (LENS.pixel * pixels)
    distances = [error * per_error + float(np.linalg.norm(sides)) / 2 for error in errors]
    heights = [sides.max() / (LENS.pixel * LENS.lines * distance) for distance in distances]
    thresholds = [[f"Thresholds|Level{number}", "Distance", "", "", round(100 * distance, 2), "cm"]
                  for number, distance in enumerate(distances[:len(levels) - 1])]
    return as_properties([each.name for each in levels], thresholds) | {
        HEIGHTS: " ".join(f"{height:.6g}" for height in [*heights, 0][:len(levels)])}


def _versions(mesh: KeptMesh | Batch) -> tuple[list[Any], list[float]]:
    """Returns the mesh and its simpler versions, and their errors. One more error may say where it vanishes."""
    parts: tuple[Chain, ...] = mesh.lods if isinstance(mesh, Batch) else (mesh.lods,) if mesh.lods else ()
    lods = combined(parts, BUDGET * sum(len(part.triangles) for part in parts)).lods[:MOST_LEVELS - 1] if parts else []
    return [mesh, *(_batch(mesh, lod.corners) if isinstance(mesh, Batch) else _kept(mesh, lod.corners, number)
                    for number, lod in enumerate(lods, 1) if len(lod.corners))], [lod.error for lod in lods]


def _batch(batch: Batch, corners: Array) -> Batch:
    geometry = with_corners(batch.geometry, corners)
    used, triangles = FirstUse(len(geometry.positions)).renumber(geometry.triangles)
    return replace(batch, geometry=geometry.with_vertices(used, triangles, geometry.materials))


def _kept(mesh: KeptMesh, places: Array, number: int) -> KeptMesh:
    """Returns one LOD of a kept mesh, with only the points that it uses and their weights and morphs."""
    old, deformation = mesh.corners, mesh.origin.deformation
    corners, slots = old.triangles.ravel().take(places.ravel()), old.slots.take(places[:, 0] // 3)
    points, corner_points = np.unique(old.corner_points.take(corners), return_inverse=True)
    if deformation:
        numbers = np.full(len(old.points), -1)
        numbers[points] = np.arange(len(points))
        deformation = Deformation(
            deformation.rest,
            tuple(replace(morph, offsets=rows(morph.offsets, points), normals=rows(morph.normals, corners))
                  for morph in deformation.morphs),
            tuple((numbers[moved][stays], joints[stays], weights[stays])
                  for moved, joints, weights in deformation.influences for stays in [numbers[moved] >= 0]))
    new = Corners(gathered(old.streams, corners), rows(old.points, points), corner_points,
                  np.arange(len(corners)).reshape(-1, 3), slots)
    origin = replace(mesh.origin, name=f"{mesh.origin.name}_LOD{number}", deformation=deformation)
    return replace(mesh, origin=origin, corners=new, order=stable_order(slots), loose=None, lods=None)
