import json
from dataclasses import replace

import first_release
import pytest

from drawless.batch.planning import plan_jobs
from drawless.errors import UsageError
from drawless.settings import read_settings

TEXT = 'format = "glb"\nmax-vertices = 500\nkeep = ["扉*"]\n[overrides."mobile"]\nmax_vertices = 100\n'


def settings_for(folder, content, scene="a.blend", saved=(), **flags):
    (folder / "drawless.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    [job] = plan_jobs([folder / scene], folder / "out", flags)
    return read_settings(dict(saved), *job.layers)


def test_flags_beat_overrides_which_beat_the_file_which_beats_the_scene(tmp_path):
    saved = {"max_vertices": 9, "sort": "none"}
    assert settings_for(tmp_path, TEXT, saved=saved).max_vertices == 500
    assert settings_for(tmp_path, TEXT, "mobile/a.blend", saved).max_vertices == 100
    settings = settings_for(tmp_path, TEXT, "mobile/a.blend", saved, max_vertices=65535)
    assert (settings.max_vertices, settings.sort, settings.formats) == (65535, "none", ("glb",))


def test_a_file_that_notepad_named_is_not_passed_over(tmp_path):
    (tmp_path / "drawless.toml.txt").write_text("max-vertices = 7")
    with pytest.raises(UsageError, match=r"Rename .*drawless\.toml\.txt to drawless\.toml"):
        plan_jobs([tmp_path / "a.blend"], tmp_path / "out", {})
    assert settings_for(tmp_path, TEXT).max_vertices == 500


def test_the_nearest_file_counts_unless_one_is_named(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "drawless.toml").write_text("max-vertices = 7")
    assert settings_for(tmp_path, TEXT, "inner/deep/a.blend").max_vertices == 7
    [job] = plan_jobs([tmp_path / "inner/a.blend"], tmp_path, {}, tmp_path / "drawless.toml")
    assert read_settings(*job.layers).max_vertices == 500


@pytest.mark.parametrize(("pattern", "matches"), [
    ("vr", True), ("vr/", True), ("*.blend", True), ("levels/*", True), ("./Levels/VR/*.BLEND", True),
    ("levels\\vr\\*", True), ("**/a [[]1].blend", True), ("a [1].blend", True), ("levels/**", True),
    ("vr/*", False), ("/vr", False), ("levels/*.blend", False), ("v", False), ("*.glb", False),
])
def test_patterns(tmp_path, pattern, matches):
    text = f"[overrides.'{pattern}']\nmerge-transparent = true"
    assert settings_for(tmp_path, text, "levels/vr/a [1].blend").merge_transparent == matches


@pytest.mark.parametrize("content", [
    TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n"), TEXT.rstrip(), TEXT.replace("500", '"500"'),
    TEXT.replace("500", "500.0"), TEXT.replace('"glb"', '[".GLB"]'), TEXT.replace('["扉*"]', "'扉*'"),
])
def test_other_ways_to_save_it_mean_the_same(tmp_path, content):
    assert settings_for(tmp_path, content) == read_settings({"format": "glb", "max_vertices": 500, "keep": "扉*"})


@pytest.mark.parametrize(("content", "message"), [
    ("max-vertexes = 5", "Did you mean 'max.vertices'"),
    ("[overrides.unused]\nfromat = 'glb'", "Did you mean 'format'"),
    ("device = 'phone'", "Did you mean 'preset'"),
    ("[override.mobile]\nformat = 'glb'", "Did you mean 'overrides'"),
    ("[drawless]\nformat = 'glb'", r"no section \[drawless\]"),
    ("[[overrides]]\npath = 'mobile'", "Start each override"),
    ("[overrides.a.blend]\nformat = 'glb'", "quoted pattern"),
    ("jobs = 4", "command line"),
    ("max-vertices = 20.000", "no separators"),
    ("max-triangles = '1,500,000'", "no separators"),
    ("cell-size = true", "expected a number"),
    ("max-vertices = 2", "at least 3"),
    ("\nformat =\xa0glb", r"line 2.*\\xa0glb"),
    (TEXT.encode("utf-16"), "Save it as UTF-8"),
    (TEXT.encode("shift_jis"), "Save it as UTF-8"),
])
def test_a_mistake_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=f"drawless.toml.*{message}"):
        settings_for(tmp_path, content)


@pytest.mark.parametrize("header", ["", '[overrides."*.blend"]\n'])
def test_every_key_of_the_first_release_is_still_read(tmp_path, header):
    """One file cannot have both a camera and a viewpoint."""
    lines = [f"{name.replace('_', '-')} = {json.dumps(value)}" for name, value in first_release.SETTINGS.items()]
    read = [settings_for(tmp_path, header + "\n".join(line for line in lines if not line.startswith(other)))
            for other in ("camera", "viewpoint")]
    first_release.assert_all_read(replace(read[0], camera=read[1].camera))
