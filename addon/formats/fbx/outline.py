"""Reads what Blender's importers drop of an FBX file: visibility, LOD groups, and the names and spans of takes.

It reads text and binary files of versions 6 and 7, and none of their geometry.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .file import BINARY_MARK, FbxFile, Record, decode_values
from .lod_groups import LOD_GROUP
from .takes import TICKS_PER_SECOND

NEW_TICKS_PER_SECOND = 141_120_000  # a file from 2020 or later may ask for these
NEEDED = {"FBXHeaderExtension", "OtherFlags", "TCDefinition", "Objects", "Model", "NodeAttribute", "AnimationStack",
          "AnimationLayer", "AnimationCurveNode", "AnimationCurve", "KeyTime", "KeyValueFloat", "Properties70", "P",
          "Properties60", "Property", "Connections", "C", "Connect", "Takes", "Take", "LocalTime"}
# A record's name, its values with those on further lines, and whether children follow; or the end of the children.
STATEMENT = re.compile(r'^[ \t]*(?:(\w+):((?:"[^"]*"|[^"{}\n]+|(?<=,)\n|\n(?=[ \t]*,))*+)(\{)?|\})', re.MULTILINE)
TEXT_VALUE = re.compile(r'"([^"]*)"|(?<![\w*])(-?\d+(\.\d*)?([eE][-+]?\d+)?)')


class Take(NamedTuple):
    name: str
    layers: list[str]
    span: tuple[float, float] | None  # seconds


@dataclass(eq=False)
class Model:
    name: str
    is_visible: bool  # by itself
    inherits_visibility: bool
    parent: "Model | None" = None
    children: list["Model"] = field(default_factory=list)
    lod_rows: list[list[Any]] | None = None  # the properties of a LOD group
    switches: dict[str, list[tuple[float, bool]]] = field(default_factory=dict)  # by take: keys of its visibility


class Outline(NamedTuple):
    models: list[Model]  # depth first
    takes: list[Take]


class _Element(NamedTuple):
    kind: str
    values: list[Any]
    children: list["_Element"]

    def all(self, *path: str) -> list["_Element"]:
        found = [child for child in self.children if child.kind == path[0]]
        return [inner for child in found for inner in child.all(*path[1:])] if path[1:] else found

    @property
    def name(self) -> str:
        """The name without its class, which a binary file puts after it and a text file before it."""
        name, is_binary, _ = str(self.values[-2]).partition("\0\1")
        return name if is_binary else name.split("::", 1)[-1]

    @property
    def rows(self) -> list[list[Any]]:
        return [row.values for row in (*self.all("Properties70", "P"), *self.all("Properties60", "Property"))]

    def get(self, name: str, default: Any) -> Any:
        return next((row[-1] for row in self.rows if row[0] == name), default)


def read_outline(path: Path) -> Outline:
    data = path.read_bytes()
    root = _of_binary(FbxFile(data).root) if data.startswith(BINARY_MARK) else _of_text(data.decode(errors="replace"))
    is_new = any(each.values == [0] for each in root.all("FBXHeaderExtension", "OtherFlags", "TCDefinition"))
    ticks = NEW_TICKS_PER_SECOND if is_new else TICKS_PER_SECOND
    elements = {each.values[0]: each for objects in root.all("Objects") for each in objects.children}
    linked = defaultdict(list)  # by an id, the kind of its parts, and the property that they are attached to
    for link in (link.values for links in root.all("Connections") for link in links.children):
        if link[1] in elements and len(link) > 2:
            linked[link[2], elements[link[1]].kind, *link[3:]].append(link[1])
    spans = {take.values[0]: time.values for take in root.all("Takes", "Take") for time in take.all("LocalTime")}
    stacks, take_of = root.all("Objects", "AnimationStack"), dict[int, str]()
    layers = {name: list[str]() for name in spans if not stacks}  # version 6 has none
    for stack in stacks:
        own = linked[stack.values[0], "AnimationLayer"]
        layers[stack.name] = [elements[layer].name for layer in own]
        take_of |= {group: stack.name for layer in own for group in linked[layer, "AnimationCurveNode"]}
        if (span := [stack.get("LocalStart", 0), stack.get("LocalStop", 0)]) != [0, 0]:
            spans[stack.name] = span

    models = {number: Model(each.name, bool(each.get("Visibility", 1)), bool(each.get("Visibility Inheritance", 1)))
              for number, each in elements.items() if each.kind == "Model"}
    for number, model in models.items():
        model.children = [models[child] for child in linked[number, "Model"]]
        for child in model.children:
            child.parent = model
        for each in (elements[number], *map(elements.__getitem__, linked[number, "NodeAttribute"])):
            if each.values[-1] == LOD_GROUP:
                model.lod_rows = [row.values for row in each.all("Properties70", "P") if each.kind != "Model"]
        for group in filter(take_of.__contains__, linked[number, "AnimationCurveNode", "Visibility"]):
            for curve in map(elements.__getitem__, linked[group, "AnimationCurve", "d|Visibility"]):
                times, values = (curve.all(name)[0].values for name in ("KeyTime", "KeyValueFloat"))
                model.switches[take_of[group]] = [(time / ticks, bool(value)) for time, value in zip(times, values)]
    takes = [Take(name, own, (start / ticks, stop / ticks) if stop > start else None)
             for name, own in layers.items() for start, stop in [spans.get(name, (0, 0))]]
    return Outline(_depth_first([model for model in models.values() if not model.parent]), takes)


def _depth_first(roots: list[Model]) -> list[Model]:
    ordered, pending = dict[Model, None](), roots[::-1]
    while pending:
        if (model := pending.pop()) not in ordered:
            ordered[model] = None
            pending += model.children[::-1]
    return list(ordered)


def _of_binary(record: Record) -> _Element:
    return _Element(record.name.decode(), decode_values(record),
                    [_of_binary(child) for child in record.children if child.name.decode("latin-1") in NEEDED])


def _of_text(text: str) -> _Element:
    open_ones = [_Element("", [], [])]
    for kind, values, opens in (found.groups() for found in STATEMENT.finditer(text.replace("\r", ""))):
        if not kind:
            del open_ones[max(len(open_ones) - 1, 1):]
            continue
        element = _Element(kind, [], [])
        if kind in NEEDED:
            open_ones[-1].children.append(element)
        holder = open_ones[-1] if kind == "a" else element  # `a` has the values of its parent, an array
        if holder.kind in NEEDED:
            holder.values.extend(
                (float if fraction or exponent else int)(number) if number else quoted.replace("&quot;", '"')
                for quoted, number, fraction, exponent in TEXT_VALUE.findall(values))
        if opens:
            open_ones.append(element)
    return open_ones[0]
