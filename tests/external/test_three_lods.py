"""Levels of detail in three.js: a row of rings that leads away from the camera, stored in each way."""

import json

import numpy as np
import pytest
from detailed import primitive_of, ring
from engine_runs import EXTERNAL, run
from gltf_levels import Gltf
from PIL import Image

WAYS = ["parts", "instances", "kept", "skinned"]


@pytest.fixture(scope="module")
def played(tmp_path_factory, tool, node_modules):
    """Each ring has two materials, and a tile of another colour in a lightmap."""
    folder, shape = tmp_path_factory.mktemp("rings"), ring()
    texels = np.random.default_rng(0).integers(256, size=(1, 16, 3), dtype=np.uint8)
    Image.fromarray(texels.repeat(8, axis=1)).save(folder / "light.png")
    for way in WAYS:
        gltf = Gltf()
        ones = np.tile([1, 0, 0, 0], (len(shape.positions), 1))
        more = {"JOINTS_0": np.uint8(0 * ones), "WEIGHTS_0": np.float32(ones)} if way == "skinned" else {}
        mesh = gltf.mesh(*(primitive_of(gltf, shape, half, gltf.material(name, colour), TEXCOORD_1=shape.uvs[0], **more)
                           for half, name, colour in ((slice(576), "Red", (1, 0.5, 0.5)),
                                                      (slice(576, None), "Blue", (0.5, 0.5, 1)))))
        for number in range(16):
            place = {"translation": [(number - 7.5) * (1 + number / 9), 2, -number**2 / 2],
                     "scale": [1 + number % 3 / 2] * 3}
            if way == "skinned":
                place = {"skin": gltf.add("skins", {"joints": [gltf.node("Bone", **place)]})}
            gltf.node(f"Ring {number}", mesh, **place,
                      extras={"lightmap_index": 0, "lightmap_scale_offset": [1 / 64, 1, (number + 0.4) / 16, 0],
                              **({"health": 1} if way == "kept" else {})})
        (folder / way).mkdir()
        gltf.optimized(folder / way, engine="three", lods=True, lightmaps=[str(folder / "light.png")],
                       instancing="always" if way == "instances" else "never")
    return json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, folder, "lods.play",
                          input=json.dumps({"folders": WAYS})).stdout)


@pytest.mark.parametrize("way", WAYS)
def test_far_meshes_are_simpler_from_the_first_frame_and_look_the_same(played, way):
    cases = played[way]["cases"]
    share = {name: case["triangles"] / case["full"] for name, case in cases.items()}
    assert share["far away"] == 0 or way == "skinned"  # a skin keeps its simplest level
    assert share["far away"] < share["a larger error"] < share["as loaded"] < share["a long lens"]
    assert share["a small viewport"] < share["as loaded"] == share["a giant level"] < 0.3
    assert 0 < share["orthographic"] < 0.3
    assert all(case["wrong"] < 0.005 for name, case in cases.items() if name != "a larger error")
    assert all(case["calls"] <= 2 * case["fullCalls"] and case["keepsCallback"] for case in cases.values())
    assert played[way]["allocation"] < 1
