"""A level of repeated tiles, each under a lamp, in real engines: its light, its multimeshes and its colliders."""

import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot, run
from gltf_files import POINTS
from gltf_levels import Gltf
from PIL import Image

LIGHTS = "KHR_lights_punctual"
TILES = 20
FLAT = [-0.5**0.5, 0, 0, 0.5**0.5]
CASES = {"merged": {"collision": "mesh"}, "instanced": {"collision": "mesh", "instancing": "always", "verify": True}}


def hall():
    """Tiles 2 m apart along X, around the origin. Every third is mirrored, and one is stretched and raised."""
    level = Gltf()
    tile = level.mesh(level.primitive(level.material("Stone"), POSITION=np.sign(POINTS - POINTS.mean(axis=0)) / 2))
    level.json["extensions"] = {LIGHTS: {"lights": [{"type": "point", "intensity": 1, "range": 1}]}}
    for number in range(TILES):
        x = 2 * number - TILES
        level.node(f"Tile{number}-col", tile, rotation=FLAT, translation=[x, 0.1 * (number == 1), 0],
                   scale=[-1 if number % 3 == 0 else 1, 1.5 if number == 1 else 1, 1],
                   extras={"cast_shadows": False, "receive_shadows": False, "layer": 2})
        level.node(f"Torch{number}", translation=[x, 0.5, 0], extensions={LIGHTS: {"light": 0}})
    return level


@pytest.fixture(scope="module")
def godot(tool, tmp_path_factory):
    project = tmp_path_factory.mktemp("kits")
    (project / "project.godot").write_text("config_version=5\n")
    for name, options in CASES.items():
        (project / name).mkdir()
        assert not [each for each in hall().optimized(project / name, engine="godot", **options).kept if "Tile" in each]
    return imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))


def play(godot, name, *balls):
    printed = godot("--headless", "--fixed-fps", 60, "--quit-after", 600, "--script", EXTERNAL / "godot/play.gd", "--",
                    f"{name}/out/level.glb", *balls)
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


@pytest.mark.parametrize("name", CASES)
def test_every_torch_burns_as_in_the_plain_file(godot, tool, tmp_path, name):
    def picture(path):
        godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 30, "--script",
              EXTERNAL / "godot/photograph.gd", "--", path, tmp_path / "above.png", 22, 90,
              within=(tool("xvfb-run"), "-a"))
        return np.asarray(Image.open(tmp_path / "above.png").convert("L"), int)

    plain, found = picture(f"{name}/level.glb"), picture(f"{name}/out/level.glb")
    assert (np.diff((plain[128] > 128).astype(int)) == 1).sum() == TILES
    assert np.abs(plain - found).max() <= 8


def test_balls_rest_on_the_tiles_and_fall_between_them(godot):
    played = play(godot, "merged", -20, -18, -16, 18, 1)
    assert np.allclose(played["heights"][:4], [0.25, 0.35, 0.25, 0.25], atol=0.03) and played["heights"][4] < -5
    assert played["shapes"] == 3  # plain, mirrored and stretched


def test_instances_become_multimeshes_with_their_key(godot):
    found = play(godot, "instanced")["multimeshes"]
    assert sum(each["count"] for each in found) >= TILES - 4 and len(found) <= 6
    assert {(each["layers"], each["cast_shadow"]) for each in found} == {(1 << 2, 0)}


def test_three_reaches_the_same_triangles(tool, node_modules, tmp_path):
    folder = hall().optimized(tmp_path, engine="three", collision="mesh").path.parent
    (folder / "node_modules").symlink_to(node_modules)
    (folder / "package.json").write_text('{"type": "module"}')
    heights = json.loads(run(tool("node"), EXTERNAL / "three/colliders.mjs", folder, -20, -18, 1).stdout)
    assert heights == [pytest.approx(0, abs=1e-4), pytest.approx(0.1, abs=1e-4), None]
