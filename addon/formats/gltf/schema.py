"""Checks a glTF file's JSON by itself: the types of its fields, its indices and its tree of nodes."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ...errors import DrawlessError
from .document import DTYPES, WIDTHS, Json
from .faults import fault, members
from .limits import MAX_DEPTH
from .references import (
    DRACO,
    FILES,
    IMAGE_EXTENSIONS,
    INSTANCING,
    KNOWN_EXTENSIONS,
    LIGHTS,
    LODS,
    MESHOPT,
    POINTER,
    PRIMITIVE,
    QUANTIZATION,
    REFERENCES,
    VARIANTS,
    follow,
    places,
    texture_infos,
)

DECODED = {DRACO, QUANTIZATION, *MESHOPT, LODS, FILES}  # gone after loading. LODs and side files are made anew
LARGEST = 3.4028235e38  # in float32


@dataclass
class _Object:
    fields: Json
    required: tuple[str, ...] = ()
    others: Any = None  # the rule for members that `fields` does not name


def _object(required: str = "", extensions: Json | None = None, **fields: Any) -> _Object:
    """A rule is an _Object, a type, a set or range of values, [rule] for a list, or (n,) for n numbers."""
    return _Object(fields | ({"extensions": _Object(extensions)} if extensions else {}), tuple(required.split()))


def _list(required: str = "", **fields: Any) -> list[_Object]:
    return [_object(required, name=str, **fields)]


INDEX, COUNT = range(2**53), range(1, 2**53)
_ATTRIBUTES = _Object({}, others=INDEX)
_RANGE = {"buffer": INDEX, "byteOffset": INDEX, "byteLength": COUNT}
_TEXTURE = _object("index", index=INDEX, texCoord=range(256), scale=float, strength=float, extensions={
    "KHR_texture_transform": _object(offset=(2,), rotation=float, scale=(2,), texCoord=range(256))})
_PRIMITIVE = _object("attributes", attributes=_ATTRIBUTES, indices=INDEX, material=INDEX, mode=range(7),
                     targets=[_ATTRIBUTES], extensions={
    DRACO: _object("bufferView attributes", bufferView=INDEX, attributes=_Object({}, others=range(2**31))),
    VARIANTS: _object("mappings", mappings=[_object("material variants", material=INDEX, variants=[INDEX])])})
_GLTF = _object(
    asset=_object(version=str, generator=str, copyright=str), scene=INDEX, extensionsUsed=[str],
    extensionsRequired=[str],
    scenes=_list(nodes=[INDEX]),
    nodes=_list(children=[INDEX], matrix=(16,), translation=(3,), rotation=(4,), scale=(3,), weights=[float],
                mesh=INDEX, skin=INDEX, camera=INDEX, extensions={
        INSTANCING: _object("attributes", attributes=_ATTRIBUTES), LIGHTS: _object("light", light=INDEX),
        "KHR_node_visibility": _object(visible=bool)}),
    meshes=_list("primitives", primitives=[_PRIMITIVE], weights=[float]),
    skins=_list("joints", joints=[INDEX], skeleton=INDEX, inverseBindMatrices=INDEX),
    cameras=_list("type", type={"perspective", "orthographic"},
                  perspective=_object("yfov znear", aspectRatio=float, yfov=float, znear=float, zfar=float),
                  orthographic=_object("xmag ymag znear zfar", xmag=float, ymag=float, znear=float, zfar=float)),
    animations=_list(
        "channels samplers",
        samplers=[_object("input output", input=INDEX, output=INDEX, interpolation={"LINEAR", "STEP", "CUBICSPLINE"})],
        channels=[_object("sampler target", sampler=INDEX, target=_object(
            "path", node=INDEX, path=str, extensions={POINTER: _object("pointer", pointer=str)}))]),
    materials=_list(
        alphaMode={"OPAQUE", "MASK", "BLEND"}, alphaCutoff=float, doubleSided=bool, emissiveFactor=(3,),
        normalTexture=_TEXTURE, occlusionTexture=_TEXTURE, emissiveTexture=_TEXTURE,
        pbrMetallicRoughness=_object(baseColorFactor=(4,), metallicFactor=float, roughnessFactor=float,
                                     baseColorTexture=_TEXTURE, metallicRoughnessTexture=_TEXTURE),
        extensions={"KHR_materials_transmission": _object(transmissionFactor=float),
                    "KHR_materials_volume": _object(thicknessFactor=float),
                    "KHR_materials_emissive_strength": _object(emissiveStrength=float)}),
    textures=_list(sampler=INDEX, source=INDEX,
                   extensions=dict.fromkeys(IMAGE_EXTENSIONS.values(), _object(source=INDEX))),
    samplers=_list(magFilter=INDEX, minFilter=INDEX, wrapS=INDEX, wrapT=INDEX),
    images=_list(uri=str, bufferView=INDEX),
    accessors=_list(
        "componentType count type", bufferView=INDEX, byteOffset=INDEX, componentType=set(DTYPES), count=COUNT,
        type=set(WIDTHS), normalized=bool, sparse=_object(
            "count indices values", count=COUNT, values=_object("bufferView", bufferView=INDEX, byteOffset=INDEX),
            indices=_object("bufferView componentType", bufferView=INDEX, byteOffset=INDEX,
                            componentType={5121, 5123, 5125}))),
    bufferViews=_list("buffer byteLength", **_RANGE, byteStride=range(257), target=INDEX,
                      extensions=dict.fromkeys(MESHOPT, _object(
        "buffer byteLength byteStride count mode", None, **_RANGE, byteStride=range(1, 257), count=COUNT,
        mode={"ATTRIBUTES", "TRIANGLES", "INDICES"},
        filter={"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"}))),
    buffers=_list(uri=str, byteLength=INDEX),
    extensions={
        VARIANTS: _object("variants", variants=_list("name")),
        LIGHTS: _object("lights", lights=_list(
            "type", type={"directional", "point", "spot"}, color=(3,), intensity=float, range=float,
            spot=_object(innerConeAngle=float, outerConeAngle=float)))})


def check_json(content: Json) -> None:
    """Also mends what is sloppy but clear: 3.0 for 3, null or an empty list for nothing, an undeclared extension."""
    _check_object(content, content, _GLTF)
    required = content.get("extensionsRequired", [])
    if unknown := [name for name in required if name not in KNOWN_EXTENSIONS | DECODED]:
        raise DrawlessError(f"The file requires {' and '.join(unknown)}, which Drawless does not know.")
    found: list[str] = []
    _check_values(content, content, found, 0)
    if used := list(dict.fromkeys([*content.get("extensionsUsed", ()), *required, *found])):
        content["extensionsUsed"] = used
    for material in content.get("materials", ()):
        for info in texture_infos(material):
            _check_object(content, info, _TEXTURE)
    for camera in content.get("cameras", ()):
        if camera["type"] not in camera:
            raise fault(content, camera, camera["type"], "is missing")
    _check_indices(content)
    _check_tree(content)


def _check_object(content: Json, holder: Json, rule: _Object) -> None:
    for key, value in list(holder.items()):
        if (inner := rule.fields.get(key, rule.others)) is None:
            continue
        if value is None or (value == [] and key not in rule.required):
            del holder[key]
        elif not (type(value) is int and type(inner) is range and value in inner):  # most are, so spare the call
            _check(content, holder, key, inner)
    for key in rule.required:
        if key not in holder:
            raise fault(content, holder, key, "is missing")


def _check(content: Json, holder: Any, key: Any, rule: Any) -> None:
    value, kind = holder[key], type(rule)
    if kind is _Object:
        if type(value) is not dict:
            raise fault(content, holder, key, "must be an object")
        _check_object(content, value, rule)
    elif kind is list:
        if type(value) is not list:
            raise fault(content, holder, key, "must be a list")
        for index in range(len(value)):
            _check(content, value, index, rule[0])
    elif kind is tuple:
        if type(value) is not list or len(value) != rule[0] or not all(map(_is_number, value)):
            raise fault(content, holder, key, f"must be {rule[0]} finite numbers")
    elif kind is type:
        if not (_is_number(value) if rule is float else type(value) is rule):
            wanted = {float: "a finite number", str: "text", bool: "true or false"}[rule]
            raise fault(content, holder, key, f"must be {wanted}")
    else:
        if type(value) is float and value.is_integer():
            value = holder[key] = int(value)
        if not (type(value) is int or (type(value) is str and kind is set)) or value not in rule:
            wanted = (f"one of {', '.join(map(str, sorted(rule)))}" if kind is set else
                      f"a whole number from {rule[0]}" + f" to {rule[-1]}" * (rule.stop < INDEX.stop))
            raise fault(content, holder, key, f"is {value!r:.40}, and must be {wanted}")


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) and -LARGEST <= value <= LARGEST


def _check_values(content: Json, holder: Any, extensions: list[str] | None, depth: int) -> None:
    """What holds everywhere. Notes the names of extensions, except within extras."""
    if depth > MAX_DEPTH:
        raise DrawlessError(f"The file's JSON is nested more than {MAX_DEPTH} deep.")
    if extensions is not None and type(holder) is dict and "extensions" in holder:
        if holder["extensions"] in (None, []):
            del holder["extensions"]
        else:
            _check(content, holder, "extensions", _Object({}, others=_Object({})))
            extensions += holder["extensions"]
    for key, value in members(holder):
        if (kind := type(value)) is float:
            if not math.isfinite(value):
                raise fault(content, holder, key, "must be a finite number")
        elif kind is dict or kind is list:
            _check_values(content, value, None if key == "extras" else extensions, depth + 1)


def _check_indices(content: Json) -> None:
    def check(found: Any, name: str, items: Any) -> None:
        for holder, key in found:
            if holder[key] >= len(items):
                raise fault(content, holder, key, f"is {holder[key]}, and there are {len(items)} {name}")

    for kind in REFERENCES:
        check(places(content, kind), kind, content.get(kind, ()))
    primitive, extensions = f"{PRIMITIVE}/extensions", content.get("extensions", {})
    for paths, name, items in (
            (["bufferViews/*/buffer", *(f"bufferViews/*/extensions/{name}/buffer" for name in MESHOPT)],
             "buffers", content),
            ([f"{primitive}/{DRACO}/bufferView"], "bufferViews", content),
            ([f"{primitive}/{VARIANTS}/mappings/*/variants/*"], "variants", extensions.get(VARIANTS)),
            ([f"nodes/*/extensions/{LIGHTS}/light"], "lights", extensions.get(LIGHTS))):
        check(follow(content, *paths), name, (items or {}).get(name, ()))
    for animation in content.get("animations", ()):
        check(follow(animation, "channels/*/sampler"), "samplers in the animation", animation["samplers"])
    for holder, key in follow(content, f"animations/*/channels/*/target/extensions/{POINTER}/pointer"):
        start = re.match(r"/(\w+)/(?:([0-9]{1,15})/)?", holder[key])
        if not start or (start[1] in REFERENCES and int(start[2] or INDEX.stop) >= len(content.get(start[1], ()))):
            raise fault(content, holder, key, f"is {holder[key]!r}, which leads nowhere")


def _check_tree(content: Json) -> None:
    nodes, parents = content.get("nodes", []), dict[int, int]()
    for index, node in enumerate(nodes):
        for child in node.get("children", ()):
            if child in parents:
                raise fault(content, node, "children", f"has node {child}, a child of node {parents[child]} already")
            parents[child] = index
    reached = [index for index in range(len(nodes)) if index not in parents]
    for index in reached:
        reached += nodes[index].get("children", ())
    if len(reached) < len(nodes):
        index = min(parents.keys() - reached)
        for _ in nodes:  # from below a cycle, up into it
            index = parents[index]
        raise fault(content, nodes, index, "is its own ancestor: the nodes form a cycle")
    for scene in content.get("scenes", ()):
        if "nodes" in scene:
            scene["nodes"] = list(dict.fromkeys(scene["nodes"]))
            for root in parents.keys() & scene["nodes"]:
                raise fault(content, scene, "nodes", f"has node {root}, which is a child of node {parents[root]}")
