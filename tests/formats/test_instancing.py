"""A repeated shape is stored once, and the file still draws the same."""

import tracemalloc

import numpy as np
import pytest
from gltf_files import INDEX_BUFFER
from gltf_levels import Gltf, optimized

from drawless.batch.job import run_job
from drawless.core.texture.png import encode_png
from drawless.formats.gltf.loading import load_gltf
from drawless.model.jobs import Job
from drawless.model.keys import KeyMaker
from drawless.settings.engines import ENGINES
from drawless.verify.gltf.file import GltfFile
from drawless.verify.gltf.flattening import LIGHTMAP_UVS, Flattener

INSTANCING = "EXT_mesh_gpu_instancing"
THREE = {"engine": "three", "compress": "none"}


def rock(level, triangles=100, material=None):
    chance = np.random.default_rng(1)
    points, uvs = chance.random((3 * triangles, 3)), chance.random((3 * triangles, 2))
    primitive = level.primitive(material, POSITION=points, NORMAL=points / np.linalg.norm(points, axis=1)[:, None],
                                TEXCOORD_0=uvs, TEXCOORD_1=uvs[::-1])
    return level.mesh(primitive | {"indices": level.add_accessor(np.arange(3 * triangles, dtype="u2"), INDEX_BUFFER)})


def drawn(path, second="TEXCOORD_1"):
    """A row for each triangle, with its winding, in a fixed order."""
    file = GltfFile(load_gltf(path))
    faces = Flattener(file, KeyMaker(())).drawn(file.below(file.scenes[0]["nodes"])).faces
    a, b, c = faces.corners.transpose(1, 0, 2)
    streams = [faces.streams[name].mean(axis=1) for name in ("NORMAL", "TEXCOORD_0", second)]
    table = np.hstack([faces.corners.mean(axis=1), np.cross(b - a, c - a), *streams])
    return table[np.argsort(table[:, :3] @ (1, 2 ** 0.5, np.pi))]


def instance_counts(out):
    return sorted(batch["instances"] for batch in out.report["batches"])


def same(level, folder, second="TEXCOORD_1", **options):
    out = level.optimized(folder, **options)
    assert np.allclose(drawn(out.path, second), drawn(folder / "level.glb", second), atol=1e-4)
    assert out.report["after"]["triangles"] == out.report["before"]["triangles"]
    return out


@pytest.mark.parametrize("options", [THREE, {"instancing": "always"}])
def test_equal_meshes_are_stored_once_however_they_are_placed(tmp_path, options):
    level = Gltf()
    for number in range(20):
        level.node("Rock", rock(level), 10 * number, rotation=[0, 0.6, 0, 0.8],
                   scale=[1 + number, 2, 1 - number % 2 * 3])
    level.node("Sheared", 0, parent=level.node("Stretch", scale=[1, 3, 1]), rotation=[0, 0, 0.6, 0.8])
    out = same(level, tmp_path, **options)
    assert instance_counts(out) == [1, 10, 10] and len(out.json["meshes"]) == 2
    assert (INSTANCING in out.json.get("extensionsUsed", ())) == (options == THREE)
    for node in (node for node in out.json["nodes"] if "extensions" in node):
        assert (out.document.floats(node["extensions"][INSTANCING]["attributes"]["SCALE"]) > 0).all()


@pytest.mark.parametrize(("options", "counts"), [
    (THREE, [1, 12]), ({}, [1]), (THREE | {"instancing": "never"}, [1]), ({"instancing": "always"}, [3, 12])])
def test_auto_instances_for_three_where_it_pays(tmp_path, options, counts):
    level = Gltf()
    for mesh, count in ((rock(level), 12), (level.mesh(), 3)):
        for number in range(count):
            level.node("Piece", mesh, 10 * number + mesh)
    assert instance_counts(level.optimized(tmp_path, **options)) == counts


@pytest.mark.parametrize("seed", range(24))
def test_auto_never_costs_far_more_than_either_choice(tmp_path, seed):
    """The cost is the file's size, and for each draw call the bytes that the engine's record says it is worth."""
    chance, level, engine = np.random.default_rng(seed), Gltf(), ("godot", "three")[seed % 2]
    for _ in range(chance.integers(1, 4)):
        mesh, triangles = len(level.json.get("meshes", ())), int(2 ** chance.uniform(2, 13))
        rock(level, triangles)
        placing = chance.choice(["even", "uneven", "mirrored", "lightmapped", "sheared"])
        parent = {"parent": level.node("Stretch", scale=[1, 3, 1])} if placing == "sheared" else {}
        for number in range(int(2 ** chance.uniform(1, 6))):
            scale = chance.uniform(0.5, 2, 3) if placing == "uneven" else np.full(3, chance.uniform(0.5, 2))
            level.node("Rock", mesh, 5 * number, rotation=[0, 0, 0.6, 0.8], **parent,
                       scale=(scale * (1, 1, -1 if placing == "mirrored" and number % 2 else 1)).tolist(),
                       extras={"lightmap_index": 0, "lightmap_scale_offset": [0.01, 1, number / 64, 0]}
                       if placing == "lightmapped" else {})
    costs = {}
    for choice in ("auto", "never", "always"):
        out = level.optimized(tmp_path, engine=engine, compress="none", instancing=choice)
        draws = out.report["after"]["draw_calls"]
        costs[choice] = out.path.stat().st_size + draws * ENGINES[engine].draw_cost.instancing
    assert costs["auto"] <= 5 * min(costs.values()), costs


def test_large_uneven_copies_for_godot_share_their_mesh_and_count_a_draw_each(tmp_path):
    level = Gltf()
    mesh = rock(level, 500)
    for number in range(8):
        level.node("Rock", mesh, 3 * number, scale=[1, 1.5 + number / 10, 1])
    out = same(level, tmp_path, engine="godot")
    assert len(out.json["meshes"]) == 1 and out.report["after"]["draw_calls"] == 8


@pytest.mark.parametrize("engine", ["godot", "three"])
@pytest.mark.parametrize("apart_by", ["cell", "layer"])
def test_large_copies_that_are_each_alone_in_their_batch_share_their_mesh(tmp_path, engine, apart_by):
    level = Gltf()
    mesh = rock(level, 2000)
    for number in range(6):
        level.node("Rock", mesh, 10 * number, scale=[1, 1 + number / 10, 1],
                   extras={"layer": number * (apart_by == "layer")})
    out = same(level, tmp_path, engine=engine, compress="none", cell_size=5 * (apart_by == "cell"), verify=True)
    assert len(out.json["meshes"]) == 1 and out.report["after"]["draw_calls"] == 6


def test_merging_many_copies_of_a_large_blended_mesh_is_not_advised(tmp_path):
    level = Gltf()
    mesh = rock(level, 2000, material=level.material("Crystal", alphaMode="BLEND"))
    level.json["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"][3] = 0.5
    for number in range(150):
        level.node("Crystal", mesh, 3 * number)
    assert not any("merge_transparent" in each["settings"] for each in level.optimized(tmp_path).report["advice"])


def test_for_unity_each_instance_counts_as_a_draw_call_also_for_the_budget(tmp_path):
    level = Gltf()
    mesh = rock(level)
    for number in range(12):
        level.node("Rock", mesh, 3 * number)
    options = {"format": ["glb"], "engine": "unity", "instancing": "always"}
    after = level.optimized(tmp_path, **options).report["after"]
    assert after["most_draw_calls_in_view"] <= after["draw_calls"] == 12
    job = Job(tmp_path / "level.glb", tmp_path / "out/level", tmp_path / "out", (options | {"max_draw_calls": 11},))
    assert "12 draw calls" in run_job(job).error


def test_keys_materials_and_the_cap_hold_and_blended_faces_are_not_instanced(tmp_path):
    level = Gltf()
    meshes = [rock(level, material=level.material(name, **more))
              for name, more in (("Stone", {}), ("Moss", {"doubleSided": True}), ("Glass", {"alphaMode": "BLEND"}))]
    level.json["materials"][-1]["pbrMetallicRoughness"]["baseColorFactor"][3] = 0.5
    for number in range(36):
        level.node("Rock", meshes[number % 3], 10 * number, extras={"layer": number % 2})
    out = same(level, tmp_path, max_vertices=200, **THREE)
    assert instance_counts(out) == [6] * 8 and max(batch["vertices"] for batch in out.report["batches"]) <= 200
    assert {(batch["key"]["layer"], *batch["materials"]) for batch in out.report["batches"]} == {
        (layer, name) for layer in (0, 1) for name in ("Stone", "Moss")}
    assert len({node["mesh"] for node in out.json["nodes"] if "extensions" in node}) == 4


@pytest.mark.parametrize("options", [THREE, {"instancing": "always"}])
def test_each_instance_has_its_own_lightmap_tile_also_in_a_second_run(tmp_path, options):
    level = Gltf()
    mesh = rock(level)
    for number in range(8):
        level.node("Rock", mesh, 10 * number, extras={
            "lightmap_index": 0, "lightmap_scale_offset": [0.1, 0.5, number / 8, 0.25]})
    out = same(level, tmp_path, LIGHTMAP_UVS, **options)
    assert instance_counts(out) == [8]
    assert np.allclose(drawn(optimized(out.path).path, LIGHTMAP_UVS), drawn(out.path, LIGHTMAP_UVS), atol=1e-4)


def test_culling_drops_hidden_copies_and_leaves_the_mostly_seen_whole(tmp_path):
    level = Gltf()
    mesh = rock(level, material=level.material("Stone", doubleSided=True))
    for number in range(24):
        level.node("Rock", mesh, 3 * number - 36)
    level.node("Wall", level.mesh(), translation=[0, -50, 2], scale=[50, 100, 1])
    level.node("Kerb", level.mesh(), translation=[-50, -5, 1.1], scale=[25, 5.5, 1])
    out = level.optimized(tmp_path, cull_box=[-1, -9, 0, 0, -8.9, 0.1], **THREE)
    copies = max(instance_counts(out))
    assert 10 <= copies < 16 and len(drawn(out.path)) == out.report["culling"]["drawn"] < 100 * copies + 60


def test_far_apart_copies_stay_precise(tmp_path):
    level = Gltf()
    mesh = rock(level)
    for number in range(24):
        level.node("Rock", mesh, 1.2345 * number + number % 2 * 100_000)
    assert instance_counts(same(level, tmp_path, **THREE)) == [12, 12]


def test_its_own_output_for_godot_is_instanced_again(tmp_path):
    level = Gltf()
    mesh = rock(level)
    for number in range(12):
        level.node("Rock", mesh, 3 * number)
    assert instance_counts(optimized(level.optimized(tmp_path, engine="godot").path, engine="godot")) == [12]


def test_a_decal_stays_above_a_compressed_instanced_floor(tmp_path):
    level = Gltf()
    slab = level.mesh(level.primitive(POSITION=[(0, 0, 0), (2, 0, 0), (2, 1, 0.1), (0, 1, 0.1)]))
    for number in range(2):
        level.node("Slab", slab, 3 * number)
    level.node("Decal", level.mesh(), translation=[0, 0, 0.101])
    out = level.optimized(tmp_path, engine="three", instancing="always")
    floor, decal = sorted(out.corners(batch["name"], "POSITION")[:, 2].max() for batch in out.report["batches"])
    assert decal - floor > 2e-4 and out.corners(next(
        batch["name"] for batch in out.report["batches"] if batch["instances"] == 1), "POSITION")[:, 2].max() == decal


def test_a_huge_level_is_written_whole_without_being_made_real(tmp_path):
    level, places = Gltf(), np.random.default_rng(0).random((50_000, 3), np.float32) * 500
    level.node("Rocks", rock(level), extensions=level.instances(TRANSLATION=places))
    level.node("Wall", level.mesh())
    tracemalloc.start()
    out = level.optimized(tmp_path, viewpoint=[250, -250, 250], **THREE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and out.report["before"]["triangles"] == out.report["after"]["triangles"] == 5_000_002
    assert 0.05 < out.report["after"]["triangles_in_view"] / 5e6 < 0.3
    (node,) = (node for node in out.json["nodes"] if "extensions" in node)
    written = out.document.floats(node["extensions"][INSTANCING]["attributes"]["TRANSLATION"]) + node["translation"]
    assert np.allclose(written, places, atol=1e-4)


@pytest.mark.parametrize("options", [THREE, {}])
@pytest.mark.parametrize("on_gpu", [False, True])
def test_trees_with_blended_leaves_cost_no_more_than_they_came_and_the_advice_holds(tmp_path, on_gpu, options):
    level = Gltf()
    holes = level.texture(encode_png(np.zeros((2, 2, 4), np.uint8)))
    leaves = level.material("Leaves", texture=holes, alphaMode="BLEND")
    crown = level.primitive(leaves) | {"indices": level.add_accessor(np.tile(np.uint16([0, 1, 2]), 400), INDEX_BUFFER)}
    tree, places = level.mesh(level.primitive(level.material("Bark")), crown), [(3 * x, 0, 0) for x in range(200)]
    for x, _, _ in places[:1] if on_gpu else places:
        level.node("Tree", tree, x, **({"extensions": level.instances(TRANSLATION=places)} if on_gpu else {}))
    out = level.optimized(tmp_path, **options)
    assert out.report["after"]["gpu_bytes"] <= out.report["before"]["gpu_bytes"] and len(out.json["meshes"]) == 1
    assert len(out.json["nodes"]) == (1 if on_gpu else 200)
    (advice,) = (each for each in out.report["advice"] if each["title"] == "Make Leaves a cutout")
    level.json["materials"][leaves]["alphaMode"] = "MASK"
    assert advice["estimate"] <= level.optimized(tmp_path, **options).report["after"]["draw_calls"] <= 6
