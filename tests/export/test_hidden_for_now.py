"""Objects that do not render in the current frame, and that a clip or the game shows later."""

import bpy
import numpy as np
import pytest
from builders import add, animate, cube, export, instance, light, prefab, scatter
from exported import _accessor
from verifying import verified

from drawless.blender.scene.hiding import mark_hidden


def appear(item, paths=("hide_render", "hide_viewport"), hidden=(True, False)):
    for path in paths:
        for frame, value in reversed(list(zip((1, 5), hidden))):
            setattr(item, path, value)
            item.keyframe_insert(path, frame=frame)
    return item


def switched_off(contents):
    if isinstance(contents.raw, dict):
        return {node["name"] for node in contents.raw["nodes"]
                if not node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True)}
    return {model.label for model in contents.raw.all("Objects")[0].all("Model")
            if not model.properties().get("Visibility", 1)}


def switches(result, extension):
    """For the one curve of visibility: the frame in which it first changes, and its values before and after."""
    raw = result.read(extension).raw
    if extension == "glb":
        data = result.path("glb").read_bytes()
        (sampler,) = (clip["samplers"][each["sampler"]] for clip in raw["animations"] for each in clip["channels"]
                      if each["target"]["path"] == "pointer")
        times, values = (_accessor(raw, data[28 + int.from_bytes(data[12:16], "little"):], sampler[name]).ravel()
                         for name in ("input", "output"))
    else:
        (number,) = (link.values[1] for link in raw.all("Connections")[0].children if link.values[-1] == "d|Visibility")
        (curve,) = (each for each in raw.all("Objects")[0].children if each.values[0] == number)
        times, values = curve["KeyTime"] / 46_186_158_000, curve["KeyValueFloat"]
    return round(times[np.argmax(values != values[0])] * 24), values[0], values[-1]


@pytest.mark.parametrize("extension", ["glb", "fbx"])
class TestFiles:
    @pytest.mark.parametrize("where", ["scene", "prefab", "instancer"])
    def test_keyed_to_appear(self, tmp_path, extension, where):
        home = None if where == "scene" else prefab("Room")
        ghost = cube("Ghost", into=home)
        ghost.modifiers.new("Array", "ARRAY")
        room = home and instance("Cellar", home)
        keyed = appear(room if where == "instancer" else ghost)
        cube("Wall")
        result = export(tmp_path, extension, "obj")
        contents = result.read(extension)
        assert len(contents.mesh("Ghost").positions) == 24 and switched_off(contents) == {keyed.name}
        assert switches(result, extension) == (5, 0, 1) and result.read("obj").names == ["Batch_001"]
        assert keyed.hide_render and keyed.hide_viewport and not result.report["warnings"]

    def test_keyed_to_vanish(self, tmp_path, extension):
        appear(cube("Ghost"), hidden=(False, True))
        result = export(tmp_path, extension)
        assert not switched_off(result.read(extension)) and switches(result, extension) == (5, 1, 0)

    def test_a_driver_shows_a_lamp(self, tmp_path, extension):
        light().driver_add("hide_render").driver.expression = "frame < 5"
        bpy.context.scene.frame_set(1)
        result = export(tmp_path, extension)
        assert switched_off(result.read(extension)) == {"Lamp"} and switches(result, extension) == (5, 0, 1)

    def test_children_stay_in_view(self, tmp_path, extension):
        cube("Hat", parent=appear(cube("Ghost")))
        contents = export(tmp_path, extension).read(extension)
        assert switched_off(contents) == {"Ghost (shown)"} and contents.node("Hat").parent == "Ghost"
        assert sorted(mesh.name for mesh in contents.meshes) == ["Ghost (shown)", "Hat"]

    def test_keys_for_the_viewport_hide_nothing(self, tmp_path, extension):
        appear(cube("Ghost"), ["hide_viewport"])
        contents = export(tmp_path, extension).read(extension)
        assert contents.mesh("Ghost") and not switched_off(contents)

    def test_marked_by_an_importer(self, tmp_path, extension):
        cube("Gold", parent=cube("Safe", parent=(secret := add("Secret"))))
        cube("Wall")
        animate(cutter := cube("Cutter"))
        cutter.hide_render = True
        mark_hidden([secret])
        contents = export(tmp_path, extension).read(extension)
        assert sorted(mesh.name for mesh in contents.meshes) == ["Batch_001", "Gold", "Safe"]
        assert switched_off(contents) == {"Secret"} and contents.node("Gold").parent == "Safe"


def test_a_scatter_that_is_hidden_for_now_is_named(tmp_path):
    appear(scatter(cube("Swarm"), cube("Bee")))
    (warning,) = export(tmp_path).report["warnings"]
    assert warning.startswith("Swarm is hidden in the current frame")


def test_verification_takes_what_is_switched_off_for_hidden(tmp_path):
    appear(cube("Ghost"))
    cube("Wall", (3, 0, 0))
    assert not any(verified(tmp_path, ("glb", "fbx")).values())
