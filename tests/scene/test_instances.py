"""Evaluated geometry: instances of every kind, curves, text and libraries."""

import bpy
import numpy as np
import pytest
from builders import (
    FORMATS,
    add,
    analyze,
    animate,
    collection,
    coloured_by,
    cube,
    export,
    feed,
    geometry_nodes,
    grid,
    instance,
    light,
    material,
    mesh,
    prefab,
    scatter,
)
from shown import assert_same_triangles, shown
from solids import QUAD, WEDGE


def exported_once_in_place(tmp_path, formats=FORMATS):
    source, result = shown(), export(tmp_path, *formats)
    for extension in formats:
        assert_same_triangles(result.read(extension), source)
    return result


def wedge(name="Wedge", at=(0, 0, 0), **options):
    return add(name, mesh(WEDGE, [material(name)]), at, **options)


def test_nested_collection_instances_under_a_rotated_parent(tmp_path):
    inner, outer = prefab("Inner"), prefab("Outer")
    inner.instance_offset = (1, 2, 3)
    wedge(at=(1, 0, 0), into=inner)
    for x in (0, 4):
        instance("Middle", inner, (x, 0, 0), scale=(-1, 1, 2), into=outer)
    parent = add("Parent", None, (0, 5, 0), rotation=(0.4, 0.2, 1))
    for z in (0, 9):
        instance("Top", outer, (0, 0, z), parent=parent)
    result = exported_once_in_place(tmp_path)
    assert (result.merged, result.kept) == ([["Top", "Top.001"]], {})


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("kind", ["object", "collection", "geometry"])
def test_geometry_nodes_instances(tmp_path, kind, keep):
    ground = add("Ground", mesh(grid(3, 2)), (1, 2, 3), rotation=(0, 0.3, 1), scale=(9, 9, 9), drawless_keep=keep)
    props = prefab("Props")
    source = wedge(into=props)
    scatter(ground, props if kind == "collection" else source)
    if kind == "geometry":
        ground.modifiers[0].node_group.nodes["Object Info"].inputs["As Instance"].default_value = False
    assert exported_once_in_place(tmp_path).report["after"]["triangles"] == 24


def grow_on(ground, source):
    settings = ground.modifiers.new("Trees", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type, settings.instance_object = "HAIR", 10, "OBJECT", source
    return settings


@pytest.mark.parametrize("show_emitter", [False, True])
def test_particle_instances(tmp_path, show_emitter):
    ground = add("Ground", mesh(QUAD), scale=(9, 9, 9))
    ground.show_instancer_for_render = ground.show_instancer_for_viewport = show_emitter
    grow_on(ground, wedge(at=(0, 0, -5)))
    result = exported_once_in_place(tmp_path)
    assert (result.kept, result.report["after"]["triangles"]) == ({}, 44 + 2 * show_emitter)


@pytest.mark.parametrize(("setting", "value"), [("display_percentage", 20), ("display_method", "NONE")])
def test_particles_that_are_thinned_only_in_the_viewport_all_merge(setting, value):
    settings = grow_on(add("Ground", mesh(QUAD)), wedge(into=prefab("Hidden")))
    setattr(settings, setting, value)
    assert analyze().report["after"]["triangles"] == 42
    assert getattr(settings, setting) == value


@pytest.mark.parametrize("kind", ["VERTS", "FACES"])
def test_children_instanced_on_a_parent(tmp_path, kind):
    ground = add("Ground", mesh(grid(3, 2)), scale=(5, 5, 5))
    ground.instance_type = kind
    wedge(parent=ground)
    result = export(tmp_path)
    assert (result.kept, result.report["after"]["triangles"]) == ({}, 4 + 4 * (6 if kind == "VERTS" else 2))


def test_parent_that_instances_a_moving_child_is_kept():
    ground = add("Ground", mesh(QUAD))
    ground.instance_type = "VERTS"
    animate(wedge(parent=ground))
    assert analyze().kept.keys() == {"Ground", "Wedge"}


def test_scatter_of_something_that_moves_is_kept():
    props = prefab("Props")
    animate(wedge(into=props))
    scatter(cube("Ground"), props)
    assert "Ground" in analyze().kept


def path(name="Path", **options):
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions = "3D"
    spline = curve.splines.new("POLY")
    spline.points.add(2)
    spline.points.foreach_set("co", [0, 0, 0, 1, 1, 0, 0, 1, 1, 2, 1, 1])
    return add(name, curve, **options)


def test_modifiers_curves_text_and_metaballs(tmp_path):
    cube("Row").modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    path("Pipe", at=(0, 5, 0)).data.bevel_depth = 0.1
    path("Patrol")
    sign = add("Sign", bpy.data.curves.new("Sign", "FONT"), (0, 9, 0))
    sign.data.body, sign.data.extrude = "Hi", 0.1
    sign.data.materials.append(material("Paint"))
    blob = add("Blob", bpy.data.metaballs.new("Blob"), (0, -9, 0))
    blob.data.elements.new()
    blob.data.resolution = 1
    result = exported_once_in_place(tmp_path)
    assert (result.merged, list(result.kept)) == ([["Blob", "Pipe", "Row", "Sign"]], ["Patrol"])


MEMBERS = {
    "Lamp": light,
    "Marker": add,
    "Patrol": path,
    "Wall-colonly": wedge,
    "Fan": lambda name, **options: animate(wedge(name, **options)),
    "Marble": lambda name, **options: cube(name, material=coloured_by("ShaderNodeTexNoise"), **options),
    "Pane": lambda name, **options: cube(name, material=material(alpha=0.5), **options),
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("name", MEMBERS)
def test_prefab_merges_around_a_member_that_is_kept(tmp_path, name, nested):
    house = prefab("House")
    house.instance_offset = (1, 0, 0)
    MEMBERS[name](name, at=(0, 0, 3), parent=wedge("Walls", (0, 2, 0), rotation=(0, 0, 1), into=house), into=house)
    if nested:
        instance("Plot", house, (0, 7, 0), into=(house := prefab("Street")))
    for x in (0, 10):
        instance(f"At{x}", house, (x, 0, 0), rotation=(0, 0, x))
    places = sorted(tuple(each.matrix_world.translation)
                    for each in bpy.context.evaluated_depsgraph_get().object_instances if each.object.name == name)
    source, result = shown(), export(tmp_path, "glb", "fbx", "blend")
    assert (result.merged, list(result.kept)) == ([["At0", "At10"]], [name])
    for extension in ("glb", "fbx"):
        found = sorted(tuple(node.matrix[:3, 3]) for node in result.read(extension).nodes if node.name == name)
        assert np.allclose(found, places, atol=1e-4), extension
    for extension in ("glb", "fbx", "blend"):
        assert_same_triangles(result.read(extension), source)


def test_prefab_with_a_light_and_a_plain_node_modifier_merges(tmp_path):
    house = prefab("House")
    geometry, result = geometry_nodes(wedge(into=house))
    result.id_data.links.new(geometry, feed(result, "GeometryNodeSetShadeSmooth").inputs[0])
    light(into=house)
    instance("Home", house)
    assert exported_once_in_place(tmp_path).merged == [["Home"]]


def test_prefab_that_scatters_a_kept_member_shows_everything_once(tmp_path):
    house = prefab("House")
    scatter(add("Bed", mesh(QUAD), scale=(5, 5, 5), into=house), wedge("Flower", (0, 0, 9), into=house))
    instance("Home", house, (1, 2, 3))
    exported_once_in_place(tmp_path, ["obj", "blend"])


def test_prefab_with_a_moving_inner_instance(tmp_path):
    fan, room = prefab("Fan"), prefab("Room")
    wedge("Blade", into=fan)
    animate(instance("Spinner", fan, (0, 0, 3), into=room))
    instance("Spare", fan, (0, 5, 0), into=room)
    wedge("Walls", into=room)
    instance("Hall", room, (1, 2, 3))
    result = exported_once_in_place(tmp_path)
    assert result.report["batches"][0]["triangles"] == 8


def test_collection_that_is_both_shown_and_instanced(tmp_path):
    house = collection("House")
    wedge("Door", (0, 0, 2), parent=wedge("Walls", (1, 0, 0), into=house), into=house, drawless_keep=True)
    instance("Copy", house, (9, 0, 0))
    assert exported_once_in_place(tmp_path).merged == [["Copy", "Walls"]]


def link_kit(tmp_path):
    kit = prefab("Kit")
    wedge(into=kit)
    light(into=kit)
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {kit})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    instance("Linked", wanted.collections[0], (5, 0, 0))
    cube("Wedge")
    return wanted.collections[0]


def test_linked_library(tmp_path):
    kit = link_kit(tmp_path)
    bpy.context.scene.collection.children.link(kit)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.data.libraries[0].filepath = "//kit.blend"
    assert exported_once_in_place(tmp_path / "out").report["batches"][0]["triangles"] == 20
    assert bpy.data.libraries[0].filepath.replace("\\", "/") == "//../kit.blend"
    assert not bpy.data.objects["Lamp"].is_missing


def test_missing_library(tmp_path):
    link_kit(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    (tmp_path / "kit.blend").unlink()
    bpy.ops.wm.revert_mainfile()
    result = exported_once_in_place(tmp_path / "out")
    assert result.merged == [["Wedge"]]
    assert any("Linked" in warning and "kit.blend" in warning for warning in result.report["warnings"])
