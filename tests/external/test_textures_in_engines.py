"""KTX2 and streamed images, in three.js and in Godot."""

import json
import shutil
import sys

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot, run
from gltf_levels import optimized
from PIL import Image
from textured import clouds, entries_of, two_walls

EXPORTS = {"plain": {}, "ktx2": {"texture_format": "ktx2"}, "stream": {"stream": True},
           "both": {"stream": True, "texture_format": "ktx2", "fit_textures": True, "max_download": 0.6}}
VIEWS = [{"eye": (x, 0, 1.4), "target": (x, 0, 0)} for x in (40, 0)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("textures")
    for name, options in EXPORTS.items():
        (folder / name).mkdir()
        two_walls().optimized(folder / name, engine="three", **options)
    shutil.copytree(folder / "stream", folder / "failing")
    next(folder.glob("failing/out/level.textures/moss*")).write_text("<!doctype html>")
    (folder / "again").mkdir()
    optimized(shutil.copyfile(folder / "ktx2/out/level.glb", folder / "again/level.glb"), engine="three")
    return folder


@pytest.fixture(scope="module")
def seen(folder, tool, node_modules):
    levels = {name: {"url": f"/files/{name}/out/level.glb", "helper": f"/files/{name}/out/drawless.js"}
              for name in (*EXPORTS, "failing", "again")}
    levels["again"] |= {"withoutRenderer": True}
    levels["disposed"] = levels["stream"] | {"disposesEarly": True}
    request = {"levels": list(levels.values()), "views": VIEWS, "size": (192, 192)}
    return dict(zip(levels, json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules,
                                           folder, "textures.compare", input=json.dumps(request)).stdout)))


@pytest.mark.parametrize("name", [*EXPORTS, "again"])
def test_three_shows_the_level_from_the_files_and_the_memory_that_the_report_says(folder, seen, name):
    level, report = seen[name], json.loads((folder / name / "out/level.report.json").read_text())
    assert min(level["psnr"]) > (32 if name in ("ktx2", "both", "again") else 59)
    assert level["textures"] == pytest.approx(report["after"]["texture_bytes"], rel=0.01)
    assert sorted(level["files"]) == sorted(f"{name}/out/{file}" for file in report["level_files"])
    assert (level["warnings"], level["glError"], level["left"]) == ([], 0, 0)


def test_a_streamed_level_starts_from_one_file_and_fetches_what_is_near_first(seen):
    assert seen["both"]["first"] == ["both/out/level.glb"] and 22 < seen["both"]["early"] < 32
    assert "moss" in seen["stream"]["files"][1] and "brick" in seen["stream"]["files"][2]
    assert seen["disposed"]["files"] == ["stream/out/level.glb"]


@pytest.mark.parametrize("three", [("three-oldest", "module"), ("three", "webgpu")], ids=["the oldest", "WebGPU"])
def test_ktx2_is_streamed_in_the_other_renderers(folder, tool, node_modules, three):
    request = {"plain": "/files/plain/out/level.glb", "streamed": "/files/both/out/level.glb",
               "helper": "/files/both/out/drawless.js", "view": VIEWS[1]}
    early, late = json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, folder,
                                 "textures.sharpening", *three, input=json.dumps(request)).stdout)
    assert late > max(early + 5, 32)


def test_each_place_lists_what_it_sees(folder):
    data = (folder / "stream/out/level.glb").read_bytes()
    table = json.loads(data[20:20 + int.from_bytes(data[12:16], "little")])["asset"]["extras"]["streamed_images"]
    assert {(place["eye"][0] > 20, table["images"][place["images"][0]]["uri"][15:19])
            for place in table["places"] if place["images"]} == {(False, "bric"), (True, "moss")}


def test_a_failed_fetch_leaves_the_small_image(seen):
    assert seen["failing"]["psnr"] == [pytest.approx(seen["failing"]["early"]), 60]
    assert ["small image stays" in warning for warning in seen["failing"]["warnings"]] == [True]


def test_the_files_are_valid_gltf(folder, tool, node_modules):
    files = [folder / name / "out/level.glb" for name in EXPORTS]
    found = json.loads(run(tool("node"), EXTERNAL / "validate.mjs", node_modules, *files).stdout)
    assert len(found) == len(files) and not any(found.values()), found


def test_colours_become_etc1s_and_normals_uastc(folder):
    out = optimized(folder / "again/level.glb")
    files = {image["name"]: out.document.views[image["bufferView"]] for image in out.json["images"]}
    models = {name: data[int.from_bytes(data[48:52], "little") + 12] for name, data in files.items()}
    assert models == {"brick": 163, "bumps": 166, "moss #1": 163}


def test_a_ktx2_input_can_be_shrunk_and_goes_into_an_fbx_as_png(folder):
    out = optimized(folder / "again/level.glb", texture_size=64)
    assert {(entry["format"], *entry["size"]) for entry in entries_of(out).values()} == {("ktx2", 64, 64)}
    run(sys.executable, EXTERNAL.parents[1] / "scripts/batch.py", folder / "again/level.glb", "-o", folder / "fbx")
    assert np.abs(np.asarray(Image.open(folder / "fbx/level.textures/brick.png"), int) - clouds(1)).mean() < 5


def test_godot_imports_ktx2(tool, tmp_path, tmp_path_factory):
    (tmp_path / "project.godot").write_text("config_version=5\n")
    two_walls().optimized(tmp_path, engine="godot", texture_format="ktx2")
    (tmp_path / "level.glb").unlink()
    godot = imported_by_godot(tool("godot"), tmp_path, tmp_path_factory.mktemp("home"))
    printed = godot("--headless", "--script", EXTERNAL / "godot/textures.gd", "--", "out/level.glb", tmp_path)
    found = json.loads(printed.partition("ANSWER ")[2].splitlines()[0])
    assert found == {"Wall 0": {"colour": [256, True], "normal": [256, True]}, "Wall 1": {"colour": [256, True]}}
    assert np.abs(np.asarray(Image.open(tmp_path / "Wall 0 colour.png").convert("RGB"), int) - clouds(1)).mean() < 5
