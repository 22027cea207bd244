"""What a walk takes from a Blender scene: its starts, hidden colliders, and the travel of lifts."""

import bpy
import pytest
from builders import add, analyze, animate, collection, cube, material, optimize
from verifying import verified

from drawless.errors import DrawlessError
from drawless.settings import read_settings

JUMPING_EYE = 2.9


@pytest.fixture(autouse=True)
def floor(scene):
    cube("Floor", (0, 0, -0.5), scale=(4, 4, 1))


def highest_eye(formats=()):
    add("Start")
    read = optimize(bpy.context.scene, read_settings({"walk_from": "Start"}), formats)
    read.discard()
    return read.level.survey.walk.highs.max()


def test_a_start_stays_and_its_mesh_is_not_in_the_way():
    cube("Body", (0, 0, 1), scale=(0.6, 0.6, 2), parent=add("Start", at=(1, 1, 0)))
    result = analyze(walk_from="Start", walk_start=[-1, 0, 1, 0, -1, 1])
    assert result.report["walk"]["starts"] == [[1, 1, 0], [-1, 0, 1], [0, -1, 1]]
    assert result.kept.keys() == {"Start", "Body"}


@pytest.mark.parametrize("hiding", ["exclude", "hide_viewport", "hide_render"])
def test_a_hidden_start_is_where_its_parent_puts_it(hiding):
    markers = collection("Markers")
    layer = bpy.context.view_layer.layer_collection.children["Markers"]
    setattr(layer if hiding == "exclude" else markers, hiding, True)
    cube("Start", (0, 1, 1), parent=add("Group", at=(1, 0, 0), into=markers), into=markers)
    assert analyze(walk_from="Start").report["walk"]["starts"] == [[1, 1, 1]]


def test_a_wrong_name_gets_a_suggestion():
    add("PlayerStart")
    with pytest.raises(DrawlessError, match=r"no object 'Playerstart' to walk from\. Did you mean 'PlayerStart'"):
        analyze(walk_from="Playerstart")


@pytest.mark.parametrize(("name", "top"), [("Ramp-colonly", 5), ("UCX_Floor", 5), ("Cutter", 0)])
def test_a_hidden_collider_carries(name, top):
    cube(name, (6, 0, 2.5), rotation=(0, -0.5236, 0), scale=(10, 2, 0.01)).hide_render = True
    assert highest_eye() == pytest.approx(top + JUMPING_EYE, abs=0.1)


@pytest.mark.parametrize("formats", [["glb"], ["obj"]])
def test_a_lift_carries_all_the_way(formats):
    lift = add("Lift", at=(3, 0, 0))
    cube("Platform", (0, 0, -0.1), scale=(2, 2, 0.2), parent=lift)
    animate(lift, (0, 0, 12))
    assert highest_eye(formats) == pytest.approx(12 + JUMPING_EYE, abs=0.1)


def test_verification_looks_from_the_walk_once_the_unseen_is_removed(tmp_path):
    stone = material()
    cube("Room", (0, 0, 1.4), stone, scale=(3, 3, 3))
    cube("Crate", (1, 0, 0.25), stone, scale=(0.5, 0.5, 0.5))
    cube("Statue", (12, 0, 0), stone)
    culled = []
    faults = verified(tmp_path, ["obj"], in_level=lambda level: culled.extend(level.survey.culled),
                      walk_start=[0, 0, 1], remove_unseen=True)
    assert len(culled) >= 12
    assert faults == {"scene": "", "obj": ""}
