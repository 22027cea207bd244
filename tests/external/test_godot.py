"""The exported files in a real Godot, imported by its editor with no set-up."""

import json
import shutil

import exported
import numpy as np
import pytest
from engine_runs import (
    EXTERNAL,
    EYE_HEIGHT,
    FIELD_OF_VIEW,
    FLOORS,
    floor_colours,
    imported_by_godot,
    optimize,
    report,
    sources,
)
from PIL import Image

OFF, ON, SHADOWS_ONLY = 0, 1, 3
SCRIPT = ("--quit-after", 30, "--script")  # one that fails would else run for ever
both_formats = pytest.mark.parametrize("path", ["levels/town/roofed.glb", "levels/town/roofed.fbx"])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The level lies in a subfolder of the output folder. plain.glb is a copy that the import script does not see."""
    folder, inputs = tmp_path_factory.mktemp("godot"), tmp_path_factory.mktemp("inputs")
    shutil.copytree(sources(tmp_path_factory), inputs / "town", dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("level.*", "source.*", "glass.*", "ghost.*"))
    optimize(inputs, "-o", folder / "levels", "--engine", "godot", "--format", "glb,fbx", "--sort", "exact",
             "--merge-property", "*")
    shutil.copy(folder / "levels/town/roofed.glb", folder / "plain.glb")
    (folder / "project.godot").write_text("config_version=5\n")
    return folder


@pytest.fixture(scope="module")
def godot(project, tool, tmp_path_factory):
    return imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def imported(godot):
    printed = godot("--headless", *SCRIPT, EXTERNAL / "godot/inspect.gd", "--",
                    "levels/town/roofed.glb", "levels/town/roofed.fbx", "plain.glb")
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


def mesh(level, name):
    return next(each for each in level["meshes"] if each["name"] == name)


def by_triangle(corners):
    """Godot's triangles run clockwise."""
    return np.reshape(corners, (len(corners) // 3, 3, -1))[:, [0, 2, 1]]


def same_triangles(found, expected):
    """In the same order and winding, from any first corner."""
    return found.shape == expected.shape and any(
        np.allclose(np.roll(found, turn, axis=1), expected, atol=1e-4) for turn in range(3))


def batch_of(project, source):
    return next(batch["name"] for batch in report(project / "levels/town/roofed.glb")["batches"]
                if source in batch["sources"])


@both_formats
def test_batches_keep_their_triangle_order_and_lightmap_uvs(project, imported, path):
    batches = exported.read(project / path).batches
    assert len(batches) >= 6
    for batch in batches:
        found = mesh(imported[path], batch.name)
        assert same_triangles(by_triangle(found["corners"]), batch.positions), batch.name
        assert [each.get("name", "") for each in found["materials"]] == list(dict.fromkeys(batch.materials))
    floors = mesh(imported[path], batch_of(project, "Red Floor"))
    x, y, _ = np.transpose(floors["corners"])
    assert np.allclose(floors["lightmap_uvs"], np.transpose([(x + 3) / 2, y / 2]), atol=1e-4)


def test_without_the_script_godot_changes_the_order(project, imported):
    hill = exported.read(project / "plain.glb").mesh(batch_of(project, "Hill"))
    found = by_triangle(mesh(imported["plain.glb"], hill.name)["corners"])
    assert not np.allclose(found.mean(axis=1), hill.centroids, atol=0.01)


@both_formats
def test_size_and_orientation(project, imported, path):
    corners = mesh(imported[path], batch_of(project, "Wedge"))["corners"]
    assert np.allclose(np.unique(np.round(corners, 3), axis=0),
                       [(0.5, 1.5, 0), (2.2, 1.7, 1), (2.5, 1.5, 0), (2.5, 2.5, 0)])


@both_formats
def test_the_door_moves(imported, path):
    assert np.allclose(imported[path]["door"], [(0.5, -1.5, 0), (0.5, -0.5, 2)], atol=0.02)


@both_formats
def test_names_make_colliders(imported, path):
    boxes = sorted([*np.min(faces, axis=0), *np.max(faces, axis=0)] for faces in imported[path]["colliders"])
    assert np.allclose(boxes, [(-1, 29.5, -0.5, 1, 30.5, 0.5), (0, 0, 0, 1, 1, 0)], atol=1e-3)


def test_layers_and_shadow_modes(project, imported):
    level = imported["levels/town/roofed.glb"]

    def key(name):
        found = mesh(level, name)
        return found["layers"], found["cast_shadow"], all(each.get("shaded", True) for each in found["materials"])

    assert key(batch_of(project, "Hill")) == (1, ON, True)
    assert key(batch_of(project, "Wedge")) == (1 << 2, ON, True)
    assert key(batch_of(project, "Unshaded")) == (1, OFF, False)
    assert key(batch_of(project, "Hidden Roof")) == (1, SHADOWS_ONLY, True)
    assert key("Door") == (1 << 3, OFF, True)
    assert level["lights"] == [pytest.approx(1)]


def test_lightmaps_light_batches_and_kept_meshes(godot, tool, tmp_path):
    godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", *SCRIPT, EXTERNAL / "godot/photograph.gd", "--",
          "levels/town/roofed.glb", tmp_path / "above.png", EYE_HEIGHT, FIELD_OF_VIEW, within=(tool("xvfb-run"), "-a"))
    assert np.abs(floor_colours(Image.open(tmp_path / "above.png")) - list(FLOORS.values())).max() <= 8
