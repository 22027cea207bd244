"""Doors in both engines: three rooms in a row, with a hill in each. The camera is in the first, and faces the doors."""

import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot, run
from gltf_levels import Gltf
from halls import hill
from two_rooms import CORNERS, solid

SIDE = 48
HILL = 2 * SIDE * SIDE
# What the game does in turn, and how many hills are then drawn.
STEPS = {"shut": 1, "far door gone": 1, "near door ajar": 3, "far door back": 2, "near door back": 1, "faded": 2,
         "opaque again": 1, "level moved": 1, "near door freed": 2}


def three_rooms():
    level = Gltf()
    stone, wood, iron = (level.material(str(rgb), rgb) for rgb in ((0.5, 0.5, 0.5), (0.6, 0.2, 0), (0, 0, 0.4)))

    def block(low, high):
        level.node("Wall", level.mesh(solid(level, stone, (CORNERS + 0.5) * np.subtract(high, low) + low)))

    block((24, 0, -2), (0, 3, 2))
    for name, x in (("Near", 8), ("Far", 16)):
        block((x, -1, -3), (x + 0.3, 4, -0.6)), block((x, -1, 0.6), (x + 0.3, 4, 3))
        block((x, 2.2, -1), (x + 0.3, 4, 1))
        leaf, knob = solid(level, wood, CORNERS * (1.3, 2.4, 0.1)), solid(level, iron, CORNERS * 0.2)
        level.node(name, level.mesh(leaf, knob), translation=[x + 0.15, 1.1, 0], rotation=[0, 0.5**0.5, 0, 0.5**0.5],
                   extras={"opens": True})
    for x in (5, 12, 21):
        level.node("Hill", level.mesh(hill(level, SIDE, level.material(f"Moss{x}", (0, x / 21, 0.1)), 1)),
                   translation=[x, 0.01, 0])
    return level


@pytest.fixture(scope="module", params=["three", "godot"])
def frames(request, tool, node_modules, tmp_path_factory):
    project = tmp_path_factory.mktemp("doors")
    level = three_rooms().optimized(project, engine=request.param, walk_start=(2, 0, 1), instancing="never").path
    if request.param == "three":
        return json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, level.parent,
                              "doors.play", input="{}").stdout)
    (project / "project.godot").write_text("config_version=5\n")
    godot = imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))
    printed = godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 200, "--script",
                    EXTERNAL / "godot/doors.gd", "--", "out/level.glb", within=(tool("xvfb-run"), "-a"))
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


def test_the_first_frame_after_a_change_lacks_nothing(frames):
    assert [title for title in STEPS if not frames[title]["same"]] == []


def test_only_the_rooms_behind_open_doors_are_drawn(frames):
    assert {title: frames[title]["drawn"] // HILL for title in STEPS} == STEPS


def test_a_game_can_ask_about_an_enemy_in_the_last_room_before_the_frame(frames):
    assert [title for title in STEPS if frames[title]["sees_enemy"]] == ["near door ajar"]
