"""A run leaves no file of an earlier one in force, and one that misses a budget reports the same figures."""

import pytest
from gltf_files import PNG
from gltf_levels import Gltf

from drawless.batch.job import run_job
from drawless.model.jobs import Job


@pytest.fixture
def run(tmp_path):
    level = Gltf()
    for x in range(3):
        level.node("Wall", level.mesh(), 3 * x, extras={"lightmap_index": x % 2})
    level.write(tmp_path / "level.glb")
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(PNG)
    return lambda **options: run_job(Job(tmp_path / "level.glb", tmp_path / "out/level", tmp_path / "out",
                                         ({"format": ["glb"], **options},))).report


def test_side_files_and_unchanged_textures_go(tmp_path, run):
    run(engine="godot", lightmaps=[str(tmp_path / f"{name}.png") for name in "ab"], collision="mesh")
    textures = tmp_path / "out/level.textures"
    (textures / "b.png").write_bytes(b"painted over")
    (textures / "mine.png").write_bytes(PNG)
    assert (textures / "a.png").exists() and (tmp_path / "out/level.collision.json").exists()
    assert "level.textures/a.png" not in run(engine="godot")["older_outputs"]
    assert sorted(path.name for path in textures.iterdir()) == ["b.png", "mine.png"]
    assert not (tmp_path / "out/level.collision.json").exists()


def test_a_users_own_file_with_a_side_files_name_stays(tmp_path, run):
    (tmp_path / "out").mkdir()
    (own := tmp_path / "out/level.collision.json").write_text('{"shapes": ["by hand"]}')
    run(engine="godot")
    assert own.exists()


def test_a_missed_budget_changes_no_figure_and_no_file(tmp_path, run):
    free = run(engine="three")
    model = (tmp_path / "out/level.glb").stat().st_mtime_ns
    missed = run(engine="three", max_view_triangles=1)
    assert missed["problems"] and (missed["before"], missed["after"]) == (free["before"], free["after"])
    assert (tmp_path / "out/level.glb").stat().st_mtime_ns == model
