"""The exported GLB in three.js under Chromium."""

import base64
import io
import json
import shutil

import numpy as np
import pytest
from engine_runs import EXTERNAL, EYE_HEIGHT, FLOORS, floor_colours, optimize, report, run, sources
from PIL import Image

HELPER = "/files/drawless.js"
LEVELS = {
    "source": {"url": "/files/source.glb"},
    "plain": {"url": "/files/level.glb"},
    "helped": {"url": "/files/level.glb", "helper": HELPER},
    "roofed": {"url": "/files/roofed.glb", "helper": HELPER},
    "roofed with shadows": {"url": "/files/roofed.glb", "helper": HELPER, "shadows": True},
    "helped with shadows": {"url": "/files/level.glb", "helper": HELPER, "shadows": True},
    "live lights": {"url": "/files/level.glb", "helper": HELPER, "options": {"liveLights": True}},
    "one lamp": {"url": "/files/level.glb", "helper": HELPER, "lamps": 1},
    "many lamps": {"url": "/files/level.glb", "helper": HELPER, "lamps": 9},
    "glass": {"url": "/files/glass.glb"},
    "helped glass": {"url": "/files/glass.glb", "helper": HELPER},
    "ghost": {"url": "/files/ghost.glb"},
    "helped ghost": {"url": "/files/ghost.glb", "helper": HELPER},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("three"), sources(tmp_path_factory)
    optimize(made / "level.blend", made / "roofed.blend", "-o", folder, "--engine", "three")
    optimize(made / "glass.blend", made / "ghost.blend", "-o", folder, "--engine", "three", "--merge-transparent")
    shutil.copy(made / "source.glb", folder)
    return folder


@pytest.fixture(scope="module")
def seen(folder, tool, node_modules):
    request = {"levels": [level | {"size": (256, 256)} for level in LEVELS.values()],
               "view": {"eye": (0, EYE_HEIGHT, 1e-3), "target": (0, 0, 0)}}
    answer = run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, folder, "look",
                 input=json.dumps(request)).stdout
    levels = dict(zip(LEVELS, json.loads(answer)))
    for name, level in levels.items():
        level["picture"] = Image.open(io.BytesIO(base64.b64decode(level["picture"])))
        level["picture"].save(folder / f"{name}.png")
    return levels


def differing(seen, one, other):
    """For each pixel."""
    return np.abs(np.asarray(seen[one]["picture"], int) - np.asarray(seen[other]["picture"], int)).max(axis=2) > 8


def test_the_picture_matches_the_sources(seen):
    assert (np.asarray(seen["source"]["picture"])[..., :3].max(axis=2) > 30).mean() > 0.2
    assert differing(seen, "source", "plain").mean() < 0.002  # edges that run through the centres of pixels
    above_the_floors = slice(0, 90)  # the hill, and the wedge on its own layer
    assert not differing(seen, "plain", "helped")[above_the_floors].any()


def test_three_draws_what_the_report_says(folder, seen):
    after = report(folder / "level.glb")["after"]
    assert seen["helped"]["calls"] == after["draw_calls"] + 1  # three.js draws the pane's back faces apart
    assert seen["helped"]["triangles"] == after["triangles"] + 12


def test_a_kept_two_sided_blended_mesh_is_drawn_as_without_the_script(seen):
    assert not differing(seen, "glass", "helped glass")[:, :128].any()
    assert (seen["glass"]["calls"], seen["helped glass"]["calls"]) == (4, 3)  # the batch of its material takes one


def test_the_script_hides_a_node_that_is_switched_off(seen):
    assert differing(seen, "glass", "ghost").any() and not differing(seen, "helped glass", "helped ghost").any()


def test_lightmaps_light_batches_and_kept_meshes(seen):
    baked = floor_colours(seen["helped"]["picture"])
    assert np.abs(baked - list(FLOORS.values())).max() <= 8
    assert (floor_colours(seen["live lights"]["picture"]).sum(axis=1) > baked.sum(axis=1) + 50).all()


def test_a_few_lamps_put_highlights_on_lightmaps_and_many_are_skipped(seen):
    baked, few, many = (floor_colours(seen[name]["picture"]) for name in ("helped", "one lamp", "many lamps"))
    assert (few > baked).any() and (many == baked).all()
    assert differing(seen, "helped", "many lamps").any()  # they still light what has no lightmap


def test_layers_and_shadow_modes(folder, seen):
    names = {source: batch["name"] for batch in report(folder / "level.glb")["batches"] for source in batch["sources"]}

    def key(source):
        return {(mesh["layers"], mesh["castShadow"], mesh["receiveShadow"], mesh["renderOrder"])
                for mesh in seen["helped"]["meshes"] if mesh["name"] == names.get(source, source)}

    assert key("Hill") == {(1, True, True, 0)}
    assert key("Wedge") == {(1 << 2, True, True, 3)}
    assert key("Unshaded") == {(1, False, False, 0)}
    assert key("Door") == {(1 << 3, False, True, 0)}


def test_a_shadows_only_batch_casts_a_shadow_and_is_not_drawn(seen):
    assert not differing(seen, "helped", "roofed").any()
    assert seen["roofed"]["calls"] == seen["helped"]["calls"]
    assert differing(seen, "helped with shadows", "roofed with shadows").mean() > 0.005
