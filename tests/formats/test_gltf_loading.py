"""load_gltf gives a plain and sound document, or an error that names the place."""

import codecs
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from gltf_files import (
    INDICES,
    PNG,
    POINTS,
    UVS,
    data_uri,
    draco_parts,
    glb,
    level,
    meshopt_parts,
    mutated,
    parts,
    quad,
    require,
    save,
)
from PIL import Image

from drawless.errors import DrawlessError
from drawless.formats.gltf.document import Document
from drawless.formats.gltf.loading import load_gltf
from drawless.formats.gltf.references import REFERENCES, places
from drawless.libraries import library


@pytest.fixture
def load(tmp_path):
    return lambda content, binary, name="level.glb": load_gltf(save(tmp_path / name, content, binary))


def arrays(document):
    return [document.array(index).tolist() for index in range(len(document.json["accessors"]))]


def described(document):
    """The JSON, but for where bytes are stored."""
    accessors = [{name: value for name, value in each.items() if name != "bufferView"}
                 for each in document.json["accessors"]]
    return document.json | {"accessors": accessors, "buffers": None, "bufferViews": None}


def written(document, folder):
    document.write(folder / "out.glb")
    return (folder / "out.glb").read_bytes()


def change(content, path, value):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    for step in steps:
        content = content[step]
    content[last] = value


def khr_meshopt_parts(document):
    return meshopt_parts(document, "KHR_meshopt_compression")


@pytest.mark.parametrize("name", ["level.glb", "level.gltf"])
@pytest.mark.parametrize("stored", [parts, meshopt_parts, khr_meshopt_parts, draco_parts])
def test_however_it_is_stored_the_document_is_the_same(load, stored, name):
    source = level()
    source.json["extensionsUsed"].append("ACME_doors")
    source.json["nodes"][0]["extensions"] = {"ACME_doors": {"node": 3, "extras": {"extensions": 1}}}
    document = load(*stored(source), name)
    assert (arrays(document), described(document), document.warnings) == (arrays(source), described(source), [])
    assert not re.search("meshopt|draco|uri", json.dumps(document.json))


def test_a_plain_file_is_not_copied_and_needs_no_codec(tmp_path, root):
    path = save(tmp_path / "level.glb", *parts(level()))
    assert len({id(view.obj) for view in load_gltf(path).views}) == 1
    script = ("import sys, pathlib; from addon.formats.gltf.loading import load_gltf; "
              "load_gltf(pathlib.Path(sys.argv[1])); assert not {'meshopt', 'DracoPy', 'ssl'} & set(sys.modules)")
    subprocess.run([sys.executable, "-c", script, path], cwd=root, check=True)


@pytest.mark.parametrize("kind", ["OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR", "INDICES"])
def test_meshopt_filters_and_index_sequences(load, kind):
    meshopt, source, values = library("meshopt"), quad(), np.float32([(0.6, 0, 0.8, 1), (0, 1, 0, 1)] * 2)
    stored, rows = values, None
    if kind == "OCTAHEDRAL":
        stored, rows = values.astype("i2"), meshopt.encode_filter_oct(values, 8, 12)
    elif kind == "QUATERNION":
        values /= np.sqrt(2)
        stored, rows = values.astype("i2"), meshopt.encode_filter_quat(values, 8, 12)
    elif kind == "EXPONENTIAL":
        rows = meshopt.encode_filter_exp(values, 16)
    elif kind == "COLOR":
        stored, rows = values.astype("u2"), meshopt.encode_filter_color(values, 8, 12)
    index = source.add_accessor(stored, normalized=stored is not values)
    encoded = {5: (rows, {"filter": kind})} if rows is not None else {3: (INDICES[:, None], {"mode": kind})}
    document = load(*meshopt_parts(source, "KHR_meshopt_compression", encoded))
    assert np.allclose(document.floats(index), values, atol=2e-3)
    assert document.array(3).ravel().tolist() == INDICES.tolist()


def test_draco_attributes_take_their_declared_types(load):
    source, colours = quad(), np.uint8([(255, 0, 9)] * 4)
    attributes = source.json["meshes"][0]["primitives"][0]["attributes"]
    attributes["COLOR_0"] = source.add_accessor(colours, normalized=True)
    attributes["_ID"] = source.add_accessor(np.uint8([1, 2, 3, 4]))
    content, binary = draco_parts(source)
    content["accessors"][5]["componentType"], content["accessors"][0]["count"] = 5126, 9
    document = load(content, binary)
    assert (document.array(4) == colours).all() and document.json["bufferViews"][-3]["byteStride"] == 4
    assert document.array(5).dtype == np.float32 and document.array(5).ravel().tolist() == [1, 2, 3, 4]
    assert (document.array(0) == POINTS).all()


def test_quantized_attributes_become_floats(load):
    source = quad()
    primitive, add = source.json["meshes"][0]["primitives"][0], source.add_accessor
    primitive["attributes"] = {
        "POSITION": add(np.int16(POINTS * 100)), "NORMAL": add(np.int8([(90, 0, 90)] * 4), normalized=True),
        "TEXCOORD_0": add(np.uint16(UVS * 7)), "TEXCOORD_1": add(np.uint16(UVS * 65535), normalized=True)}
    primitive["targets"] = [{"POSITION": add(np.int8([(0, 0, -128)] + [(0, 0, 0)] * 3), normalized=True,
                                             may_be_sparse=True)}]
    require(source.json, "KHR_mesh_quantization")
    document = load(*parts(source))
    assert [document.array(index).dtype.name for index in range(4, 9)] == [*["float32"] * 3, "uint16", "float32"]
    assert (document.array(4) == POINTS * 100).all() and (document.array(6) == UVS * 7).all()
    assert np.allclose(document.array(5), (0.5**0.5, 0, 0.5**0.5))
    assert document.json["accessors"][4]["max"] == [200, 100, 0] and document.json["accessors"][8]["min"] == [0, 0, -1]
    assert "extensionsUsed" not in document.json and "extensionsRequired" not in document.json


@pytest.mark.parametrize("uri", [data_uri(PNG), "my%20maps/%C3%A9+.jpg", "my maps\\é+.jpg", "./my maps/é+.jpg"])
def test_images_are_embedded_as_they_are(load, tmp_path, uri):
    (tmp_path / "my maps").mkdir()
    (tmp_path / "my maps/é+.jpg").write_bytes(PNG)
    content, binary = parts(quad())
    document = load(content | {"images": [{"uri": uri, "name": "Wall"}]}, binary)
    assert document.json["images"] == [{"name": "Wall", "mimeType": "image/png", "bufferView": 5}]
    assert document.views[5] == PNG and not document.warnings


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "avif"])
def test_each_kind_of_image_is_known_whole_and_cut(load, kind):
    Image.effect_noise((32, 32), 50).save(file := io.BytesIO(), kind)
    content, binary = parts(quad())
    whole, cut = (load(content | {"images": [{"uri": data_uri(data)}]}, binary)
                  for data in (file.getvalue() + bytes(3) * (kind != "avif"), file.getvalue()[:-20]))
    assert whole.json["images"][0]["mimeType"] == f"image/{kind}" and not whole.warnings
    assert whole.json.get("extensionsRequired") == (None if kind in ("png", "jpeg") else [f"EXT_texture_{kind}"])
    assert "is cut short" in cut.warnings[0]


@pytest.mark.parametrize(("uri", "data", "cause"), [
    ("gone.png", b"", "is missing"), ("wall.png", b"", "is empty"), (".", b"", "is not a file"),
    ("wall.png", b"version https://git-lfs.github.com/spec/v1", "Git LFS"), ("wall.png", b"private", "is no PNG"),
    ("https://textures.invalid/wall.png", b"", "network"), ("\\\\textures.invalid\\wall.png", b"", "network"),
    ("data:image/png;base64,A", b"", "damaged data URI")])
def test_an_unreadable_image_is_named_and_left_out(load, tmp_path, uri, data, cause):
    (tmp_path / "wall.png").write_bytes(data)
    content, binary = parts(quad())
    document = load(content | {"images": [{"uri": uri}]}, binary)
    assert len(document.warnings) == 1 and re.match(rf"images\[0\].*{cause}", document.warnings[0])
    assert document.json["materials"][0]["pbrMetallicRoughness"] == {}
    assert b"private" not in written(document, tmp_path)


def test_a_texture_keeps_the_image_that_is_left(load):
    content, binary = parts(quad())
    content["images"].append({"uri": "gone.webp"})
    content["textures"][0]["extensions"] = {"EXT_texture_webp": {"source": 1}}
    document = load(content, binary)
    assert document.json["textures"] == [{"source": 0}] and document.json["materials"] == content["materials"]


@pytest.mark.parametrize(("name", "unknown", "stays"), [
    ("notes.txt", False, False), ("notes.txt", True, False), ("data.bin", False, False), ("data.bin", True, True)])
def test_of_another_file_only_what_is_used_comes_in(load, tmp_path, name, unknown, stays):
    (tmp_path / name).write_bytes(b"private!" + POINTS.tobytes() + b"private!")
    content, binary = parts(quad())
    content["buffers"].append({"uri": name, "byteLength": 64})
    content["bufferViews"][0] = content["bufferViews"][4] = {"buffer": 1, "byteLength": 64}
    content["bufferViews"].append({"buffer": 1, "byteLength": 8})
    content["accessors"][0]["byteOffset"] = 8
    document = load(content | ({"extensions": {"ACME_table": {"bufferView": 5}}} if unknown else {}), binary)
    assert (document.array(0) == POINTS).all() and (b"private" in written(document, tmp_path)) == stays


def test_outside_files_are_listed_even_if_missing(tmp_path):
    content, binary = parts(quad())
    content["images"] = [{"uri": uri} for uri in ("a%20b.png", data_uri(PNG), "https://textures.invalid/c.png")]
    assert load_gltf(save(tmp_path / "x.gltf", content, binary)).files == {tmp_path / "x.bin", tmp_path / "a b.png"}


PRIMITIVE = "meshes/0/primitives/0"


@pytest.mark.parametrize(("path", "value", "message"), [
    ("nodes/0/mesh", 2, "nodes[0].mesh is 2, and there are 2 meshes"),
    ("nodes/0/mesh", -1, "nodes[0].mesh is -1"),
    ("nodes/0/name", 5, "nodes[0].name must be text"),
    ("nodes/1/matrix", [1], "nodes[1].matrix must be 16"),
    ("nodes/3/children", [1], "is its own ancestor"),
    ("nodes/0/children", [2], "nodes[1].children has node 2, a child of node 0"),
    ("scenes/0/nodes", [2], "scenes[0].nodes has node 2"),
    ("nodes/3/extras/tag", [float("inf")], "nodes[3].extras.tag[0] must be a finite"),
    ("nodes/3/extras/tag", json.loads("[" * 200 + "]" * 200), "nested"),
    ("nodes/0/extensions", {"ACME": 1}, "nodes[0].extensions.ACME must be an object"),
    ("nodes/5/extensions/KHR_lights_punctual/light", 1, "there are 1 lights"),
    ("materials/0/alphaMode", "CLIP", "materials[0].alphaMode is 'CLIP'"),
    (f"{PRIMITIVE}/attributes/NORMAL", 2, "attributes.NORMAL is VEC2, and must be VEC3"),
    ("accessors/1/count", 3, "meshes[0].primitives[0].attributes.NORMAL has 3 elements"),
    ("accessors/3/bufferView", 2, "meshes[0].primitives[0].indices holds"),
    ("accessors/0/byteOffset", 4, "accessors[0] ends at byte 52 of bufferViews[0]"),
    ("bufferViews/0/byteStride", 4, "accessors[0] has elements wider"),
    ("accessors/4/count", 2, "accessors[4].sparse.indices holds 2"),
    ("accessors/4/count", 10**8, "accessors[4] would take"),
    ("accessors/0/count", 10**12, "accessors[0] would take"),
    ("accessors/5/bufferView", 4, "nodes[4].skin has 1 joints"),
    ("meshes/1/weights", [0, 0], "meshes[1].weights must be 1"),
    ("animations/0/samplers/0/interpolation", "CUBICSPLINE", "samplers[0].output has 2 values, and its keys need 6"),
    ("animations/0/channels/0/sampler", 2, "channels[0].sampler is 2"),
    ("animations/0/channels/0/target/extensions", {"KHR_animation_pointer": {"pointer": "/nodes/9/scale"}}, "nowhere"),
    ("bufferViews/0/byteLength", 9000, "bufferViews[0] ends at byte 9,000, and buffers[0] is cut short"),
    ("buffers/0/uri", "gone.bin", "buffers[0] ('gone.bin') is missing"),
    ("buffers/0/uri", "https://levels.invalid/a.bin", "network"),
    ("extensionsRequired", ["ACME_doors"], "requires ACME_doors"),
    ("asset/version", "1.0", "glTF 1.0")])
def test_a_fault_is_named(load, path, value, message):
    content, binary = parts(level())
    change(content, path, value)
    with pytest.raises(DrawlessError, match=re.escape(message)):
        load(content, binary)


@pytest.mark.parametrize(("stored", "path", "value", "message"), [
    (meshopt_parts, "bufferViews/0/extensions/EXT_meshopt_compression/count", 10**8, "would take"),
    (meshopt_parts, "bufferViews/0/extensions/EXT_meshopt_compression/byteLength", 9, "cannot be decoded"),
    (meshopt_parts, "bufferViews/0/extensions/EXT_meshopt_compression/filter", "QUATERNION", "byteStride is 12"),
    (draco_parts, "accessors/0/count", 10**8, "would take"),
    (draco_parts, "bufferViews/5/byteLength", 30, "cannot be decoded"),
    (draco_parts, f"{PRIMITIVE}/extensions/KHR_draco_mesh_compression/attributes/NORMAL", 7, "names no VEC3")])
def test_a_fault_in_compressed_data_is_named(load, stored, path, value, message):
    content, binary = stored(quad())
    change(content, path, value)
    with pytest.raises(DrawlessError, match=message):
        load(content, binary)


def test_the_counts_within_draco_data_are_limited(load):
    content, binary = draco_parts(quad())
    at = binary.index(b"DRACO") + 11
    with pytest.raises(DrawlessError, match=r"bufferViews\[5\] would take"):
        load(content, binary[:at] + b"\xff\xff\xff\x7f" + binary[at + 4:])


@pytest.mark.parametrize(("data", "message"), [
    (b"", "empty"), (b"version https://git-lfs.github.com/spec/v1", "Git LFS"), (b"<html>", "no glTF"),
    (b"[]", "no glTF"), (b"glTF\1\0\0\0", "glTF 1.0"), (glb(*parts(quad()))[:99], "cut short")])
def test_a_file_that_is_no_gltf_2(tmp_path, data, message):
    (tmp_path / "x.glb").write_bytes(data)
    with pytest.raises(DrawlessError, match=message):
        load_gltf(tmp_path / "x.glb")


def test_what_is_sloppy_but_clear_is_mended(load, tmp_path):
    content, binary = parts(level())
    for path, value in {"accessors/0/max": [9], "accessors/0/count": 4.0, "nodes/0/children": [], "nodes/0/skin": None,
                        "bufferViews/0/byteStride": 0, "extensionsUsed": content["extensionsUsed"][:2]}.items():
        change(content, path, value)
    (tmp_path / "trailing.glb").write_bytes(glb(content, binary) + b"more")
    content["buffers"][0]["uri"] = data_uri(binary).rstrip("=")
    (tmp_path / "bom.gltf").write_bytes(codecs.BOM_UTF8 + json.dumps(content, indent=1).replace("\n", "\r\n").encode())
    for name in ("trailing.glb", "bom.gltf"):
        assert described(load_gltf(tmp_path / name)) == described(level())
    content["accessors"][3]["count"] = 5
    content["meshes"][0]["primitives"][0]["attributes"]["COLOR_1"] = 1
    document = load(content, binary)
    assert document.array(document.json["meshes"][0]["primitives"][0]["indices"]).ravel().tolist() == [0, 1, 2]
    assert (document.floats(document.json["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"]) == 1).all()


def test_a_mutated_file_is_refused_or_sound(tmp_path):
    path, loaded = tmp_path / "level.glb", 0
    for seed in range(600):
        path.write_bytes(mutated(seed))
        try:
            document = load_gltf(path)
        except DrawlessError:
            continue
        loaded += 1
        for kind in REFERENCES:
            assert all(0 <= holder[key] < len(document.json[kind]) for holder, key in places(document.json, kind)), seed
        for primitive in (each for mesh in document.json.get("meshes", ()) for each in mesh["primitives"]):
            counts = {len(document.floats(index)) for index in primitive["attributes"].values()}
            assert len(counts) == 1, seed
            assert "indices" not in primitive or document.array(primitive["indices"]).max() < min(counts), seed
        assert repr(arrays(Document.of_glb(written(document, tmp_path)))) == repr(arrays(document)), seed
    assert 60 < loaded < 540
