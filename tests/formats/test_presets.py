"""A device preset goes with any engine and any level, and yields to what the user sets."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from gltf_levels import Gltf
from textured import add_wall, clouds, named, two_walls

from drawless.batch.arguments import Parser
from drawless.batch.job import run_job
from drawless.batch.planning import plan_jobs
from drawless.errors import UsageError
from drawless.settings import OPTIONS, read_settings
from drawless.settings.engines import ENGINES
from drawless.settings.presets import PRESETS

DEVICES = [name for name, preset in PRESETS.items() if preset.values]


@pytest.mark.parametrize("preset", DEVICES)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("formats", [(), *OPTIONS["format"].choices, ("fbx", "glb")])
def test_a_preset_sets_only_what_could_be_typed(preset, engine, formats):
    settings = read_settings({"preset": preset, "engine": engine, "format": formats})
    typed = read_settings({"engine": engine, "format": formats} | {
        name: getattr(settings, name) for name in settings.by_preset})
    assert settings.fit_textures and asdict(typed) == asdict(settings) | {"preset": "none", "by_preset": ()}


def test_each_engine_gets_what_it_can_use():
    three, godot, unity = (read_settings({"preset": "phone", "engine": name}) for name in ("three", "godot", "unity"))
    assert three.stream and three.impostors and three.compresses and three.find_start
    assert godot.impostors and godot.find_start and godot.texture_format == "webp" and not godot.stream
    assert unity.lods and unity.max_texture_memory and not (unity.impostors or unity.find_start or unity.max_download)


def test_with_no_engine_and_no_format_it_is_for_the_web():
    assert [read_settings({"preset": "phone", **more}).engine for more in ({}, {"format": "glb"}, {"engine": "none"})
            ] == ["three", "none", "none"]


def test_options_win_from_any_layer_and_take_what_needs_them_along():
    settings = read_settings({"lods": False, "max_download": 3}, {"preset": "phone"}, {"walk_from": "Spawn"})
    assert not (settings.lods or settings.impostors or settings.find_start) and settings.max_download == 3
    with pytest.raises(UsageError, match="Only a GLB for three"):
        read_settings({"preset": "phone", "engine": "godot", "stream": True})


def exported(folder, level, *flags):
    level.write(folder / "level.glb")
    arguments, values = Parser("drawless", "").read([str(folder / "level.glb"), "-o", str(folder / "out"), *flags])
    (job,) = plan_jobs(arguments.inputs, arguments.output, values)
    job.root.mkdir(exist_ok=True)
    return run_job(job)


def test_the_flag_and_the_settings_file_agree(tmp_path):
    flagged = exported(tmp_path, two_walls(), "--preset", "phone")
    (tmp_path / "drawless.toml").write_text('preset = "phone"\n')
    assert flagged.status == "done" and flagged.report["settings"] == exported(tmp_path, two_walls()).report["settings"]
    assert flagged.report["after"]["gzip_bytes"] < flagged.report["before"]["gzip_bytes"]
    assert not flagged.report["warnings"]
    assert not exported(tmp_path, two_walls(), "--preset", "none", "--format", "glb").report["settings"]["lods"]


@pytest.mark.parametrize(("name", "flags", "starts"), [
    ("PlayerStart.001", (), [[1, 0, 1]]), ("PlayerStart", ("--no-find-start",), None), ("PlayerStarter", (), None)])
def test_the_level_s_own_start_is_taken(tmp_path, name, flags, starts):
    level = Gltf()
    floor = np.float32([(-3, 0, -3), (-3, 0, 3), (3, 0, 3), (-3, 0, -3), (3, 0, 3), (3, 0, -3)])
    level.node("Floor", level.mesh({"attributes": {"POSITION": level.add_accessor(floor, bounded=True)}}))
    level.node(name, translation=[1, 1, 0])
    assert exported(tmp_path, level, "--preset", "phone", *flags).report.get("walk", {}).get("starts") == starts


def test_a_level_that_is_too_large_is_written_with_a_warning_and_keeps_some_detail(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS["phone"].values, "max_download", 0.1)
    level = Gltf()
    add_wall(level, 0, texture=named(level, "brick", clouds(1)))
    level.node("Notes", extras={"text": json.dumps(np.random.default_rng(0).random(20_000).tolist())})
    result = exported(tmp_path, level, "--preset", "phone")
    assert result.status == "done" and result.report["images"][0]["size"] == [256, 256]
    assert any(each.startswith("Too much for the phone preset: a download") for each in result.report["warnings"])
    assert exported(tmp_path, level, "--preset", "phone", "--max-download", "0.1").error.startswith("Over budget")
