"""Lightmaps without a bake: tiles that exist, tiles that are given, and the images that they belong to."""

from itertools import combinations

import bpy
import numpy as np
import pytest
from builders import (
    add,
    animate,
    export,
    feed,
    image,
    instance,
    material,
    mesh,
    prefab,
    principled,
    quad,
    scatter,
    textured,
)
from lightmapped import gap, lit_quad, rectangles, table
from solids import QUAD

WHOLE = [0, 0, 1, 1]


@pytest.mark.parametrize("extension", ["glb", "fbx", "blend"])
def test_tiles_are_folded_and_lightmaps_stay_apart(tmp_path, extension):
    lit_quad("A", lightmap_index=0, lightmap_scale_offset=(0.5, 0.25, 0, 0.5))
    lit_quad("B", (10, 0, 0), lightmap_index=0, lightmap_scale_offset=(0.25, 0.5, 0.5, 0))
    lit_quad("C", (20, 0, 0), lightmap_index=1, lightmap_scale_offset=(0.5, 0.5, 0.25, 0.25))
    result = export(tmp_path, extension)
    assert result.merged == [["A", "B"], ["C"]]
    assert [entry["lightmap_index"] for entry in table(result)["meshes"].values()] == [0, 1]
    assert np.allclose(rectangles(result.read(extension).meshes),
                       [[0, 0.5, 0.5, 0.75], [0.5, 0, 0.75, 0.5], [0.25, 0.25, 0.75, 0.75]])


@pytest.mark.parametrize("extension", ["glb", "fbx"])
def test_overlapping_layers_get_padded_tiles_by_world_area(tmp_path, extension):
    lit_quad("Small")
    lit_quad("Long", (10, 0, 0), scale=(4, 2, 1))
    result = export(tmp_path, extension, lightmap_density=10, lightmap_padding=3)
    [side] = result.report["lightmap_packing"][0]["sizes"]
    small, long = rectangles(result.read(extension).meshes) * side
    assert result.merged == [["Long", "Small"]]
    assert np.allclose([small[2:] - small[:2], long[2:] - long[:2]], [[10, 10], [40, 20]], atol=1e-3)
    assert gap(small, long) > 5.99 and min(*small, *long) > 2.99 and max(*small, *long) < side - 2.99


def test_instances_of_one_source_spread_over_as_few_lightmaps_as_fit(tmp_path):
    points = mesh(([(10 * n, 0, 0) for n in range(9)], []), uvs=())
    scatter(add("Row", points), lit_quad("Tile", into=prefab("Kit")))
    result = export(tmp_path, lightmap_density=28, lightmap_size=64)
    meshes = result.read("glb").meshes
    assert sorted((each.properties["lightmap_index"], len(each.indices)) for each in meshes) == [(0, 8), (1, 8), (2, 2)]
    assert all(gap(a, b) > 0 for each in meshes for a, b in combinations(rectangles([each]), 2))
    assert [entry["size"] for entry in table(result)["lightmaps"]] == [[64, 64], [64, 64], [32, 32]]


def test_the_default_density_adds_no_batch(tmp_path):
    for number in range(20):
        lit_quad(f"Field {number}", (10 * number, 0, 0), scale=(9, 100, 1))
    quad("No Layer", (300, 0, 0))
    result = export(tmp_path)
    assert len(result.merged) == 1
    assert all(gap(a, b) > 0 for a, b in combinations(rectangles(result.read("glb").meshes)[:20], 2))


def test_an_object_too_large_for_a_lightmap_is_named(tmp_path):
    lit_quad("Ground", scale=(9, 9, 1))
    lit_quad("Mat", (10, 0, 0))
    result = export(tmp_path, lightmap_density=20, lightmap_size=64)
    assert "too small for Ground at 20" in result.report["warnings"][0]
    assert rectangles(result.read("glb").meshes).max() < 1


def test_a_packed_layout_is_left_alone(tmp_path):
    layout = [[0, 0, 0.5, 1], [0.5, 0, 1, 0.5], [0.5, 0.5, 1, 1]]
    for number, uvs in enumerate(layout):
        lit_quad(f"Quad {number}", (10 * number, 0, 0), uvs=uvs)
    assert np.allclose(rectangles(export(tmp_path).read("glb").meshes), layout)


@pytest.mark.parametrize("why", ["read", "named image"])
def test_layers_that_something_depends_on_do_not_move(tmp_path, why):
    picture = image("Light")
    for number in range(2):
        lit_quad(f"Quad {number}", (10 * number, 0, 0), textured(picture, uv="Lightmap") if why == "read" else None,
                 lightmap_index=0)
    result = export(tmp_path, lightmaps=["Light"] if why == "named image" else [])
    assert np.allclose(rectangles(result.read("glb").meshes), [WHOLE, WHOLE])


def test_a_new_tile_does_not_land_on_an_old_one(tmp_path):
    lit_quad("Old", lightmap_index=0, lightmap_scale_offset=(0.5, 0.5, 0, 0))
    lit_quad("New", (10, 0, 0), lightmap_index=0)
    result = export(tmp_path)
    indices = {batch["sources"][0]: batch["key"]["lightmap_index"] for batch in result.report["batches"]}
    assert indices == {"Old": 0, "New": 1}
    assert np.allclose(rectangles(result.read("glb").meshes)[0], [0, 0, 0.5, 0.5])


def test_named_images_are_copied_and_bound_to_batches_and_kept_objects(tmp_path):
    bpy.data.images.remove(image("day #1", folder=tmp_path))
    image("Packed")
    lit_quad("Wall", lightmap_index=0, lightmap_scale_offset=(0.5, 0.5, 0, 0))
    animate(lit_quad("扉", (10, 0, 0), lightmap_index=2, lightmap_scale_offset=(0.25, 0.25, 0.5, 0)))
    lit_quad("Lost", (20, 0, 0), lightmap_index=3)
    lit_quad("Sign-col", into=(kit := prefab("Kit")))
    instance("Shop", kit, (30, 0, 0), lightmap_index=0, lightmap_scale_offset=(0.5, 0.5, 0.5, 0.5))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "source.blend"))
    result = export(tmp_path / "out", lightmaps=["//day #1.png", "", "Packed", "gone.exr"])
    meshes = table(result)["meshes"]
    assert (tmp_path / "out" / meshes["Batch_001"]["image"]).read_bytes() == (tmp_path / "day #1.png").read_bytes()
    assert meshes["扉"] == {"name": "扉", "kept": True, "instancer": None, "lightmap_index": 2,
                           "image": "level.textures/Packed.png", "scale_offset": [0.25, 0.25, 0.5, 0]}
    assert (meshes["Sign-col"]["instancer"], meshes["Sign-col"]["scale_offset"]) == ("Shop", [0.5] * 4)
    assert set(meshes) == {each.name for each in result.read("glb").meshes}
    assert meshes["Batch_002"]["image"] is None and "Lightmap 3 (gone.exr) is missing" in result.report["warnings"][0]
    assert table(result)["lightmaps"][0]["color_space"] == "srgb"


@pytest.mark.parametrize("linked", [True, False])
def test_the_lightmappers_images_stay_with_their_objects(tmp_path, linked):
    for number, name in enumerate(["east", "west"]):
        surface = material(name)
        node = feed(principled(surface).inputs["Base Color"], "ShaderNodeTexImage", name="TLM_Lightmap",
                    image=image(f"{name}_baked", np.full((4, 4, 4), 0.2 + number / 2), tmp_path))
        feed(node.inputs["Vector"], "ShaderNodeUVMap", uv_map="UVMap_Lightmap")
        if not linked:
            surface.node_tree.links.remove(node.outputs[0].links[0])
        lit_quad(name, (10 * number, 0, 0), surface).data.uv_layers[1].name = "UVMap_Lightmap"
    result = export(tmp_path / "out", materials="atlas")
    meshes = table(result)["meshes"]
    assert {batch["sources"][0]: meshes[batch["name"]]["image"] for batch in result.report["batches"]} == {
        "east": "level.textures/east_baked.png", "west": "level.textures/west_baked.png"}
    assert np.allclose(rectangles(result.read("glb").meshes), [WHOLE, WHOLE])


@pytest.mark.parametrize("extension", ["glb", "fbx"])
@pytest.mark.parametrize(("layers", "extent"),
                         [(("Lightmap", "UVMap"), 1), (("A", "B", "Lightmap"), 1 / 3), (("Only",), 1)])
def test_a_kept_objects_lightmap_layer_is_exported_second(tmp_path, extension, layers, extent):
    item = add("Door", mesh(QUAD, uvs=layers), drawless_keep=True, lightmap_index=0)
    meshes = export(tmp_path, extension).read(extension).meshes
    assert np.allclose(rectangles(meshes), [[0, 0, extent, extent]], atol=1e-6)
    assert tuple(item.data.uv_layers.keys()) == layers


def test_a_level_without_lightmaps_gets_no_table(tmp_path):
    quad()
    assert not export(tmp_path).path("lightmaps.json").exists()
