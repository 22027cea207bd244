
import bpy
import pytest
from builders import add, animate, camera, collection, cube, instance, material, mesh, prefab

from drawless.blender.result.edits import is_edited
from drawless.blender.result_record import BATCHES, listed, source_of
from drawless.ui import operators
from drawless.ui.findings import findings_for

ops = bpy.ops.drawless


@pytest.fixture
def level(scene):
    stone = material("Stone")
    for number in range(4):
        cube(f"Wall {number}", (number * 3, 0, 0), stone, layer=number % 2)
    animate(cube("Door", (0, 5, 0)))
    camera()
    return scene


def names(objects):
    return sorted(item.name for item in objects)


def test_optimize_shows_a_result_and_leaves_the_source(level):
    before = names(level.objects)
    assert ops.optimize() == {"FINISHED"}
    assert bpy.context.scene.name == "Scene (Drawless)"
    assert names(bpy.context.scene.objects) == ["Batch_001", "Batch_002", "Camera", "Door"]
    assert names(level.objects) == before
    assert ("Draw calls", "5", "3", False) in findings_for(level).figures


def test_analyze_changes_nothing_and_its_lists_select(level, inventory):
    bpy.context.view_layer.objects.active = level.objects["Door"]
    bpy.ops.object.mode_set(mode="EDIT")
    before = inventory(), list(level.keys())
    ops.analyze()
    assert (inventory(), list(level.keys())) == before
    assert bpy.context.mode == "EDIT_MESH"
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.select(group="Batches", index=1)
    assert names(bpy.context.selected_objects) == ["Wall 1", "Wall 3"]
    ops.select(group="Animated or deformed")
    assert names(bpy.context.selected_objects) == ["Door"]


@pytest.mark.parametrize("from_source", [False, True])
def test_running_again_replaces_the_result_and_leaves_no_orphans(level, inventory, from_source):
    parts = prefab("Lamp post")
    cube("Post", into=parts)
    animate(cube("Flag", into=parts))
    instance("Lamp", parts)
    cube("Sign", into=collection("Signs", drawless_keep=True, layer=3))
    ops.optimize()
    once = inventory()
    for _ in range(2):
        if from_source:
            ops.flip()
            assert bpy.context.scene == level
        ops.optimize()
        assert inventory() == once
        assert not is_edited(bpy.context.scene)


def test_running_again_keeps_what_the_user_added(level):
    ops.optimize()
    result = bpy.context.scene
    batch = result.objects["Batch_002"]
    add("Child", at=(1, 2, 3), parent=batch, into=bpy.data.collections["Batches"])
    add("Twin", batch.data, (0, 0, 9))
    cube("Spare", into=collection("Mine"))
    bpy.context.view_layer.layer_collection.children["Mine"].exclude = True
    camera("Mine too")
    result.timeline_markers.new("Boss", frame=7)
    result["music"] = "calm"
    bpy.context.view_layer.update()
    place = result.objects["Child"].matrix_world.copy()
    for _ in range(2):
        ops.optimize()
    result = bpy.context.scene
    assert {"Child", "Twin", "Spare"} < set(names(result.objects))
    assert result.objects["Child"].matrix_world == place
    assert len(result.objects["Twin"].data.polygons) == 24
    assert bpy.context.view_layer.layer_collection.children["Mine"].exclude
    assert (result.camera.name, result["music"], result.timeline_markers["Boss"].frame) == ("Mine too", "calm", 7)


def test_a_batch_that_was_modelled_on_is_set_aside(level):
    ops.optimize()
    bpy.data.meshes["Batch_001"].vertices[0].co.z = 50
    ops.optimize()
    ops.optimize()
    edited = bpy.context.scene.objects["Edited Batch_001"]
    assert edited.data.vertices[0].co.z == 50
    assert not edited.visible_get()
    assert names(listed(bpy.context.scene, BATCHES)) == ["Batch_001", "Batch_002"]
    assert not is_edited(bpy.context.scene)


def test_a_copy_of_the_result_and_a_scene_of_its_name_are_the_users(level):
    ops.optimize()
    copy = bpy.context.scene.copy()
    assert source_of(copy) == copy
    ops.optimize()
    assert sum(len(item.data.polygons) for item in copy.objects if item.name.startswith("Batch")) == 48
    level.name = "Town"
    mine = bpy.data.scenes.new("Town (Drawless)")
    ops.optimize()
    assert mine.name == "Town (Drawless)"
    assert len(bpy.data.scenes) == 4


def test_a_result_survives_saving(level, tmp_path, inventory):
    level.drawless.materials = "atlas"
    cube("Red", (0, 9, 0), material("Red", (1, 0, 0)))
    (tmp_path / "earlier").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "earlier" / "level.blend"))
    ops.optimize()
    once = inventory()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert not is_edited(bpy.context.scene)
    assert findings_for(bpy.context.scene).title == "Result"
    ops.optimize()
    assert inventory() == once


@pytest.mark.parametrize(("keep_rest", "expected"), [(True, ["Camera", "Door", "Wall 1", "Wall 3"]), (False, [])])
@pytest.mark.parametrize("scope", ["selection", "collection"])
def test_scope(level, scope, keep_rest, expected):
    part = collection("Part")
    for name in ("Wall 0", "Wall 2"):
        part.objects.link(level.objects[name])
        level.objects[name].select_set(True)
    level.drawless.scope, level.drawless.collection, level.drawless.keep_rest = scope, "Part", keep_rest
    for _ in range(2):  # the second time from the result
        ops.optimize()
        assert names(bpy.context.scene.objects) == ["Batch_001", *expected]


def test_a_run_that_is_stopped_or_fails_leaves_the_file_as_it_was(level, inventory, monkeypatch):
    level.drawless.materials = "atlas"
    cube("Red", (0, 9, 0), material("Red", (1, 0, 0)))
    ops.optimize()
    before = inventory()
    for count in range(1, 100):
        steps = operators.DRAWLESS_OT_optimize.steps(None, bpy.context)
        last = [next(steps) for _ in range(count)][-1]
        steps.close()
        assert inventory() == before
        if last[1] == "Building the result":
            break
    monkeypatch.setattr("drawless.blender.result.assembling.build_mesh", lambda *_: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        ops.optimize()
    assert inventory() == before


def test_a_disabled_button_says_why(level):
    with pytest.raises(RuntimeError, match="no result yet"):
        ops.flip()
    level.drawless.scope = "collection"
    with pytest.raises(RuntimeError, match="Choose the collection"):
        ops.optimize()
    level.drawless.scope, level.drawless.sort, level.camera = "scene", "exact", None
    with pytest.raises(RuntimeError, match="needs a viewpoint"):
        ops.sort_triangles()


def test_nothing_to_work_on_is_one_message(scene, inventory):
    add("Hidden", mesh()).hide_render = True
    before = inventory()
    with pytest.raises(RuntimeError, match="no faces that render"):
        ops.optimize()
    with pytest.raises(RuntimeError, match="Select meshes"):
        ops.reorder_vertices()
    scene.drawless.scope = "selection"
    with pytest.raises(RuntimeError, match="Nothing is selected"):
        ops.analyze()
    assert inventory() == before


def test_render_properties_are_plain_custom_properties(level):
    first, second = level.objects["Wall 0"], level.objects["Wall 1"]
    bpy.context.view_layer.objects.active = first
    second.select_set(True)
    second["sorting_order"] = "5"
    for name in ("drawless_keep", "lightmap_scale_offset"):
        ops.toggle_mark(name=name)
    ops.copy_marks()
    ops.copy_marks(names="lightmap_scale_offset")
    assert (second["drawless_keep"], second["layer"], "sorting_order" in second) == (True, 0, False)
    assert list(second["lightmap_scale_offset"]) == [1, 1, 0, 0]
    ops.toggle_mark(name="drawless_keep")
    assert "drawless_keep" not in first
