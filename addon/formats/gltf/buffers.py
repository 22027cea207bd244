"""Fills a document's views from its buffers, and empties those that must not reach an output."""

from functools import cache
from pathlib import Path

import numpy as np

from ...errors import DrawlessError
from .decompressing import decode_meshopt
from .document import Document, Json
from .faults import fault
from .files import Unreadable, is_data, label, read_uri
from .references import KNOWN_EXTENSIONS, MESHOPT, places

BLANK = memoryview(bytes(4))  # a view cannot be empty
BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf")


def source_of(view: Json) -> Json:
    """What says where a view's bytes are: its meshopt extension, or else itself."""
    return next((view["extensions"][name] for name in MESHOPT if name in view.get("extensions", ())), view)


def read_views(content: Json, binary: memoryview | None, folder: Path) -> list[memoryview]:
    """Buffers that no view needs, such as meshopt's fallback, are not read."""
    sources, ends = [source_of(view) for view in content.get("bufferViews", ())], dict[int, int]()
    for source in sources:
        ends[source["buffer"]] = max(ends.get(source["buffer"], 0), source.get("byteOffset", 0) + source["byteLength"])

    @cache
    def read(index: int) -> memoryview:
        buffer = content["buffers"][index]
        if "uri" not in buffer:
            if index or binary is None:
                raise fault(content, buffer, None, "has no URI and no binary chunk: the file is damaged or cut short")
            return binary
        try:
            return read_uri(buffer["uri"], folder, ends[index])
        except Unreadable as cause:
            raise DrawlessError(f"{label('buffers', index, buffer)} {cause}.") from cause

    views = []
    for view, source in zip(content.get("bufferViews", ()), sources):
        index, start = source["buffer"], source.get("byteOffset", 0)
        data = read(index)[start:start + source["byteLength"]]
        if not data or len(data) <= source["byteLength"] - 4:  # less may be padding that was left out
            name, end = label("buffers", index, content["buffers"][index]), start + source["byteLength"]
            raise fault(content, source, None, f"ends at byte {end:,}, and {name} is cut short at {len(read(index)):,}")
        if view.get("byteStride") == 0:
            del view["byteStride"]
        views.append(data if source is view else decode_meshopt(content, source, data))
    return views


def outside_views(content: Json) -> dict[int, str]:
    """The views that are ranges of other files, each with its URI."""
    return {index: uri for index, view in enumerate(content.get("bufferViews", ()))
            if source_of(view) is view and not is_data(uri := content["buffers"][view["buffer"]].get("uri", "data:"))}


def used_views(content: Json) -> set[int]:
    return {holder[key] for holder, key in places(content, "bufferViews")}


def clear_unused(document: Document, replaced: set[int], outside: dict[int, str]) -> None:
    """Blanks what loading has replaced, and the bytes of other files that no accessor or image covers.

    A URI may lead to any file. What an unknown extension could need stays, if its file is named as a buffer.
    """
    content = document.json
    if not KNOWN_EXTENSIONS.issuperset(content.get("extensionsUsed", ())):
        outside = {index: uri for index, uri in outside.items() if not uri.lower().endswith(BUFFER_SUFFIXES)}
    spans: dict[int, list[tuple[int, int]]] = {index: [] for index in (*replaced, *outside)}
    for image in content.get("images", ()):
        spans.pop(image["bufferView"], None)
    for accessor in content.get("accessors", ()):
        for holder, start, end in document.spans(accessor):
            spans.get(holder["bufferView"], []).append((start, end))
    for index, used in spans.items():
        if not used:
            document.views[index] = BLANK
            content["bufferViews"][index].pop("byteStride", None)
        elif index in outside and used != [(0, len(document.views[index]))]:
            document.views[index] = _only(document.views[index], sorted(used))


def _only(data: memoryview, spans: list[tuple[int, int]]) -> memoryview:
    ends = np.maximum.accumulate([0, *(end for _, end in spans)]).tolist()
    data = data[:ends[-1] + -ends[-1] % 4]
    if gaps := [(end, start) for end, (start, _) in zip(ends, spans) if start - end >= 4]:
        data = memoryview(bytearray(data))
        for first, last in gaps:
            data[first:last] = bytes(last - first)
    return data
