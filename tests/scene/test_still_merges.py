"""Objects that merge although they have something that a batch cannot hold, and what becomes of that."""

import bpy
import numpy as np
import pytest
from builders import FORMATS, add, cube, export, image, material, mesh, optimize, paint, textured
from exported import _accessor
from shown import assert_same_triangles, shown
from solids import CUBE

from drawless.blender.result.building import build_scene
from drawless.blender.result.edits import is_edited
from drawless.settings import read_settings


@pytest.mark.parametrize("is_kept", [False, True])
def test_an_empty_slot_of_the_object_outranks_the_meshs_material(tmp_path, is_kept):
    data = mesh(CUBE, [material("Red")])
    add("Bare", data, (5, 0, 0), drawless_keep=is_kept).material_slots[0].link = "OBJECT"
    add("Painted", data, drawless_keep=is_kept)
    result = export(tmp_path, *FORMATS)
    for extension in FORMATS:
        contents = result.read(extension)
        assert ((contents.all("materials") == "Red") == (contents.all("centroids")[:, 0] < 3)).all()


def body(item, kind="ACTIVE", **settings):
    with bpy.context.temp_override(object=item, active_object=item):
        bpy.ops.rigidbody.object_add(type=kind)
    for name, value in settings.items():
        setattr(item.rigid_body, name, value)


def fall():
    heights = []
    for frame in range(1, 40):
        bpy.context.scene.frame_set(frame)
        heights.append(bpy.data.objects["Crate"].matrix_world.translation.z)
    return heights


@pytest.mark.parametrize("settings", [{"kind": "PASSIVE"}, {"enabled": False}])
def test_a_still_rigid_body_merges_and_things_still_land_on_it(tmp_path, scene, settings):
    body(cube("Floor", scale=(9, 9, 1), parent=cube("House", (0, 0, -2))), **settings)
    body(cube("Crate", (0, 0, 2)))
    heights = fall()
    scene.frame_set(1)
    source, result = shown(), export(tmp_path, *FORMATS)
    assert result.merged == [["Floor", "House"]] and -2 < heights[-1] < 1
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source, where=extension)
    assert np.allclose(fall(), heights, atol=1e-4)
    again = export(tmp_path, "blend", name="again")
    again.read("blend")
    assert np.allclose(fall(), heights, atol=1e-4)


def wired_house():
    data = paint(mesh(CUBE, [textured(image())]), (1, 0, 0, 1), domain="POINT")
    data.vertices.add(2)
    data.vertices[8].co, data.vertices[9].co = (0, 0, 4), (0, 0, 7)
    data.edges.add(1)
    data.edges[-1].vertices = (0, 8)
    return [add(f"House {number}", data, (10 * number, 0, 0), scale=(1, 1, 2)) for number in range(3)]


def test_faces_merge_and_loose_edges_and_points_survive(tmp_path):
    wired_house()
    source, result = shown(), export(tmp_path, *FORMATS)
    tips = np.array([(10 * number, 0, 8) for number in range(3)])
    assert result.merged == [["House 0", "House 1", "House 2"]]
    glb, data = result.read("glb"), result.path("glb").read_bytes()
    (loose,) = (each for each in glb.raw["meshes"] if each["name"] == "Loose_001")
    binary, matrix = data[28 + int.from_bytes(data[12:16], "little"):], glb.node("Loose_001").matrix
    ends, points = (_accessor(glb.raw, binary, each["attributes"]["POSITION"])[
        _accessor(glb.raw, binary, each["indices"]).ravel()] @ matrix[:3, :3].T + matrix[:3, 3]
        for each in loose["primitives"])
    assert [each["mode"] for each in loose["primitives"]] == [1, 0]
    assert np.allclose(ends[1::2], tips, atol=1e-5) and np.allclose(points - (0, 0, 6), tips, atol=1e-5)
    assert result.path("obj").read_text().count("\nl ") == 3
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source, where=extension)
    bpy.ops.import_scene.fbx(filepath=str(result.path("fbx")))
    for name in ("Loose_001", "Loose_001.001"):
        item = bpy.data.objects[name]
        ends = [item.matrix_world @ item.data.vertices[max(edge.vertices)].co for edge in item.data.edges]
        assert len(item.data.vertices) == 9 and np.allclose(ends, tips, atol=1e-4)


def test_a_result_with_loose_edges_and_bodies_is_replaced_whole(scene):
    body(wired_house()[0], "PASSIVE")
    for _ in range(2):
        result = build_scene(optimize(scene, read_settings({})))
    assert sorted(result.objects.keys()) == ["Batch_001", "House 0", "Loose_001"] and not is_edited(result)


def test_cubes_on_a_mesh_of_points_merge(tmp_path):
    points = add("Points", mesh(([(3 * x, 0, 0) for x in range(5)], []), uvs=()))
    points.instance_type = "VERTS"
    cube(parent=points)
    source, result = shown(), export(tmp_path, *FORMATS)
    assert not result.kept and len(source.meshes) == 5
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source, where=extension)
