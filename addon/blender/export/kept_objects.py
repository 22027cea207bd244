"""Carries what the steps made of kept sources over to their objects, on copies of their meshes."""

from typing import Any

import bmesh
import numpy as np
from bpy.types import Mesh, Object

from ...model.kept_meshes import finished, with_lightmap_binding
from ...model.keys import LIGHTMAP, TILE
from ...model.sources import Source
from ..bulk import read_array
from ..editing.reordering import editing
from ..properties import plain
from ..scene.instances import Part
from ..scene.level import SceneResult
from ..scene.meshes import MeshReader
from ..temporary import Changes, Generated


def update_kept_objects(read: SceneResult, changes: Changes, generated: Generated) -> None:
    firsts: dict[Object, tuple[Part, Source]] = {}
    for part, source in read.parts:
        if not source.merges:
            firsts.setdefault(part.item, (part, source))
    copies: dict[object, Mesh] = {}
    swapped = {}
    for item, (part, source) in firsts.items():
        own = {name: plain(item[name]) for name in (LIGHTMAP, TILE) if name in item}
        if (bound := with_lightmap_binding(own, source, read.level.scene)) != own:
            for name, value in own.items():
                del item[name]
                changes.callback(item.__setitem__, name, value)
            for name, value in bound.items():
                changes.add_property(item, name, value)
        if (materials := list(map(read.materials.block, source.materials))) != part.materials:
            swapped[item] = materials
        joins_slots = item in swapped and source.freedom.faces and len(set(materials)) < len(materials)
        if item.type == "MESH" and (joins_slots or _needs_other_layers(source)):
            key = item.data, source.layout, source.atlas_tiles, source.materials, source.layout.unwrapped and item
            if key not in copies:
                copies[key] = _rewritten(generated.add(item.data.copy(), item.data.name), source)
            changes.set(item, "data", copies[key])
    for item, materials in swapped.items():  # only now, since objects may share the mesh that holds their slots
        for slot, material in zip(item.material_slots, materials):
            changes.set(slot, "material", material)


def _needs_other_layers(source: Source) -> bool:
    layout, mesh = source.layout, source.mesh
    names = tuple(name for name in layout.uvs if name not in mesh.vectors)
    return bool(names != mesh.uv_names or mesh.faults or layout.unwrapped or source.atlas_tiles)


def _rewritten(mesh: Any, source: Source) -> Mesh:
    """Gives a copied mesh the source's UV layers and slots. Materials read layers by name, so they look as before."""
    _drop_invalid_points(mesh)
    layout, own = source.layout, source.mesh if source.layout.unwrapped else MeshReader().read(mesh)
    corners = finished(source, own)
    while mesh.uv_layers:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    for slot, (name, uvs) in enumerate(zip(layout.names.uvs, corners.uvs)):
        if layout.uvs[slot] in own.uv_names or (source.atlas_tiles and not slot):  # the others come from modifiers
            values = np.nan_to_num(uvs[:len(mesh.loops)], posinf=0, neginf=0)
            mesh.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", values.ravel())
    if own.render_uv in mesh.uv_layers:
        mesh.uv_layers[own.render_uv].active_render = True
    if source.atlas_tiles and layout.colours and not own.colour_names:
        white = mesh.color_attributes.new(layout.colours[0], "BYTE_COLOR", "CORNER")
        white.data.foreach_set("color", np.ones(4 * len(mesh.loops), np.float32))
        mesh.color_attributes.default_color_name = mesh.color_attributes.active_color_name = white.name
    if source.freedom.faces:
        slots = np.zeros(len(mesh.polygons), np.intc)
        slots[read_array(mesh.loop_triangle_polygons, "value", np.intc)] = corners.slots
        mesh.polygons.foreach_set("material_index", slots)
    return mesh


def _drop_invalid_points(mesh: Any) -> None:
    """Deletes vertices whose position is not a number, since exporters stop at those."""
    invalid = np.flatnonzero(~np.isfinite(read_array(mesh.vertices, "co", np.float32, 3)).all(axis=1))
    if len(invalid):
        with editing(mesh) as editable:
            editable.verts.ensure_lookup_table()
            bmesh.ops.delete(editable, geom=[editable.verts[index] for index in invalid.tolist()])
