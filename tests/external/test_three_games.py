"""A level as games use it: with shadows and a flashlight, cloned, disposed and bundled, in both renderers."""

import json
import shutil

import numpy as np
import pytest
from detailed import primitive_of, ring
from engine_runs import EXTERNAL, run
from gltf_levels import Gltf
from PIL import Image

RENDERERS = {"WebGL": ("three", "module"), "the oldest three.js": ("three-oldest", "module"),
             "WebGPU": ("three", "webgpu")}
RINGS, RING_TRIANGLES = 60, 1152


def tile(number):
    return {"lightmap_index": 0, "lightmap_scale_offset": [1 / 64, 1 / 4, (number % 16 + 0.4) / 16, number % 2 * 0.7]}


def yard():
    """Instanced rings on a baked ground, with a merged one on layer 1, a kept one on layer 2, a door and a lamp."""
    level, shape, other = Gltf(), ring(), ring(20)
    paint = level.material("Paint", (0.8, 0.8, 0.8), doubleSided=True)
    quad = level.mesh(level.primitive(paint, TEXCOORD_1=[(0, 0), (1, 0), (1, 1), (0, 1)]))
    flat = [-0.5 ** 0.5, 0, 0, 0.5 ** 0.5]
    level.node("Ground", quad, translation=[-50, 0, 50], rotation=flat, scale=[100, 100, 1], extras=tile(0))
    level.node("Roof", quad, translation=[4, 6, 4], rotation=flat, scale=[4, 4, 1], extras={"shadows_only": True})
    level.node("Door", quad, translation=[-8, 1, 3], extras=tile(1) | {"locked": True})
    rings, single = (level.mesh(primitive_of(level, each, material=paint, TEXCOORD_1=each.uvs[0]))
                     for each in (shape, other))
    for number in range(RINGS):
        level.node("Ring", rings, translation=[number % 10 * 4 - 18, 2, -8 * (number // 10)], extras=tile(number))
    level.node("Merged", single, translation=[-3, 2, 3], extras=tile(2) | {"layer": 1})
    level.node("Kept", single, translation=[0, 5, -9], extras=tile(3) | {"layer": 2, "health": 1})
    level.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 300}]}}
    level.use("KHR_lights_punctual")
    level.node("Lamp", translation=[0, 10, 0], extensions={"KHR_lights_punctual": {"light": 0}})
    return level


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    texels = np.random.default_rng(0).integers(40, 140, size=(2, 16, 3), dtype=np.uint8)
    Image.fromarray(texels.repeat(8, axis=0).repeat(8, axis=1)).save(folder / "light.png")
    return yard().optimized(folder, engine="three", lods=True, collision="mesh", lightmaps=[str(folder / "light.png")])


@pytest.fixture(scope="module")
def shipped(out, tmp_path_factory):
    """A folder with the script, and only the files that the report says to ship."""
    folder = tmp_path_factory.mktemp("shipped")
    for name in ("drawless.js", *out.report["level_files"]):
        shutil.copy(out.path.with_name(name), folder)
    return folder


@pytest.fixture(scope="module")
def call(tool, node_modules, shipped):
    return lambda *names, **argument: json.loads(run(
        tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, shipped, *names,
        input=json.dumps(argument)).stdout)


@pytest.fixture(scope="module")
def games(call):
    return {name: call("games.play", *three) for name, three in RENDERERS.items()}


@pytest.fixture(params=RENDERERS)
def played(request, games):
    assert games[request.param]["isWebGPU"] == (request.param == "WebGPU")
    return games[request.param]


def test_each_shadow_camera_draws_only_what_it_holds(played):
    shadows = played["shadows"]
    assert shadows["full"]["wrong"] < 0.001 and shadows["shaded"] > 0.03
    assert shadows["inView"] < shadows["full"]["triangles"] < shadows["full"]["whole"] / 3
    assert shadows["simplified"] < shadows["full"]["triangles"] / 2


def test_a_shadow_that_is_kept_for_later_frames_has_full_detail(played):
    assert played["shadows"]["kept"] > played["shadows"]["following"] + 5 * RING_TRIANGLES


def test_a_clone_is_drawn_like_its_original(played):
    assert played["shadows"]["clone"] == {"wrong": 0, "triangles": played["shadows"]["simplified"]}


def test_the_games_lamps_add_to_the_bake_and_the_levels_do_not(played):
    lighting = played["lighting"]
    assert lighting["flashlight"] > 20 and lighting["liveLamp"] > 20
    assert 0 < lighting["flashlight"] - lighting["withoutLamp"] < 5  # the highlights of the level's lamp
    assert lighting["environment"] < 20


def test_all_renderers_show_the_same_baked_light(games):
    first, *others = (np.reshape(game["lighting"]["colours"], (-1, 4))[:, :3] for game in games.values())
    assert len(np.unique(first, axis=0)) > 16
    assert all((np.abs(first - other) > 8).mean() < 0.005 for other in others)


def test_both_eyes_see_layers_1_and_2(played):
    assert played["eyes"] < 0.001


def test_instances_keep_their_ids_and_can_be_moved(played):
    found = played["instances"]
    assert found["isStable"] and found["effect"] > 0.005
    assert found["moved"]["wrong"] < 0.001 and found["moved"]["triangles"] < found["moved"]["whole"]


def test_disposing_leaves_nothing_on_the_gpu(played):
    assert all(each["held"] > 0 and each["left"] == 0 for each in played["leaks"]), played["leaks"]


def test_the_glb_alone_is_the_level_at_any_address_and_has_its_colliders(out, call):
    found = call("games.addresses")
    assert out.report["level_files"] == ["level.glb"] and found["fetches"] == 1
    assert found["wrong"] == [0, 0, 0, 0] and found["brightness"] > 5
    assert found["door"].pop("userData")["locked"] is True
    assert found["door"] == {"name": "Door", "isNode": True, "byUrl": "Door", "hits": [None, "Door", None]}


def test_vite_builds_a_game(shipped, call, tool, node_modules):
    shutil.copy(EXTERNAL / "three/bundled.js", shipped)
    (shipped / "index.html").write_text('<script type="module" src="./bundled.js"></script>')
    (shipped / "node_modules").symlink_to(node_modules)
    run(tool("node"), node_modules / "vite/bin/vite.js", "build", "--base", "/files/dist/", cwd=shipped)
    (entry,) = shipped.glob("dist/assets/index-*.js")
    found = call("bundle", entry=f"/files/dist/assets/{entry.name}")
    assert found["url"].startswith("/files/dist/assets/level-") and found["isBaked"]
    assert 0 < found["triangles"] < RINGS * RING_TRIANGLES / 4 and found["colliders"] > RINGS
