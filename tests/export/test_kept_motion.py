"""Motion that Blender's exporters would lose, read back frame by frame."""

import bpy
import numpy as np
import pytest
from builders import add, animate, collection, export, feed, instance, material, mesh, optimize, prefab, scatter
from moving import assert_moves_as_in_blender, blocks, character, flag, points_in
from shown import assert_same_triangles, shown
from solids import WEDGE

from drawless.blender.result.building import build_scene
from drawless.settings import read_settings

pytestmark = pytest.mark.parametrize("extension", ["fbx", "glb"])


def home_of(where):
    """None for the scene, or a prefab with two instances."""
    if where == "scene":
        return None
    home = prefab("Prefab")
    instance("Left", home, (-5, 0, 0))
    instance("Right", home, (5, 2, 0), rotation=(0, 0, 1))
    return home


@pytest.mark.parametrize("where", ["scene", "prefab"])
@pytest.mark.parametrize("kind", ["ARRAY", "WEIGHTED_NORMAL", "SUBSURF"])
def test_shape_keys_under_a_modifier(tmp_path, extension, where, kind):
    modifier = flag(home_of(where)).modifiers.new("Modifier", kind)
    if kind == "SUBSURF":
        modifier.render_levels = modifier.levels
    assert_moves_as_in_blender(tmp_path, extension)


def test_shape_keys_that_a_modifier_rules_out_are_named(tmp_path, extension):
    item = flag()
    item.data.shape_keys.key_blocks["Wave"].data[0].co.x = 0.5  # off the mirror, so that it no longer merges
    item.modifiers.new("Mirror", "MIRROR")
    result = export(tmp_path, extension)
    assert "Flag has no shape keys" in result.report["warnings"][0]
    assert not result.read(extension).clips


@pytest.mark.parametrize("where", ["scene", "prefab"])
def test_a_driver(tmp_path, extension, where):
    fan = add("Fan", mesh(WEDGE), (0, 0, 2), into=home_of(where))
    fan.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
    assert_moves_as_in_blender(tmp_path, extension)


@pytest.mark.parametrize("where", ["scene", "prefab"])
def test_a_constraint_with_a_moving_target(tmp_path, extension, where):
    home = home_of(where)
    animate(target := add("Aim", None, (3, 3, 2), into=home), (-6, 0, 0), (1, 9))
    add("Gun", mesh(WEDGE), (0, 0, 2), into=home).constraints.new("TRACK_TO").target = target
    assert_moves_as_in_blender(tmp_path, extension)


@pytest.mark.parametrize("where", ["scene", "prefab"])
def test_the_child_of_a_driven_pivot_that_does_not_render(tmp_path, extension, where):
    pivot = add("Pivot", mesh(), into=(home := home_of(where)))
    pivot.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
    pivot.hide_render = True
    add("Arm", mesh(WEDGE), (3, 0, 0), parent=pivot, into=home)
    assert_moves_as_in_blender(tmp_path, extension)


def test_the_child_of_a_path(tmp_path, extension):
    rail = bpy.data.curves.new("Rail", "CURVE")
    rail.splines.new("POLY").points.add(1)
    rail.splines[0].points[1].co = 9, 0, 0, 1
    rail.dimensions, rail.use_path, rail.path_duration = "3D", True, 9
    for frame in (9, 1):
        rail.eval_time = frame
        rail.keyframe_insert("eval_time", frame=frame)
    add("Cart", mesh(WEDGE), parent=add("Rail", rail))
    assert_moves_as_in_blender(tmp_path, extension)


def test_shape_keys_with_a_material_of_the_objects_own(tmp_path, extension):
    item = flag()
    item.data.materials.append(material("Plain"))
    item.material_slots[0].link, item.material_slots[0].material = "OBJECT", material("Red")
    assert_moves_as_in_blender(tmp_path, extension)
    assert set(shown().all("materials")) == {"Red"}


def test_a_scatter_of_a_subdivided_mesh_with_shape_keys(tmp_path, extension):
    item = flag(prefab("Assets"))
    item.modifiers.new("Smooth", "SUBSURF")
    scatter(add("Land", mesh()), item)
    source, before = shown(), blocks()
    assert_same_triangles(export(tmp_path, extension).read(extension), source)
    assert blocks() == before


def test_a_simulation_that_was_played_plays_on_afterwards(tmp_path, scene, extension):
    bpy.context.view_layer.objects.active = add("Crate", mesh(WEDGE), (0, 0, 9))
    bpy.ops.rigidbody.object_add()
    animate(add("Door", mesh()), frames=(1, 9))
    played = [points_in(frame) for frame in range(1, 10)]
    result = build_scene(optimize(scene, read_settings({})))
    for frame in range(1, 10):
        result.frame_set(frame)
    export(tmp_path, extension, "blend")
    assert np.array_equal([points_in(frame) for frame in range(1, 10)], played)
    if extension == "fbx":
        assert_moves_as_in_blender(tmp_path, extension)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert bpy.context.scene.rigidbody_world.enabled


def test_a_constraint_with_a_still_target_gives_no_animation(tmp_path, extension):
    add("Gun", mesh(WEDGE)).constraints.new("TRACK_TO").target = add("Aim", None, (3, 3, 2))
    assert not export(tmp_path, extension).read(extension).clips


@pytest.mark.parametrize("walks", [False, True])
def test_a_character_that_a_driver_moves(tmp_path, extension, walks):
    rig = character(collection("Cast"))
    rig.driver_add("location", 0).driver.expression = "frame / 4"
    if walks:
        bone = rig.pose.bones["Bone"]
        for frame in (9, 1):
            bone.location.y = frame / 9
            bone.keyframe_insert("location", frame=frame)
    assert_moves_as_in_blender(tmp_path, extension)


def test_instances_of_a_skinned_character_have_a_skeleton_each(tmp_path, extension):
    animate(character(home_of("prefab")), frames=(1, 9))
    if extension == "glb":
        assert_moves_as_in_blender(tmp_path, extension)
    else:  # Blender's importer skips the second skeleton, whatever the file holds
        bpy.ops.import_scene.fbx(filepath=str(export(tmp_path, extension).path(extension)))
        bodies = [item.data for item in bpy.data.objects if item.name.startswith("Body.")]
        assert len(set(bodies)) == 2


def test_scattered_instances_move_with_their_object(tmp_path, extension):
    mill = prefab("Mill")
    animate(add("Sail", mesh(WEDGE), into=mill), frames=(1, 9))
    scatter(add("Land", mesh()), mill)
    assert_moves_as_in_blender(tmp_path, extension)


def test_scattered_motion_that_is_too_much_to_sample_is_named(tmp_path, extension, monkeypatch):
    monkeypatch.setattr("drawless.blender.kept.scatters.MOST_SAMPLES", 10)
    mill = prefab("Mill")
    animate(add("Sail", mesh(WEDGE), into=mill))
    scatter(add("Land", mesh()), mill)
    warnings = export(tmp_path, extension).report["warnings"]
    assert warnings == ["The instances of Sail on Land do not move in FBX and GLB."]


@pytest.mark.parametrize("parent_type", ["VERTEX", "VERTEX_3"])
def test_the_child_of_vertices_that_move(tmp_path, extension, parent_type):
    child = add("Tassel", mesh(WEDGE), parent=flag())
    child.parent_type, child.parent_vertices = parent_type, (1, 2, 3)
    child.parent.hide_render = True  # or its clip and the child's would be two
    assert_moves_as_in_blender(tmp_path, extension)


def test_instances_that_geometry_nodes_move(tmp_path, extension):
    field = scatter(add("Field", mesh(WEDGE)), add("Vane", mesh(WEDGE), into=prefab("Parts")))
    node = field.modifiers[0].node_group.nodes["Instance on Points"]
    feed(node.inputs["Rotation"], "GeometryNodeInputSceneTime", "Seconds")
    assert_moves_as_in_blender(tmp_path, extension)


def test_a_driver_on_the_child_of_a_bone(tmp_path, extension):
    bpy.context.view_layer.objects.active = rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Arm").tail = 0, 1, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    fan = add("Fan", mesh(WEDGE), parent=rig)
    fan.parent_type, fan.parent_bone = "BONE", "Arm"
    fan.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
    if extension == "glb":
        assert_moves_as_in_blender(tmp_path, extension)
    else:  # Blender's importers pass over these curves
        curves = export(tmp_path, extension).read(extension).raw.all("Objects")[0].all("AnimationCurve")
        (turn,) = (curve["KeyValueFloat"] for curve in curves if len(curve["KeyTime"]) > 2)
        assert turn == pytest.approx(np.degrees(np.arange(1, 251) / 10), abs=0.01)


@pytest.mark.parametrize("kind", ["muted", "relative", "pinned"])
def test_shape_keys_that_do_not_simply_add_to_the_basis(tmp_path, extension, kind):
    item = flag()
    key = item.shape_key_add(name="Tear", from_mix=False)
    key.data[2].co.y += 3
    key.value, key.mute = 0.5, kind == "muted"
    if kind == "relative":
        key.relative_key = item.data.shape_keys.key_blocks["Wave"]
    if kind == "pinned":
        item.show_only_shape_key, item.active_shape_key_index = True, 2
        item.driver_add("location", 0).driver.expression = "frame"
    assert_moves_as_in_blender(tmp_path, extension)


def test_particles_that_fall(tmp_path, extension):
    emitter = add("Cloud", mesh(WEDGE))
    settings = emitter.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_start, settings.frame_end, settings.particle_size = 3, 0, 0, 0.3
    settings.render_type, settings.instance_object = "OBJECT", add("Drop", mesh(WEDGE), into=prefab("Parts"))
    for frame in range(1, 10):  # fills the cache
        bpy.context.scene.frame_set(frame)
    assert_moves_as_in_blender(tmp_path, extension)
