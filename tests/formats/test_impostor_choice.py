"""Which shapes get an impostor, what it costs, and the mipmaps of a KTX2 cutout."""

from contextlib import closing

import pytest
from gltf_levels import Gltf, optimized
from halls import hill
from plants import frond, grove

from drawless.core.texture.basis import Basis
from drawless.errors import UsageError
from drawless.settings import read_settings

WEB = {"engine": "three", "lods": True, "impostors": True}


def atlas_bytes(report):
    return sum(each["gpu_bytes"] for each in report["images"] if each["materials"] == ["Impostors"])


@pytest.mark.parametrize(("options", "words"), [
    ({"engine": "unity"}, "Set engine to godot or three"), ({"format": ["fbx"]}, "format to glb"),
    ({"lods": False}, "Turn lods on")])
def test_settings_that_cannot_have_impostors_are_refused(options, words):
    with pytest.raises(UsageError, match=words):
        read_settings(WEB | options)


def test_the_atlas_keeps_to_the_budget_and_a_later_run_drops_it(tmp_path):
    first = grove().optimized(tmp_path, **WEB, max_texture_memory=4, verify=True)
    assert 0 < atlas_bytes(first.report) <= 1e6 and atlas_bytes(first.report) < first.report["after"]["texture_bytes"]
    assert b"impostors/colours.webp" in first.path.read_bytes()
    assert b"WEBP" not in optimized(first.path, engine="three").path.read_bytes()


@pytest.mark.parametrize(("level", "words"), [
    ({"count": 2}, "none has enough distant instances"), ({"emissiveFactor": [1, 0, 0]}, "the material Frond glows")])
def test_a_shape_that_gains_nothing_or_would_look_wrong_gets_none(tmp_path, level, words):
    report = grove(**level).optimized(tmp_path, **WEB).report
    assert not atlas_bytes(report) and any(words in each for each in report["warnings"])


def test_the_pieces_of_a_kit_get_none(tmp_path):
    level = Gltf()
    tile = level.mesh(hill(level, 12, level.material("Stone")))
    for number in range(400):
        level.node(f"Tile {number}", tile, translation=[number % 20 * 20, 0, number // 20 * 20])
    report = level.optimized(tmp_path, **WEB, lod_error=0.2).report
    assert not atlas_bytes(report) and any("would leave gaps" in each for each in report["warnings"])


def test_each_level_of_a_ktx2_cutout_covers_what_the_image_covers(tmp_path):
    document = grove(1).optimized(tmp_path, engine="three", texture_format="ktx2").document
    with closing(Basis()) as basis:
        levels = basis.decode(document.views[document.json["images"][0]["bufferView"]], 32)
    assert [len(level) for level in levels] == [128, 64, 32, 16, 8, 4, 2, 1]
    assert [(level[..., 3] >= 128).mean() for level in levels[:5]] == pytest.approx(
        [(frond()[..., 3] > 0).mean()] * 5, abs=0.15)
