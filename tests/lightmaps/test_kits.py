"""Bakes of levels that repeat pieces with fine relief, and their small images for three.js."""

import json
import math

import bpy
import numpy as np
import pytest
from builders import add, cube, export, light, mesh, optimize, quad
from lightmapped import light_reader, table
from solids import CUBE

from drawless.blender.materials.lightmap_images import IMAGES, import_lightmaps
from drawless.errors import DrawlessError
from drawless.export import exporting
from drawless.formats.gltf.reader import GltfInput, GltfReader
from drawless.model.progress import completed
from drawless.outputs import Outputs
from drawless.settings import read_settings

BAKE = {"bake_lightmaps": True, "lightmap_samples": 8, "lightmap_density": 4, "engine": "three"}
PLAIN = BAKE | {"instancing": "never", "compress": "none"}


@pytest.fixture(autouse=True)
def lamp():
    bpy.context.scene.world = None
    light(at=(4, 2, 2)).data.energy = 400


def planks():
    """Eight, with grooves between them and no undersides. Their tops fill 4 by 4 metres at a height of 0."""
    points, faces = np.array(CUBE[0]) * (4, 0.48, 0.05) + (2, 0.25, -0.025), np.array(CUBE[1])
    faces = faces[points[faces, 2].max(axis=1) == 0]
    return mesh((np.vstack([points + np.array([0, row / 2, 0]) for row in range(8)]).tolist(),
                 np.vstack([faces + row * len(points) for row in range(8)]).tolist()))


def test_light_runs_smoothly_over_planks_and_into_their_grooves(tmp_path):
    shape = planks()
    for x in (0, 4):
        add(f"Floor {x}", shape, (x, 0, 0))
    result = export(tmp_path, **PLAIN)
    read = light_reader(result)
    for x in (0.5, 3.99, 4.01, 6):
        for y in (0.48, 0.52, 1.98, 2.02, 3.3):
            assert read((x, y, 0))[0] == pytest.approx(200 / math.pi**2 / math.hypot(x - 4, y - 2, 2)**3, rel=0.08)
    assert read((2, 1.49, -0.02), (0, 1, 0)) == pytest.approx(read((2, 1.48, 0)), rel=0.02)
    assert result.report["baked_lightmaps"][0]["used"] > 0.4 and not result.report["warnings"]


def test_copies_stay_instances_whatever_their_turn_and_size(scene):
    shape = planks()
    for number, size in enumerate([1, 1, 1, 0.7, 1.6, 1, 5]):
        add(f"Floor {number}", shape.copy(), (10 * number, 0, 0), scale=(size, size, 1)).rotation_euler.z = number
    [batch] = optimize(scene, read_settings(BAKE | {"instancing": "always"})).level.batches
    copies = batch.instances
    assert len(copies.placements) == 7
    low, high = copies.tiles[:, 2:], copies.tiles[:, 2:] + copies.tiles[:, :2]
    assert ((low[:, None] < high) & (high[:, None] > low)).all(axis=2).sum() == 7  # each meets only itself
    assert copies.tiles[:, 0].max() > 4 * copies.tiles[:, 0].min()


def test_the_rim_of_a_slab_has_its_own_light(tmp_path):
    cube("Shelf", (7, 2, 1), scale=(2, 2, 0.05))
    read = light_reader(export(tmp_path, **PLAIN))
    assert read((6, 2, 1), (-1, 0, 0))[0] == pytest.approx(200 / math.pi**2 / 5**1.5, rel=0.08)
    assert read((8, 2, 1), (1, 0, 0))[0] < 0.01 and read((6.01, 2, 0.975), (0, 0, -1))[0] < 0.01


def test_charts_without_padding_do_not_bleed(tmp_path):
    for number in range(4):
        cube(f"Box {number}", (2.5 + number * 1.1, 2, 0))
    read = light_reader(export(tmp_path, **PLAIN))
    for x, y in np.ndindex(2, 2):
        assert read((3.1 + x, 1.5 + y, 0.5))[0] > 1 and read((3.1 + x, 1.5 + y, -0.5), (0, 0, -1))[0] < 0.01


def test_the_small_image_keeps_bright_light_and_dark_shades_and_is_read_again(tmp_path, scene):
    quad("Floor", (0, 0, 1.8), scale=(8, 4, 1))
    result = export(tmp_path, **PLAIN | {"lightmap_density": 16})
    [entry], read = table(result)["lightmaps"], light_reader(result)
    assert table(result)["version"] == 2 and entry["image"] == "level.textures/lightmap_0.webp"
    assert read((4, 2, 1.8))[0] > 200
    assert read((0.5, 2, 1.8))[0] == pytest.approx(20 / math.pi**2 / math.hypot(3.5, 0.2)**3, rel=0.05)

    import_lightmaps(result.path("lightmaps.json"), scene)
    assert max(scene[IMAGES]["0"].pixels) == pytest.approx(entry["curve"]["peak"], rel=0.002)

    def again(engine):
        with Outputs(tmp_path / engine) as outputs:
            settings = read_settings({"engine": engine})
            completed(exporting(GltfReader(GltfInput(result.path("glb"), settings), settings), settings, outputs))
            return json.loads(outputs.staged(outputs.path(".lightmaps.json")).read_text())

    assert again("three")["lightmaps"][0]["curve"] == entry["curve"]
    with pytest.raises(DrawlessError, match=r"baked for three\.js"):
        again("godot")
