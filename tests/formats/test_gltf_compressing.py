"""A compressed GLB is within the stated errors of the exact one."""

import json

import numpy as np
import pytest
from gltf_files import POINTS, UVS
from gltf_levels import Gltf

from drawless.errors import DrawlessError, UsageError
from drawless.formats.gltf import finishing, precision
from drawless.formats.gltf.document import MESHOPT_EXTENSION, Document
from drawless.settings import read_settings

ODD = POINTS * np.float32(0.30017) + np.float32(0.01234)


def stored(out):
    data = out.path.read_bytes()
    return json.loads(data[20:20 + int.from_bytes(data[12:16], "little")])


@pytest.fixture
def level():
    level = Gltf()
    for x in (0.1234, 0.1234 + 0.60034):
        mesh = level.mesh(level.primitive(POSITION=ODD, TEXCOORD_0=UVS * 0.777))
        level.node("Wall", mesh, x, extras={"layer": int(x * 2)})
    return level


@pytest.mark.parametrize(("options", "is_compressed"), [
    ({"engine": "three"}, True), ({"compress": "meshopt"}, True), ({}, False), ({"engine": "godot"}, False),
    ({"engine": "three", "compress": "none"}, False)])
def test_who_gets_a_compressed_file(level, tmp_path, options, is_compressed):
    out = level.optimized(tmp_path, verify=True, **options)
    assert (MESHOPT_EXTENSION in stored(out).get("extensionsRequired", ())) == is_compressed
    assert not list(out.path.parent.glob(".drawless*"))


def test_godot_is_refused():
    with pytest.raises(UsageError, match="Godot cannot read"):
        read_settings({"engine": "godot"}, {"compress": "meshopt"})


def test_batches_that_touched_still_touch(level, tmp_path):
    out = level.optimized(tmp_path, engine="three")
    left, right = sorted((out.corners(name, "POSITION")[:, 0] for name in ("Batch_001", "Batch_002")), key=min)
    assert left.max() == right.min() == pytest.approx(0.1234 + ODD[:, 0].max(), abs=0.0005)


@pytest.mark.parametrize("scale", [0.01, 1, 300])
def test_a_kept_node_keeps_its_transform_and_its_sides(level, tmp_path, scale):
    level.node("Door", level.mesh(level.primitive(POSITION=ODD)), 0.3333, scale=[scale] * 3)
    out = level.optimized(tmp_path, engine="three", keep=["Door"], verify=True)
    door = out.named("nodes", "Door")
    assert (door["translation"], door["scale"]) == ([0.3333, 0, 0], [scale] * 3)
    points = out.document.floats(out.primitives("Door")[0]["attributes"]["POSITION"])
    assert 0 < np.linalg.norm(points - ODD, axis=1).max() * scale < 0.001
    assert points[:, 0].min() <= ODD[:, 0].min() + 1e-5 / scale and points[:, 0].max() >= ODD[:, 0].max() - 1e-5 / scale


def test_instances_skins_morphs_clips_and_lines_pass_verification(level, tmp_path):
    random = np.random.default_rng(1)
    turns = random.normal(size=(9, 4))
    level.node("Trees", level.mesh(level.primitive(POSITION=ODD * 40)), extensions=level.instances(
        TRANSLATION=random.normal(size=(9, 3)) * 900, ROTATION=turns / np.linalg.norm(turns, axis=1, keepdims=True),
        SCALE=random.uniform(0.1, 5, (9, 3))))
    skinned = level.primitive(POSITION=ODD, WEIGHTS_0=[(1, 0, 0, 0)] * 4, COLOR_0=random.random((4, 3)))
    skinned["attributes"]["JOINTS_0"] = level.add_accessor(np.zeros((4, 4), np.uint8))
    skinned["targets"] = [{"POSITION": level.add_accessor(ODD / 7, bounded=True)}]
    level.node("Hero", level.mesh(skinned), skin=level.add("skins", {"joints": [bone := level.node("Bone")]}))
    level.clip({"node": bone, "path": "translation"}, [0, 0.7], [(0, 0, 0), (0.123, 0, 0)])
    level.node("Wire", level.mesh(level.primitive(TEXCOORD_0=UVS * -33.3) | {"mode": 1}))
    out = level.optimized(tmp_path, engine="three", keep=["Trees", "Wire"], verify=True)
    assert all(MESHOPT_EXTENSION in view["extensions"] for view in stored(out)["bufferViews"])


def test_what_an_unknown_extension_may_point_at_stays(level, tmp_path):
    primitive = level.primitive(POSITION=ODD)
    index = primitive["attributes"]["POSITION"]
    level.node("Odd", level.mesh(primitive), extensions={"ACME_shape": {"points": index}})
    out = level.optimized(tmp_path, engine="three", verify=True)
    assert np.array_equal(Document.of_glb(out.path.read_bytes()).array(index), ODD)


def test_verification_sees_too_coarse_a_grid(level, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "WORLD_STEP", 0.1)
    monkeypatch.setattr(precision, "FEWEST_STEPS", 2)
    with pytest.raises(AssertionError, match="compression changed Batch_001"):
        level.optimized(tmp_path, engine="three", verify=True)


def test_without_the_library_only_auto_goes_on(level, tmp_path, monkeypatch):
    def lacking(name):
        raise DrawlessError("offline")

    monkeypatch.setattr(finishing, "library", lacking)
    out = level.optimized(tmp_path, engine="three")
    assert "extensionsRequired" not in stored(out) and "not compressed" in out.report["warnings"][0]
    with pytest.raises(AssertionError, match="Cannot compress"):
        level.optimized(tmp_path, compress="meshopt")
