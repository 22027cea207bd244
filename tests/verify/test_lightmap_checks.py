"""Lightmaps are broken on purpose, and `--verify` must say so."""

import json
from dataclasses import replace

import numpy as np
import pytest
from builders import FORMATS, add, animate, feed, image, instance, light, material, mesh, prefab, principled, quad
from lightmapped import lit_quad
from solids import QUAD
from verifying import in_every_batch, verified

from drawless.core.mesh.streams import uv_stream

SOUND = dict.fromkeys(("scene", *FORMATS, "lightmap.obj"), "")
BAKE = {"bake_lightmaps": True, "lightmap_samples": 2, "lightmap_density": 4}


@pytest.fixture
def tiled():
    image("Day")
    lit_quad("Wall", lightmap_index=0, lightmap_scale_offset=(0.5, 0.25, 0, 0.5))
    lit_quad("Mirrored", (3, 0, 0), scale=(-1, 1, 1), lightmap_index=0, lightmap_scale_offset=(0.25, 0.5, 0.5, 0))
    animate(add("Door", mesh(QUAD, uvs=("Lightmap", "UVMap")), (4, 0, 0), lightmap_index=1,
                lightmap_scale_offset=(0.5, 0.5, 0.25, 0.25)))


def a_texel_off(geometry):
    return geometry.with_stream(uv_stream(1), geometry.uvs[1] + np.float32(1 / 4096))


def layer_lost(geometry):
    return replace(geometry, streams={key: values for key, values in geometry.streams.items() if key != uv_stream(1)})


@pytest.mark.parametrize("options", [{"lightmaps": ["Day"]}, BAKE], ids=["named", "baked"])
def test_sound_lightmaps_raise_no_alarm(tiled, tmp_path, options):
    light("Sun", kind="SUN")
    quad("Unlit", (0, 2, 0))
    quad("Kept", (0, 4, 0), drawless_keep=True)
    quad("One layer", (2, 2, 0), lightmap_index=0, lightmap_scale_offset=(0.1, 0.1, 0.9, 0.9))
    for number, kept in enumerate((False, True)):
        lit_quad(f"Blank {number}", (4 + 2 * number, 2, 0), uvs=(0, 0, 0, 0), lightmap_scale_offset=(1, 1, 0, 0),
                 drawless_keep=kept)
    for number in range(2):
        lit_quad(f"No tile {number}", (2 * number, 6, 0))
    wired = material("Wired")
    feed(principled(wired).inputs["Emission Color"], "ShaderNodeTexImage", name="TLM_Lightmap", image=image("TLM"))
    lit_quad("Wired", (6, 6, 0), wired)
    lit_quad("Sign-col", into=(sign := prefab("Sign")))
    lit_quad("Board", (0, 0, 1), into=sign)
    shop = prefab("Shop")
    for number in range(2):
        instance(f"Place {number}", sign, (2 * number, 0, 0), into=shop, lightmap_scale_offset=(0.4, 1, number / 2, 0))
    instance("Shop", shop, (0, 8, 0), lightmap_index=2)
    assert verified(tmp_path, **options) == SOUND


@pytest.mark.parametrize("change", [a_texel_off, layer_lost])
def test_wrong_uvs_are_found_in_every_file_that_holds_them(tiled, tmp_path, change):
    faults = verified(tmp_path, in_files=change)
    assert faults.pop("scene") == faults.pop("obj") == ""
    assert all(text.startswith("4 triangles with other lightmap UVs") for text in faults.values()), faults


@pytest.mark.parametrize("options", [{}, BAKE], ids=["packed", "baked"])
def test_a_new_layout_is_held_against_the_merged_scene(tmp_path, options):
    lit_quad("A")
    lit_quad("B", (2, 0, 0))
    faults = verified(tmp_path, ["glb"], in_files=a_texel_off, **options)
    assert not faults["scene"] and "4 triangles with other lightmap UVs" in faults["glb"]


def test_tiles_that_were_not_folded_are_found(tiled, tmp_path, monkeypatch):
    monkeypatch.setattr("drawless.model.assembly.fold_tiles", lambda *arguments: None)
    assert "4 triangles with other lightmap UVs" in verified(tmp_path, ["glb"])["scene"]


def test_a_tile_that_is_mirrored_about_its_centre_is_found(tmp_path):
    def mirrored(geometry):
        uvs = geometry.uvs[1]
        return geometry.with_stream(uv_stream(1), 2 * uvs.mean(axis=0) - uvs)

    add("Gable", mesh((QUAD[0][:3], [(0, 1, 2)]), uvs=("UVMap", "Lightmap")), lightmap_index=0)
    assert "other lightmap UVs" in verified(tmp_path, ["glb"], in_level=in_every_batch(mirrored))["scene"]


def test_a_batch_on_another_lightmap_is_found(tiled, tmp_path):
    def renumber(level):
        first, *others = level.batches
        return replace(level, batches=(replace(first, key=first.key.with_properties(lightmap_index=1)), *others))

    assert "4 triangles with another lightmap" in verified(tmp_path, ["glb"], in_level=renumber)["scene"]


def test_a_moving_object_whose_layer_is_not_second_is_found(tiled, tmp_path, monkeypatch):
    monkeypatch.setattr("drawless.blender.export.file_scene.update_kept_objects", lambda *arguments: None)
    assert "2 triangles with other lightmap UVs, the first in Door" in verified(tmp_path, ["glb"])["scene"]


@pytest.mark.parametrize("wrong", [{"lightmap_index": 0}, {"scale_offset": [1, 1, 0, 0]}, {"name": "Gate"}])
def test_a_wrong_table_is_found(tiled, tmp_path, wrong):
    def damage(outputs, settings):
        path = outputs.staged(outputs.path(".lightmaps.json"))
        table = json.loads(path.read_text())
        next(entry for entry in table["meshes"] if entry["name"] == "Door").update(wrong)
        path.write_text(json.dumps(table))

    assert "gives Door another lightmap or tile" in verified(tmp_path, ["glb"], written=damage)["scene"]
