"""Light probes and reflections in three.js and Godot, on the hall of probe_level.py, which is moved and turned."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from engine_runs import EXTERNAL, blender, imported_by_godot, optimize, report, run

# With Y up: where a ball is, and from which side it is seen. The game's own ball is put there first, if it says so.
LOOKS = {"still": ((-2, 1, -1), (-1, 0.5, 1), False), "moving": ((-2, 1, 1), (-1, 0.5, -1), False),
         "chrome": ((-1, 0.5, 0), (-1, 1, 0), False), "dark": ((1.4, 1, 0), (0.2, 1, 1), False),
         "the lamp in chrome": ((-1.257, 0.654, 0), (-2.5, 1.5, 0), False),
         "chrome, again": ((-1, 0.5, 0), (-1, 1, 0), False),
         "own, lit": ((-3, 1.2, 0.2), (0, 1, 1), True), "own, by the wall": ((0.1, 1.5, -0.9), (0, 1, 0.2), True),
         "own, behind the wall": ((0.9, 1.5, -0.9), (0, 1, 0.2), True)}
RENDERERS = {"WebGL": ("three", "module"), "the oldest three.js": ("three-oldest", "module"),
             "WebGPU": ("three", "webgpu")}


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    """The bake is for Godot. The level for three.js is a second run on that, which must keep the probes."""
    folder = tmp_path_factory.mktemp("hall")
    blender(EXTERNAL / "probe_level.py", folder)
    optimize(folder / "hall.blend", "-o", folder / "godot", "--engine", "godot", "--bake-lightmaps",
             "--lightmap-size", 192, "--lightmap-samples", 16)
    optimize(folder / "godot/hall.glb", "-o", folder / "three", "--engine", "three")
    return folder


@pytest.fixture(scope="module")
def in_godot(baked, tool, tmp_path_factory):
    (baked / "godot/project.godot").write_text("config_version=5\n")
    godot = imported_by_godot(tool("godot"), baked / "godot", tmp_path_factory.mktemp("home"))
    printed = godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--fixed-fps", 10, "--script",
                    EXTERNAL / "godot/probes.gd", "--", "hall.glb", json.dumps(list(LOOKS.values())),
                    within=(tool("xvfb-run"), "-a"))
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


@pytest.fixture(scope="module", params=[*RENDERERS, "Godot"])
def seen(request, baked, tool, node_modules):
    """The mean linear colour of the middle of each ball."""
    if request.param == "Godot":
        colours = request.getfixturevalue("in_godot")["colours"]
    else:
        colours = json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules,
                                 baked / "three", "probes.colours", *RENDERERS[request.param],
                                 input=json.dumps(list(LOOKS.values()))).stdout)
    return dict(zip(LOOKS, np.array(colours), strict=True))


def test_a_moving_ball_looks_like_its_still_twin(seen):
    assert seen["still"].min() > 0.1
    assert seen["moving"] == pytest.approx(seen["still"], rel=0.15)


def test_no_light_comes_through_the_wall(seen):
    assert max(seen["dark"].max(), seen["own, behind the wall"].max()) < 0.005


def test_a_games_own_object_takes_the_light_of_where_it_is(seen):
    assert seen["own, by the wall"].min() > 0.03
    assert seen["own, lit"][0] > 1.3 * seen["own, by the wall"][0]  # it is near the red lamp


def test_chrome_shows_its_room(seen):
    assert seen["chrome"].min() > 0.1


def test_chrome_shows_the_highlight_of_a_baked_lamp(seen):
    red, _, blue = seen["the lamp in chrome"]
    assert red / blue > 0.8  # the room alone gives 0.72


def test_a_reflection_does_not_depend_on_earlier_frames(seen):
    assert seen["chrome, again"] == pytest.approx(seen["chrome"], rel=0.02)


def test_the_report_counts_the_probes_and_a_reflection_for_each_room(baked):
    counted = report(baked / "godot/hall.glb")["light_probes"]
    assert counted["file_bytes"] == len(json.loads((baked / "three/hall.lightmaps.json").read_text())["probes"])
    assert 2 <= counted["reflections"] <= 6 and counted["file_bytes"] < 60_000


@pytest.fixture(scope="module")
def games(baked, tool, node_modules):
    """The colours of a game's own balls in three.js."""
    return json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, baked / "three",
                          "probes.games", input="null").stdout)


@pytest.mark.parametrize("kind", ["Lambert", "Phong", "Toon", "skinned"])
def test_each_kind_of_material_and_mesh_takes_the_probes(games, kind):
    assert min(games[kind]) > 0.05
    assert games[kind] == pytest.approx(games["Standard"], rel=0.15)


@pytest.mark.parametrize("kind", ["hooked later", "hooked by its class"])
def test_a_games_own_shader_is_not_replaced_by_that_of_a_like_material(games, kind):
    assert max(games[kind]) == 0


def test_a_character_takes_the_probes_of_the_level_that_it_is_in(games):
    assert max(games["in the next level"]) < 0.005
    assert games["back again"] == pytest.approx(games["Standard"])


def test_an_object_that_asks_for_no_probes_is_lit_as_in_any_scene(games):
    assert min(games["left alone"]) > 0.1
    assert games["left alone"] == pytest.approx(games["with no level"])


def test_a_flashlight_in_godot_lights_a_character_and_the_level(in_godot):
    assert np.min(in_godot["flashlit"]) > 0.02  # in the dark room


def test_a_skinned_mesh_in_godot_takes_the_light_of_where_its_bones_put_it(in_godot):
    assert in_godot["skinned"] == pytest.approx(in_godot["colours"][list(LOOKS).index("own, lit")], rel=0.15)


def test_godots_reflection_atlas_is_small_with_no_step_by_the_user(in_godot):
    assert 0 < in_godot["texture_bytes"] < 20e6


def test_godot_warns_once_of_each_probe_of_the_users_that_the_small_atlas_blurs(baked, in_godot, tool, tmp_path):
    done = run(tool("godot"), "--path", baked / "godot", "--headless", "--script", EXTERNAL / "godot/own_reflection.gd",
               "--", "hall.glb", env=os.environ | dict.fromkeys(["HOME", "XDG_DATA_HOME"], str(tmp_path)))
    assert sorted(re.findall(r"Drawless: (\S+) is blurred", done.stderr)) == ["Mirror", "Pond"], done.stderr


def test_a_godot_project_with_its_own_reflection_probes_keeps_its_settings(baked, tool, tmp_path):
    project = shutil.copytree(baked / "godot", tmp_path / "game", ignore=shutil.ignore_patterns(".godot"))
    (project / "project.godot").write_text("config_version=5\n")
    (project / "rooms").mkdir()
    (project / "rooms/mirror.tscn").write_text('[gd_scene format=3]\n[node name="Mirror" type="ReflectionProbe"]\n')
    imported_by_godot(tool("godot"), project, tmp_path)
    assert list(project.glob(".godot/imported/hall.glb*.scn"))
    assert "reflection_atlas" not in (project / "project.godot").read_text()
