"""A walk in three.js: two closed rooms, of which a camera draws one, whatever the game does."""

import json

import pytest
from engine_runs import EXTERNAL, run
from gltf_levels import optimized
from two_rooms import CRATES, STARTS, two_rooms


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return two_rooms().optimized(tmp_path_factory.mktemp("rooms"), engine="three", instancing="always",
                                 walk_start=STARTS)


@pytest.fixture(scope="module")
def played(out, tool, node_modules):
    return json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, out.path.parent,
                          "culling.play", input="{}").stdout)


def test_the_first_frame_after_any_change_is_right(played):
    assert {name: case["wrong"] for name, case in played["cases"].items() if case["wrong"]} == {}
    assert [name for name, case in played["cases"].items() if not case["effect"]] == [
        "the first room", "visibility off"]


def test_only_the_cameras_room_is_drawn(played):
    cases, room = played["cases"], 8 * 12 + CRATES * 24 + 2 * 25 * 12
    for name in ("the first room", "a moved root", "other solid materials"):
        assert cases[name]["triangles"] <= room < cases[name]["whole"] / 1.8
        assert cases[name]["calls"] == 7  # the walls in two, the crates' two materials, the rocks' two, the posts
    assert cases["two eyes in one room"]["triangles"] <= 2 * room
    assert cases["a moved object"]["triangles"] == cases["the first room"]["triangles"] + 12
    assert cases["visibility off"]["triangles"] > 1.8 * room


def test_the_draw_with_the_nearest_piece_goes_first(played):
    assert played["firstDrawn"] == ["crates", "posts"]


def test_what_is_hidden_is_still_hit_by_rays(played):
    rays = played["rays"]
    assert rays["after"] == rays["before"] and sum(15 < each < 20 for each in rays["after"]) >= CRATES
    assert rays["switchedOff"] == 0


def test_a_frame_uploads_only_what_changed_and_allocates_nothing(played):
    assert played["uploads"][1] > 0 and played["uploads"][2:] == [0, 0]
    assert played["allocation"] < 1


def test_a_second_run_does_not_point_at_the_files_of_the_first(out):
    assert "visibility" in out.json["asset"]["extras"]
    assert "visibility" not in optimized(out.path, engine="three", verify=True).json["asset"].get("extras", {})
