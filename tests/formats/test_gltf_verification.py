"""`--verify` from glTF to GLB, which needs no Blender. Each test spoils the written file and sees the run fail."""

import copy

import numpy as np
import pytest
from gltf_files import INDICES, POINTS, UVS, level, parts, save

from drawless.batch.job import run_job
from drawless.batch.planning import plan_jobs
from drawless.formats.gltf.document import INDEX_BUFFER, Document

INSTANCING = "EXT_mesh_gpu_instancing"


def rich():
    """The level of `gltf_files`, with every kind of stream on meshes that merge, and a second scene."""
    document = level()
    add, content = document.add_accessor, document.json
    attributes = content["meshes"][0]["primitives"][0]["attributes"] | {
        "TANGENT": add(np.float32([(0, 1, 0, -1)] * 4)), "TEXCOORD_1": add(UVS / 2), "_ID": add(np.float32([7] * 4)),
        "COLOR_0": add(np.float32([(0.2, 0.4, 0.6, 0.5)] * 4))}
    primitive = {"attributes": attributes, "indices": add(INDICES, INDEX_BUFFER), "material": 0}
    wall = document.add("meshes", {"extras": {"surface": "stone"}, "primitives": [primitive | {"extras": {"a": 1}}]})
    glass = document.add("meshes", {"primitives": [primitive | {
        "indices": add(INDICES, INDEX_BUFFER), "material": document.add("materials", {
            "alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.5]}})}]})
    wire = document.add("meshes", {"primitives": [{"attributes": {"POSITION": attributes["POSITION"]}, "mode": 3}]})
    tinted = {"TRANSLATION": add(POINTS * 5 + 20, None), "_COLOR_0": add(POINTS / 2, None)}
    nodes = [{"name": "Wall", "mesh": wall, "translation": [0, 0, -3], "extras": {"layer": 3}},
             {"name": "Mirrored", "mesh": wall, "scale": [-1, 2, 1], "translation": [0, 0, -5], "extras": {"layer": 3}},
             {"name": "Tinted", "mesh": wall, "extensions": {INSTANCING: {"attributes": tinted}}},
             {"name": "Glass", "mesh": glass, "translation": [0, 0, 4]}, {"name": "Wire", "mesh": wire},
             {"name": "Door", "mesh": wall, "translation": [9, 0, 0], "extras": {"opens": True}},
             {"name": "Spawn", "extensions": {"GAME_body": {"shape": "box", "material": 1}}}]
    content["scenes"][0]["nodes"] += [document.add("nodes", node) for node in nodes]
    document.add("scenes", {"name": "Menu", "nodes": [document.add("nodes", {"name": "Logo", "mesh": wall})]})
    content["nodes"][5]["name"], content["animations"][0]["name"] = "Lamp", "Lift"
    content["nodes"][2]["name"] = "Copies"
    content["textures"][0]["sampler"] = document.add("samplers", {"wrapS": 33071})
    content["asset"]["copyright"] = "CC0"
    content["extensionsUsed"].append("GAME_body")
    return document


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(source, spoil=None, **options):
        if isinstance(source, Document):
            source = save(tmp_path / "level.glb", *parts(source))
        write = Document.write
        monkeypatch.setattr(Document, "write", lambda self, path: (spoil and spoil(self), write(self, path)))
        job, = plan_jobs([source], tmp_path / "out", {"verify": True, "format": ["glb"], **options})
        assert not job.needs_blender
        return run_job(job)

    return run


def node(document, name):
    return next(each for each in document.json["nodes"] if each.get("name") == name)


def mesh(document, name="Batch_001"):
    return document.json["meshes"][node(document, name)["mesh"]]


def primitive(document, name="Batch_001"):
    return mesh(document, name)["primitives"][0]


def changed(document, holder, key, change):
    values = np.ascontiguousarray(change(np.array(document.array(holder[key]))))
    accessor = document.json["accessors"][holder[key]]
    holder[key] = document.add_accessor(values, None, bounded="min" in accessor,
                                        **dict.fromkeys(accessor.keys() & {"normalized"}, True))


def stream(name, change, owner="Batch_001"):
    return lambda document: changed(document, primitive(document, owner)["attributes"], name, change)


def indices(change, owner="Batch_001"):
    return lambda document: changed(document, primitive(document, owner), "indices",
                                    lambda values: change(values.reshape(-1, 3)).ravel())


def keys(end, change):
    return lambda document: [changed(document, each, end, change)
                             for each in document.json["animations"][0]["samplers"]]


def vertices_reversed(document):
    for name in primitive(document)["attributes"]:
        stream(name, lambda values: values[::-1])(document)
    indices(lambda triangles: triangles.max() - triangles)(document)


def another_image(document):
    view = document.json["images"][0]["bufferView"]
    document.views[view] = memoryview(bytes(document.views[view]) + b"x")


SPOILS = {
    "other normals": stream("NORMAL", lambda normals: normals[:, (2, 0, 1)]),
    "other tangents": stream("TANGENT", lambda tangents: tangents * np.float32((1, 1, 1, -1))),
    "other UVs,": stream("TEXCOORD_1", lambda uvs: uvs + np.float32(0.001)),
    "other vertex colours": stream("COLOR_0", lambda colours: colours * np.float32((0, 0, 0, 1))),
    "with other vertex colours": stream("COLOR_0", lambda colours: np.maximum(colours, np.float32((0, 0, 0, 1)))),
    "other values of _ID": stream("_ID", lambda ids: ids + 1),
    "with other values of _ID": lambda document: primitive(document)["attributes"].pop("_ID"),
    "no twin in the source": stream("POSITION", lambda points: points * np.float32(1.001)),
    "1 triangle with no twin in the output": indices(lambda triangles: triangles[:-1]),
    "1 triangle with no twin in the source": indices(lambda triangles: np.vstack([triangles, triangles[:1]])),
    "flipped winding": indices(lambda triangles: triangles[:, ::-1]),
    "not in the sorted order": indices(lambda triangles: triangles[::-1]),
    "not in order of first use": vertices_reversed,
    "another order of blending": indices(lambda triangles: triangles[::-1], "Glass"),
    "the first in Wire": lambda document: primitive(document, "Wire").update(mode=0),
    "other properties": lambda document: node(document, "Batch_001").pop("extras"),
    "Door differs in its properties": lambda document: node(document, "Door").pop("extras"),
    "other mesh or primitive properties": lambda document: mesh(document).pop("extras"),
    "with other mesh or primitive properties": lambda document: primitive(document).pop("extras"),
    "Door is missing": lambda document: node(document, "Door").pop("name"),
    "Spawn differs in its place": lambda document: node(document, "Spawn").update(translation=[0, 1, 0]),
    "Spawn differs in its extensions": lambda document: node(document, "Spawn").pop("extensions"),
    "which an extension may point at": lambda document: document.json["materials"][1].update(alphaCutoff=0.1),
    "Lamp differs in its light": lambda document: node(document, "Lamp").pop("extensions"),
    "Lamp differs in its camera": lambda document: node(document, "Lamp").pop("camera"),
    "its cameras": lambda document: document.json["cameras"][0]["perspective"].update(yfov=2),
    "its extension KHR_lights_punctual": lambda document: document.json["extensions"]["KHR_lights_punctual"][
        "lights"][0].update(range=2),
    "its asset": lambda document: document.json["asset"].pop("copyright"),
    "its scenes": lambda document: document.json["scenes"].pop(),
    "Logo differs in its scenes": lambda document: document.json["scenes"][1].pop("nodes"),
    "another material": lambda document: document.json["materials"][0].update(doubleSided=True),
    "with another material": lambda document: document.json["samplers"][0].pop("wrapS"),
    "s with another material": another_image,
    "other variants": lambda document: primitive(document, "Quad").pop("extensions"),
    "differs in its instances": lambda document: changed(document, node(document, "Copies")["extensions"][INSTANCING][
        "attributes"], "TRANSLATION", lambda places: places[::-1]),
    "Skinned differs in its skin": lambda document: changed(document, document.json["skins"][0], "inverseBindMatrices",
                                                            lambda matrices: matrices * 2),
    "other skin weights": stream("WEIGHTS_0", lambda weights: weights[:, ::-1], "Skinned"),
    "other shape keys": lambda document: changed(document, primitive(document, "Skinned")["targets"][0], "POSITION",
                                                 lambda offsets: offsets * 2),
    "Skinned differs in its mesh": lambda document: mesh(document, "Skinned").update(weights=[0]),
    "the clip Lift is missing": lambda document: document.json["animations"][0].update(name="Other"),
    "the clip Lift lasts 0.5 s, not 1 s": keys("input", lambda times: times / 2),
    "the clip Lift has other keys": keys("output", lambda values: values * 2),
    "Bone differs in its motion": lambda document: document.json["animations"][0]["channels"][0]["target"].update(
        node=0),
}


@pytest.mark.parametrize("message", SPOILS)
def test_a_spoilt_file_fails_and_is_not_written(run, tmp_path, message):
    result = run(rich(), SPOILS[message])
    assert result.status == "failed" and message in result.error, result.error
    assert not (tmp_path / "out/level.glb").exists()


@pytest.mark.parametrize("options", [
    {}, {"engine": "godot"}, {"merge_transparent": True, "viewpoint": [0, 0, 9]}, {"merge_property": ["opens"]},
    {"ignore_property": ["opens", "surface", "layer"]}, {"keep": ["*"]}, {"keep": ["*"], "engine": "godot"},
    {"materials": "equal", "sort": "none"}])
def test_a_right_file_passes(run, options):
    result = run(rich(), **options)
    assert result.report.get("verify") == [{"subject": "level.glb", "faults": [], "different_pixels": 0}], result.error


def test_triangles_that_lie_on_each_other_are_told_apart(run):
    document = rich()
    for number in range(40):
        twin = copy.deepcopy(mesh(document, "Wall"))
        changed(document, twin["primitives"][0]["attributes"], "_ID", lambda ids, number=number: ids + number)
        if number % 3 == 0:  # it would agree with any twin
            del twin["primitives"][0]["attributes"]["_ID"]
        document.json["scenes"][0]["nodes"].append(document.add("nodes", {"mesh": document.add("meshes", twin)}))
    assert run(document).error == ""


@pytest.mark.parametrize("fold", [True, False])
def test_a_lightmap_tile_must_be_folded_into_the_uvs(run, monkeypatch, fold):
    document = rich()
    node(document, "Wall")["extras"] |= {"lightmap_index": 0, "lightmap_scale_offset": [0.5, 0.25, 0.5, 0]}
    node(document, "Door")["extras"] |= {"lightmap_index": 0, "lightmap_scale_offset": [0.5, 0.25, 0, 0]}
    if not fold:
        monkeypatch.setattr("drawless.model.assembly.fold_tiles", lambda *_: None)
    error = run(document).error
    assert error == "" if fold else "2 triangles with other lightmap UVs" in error


def test_no_false_alarm_on_public_files(run, shared):
    sources = [*shared.glob("failing/*.glb"), *shared.glob("conformance/*/*.gl*")]
    assert sources and {source.name: error for source in sources if (error := run(source).error)} == {}
