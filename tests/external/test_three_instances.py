"""Instances in three.js: culled one by one, with their shadows and their own lightmap tiles."""

import base64
import io
import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, run
from gltf_levels import Gltf
from PIL import Image

VIEW = {"eye": (-6, 5, 6), "target": (-6, 0, 0)}


@pytest.fixture
def look(tool, node_modules, tmp_path):
    """Each level's figures and picture. A name is a folder in which `level.glb` was optimized."""
    def look(*names, **more):
        levels = [{"url": f"/files/{name}/out/level.glb", "helper": f"/files/{name}/out/drawless.js",
                   "size": (256, 256),
                   **more} for name in names]
        seen = json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, tmp_path,
                              "look",
                              input=json.dumps({"levels": levels, "view": VIEW})).stdout)
        return [each | {"picture": np.asarray(Image.open(io.BytesIO(base64.b64decode(each["picture"]))), int)}
                for each in seen]

    return look


def both_ways(level, folder, **options):
    for instancing in ("never", "always"):
        (folder / instancing).mkdir()
        level.optimized(folder / instancing, engine="three", instancing=instancing, **options)
    return "never", "always"


def differing(one, other):
    return (np.abs(one["picture"] - other["picture"]).max(axis=2) > 8).mean()


def test_instances_out_of_view_are_not_drawn_and_still_cast_shadows(look, tmp_path):
    level = Gltf()
    sign = level.mesh(level.primitive(level.material("Paint", doubleSided=True)))
    level.node("Ground", level.mesh(level.primitive(level.material("Soil"))), translation=[-20, 0, 10],
               rotation=[-0.5 ** 0.5, 0, 0, 0.5 ** 0.5], scale=[20, 20, 1])
    for number in range(40):
        level.node("Sign", sign, translation=[3 * number - 60, 0, -1], scale=[1 - number % 2 * 2, 1, 1])
    level.node("Behind the camera", sign, translation=[-3, 8, 7])
    names = both_ways(level, tmp_path)
    (merged, instanced), (unshaded,) = look(*names, shadows=True), look("always")
    assert differing(merged, instanced) < 0.001 < differing(instanced, unshaded) / 4
    assert instanced["triangles"] < 20 and merged["triangles"] == 84


def test_each_instance_reads_its_own_tile(look, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)).save(tmp_path / "light.png")
    level = Gltf()
    wall = level.mesh(level.primitive(level.material("Paint"), TEXCOORD_1=[(0, 0), (1, 0), (1, 1), (0, 1)]))
    for number in range(16):
        level.node("Wall", wall, 2 * number - 24, extras={
            "lightmap_index": 0, "lightmap_scale_offset": [0.25, 0.125, number % 4 / 4, number // 4 / 4]})
    merged, instanced = look(*both_ways(level, tmp_path, lightmaps=[str(tmp_path / "light.png")]))
    assert differing(merged, instanced) < 0.001 and len(np.unique(merged["picture"].reshape(-1, 4), axis=0)) > 500
    assert instanced["triangles"] < merged["triangles"]
