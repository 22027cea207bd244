"""Simplify does not ship. Any other stand-in of the viewport does, and a warning names it."""

import bpy
import pytest
from builders import add, analyze, animate, cube, export, feed, geometry_nodes


def subdivided(name, levels, render_levels):
    modifier = (item := cube(name)).modifiers.new("Smooth", "SUBSURF")
    modifier.levels, modifier.render_levels = levels, render_levels
    return item


def test_simplify_is_no_part_of_the_level(tmp_path, scene):
    subdivided("Rock", 2, 2), animate(subdivided("Lift", 2, 2))
    scene.render.use_simplify, scene.render.simplify_subdivision = True, 0
    result = export(tmp_path, "glb", "fbx", "obj", "blend")
    assert scene.render.use_simplify and not result.report["warnings"]
    for extension in ("glb", "fbx", "obj", "blend"):
        assert [len(mesh.centroids) for mesh in result.read(extension).meshes] == [192, 192], extension


def test_blenders_own_defaults_are_no_stand_in():
    cube("Rock").modifiers.new("Smooth", "SUBSURF")
    add("Blob", bpy.data.metaballs.new("Blob")).data.elements.new()
    assert not analyze().report["warnings"]


def proxy():
    mesh, result = geometry_nodes(cube("Rock"))
    switch = feed(result, "GeometryNodeSwitch")
    feed(switch.inputs["Switch"], "GeometryNodeIsViewport")
    result.id_data.links.new(mesh, switch.inputs["True"])


STAND_INS = {
    "at 0 in the viewport, and at 3": lambda: subdivided("Rock", 0, 3),
    "viewport-only": lambda: setattr(cube("Rock").modifiers.new("Less", "DECIMATE"), "show_render", False),
    "render-only": lambda: setattr(cube("Rock").modifiers.new("Bevel", "BEVEL"), "show_viewport", False),
    "Is Viewport": proxy}


@pytest.mark.parametrize("words", STAND_INS)
def test_a_stand_in_is_named(words):
    STAND_INS[words]()
    (warning,) = analyze().report["warnings"]
    assert words in warning and "Rock" in warning
