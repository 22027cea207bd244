"""`--instancing always` in every format."""

import json

import bpy
import pytest
from builders import FORMATS, add, export, material, mesh
from shown import assert_same_triangles, shown
from solids import CUBE

from drawless.batch.cli import main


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


@pytest.mark.parametrize("options", [("--engine", "three"), ("--format", "glb,fbx,obj,blend")])
def test_verification_passes_instances_with_tiles(tmp_path, options):
    data = mesh(CUBE, [material()], ("UVMap", "Lightmap"))
    for number in range(4):
        add(f"Crate{number}", data, (3 * number, 0, 0), rotation=(0, 0, number), scale=(1, 2, 1 - number % 2 * 2),
            lightmap_index=0, lightmap_scale_offset=[0.25, 0.5, number / 4, 0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "crates.blend"))
    assert main(["-o", str(tmp_path / "out"), "--instancing", "always", "--verify", *options]) == 0
    report = json.loads((tmp_path / "out/crates.report.json").read_bytes())
    assert [batch["instances"] for batch in report["batches"]] == [2, 2]
