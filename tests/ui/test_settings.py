import tomllib
from dataclasses import replace

import bpy
import first_release
import pytest
from builders import add

from drawless.blender.stored_settings import scene_settings, stored_values
from drawless.errors import DrawlessError
from drawless.settings import Settings, read_settings
from drawless.settings.presets import PRESETS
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


def apply(*presets):
    for preset in presets:
        bpy.ops.drawless.apply_preset(filepath=str(BUILT_IN / f"{preset}.py"))


def test_a_preset_that_is_no_device_starts_from_the_defaults(scene):
    for preset in ("Defaults", *{path.stem for path in BUILT_IN.glob("*.py") if path.stem.lower() not in PRESETS}):
        scene.drawless.max_vertices, scene.drawless.add_cull_region, scene.drawless.device = 100, "Region", "phone"
        apply(preset)
        values = stored_values(scene)
        assert "max_vertices" not in values and values.get("preset") != "phone"
        assert (set(values) == {"cull_region"}) == (preset == "Defaults")


@pytest.mark.parametrize("name", PRESETS.keys() - {"none"})
def test_a_device_is_the_same_in_the_menu_and_on_the_command_line(scene, name):
    apply(name.title())
    assert scene.drawless.device == name and scene_settings(scene) == read_settings({"preset": name})
    for option, value in PRESETS[name].values.items():
        assert option == "compress" or getattr(scene.drawless, option) == value


def test_a_device_keeps_the_start_the_budgets_the_engine_and_the_colliders(scene):
    scene.drawless.start, scene.drawless.max_download = "Spawn", 9
    apply("Godot_Level", "Phone")
    assert stored_values(scene) == {
        "walk_from": ("Spawn",), "max_download": 9, "engine": "godot", "collision": "mesh", "preset": "phone"}
    assert scene.drawless.lods and not scene.drawless.stream


def test_phone_after_the_released_web_level(scene):
    scene.drawless.preset = ('{"engine": "three", "lods": true, "collision": "mesh", "texture_size": 4096, '
                             '"texture_format": "webp"}')
    add("PlayerStart")
    apply("Phone")
    assert scene_settings(scene) == replace(read_settings({"engine": "three", "collision": "mesh", "preset": "phone"}),
                                            walk_from=("PlayerStart",))


def test_a_saved_preset_holds_the_device_and_what_was_turned_off(scene):
    scene.drawless.device, scene.drawless.lods = "phone", False
    saved, before = scene.drawless.preset, scene_settings(scene)
    apply("Defaults")
    scene.drawless.preset = saved
    assert scene_settings(scene) == before and before.stream and not (before.lods or before.impostors)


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
