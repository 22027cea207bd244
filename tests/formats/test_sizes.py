"""The report's bytes agree with the files."""

import gzip

import numpy as np
import pytest
from detailed import primitive_of, ring
from gltf_levels import Gltf

from drawless.pages.summary import summary


def forest(copies, vertices):
    level, random = Gltf(), np.random.default_rng(1)
    points = random.integers(0, 99, (vertices, 3)).astype(np.float32)
    mesh = level.mesh({"attributes": {"POSITION": level.add_accessor(points, bounded=True)}})
    for number in range(copies):
        level.node("Tree", mesh, 100 * number)
    return level


def test_a_shared_mesh_counts_once_and_scripts_not_at_all(tmp_path):
    out = forest(3, 30).optimized(tmp_path, engine="three", instancing="never")
    for side, path in (("before", tmp_path / "level.glb"), ("after", out.path)):
        data = path.read_bytes()
        assert out.report[side]["disk_bytes"] == len(data)
        assert out.report[side]["gzip_bytes"] == len(gzip.compress(data, 6))
    assert (out.report["before"]["gpu_bytes"], out.report["after"]["gpu_bytes"]) == (30 * 12, 90 * 14)
    assert "Download" in summary(out.report) and "~" not in summary(out.report)


@pytest.mark.parametrize("instancing", ["never", "always"])
def test_growth_is_told_with_its_remedy_and_large_files_are_sampled(tmp_path, instancing):
    out = forest(60, 3000).optimized(tmp_path, instancing=instancing)
    text = summary(out.report)
    assert ("Set instancing to always" in text) == ("estimated" in text) == (instancing == "never")
    assert out.report["after"]["gzip_bytes"] == pytest.approx(len(gzip.compress(out.path.read_bytes(), 6)), rel=0.15)


def test_compression_is_advised_with_its_least_gain(tmp_path):
    level = Gltf()
    level.node("Ring", level.mesh(primitive_of(level, ring(170))))
    (advice,) = level.optimized(tmp_path).report["advice"]
    assert (advice["settings"], advice["figure"]) == ({"compress": "meshopt"}, "gzip_bytes")
    followed = level.optimized(tmp_path, **advice["settings"]).report
    assert followed["advice"] == [] and followed["after"]["gzip_bytes"] <= advice["at_most"]
