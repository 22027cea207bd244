"""A plain export is ready for Godot's own bake. The bake itself needs Vulkan and the editor's button, so is not run."""

import json
import shutil

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot
from gltf_files import POINTS, UVS
from gltf_levels import Gltf

TEXEL = 0.05


def yard():
    """Tiles that become instances, two walls that merge, a floor with its own lightmap layer, and a door."""
    level = Gltf()
    tile = level.mesh(level.primitive(level.material("Tile", (1, 0, 0))))
    for x in range(40):
        level.node(f"Tile{x}", tile, 2 * x, scale=[1 if x % 2 else -1, 1, 1])
    for size in (2, 3):
        level.node("Wall", level.mesh(level.primitive(POSITION=POINTS * size)), translation=[0, 0, size])
    level.node("Floor", level.mesh(level.primitive(POSITION=POINTS * 20, TEXCOORD_1=UVS)), extras={"layer": 1})
    door = level.node("Door", level.mesh(), -5)
    level.clip({"node": door, "path": "translation"}, [0, 1], [[-5, 0, 0], [-5, 2, 0]])
    return level


@pytest.fixture(scope="module")
def imported(tool, tmp_path_factory):
    """The level with Light Baking set to Static Lightmaps, and with the usual Static."""
    project = tmp_path_factory.mktemp("baking")
    (project / "project.godot").write_text("config_version=5\n")
    level = yard().optimized(project, engine="godot", instancing="always").path
    (project / "level.glb").unlink()
    settings = level.with_suffix(".glb.import").read_text() + f"meshes/lightmap_texel_size={TEXEL}\n"
    shutil.copy(level, level.with_stem("usual"))
    level.with_name("usual.glb.import").write_text(settings)
    level.with_suffix(".glb.import").write_text(settings + "meshes/light_baking=2\n")
    godot = imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))
    printed = godot("--headless", "--quit-after", 30, "--script", EXTERNAL / "godot/unwrapped.gd", "--",
                    "out/level.glb", "out/usual.glb")
    found = json.loads(printed.partition("ANSWER ")[2].splitlines()[0])
    return found["out/level.glb"], found["out/usual.glb"]


def texel_size(mesh):
    (a, b, c), (u, v, w) = (np.reshape(values, (len(values) // 3, 3, -1)).swapaxes(0, 1) for values in (
        mesh["corners"], np.pad(np.multiply(mesh["uvs"], mesh["size"]), ((0, 0), (0, 1)))))
    return np.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1) / np.linalg.norm(np.cross(v - u, w - u), axis=1))


def test_every_triangle_gets_texels_of_its_own(imported):
    baked, usual = imported
    assert usual["multimeshes"] > baked["multimeshes"] == 0
    assert len(baked["meshes"]) == len(usual["meshes"]) + usual["multimeshes"]
    assert sum(len(mesh["corners"]) for mesh in baked["meshes"]) == 44 * 6
    for mesh in baked["meshes"]:
        assert texel_size(mesh) == pytest.approx(TEXEL, rel=0.2), mesh["name"]
        centres = np.reshape(mesh["uvs"], (-1, 3, 2)).mean(axis=1)
        assert len(np.unique(np.rint(centres * mesh["size"]), axis=0)) == len(centres)


def test_batches_keep_their_triangle_order_and_the_door_is_not_baked(imported):
    baked, usual = ({mesh["name"]: mesh for mesh in level["meshes"]} for level in imported)
    for name in usual.keys() - {"Door"}:
        assert np.allclose(baked[name]["corners"], usual[name]["corners"], atol=1e-4)
    assert [name for name, mesh in baked.items() if not mesh["is_static"]] == ["Door"]


def test_the_artists_own_lightmap_layer_gets_a_size(imported):
    (floor,) = (mesh for mesh in imported[1]["meshes"] if mesh["uvs"])
    assert texel_size(floor) == pytest.approx(TEXEL, rel=0.02)
