"""Small glTF files, plain and compressed, and a mutator that spoils them. Needs no Blender."""

import base64
import copy
import json
import random
import struct

import numpy as np

from drawless.core.texture.png import encode_png
from drawless.formats.gltf.document import INDEX_BUFFER, Document
from drawless.libraries import library

POINTS = np.array([(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0)], np.float32)
UVS = POINTS[:, :2] / np.float32((2, 1))
INDICES = np.array([0, 1, 2, 0, 2, 3], np.uint16)
PNG = encode_png(np.full((2, 2, 3), 90, np.uint8))
DRACO = "KHR_draco_mesh_compression"


def quad():
    """One textured mesh on one node."""
    document = Document()
    add = document.add_accessor
    document.add("meshes", {"primitives": [{"material": 0, "attributes": {
        "POSITION": add(POINTS, bounded=True), "NORMAL": add(np.float32([(0, 0, 1)] * 4)), "TEXCOORD_0": add(UVS)},
        "indices": add(INDICES, INDEX_BUFFER)}]})
    document.json |= {
        "scenes": [{"nodes": [0]}], "nodes": [{"name": "Quad", "mesh": 0}], "textures": [{"source": 0}],
        "images": [{"bufferView": document.add_view(PNG), "mimeType": "image/png"}],
        "materials": [{"alphaMode": "OPAQUE", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]}
    return document


def level():
    """The quad, with a hierarchy, instances, a skin, a sparse morph, a clip, a camera, a light and a variant."""
    document = quad()
    add, content = document.add_accessor, document.json
    plain, offsets = content["meshes"][0]["primitives"][0], np.zeros((4, 3), np.float32)
    offsets[2, 2] = 1
    skinned = copy.deepcopy(plain) | {"targets": [{"POSITION": add(offsets, bounded=True, may_be_sparse=True)}]}
    skinned["attributes"] |= {"JOINTS_0": add(np.zeros((4, 4), np.uint8)),
                              "WEIGHTS_0": add(np.float32([(1, 0, 0, 0)] * 4))}
    plain["extensions"] = {"KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}}
    content["meshes"].append({"primitives": [skinned], "weights": [0.5], "extras": {"targetNames": ["Bent"]}})
    content["nodes"] += [
        {"name": "Group", "children": [2, 3], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 0, 0, 1]},
        {"mesh": 0, "scale": [1, 2, 1], "extensions": {
            "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": add(POINTS * 3, None)}}}},
        {"name": "Bone", "rotation": [0, 0, 0, 1], "extras": {"tag": [1, None, "x"]}},
        {"name": "Skinned", "mesh": 1, "skin": 0},
        {"camera": 0, "translation": [0, 0, 9], "extensions": {"KHR_lights_punctual": {"light": 0}}}]
    times = add(np.float32([0, 1]), None, bounded=True)
    content |= {
        "scenes": [{"nodes": [0, 1, 4, 5]}],
        "skins": [{"joints": [3], "inverseBindMatrices": add(np.eye(4, dtype=np.float32).reshape(1, 16), None)}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
        "animations": [{
            "samplers": [{"input": times, "output": add(POINTS[:2], None)},
                         {"input": times, "output": add(np.float32([0, 1]), None), "interpolation": "STEP"}],
            "channels": [{"sampler": 0, "target": {"node": 3, "path": "translation"}},
                         {"sampler": 1, "target": {"node": 4, "path": "weights"}}]}],
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 5}]},
                       "KHR_materials_variants": {"variants": [{"name": "Wet"}]}},
        "extensionsUsed": ["KHR_lights_punctual", "KHR_materials_variants", "EXT_mesh_gpu_instancing"]}
    return document


def require(content, name):
    for listing in ("extensionsUsed", "extensionsRequired"):
        content[listing] = list(dict.fromkeys([*content.get(listing, ()), name]))


def parts(document):
    """The JSON and the bytes of its one buffer."""
    content, binary = copy.deepcopy(document.json), b""
    for view, data in zip(content["bufferViews"], document.views):
        view |= {"buffer": 0, "byteOffset": len(binary), "byteLength": len(data)}
        binary += bytes(data) + bytes(-len(data) % 4)
    return content | {"buffers": [{"byteLength": len(binary)}]}, binary


def meshopt_parts(document, name="EXT_meshopt_compression", encoded=None):
    """`encoded` gives, by view, other rows to store and the extension's fields for them."""
    content, binary = parts(document)
    content["buffers"].append({"byteLength": len(binary), "extensions": {name: {"fallback": True}}})
    for index, accessor in enumerate(content["accessors"]):
        if "bufferView" in accessor:
            view = content["bufferViews"][accessor["bufferView"]]
            mode = "TRIANGLES" if view.get("target") == INDEX_BUFFER else "ATTRIBUTES"
            rows, fields = (encoded or {}).get(accessor["bufferView"], (document.array(index), {}))
            fields = {"mode": mode, "count": len(rows), "byteStride": rows[0].nbytes} | fields
            data = library("meshopt").encode_gltf_buffer(
                np.array(rows if fields["mode"] == "ATTRIBUTES" else rows.ravel()), fields["mode"], int(name[0] == "K"))
            view |= {"buffer": 1, "extensions": {
                name: {"buffer": 0, "byteOffset": len(binary), "byteLength": len(data), **fields}}}
            binary += data + bytes(-len(data) % 4)
    content["buffers"][0]["byteLength"] = len(binary)
    require(content, name)
    return content, binary


def draco_parts(document):
    """With the first primitive compressed."""
    document = Document(copy.deepcopy(document.json), list(document.views))
    primitive, draco = document.json["meshes"][0]["primitives"][0], library("DracoPy")
    ids = {name: 10 + number for number, name in enumerate(primitive["attributes"])}
    arrays = {ids[name]: np.array(document.array(index)) for name, index in primitive["attributes"].items()}
    data = draco.encode(arrays[ids["POSITION"]], document.array(primitive["indices"]).reshape(-1, 3).astype(np.uint32),
                        preserve_order=True, generic_attributes=arrays)
    primitive.setdefault("extensions", {})[DRACO] = {"bufferView": document.add_view(data), "attributes": ids}
    for index in (*primitive["attributes"].values(), primitive["indices"]):
        del document.json["accessors"][index]["bufferView"]
    require(document.json, DRACO)
    return parts(document)


def glb(content, binary):
    text = json.dumps(content).encode()
    text += b" " * (-len(text) % 4)
    return (struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON") + text
            + struct.pack("<I4s", len(binary), b"BIN\0") + binary)


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def save(path, content, binary):
    """As a GLB, or as a .gltf with a .bin beside it."""
    if path.suffix == ".glb":
        path.write_bytes(glb(content, binary))
    else:
        path.with_suffix(".bin").write_bytes(binary)
        buffers = [content["buffers"][0] | {"uri": f"{path.stem}.bin"}, *content["buffers"][1:]]
        path.write_text(json.dumps(content | {"buffers": buffers}))
    return path


ODD_VALUES = (None, True, -1, 0, 1, 2, 3, 5, 7, 255, 5121, 5126, 2**31, 10**30, 0.5, 1e39, float("nan"), "", "x",
              "VEC2", "MAT3", "weights", [], [0], [0, 0], [[]], {}, {"index": 9})


def mutated(seed):
    """The bytes of a GLB with a few random changes to its JSON, its binary or the whole file."""
    chance = random.Random(seed)
    content, binary = chance.choice((parts, parts, meshopt_parts, draco_parts))(level())
    kind = chance.choice(("json",) * 4 + ("binary", "file"))
    for _ in range(chance.choice((1, 1, 2, 3)) if kind == "json" else 0):
        holder, key = chance.choice(list(_members(content)))
        if chance.random() < 0.25:
            del holder[key]
        elif type(holder[key]) is int and chance.random() < 0.5:
            holder[key] += chance.choice((-4, -1, 1, 4))
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    data = glb(content, _spoilt(binary, chance) if kind == "binary" else binary)
    return _spoilt(data, chance) if kind == "file" else data


def _members(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _members(value)


def _spoilt(data, chance):
    if chance.random() < 0.3:
        return data[:chance.randrange(len(data))]
    data = bytearray(data)
    for _ in range(chance.choice((1, 4, 16))):
        data[chance.randrange(len(data))] = chance.choice((0, 127, 255, chance.randrange(256)))
    return bytes(data)
