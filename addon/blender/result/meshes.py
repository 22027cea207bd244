"""Builds Blender meshes from arrays. Each GPU vertex is one vertex, so that counts and orders show as they are."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh

from ...core.arrays import rows
from ...core.mesh.geometry import Geometry, used_in_order
from ...model.layers import LayerNames
from ...model.meshes import MeshData
from ..compat import set_point_normals
from ..scene.meshes import ATTRIBUTE_VALUES


def build_mesh(name: str, geometry: Geometry, materials: Sequence[Material | None], layer_names: LayerNames) -> Mesh:
    """Builds a batch's mesh. `geometry.materials` are indices into `materials`."""
    mesh: Any = bpy.data.meshes.new(name)
    corners = geometry.triangles.ravel()
    mesh.vertices.add(len(geometry.positions))
    mesh.loops.add(len(corners))
    mesh.polygons.add(len(geometry.triangles))
    mesh.attributes["position"].data.foreach_set("vector", geometry.positions.ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", corners.astype(np.intc))
    mesh.polygons.foreach_set("loop_start", np.arange(0, len(corners), 3, dtype=np.uintc))
    mesh.update(calc_edges=True)

    used, slots = used_in_order(geometry.materials)
    if any(materials[number] for number in used):
        for number in used:
            mesh.materials.append(materials[number])
    if len(used) > 1:
        mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", slots.astype(np.intc))
    for layer, uv in zip(layer_names.uvs, geometry.uvs):
        mesh.attributes.new(layer, "FLOAT2", "CORNER").data.foreach_set("vector", rows(uv, corners).ravel())
    if geometry.uvs and layer_names.uvs:
        mesh.uv_layers.active = mesh.uv_layers[0]
        mesh.uv_layers[0].active_render = True
    for layer, colour in zip(layer_names.colours, geometry.colours):
        mesh.attributes.new(layer, "FLOAT_COLOR", "POINT").data.foreach_set("color", colour.ravel())
    if geometry.colours and layer_names.colours:
        mesh.color_attributes.default_color_name = mesh.color_attributes.active_color_name = layer_names.colours[0]
    for stream, values in geometry.streams.items():
        if stream.name[0] == "_":
            kind = ("FLOAT", "FLOAT2", "FLOAT_VECTOR", "FLOAT_COLOR")[len(stream.missing) - 1]
            attribute = mesh.attributes.new(stream.label or stream.name, kind, "POINT")
            attribute.data.foreach_set(ATTRIBUTE_VALUES[kind][0], values.ravel())
    set_point_normals(mesh, geometry.normals)
    built: Mesh = mesh
    return built


def build_loose_mesh(name: str, data: MeshData, material: Material | None) -> Mesh:
    """Builds a mesh of loose edges and points. `data` has no faces, and one corner for each point."""
    assert data.loose
    mesh: Mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(data.corners.points.tolist(), data.loose.edges.tolist(), [])
    if material:
        mesh.materials.append(material)
    for layer, colour in zip(data.colour_names, data.corners.colours):
        attribute: Any = mesh.attributes.new(layer, "FLOAT_COLOR", "POINT")
        attribute.data.foreach_set("color", colour.ravel())
    return mesh
