"""Removes what a glTF document no longer uses, and leaves all that an extension may point at where it is."""

import copy
import re
from collections import defaultdict
from typing import Any

from .document import COMPONENT_TYPES, Document, Json
from .references import INSTANCING, KNOWN_EXTENSIONS, places

JSON_POINTER = re.compile(r"/(\w+)/(\d+)")
# What fills a place in a list that must stay taken. A mesh or an image is filled in with one that stays.
FILLERS: dict[str, Json] = {"nodes": {}, "materials": {}, "textures": {}, "samplers": {}, "bufferViews": {},
                            "accessors": {"componentType": COMPONENT_TYPES["float32"], "count": 1, "type": "SCALAR"}}
KNOWN_OR_NONE = {*KNOWN_EXTENSIONS, ""}
PRUNED = ("nodes", "meshes", "materials", "textures", "samplers", "images", "accessors", "bufferViews")


class Pins:
    """What is referred to other than in the ways of `REFERENCES`."""

    def __init__(self, content: Json) -> None:
        self.pointed: dict[str, dict[int, str]] = defaultdict(dict)  # by list and index: the extension with a pointer
        self.numbers: dict[int, str] = {}  # any whole number in an unknown extension may be an index into any list
        self.files: dict[str, str] = {}  # by URI: the unknown extension that names it
        self._search(content, "")

    def holder(self, kind: str, index: int) -> str:
        """The extension that may refer to an item, if any."""
        return self.pointed[kind].get(index) or self.numbers.get(index, "")

    def _search(self, value: Any, extension: str) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                if key == "extensions" and isinstance(inner, dict) and extension in KNOWN_OR_NONE:
                    for name, payload in inner.items():
                        self._search(payload, name)
                elif key == "uri" and isinstance(inner, str) and extension not in KNOWN_OR_NONE and ":" not in inner:
                    self.files[inner] = extension
                elif key != "extras" and (extension or isinstance(inner, dict | list)):
                    self._search(inner, extension)
        elif isinstance(value, list):
            for inner in value if extension or (value and isinstance(value[0], dict)) else ():
                self._search(inner, extension)
        elif isinstance(value, str) and (pointer := JSON_POINTER.match(value)):
            self.pointed[pointer[1]][int(pointer[2])] = extension
        elif type(value) is int and value >= 0 and extension not in KNOWN_OR_NONE:
            self.numbers[value] = extension


def unreferenced(content: Json) -> dict[str, set[int]]:
    """The items that nothing uses. If they came like that, they are the user's, and stay."""
    return {kind: set(range(len(content.get(kind, ())))) - _referenced(content, kind)
            for kind in PRUNED if kind not in ("accessors", "bufferViews")}


def prune(document: Document, pins: Pins, spared: dict[str, set[int]]) -> None:
    """Copies of an item may share their inner tables, so each place is renumbered once."""
    content = document.json
    for kind in (kind for kind in PRUNED if content.get(kind)):
        items = content[kind]
        pinned = {index for index in (*pins.pointed[kind], *pins.numbers) if index < len(items)}
        free = iter(sorted((_referenced(content, kind) | spared.get(kind, set())) - pinned))
        order = [index if index in pinned else next(free, None) for index in range(max(pinned, default=-1) + 1)]
        order += free
        numbers = {old: new for new, old in enumerate(order)}
        for holder, key in {(id(holder), key): (holder, key) for holder, key in places(content, kind)}.values():
            holder[key] = numbers[holder[key]]
        content[kind] = [copy.deepcopy(FILLERS.get(kind, items[max(pinned)])) if old is None else items[old]
                         for old in order]
        if kind == "bufferViews":
            document.views = [memoryview(bytes(4)) if old is None else document.views[old] for old in order]
    if not any(INSTANCING in node.get("extensions", ()) for node in content.get("nodes", ())):
        for name in ("extensionsUsed", "extensionsRequired"):
            content[name] = [each for each in content.get(name, ()) if each != INSTANCING]


def _referenced(content: Json, kind: str) -> set[int]:
    return {holder[key] for holder, key in places(content, kind)}


def graft(document: Document, other: Document) -> int:
    """Moves the materials of another document into this one. Returns by how much their indices grow."""
    offsets = {kind: len(document.json.get(kind, ())) for kind in PRUNED[2:]}
    for kind, offset in offsets.items():
        for holder, key in places(other.json, kind):
            holder[key] += offset
        document.json.setdefault(kind, []).extend(other.json.get(kind, ()))
    document.views += other.views
    for name in ("extensionsUsed", "extensionsRequired"):
        document.json[name] = list(dict.fromkeys((*document.json.get(name, ()), *other.json.get(name, ()))))
    return offsets["materials"]
