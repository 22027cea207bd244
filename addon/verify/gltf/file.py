"""Reads a glTF document by content: what an index points at replaces it, so that two files can be compared.

It shares no interpretation with Drawless's own reader, or it could not see what that lost.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.mesh.transforms import composed
from ...formats.gltf.document import Document, Json
from ...formats.gltf.references import INSTANCING, LODS
from ..digests import digest

TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
AT_REST = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def without(holder: Json, *names: str) -> Json:
    return {name: value for name, value in holder.items() if name not in names}


def extras(holder: Json, *ignored: str) -> Any:
    """Returns the user's extras.

    It drops Drawless's keys, and unwraps a value that was wrapped to make room for them.
    """
    own = holder.get("extras")
    if not isinstance(own, dict):
        return own
    own = {name: value for name, value in own.items() if name not in ignored and not name.startswith("drawless")}
    return own["extras"] if list(own) == ["extras"] and not isinstance(own["extras"], dict) else own or None


class GltfFile:
    def __init__(self, document: Document) -> None:
        self.document, self.json = document, document.json
        self.nodes: list[Json] = self.json.get("nodes", [])
        self.parents = {child: index for index, node in enumerate(self.nodes) for child in node.get("children", ())}
        roots = [index for index in range(len(self.nodes)) if index not in self.parents]
        self.scenes: list[Json] = self.json.get("scenes") or [{"nodes": roots}]
        self.default_scene: int = self.json.get("scene", 0)
        in_scenes = {root for scene in self.scenes for root in scene.get("nodes", ())}
        self.strays = [root for root in roots if root not in in_scenes]
        self.local = composed(*(np.reshape([node.get(path, rest) for node in self.nodes], (-1, len(rest)))
                                for path, rest in AT_REST.items()))
        self.world, self.places = self.local.copy(), dict[int, int]()  # a place is a digest of the way from the root
        for index in self.below(roots):
            if "matrix" in self.nodes[index]:
                self.local[index] = np.reshape(self.nodes[index]["matrix"], (4, 4)).T
            parent = self.parents.get(index, -1)
            self.world[index] = (self.world[parent] if parent >= 0 else TO_Z_UP) @ self.local[index]
            self.places[index] = digest([self.places.get(parent), self.local[index].tolist()])
        self.values, self.texture = cache(self._values), cache(self._texture)

    def below(self, roots: list[int]) -> Iterator[int]:
        """Yields these nodes and their descendants, parents first."""
        pending = list(dict.fromkeys(roots))[::-1]
        while pending:
            yield (index := pending.pop())
            pending += self.nodes[index].get("children", [])[::-1]

    def mesh(self, index: int) -> Json:
        """Returns a node's mesh, or an empty dict if it has none."""
        return self.json["meshes"][self.nodes[index]["mesh"]] if "mesh" in self.nodes[index] else {}

    def name(self, index: int) -> str:
        return self.nodes[index].get("name") or self.mesh(index).get("name") or f"nodes[{index}]"

    def instances(self, index: int) -> dict[str, int]:
        return self.nodes[index].get("extensions", {}).get(INSTANCING, {}).get("attributes", {})

    def _values(self, accessor: int) -> str:
        values = self.document.floats(accessor)
        return f"{values.shape} {hashlib.sha256(values.tobytes()).hexdigest()}"

    def _texture(self, index: int) -> Json:
        """Returns what decides a texture's look: its sampler, and a hash of each of its images."""
        def image(holder: Json) -> Json:
            found = self.json["images"][holder["source"]] if type(holder.get("source")) is int else None
            return holder if found is None else holder | {"source": hashlib.sha256(
                self.document.views[found["bufferView"]]).hexdigest() if "bufferView" in found else found.get("uri")}

        texture = self.json["textures"][index]
        sampler = self.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        return without(image(texture), "name", "extras") | {"sampler": without(sampler, "name"), "extensions": {
            name: image(each) for name, each in texture.get("extensions", {}).items()}}

    def material(self, index: int | None) -> tuple[Json, list[int]]:
        """Returns a material by content, and the UV sets that it reads.

        Its textures number those sets by first use, since a lightmap may move them to other slots.
        """
        sets: list[int] = []

        def resolved(name: str, value: Any) -> Any:
            if name == "extras" or not isinstance(value, dict):
                return value
            value = {key: resolved(key, value[key]) for key in sorted(value)}
            if name.endswith("Texture") and type(value.get("index")) is int:
                transform = value.get("extensions", {}).get("KHR_texture_transform", {})
                sets.append(transform.pop("texCoord", value.get("texCoord", 0)))
                value |= {"index": self.texture(value["index"]), "texCoord": sets.index(sets[-1])}
            return value

        return resolved("", {} if index is None else self.json["materials"][index]), list(dict.fromkeys(sets))

    def primitive_extensions(self, primitive: Json, material: Callable[[int], object]) -> Json:
        found = without(primitive.get("extensions", {}), LODS)  # those are checked by themselves
        if variants := found.get("KHR_materials_variants"):
            found["KHR_materials_variants"] = variants | {"mappings": [
                each | {"material": material(each["material"])} for each in variants["mappings"]]}
        return found

    def indices(self, primitive: Json) -> Array:
        if "indices" in primitive:
            return self.document.array(primitive["indices"])[:, 0].astype(np.int64)
        return np.arange(self.json["accessors"][primitive["attributes"]["POSITION"]]["count"])
