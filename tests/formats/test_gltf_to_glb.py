"""From glTF to GLB, merged faces keep every stream, and all else is carried over as it came."""

import copy
import sys

import gltf_files
import numpy as np
import pytest
from gltf_files import PNG, POINTS, UVS
from gltf_levels import Gltf, optimized

from drawless.batch.job import run_job
from drawless.core.texture.png import encode_png
from drawless.formats.gltf.document import INDEX_BUFFER
from drawless.formats.gltf.loading import load_gltf
from drawless.model.jobs import Job

BATCH = "Batch_001"
OTHER_PNG = encode_png(np.full((2, 2, 3), 200, np.uint8))


@pytest.fixture
def level():
    """It starts with two nodes that merge, so that every later index has to change."""
    level = Gltf()
    for x in (-20, -10):
        level.node(f"Wall{x}", level.mesh(level.primitive(level.material("Stone", texture=level.texture()))), x)
    return level


def test_still_nodes_and_equal_materials_merge_without_blender(level, tmp_path):
    out = level.optimized(tmp_path)
    assert "bpy" not in sys.modules and out.report["blender"] is None
    assert [len(out.json[kind]) for kind in ("nodes", "meshes", "materials", "textures", "images")] == [1] * 5
    assert out.image_of(out.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]) == PNG
    corners = np.hstack([out.corners(BATCH, "POSITION"), out.corners(BATCH, "TEXCOORD_0")])
    assert {*map(tuple, corners)} == {(x + at, y, z, u, v) for (x, y, z), (u, v) in zip(POINTS, UVS)
                                      for at in (-20, -10)}


def test_materials_that_differ_in_a_sampler_an_image_or_an_extension_stay_apart(level, tmp_path):
    level.json["materials"][1]["extensions"] = {"KHR_materials_ior": {"ior": 2.4}}
    for texture in (level.texture(wrapS=33071), level.texture(OTHER_PNG)):
        level.node("More", level.mesh(level.primitive(level.material("Stone", texture=texture))))
    out = level.optimized(tmp_path)
    assert len(out.primitives(BATCH)) == 4
    assert all(out.json[kind] == level.json[kind] for kind in ("materials", "textures", "samplers"))


@pytest.mark.parametrize(("name", "values"), [
    ("COLOR_0", [(0.5001, 0.25, 0.125, 0.3), (0.5002, 0.25, 0.125, 0.7)]), ("_BATCHID", [7, 16_000_001]),
    ("_WIND", [(1, -2, 3), (4, 5, 1e-9)]), ("TEXCOORD_1", [(0.25, 0.5), (-3, 0.75)])])
def test_a_stream_survives_merging(tmp_path, name, values):
    level = Gltf()
    for number, value in enumerate(values):
        level.node("House", level.mesh(level.primitive(**{name: [value] * 4})), 10 * number)
    assert level.optimized(tmp_path).along_x(BATCH, name) == np.float32(values).tolist()


def test_tangents_turn_with_their_node_and_mirror_with_it(tmp_path):
    level = Gltf()
    mesh = level.mesh(level.primitive(TANGENT=[(0, 1, 0, 1)] * 4))
    level.node("Plain", mesh)
    level.node("Turned", mesh, 10, rotation=[0, 0, 0.5 ** 0.5, 0.5 ** 0.5])
    level.node("Mirrored", mesh, 20, scale=[1, -1, 1])
    out = level.optimized(tmp_path)
    assert np.allclose(out.along_x(BATCH, "TANGENT"), [(0, 1, 0, 1), (-1, 0, 0, 1), (0, -1, 0, -1)], atol=1e-6)
    assert np.allclose(out.read().batches[0].face_normals, (0, -1, 0))


def test_faces_without_normals_or_tangents_get_none(tmp_path):
    level = Gltf()
    for attributes in ({"NORMAL": None}, {}, {"TANGENT": [(0, 1, 0, 1)] * 4}):
        level.node("Quad", level.mesh(level.primitive(**attributes)))
    out = level.optimized(tmp_path)
    assert sorted(len(each["attributes"]) for mesh in out.json["meshes"] for each in mesh["primitives"]) == [2, 3, 4]


def test_instances_give_their_attributes_to_their_vertices(tmp_path):
    level = Gltf()
    level.node("Bushes", level.mesh(level.primitive(COLOR_0=[(0.5, 0.5, 0.5)] * 4)), 10, extensions=level.instances(
        TRANSLATION=[(0, 0, 0), (10, 0, 0)], _COLOR_0=[(1, 0, 0), (0, 1, 0.5)], _ID=[4, 9]))
    out = level.optimized(tmp_path)
    assert np.array(out.along_x(BATCH, "COLOR_0"))[:, :3].tolist() == [[0.5, 0, 0], [0, 0.5, 0.25]]
    assert out.along_x(BATCH, "_ID") == [4, 9]
    assert "extensionsUsed" not in out.json


def test_a_flat_instance_under_a_mirrored_node_faces_as_the_others(tmp_path):
    level = Gltf()
    level.node("Tiles", level.mesh(), scale=[-1, 1, 1], extensions=level.instances(
        TRANSLATION=[(0, 0, 0), (10, 0, 0)], SCALE=[(1, 1, 1), (1, 1, 0)]))
    a, b, c = level.optimized(tmp_path, verify=True).corners(BATCH, "POSITION").reshape(-1, 3, 3).transpose(1, 0, 2)
    assert np.sign(np.cross(b - a, c - a)[:, 2]).tolist() == [1] * 4


def test_godot_gets_a_node_for_each_kept_instance(tmp_path):
    level = Gltf()
    level.node("Bushes", level.mesh(), extensions=level.instances(TRANSLATION=[(0, 0, 0), (10, 0, 0)], _ID=[4, 9]))
    out = level.optimized(tmp_path, keep="Bushes", engine="godot")
    assert [(node["translation"][0], node["extras"]) for node in out.json["nodes"] if "mesh" in node] == [
        (0, {"_ID": [4]}), (10, {"_ID": [9]})]


def test_mesh_and_primitive_extras_go_with_their_faces(tmp_path):
    level = Gltf()
    for x, (own, sound) in enumerate([(1, "wood"), (1, "wood"), (1, "stone"), (2, "wood")]):
        level.node("Floor", level.mesh(level.primitive() | {"extras": {"sound": sound}}, extras={"zone": own}), 10 * x)
    out = level.optimized(tmp_path)
    assert sorted((mesh["extras"]["zone"], each["extras"]["sound"], out.json["accessors"][each["indices"]]["count"])
                  for mesh in out.json["meshes"] for each in mesh["primitives"]) == [
        (1, "stone", 6), (1, "wood", 12), (2, "wood", 6)]


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3]), (5, [0, 1, 3, 3, 3, 1, 2])])
def test_strips_and_fans_keep_their_winding(tmp_path, mode, indices):
    level = Gltf()
    level.node("Quad", level.mesh(level.primitive() | {
        "mode": mode, "indices": level.add_accessor(np.uint16(indices), INDEX_BUFFER)}))
    faces = level.optimized(tmp_path).read().batches[0].face_normals
    assert len(faces) == 2 and np.allclose(faces, (0, -1, 0))


def test_points_and_lines_stay_on_their_node(level, tmp_path):
    level.node("Fence", level.mesh(level.primitive(), level.primitive() | {"mode": 1}), 30)
    out = level.optimized(tmp_path)
    assert [each["mode"] for each in out.primitives("Fence")] == [1] and out.report["after"]["triangles"] == 6
    assert out.corners("Fence", "POSITION")[:, 0].min() == 30


def test_all_that_moves_shines_or_looks_is_as_it_came(tmp_path):
    source = gltf_files.save(tmp_path / "level.glb", *gltf_files.parts(gltf_files.level()))
    before, out = load_gltf(source), optimized(source)

    def resolved(document):
        content, values = copy.deepcopy(document.json), lambda index: document.array(index).tolist()
        for sampler in content["animations"][0]["samplers"]:
            sampler |= {name: values(sampler[name]) for name in ("input", "output")}
        for channel in content["animations"][0]["channels"]:
            channel["target"]["node"] = content["nodes"][channel["target"]["node"]]["name"]
        mesh = content["meshes"][next(node["mesh"] for node in content["nodes"] if "skin" in node)]
        tables = mesh["primitives"][0]["attributes"], *mesh["primitives"][0]["targets"]
        skin = content["skins"][0]
        return [content["animations"], content["cameras"], content["extensions"], mesh["weights"], mesh["extras"],
                [{name: values(index) for name, index in table.items()} for table in tables],
                content["nodes"][skin["joints"][0]], values(skin["inverseBindMatrices"])]

    assert resolved(out.document) == resolved(before)


def test_a_cubic_clip_keeps_its_keys_and_its_node_its_children(level, tmp_path):
    ball = level.node("Ball", level.mesh(), 5)
    level.node("Spot", level.mesh(), parent=ball)
    level.clip({"node": ball, "path": "translation"}, [0.1, 0.7], keys := np.arange(18).reshape(6, 3), "CUBICSPLINE")
    out = level.optimized(tmp_path)
    (sampler,), (channel,) = out.json["animations"][0]["samplers"], out.json["animations"][0]["channels"]
    assert out.json["nodes"][channel["target"]["node"]]["name"] == "Ball" and set(out.kept) == {"Ball", "Spot"}
    assert sampler["interpolation"] == "CUBICSPLINE" and (out.document.array(sampler["output"]) == keys).all()
    assert out.document.array(sampler["input"]).ravel().tolist() == np.float32([0.1, 0.7]).tolist()


def test_what_a_pointer_names_is_kept_where_it_is(level, tmp_path):
    door, glow = level.node("Door", level.mesh()), level.material("Stone", texture=level.texture())
    level.node("Sign", level.mesh(level.primitive(glow)))
    for pointer in (f"/nodes/{door}/scale", f"/materials/{glow}/emissiveFactor"):
        level.clip({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}, [0], [(1, 1, 1)])
    out = level.optimized(tmp_path)
    assert out.json["nodes"][door]["name"] == "Door" and out.kept == {"Door": "Animated or deformed"}
    drawn = {each["material"]: out.json["accessors"][each["indices"]]["count"] for each in out.primitives(BATCH)}
    assert drawn == {0: 12, glow: 6}


def test_an_unknown_extension_still_finds_what_it_points_at(level, tmp_path):
    hull, mask = level.mesh(name="Hull"), level.texture(OTHER_PNG)
    hinge = level.node("Hinge", level.mesh())
    body = {"ACME_body": {"mass": 2.5, "shape": {"mesh": hull}, "joints": [hinge]}}
    level.node("Crate", level.mesh(level.primitive(level.material("Wood", extensions={"ACME_toon": {"ramp": mask}}))),
               extensions=body)
    out = level.optimized(tmp_path)
    assert out.named("nodes", "Crate")["extensions"] == body and out.json["meshes"][hull]["name"] == "Hull"
    assert out.json["nodes"][hinge]["name"] == "Hinge" and "mesh" in out.json["nodes"][hinge]
    assert out.image_of(out.named("materials", "Wood")["extensions"]["ACME_toon"]["ramp"]) == OTHER_PNG
    assert {"ACME_body", "ACME_toon"} == set(out.json["extensionsUsed"])


def test_variants_still_switch_their_materials(level, tmp_path):
    level.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "Night"}]}}
    red = level.material("Red", (1, 0, 0))
    for name in ("Blue", "Green"):
        level.node(f"{name} banner", level.mesh(level.primitive(red) | {"extensions": {
            "KHR_materials_variants": {"mappings": [{"material": level.material(name), "variants": [0]}]}}}))
    out = level.optimized(tmp_path)
    for name in ("Blue", "Green"):
        (primitive,) = out.primitives(f"{name} banner")
        (mapping,) = primitive["extensions"]["KHR_materials_variants"]["mappings"]
        assert [out.json["materials"][each["material"]]["name"] for each in (primitive, mapping)] == ["Red", name]


def test_further_scenes_keep_their_nodes_and_those_that_they_share(level, tmp_path):
    shared = level.node("Sky", level.mesh())
    level.add("scenes", {"name": "Menu", "nodes": [shared, level.add("nodes", {"name": "Logo", "mesh": 0})]})
    out = level.optimized(tmp_path)
    assert [[out.json["nodes"][index]["name"] for index in scene["nodes"]] for scene in out.json["scenes"]] == [
        ["Sky", BATCH], ["Sky", "Logo"]]
    assert out.corners("Logo", "POSITION").tolist() == POINTS[gltf_files.INDICES].tolist()


def test_the_asset_and_extras_of_any_kind_are_as_they_came(level, tmp_path):
    odd = {"id": 4_000_000_000, "mixed": [1, "a", None, {"b": []}], "壁": "</script>"}
    level.json["asset"] |= {"copyright": "CC BY 4.0", "generator": "A kit", "extras": odd}
    level.json["extras"], level.json["scenes"][0]["extras"] = [1, 2], odd
    level.node("Chest", level.mesh(), extras=odd)
    level.node("Note", level.mesh(), extras="just text")
    out = level.optimized(tmp_path)
    assert out.json["asset"] == level.json["asset"] and out.json["extras"] == [1, 2]
    assert out.json["scenes"][0]["extras"] == out.named("nodes", "Chest")["extras"] == odd
    assert out.named("nodes", "Note")["extras"] == "just text"


def test_a_kept_child_of_a_merged_mesh_stays_in_place(level, tmp_path):
    level.node("Spawn", x=3, parent=0)
    nodes = {node.name: node for node in level.optimized(tmp_path).read().nodes}
    assert nodes["Spawn"].matrix[0, 3] == -17 and nodes["Spawn"].parent == "Wall-20"


def test_a_chain_of_thousands_of_nodes_is_read(tmp_path):
    level, parent = Gltf(), None
    for _ in range(3000):
        parent = level.node("Link", x=1, parent=parent)
    level.node("End", level.mesh(), parent=parent)
    assert level.optimized(tmp_path).corners(BATCH, "POSITION")[:, 0].min() == 3000


def test_too_many_instances_are_refused_by_name(tmp_path):
    level = Gltf()
    level.node("Grass", level.mesh(), extensions=level.instances(TRANSLATION=np.zeros((600, 3))))
    with pytest.raises(AssertionError, match=r"1,200 triangles.*Grass"):
        level.optimized(tmp_path, max_realized_triangles=1000)


def test_a_spoilt_file_gives_a_sound_one_or_a_clear_error_and_nothing_else(tmp_path):
    statuses, source = [], tmp_path / "level.glb"
    for seed in range(400):
        source.write_bytes(gltf_files.mutated(seed))
        (out := tmp_path / str(seed)).mkdir()
        result = run_job(Job(source, out / "level", out, ({"format": ["glb"]},)))
        statuses.append(result.status)
        if result.status == "done":
            load_gltf(out / "level.glb")
        else:
            assert "Traceback" not in result.error and not list(out.iterdir()), (seed, result.error)
    assert min(statuses.count("done"), statuses.count("failed")) > 40


def test_versions_of_one_mesh_that_all_stay_keep_their_own_data(level, tmp_path):
    fence = level.mesh(level.primitive(POSITION=POINTS * 3), level.primitive() | {"mode": 1})
    level.node("Merged", fence, 30)
    level.node("Kept", fence, 40, extras={"gate": 1})
    level.node("Other", level.mesh(level.primitive(POSITION=POINTS * 7)), extras={"gate": 2})
    out = level.optimized(tmp_path)
    assert [out.corners(name, "POSITION")[:, 1].max() for name in ("Merged", "Kept", "Other")] == [1, 3, 7]


def test_notes_on_images_and_accessors_stay_and_an_outside_file_is_named(level, tmp_path):
    level.json["images"][1]["extras"] = {"licence": "CC0"}
    level.node("Survey", level.mesh(primitive := level.primitive()))
    level.json["accessors"][primitive["attributes"]["POSITION"]]["extras"] = {"datum": "WGS84"}
    level.json["extensions"] = {"ACME_audio": {"sounds": [{"uri": "wind.mp3"}]}}
    out = level.optimized(tmp_path)
    assert out.json["images"][1]["extras"] == {"licence": "CC0"}
    assert out.json["accessors"][out.primitives("Survey")[0]["attributes"]["POSITION"]]["extras"] == {"datum": "WGS84"}
    assert ["wind.mp3" in warning for warning in out.report["warnings"]] == [True]


def test_a_material_whose_uvs_move_for_a_lightmap_keeps_its_clip_and_its_unknown_textures(level, tmp_path):
    detail = level.texture() | {"texCoord": 1}
    level.node("What the index may point at")
    paint = level.material("Paint", extensions={"ACME_detail": {"map": detail}})
    level.node("Floor", level.mesh(level.primitive(paint, TEXCOORD_1=UVS * 4)), 30,
               extras={"lightmap_index": 0, "lightmap_scale_offset": [0.125, 0.125, 0, 0]})
    level.clip({"path": "pointer", "extensions": {"KHR_animation_pointer": {
        "pointer": f"/materials/{paint}/emissiveFactor"}}}, [0], [(1, 1, 1)])
    out = level.optimized(tmp_path, keep="Wall*")
    (primitive,) = out.primitives(BATCH)
    slot = out.json["materials"][primitive["material"]]["extensions"]["ACME_detail"]["map"]["texCoord"]
    assert slot != 1 and out.corners(BATCH, f"TEXCOORD_{slot}").max() == 4
    assert f"/materials/{primitive['material']}/emissiveFactor" in str(out.json["animations"])


def test_for_godot_each_instance_takes_the_weights_and_their_clip(tmp_path):
    level = Gltf()
    mesh = level.mesh(level.primitive() | {"targets": [{"POSITION": level.add_accessor(POINTS, bounded=True)}]})
    flags = level.node("Flags", mesh, weights=[0.5], extensions=level.instances(TRANSLATION=[(0, 0, 0), (9, 0, 0)]))
    level.clip({"node": flags, "path": "weights"}, [0, 1], [0, 1])
    out = level.optimized(tmp_path, engine="godot")
    driven = [out.json["nodes"][each["target"]["node"]] for each in out.json["animations"][0]["channels"]]
    assert [(node["translation"][0], node["weights"], node["mesh"])
            for node in driven] == [(0, [0.5], 0), (9, [0.5], 0)]


@pytest.mark.parametrize("has_outsider", [False, True])
def test_a_property_on_the_levels_root_keeps_only_the_root_or_is_named_in_advice(tmp_path, has_outsider):
    level = Gltf()
    group = level.node("Rooms", parent=level.node("Root", x=5, extras={"generator": "editor"}))
    for x in range(12):
        level.node("Wall", level.mesh(), x, parent=group)
    level.node("Sky", level.mesh() if has_outsider else None)
    out = level.optimized(tmp_path, verify=True)
    assert out.named("nodes", "Root")["extras"] == {"generator": "editor"}
    assert out.report["after"]["draw_calls"] == (13 if has_outsider else 1)
    assert [each["settings"] for each in out.report["advice"]] == [{"ignore_property": ["generator"]}] * has_outsider


def test_a_node_is_kept_if_merging_would_spoil_its_vectors_or_its_ids(tmp_path):
    level = Gltf()
    flag, house = level.mesh(level.primitive(_WIND=[(1, 0, 0)] * 4)), level.primitive()
    house["attributes"]["_ID"] = level.add_accessor(np.full(4, 2**24 + 1, np.uint32))
    level.node("Moved", flag, 5), level.node("Turned", flag, rotation=[0, 0.5**0.5, 0, 0.5**0.5])
    level.node("Bush", level.mesh(level.primitive(_PIVOT=[(0, 1, 0)] * 4)), 9), level.node("House", level.mesh(house))
    out = level.optimized(tmp_path)
    assert out.kept == dict.fromkeys(("Turned", "Bush", "House"), "Vertex data")
    assert (out.document.array(out.primitives("House")[0]["attributes"]["_ID"]) == 2**24 + 1).all()
    assert level.optimized(tmp_path, merge_property=["_WIND", "_PIVOT"]).kept.keys() == {"House"}
