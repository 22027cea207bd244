"""Drawless run on what Drawless wrote: every surface keeps its light."""

import json
import shutil

import bpy
import numpy as np
import pytest
from builders import animate, export, image, light, quad
from lightmapped import light_reader, lit_quad, table

from drawless.blender.loading import load
from drawless.errors import DrawlessError

POINTS = [(0.5, 0.5, 0), (10.5, 0.5, 0)]


def grey(name, value, folder):
    return image(name, np.tile([value, value, value, 1], (8, 8, 1)), folder)


def two_lightmaps(folder, extension):
    """The second is only on a kept object."""
    grey("dim", 0.2, folder)
    grey("bright", 0.8, folder).colorspace_settings.name = "Non-Color"
    lit_quad("Wall", lightmap_index=0, lightmap_scale_offset=(0.5, 0.5, 0, 0))
    animate(lit_quad("Door", (10, 0, 0), lightmap_index=1, lightmap_scale_offset=(0.25, 0.25, 0.5, 0.5)))
    return export(folder / "first", extension, lightmaps=["dim", "bright"])


def light_at(result, points=POINTS):
    read = light_reader(result)
    return [read(np.array(point))[0] for point in points]


@pytest.mark.parametrize("extension", ["blend", "glb", "fbx"])
def test_named_lightmaps_stay_bound_after_the_folder_moved(tmp_path, extension):
    two_lightmaps(tmp_path, extension)
    load((tmp_path / "first").rename(tmp_path / "moved") / f"level.{extension}")
    again = export(tmp_path / "again")
    assert light_at(again) == pytest.approx([0.2, 0.8], abs=0.01)
    assert [entry["color_space"] for entry in table(again)["lightmaps"]] == ["srgb", "linear"]
    assert table(again)["meshes"]["Door"]["scale_offset"] == [0.25, 0.25, 0.5, 0.5]
    assert not again.report["warnings"]


@pytest.mark.parametrize("extension", ["blend", "glb", "fbx"])
def test_a_bake_stays_bound(tmp_path, extension):
    light("Lamp", (0, 0, 2))
    lit_quad("Near")
    lit_quad("Far", (10, 0, 0), drawless_keep=True)
    first = export(tmp_path / "first", *{"glb", extension}, bake_lightmaps=True, lightmap_samples=2, lightmap_density=4)
    load(first.path(extension))
    near, far = light_at(export(tmp_path / "again"))
    assert [near, far] == pytest.approx(light_at(first)) and near > far


def test_the_settings_win_over_what_the_file_carries(tmp_path):
    load(two_lightmaps(tmp_path, "blend").path("blend"))
    grey("new", 0.6, tmp_path)
    assert light_at(export(tmp_path / "again", lightmaps=["new"])) == pytest.approx([0.6, 0.8], abs=0.01)


def test_batches_appended_from_another_level_keep_their_own_lightmap(tmp_path):
    grey("other", 0.4, tmp_path)
    wing = lit_quad("Wing", (20, 0, 0), lightmap_index=0)
    other = export(tmp_path / "other", "blend", lightmaps=["other"])
    bpy.data.objects.remove(wing)
    load(two_lightmaps(tmp_path, "blend").path("blend"))
    with bpy.data.libraries.load(str(other.path("blend"))) as (available, appended):
        appended.objects = available.objects
    bpy.context.scene.collection.objects.link(*appended.objects)
    assert light_at(export(tmp_path / "again"), [*POINTS, (20.5, 0.5, 0)]) == pytest.approx([0.2, 0.8, 0.4], abs=0.01)


@pytest.mark.parametrize("extension", ["blend", "glb"])
def test_a_lost_image_is_named(tmp_path, extension):
    first = two_lightmaps(tmp_path, extension)
    shutil.rmtree(first.path("textures"))
    load(first.path(extension))
    assert "dim.png) is missing" in export(tmp_path / "again").report["warnings"][0]


@pytest.mark.parametrize("text", ['{"lightmaps": [{"ind', json.dumps({"lightmaps": ["a.png"]})])
def test_a_damaged_table_is_named(tmp_path, text):
    first = two_lightmaps(tmp_path, "glb")
    first.path("lightmaps.json").write_text(text)
    with pytest.raises(DrawlessError, match=r"level\.lightmaps\.json"):
        load(first.path("glb"))


@pytest.mark.parametrize("extension", ["blend", "fbx"])
def test_faces_that_had_no_lightmap_layer_before_they_merged_can_be_baked(tmp_path, extension):
    lit_quad("Laid out")
    quad("Bare", (10, 0, 0))
    load(export(tmp_path / "first", extension).path(extension))
    bpy.context.scene.world = None
    light("Lamp", (10.1, 0.5, 0.3))
    baked = export(tmp_path / "again", bake_lightmaps=True, lightmap_samples=2, lightmap_density=8)
    near, far = light_at(baked, [(10.1, 0.5, 0), (10.9, 0.5, 0)])
    assert near > 4 * far


TABLE_OF_0_1_0 = """{"version": 1, "lightmaps": [
 {"index": 0, "image": "level.textures/dim.png", "color_space": "srgb", "size": null},
 {"index": 1, "image": "level.textures/bright.png", "color_space": "linear", "size": null}], "meshes": [
 {"name": "Batch_001", "kept": false, "instancer": null, "lightmap_index": 0, "image": "level.textures/dim.png",
  "scale_offset": [1.0, 1.0, 0.0, 0.0]},
 {"name": "Door", "kept": true, "instancer": null, "lightmap_index": 1, "image": "level.textures/bright.png",
  "scale_offset": [0.25, 0.25, 0.5, 0.5]}]}"""


def test_the_table_of_the_first_release_is_still_written_and_read(tmp_path):
    """Never change this: people's games read it, and their files hold it."""
    first = two_lightmaps(tmp_path, "glb")
    assert json.loads(first.path("lightmaps.json").read_bytes()) == json.loads(TABLE_OF_0_1_0)
    first.path("lightmaps.json").write_text(TABLE_OF_0_1_0)
    load(first.path("glb"))
    assert light_at(export(tmp_path / "again")) == pytest.approx([0.2, 0.8], abs=0.01)
