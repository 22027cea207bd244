"""Compares two glTF files apart from their faces: the nodes that must stay, the clips and the top-level data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ...formats.gltf.document import Json, extras_of
from ...formats.gltf.references import FILES, INSTANCING, KNOWN_EXTENSIONS, LIGHTS, LOD_ERROR, WALK
from ...formats.level_files import SIDE_FILES
from ...model.keys import ENGINE_PROPERTIES, KEEP, LIGHTMAP, TILE, KeyMaker, matches
from ...model.report import Report, some
from ...settings import Settings
from ...settings.engines import Support
from ..digests import digest
from .file import GltfFile, extras, without

BY_CONTENT = ("asset", "scene", "scenes", "nodes", "meshes", "materials", "textures", "samplers", "images", "accessors",
              "bufferViews", "buffers", "animations", "skins", "extensionsUsed", "extensionsRequired")
POINTER = re.compile(r"/(nodes|materials|meshes)/(\d+)")


def file_faults(source: GltfFile, output: GltfFile) -> Iterator[str]:
    before, after = _about(source), _about(output)
    if changed := [name for name in before | after if before.get(name) != after.get(name)]:
        yield f"the file differs in its {some(changed)}"
    used = {each.get("material") for mesh in source.json.get("meshes", ()) for each in mesh["primitives"]}
    present = {digest(output.material(index)[0]) for index in range(len(output.json.get("materials", ())))}
    if lost := [each.get("name", f"materials[{index}]") for index, each in enumerate(source.json.get("materials", ()))
                if index not in used and digest(source.material(index)[0]) not in present]:
        yield f"the material {some(lost)} is missing or changed"
    if moved := [f"{kind}[{index}]" for kind, index in sorted(set(_targets(source.json, False)))
                 if index < len(source.json.get(kind, ()))
                 and _item(source, kind, index) != _item(output, kind, index)]:
        yield f"{some(moved)}, which an extension may point at, is no longer in its place"


def _about(file: GltfFile) -> Json:
    asset = file.json["asset"]
    about = without(file.json, *BY_CONTENT, "extensions") | {
        "asset": asset | {"extras": extras(asset, *SIDE_FILES, LOD_ERROR, WALK)}, "default scene": file.default_scene,
        "scenes": [without(scene, "nodes") for scene in file.scenes]}
    about |= {f"extension {name}": value for name, value in file.json.get("extensions", {}).items() if name != FILES}
    return {name: value for name, value in about.items() if value != []}


def _targets(value: Any, is_unknown: bool) -> Iterator[tuple[str, int]]:
    """Yields the kind and index of each item that a pointer names, or that a number in an unknown extension might."""
    if isinstance(value, dict):
        for name, inner in without(value, "extras").items():
            if name == "extensions" and isinstance(inner, dict):
                for extension, payload in inner.items():
                    yield from _targets(payload, is_unknown or extension not in KNOWN_EXTENSIONS)
            elif name == "pointer" and (pointer := POINTER.match(str(inner))):
                yield pointer[1], int(pointer[2])
            elif is_unknown or isinstance(inner, dict | list):
                yield from _targets(inner, is_unknown)
    elif isinstance(value, list):
        for inner in value if is_unknown or (value and isinstance(value[0], dict)) else ():
            yield from _targets(inner, is_unknown)
    elif is_unknown and type(value) is int and value >= 0:
        yield from ((kind, value) for kind in ("nodes", "meshes", "materials", "textures", "accessors"))


def _item(file: GltfFile, kind: str, index: int) -> object:
    if index >= len(file.json.get(kind, ())):
        return None
    readers: dict[str, Any] = {"nodes": file.places.get, "materials": file.material, "textures": file.texture,
                               "accessors": file.values, "meshes": lambda at: file.json[kind][at].get("name", "")}
    return readers[kind](index)


def clip_faults(source: GltfFile, output: GltfFile) -> Iterator[str]:
    """Describes clips that are missing or have other keys. `node_faults` checks which node each channel moves."""
    found = defaultdict(list)
    for clip in output.json.get("animations", ()):
        found[clip.get("name")].append(clip)
    for number, clip in enumerate(source.json.get("animations", ())):
        name = clip.get("name") or f"animations[{number}]"
        if not found[clip.get("name")]:
            yield f"the clip {name} is missing"
            continue
        other = found[clip.get("name")].pop(0)
        if (length := _length(source, clip)) != (actual := _length(output, other)):
            yield f"the clip {name} lasts {actual:.4g} s, not {length:.4g} s"
        elif _clip(source, clip) != _clip(output, other):
            yield f"the clip {name} has other keys or properties"


def _length(file: GltfFile, clip: Json) -> float:
    return max(float(file.document.floats(each["input"]).max()) for each in clip["samplers"])


def _clip(file: GltfFile, clip: Json) -> Json:
    return without(clip, "samplers") | {"channels": sorted(_channel(file, clip, each) for each in clip["channels"])}


def _channel(file: GltfFile, clip: Json, channel: Json) -> int:
    sampler = clip["samplers"][channel["sampler"]]
    return digest(channel | {"target": without(channel["target"], "node"), "sampler": {"interpolation": "LINEAR"} | (
        sampler | {end: file.values(sampler[end]) for end in ("input", "output")})})


def node_faults(source: GltfFile, output: GltfFile, report: Report, settings: Settings) -> Iterator[str]:
    """Describes each needed node that has no equal of its own in the output, under the same transforms."""
    needed = _needed(source, report, settings)
    before, after = _Aspects(source, settings), _Aspects(output, settings)
    twins, faults = defaultdict(list), defaultdict(list)
    for index in reversed(range(len(output.nodes))):
        twins[digest(after.of(index)), output.nodes[index].get("name")].append(index)
    renamed = defaultdict(list)  # the lightmap table needs distinct names
    for (content, name), indices in twins.items():
        if extras_of(output.nodes[indices[0]]).keys() & {LIGHTMAP, TILE}:
            renamed[content].append((name, indices))
    named = {node.get("name"): index for index, node in enumerate(output.nodes)}
    for index in needed:
        aspects, name = before.of(index), source.nodes[index].get("name")
        found = twins[digest(aspects), name] or next((indices for other, indices in renamed[digest(aspects)]
                                                      if indices and (other or "").startswith(name or "")), [])
        if found:
            found.pop()
        elif name and name in named and (changed := [each for each, value in after.of(named[name]).items()
                                                     if value != aspects[each]]):
            faults[f"differs in its {' and '.join(changed)}"].append(name)
        else:
            faults["is missing"].append(source.name(index))
    yield from (f"{some(names)} {fault}" for fault, names in faults.items())


def _needed(file: GltfFile, report: Report, settings: Settings) -> list[int]:
    """Returns the nodes that the report calls kept, and those that a game needs whatever the report says."""
    keys, content = KeyMaker(settings.ignore_property), file.json
    kept, every = Counter(each["name"] for each in report["kept"]), Counter(map(file.name, range(len(file.nodes))))
    used = {channel["target"].get("node") for clip in content.get("animations", ()) for channel in clip["channels"]}
    used |= {joint for skin in content.get("skins", ()) for joint in skin["joints"]}
    used |= set(range(len(file.nodes))) - set(file.below(file.scenes[file.default_scene].get("nodes", [])))

    def is_needed(index: int) -> bool:
        node, name = file.nodes[index], file.name(index)
        own = extras_of(node)
        is_tagged = KEEP not in own and any(each not in ENGINE_PROPERTIES and not matches(each, settings.merge_property)
                                            for each in keys.users(own.items()))
        return name not in settings.cull_region and bool(
            index in used or kept[name] == every[name] or is_tagged or matches(name, settings.keep)
            or node.keys() & {"camera", "skin"} or without(node.get("extensions", {}), INSTANCING))

    return list(filter(is_needed, range(len(file.nodes))))


class _Aspects:
    """What a node has, besides its name and its faces."""

    def __init__(self, file: GltfFile, settings: Settings) -> None:
        self._file = file
        self._motions = defaultdict(list)
        for clip in file.json.get("animations", ()):
            for channel in clip["channels"]:
                self._motions[channel["target"].get("node")].append([clip.get("name"), _channel(file, clip, channel)])
        self._scenes = defaultdict(list)
        for number, scene in enumerate(file.scenes):
            for index in file.below(scene.get("nodes", [])):
                self._scenes[index].append(number)
        self._keeps_instancing = settings.target.support("gpu instancing") != Support.REFUSED  # else they are children

    def of(self, index: int) -> Json:
        """Returns a node's aspects by name.

        Its lightmap and tile are left out, since they are compared on its faces.
        """
        file, node = self._file, self._file.nodes[index]
        extensions = node.get("extensions", {})
        mesh = file.mesh(index) if self._keeps_instancing or not file.instances(index) else {}
        skin = dict(file.json["skins"][node["skin"]]) if "skin" in node else {}
        if skin:
            skin["joints"] = [[file.places[joint], file.nodes[joint].get("name")] for joint in skin["joints"]]
            skin["skeleton"] = file.places.get(skin.get("skeleton", -1))
            skin["inverseBindMatrices"] = "inverseBindMatrices" in skin and file.values(skin["inverseBindMatrices"])
        return {"place": file.places[index], "scenes": self._scenes[index], "properties": extras(node, LIGHTMAP, TILE),
                "camera": node.get("camera"), "light": extensions.get(LIGHTS), "skin": skin,
                "extensions": without(extensions, LIGHTS, INSTANCING), "motion": self._motions[index],
                "mesh": without(mesh, "primitives"), "weights": node.get("weights"),
                "instances": {name: file.values(each) for name, each in file.instances(index).items() if mesh}}
