"""Reads a glTF mesh's triangles as the model's meshes."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, unit
from ...core.mesh.geometry import area_vectors
from ...core.mesh.streams import (
    NORMAL,
    POSITION,
    TANGENT,
    Stream,
    colour_stream,
    concatenated,
    filled,
    is_layer,
    uv_stream,
)
from ...core.mesh.welding import Corners
from ...model.keys import KeyMaker, MeshTraits
from ...model.layers import LayerNames
from ...model.meshes import MeshData, drop_faulty, would_round
from .document import FAN, STRIP, TRIANGLES, WIDTHS, Document, Json
from .meshes import flipped_v

INSTANCE_COLOUR = "_COLOR_0"  # which three.js multiplies the base colour by


@dataclass(frozen=True, eq=False)
class PrimitiveGroup:
    """Those primitives of a mesh that may merge with each other. Each is a material slot."""

    primitives: list[Json]
    mesh: MeshData
    vertices: Array  # (corners,) each corner's place in its primitive's accessors
    traits: MeshTraits


def layer_name(stem: str, slot: int) -> str:
    """Names a layer as Blender's importer does, since glTF only numbers its layers."""
    return f"{stem}.{slot:03}" if slot else stem


def layer_names(uvs: int, colours: int) -> LayerNames:
    return LayerNames(tuple(layer_name("UVMap", slot) for slot in range(uvs)),
                      tuple(layer_name("Color", slot) for slot in range(colours)))


def triangle_count(content: Json, primitive: Json) -> int:
    """Returns the number of triangles in a primitive, which is 0 for points and lines."""
    mode, position = primitive.get("mode", TRIANGLES), primitive["attributes"].get("POSITION")
    if position is None or mode not in (TRIANGLES, STRIP, FAN):
        return 0
    length = content["accessors"][primitive.get("indices", position)]["count"]
    return length // 3 if mode == TRIANGLES else max(length - 2, 0)


def read_groups(document: Document, mesh: Json, keys: KeyMaker, more: Iterable[Stream], *, needs_normals: bool,
                by_corner: bool) -> list[PrimitiveGroup]:
    """Reads a mesh as groups of primitives that may merge.

    Streams in `more` are filled in where the mesh lacks them. With `by_corner`, no two triangles share a corner.
    """
    alike = defaultdict(list)
    for primitive in (each for each in mesh["primitives"] if triangle_count(document.json, each)):
        traits = MeshTraits(_properties(mesh, keys), _properties(primitive, keys), frozenset(
            stream for stream in _streams(document, primitive).values() if not is_layer(stream)) - {POSITION, NORMAL},
            needs_normals or "NORMAL" in primitive["attributes"])
        alike[traits].append(primitive)
    return [_group(document, primitives, traits, more, by_corner) for traits, primitives in alike.items()]


def _properties(holder: Json, keys: KeyMaker) -> str:
    extras = holder.get("extras")
    if isinstance(extras, dict):
        extras = {name: value for name, value in extras.items() if keys.is_users(name)} or None
    return "null" if extras is None else json.dumps(extras, sort_keys=True)


def stream_of(document: Document, name: str, accessor: int) -> Stream:
    kind, _, slot = name.partition("_")
    if kind in ("TEXCOORD", "COLOR") and slot.isdecimal():
        return (uv_stream if kind == "TEXCOORD" else colour_stream)(int(slot))
    return {"POSITION": POSITION, "NORMAL": NORMAL, "TANGENT": TANGENT}.get(name) or Stream(
        name, "plain", (0,) * WIDTHS[document.json["accessors"][accessor]["type"]])


def _streams(document: Document, primitive: Json) -> dict[str, Stream]:
    """Maps attribute names to streams. Joints and weights are skipped, since skinned meshes stay in the document."""
    return {name: stream_of(document, name, accessor) for name, accessor in primitive["attributes"].items()
            if not name.startswith(("JOINTS_", "WEIGHTS_"))}


def _group(document: Document, primitives: list[Json], traits: MeshTraits, more: Iterable[Stream],
           by_corner: bool) -> PrimitiveGroup:
    tables, faces, vertices, total = [], [], [], 0
    for primitive in primitives:
        attributes, triangles = primitive["attributes"], primitive_triangles(document, primitive)
        is_flat = traits.has_normals and "NORMAL" not in attributes
        low, high = (int(triangles.min()), int(triangles.max()) + 1) if len(triangles) else (0, 0)
        chosen: Array | slice = slice(low, high)
        if by_corner or is_flat or high - low > triangles.size:  # or it uses few of a shared accessor's vertices
            chosen, triangles = triangles.ravel(), np.arange(low, low + triangles.size, dtype=np.int32).reshape(-1, 3)
        table = {stream: in_model(stream, document.floats(attributes[name], chosen))
                 for name, stream in _streams(document, primitive).items()}
        if is_flat:
            table[NORMAL] = unit(area_vectors(table[POSITION], triangles - low)).astype(np.float32).repeat(3, axis=0)
        faces.append(triangles + np.int32(total - low))
        vertices.append(np.arange(low, high, dtype=np.int32) if isinstance(chosen, slice) else chosen)
        tables.append(table)
        total += len(vertices[-1])
    lengths = list(map(len, vertices))
    streams = {stream: filled(stream, total) for stream in (NORMAL, *more)}
    streams |= concatenated(tables, lengths) if len(tables) > 1 else tables[0]
    corners = Corners(streams, streams.pop(POSITION), np.arange(total, dtype=np.int32), np.concatenate(faces),
                      np.arange(len(faces), dtype=np.int32).repeat(list(map(len, faces))))
    names = layer_names(len(corners.uvs), len(corners.colours))
    faults = tuple(drop_faulty(corners))
    data = MeshData(corners, names.uvs, names.colours, next(iter(names.uvs), ""), next(iter(names.colours), ""),
                    faults=faults, inexact_attributes=frozenset(
                        name for each in primitives for name, accessor in each["attributes"].items()
                        if name[0] == "_" and would_round(document.array(accessor))))
    return PrimitiveGroup(primitives, data, np.concatenate(vertices), traits)


def primitive_triangles(document: Document, primitive: Json) -> Array:
    length, mode = triangle_count(document.json, primitive), primitive.get("mode", TRIANGLES)
    indices = (document.array(primitive["indices"])[:, 0].astype(np.int32) if "indices" in primitive
               else np.arange(3 * length if mode == TRIANGLES else length + 2, dtype=np.int32))
    if mode == TRIANGLES:
        return indices[:3 * length].reshape(-1, 3)
    first = np.arange(length)
    a, b, c = indices[np.array([first, first + 1 + first % 2, first + 2 - first % 2] if mode == STRIP
                               else [first + 1, first + 2, 0 * first])]
    return np.stack([a, b, c], axis=1)[(a != b) & (b != c) & (c != a)]  # degenerate triangles only join strips


def in_model(stream: Stream, values: Array) -> Array:
    """Converts glTF values to the model's conventions: Z up, V up, and colours with an alpha."""
    if stream.name.startswith("TEXCOORD_"):
        return flipped_v(values)
    if stream.kind != "plain":
        values[:, 1], values[:, 2] = 0 - values[:, 2], values[:, 1].copy()
    return np.pad(values, ((0, 0), (0, 1)), constant_values=1) if values.shape[1] < len(stream.missing) else values
