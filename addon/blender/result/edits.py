"""Tells whether the user changed a result scene, by checksums that it got when it was built.

A change to a kept object or to one of the source's materials does not count: the source has it too.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

from ...model.keys import KEEP, as_json
from ..bulk import read_array
from ..membership import scene_members
from ..properties import LIGHT_LINKS, RENDER_SETTINGS, detached, plain
from ..result_record import BATCHES, MADE, RECORD, SET_ASIDE, SHARED, listed
from ..scene.meshes import ATTRIBUTE_VALUES

SHAPES = "shapes"  # in the record: two numbers for each batch
LAYOUT = "layout"  # and one for all the rest

NORMALS_TOLERANCE = 0.01
NODE_LAYOUT = {"select", "location", "location_absolute", "width", "height", "hide"}


def stamp(result: Scene, *, edited: bool) -> None:
    result[RECORD][SHAPES] = [_shape(batch) for batch in listed(result, BATCHES)]
    result[RECORD][LAYOUT] = -1 if edited else _layout(result)


@contextmanager
def not_an_edit(result: Scene | None) -> Iterator[None]:
    """Renews the checksums after Drawless's own changes to a result. What the user changed before still counts."""
    if result is None:
        yield
        return
    record = result[RECORD]
    reshaped, rearranged = set(reshaped_batches(result)), record[LAYOUT] != _layout(result)
    yield
    record[SHAPES] = [_shape(batch) if batch and batch not in reshaped else [-1.0, 0.0] for batch in record[BATCHES]]
    record[LAYOUT] = -1 if rearranged else _layout(result)


def is_edited(result: Scene) -> bool:
    return result[RECORD][LAYOUT] != _layout(result) or has_additions(result) or bool(reshaped_batches(result))


def has_additions(result: Scene) -> bool:
    set_aside = [item for collection in listed(result, SET_ASIDE) if collection.hide_render
                 for item in collection.objects]
    return bool(result.background_set
                or set(result.objects).difference(listed(result, MADE), listed(result, SHARED), set_aside))


def reshaped_batches(result: Scene) -> list[Object]:
    """Returns the batches whose mesh was edited or that got a modifier."""
    present = set(result.objects)
    return [batch for batch, shape in zip(result[RECORD][BATCHES], result[RECORD][SHAPES], strict=True)
            if batch in present and not np.allclose(_shape(batch), shape, rtol=0, atol=NORMALS_TOLERANCE)]


def _shape(batch: Object) -> list[float]:
    """Returns a checksum of a batch's mesh, and a weighted sum of its normals.

    Blender's versions store 16-bit custom normals differently, so those can only be compared with a tolerance.
    """
    mesh = batch.data
    attributes = sorted((each for each in mesh.attributes
                         if (each.name[0] != "." or each.name == ".corner_vert") and each.data_type != "INT16_2D"),
                        key=lambda attribute: attribute.name)
    total = _checksum([len(batch.modifiers), len(mesh.polygons), bool(mesh.shape_keys),
                       [attribute.name for attribute in attributes]])
    for attribute in attributes:
        if attribute.data_type in ATTRIBUTE_VALUES:
            total = zlib.crc32(read_array(attribute.data, *ATTRIBUTE_VALUES[attribute.data_type]).data, total)
    if any(attribute.name == "custom_normal" for attribute in attributes):
        return [float(total), 0.0]
    normals = read_array(mesh.corner_normals, "vector", np.float32, 3).ravel()
    return [float(total), float((normals * (1 + np.arange(len(normals)) % 7 / 7)).sum())]


def _layout(result: Scene) -> int:
    made = listed(result, MADE)
    members = [scene_members(layer) for layer in result.view_layers]
    places = [[(where := layer.get(item)) and (where.renders, where.holdout, where.indirect_only,
                                               [holder.name for holder in where.collections])
               for item in (*made, *listed(result, SHARED))] for layer in members]
    scene = [result.camera, result.world, result.frame_start, result.frame_end, result.render.fps,
             result.unit_settings.scale_length, [(marker.name, marker.frame) for marker in result.timeline_markers],
             _properties(result)]
    states = [as_json(detached(list(_state(block)))) for block in made]
    return _checksum([places, as_json(detached(scene)), states]) >> 1  # Blender's integers are signed


def _state(block: Any) -> Iterator[object]:
    yield block.name, _properties(block), bool(getattr(block, "animation_data", None))
    match block.id_type:
        case "OBJECT":
            yield [tuple(row) for row in block.matrix_basis], block.parent, block.data, block.instance_collection
            yield block.hide_render, len(block.constraints), bool(block.rigid_body), block.get(KEEP)
            yield [slot.material for slot in block.material_slots], [getattr(block, name) for name in RENDER_SETTINGS]
            yield [getattr(block.light_linking, name) for name in LIGHT_LINKS]
        case "COLLECTION":
            yield len(block.objects), block.get(KEEP)
        case "MATERIAL":
            yield block.use_backface_culling, block.surface_render_method, tuple(block.diffuse_color)
            yield from _nodes(block.node_tree) if block.node_tree else ()
        case "NODETREE":
            yield from _nodes(block)
        case "IMAGE":
            # Save As changes the rest of the path.
            yield block.is_dirty, bpy.path.basename(block.filepath)
            yield block.packed_file and zlib.crc32(block.packed_file.data)


def _nodes(tree: Any) -> Iterator[object]:
    for node in tree.nodes:
        yield [_value(getattr(node, each.identifier)) for each in node.bl_rna.properties
               if not each.is_readonly and each.identifier not in NODE_LAYOUT and not each.identifier.startswith("bl_")]
        yield [_value(getattr(socket, "default_value", None)) for socket in (*node.inputs, *node.outputs)]
    yield sorted((link.from_node.name, link.from_socket.identifier, link.to_node.name, link.to_socket.identifier)
                 for link in tree.links)


def _value(value: Any) -> object:
    if isinstance(value, str | int | float | ID):
        return value
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, set) else None


def _properties(block: ID) -> dict[str, object]:
    """Returns the custom properties without groups, which Blender and add-ons make as soon as a panel is drawn."""
    values = {name: plain(value) for name, value in block.items() if not name.startswith("drawless")}
    return {name: value for name, value in values.items() if not isinstance(value, dict)}


def _checksum(value: object) -> int:
    return zlib.crc32(ascii(value).encode())
