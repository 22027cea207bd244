"""A walked level in a game that Godot packed from selected scenes, with the Compatibility renderer."""

import json
import shutil

import pytest
from engine_runs import EXTERNAL, imported_by_godot
from halls import STARTS, halls

CRATE, HERO = 2 * 10 * 10, 2 * 12 * 12
SELECTED_SCENES = """[preset.0]
name="Game"
platform="Linux"
runnable=true
export_filter="scenes"
export_files=PackedStringArray("res://out/level.glb")
include_filter=""
exclude_filter=""
[preset.0.options]
"""


@pytest.fixture(scope="module")
def frames(tool, tmp_path_factory):
    project = tmp_path_factory.mktemp("walk")
    (project / "project.godot").write_text("config_version=5\n")
    level = halls().optimized(project, engine="godot", **STARTS).path
    godot = imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))
    (project / "export_presets.cfg").write_text(SELECTED_SCENES)
    pack = tmp_path_factory.mktemp("game") / "game.pck"
    godot("--headless", "--export-pack", "Game", pack)
    shutil.rmtree(level.parent)
    shutil.rmtree(project / ".godot")
    printed = godot("--main-pack", pack, "--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after",
                    400, "--script", EXTERNAL / "godot/visit.gd", "--", "out/level.glb",
                    within=(tool("xvfb-run"), "-a"))
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


def test_no_frame_lacks_anything(frames):
    assert [title for title, frame in frames.items() if not frame["same"]] == []


@pytest.mark.parametrize("title", ["west", "east", "moved", "twice", "taken out and put back", "second camera gone",
                                   "probe done", "minimap done", "minimap closed", "minimap closed again",
                                   "batch repainted"])
def test_the_other_hall_is_not_drawn(frames, title):
    assert 0 < frames[title]["drawn"] < 0.6 * frames[title]["all"]


@pytest.mark.parametrize("title", ["outside", "orthographic", "near plane beyond the wall", "probe that updates once",
                                   "minimap that updates once", "minimap open", "batch hidden", "batch of glass",
                                   "material faded"])
def test_everything_is_drawn_where_the_sets_do_not_hold(frames, title):
    assert frames[title]["drawn"] == frames[title]["all"] > 0


@pytest.mark.parametrize("title", ["second camera", "probe"])
def test_every_eye_gets_its_hall(frames, title):
    assert frames[title]["drawn"] > 0.8 * frames[title]["all"]


def test_what_is_hidden_casts_its_shadows(frames):
    frame = frames["shadows"]
    assert frame["drawn"] < frame["all"] and frame["casting"] == frame["all_casting"] > 0


def test_kept_objects_count_where_they_are(frames):
    titles = "crate carried over", "crate hidden by the game", "hero walked over", "crate freed"
    assert [frames[title]["drawn"] - frames["west"]["drawn"] for title in titles] == [CRATE, 0, HERO, HERO]
