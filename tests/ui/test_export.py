import json
from itertools import islice
from unittest.mock import ANY

import bpy
import exported
import numpy as np
import pytest
from builders import FORMATS, add, animate, camera, collection, cube, image, instance, light, material, prefab, textured

from drawless.batch import cli
from drawless.blender.result.baked_light import shows_baked_light
from drawless.blender.result.subject import subject_of
from drawless.settings import Settings
from drawless.ui.export import DRAWLESS_OT_export

ops = bpy.ops.drawless


@pytest.fixture
def level(scene):
    stone = material("Stone")
    for number in range(4):
        cube(f"Wall {number}", (number * 3, 0, 0), stone)
    animate(cube("Door", (0, 5, 0), into=collection("Doors", layer=4)))
    camera()
    return scene


def written(path):
    assert ops.export(filepath=str(path)) == {"FINISHED"}
    return exported.read(path)


def test_source_and_untouched_result_give_the_same_file(level, tmp_path, inventory):
    before = inventory()
    first = written(tmp_path / "a" / "level.glb")
    assert inventory() == before
    assert sorted(first.names) == ["Batch_001", "Camera", "Door"]
    ops.merge()
    ops.sort_triangles()
    ops.reorder_vertices()
    written(tmp_path / "b" / "level.glb")
    assert (tmp_path / "a" / "level.glb").read_bytes() == (tmp_path / "b" / "level.glb").read_bytes()


def test_an_edited_result_is_exported_with_its_edits_under_the_cap_and_in_order(level, tmp_path):
    level.drawless.max_vertices, level.drawless.sort = 50, "exact"
    ops.optimize()
    bpy.data.objects["Batch_001"].location.z += 100
    bpy.data.objects.remove(bpy.data.objects["Batch_002"])
    row = cube("Added", (0, 0, -50)).modifiers.new("Array", "ARRAY")
    row.count, row.relative_offset_displace = 5, (1.5, 0, 0)  # faces that lie on each other would keep their order
    contents = written(tmp_path / "level.glb")
    heights = np.concatenate([batch.centroids[:, 2] for batch in contents.batches])
    assert ((heights > 90).sum(), (heights < -40).sum(), len(heights)) == (24, 60, 84)
    assert contents.node("Door").properties["layer"] == 4
    for batch in contents.batches:
        assert batch.vertices <= 50
        assert batch.in_first_use_order
        for name in set(batch.materials):
            distances = np.linalg.norm(batch.centroids[batch.materials == name] - (0, -10, 0), axis=1)
            assert (np.diff(distances) > -1e-4).all()


def test_an_edited_result_keeps_what_was_excluded(level, tmp_path):
    cube("Sign", into=collection("Signs", drawless_keep=True))
    ops.optimize()
    add("Spawn")
    assert {"Sign", "Door", "Spawn"} < set(written(tmp_path / "level.glb").names)


def test_an_edited_result_names_instancers_as_the_source_does(level, tmp_path):
    light(parent=cube("Pole", into=(post := prefab("Post"))), into=post)
    instance("Corner", post)
    ops.optimize()
    cube("Added")
    names = sorted(bpy.data.objects.keys())
    assert "Corner" in written(tmp_path / "level.glb").names
    assert sorted(bpy.data.objects.keys()) == names


def turn_normals(batch):
    batch.data.normals_split_custom_set([(0, 0, 1)] * len(batch.data.loops))
    if "custom_normal" in batch.data.attributes:
        batch.data.attributes["custom_normal"].data[0].vector = 0.6, 0.8, 0


EDITS = {
    "mesh": lambda batch: setattr(batch.data.vertices[0], "co", (9, 9, 9)),
    "uv": lambda batch: setattr(batch.data.uv_layers[0].uv[0], "vector", (9, 9)),
    "normals": turn_normals,
    "modifier": lambda batch: batch.modifiers.new("Mirror", "MIRROR"),
    "material": lambda batch: setattr(batch.material_slots[0], "material", material("Other")),
    "property": lambda batch: batch.__setitem__("layer", 9),
    "name": lambda batch: setattr(batch, "name", "Floor-col"),
    "hidden": lambda batch: setattr(batch.users_collection[0], "hide_render", True),
    "animation": animate,
    "unlinked door": lambda batch: bpy.data.collections["Doors (kept)"].objects.unlink(bpy.data.objects["Door"]),
    "frames": lambda batch: setattr(bpy.context.scene, "frame_end", 9),
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_goes_unnoticed(level, edit):
    ops.optimize()
    result = bpy.context.scene
    result.objects["Batch_001"].select_set(True)
    assert subject_of(result, Settings()).scene == level
    EDITS[edit](result.objects["Batch_001"])
    assert subject_of(result, Settings()).scene == result
    assert "is not in this export" in subject_of(level, Settings()).warnings[0]


def test_names_and_formats(level, tmp_path):
    level.drawless.format = {"obj", "glb"}
    ops.export(filepath=str(tmp_path / "v1.2"))
    ops.export(filepath=str(tmp_path / "one.FBX"))
    ops.export(filepath=f"{tmp_path}/folder/")
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")
            if path.suffix not in (".mtl", ".json", ".html")} == {
        "v1.2.obj", "v1.2.glb", "one.fbx", "folder/Scene.obj", "folder/Scene.glb"}
    with pytest.raises(RuntimeError, match=r"does not write \.gltf"):
        ops.export(filepath=str(tmp_path / "level.gltf"))
    with pytest.raises(RuntimeError, match="Name the file"):
        ops.export()


def test_the_open_file_is_never_replaced(level, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    with pytest.raises(RuntimeError, match="would replace an input"):
        ops.export(filepath="//level.blend")


def test_a_blend_from_an_edited_result_holds_no_source(level, tmp_path):
    level.drawless.camera = "Wall 0"
    ops.optimize()
    cube("Added")
    ops.export(filepath=str(tmp_path / "out.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert len(bpy.data.scenes) == 1
    assert not [item for item in bpy.data.objects if item.name.startswith("Wall")]


def test_collection_exporter(level, tmp_path):
    part = collection("Part")
    for number in range(2):
        part.objects.link(level.objects[f"Wall {number}"])
    bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection.children["Part"]
    bpy.ops.collection.exporter_add(name="DRAWLESS_FH_export")
    part.exporters[0].export_properties.filepath = str(tmp_path / "part.glb")
    bpy.ops.collection.export_all()
    assert [len(mesh.positions) for mesh in exported.read(tmp_path / "part.glb").meshes] == [24]


def test_a_headless_run_takes_the_saved_settings_and_flags_override_them(level, tmp_path):
    level.drawless.max_vertices, level.drawless.format, level.drawless.viewpoint_from = 50, {"obj"}, "cursor"
    level.cursor.location = 1, 2, 3
    ops.optimize()  # so the file is saved with the result shown
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    for flags, batches in (([], 2), (["--max-vertices", "1000"], 1)):
        assert cli.main(["-o", str(tmp_path / "out"), *flags]) == 0
        report = json.loads((tmp_path / "out" / "level.report.json").read_text())
        assert (report["scene"], len(report["batches"]), report["viewpoint"]) == ("Scene", batches, [1, 2, 3])
        assert "level.obj" in report["outputs"]
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))


def test_an_edited_result_keeps_its_baked_lightmaps_and_its_real_materials(level, tmp_path):
    light(kind="SUN")
    cube("Sign", (0, 9, 0), drawless_keep=True).data.uv_layers.new(name="Lightmap")
    level.drawless.bake_lightmaps, level.drawless.lightmap_size, level.drawless.lightmap_samples = True, 64, 2
    ops.optimize()
    result = bpy.context.scene
    assert shows_baked_light(result)
    ops.toggle_baked_light()
    assert not shows_baked_light(result)
    ops.toggle_baked_light()
    assert subject_of(result, Settings()).scene == level
    ops.export(filepath=str(tmp_path / "a" / "level.glb"))
    add("Spawn")
    contents = written(tmp_path / "b" / "level.glb")
    assert "Spawn" in contents.names
    assert set(contents.batches[0].materials) == {"Stone"}
    plain, edited = (json.loads((tmp_path / folder / "level.lightmaps.json").read_text()) for folder in "ab")
    assert [entry for entry in edited["meshes"] if entry["kept"]] == [
        entry | {"image": ANY} for entry in plain["meshes"] if entry["kept"]]
    assert all((tmp_path / "b" / entry["image"]).is_file() for entry in edited["meshes"] if entry["name"] != "Door")
    assert shows_baked_light(result)
    assert "lightmap_index" not in level.objects["Sign"]


def test_a_collections_name_makes_one_file_in_the_chosen_folder(tmp_path):
    cube(into=collection("Café 1/2"))
    bpy.ops.drawless.export(filepath=str(tmp_path), collection="Café 1/2")
    assert [path.name for path in tmp_path.iterdir() if ".report." not in path.name] == ["Café 1_2.fbx"]
    assert not ops.export_again.poll()


@pytest.mark.parametrize(("option", "message"), [
    ("max_realized_triangles", "triangles"), ("max_triangles", "Over budget: 60 triangles")])
def test_the_triangle_limit_and_budgets_stop_an_export(level, tmp_path, inventory, option, message):
    before, level["drawless_settings"] = inventory(), {option: 59}
    with pytest.raises(RuntimeError, match=message):
        ops.export(filepath=str(tmp_path / "level.glb"))
    assert ([path for path in tmp_path.iterdir() if ".report." not in path.name], inventory()) == ([], before)
    level["drawless_settings"] = {option: 60}
    assert len(written(tmp_path / "level.glb").all("positions")) == 60


def test_an_export_can_be_stopped_until_every_file_is_written(level, tmp_path, inventory):
    class Export:
        filepath, collection, all_formats = str(tmp_path / "level"), "", False
        _subject, _destination = DRAWLESS_OT_export._subject, DRAWLESS_OT_export._destination

    level.drawless.format = {"obj", "blend"}
    (tmp_path / "level.obj").write_text("earlier")
    before = inventory()
    for last in ("Writing the .blend file", "Finishing"):
        steps = DRAWLESS_OT_export.steps(Export(), bpy.context)
        assert any(doing == last for _, doing in islice(steps, 100)) and list(tmp_path.glob(".drawless-*.obj"))
        steps.close()
        assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"level.obj": "earlier"}
        assert inventory() == before


@pytest.mark.parametrize("extension", FORMATS)
def test_indirectly_linked_data_stays_indirect(tmp_path, extension):
    """What is linked directly stays in the file when the library's collection no longer holds it."""
    kit = prefab("Kit")
    cube("Wall", material=textured(image()), into=kit)
    animate(cube("Door", material=material("Oak"), into=kit))
    light(into=kit)
    bpy.data.libraries.write(library := str(tmp_path / "kit.blend"), {kit})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    instance("House", wanted.collections[0])
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "level.blend")))
    bpy.ops.wm.open_mainfile(filepath=path)

    def indirect():
        return {(block.id_type, block.name) for block in bpy.data.user_map() if block.is_library_indirect}

    before = indirect()
    assert {("OBJECT", "Door"), ("MATERIAL", "Oak"), ("LIGHT", "Lamp"), ("IMAGE", "Picture")} < before
    assert ops.export(filepath=str(tmp_path / "out" / f"level.{extension}")) == {"FINISHED"}
    assert (indirect(), bpy.data.filepath) == (before, path)
    assert bpy.ops.wm.save_mainfile() == {"FINISHED"}
