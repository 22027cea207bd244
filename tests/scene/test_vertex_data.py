"""An object is kept if a batch would spoil or lose its vertex data."""

import bpy
from builders import analyze, cube, export


def with_attribute(name, attribute, kind, values, domain="POINT", **options):
    data = cube(name, **options).data.attributes.new(attribute, kind, domain).data
    data.foreach_set("vector" if kind == "FLOAT_VECTOR" else "value", values * len(data))


def test_vectors_large_numbers_and_groups_keep_their_object(tmp_path):
    for name, turn in (("Straight", 0), ("Turned", 1.57)):
        with_attribute(name, "wind", "FLOAT_VECTOR", [1, 0, 0], rotation=(0, 0, turn))
    with_attribute("Small", "house", "INT", [2**24])
    with_attribute("Large", "house", "INT", [2**24 + 1])
    with_attribute("Edged", "ledge", "BOOLEAN", [True], "EDGE")
    for name in ("Grouped", "Shaped", "Hidden"):
        cube(name).vertex_groups.new(name="Sway").add([7], 0.5, "REPLACE")
    bpy.data.objects["Shaped"].modifiers.new("Push", "DISPLACE").vertex_group = "Sway"
    bpy.data.objects["Hidden"].hide_render = True
    cube("Emptied").vertex_groups.new(name="Sway")
    cube("Erased").vertex_groups.new(name="Sway").add([7], 0, "REPLACE")
    assert analyze(ignore_property=["Sway", "wind"]).kept.keys() == {"Large"}
    result = export(tmp_path, "glb", "blend")
    assert result.kept.keys() == {"Turned", "Large", "Grouped"}
    assert sorted(result.report["warnings"]) == [
        "Not in GLB and BLEND: the attribute ledge of Edged.",
        "Not in GLB: the exact values above 16,777,216 in the attribute house of Large.",
        "Not in GLB: the vertex group Sway of Grouped."]
    result.read("blend")
    assert bpy.data.objects["Grouped"].vertex_groups["Sway"].weight(7) == 0.5
    assert bpy.data.objects["Large"].data.attributes["house"].data[0].value == 2**24 + 1
