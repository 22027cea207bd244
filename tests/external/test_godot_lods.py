"""Levels of detail in a real Godot: of a batch, a multimesh, a mesh with a morph and a skinned one."""

import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot
from gltf_levels import Gltf
from halls import add_hero, hill
from PIL import Image

SIDE, SCALE, PIXELS = 24, 8, 2
HEIGHTS = (6, 20, 60, 200)
TOP = 0.4 * SCALE
DEPTHS = {"Batch_001": 0, "Batch_002": 1, "Dough": 2, "Hero": 3}  # layers that lie close would stay in full
PER_RADIAN = 128 / np.tan(np.radians(75 / 2))


@pytest.fixture(scope="module")
def receding(tool, tmp_path_factory):
    """The report's chains, the triangles that Godot draws of each mesh from each height, and the pictures' folder."""
    level, project = Gltf(), tmp_path_factory.mktemp("lods")
    (project / "project.godot").write_text("config_version=5\n")
    moss, large = level.material("Moss", (0.1, 0.8, 0.1)), {"scale": [SCALE] * 3}
    level.node("Hill", level.mesh(hill(level, SIDE + 1, moss)), **large)
    swelling = {"POSITION": level.add_accessor(np.full(((SIDE + 3)**2, 3), (0, -0.01, 0), np.float32), bounded=True)}
    level.node("Dough", level.mesh(hill(level, SIDE + 2, moss) | {"targets": [swelling]}), **large,
               translation=[0, -DEPTHS["Dough"], 0])
    mound = level.mesh(hill(level, SIDE, moss))
    for number in range(2):
        level.node(f"Mound{number}", mound, translation=[SCALE * (number - 0.5), -DEPTHS["Batch_002"], 0], **large)
    add_hero(level, SIDE + 3, moss, translation=[0, -DEPTHS["Hero"], 0], **large)
    report = level.optimized(project, engine="godot", lods=True, lod_error=PIXELS, divide="never").report
    godot = imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))
    printed = godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 100, "--script",
                    EXTERNAL / "godot/recede.gd", "--", project, "out/level.glb", *HEIGHTS,
                    within=(tool("xvfb-run"), "-a"))
    drawn = json.loads(printed.partition("ANSWER ")[2].splitlines()[0])
    return {each["name"]: each for each in report["lods"]}, drawn, project


def test_each_mesh_shows_the_last_level_within_the_error(receding):
    chains, drawn, _ = receding
    assert len(drawn) == 4
    for name, counts in drawn.items():
        chain = chains[name.removesuffix("_Instances")]
        distances = np.subtract(HEIGHTS, TOP - DEPTHS[chain["name"]])
        levels = np.searchsorted(chain["errors"], PIXELS * distances / PER_RADIAN, "right") - 1
        assert counts == np.take(chain["triangles"], levels).tolist(), name  # Godot counts one instance
        assert counts[-1] < chain["triangles"][0] / 4


def test_they_look_like_the_full_meshes(receding):
    _, drawn, folder = receding
    for name in drawn:
        for height in HEIGHTS[:2]:
            full, simple = (np.asarray(Image.open(folder / f"{name} {height} {on}.png"), int)[..., 1] for on in (0, 1))
            assert (np.abs(full - simple) > 32).sum() < 0.02 * (full != full[0, 0]).sum(), (name, height)
