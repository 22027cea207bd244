import tomllib
from dataclasses import replace

import bpy
import first_release
import pytest
from builders import add

from drawless.blender.stored_settings import stored_values
from drawless.errors import DrawlessError
from drawless.settings import Settings, read_settings
from drawless.ui.presets import BUILT_IN
from drawless.ui.properties import PANEL_OPTIONS
from drawless.version import VERSION


def test_the_manifest_has_the_version(root):
    assert tomllib.loads((root / "blender_manifest.toml").read_text())["version"] == VERSION


@pytest.mark.parametrize("name", PANEL_OPTIONS)
def test_every_option_can_be_set(scene, name):
    option, panel = PANEL_OPTIONS[name], scene.drawless
    value = {"switch": not getattr(Settings(), name), "integer": max(option.minimum, 7),
             "number": max(option.minimum, 0.1), "text": "a, b", "texts": ("a, b",), "vector": (0.1,) * option.size,
             "choice": [*option.choices, ""][-2:][0], "choices": tuple(option.choices)[1:]}[option.kind]
    if name == "remove_unseen":
        panel.add_walk_from = "Start"
    if name in ("stream", "impostors"):
        panel.engine, panel.lods = "three", True
    if option.kind == "texts":
        setattr(panel, f"add_{name}", value[0])
    else:
        setattr(panel, name, set(value) if option.kind == "choices" else value)
    assert getattr(read_settings(stored_values(scene)), name) == value


def test_settings_of_the_first_release_still_open(scene):
    """Never change this: files that people saved hold it."""
    spawn = add("Spawn")
    scene["drawless_settings"] = {
        "max_vertices": 1000, "cell_size": 8.0, "keep": ["Door*"], "merge_transparent": True, "sort": "exact",
        "materials": "atlas", "format": ["glb", "obj"], "engine": "godot", "cull_region": [spawn], "camera": spawn,
        "viewpoint_from": "object", "scope": "selection", "keep_rest": False}
    spawn.name = "Start"
    assert stored_values(scene) == {
        "max_vertices": 1000, "cell_size": 8.0, "keep": ("Door*",), "merge_transparent": True, "sort": "exact",
        "materials": "atlas", "format": ("glb", "obj"), "engine": "godot", "cull_region": ("Start",), "camera": "Start"}
    assert (scene.drawless.sort, scene.drawless.format, scene.drawless.scope) == ("exact", {"glb", "obj"}, "selection")


def test_every_stored_option_of_the_first_release_is_still_read(scene):
    start = add("Start")
    scene["drawless_settings"] = first_release.SETTINGS | {"cull_region": [start], "camera": start}
    first_release.assert_all_read(replace(read_settings(stored_values(scene)), camera=scene.drawless.camera))


def test_presets(scene):
    for preset in (BUILT_IN / "Defaults.py", *BUILT_IN.glob("*.py")):
        scene.drawless.max_vertices, scene.drawless.add_cull_region = 100, "Region"
        bpy.ops.drawless.apply_preset(filepath=str(preset))
        values = stored_values(scene)
        assert "max_vertices" not in values
        assert (set(values) == {"cull_region"}) == (preset.stem == "Defaults")


def test_a_preset_keeps_the_start_the_budgets_and_an_engine_that_it_does_not_name(scene):
    scene.drawless.start, scene.drawless.max_triangles = "Spawn", 9
    for preset in ("Godot_Level", "Phone"):
        bpy.ops.drawless.apply_preset(filepath=str(BUILT_IN / f"{preset}.py"))
    assert stored_values(scene) == {
        "walk_from": ("Spawn",), "max_triangles": 9, "engine": "godot", "materials": "atlas", "atlas_size": 2048}


def test_the_first_screen_edits_the_first_start(scene):
    scene.cursor.location = 1, 2, 3
    bpy.ops.drawless.add_start()
    assert scene.objects[scene.drawless.start].location[:] == (1, 2, 3)
    scene.drawless.add_walk_from = "Second"
    scene.drawless.start = (spawn := add("Spawn")).name
    spawn.name = "Renamed"
    assert stored_values(scene) == {"walk_from": ("Renamed", "Second")}


def test_a_setting_from_a_later_release_is_named_and_can_be_cleared(scene):
    scene["drawless_settings"] = {"teleport": True, "sort": "psychic"}
    assert scene.drawless.sort == "auto"
    with pytest.raises(DrawlessError, match="teleport"):
        stored_values(scene)
    scene.drawless.preset = "{}"
    assert stored_values(scene) == {}


def test_the_panel_edits_the_first_of_several_boxes(scene):
    scene["drawless_settings"] = {"cull_box": list(range(12))}
    scene.drawless.cull_box[0] = -1
    assert stored_values(scene)["cull_box"] == (-1, *range(1, 12))
