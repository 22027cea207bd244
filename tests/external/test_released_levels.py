"""A level that release a7edf5a wrote still works once a later run has renewed the scripts in its folder.

released/make.py made the zip files. Never change them: people's games hold such levels.
"""

import hashlib
import json
import shutil
import sys
import zipfile

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot, run
from gltf_levels import Gltf

# By X. There is an eye in each hall. The rays go down onto a floor, a mound, a kept crate and the gap between halls.
ASKED = json.dumps({"eyes": [-12, 12], "rays": [-11, 6, -7.5, 0]})
HEIGHTS = [0, 0.5, 0.7, None]
# The sRGB colour of the floor before each eye, as the release's own scripts showed it in both engines.
FLOORS = [(150, 49, 49), (49, 49, 150)]
OLD_MARK = "This line is only in the released script."


def unpacked(engine, folder):
    with zipfile.ZipFile(EXTERNAL / "released" / f"a7edf5a_{engine}.zip") as archive:
        archive.extractall(folder)
    return folder


def mark_as_old(script):
    """Adds a comment under a valid checksum of that release. Else a script that never changed would not be renewed."""
    def checksum(text):
        return hashlib.sha256(text.rstrip().encode()).hexdigest()[:16]

    body, _, last = script.read_text("utf-8").rstrip().rpartition("\n")
    assert last.endswith(checksum(body))
    marked = f"{body}\n{last.split()[0]} {OLD_MARK}\n"
    script.write_text(f"{marked}\n{last.replace(checksum(body), checksum(marked))}\n", "utf-8")


def renew_scripts(engine, folder, inputs):
    """Exports another level into the folder, as a user would."""
    level = {path: path.read_bytes() for path in folder.glob("level.*") if path.is_file()}
    scripts = [path for path in folder.glob("drawless*") if path.suffix in (".gd", ".js")]
    for script in scripts:
        mark_as_old(script)
    other = Gltf()
    other.node("Quad", other.mesh())
    other.write(inputs / "other.glb")
    run(sys.executable, EXTERNAL.parents[1] / "scripts/batch.py", inputs / "other.glb", "-o", folder,
        "--engine", engine)
    assert scripts and [script.name for script in scripts if OLD_MARK in script.read_text("utf-8")] == []
    assert {path: path.read_bytes() for path in level} == level


def in_three(tool, node_modules, folder):
    return json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, folder,
                          "released.play", input=ASKED).stdout)


def in_godot(tool, project, home):
    printed = imported_by_godot(tool("godot"), project, home)(
        "--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 100, "--script",
        EXTERNAL / "godot/released.gd", "--", "levels/level.glb", ASKED, within=(tool("xvfb-run"), "-a"))
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


@pytest.fixture(scope="module")
def three(tool, node_modules, tmp_path_factory):
    folder = unpacked("three", tmp_path_factory.mktemp("three"))
    renew_scripts("three", folder, tmp_path_factory.mktemp("inputs"))
    return in_three(tool, node_modules, folder)


@pytest.fixture(scope="module")
def project(tool, tmp_path_factory):
    """A Godot project that imported the level with the released scripts, which were then renewed."""
    folder = tmp_path_factory.mktemp("godot")
    (folder / "project.godot").write_text("config_version=5\n")
    unpacked("godot", folder / "levels")
    imported_by_godot(tool("godot"), folder, tmp_path_factory.mktemp("home"))
    renew_scripts("godot", folder / "levels", tmp_path_factory.mktemp("inputs"))
    return folder


@pytest.fixture(scope="module")
def godot_as_imported(tool, project, tmp_path_factory):
    """Godot keeps the scene that the old import script built, and runs the new scripts on its nodes."""
    (scene,) = project.glob(".godot/imported/level.glb-*.scn")
    written = scene.stat().st_mtime_ns
    played = in_godot(tool, project, tmp_path_factory.mktemp("home"))
    assert scene.stat().st_mtime_ns == written
    return played


@pytest.fixture(scope="module")
def godot_imported_again(tool, project, tmp_path_factory):
    """In a fresh clone of the game, the new import script reads the old files."""
    clone = shutil.copytree(project, tmp_path_factory.mktemp("clone") / "game", ignore=shutil.ignore_patterns(".godot"))
    return in_godot(tool, clone, tmp_path_factory.mktemp("home"))


@pytest.fixture(params=["three", "godot_as_imported", "godot_imported_again"])
def played(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("engine", "table_version"), [("three", 2), ("godot", 1)])
def test_the_fixtures_hold_the_released_formats(tmp_path, engine, table_version):
    """Only three.js gets lightmaps on a curve, which is what version 2 of the table adds."""
    unpacked(engine, tmp_path)
    assert json.loads((tmp_path / "level.lightmaps.json").read_bytes())["version"] == table_version
    assert b'"version":1,' in (tmp_path / "level.visibility.bin").read_bytes()
    assert json.loads((tmp_path / "level.collision.json").read_bytes())["shapes"]
    assert b"DRAWLESS_lods" in (tmp_path / "level.glb").read_bytes()


def test_the_other_hall_is_culled(played):
    for view in played["views"]:
        assert 0.4 * view["all"] < view["culled"] < 0.6 * view["all"]


def test_far_meshes_are_simpler(played):
    for view in played["views"]:
        assert 0 < view["simplified"] < 0.6 * view["culled"]


def test_the_lightmap_gives_each_hall_its_light(played):
    assert np.abs(np.subtract([view["floor"] for view in played["views"]], FLOORS)).max() <= 8


def test_rays_hit_the_colliders(played):
    assert played["heights"] == pytest.approx(HEIGHTS, abs=0.01)


def test_three_draws_everything_if_the_visible_sets_are_not_the_levels(tool, node_modules, tmp_path_factory):
    folder = unpacked("three", tmp_path_factory.mktemp("three"))
    renew_scripts("three", folder, tmp_path_factory.mktemp("inputs"))
    sets = folder / "level.visibility.bin"
    sets.write_bytes(sets.read_bytes() + b"\0")
    assert all(view["culled"] == view["all"] for view in in_three(tool, node_modules, folder)["views"])
