"""Blender meshes as arrays. Meshes with equal content are held once."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from bpy.types import Mesh

from ...core.arrays import Array, rows
from ...core.mesh.streams import NORMAL, Stream, concatenated
from ...core.mesh.welding import Corners
from ...model.layers import Layout
from ...model.meshes import Loose, MeshData, drop_faulty, would_round
from ..bulk import read_array

# An attribute's type: the name of its value, the value's type, and its width.
ATTRIBUTE_VALUES: dict[str, tuple[str, type, int]] = {
    "FLOAT": ("value", np.float32, 1), "INT": ("value", np.intc, 1), "BOOLEAN": ("value", bool, 1),
    "INT8": ("value", np.int8, 1), "FLOAT2": ("vector", np.float32, 2), "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4), "BYTE_COLOR": ("color", np.float32, 4)}
BUILT_IN = re.compile(r"\.|(position|material_index|sharp_face|custom_normal|rest_position|velocity|id|crease_vert"
                      r"|bevel_weight_vert|freestyle_face|sharp_edge|uv_seam|(crease|bevel_weight|freestyle)_edge)$")


class MeshReader:
    def __init__(self) -> None:
        self._by_address: dict[int, MeshData] = {}
        self._by_outline: dict[object, list[tuple[list[Array], MeshData]]] = {}

    def read(self, mesh: Mesh) -> MeshData:
        address = mesh.as_pointer()
        if address not in self._by_address:
            self._by_address[address] = self.read_anew(mesh)
        return self._by_address[address]

    def forget_addresses(self) -> None:
        """To call once Blender may have freed the meshes that were read."""
        self._by_address.clear()

    def read_anew(self, mesh: Any) -> MeshData:
        attributes, uv_layers = dict(mesh.attributes.items()), dict(mesh.uv_layers.items())
        uv_names, colour_names = tuple(uv_layers), tuple(mesh.color_attributes.keys())
        others = frozenset(attributes).difference(uv_names, colour_names)
        names = (uv_names, colour_names, next((name for name in uv_names if uv_layers[name].active_render), ""),
                 mesh.color_attributes.default_color_name if colour_names else "", others)
        corners = _corners(mesh, attributes)
        layers = _layer_streams(uv_names, colour_names) | _further_streams(attributes, others)
        corners.streams |= {stream: _by_corner(mesh, attributes[name], corners.corner_points)
                            for stream, name in layers.items()}
        arrays = [corners.points, corners.corner_points, corners.triangles, corners.slots, *corners.streams.values()]
        own = _not_built_in(others)
        unread = frozenset(own).difference(layers.values())
        inexact = frozenset(name for name in own if name not in unread and attributes[name].data_type == "INT"
                            and would_round(read_array(attributes[name].data, "value", np.intc)))
        outline = (names, inexact, len(mesh.edges),
                   *(hash(array[::len(array) // 32 + 1].tobytes()) for array in arrays))
        similar = self._by_outline.setdefault(outline, [])
        for other_arrays, other in similar[-4:]:
            if not other.loose and all(  # the arrays do not say where loose edges run
                    mine.tobytes() == theirs.tobytes() for mine, theirs in zip(arrays, other_arrays, strict=True)):
                return other
        loose, faults = _add_loose(corners, mesh, attributes, layers), tuple(drop_faulty(corners))
        similar.append((arrays, MeshData(corners, *names, loose, faults, inexact, unread)))
        return similar[-1][1]


def _corners(mesh: Any, attributes: dict[str, Any]) -> Corners:
    def read(name: str, value: str, dtype: type, width: int = 1) -> Array:
        return read_array(attributes[name].data if name in attributes else (), value, dtype, width)

    triangles = read_array(mesh.loop_triangles, "loops", np.uintc, 3).view(np.int32)
    slots = np.zeros(len(triangles), np.int32)
    if "material_index" in attributes and len(triangles):
        faces = read_array(mesh.loop_triangle_polygons, "value", np.intc)
        slots = np.maximum(read("material_index", "value", np.intc).take(faces), 0)
    return Corners({NORMAL: read_array(mesh.corner_normals, "vector", np.float32, 3)},
                   read("position", "vector", np.float32, 3), read(".corner_vert", "value", np.intc), triangles, slots)


@lru_cache
def _layer_streams(uv_names: tuple[str, ...], colour_names: tuple[str, ...]) -> dict[Stream, str]:
    return dict(zip(Layout(uv_names, colour_names).streams, (*uv_names, *colour_names)))


@lru_cache
def _not_built_in(names: frozenset[str]) -> list[str]:
    return sorted(name for name in names if not BUILT_IN.match(name))


def _further_streams(attributes: dict[str, Any], names: frozenset[str]) -> dict[Stream, str]:
    """The user's own attributes, but for those of edges. glTF wants such names to start with `_`."""
    own = {"_" + name.removeprefix("_").upper(): name for name in _not_built_in(names)
           if attributes[name].data_type in ATTRIBUTE_VALUES and attributes[name].domain != "EDGE"}
    return {Stream(key, "plain", (0,) * ATTRIBUTE_VALUES[attributes[name].data_type][2], name): name
            for key, name in own.items()}


def _values(attribute: Any) -> Array:
    name, dtype, width = ATTRIBUTE_VALUES[attribute.data_type]
    return read_array(attribute.data, name, dtype, width).astype(np.float32, copy=False).reshape(-1, width)


def _by_corner(mesh: Any, attribute: Any, corner_points: Array) -> Array:
    values, domain = _values(attribute), attribute.domain
    if domain == "FACE":
        return values.repeat(read_array(mesh.polygons, "loop_total", np.intc), axis=0)
    return rows(values, corner_points) if domain == "POINT" else values


def _add_loose(corners: Corners, mesh: Mesh, attributes: dict[str, Any], layers: dict[Stream, str]) -> Loose | None:
    """Gives each point of the loose geometry a corner."""
    corner_edges = read_array(attributes[".corner_edge"].data if len(corners.triangles) else (), "value", np.intc)
    edges, points = _unused(corner_edges, len(mesh.edges)), _unused(corners.corner_points, len(corners.points))
    if not len(edges) and not len(points):
        return None
    edges = read_array(mesh.edges, "vertices", np.intc, 2)[edges]
    added, first = np.union1d(edges, points).astype(np.int32), len(corners.corner_points)
    own = {stream: _values(attributes[name])[added] for stream, name in layers.items()
           if attributes[name].domain == "POINT"}
    corners.streams = concatenated([corners.streams, own], [first, len(added)])
    corners.corner_points = np.append(corners.corner_points, added)
    return Loose(first + added.searchsorted(edges), first + added.searchsorted(np.setdiff1d(points, edges)))


def _unused(indices: Array, count: int) -> Array:
    unused = np.ones(count, bool)
    unused[indices] = False
    return unused.nonzero()[0]
