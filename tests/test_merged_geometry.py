"""What commonly goes wrong when meshes are merged, checked in the exported files."""

import bpy
import numpy as np
import pytest
from builders import (
    ENGINE_FORMATS,
    FORMATS,
    add,
    coloured_by,
    cube,
    export,
    grid,
    image,
    material,
    mesh,
    paint,
    quad,
    textured,
)
from shown import assert_same_triangles, shown
from solids import CUBE, QUAD, WEDGE


def unchanged_in_every_format(tmp_path, **options):
    source = shown()
    result = export(tmp_path, *FORMATS, **options)
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source)
    return result


def test_only_uv_layers_with_different_names_become_one(tmp_path):
    picture = image()
    for x, name in enumerate(("First", "Second")):
        add(name, mesh(QUAD, [textured(picture, name, uv=name)], uvs=[name]), (2 * x, 0, 0))
    result = unchanged_in_every_format(tmp_path)
    assert [len(result.read(extension).mesh("Batch_001").uvs) for extension in FORMATS] == [1] * 4
    batch = bpy.data.objects["Batch_001"].data
    assert [each.name for each in batch.materials] == ["First", "Second"]
    assert {node.uv_map for each in batch.materials for node in each.node_tree.nodes
            if node.type == "UVMAP"} == {batch.uv_layers[0].name}


def test_second_uv_layer_that_nothing_reads_is_still_second(tmp_path):
    add("Two", mesh(QUAD, [textured(image())], uvs=["Main", "Detail"]))
    quad("One", (2, 0, 0))
    source, result = shown(), export(tmp_path, *FORMATS)
    for extension in ("glb", "fbx", "blend"):
        assert_same_triangles(result.read(extension), source, uv_sets=2)


def colours_at(batch, x, slot=0):
    return batch.colours[slot][np.floor(batch.centroids[:, 0]) == x].reshape(-1, 4)


def test_corner_point_and_no_colours(tmp_path):
    tinted, red, green = coloured_by("ShaderNodeVertexColor"), (1, 0, 0, 1), (0, 0.5, 0, 1)
    add("Corner", paint(mesh(QUAD, [tinted]), red, "Col", "CORNER", "BYTE_COLOR"))
    add("Point", paint(mesh(QUAD, [tinted]), green, "Tint", "POINT"), (2, 0, 0))
    quad("Plain", (4, 0, 0), material())
    result = export(tmp_path, *FORMATS)
    for extension in FORMATS:
        (batch,) = result.read(extension).meshes
        for x, colour in ((0, red), (2, green), (4, (1, 1, 1, 1))):
            assert np.allclose(colours_at(batch, x), colour, atol=1e-3), extension


def test_float_colours_stay_float(tmp_path):
    colour = (2.5, -0.3, 0.123456, 1)
    add("Bright", paint(mesh(QUAD, [coloured_by("ShaderNodeVertexColor")]), colour))
    result = export(tmp_path, "fbx", "blend")
    for extension in ("fbx", "blend"):
        assert np.allclose(result.read(extension).mesh("Batch_001").colours[0], colour, atol=1e-5)


def test_only_a_mirrored_object_has_its_winding_reversed(tmp_path):
    data = mesh(WEDGE)
    for number, scale in enumerate([(1, 1, 1), (-1, 1, 1), (-1, -1, 1)]):
        add("Wedge", data, (0, 0, 5 * number), scale=scale)
    result = unchanged_in_every_format(tmp_path)
    for extension in FORMATS:
        (batch,) = result.read(extension).meshes
        assert np.allclose(batch.face_normals[:, None], batch.normals, atol=2e-3)


@pytest.mark.parametrize("weighted", [False, True])
def test_custom_normals_under_uneven_and_mirrored_scale(tmp_path, weighted):
    data = mesh(WEDGE)
    data.shade_smooth()
    if not weighted:
        data.normals_split_custom_set_from_vertices([(0, 0.6, -0.8), (0.8, 0, 0.6), (0, 1, 0), (0.6, 0, 0.8)])
    for number, scale in enumerate([(3, 1, 0.5), (-2, 1, 4)]):
        item = add("Wedge", data, (0, 0, 5 * number), rotation=(0.3, 0.5, 1), scale=scale)
        if weighted:
            item.modifiers.new("Weighted", "WEIGHTED_NORMAL")
    assert len(unchanged_in_every_format(tmp_path).merged) == 1


def test_materials_linked_to_objects(tmp_path):
    data = mesh(CUBE, [material("Of_the_mesh")])
    for x, name in enumerate(("Red", "Blue")):
        slot = add(name, data, (2 * x, 0, 0)).material_slots[0]
        slot.link, slot.material = "OBJECT", material(name)
    assert unchanged_in_every_format(tmp_path).report["batches"][0]["materials"] == ["Red", "Blue"]


def test_slot_order_and_empty_slots(tmp_path):
    a, b = material("A"), material("B")
    for x, slots in enumerate(([a, b], [b, a], [None, a], [b, None], [])):
        add("Cube", mesh(CUBE, slots), (2 * x, 0, 0))
    assert unchanged_in_every_format(tmp_path).report["after"]["draw_calls"] == 3


def test_lightmap_tiles_sample_the_same_texels(tmp_path):
    data = mesh(QUAD, uvs=["UVMap", "Lightmap"])
    tiles = {0: (0.5, 0.5, 0, 0), 2: (0.25, 0.5, 0.5, 0.25), 4: (0.5, 0.25, 0.1, 0.7)}
    for (x, tile), index in zip(tiles.items(), (0, 0, 1)):
        add(f"At{x}", data, (x, 0, 0), lightmap_index=index, lightmap_scale_offset=tile)
    result = export(tmp_path, *FORMATS)
    assert result.merged == [["At0", "At2"], ["At4"]]
    for extension, slot in (("glb", 1), ("fbx", 1), ("lightmap.obj", 0), ("blend", 1)):
        contents = result.read(extension)
        for batch in contents.meshes:
            for corners, uvs in zip(batch.positions, batch.uvs[slot]):
                x = int(corners[:, 0].mean())
                assert np.allclose(uvs, (corners[:, :2] - (x, 0)) / 2 * tiles[x][:2] + tiles[x][2:], atol=1e-5)
    assert np.array_equal(result.read("obj").all("positions"), result.read("lightmap.obj").all("positions"))
    assert [node.properties["lightmap_scale_offset"] for node in result.read("glb").nodes] == [[1, 1, 0, 0]] * 2


def test_lightmap_layer_is_exported_second_whatever_its_place(tmp_path):
    add("Wall", mesh(QUAD, [textured(image(), uv="Main")], uvs=["My LIGHTMAP", "Main"]), lightmap_index=0)
    lightmap, main = shown().meshes[0].uvs
    result = export(tmp_path, "glb", "fbx", sort="none")
    for extension in ("glb", "fbx"):
        assert np.allclose(result.read(extension).mesh("Batch_001").uvs, [main, lightmap])


def test_cubes_far_from_the_origin_still_touch(tmp_path):
    cube("Home")
    for x in (100_000, 100_000.25):
        cube("Far", (x, 100_000, 0), scale=(0.25, 0.01, 0.01))
    result = export(tmp_path, *FORMATS)
    for extension in FORMATS:
        points = result.read(extension).all("positions").reshape(-1, 3)
        far = points[points[:, 0] > 10] - (100_000, 100_000, 0)
        assert np.unique(far[:, 0].round(3)).tolist() == [-0.125, 0.125, 0.375], extension
        assert np.allclose(abs(far[:, 1]), 0.005, atol=1e-4), extension


def test_flat_cubes_count_by_gpu_vertices(tmp_path):
    data = mesh()
    for number in range(2731):
        add(f"Cube{number:04}", data, (number % 50 * 2, number // 50 * 2, 0))
    result = export(tmp_path, *ENGINE_FORMATS)
    for extension in ENGINE_FORMATS:
        counts = [batch.vertices for batch in result.read(extension).meshes]
        assert (len(counts), sum(counts)) == (2, 65_544)
        assert max(counts) <= 65_535


@pytest.mark.parametrize(("points", "batches"), [((255, 257), 1), ((256, 256), 2)])
def test_mesh_at_and_over_the_cap(tmp_path, points, batches):
    add("Ground", mesh(grid(*points)))
    meshes = export(tmp_path, sort="none").read("glb").meshes
    assert len(meshes) == batches
    assert max(each.vertices for each in meshes) <= 65_535
    assert max(each.indices.max() for each in meshes) < 65_535
    assert sum(len(each.indices) for each in meshes) == 2 * (points[0] - 1) * (points[1] - 1)


def test_faulty_geometry_is_named_and_the_rest_is_processed(tmp_path):
    cube("Sound")
    add("Concave", mesh(([(0, 0, 0), (2, 0, 0), (2, 2, 0), (1, 0.5, 0), (0, 2, 0)], [range(5)])), (0, 0, 5))
    add("Sliver", mesh(([(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 0, 0)], [(0, 1, 2), (0, 3, 1)])), (0, 0, 10))
    cube("Flattened", (0, 0, 15), scale=(0, 0, 0))
    add("Hollow", bpy.data.meshes.new("Hollow"))
    cube("Unreal", (0, 0, 20)).data.vertices[0].co.x = float("nan")
    cube("Unreal and kept", (0, 0, 25), drawless_keep=True).data.vertices[0].co.x = float("nan")
    picture = image(folder=tmp_path)
    picture.filepath = str(tmp_path / "gone.png")
    cube("Untextured", (0, 0, 30), textured(picture))
    result = export(tmp_path / "out", *FORMATS)
    assert result.merged == [["Concave", "Sliver", "Sound", "Unreal", "Untextured"]]
    assert {"Flattened", "Hollow"} < result.kept.keys()
    for name in ("Unreal has", "Unreal and kept has", "Untextured"):
        assert any(name in warning for warning in result.report["warnings"])
    for extension in FORMATS:
        contents = result.read(extension)
        assert np.isfinite(contents.all("positions")).all()
        concave = [corners for corners in contents.mesh("Batch_001").positions if round(corners[0, 2]) == 5]
        assert sum(np.linalg.norm(np.cross(b - a, c - a)) / 2 for a, b, c in concave) == pytest.approx(2.5)


@pytest.mark.parametrize("name", ["two words", "壁 ドア", "a#b", "line\nv 1 2 3", "<script>alert(1)</script>", 'q"\\'])
def test_names_stay_text(tmp_path, name):
    cube(name, material=textured(image(name), name), drawless_keep=True)
    cube("Merged", (2, 0, 0), material(name + "2"), note=name)
    result = export(tmp_path, *FORMATS, merge_property="note")
    assert name in result.kept
    obj = result.read("obj")
    assert len(obj.all("positions")) == 24
    assert {line[7:] for line in obj.raw.split("\n") if line.startswith("newmtl")} == set(obj.all("materials"))
    assert all((tmp_path / path).is_file() for path in obj.images)
    for extension in ("glb", "fbx", "blend"):
        contents = result.read(extension)
        assert set(contents.mesh(name).materials) == {name}
        assert contents.mesh("Batch_001").properties["note"] == name
