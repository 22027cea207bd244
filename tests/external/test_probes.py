"""Light probes and reflections in three.js and Godot, on the hall of probe_level.py, which is moved and turned."""

import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, blender, imported_by_godot, optimize, report, run

# With Y up: where a ball is, and from which side it is seen. The game's own ball is put there first, if it says so.
LOOKS = {"still": ((-2, 1, -1), (-1, 0.5, 1), False), "moving": ((-2, 1, 1), (-1, 0.5, -1), False),
         "chrome": ((-1, 0.5, 0), (-1, 1, 0), False), "dark": ((1.4, 1, 0), (0.2, 1, 1), False),
         "own, lit": ((-3, 1, 0), (0, 1, 1), True), "own, by the wall": ((0.1, 1.5, -0.9), (0, 1, 0.2), True),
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


@pytest.fixture(scope="module", params=[*RENDERERS, "Godot"])
def seen(request, baked, tool, node_modules, tmp_path_factory):
    """The mean linear colour of the middle of each ball."""
    looks = json.dumps(list(LOOKS.values()))
    if request.param == "Godot":
        (baked / "godot/project.godot").write_text("config_version=5\n")
        godot = imported_by_godot(tool("godot"), baked / "godot", tmp_path_factory.mktemp("home"))
        answer = godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--fixed-fps", 10, "--script",
                       EXTERNAL / "godot/probes.gd", "--", "hall.glb", looks,
                       within=(tool("xvfb-run"), "-a")).partition("ANSWER ")[2].splitlines()[0]
    else:
        answer = run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, baked / "three",
                     "probes.colours", *RENDERERS[request.param], input=looks).stdout
    return dict(zip(LOOKS, np.array(json.loads(answer)), strict=True))


def test_a_moving_ball_looks_like_its_still_twin(seen):
    assert seen["still"].min() > 0.1
    assert seen["moving"] == pytest.approx(seen["still"], rel=0.15)


def test_no_light_comes_through_the_wall(seen):
    assert max(seen["dark"].max(), seen["own, behind the wall"].max()) < 0.005


def test_a_games_own_object_takes_the_light_of_where_it_is(seen):
    assert seen["own, by the wall"].min() > 0.03
    assert seen["own, lit"][0] > 2 * seen["own, by the wall"][0]  # it is near the red lamp


def test_chrome_shows_its_room(seen):
    assert seen["chrome"].min() > 0.1


def test_the_report_counts_the_probes_and_a_reflection_for_each_room(baked):
    counted = report(baked / "godot/hall.glb")["light_probes"]
    assert counted["file_bytes"] == len(json.loads((baked / "three/hall.lightmaps.json").read_text())["probes"])
    assert 2 <= counted["reflections"] <= 6 and counted["file_bytes"] < 60_000
