"""Reorders and triangulates a user's mesh. BMesh carries attributes, shape keys and weights along."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh

from ...core.arrays import Array
from ...core.mesh.vertex_order import FirstUse
from ..bulk import read_array

CARRIED_NORMALS = "drawless_normals"
NORMAL_TOLERANCE = 2e-3
# Modifiers that store something for each vertex or face by its number, and the attribute that says so.
NUMBERING_MODIFIERS = {
    "HOOK": "vertex_indices", "SURFACE_DEFORM": "is_bound", "MESH_DEFORM": "is_bound", "LAPLACIANDEFORM": "is_bind",
    "CORRECTIVE_SMOOTH": "is_bind", "MESH_CACHE": "filepath", "MESH_SEQUENCE_CACHE": "cache_file",
    "PARTICLE_SYSTEM": "particle_system", "MULTIRES": "total_levels"}


def fixed_orders() -> dict[Mesh, str]:
    """Maps each mesh whose order must stay to the reason."""
    reasons = {}
    for item in bpy.data.objects:
        if item.parent and item.parent_type in ("VERTEX", "VERTEX_3"):
            reasons[item.parent.data] = f"{item.name} is parented to its vertices"
        for modifier in item.modifiers:
            if modifier.type in NUMBERING_MODIFIERS and getattr(modifier, NUMBERING_MODIFIERS[modifier.type]):
                cage = modifier.target if modifier.type == "SURFACE_DEFORM" else (
                    modifier.object if modifier.type == "MESH_DEFORM" else None)
                for bound in filter(None, (item, cage)):
                    reasons[bound.data] = f"the modifier {modifier.name} of {item.name} depends on its order"
    return reasons | {mesh: "it is linked from another file" for mesh in bpy.data.meshes
                      if mesh.library or mesh.override_library}


def order_vertices(mesh: Mesh) -> None:
    """Puts the vertices in order of first use. Those of no face come last."""
    count = len(mesh.vertices)
    used, _ = FirstUse(count).renumber(read_array(mesh.loop_triangles, "vertices", np.intc, 3))
    if (used == np.arange(len(used))).all():
        return
    places = np.arange(count) + count
    places[used] = np.arange(len(used))
    ranks = places.tolist()
    with _normals_kept(mesh), editing(mesh) as editable:
        editable.verts.sort(key=lambda vertex: ranks[vertex.index])


def sort_faces(mesh: Mesh, triangle_order: Array) -> None:
    """Moves each face to where its first triangle is in `triangle_order`, which indexes `loop_triangles`."""
    faces = read_array(mesh.loop_triangle_polygons, "value", np.intc).take(triangle_order)
    ranks = np.unique(faces, return_index=True)[1].tolist()
    with _normals_kept(mesh), editing(mesh) as editable:
        editable.faces.sort(key=lambda face: ranks[face.index])


def has_only_triangles(mesh: Mesh) -> bool:
    return len(mesh.loops) == 3 * len(mesh.polygons)


def triangulate(mesh: Mesh) -> None:
    """Cuts the faces along the diagonals that Blender draws."""
    faces = read_array(mesh.loop_triangle_polygons, "value", np.intc)
    corners = read_array(mesh.loop_triangles, "loops", np.uintc, 3)[np.unique(faces, return_index=True)[1]]
    turned = np.flatnonzero(corners[:, 2] == corners[:, 0] + 3).tolist()
    with _normals_kept(mesh), editing(mesh) as editable:
        editable.faces.ensure_lookup_table()
        bmesh.ops.triangulate(editable, faces=[editable.faces[number] for number in turned],
                              quad_method="ALTERNATE", ngon_method="EAR_CLIP")
        bmesh.ops.triangulate(editable, faces=editable.faces, quad_method="FIXED", ngon_method="EAR_CLIP")


@contextmanager
def _normals_kept(mesh: Mesh) -> Iterator[None]:
    """Restores the normals after the block. Blender stores them relative to a vertex's first face, which may change."""
    before = read_array(mesh.corner_normals, "vector", np.float32, 3)
    mesh.attributes.new(CARRIED_NORMALS, "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", before.ravel())
    try:
        yield
        wanted = read_array(mesh.attributes[CARRIED_NORMALS].data, "vector", np.float32, 3)
    finally:
        mesh.attributes.remove(mesh.attributes[CARRIED_NORMALS])
    if np.abs(read_array(mesh.corner_normals, "vector", np.float32, 3) - wanted).max(initial=0) > NORMAL_TOLERANCE:
        mesh.normals_split_custom_set(wanted.tolist())
    mesh.update()


@contextmanager
def editing(mesh: Mesh) -> Iterator[Any]:
    editable = bmesh.new()
    try:
        editable.from_mesh(mesh)
        yield editable
        editable.to_mesh(mesh)
    finally:
        editable.free()
