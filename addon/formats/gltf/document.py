"""A glTF document in memory: its JSON, and the bytes of each buffer view."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, bounds
from ...errors import DrawlessError

COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
DTYPES = {code: name for name, code in COMPONENT_TYPES.items()}
WIDTHS = {name: width for width, name in TYPES.items()} | {"MAT2": 4, "MAT3": 9}
SIZES = {code: np.dtype(name).itemsize for code, name in DTYPES.items()}
VERTEX_BUFFER, INDEX_BUFFER = 34962, 34963
POINTS, LINES, LOOP, LINE_STRIP, TRIANGLES, STRIP, FAN = range(7)  # a primitive's modes
MESHOPT_EXTENSION = "EXT_meshopt_compression"

ALL = slice(None)

Json = dict[str, Any]


def element_size(accessor: Json) -> int:
    return SIZES[accessor["componentType"]] * WIDTHS[accessor["type"]]


@dataclass
class Document:
    json: Json = field(default_factory=lambda: {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{}]})
    views: list[memoryview] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the file that it was loaded from
    files: set[Path] = field(default_factory=set)  # the others that that file names
    gpu_bytes: int | None = None  # what that file's buffers took on the GPU as it stored them

    @staticmethod
    def of_glb(data: bytes) -> "Document":
        start = 28 + int.from_bytes(data[12:16], "little")
        content, binary = json.loads(data[20:start - 8]), memoryview(data)[start:]
        return Document(content, [binary[view.get("byteOffset", 0):][:view["byteLength"]]
                                  for view in content.get("bufferViews", ())])

    def copy(self) -> "Document":
        """It shares the bytes of the views."""
        return Document(json.loads(json.dumps(self.json)), list(self.views))

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def use(self, extension: str) -> None:
        if extension not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(extension)

    def require(self, extension: str) -> None:
        for listing in ("extensionsUsed", "extensionsRequired"):
            self.json[listing] = list(dict.fromkeys((*self.json.get(listing, ()), extension)))

    def add_view(self, data: Any, **more: object) -> int:
        self.views.append(memoryview(data).cast("B"))
        return self.add("bufferViews", more)

    def add_accessor(self, values: Array, target: int | None = VERTEX_BUFFER, *, bounded: bool = False,
                     may_be_sparse: bool = False, **more: object) -> int:
        """`values` is (count,) or (count, width)."""
        values = np.ascontiguousarray(values)
        if bounded:
            more["min"], more["max"] = (corner.tolist() for corner in bounds(values.reshape(len(values), -1)))
        if may_be_sparse and len(used := np.flatnonzero(values.any(axis=1))) < len(values) / 2:
            used = used if len(used) else np.zeros(1, int)
            more["sparse"] = {"count": len(used), "values": {"bufferView": self.add_view(values[used])}, "indices": {
                "bufferView": self.add_view(used.astype(np.uint32)), "componentType": COMPONENT_TYPES["uint32"]}}
        else:
            more["bufferView"] = self.add_view(values, **({"target": target} if target else {}))
        return self.add("accessors", {"componentType": COMPONENT_TYPES[values.dtype.name], "count": len(values),
                                      "type": TYPES[values[0].size], **more})

    def add_indices(self, indices: Array, vertex_count: int) -> int:
        dtype = np.uint16 if vertex_count <= 0xFFFF else np.uint32
        return self.add_accessor(indices.ravel().astype(dtype), INDEX_BUFFER)

    def store(self, accessor: Json, values: Array, target: int = VERTEX_BUFFER) -> None:
        """Gives an accessor these (count, width) values, in a new view. Vertices are padded to four bytes."""
        data = np.ascontiguousarray(values).view(np.uint8)
        padding = -data.shape[1] % 4 if target == VERTEX_BUFFER else 0
        view = (self.add_view(np.pad(data, ((0, 0), (0, padding))), target=target, byteStride=data.shape[1] + padding)
                if padding else self.add_view(data, target=target))
        accessor.pop("byteOffset", None)
        accessor |= {"bufferView": view, "componentType": COMPONENT_TYPES[values.dtype.name], "count": len(values)}

    def array(self, index: int) -> Array:
        """An accessor's (count, width) values as they are stored. The array may be read-only."""
        accessor = self.json["accessors"][index]
        values = self._stored(accessor, accessor["componentType"], accessor["count"], WIDTHS[accessor["type"]])
        if sparse := accessor.get("sparse"):
            values = values.copy()
            indices = self.sparse_indices(sparse)
            values[indices] = self._stored(sparse["values"], accessor["componentType"], len(indices), values.shape[1])
        return values

    def floats(self, index: int, rows: Array | slice = ALL) -> Array:
        """An accessor's (count, width) values as float32: from 0 or -1 to 1, if it is normalized."""
        values = self.array(index)[rows]
        if self.json["accessors"][index].get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1).astype(np.float32)
        return values.astype(np.float32)

    def sparse_indices(self, sparse: Json) -> Array:
        return self._stored(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)[:, 0]

    def spans(self, accessor: Json) -> list[tuple[Json, int, int]]:
        """For each part of an accessor that has a view: the part, and where its bytes start and end in the view."""
        size, found = element_size(accessor), []
        parts = [(accessor, accessor["count"], size)] * ("bufferView" in accessor)
        if sparse := accessor.get("sparse"):
            parts += [(sparse["values"], sparse["count"], size),
                      (sparse["indices"], sparse["count"], SIZES[sparse["indices"]["componentType"]])]
        for part, count, size in parts:
            start, view = part.get("byteOffset", 0), self.json["bufferViews"][part["bufferView"]]
            found.append((part, start, start + (count - 1) * view.get("byteStride", size) + size))
        return found

    def _stored(self, holder: Json, component_type: int, length: int, width: int) -> Array:
        dtype = np.dtype(DTYPES[component_type])
        if "bufferView" not in holder:
            return np.zeros((length, width), dtype)
        stride = self.json["bufferViews"][holder["bufferView"]].get("byteStride", width * dtype.itemsize)
        return np.ndarray((length, width), dtype, self.views[holder["bufferView"]], holder.get("byteOffset", 0),
                          (stride, dtype.itemsize))

    def write(self, path: Path) -> None:
        blocks: list[bytes | memoryview] = []
        size = decoded = 0
        for view, data in zip(self.json.get("bufferViews", ()), self.views, strict=True):
            source = view.get("extensions", {}).get(MESHOPT_EXTENSION, view)
            source |= {"buffer": 0, "byteOffset": size, "byteLength": len(data)}
            if source is not view:  # the view itself lies in a buffer that has no bytes
                view |= {"buffer": 1, "byteOffset": decoded, "byteLength": source["count"] * source["byteStride"]}
                decoded += view["byteLength"] + -view["byteLength"] % 4
            blocks += [data, bytes(-len(data) % 4)]
            size += len(data) + len(blocks[-1])
        self.json["buffers"] = [(self.json.get("buffers") or [{}])[0] | {"byteLength": size}] if size else []
        if decoded:
            self.add("buffers", {"byteLength": decoded, "extensions": {MESHOPT_EXTENSION: {"fallback": True}}})
        for holder in (self.json, *self.json.get("scenes", ())):
            for name in [name for name, value in holder.items() if value == []]:  # glTF forbids empty lists
                del holder[name]
        text = json.dumps(self.json, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        total = 20 + len(text) + (8 + size if size else 0)
        if total >= 2**32:
            raise DrawlessError("The level is too large for a GLB file, which holds 4 GB.")
        with path.open("wb") as file:
            file.write(struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON") + text)
            if size:
                file.writelines([struct.pack("<I4s", size, b"BIN\0"), *blocks])


def extras_of(holder: Json) -> Json:
    """Empty if they are no table, which glTF allows."""
    return extras if isinstance(extras := holder.get("extras"), dict) else {}


def add_extras(holder: Json, **more: object) -> None:
    """Extras that are no table move into one, under `extras`."""
    own = holder.get("extras", {})
    holder["extras"] = (own if isinstance(own, dict) else {"extras": own}) | more
