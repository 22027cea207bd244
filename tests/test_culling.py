"""Culling, from a scene to a file. In most tests the region is at the origin and a wall stands at y = 4."""

import math

import bpy
import numpy as np
import pytest
from builders import (
    add,
    analyze,
    animate,
    camera,
    collection,
    cube,
    export,
    feed,
    image,
    light,
    material,
    mesh,
    optimize,
    principled,
)
from solids import CUBE

from drawless.errors import DrawlessError
from drawless.settings import read_settings

BOX = (-0.5, -0.5, -0.5, 0.5, 0.5, 0.5)
COARSE = 0.4  # a gap that is quick
AHEAD = (math.pi / 2, 0, 0)  # a camera that looks along +Y


def one_sided():
    made = material("One-sided")
    made.use_backface_culling = True
    return made


def wall(name="Wall", at=(0, 4, 0), scale=(12, 0.4, 12), paint=None, **options):
    return cube(name, at, paint or one_sided(), scale=scale, **options)


def prop(name="Prop", at=(0, 8, 0), **options):
    return cube(name, at, material(), **options)


def drawn(**options):
    """The names of the merged objects that the camera still draws some of."""
    options = {"cull_gap": COARSE, **({} if "cull_region" in options else {"cull_box": BOX}), **options}
    return {name for batch in analyze(**options).report["batches"] if not batch["key"].get("shadows_only")
            for name in batch["sources"]}


def region_of(**options):
    level = optimize(bpy.context.scene, read_settings({"cull_gap": COARSE, **options}))
    level.discard()
    return level.level.scene.region


def test_the_file_has_only_the_front_of_the_wall(tmp_path):
    wall(), prop()
    result = export(tmp_path, "glb", "fbx", "obj", cull_box=BOX, cull_gap=COARSE)
    for extension in ("glb", "fbx", "obj"):
        assert result.read(extension).all("positions")[:, :, 1] == pytest.approx(np.full((2, 3), 3.8), abs=1e-4)
    assert result.report["culling"].items() >= {"triangles": 24, "removed": 22, "drawn": 2}.items()
    assert (result.report["before"]["draw_calls"], result.report["after"]["draw_calls"]) == (2, 1)


def test_with_no_region_nothing_is_culled():
    wall(), prop()
    report = analyze().report
    assert report["after"]["triangles"] == 24 and "culling" not in report


@pytest.mark.parametrize(("paint", "remaining"), [(one_sided, 1), (material, 2), (lambda: None, 2)])
def test_only_one_sided_faces_go_for_facing_away(paint, remaining):
    points = [(x, y, z) for y in (3, -3) for x, z in ((0, 0), (1, 0), (0, 1))]
    add("Sheet", mesh((points, [(0, 1, 2), (3, 4, 5)]), [paint()]))
    assert analyze(cull_box=BOX, cull_gap=COARSE).report["after"]["triangles"] == remaining


@pytest.mark.parametrize(("paint", "hides"), [(one_sided, False), (material, True), (lambda: None, False)])
def test_a_back_hides_only_if_every_engine_draws_it(paint, hides):
    add("Sheet", mesh(([(-6, 4, -6), (-6, 4, 6), (6, 4, 6), (6, 4, -6)], [(0, 1, 2, 3)]), [paint()]))
    prop()
    assert ("Prop" not in drawn()) == hides


@pytest.mark.parametrize(("width", "gap"), [(0.005, 0.1), (0.16, COARSE)])
def test_what_shows_through_a_narrow_gap_stays(width, gap):
    for side in (-1, 1):
        wall(at=(side * (10 + width / 2), 4, 0), scale=(20, 0.02, 20))
    prop("Seen from the edge", (1.9, 20, 0), scale=(0.05,) * 3), prop("Hidden", (16, 20, 0))
    assert drawn(cull_gap=gap) == {"Wall", "Wall.001", "Seen from the edge"}


def test_a_speck_far_away_stays():
    wall(at=(0, -4, 0)), prop(at=(300, 900, 40), scale=(0.01,) * 3)
    assert "Prop" in drawn()


def leaves():
    made = material("Leaves")
    cut = feed(principled(made).inputs["Alpha"], "ShaderNodeMath", operation="ROUND")
    feed(cut.inputs[0], "ShaderNodeTexImage", "Alpha", image=image())
    return made


def glass():
    made = material("Glass")
    principled(made).inputs["Transmission Weight"].default_value = 1
    return made


SEE_THROUGH = {
    "pane": lambda: wall(paint=material(alpha=0.4)),
    "leaves": lambda: wall(paint=leaves()),
    "glass": lambda: wall(paint=glass()),
    "moving": lambda: animate(wall()),
    "kept": lambda: wall(drawless_keep=True),
    "other layer": lambda: wall(layer=5),
    "not rendered": lambda: setattr(wall(), "hide_render", True),
    "unseen by the camera": lambda: setattr(wall(), "visible_camera", False),
    "shadow catcher": lambda: setattr(wall(), "is_shadow_catcher", True),
    "shadows only": lambda: wall(shadows_only=True),
}


@pytest.mark.parametrize("kind", SEE_THROUGH)
def test_what_hides_nothing(kind):
    SEE_THROUGH[kind](), prop()
    assert "Prop" in drawn(merge_transparent=True)


@pytest.mark.parametrize(("of_wall", "of_prop", "apart", "stays"), [
    (0, 5, False, False), (0, 5, True, True), (5, 5, False, False), (0, 0, True, False), (5, 6, False, True)])
def test_a_layer_hides_itself_and_layer_0_hides_all(of_wall, of_prop, apart, stays):
    wall(layer=of_wall), prop(layer=of_prop)
    assert ("Prop" in drawn(cull_layers_apart=apart)) == stays


def test_kept_objects_stay_whole(tmp_path):
    wall(), prop(drawless_keep=True)
    assert len(export(tmp_path, cull_box=BOX, cull_gap=COARSE).read("glb").mesh("Prop").positions) == 12


def test_a_wall_behind_the_camera_still_casts_its_shadow(tmp_path):
    camera(at=(0, 0, 1), rotation=AHEAD), light(kind="SUN", rotation=(1.2, 0, 0))
    wall("Floor", (0, 0, -0.1), (40, 40, 0.2)), wall(at=(0, -2, 3), scale=(6, 0.4, 6))
    result = export(tmp_path, "glb", "fbx", "blend", cull_region="Camera", cull_gap=COARSE)
    for extension in ("glb", "fbx", "blend"):
        batches = result.read(extension).batches
        (shadows,) = (batch for batch in batches if batch.properties.get("shadows_only"))
        assert (np.abs(shadows.centroids[:, 1] + 2) < 0.21).sum() == 12
        assert sum(len(batch.positions) for batch in batches) == 24
    caster = bpy.data.objects[shadows.name]
    assert caster.visible_shadow and not caster.visible_camera


@pytest.mark.parametrize(("properties", "lamp", "options", "casts"), [
    ({}, True, {}, True), ({"lightmap_index": 0}, True, {}, False), ({"cast_shadows": False}, True, {}, False),
    ({}, False, {}, False), ({}, True, {"cull_shadows": True}, False)])
def test_when_hidden_triangles_cast_shadows(properties, lamp, options, casts):
    wall(lightmap_index=0), prop(**properties)
    light().data.use_shadow = lamp
    assert analyze(cull_box=BOX, cull_gap=COARSE, **options).report["culling"]["shadows_only"] == 12 * casts


def test_shadow_batches_keep_to_their_cells():
    wall(lightmap_index=0), prop("Near"), prop("Far", (0, 30, 0)), light()
    assert analyze(cull_box=BOX, cull_gap=COARSE, cell_size=10).merged == [["Far"], ["Near"], ["Wall"]]


def test_regions_add_up():
    wall(), prop()
    add("Behind", at=(0, 12, 0))
    assert "Prop" in drawn(cull_region="Behind", cull_box=BOX)
    assert "Prop" in drawn(cull_box=(0, 12, 0, 1, 11, 1, *BOX))


def test_an_empty_is_as_large_as_it_is_drawn():
    wall(), prop()
    empty = add("Region", scale=(1, 0.1, 0.1))
    assert "Prop" not in drawn(cull_region="Region")
    empty.empty_display_size = 16
    assert "Prop" in drawn(cull_region="Region")
    empty.rotation_euler.z, empty.location.y, empty.empty_display_type = math.pi / 2, -14, "SPHERE"
    assert "Prop" not in drawn(cull_region="Region")


@pytest.mark.parametrize("state", ["plain", "moving", "disabled", "excluded"])
def test_a_mesh_region_is_neither_drawn_nor_hides(state, tmp_path):
    wall(at=(20, 4, 0)), prop(at=(20, 8, 0)), prop("Outside", (20, -8, 0))
    region = cube("Region", (20, 0, 0), material(), into=collection("Helpers"))
    if state == "moving":
        animate(region, (0.2, 0, 0), (1, 3))
    region.hide_viewport = state == "disabled"
    bpy.context.view_layer.layer_collection.children["Helpers"].exclude = state == "excluded"
    result = export(tmp_path, cull_region="Region", cull_gap=COARSE)
    assert result.merged == [["Outside", "Wall"]] and "Region is a camera region" in result.report["warnings"][0]
    assert (np.abs(result.read("glb").all("centroids")[:, 1]) > 3).all()
    assert region.hide_viewport == (state == "disabled") and len(region.users_collection) == 1


def test_a_mesh_region_is_its_volume_and_not_its_bounds():
    """Two booths on either side of a closed room."""
    cube("Room", material=material(), scale=(4, 4, 4)), prop(at=(0, 0, 0))
    points = [(x + side, y, z) for side in (-4, 4) for x, y, z in CUBE[0]]
    add("Region", mesh((points, CUBE[1] + [tuple(point + 8 for point in face) for face in CUBE[1]])))
    assert drawn(cull_region="Region") == {"Room"}


def test_a_moving_region_is_swept():
    wall(), prop()
    animate(add("Region", parent=add("Lift")).parent, (0, 0, 20))
    assert "Prop" in drawn(cull_region="Region")


def test_the_part_of_a_region_inside_a_wall_sees_nothing():
    wall(scale=(20, 2, 20)), prop(), prop("In front", (0, -3, 0))
    box = (-0.5, 2, -0.5, 0.5, 4.5, 0.5)
    assert drawn(cull_box=box) == {"Wall", "In front"}
    region = region_of(cull_box=box)
    assert len(np.unique(region.eyes(6), axis=0)) == 6 and (region.eyes(6)[:, 1] < 3).all()
    for matrix, _ in region.sample_views(20, 0):
        assert 2 <= matrix[1, 3] < 3 and np.linalg.det(matrix) == pytest.approx(1)


def test_from_inside_a_one_sided_hull_the_outside_is_seen():
    cube("Hull", material=one_sided(), scale=(5, 5, 5)), prop()
    assert drawn() == {"Prop"}


@pytest.mark.parametrize("box", [BOX, (-3, -3, -3, 3, 3, 3), (1, 1, 1, 1, 1, 1)])
def test_a_closed_room_hides_everything_outside(box):
    cube("Room", material=material(), scale=(6, 6, 6)), prop(), prop("Inside", (2, 2, 2))
    assert drawn(cull_box=box) == {"Room", "Inside"}


def test_a_camera_covers_other_aspect_ratios():
    camera(at=(0, 0, 0), rotation=AHEAD).data.lens = 36  # sees 5 m to each side at 10 m, and 2.8 m up
    for name, at in {"Wide": (6.5, 10, 0), "Tall": (0, 10, 4.8), "Aside": (9, 10, 0), "Behind": (0, -10, 0)}.items():
        prop(name, at, scale=(0.1,) * 3)
    assert drawn(cull_region="Camera") == {"Wide", "Tall"}


def test_a_camera_covers_its_whole_animation():
    eye = camera(at=(0, 0, 0), rotation=AHEAD)
    bpy.context.scene.frame_end = 10
    animate(eye, (30, 0, 0), (20, 22))
    bpy.context.scene.frame_set(5)
    prop("Between frames", (7, 3, 0)), prop("At the end", (30, 3, 0)), prop("Behind", (15, -5, 0))
    assert drawn(cull_region="Camera") == {"Between frames", "At the end"}
    assert bpy.context.scene.frame_current == 5


def test_a_camera_covers_its_zoom():
    lens = camera(at=(0, 0, 0), rotation=AHEAD).data
    for frame, length in ((5, 12), (1, 100)):
        lens.lens = length
        lens.keyframe_insert("lens", frame=frame)
    prop(at=(12, 10, 0)), prop("Behind", (0, -10, 0))
    assert drawn(cull_region="Camera") == {"Prop"}


def test_an_orthographic_camera_sees_a_shaft():
    lens = camera(at=(0, 0, 0), rotation=AHEAD).data
    lens.type, lens.ortho_scale = "ORTHO", 10
    prop("Near", (4, 1, 0)), prop("Aside", (12, 90, 0))
    assert drawn(cull_region="Camera") == {"Near"}


def test_what_the_near_plane_cuts_away_hides_nothing():
    camera(at=(0, 0, 0), rotation=AHEAD).data.clip_start = 5
    wall(), prop()
    assert "Prop" in drawn(cull_region="Camera")


@pytest.mark.parametrize(("name", "message"), [
    ("Regoin", "Did you mean 'Region'"), ("Lamp", "type light"), ("Bare", "no faces")])
def test_a_wrong_region_is_named(name, message):
    wall(), add("Region"), light(), add("Bare", mesh(([], []), uvs=()))
    with pytest.raises(DrawlessError, match=message):
        drawn(cull_region=name)


def test_a_region_that_sees_nothing_is_reported():
    camera(rotation=AHEAD), prop(at=(0, -20, 0))
    assert "Nothing can be seen" in analyze(cull_region="Camera").report["warnings"][0]
