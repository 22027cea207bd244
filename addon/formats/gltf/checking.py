"""Checks a document's accessors against their views, and against the meshes, skins and clips that use them."""

import math
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import bounds
from .document import DTYPES, INDEX_BUFFER, WIDTHS, Document, Json, element_size
from .faults import fault
from .references import INSTANCING, PRIMITIVE, follow

_ANY, _FLOAT = tuple(DTYPES.values()), ("float32",)
_UNSIGNED = ("uint8", "uint16", "uint32")
_FRACTION = ("float32", "uint8", "uint16", "int8", "int16")
# By semantic: the types and the component types that it may have.
_ATTRIBUTES = {
    "POSITION": (("VEC3",), _FLOAT), "NORMAL": (("VEC3",), _FLOAT), "TANGENT": (("VEC4",), _FLOAT),
    "TEXCOORD_": (("VEC2",), _FRACTION), "COLOR_": (("VEC3", "VEC4"), _FRACTION),
    "JOINTS_": (("VEC4",), _UNSIGNED), "WEIGHTS_": (("VEC4",), _FRACTION)}
_TARGETS = _ATTRIBUTES | {"TANGENT": (("VEC3",), _FLOAT)}
_TRANSFORMS = {"TRANSLATION": (("VEC3",), _ANY), "ROTATION": (("VEC4",), _ANY), "SCALE": (("VEC3",), _ANY)}
_CORNERS = (1, 2, 2, 2, 3, 3, 3)  # that each mode needs at least
_LISTS = (1, 4)  # the modes in which lines and triangles share no corners


def check_accessors(document: Document) -> None:
    """After this, each can be read."""
    content = document.json
    for accessor in content.get("accessors", ()):
        for part, _, end in document.spans(accessor):
            if end > (size := len(document.views[view := part["bufferView"]])):
                raise fault(content, part, None, f"ends at byte {end:,} of bufferViews[{view}], which has {size:,}")
            if part is accessor and content["bufferViews"][view].get("byteStride", 256) < element_size(accessor):
                raise fault(content, part, None, f"has elements wider than the byteStride of bufferViews[{view}]")
        sparse = accessor.get("sparse")
        if sparse and (largest := document.sparse_indices(sparse).max()) >= accessor["count"]:
            raise fault(content, sparse, "indices", f"holds {largest}, and there are {accessor['count']} elements")


def check_uses(document: Document) -> None:
    """Also sets each `min` and `max` right, and drops corners that complete no line or triangle, as viewers do."""
    content, uses = document.json, _Uses(document)
    for mesh in content.get("meshes", ()):
        uses.mesh(mesh)
    for skin in content.get("skins", ()):
        uses.skin(skin)
    for node in content.get("nodes", ()):
        uses.node(node)
    for animation in content.get("animations", ()):
        uses.animation(animation)
    needed = {holder[key] for holder, key in follow(
        content, f"{PRIMITIVE}/attributes/POSITION", f"{PRIMITIVE}/targets/*/POSITION",
        "animations/*/samplers/*/input")}
    for index, accessor in enumerate(content.get("accessors", ())):
        if index in needed or "min" in accessor or "max" in accessor:
            for name, corner in zip(("min", "max"), uses.bounds(index)):
                if not math.isfinite(sum(corner)) or accessor["type"] in ("MAT2", "MAT3"):
                    accessor.pop(name, None)
                else:
                    accessor[name] = corner


class _Uses:
    def __init__(self, document: Document) -> None:
        self._document, self._content = document, document.json
        self.bounds, self._joints_needed = cache(self._bounds), cache(self._count_joints)

    def mesh(self, mesh: Json) -> None:
        for primitive in mesh["primitives"]:
            count = self._attributes(primitive, "attributes", _ATTRIBUTES)
            if "POSITION" in primitive["attributes"]:
                self._finite(primitive["attributes"], "POSITION")
            for number, target in enumerate(targets := primitive.get("targets", ())):
                if target:
                    self._attributes(targets, number, _TARGETS, count)
                if "POSITION" in target:
                    self._finite(target, "POSITION")
            if len(targets) != _morphs(mesh):
                raise fault(self._content, primitive, "targets", f"must be {_morphs(mesh)}, as in the first primitive")
            self._corners(primitive, count)
            self._fill_gaps(primitive["attributes"], count)
        self._weights(mesh, mesh)

    def skin(self, skin: Json) -> None:
        if not skin["joints"]:
            raise fault(self._content, skin, "joints", "is empty")
        if "inverseBindMatrices" in skin:
            if self._typed(skin, "inverseBindMatrices", ("MAT4",), _FLOAT) < len(skin["joints"]):
                raise fault(self._content, skin, "inverseBindMatrices", "has fewer matrices than there are joints")
            self._finite(skin, "inverseBindMatrices")

    def node(self, node: Json) -> None:
        if instancing := node.get("extensions", {}).get(INSTANCING):
            self._attributes(instancing, "attributes", _TRANSFORMS)
            for name in [name for name in _TRANSFORMS if name in instancing["attributes"]]:
                self._finite(instancing["attributes"], name)
        if "mesh" in node:
            self._weights(node, self._content["meshes"][node["mesh"]])
            if "skin" in node:
                joints, needed = self._content["skins"][node["skin"]]["joints"], self._joints_needed(node["mesh"])
                if len(joints) < needed:
                    raise fault(self._content, node, "skin", f"has {len(joints)} joints, and the mesh needs {needed}")

    def animation(self, animation: Json) -> None:
        for sampler in animation["samplers"]:
            self._typed(sampler, "input", ("SCALAR",), _FLOAT)
            self._finite(sampler, "input")
        for channel in animation["channels"]:
            sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
            needed = self._content["accessors"][sampler["input"]]["count"]
            needed *= 3 if sampler.get("interpolation") == "CUBICSPLINE" else 1
            if kinds := _TRANSFORMS.get(target["path"].upper()):
                count = self._typed(sampler, "output", *kinds)
            elif target["path"] == "weights" and "mesh" in (node := self._node_of(target)):
                count = self._typed(sampler, "output", ("SCALAR",), _ANY)
                needed = needed * _morphs(self._content["meshes"][node["mesh"]]) or count
            else:
                continue
            if count != needed:
                raise fault(self._content, sampler, "output", f"has {count} values, and its keys need {needed}")

    def _node_of(self, target: Json) -> Json:
        return self._content["nodes"][target["node"]] if "node" in target else {}

    def _attributes(self, holder: Any, key: str | int, kinds: Json, count: int = 0) -> int:
        """Returns the count that they share."""
        if not (attributes := holder[key]):
            raise fault(self._content, holder, key, "is empty")
        for name in attributes:
            own = self._typed(attributes, name, *kinds.get(name.rstrip("0123456789"), (WIDTHS, _ANY)))
            if own != (count := count or own):
                raise fault(self._content, attributes, name, f"has {own} elements, and other attributes have {count}")
        return count

    def _corners(self, primitive: Json, vertices: int) -> None:
        count, mode = vertices, primitive.get("mode", 4)
        if "indices" in primitive:
            count = self._typed(primitive, "indices", ("SCALAR",), _UNSIGNED)
            if (largest := self.bounds(primitive["indices"])[1][0]) >= vertices:
                raise fault(self._content, primitive, "indices", f"holds {largest}, and there are {vertices} vertices")
        if count < _CORNERS[mode]:
            raise fault(self._content, primitive, None, f"has {count} corners, too few for its mode")
        if mode in _LISTS and (spare := count % _CORNERS[mode]):
            indices = self._document.array(primitive["indices"]) if "indices" in primitive else np.arange(count)
            primitive["indices"] = self._document.add_accessor(indices[:-spare].astype(np.uint32), INDEX_BUFFER)

    def _fill_gaps(self, attributes: Json, count: int) -> None:
        """Sets must be numbered from 0, but gltfpack leaves out a white COLOR_0 before a COLOR_1."""
        for prefix, neutral in (("COLOR_", np.full(4, 255, np.uint8)), ("TEXCOORD_", np.zeros(2, np.float32))):
            last = max((slot for slot in range(1, 8) if f"{prefix}{slot}" in attributes), default=0)
            for name in [name for slot in range(last) if (name := f"{prefix}{slot}") not in attributes]:
                attributes[name] = self._document.add_accessor(np.tile(neutral, (count, 1)),
                                                               normalized=prefix == "COLOR_")

    def _weights(self, holder: Json, mesh: Json) -> None:
        if not (morphs := _morphs(mesh)):
            holder.pop("weights", None)
        elif "weights" in holder and len(holder["weights"]) != morphs:
            raise fault(self._content, holder, "weights", f"must be {morphs} numbers, one for each morph target")

    def _typed(self, holder: Json, key: str, types: Collection[str], dtypes: Collection[str]) -> int:
        """Returns the accessor's count."""
        accessor = self._content["accessors"][holder[key]]
        for own, allowed in ((accessor["type"], types), (DTYPES[accessor["componentType"]], dtypes)):
            if own not in allowed:
                raise fault(self._content, holder, key, f"is {own}, and must be {' or '.join(allowed)}")
        return accessor["count"]

    def _finite(self, holder: Json, key: str) -> None:
        low, high = self.bounds(holder[key])
        if not math.isfinite(sum(low) + sum(high)):
            raise fault(self._content, holder, key, "holds a number that is not finite")

    def _bounds(self, index: int) -> list[list[Any]]:
        return [corner.tolist() for corner in bounds(self._document.array(index))]

    def _count_joints(self, mesh: int) -> int:
        """A joint without weight may be any number."""
        needed, read = 0, self._document.array
        for attributes in (primitive["attributes"] for primitive in self._content["meshes"][mesh]["primitives"]):
            for name in [name for name in attributes if name.rstrip("0123456789") == "JOINTS_"]:
                if (weights := name.replace("JOINTS", "WEIGHTS")) not in attributes:
                    raise fault(self._content, attributes, weights, "is missing")
                needed = max(needed, int(read(attributes[name])[read(attributes[weights]) != 0].max(initial=0)) + 1)
        return needed


def _morphs(mesh: Json) -> int:
    return len(mesh["primitives"][0].get("targets", ())) if mesh["primitives"] else 0
