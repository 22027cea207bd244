"""`--instancing always` in every format."""

import bpy
from builders import FORMATS, add, export, material, mesh
from shown import assert_same_triangles, shown
from solids import CUBE


def test_always_shares_one_mesh_where_the_format_can(tmp_path):
    data = mesh(CUBE, [material()])
    for number in range(4):
        add(f"Crate{number}", data.copy(), (5 * number, 0, 0), rotation=(0, 0, number),
            scale=(1, 2, 1 - number % 2 * 2))
    expected = shown()
    result = export(tmp_path, *FORMATS, instancing="always")
    assert [batch["instances"] for batch in result.report["batches"]] == [2, 2]
    assert len(result.read("glb").raw["meshes"]) == 1
    assert len(result.read("fbx").raw.all("Objects")[0].all("Geometry")) == 2
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), expected, where=extension)
    assert [each.users for each in bpy.data.meshes] == [2, 2]
