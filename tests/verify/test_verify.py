"""Faults are put in at two places: into the level before export, and into the files alone."""

import json
from dataclasses import replace
from math import radians
from types import SimpleNamespace

import bpy
import gltf_files
import numpy as np
import pytest
from builders import (
    ENGINE_FORMATS,
    FORMATS,
    add,
    animate,
    camera,
    coloured_by,
    cube,
    image,
    material,
    mesh,
    paint,
    quad,
    textured,
)
from mathutils import Matrix
from solids import CUBE, QUAD
from verifying import in_every_batch, verified

from drawless.batch.job import run_job
from drawless.batch.planning import plan_jobs
from drawless.blender.loading import load
from drawless.core.mesh.streams import NORMAL, POSITION, uv_stream
from drawless.steps.measure import measure


@pytest.fixture
def boxes():
    """The pebble is inside a box, where no view sees it."""
    cube("Red", (0, 0, 0), material("Red", (0.8, 0.05, 0.05)), scale=(2, 2, 2))
    cube("Blue", (3, 0, 0), textured(image(pixels=np.tile([0.1, 0.2, 0.9, 1], (4, 4, 1))), "Blue"), scale=(2, 2, 2))
    cube("Pebble", (0.1, 0.2, 0.3), bpy.data.materials["Red"], scale=(0.1, 0.1, 0.1))


def smallest(geometry, count):
    a, b, c = geometry.positions[geometry.triangles].transpose(1, 0, 2)
    return np.isin(np.arange(len(a)), np.argsort(np.linalg.norm(np.cross(b - a, c - a), axis=1))[:count])


def without(geometry, gone):
    return replace(geometry, triangles=geometry.triangles[~gone], materials=geometry.materials[~gone])


def one_hidden_triangle_flipped(geometry):
    chosen = smallest(geometry, 1)[:, None]
    return replace(geometry, triangles=np.where(chosen, geometry.triangles[:, ::-1], geometry.triangles))


def one_hidden_triangle_replaced(geometry):
    """The count stays right, since a flipped copy of another triangle takes its place."""
    lost, copied = np.flatnonzero(smallest(geometry, 2))
    triangles = geometry.triangles.copy()
    triangles[lost] = triangles[copied, ::-1]
    return replace(geometry, triangles=triangles)


def normals_flipped(geometry):
    return geometry.with_stream(NORMAL, -geometry.normals)


def materials_swapped(geometry):
    return replace(geometry, materials=geometry.materials.min() + geometry.materials.max() - geometry.materials)


def pebble_missing(geometry):
    return without(geometry, smallest(geometry, 12))


def stretched(geometry):
    return geometry.with_stream(POSITION, geometry.positions * np.float32(1.2))


def uvs_shifted(geometry):
    return geometry.with_stream(uv_stream(0), geometry.uvs[0] + np.float32(0.25))


@pytest.mark.parametrize(("change", "message"), [
    (one_hidden_triangle_flipped, "1 triangle with flipped winding"),
    (normals_flipped, "36 triangles with other normals"),
    (materials_swapped, "36 triangles with another material"),
    (pebble_missing, "24 triangles, not 36"),
    (stretched, "of the pixels differ"),
    (uvs_shifted, "12 triangles with other UVs"),
])
def test_a_fault_in_the_files_is_found_in_every_format(boxes, tmp_path, change, message):
    faults = verified(tmp_path, in_files=change)
    assert faults.pop("scene") == ""
    assert {name: message in text for name, text in faults.items()} == dict.fromkeys(FORMATS, True), faults


@pytest.mark.parametrize(("change", "message"), [
    (one_hidden_triangle_flipped, "1 triangle with flipped winding, the first in Batch_001"),
    (one_hidden_triangle_replaced, "1 triangle with flipped winding"),
    (materials_swapped, "of the pixels differ"),
    (pebble_missing, "24 triangles, not 36"),
])
def test_a_fault_of_the_pipeline_is_found_against_the_source(boxes, tmp_path, change, message):
    assert message in verified(tmp_path, ["obj"], in_level=in_every_batch(change))["scene"]


@pytest.mark.parametrize(("cap", "message"), [(72, ""), (71, "Batch_001 has 72 GPU vertices, and the cap is 71")])
def test_the_cap_is_counted_in_each_file(boxes, tmp_path, cap, message):
    faults = verified(tmp_path, written=lambda outputs, settings: replace(settings, max_vertices=cap))
    assert faults == {"scene": ""} | dict.fromkeys(FORMATS, message)


def test_a_lost_texture_and_a_cut_file_are_found(boxes, tmp_path):
    def damage(outputs, settings):
        for path in outputs.paths:
            if path.suffix in (".png", ".glb"):
                outputs.staged(path).write_bytes(outputs.staged(path).read_bytes()[:20])

    faults = verified(tmp_path, ENGINE_FORMATS, written=damage)
    assert "texture" in faults["fbx"] and "texture" in faults["obj"]
    assert "cut short" in faults["glb"]


def test_what_formats_lose_and_renderers_toss_up_is_no_fault(boxes, tmp_path, scene):
    camera(at=(1, -6, 1), rotation=(radians(90), 0, 0))
    cube("Procedural", (-3, 0, 0), coloured_by("ShaderNodeTexNoise", name="Noise #1"))
    add("Painted", paint(mesh(CUBE, [coloured_by("ShaderNodeVertexColor", name="Red.001")]), (0, 1, 0, 1)), (0, 0, 2))
    cube("Mirrored", (3, 0, 2), material("Glass", alpha=0.3), scale=(-1, 2, 1))
    cube("No material", (-3, 0, 2))
    for number in range(4):
        quad(f"Coincident {number}", (-4, -4, -1), material(f"Floor {number}", (number / 4, 0.5, 0)), scale=(8, 8, 1))
    add("Sliver", mesh(([(0, 0, 3), (1, 0, 3), (2, 0, 3)], [(0, 1, 2)])))
    add("Bent", mesh(([(0, 0, 0), (3, 0, 2), (3, 3, 0), (0, 3, 2)], QUAD[1])), (-2, 1, 3))
    add("Half smooth", mesh(), (1, -3, 2), scale=(2, 2, 2)).data.polygons.foreach_set("use_smooth", [True, False] * 3)
    add("Doubled", mesh((QUAD[0], QUAD[1] * 2)), (0, 2, 3))
    cube("UCX_Red", scale=(4, 4, 4)).hide_render = True
    cube("Unseen", (1, -3, 0)).visible_camera = False
    smoothed = cube("Smoother in renders", (5, -2, 1)).modifiers.new("Smooth", "SUBSURF")
    smoothed.levels, smoothed.render_levels = 0, 3
    animate(cube("Lift", (-2, -2, 0)))
    scene.frame_set(12)
    scene.unit_settings.scale_length = 0.01
    scene.render.use_border, scene.render.border_max_x = True, 0.1
    assert verified(tmp_path) == dict.fromkeys(("scene", *FORMATS), "")


def test_a_scene_with_nothing_to_show_passes(tmp_path):
    camera()
    assert verified(tmp_path) == {"scene": ""}


@pytest.mark.parametrize(("eye_x", "passes"), [(0, True), (3, False)])
def test_with_a_region_only_its_views_count(boxes, tmp_path, eye_x, passes):
    def cull_the_blue_box(level):
        level = in_every_batch(lambda geometry: without(geometry, geometry.materials == geometry.materials[
            geometry.positions[geometry.triangles[:, 0], 0].argmax()]))(level)
        looking_down = np.array(Matrix.Translation((eye_x, 0, 3)))
        region = SimpleNamespace(sample_views=lambda count, seed: [(looking_down, radians(50))])
        return replace(level, scene=replace(level.scene, region=region)).reporting({"culling": {}})

    faults = verified(tmp_path, ["glb"], in_level=cull_the_blue_box)
    assert (not any(faults.values())) == passes, faults


def test_a_failed_scene_leaves_its_report_and_pictures_but_no_model(boxes, tmp_path, monkeypatch):
    def faulty(*arguments):
        return in_every_batch(materials_swapped)(measure(*arguments))

    monkeypatch.setattr("drawless.pipeline.measure", faulty)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "boxes.blend"))
    result = run_job(*plan_jobs([tmp_path / "boxes.blend"], tmp_path / "out", {"verify": True}))
    assert result.status == "failed"
    assert "pixels differ" in result.error
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["boxes.report.html", "boxes.report.json"]
    assert json.loads((tmp_path / "out/boxes.report.json").read_text())["verify"][0]["different_pixels"] > 0.5
    assert (tmp_path / "out/boxes.report.html").read_text().count("<img") == 3


@pytest.mark.parametrize(("places", "keep"), [([0], []), ([0, 1.5], ["Mball*"])])
def test_metaballs_reach_the_file_and_raise_no_alarm(boxes, tmp_path, places, keep):
    for x in places:
        bpy.ops.object.metaball_add(location=(x, -4, 0))
        bpy.context.object.data.materials.append(bpy.data.materials["Red"])
    assert verified(tmp_path, ["glb"], keep=keep) == {"scene": "", "glb": ""}


def test_no_false_alarm_on_the_street(root, tmp_path):
    load(root / "sample_scenes/street.blend")
    assert verified(tmp_path, ["fbx"], max_vertices=3000) == {"scene": "", "fbx": ""}


@pytest.mark.parametrize(("name", "extension"), [
    ("godot_truck_town/truck_town.glb", "fbx"), ("webxr_sound_room/sound.blend", "obj"),
    ("yofrankie_ratpack/minilevel_ratpack.blend", "glb")])
def test_no_false_alarm_on_real_levels(shared, tmp_path, name, extension):
    load(shared / "scenes" / name)
    assert verified(tmp_path, [extension]) == {"scene": "", extension: ""}


@pytest.mark.parametrize("options", [{"materials": "atlas"}, {"cull_box": [-1, -9, 0, 1, -8, 1]}, {"format": FORMATS}])
def test_what_the_gltf_importer_loses_fails_no_right_output(tmp_path, options):
    document = gltf_files.quad()
    places, colours = (document.add_accessor(np.eye(3, dtype=np.float32) * size, None) for size in (3, 1))
    document.json["nodes"][0]["extensions"] = {
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places, "_COLOR_0": colours}}}
    source = gltf_files.save(tmp_path / "tinted.glb", *gltf_files.parts(document))
    result = run_job(*plan_jobs([source], tmp_path / "out", {"verify": True, "format": ["glb"], **options}))
    assert result.status == "done", result.error
    assert {"the merged scene", "tinted.glb"} <= {each["subject"] for each in result.report["verify"]}
