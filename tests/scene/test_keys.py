"""The render key."""

import bpy
import pytest
from builders import analyze, collection, cube, export, instance, light, prefab

VALUES = {"layer": 3, "static_flags": 5, "sorting_layer": 1, "sorting_order": -2, "cast_shadows": False,
          "receive_shadows": False, "light_probe_usage": "BlendProbes", "reflection_probe_usage": 2,
          "probe_anchor": "Anchor", "light_probe_volume": "Hall", "lightmap_index": 0, "surface": "gravel"}


def test_each_property_sets_apart_and_the_batch_carries_it(tmp_path):
    cube("Plain")
    for name, value in VALUES.items():
        cube(name, **{name: value})
        cube(f"{name} twin", into=collection(name, **{name: value}))
    result = export(tmp_path, "glb", "fbx", "blend", merge_property=["*"])
    assert result.merged == sorted([["Plain"], *([name, f"{name} twin"] for name in VALUES)])
    for extension in ("glb", "fbx", "blend"):
        contents = result.read(extension)
        for batch in result.report["batches"]:
            if (name := min(batch["sources"])) in VALUES:
                assert contents.node(batch["name"]).properties[name] == VALUES[name]


@pytest.mark.parametrize(("name", "values"), [
    ("layer", [1, 1.0, "1", " 1 ", "1.0"]), ("layer", [None, 0, "0", ""]),
    ("lightmap_index", [None, -1, 65534, 65535, "65535"]), ("receive_shadows", [None, True, 1, "true", "True", "1"]),
    ("cast_shadows", [False, 0, "false", "off", 0.0]), ("probe_anchor", [None, "", "none", "None"]),
    ("team", [2, 2.0, "2"]), ("lightmap_scale_offset", [None, (1, 1, 0, 0), "0.5, 0.5, 0, 0", "[1.0, 1.0, 0.0, 0.0]"])])
def test_values_count_as_people_type_them(name, values):
    for value in values:
        cube(**({} if value is None else {name: value}))
    result = analyze(merge_property=["*"])
    assert (len(result.merged), result.kept) == (1, {})


@pytest.mark.parametrize(("name", "value"), [
    ("layer", 1.5), ("layer", 1e10), ("layer", (1, 2)), ("lightmap_index", float("nan")),
    ("cast_shadows", "sometimes"), ("lightmap_scale_offset", (1, 1, 0)),
    ("lightmap_scale_offset", "wide"), ("drawless_keep", "maybe")])
def test_unreadable_value_keeps_the_object_and_is_named(name, value):
    cube(**{name: value})
    assert name in analyze().kept["Cube"]


def test_numbers_past_31_bits_as_unity_writes_them(tmp_path):
    cube(static_flags=4294967295.0, sorting_layer="3000000000", probe_anchor="3000000000")
    key = export(tmp_path, "fbx").read("fbx").batches[0].properties
    assert (key["static_flags"], key["sorting_layer"], key["probe_anchor"]) == (-1, 3000000000 - 2**32, "3000000000")


def test_object_outranks_nearest_collection_and_that_the_outer_one():
    inner = collection("Inner", collection("Outer", layer=1, static_flags=7), layer=2)
    cube("Own", into=inner, layer=3)
    cube("Inherits", into=inner)
    keys = {batch["sources"][0]: batch["key"] for batch in analyze().report["batches"]}
    assert [(keys[name]["layer"], keys[name]["static_flags"]) for name in ("Own", "Inherits")] == [(3, 7), (2, 7)]


def test_kept_object_carries_its_collections_properties(tmp_path):
    cube("Door", into=collection("Doors", layer=4), drawless_keep=True)
    assert export(tmp_path).read("glb").node("Door").properties["layer"] == 4


def test_instanced_object_outranks_its_instancers_at_any_depth():
    inner, outer = prefab("Inner"), prefab("Outer")
    cube(into=inner, layer=1)
    instance("Middle", inner, into=outer, layer=2, static_flags=2).visible_shadow = False
    instance("Top", outer, layer=3, static_flags=3, sorting_order=3)
    (batch,) = analyze().report["batches"]
    assert [batch["key"][name] for name in ("layer", "static_flags", "sorting_order")] == [1, 2, 3]


@pytest.mark.parametrize(("setting", "value"), [
    ("visible_camera", False), ("visible_shadow", False), ("visible_glossy", False), ("is_holdout", True),
    ("is_shadow_catcher", True), ("pass_index", 3)])
def test_blenders_render_settings(tmp_path, setting, value):
    cube("Plain")
    setattr(cube("Special"), setting, value)
    result = export(tmp_path, "blend")
    (name,) = (batch["name"] for batch in result.report["batches"] if batch["sources"] == ["Special"])
    assert result.read("blend").node(name).properties["cast_shadows"] == (setting != "visible_shadow")
    assert getattr(bpy.data.objects[name], setting) == value


def test_light_linking_sets_emitters_apart():
    cube("Plain")
    cube("Sign").light_linking.receiver_collection = receivers = prefab("Receivers")
    light(into=receivers)
    assert analyze().merged == [["Plain"], ["Sign"]]


def test_ignored_properties_and_bookkeeping_do_not_count():
    cube("A", export_id=1).cycles.use_motion_blur = False
    cube("B", export_id=2)
    assert len(analyze(merge_property=["export_id"]).merged) == 2
    (batch,) = analyze(ignore_property=["export_*"]).report["batches"]
    assert "export_id" not in batch["key"]


def test_wildcard_does_not_ignore_what_engines_render_by():
    cube("A", lightmap_index=0, note="a")
    cube("B", lightmap_index=0, note="b")
    cube("C", lightmap_index=1)
    assert analyze(ignore_property=["*"]).merged == [["A", "B"], ["C"]]
    assert analyze(ignore_property=["*", "lightmap_index"]).merged == [["A", "B", "C"]]
