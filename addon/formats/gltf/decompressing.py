"""Decodes meshopt and Draco data, and undoes quantization, so that all vertex data is core glTF."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...libraries import library
from .document import COMPONENT_TYPES, DTYPES, INDEX_BUFFER, POINTS, TRIANGLES, VERTEX_BUFFER, WIDTHS, Document, Json
from .faults import fault
from .limits import MAX_UNSTORED_BYTES, check_size
from .references import DRACO, PRIMITIVE, follow

_FILTER_STRIDES = {"OCTAHEDRAL": (4, 8), "QUATERNION": (8,), "COLOR": (4, 8)}


def decode_meshopt(content: Json, source: Json, data: memoryview) -> memoryview:
    """The library asserts what it is given, so that is checked first."""
    count, stride, mode, kind = source["count"], source["byteStride"], source["mode"], source.get("filter", "NONE")
    if stride not in (_FILTER_STRIDES.get(kind, range(4, 257, 4)) if mode == "ATTRIBUTES" else (2, 4)):
        raise fault(content, source, "byteStride", f"is {stride}, which does not suit the mode and the filter")
    if mode == "TRIANGLES" and count % 3:
        raise fault(content, source, "count", f"is {count}, which makes no whole triangles")
    decode = library("meshopt").decode_gltf_buffer
    try:
        return memoryview(decode(bytes(data), count, stride, mode, kind)).cast("B")
    except (ValueError, RuntimeError) as error:
        raise fault(content, source, None, "cannot be decoded: its data is damaged") from error


def decode_draco(document: Document) -> set[int]:
    """Returns the views that held compressed data."""
    content, views = document.json, set()
    origins: dict[int, tuple[int, int | None]] = {}  # of the accessors filled so far: a view and an attribute in it
    decode = lru_cache(1)(lambda view: library("DracoPy").decode(bytes(document.views[view])))

    def fill(holder: Json, key: str, origin: tuple[int, int | None], values: Array, target: int) -> None:
        if origins.get(holder[key]) == origin:
            return
        if holder[key] in origins:  # primitives that differ share its description
            holder[key] = document.add("accessors", dict(content["accessors"][holder[key]]))
        origins[holder[key]] = origin
        document.store(content["accessors"][holder[key]], values, target)

    for primitive in (holder[key] for holder, key in follow(content, PRIMITIVE)):
        if not (source := primitive.get("extensions", {}).get(DRACO)):
            continue
        views.add(view := source["bufferView"])
        check_size(f"Decoded, bufferViews[{view}]", _draco_size(document.views[view]), MAX_UNSTORED_BYTES)
        damaged = library("DracoPy").FileTypeException, ValueError, RuntimeError, MemoryError, IndexError
        try:
            mesh = decode(view)
        except damaged as error:
            raise fault(content, source, None, "cannot be decoded: its data is damaged") from error
        for name, values in _attributes(content, primitive, mesh).items():
            fill(primitive["attributes"], name, (view, source["attributes"][name]), values, VERTEX_BUFFER)
        if primitive.get("mode") != POINTS:
            if not len(faces := np.asarray(getattr(mesh, "faces", ()))):
                raise fault(content, source, None, "holds no triangles")
            if "indices" not in primitive:
                primitive["indices"] = document.add("accessors", {"type": "SCALAR", "componentType": 5123})
            dtype = np.dtype(DTYPES[content["accessors"][primitive["indices"]]["componentType"]])
            fits = dtype.kind == "u" and faces.max() < np.iinfo(dtype).max
            content["accessors"][primitive["indices"]]["type"] = "SCALAR"
            fill(primitive, "indices", (view, None), faces.reshape(-1, 1).astype(dtype if fits else "u4"), INDEX_BUFFER)
            if "mode" in primitive:
                primitive["mode"] = TRIANGLES  # Draco gives a list, also for a strip
    return views


def _draco_size(data: memoryview) -> int:
    """Of the positions and triangles that a Draco 2.2 mesh declares by itself. 0 if metadata comes before them."""
    number = rb"([\x80-\xff]{0,4}[\0-\x7f])"  # seven bits a byte, the lowest first
    header = re.match(rb"DRACO\x02\x02\x01(?:\0\0\0|\x01\0\0[\0-\x02])" + number * 2, data)
    return 12 * sum((byte & 127) << 7 * place for count in (header.groups() if header else ())
                    for place, byte in enumerate(bytes(count)))


def _attributes(content: Json, primitive: Json, mesh: Any) -> dict[str, Array]:
    ids, found = primitive["extensions"][DRACO]["attributes"], {}
    for name in [name for name in ids if name in primitive["attributes"]]:
        accessor = content["accessors"][primitive["attributes"][name]]
        values = (mesh.get_attribute_by_unique_id(ids[name]) or {}).get("data")
        if values is None or not len(values) or values.shape[1:] != (WIDTHS[accessor["type"]],):
            raise fault(content, ids, name, f"names no {accessor['type']} in the Draco data")
        found[name] = _as_declared(values, accessor)
    weights = {name: values for name, values in found.items() if name.startswith("WEIGHTS_")}
    if weights and all(values.dtype.kind == "f" for values in weights.values()):  # Draco rounds each by itself
        sums = np.hstack(list(weights.values())).sum(axis=1, keepdims=True)
        found |= {name: values / np.where(sums, sums, 1) for name, values in weights.items()}
    return found


def _as_declared(values: Array, accessor: Json) -> Array:
    dtype = np.dtype(DTYPES[accessor["componentType"]])
    if values.dtype.kind == "f" and dtype.kind != "f":
        limits = np.iinfo(dtype)
        scale = limits.max if accessor.get("normalized") else 1
        values = np.rint(np.nan_to_num(values).astype(float) * scale).clip(limits.min, limits.max)
    return values.astype(dtype, copy=False)


def dequantize(document: Document) -> None:
    """Attributes that core glTF allows only as floats become floats. The nodes' transforms still scale them."""
    content = document.json
    for path, is_target in ((f"{PRIMITIVE}/attributes/*", False), (f"{PRIMITIVE}/targets/*/*", True)):
        for holder, name in follow(content, path):
            accessor = content["accessors"][holder[name]]
            if accessor["componentType"] == COMPONENT_TYPES["float32"]:
                continue
            is_core_uv = accessor.get("normalized") and (is_target or DTYPES[accessor["componentType"]][0] == "u")
            if name in ("POSITION", "NORMAL", "TANGENT") or (name.startswith("TEXCOORD_") and not is_core_uv):
                values = document.floats(holder[name])
                if name in ("NORMAL", "TANGENT") and not is_target:  # few bits miss unit length, which floats must have
                    lengths = np.sqrt(np.einsum("ij,ij->i", values[:, :3], values[:, :3]))
                    values[:, :3] /= np.where(lengths, lengths, 1)[:, None]
                for field in ("normalized", "sparse"):
                    accessor.pop(field, None)
                document.store(accessor, values)
