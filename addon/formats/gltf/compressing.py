"""Quantizes a finished document, and encodes it as EXT_meshopt_compression. Vertices and triangles keep their order."""

from collections import defaultdict
from collections.abc import Container
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ...cache import Cache
from ...core.arrays import Array, bounds
from .document import COMPONENT_TYPES, INDEX_BUFFER, MESHOPT_EXTENSION, TRIANGLES, VERTEX_BUFFER, Document, Json
from .layering import keeping_layers
from .precision import MANTISSA, Grid, glossy_normals, grids
from .pruning import Pins, prune, unreferenced
from .references import LOD_INDICES, PRIMITIVE, QUANTIZATION, follow, places

UNORM = 0xFFFF
GLOSSY_NORMAL = "glossy NORMAL"
UNIT_VECTORS = {"NORMAL": 8, "TANGENT": 8, GLOSSY_NORMAL: 12}  # bits


class Layout(NamedTuple):
    """Accessors that agree in it share a view, which spares JSON and lets like data lie together."""

    role: str
    target: int
    mode: str
    stride: int
    filter: str = ""


def compress(document: Document, meshopt: ModuleType, batches: Container[str], cache: Cache) -> None:
    """`batches` are names of nodes whose origins mean nothing. What an unknown extension may point at stays."""
    content, pins = document.json, Pins(document.json)
    accessors = content.get("accessors", [])
    pinned = {index for index, accessor in enumerate(accessors)
              if pins.holder("accessors", index) or "extensions" in accessor or "bufferView" not in accessor
              or pins.holder("bufferViews", accessor["bufferView"])}
    steps, glossy = keeping_layers(document, grids(document, batches, pinned), cache), glossy_normals(content)
    shared = defaultdict[Layout, list[tuple[Json, Array]]](list)
    for index, role in _roles(content).items():
        role = GLOSSY_NORMAL if role == "NORMAL" and index in glossy else role
        if index not in pinned and (stored := _stored(document, index, role, steps.get(index, Grid(0)), meshopt)):
            shared[stored[0]].append((accessors[index], stored[1]))
    views = [_add_view(document, layout, members, meshopt) for layout, members in shared.items()]
    prune(document, pins, unreferenced(content))
    for view, source in views:
        view["extensions"] = {MESHOPT_EXTENSION: source}
    if views:
        document.require(MESHOPT_EXTENSION)
    if any(layout.filter == "OCTAHEDRAL" for layout in shared):
        document.require(QUANTIZATION)


def _roles(content: Json) -> dict[int, str]:
    """By accessor: an attribute's name, a mode for indices, or else what must be stored exactly."""
    uses = defaultdict(list)
    for primitive in (holder[key] for holder, key in follow(content, PRIMITIVE)):
        for name, index in primitive["attributes"].items():
            uses[index].append("TEXCOORD" if name.startswith("TEXCOORD_") else name)
        for holder, name in follow(primitive, "targets/*/*"):
            uses[holder[name]].append("_MORPH")
        if "indices" in primitive:
            is_list = primitive.get("mode", TRIANGLES) == TRIANGLES
            is_whole = content["accessors"][primitive["indices"]]["count"] % 3 == 0
            uses[primitive["indices"]].append("TRIANGLES" if is_list and is_whole else "INDICES")
    for holder, key in follow(content, LOD_INDICES):
        uses[holder[key]].append("TRIANGLES")
    others = [(holder[key], key) for holder, key in places(content, "accessors")]
    counts = np.bincount([index for index, _ in others])
    roles = {index: f"other {key}" for index, key in others if index not in uses}
    return roles | {index: names[0] for index, names in uses.items()
                    if len(set(names)) == 1 and len(names) == counts[index]}


def _stored(document: Document, index: int, role: str, grid: Grid, meshopt: ModuleType) -> tuple[Layout, Array] | None:
    """The rows to encode. It updates the accessor's description to suit them."""
    accessor, values, kind = document.json["accessors"][index], document.array(index), ""
    if role in ("TRIANGLES", "INDICES"):
        values = values.astype(np.uint16) if values.dtype == np.uint8 else values
        accessor["componentType"] = COMPONENT_TYPES[values.dtype.name]
        return Layout(role, INDEX_BUFFER, role, values.itemsize), values[:, 0]
    target = 0 if role.startswith("other") else VERTEX_BUFFER
    if not target and values[0].nbytes % 4:  # only vertices may be padded
        return None
    if values.dtype.kind == "f" and np.isfinite(values).all():
        is_fraction = values.min() >= 0 and values.max() <= 1
        steps = grid.steps(values)
        if role in UNIT_VECTORS:
            vectors, bits = np.pad(values, ((0, 0), (0, 4 - values.shape[1]))), UNIT_VECTORS[role]
            size = 1 if bits <= 8 else 2
            values, kind = meshopt.encode_filter_oct(vectors, 4 * size, bits).view(f"i{size}"), "OCTAHEDRAL"
        elif is_fraction and (role == "COLOR_0" or (role == "TEXCOORD" and (steps == 1 / (UNORM + 1)).all())):
            # Coarser UVs would be a quarter larger like this than as floats, once gzipped.
            values = np.rint(values * UNORM).astype(np.uint16)
        elif grid.step:
            values = grid.snapped(values).astype(np.float32)
            kind = "EXPONENTIAL" if (np.abs(values) < MANTISSA * steps).all() else ""
        if values.dtype.kind != "f":
            accessor |= {"componentType": COMPONENT_TYPES[values.dtype.name], "normalized": True}
        if role == "POSITION":
            accessor["min"], accessor["max"] = (side.tolist() for side in bounds(values))
        elif kind or grid.step or values.dtype.kind != "f":
            accessor.pop("min", None)
            accessor.pop("max", None)
        if kind == "EXPONENTIAL":
            values = np.rint(values / steps).astype(np.int32) & 0xFFFFFF | (np.frexp(steps)[1] - 1) << 24
    data = np.ascontiguousarray(values).view(np.uint8)
    data = np.pad(data, ((0, 0), (0, -data.shape[1] % 4)))
    return Layout(role, target, "ATTRIBUTES", data.shape[1], kind), data


def _add_view(document: Document, layout: Layout, members: list[tuple[Json, Array]],
              meshopt: ModuleType) -> tuple[Json, Json]:
    """Returns the view and its extension. Equal arrays are stored once."""
    starts, parts, count = dict[bytes, int](), [], 0
    for accessor, data in members:
        if (key := data.tobytes()) not in starts:
            starts[key], count = count, count + len(data)
            parts.append(data)
        for name in ("sparse", "byteOffset"):
            accessor.pop(name, None)
        accessor["bufferView"] = len(document.views)
        accessor |= {"byteOffset": starts[key] * layout.stride} if starts[key] else {}
    whole = np.concatenate(parts, dtype=np.uint32 if layout.target == INDEX_BUFFER else np.uint8)
    fields = {"target": layout.target} if layout.target else {}
    fields |= {"byteStride": layout.stride} if layout.target == VERTEX_BUFFER else {}
    view = document.add_view(meshopt.encode_gltf_buffer(whole, layout.mode), **fields)
    return document.json["bufferViews"][view], {"mode": layout.mode, "byteStride": layout.stride, "count": count} | (
        {"filter": layout.filter} if layout.filter else {})
