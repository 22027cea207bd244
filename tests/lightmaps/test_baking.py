"""Bakes of scenes whose light can be worked out by hand. A sun of strength pi gives 1 to a surface that faces it."""

import math

import bpy
import numpy as np
import pytest
from builders import (
    add,
    animate,
    camera,
    cube,
    export,
    image,
    instance,
    light,
    material,
    mesh,
    optimize,
    paint,
    prefab,
    principled,
    quad,
    textured,
)
from lightmapped import light_reader, lit_quad, rectangles, table
from solids import CUBE

from drawless.blender.result.baked_light import show_baked_light, shows_baked_light
from drawless.blender.result.building import build_scene
from drawless.blender.run import optimizing
from drawless.settings import read_settings
from drawless.steps import bake

QUICK = {"bake_lightmaps": True, "lightmap_samples": 4, "lightmap_density": 8}
LIT, DARK = pytest.approx([1, 1, 1], abs=0.08), pytest.approx([0, 0, 0], abs=0.08)


@pytest.fixture
def sun():
    bpy.context.scene.world = None
    item = light("Sun", kind="SUN")
    item.data.energy, item.data.angle = math.pi, 0
    return item


def black():
    made = material("Black", (0, 0, 0))
    principled(made).inputs["Specular IOR Level"].default_value = 0
    return made


def floor(length=4):
    return quad("Floor", (-1, -1, 0), scale=(length, 2, 1))


def inventory():
    return {name: sorted(block.name for block in getattr(bpy.data, name))
            for name in ("objects", "meshes", "materials", "images", "scenes", "collections", "node_groups")}


def test_what_stands_still_casts_a_shadow_and_nothing_else_does(tmp_path, sun):
    floor(16)
    cube("Merged", (0, 0, 2), black())
    cube("Kept-col", (2, 0, 2), black())
    cube("Member-col", (0, 0, 2), black(), into=(kit := prefab("Kit")))
    animate(cube("Fan", (2, 0, 2), black(), into=kit))
    instance("Prefab", kit, (4, 0, 0))
    animate(cube("Moving", (8, 0, 2), black()))
    cube("Shadowless", (10, 0, 2), black(), cast_shadows=False)
    cube("Hidden", (12, 0, 2), black()).hide_render = True
    read = light_reader(export(tmp_path, **QUICK))
    assert [round(read((x, 0, 0))[0]) for x in range(0, 16, 2)] == [0, 0, 0, 1, 1, 1, 1, 1]
    assert read((10, 0, 2.5)) == LIT


@pytest.mark.parametrize("extension", ["glb", "fbx"])
def test_any_material_and_any_thin_or_mirrored_shape_takes_the_light(tmp_path, sun, extension):
    metal = material("Metal")
    principled(metal).inputs["Metallic"].default_value = 1
    for number, surface in enumerate([metal, material("Red", (1, 0, 0)), black(), None]):
        cube(f"Cube {number}", (2 * number, 0, 0), surface, scale=(-1, 1, 1))
    add("Bent Wire", mesh(([(0, 0, 0), (2, 0, 0), (2, 2, 0), (1.99, 2, 0), (1.99, 0.01, 0), (0, 0.01, 0)], [range(6)]),
                          uvs=()), (0, 3, 0))
    result = export(tmp_path, extension, **QUICK)
    read = light_reader(result, extension)
    assert all(read((x + 0.49, 0.49, 0.5)) == LIT and read((x, 0, -0.5), (0, 0, -1)) == DARK for x in (0, 2, 4, 6))
    assert read((0.7, 3.005, 0)) == LIT and read((1.995, 4.3, 0)) == LIT
    assert table(result)["lightmaps"][0]["color_space"] == "linear" and not result.report["warnings"]


def test_light_is_not_clamped_and_bounces_with_the_materials_colour(tmp_path, sun):
    sun.data.energy *= 5
    quad("Floor", (-20, -20, 0), material("Red", (1, 0, 0)), scale=(40, 40, 1))
    cube("Lamp Shade", (0, 0, 3), scale=(0.2, 0.2, 0.2))
    read = light_reader(export(tmp_path, **QUICK | {"lightmap_density": 1, "lightmap_samples": 16}))
    assert read((10, 10, 0)) == pytest.approx([5, 5, 5], rel=0.02)
    red, green, _ = read((0, 0, 2.9), (0, 0, -1))
    assert red > 4 and green < 0.6


def test_neighbours_meet_without_a_seam_even_across_lightmaps(tmp_path):
    bpy.context.scene.world = None
    for number in range(2):
        quad(f"Floor {number}", (4 * number, 0, 0), scale=(4, 4, 1))
    light(at=(3, 2, 1)).data.energy = 100
    result = export(tmp_path, **QUICK | {"lightmap_size": 64})
    read = light_reader(result)
    assert len(table(result)["lightmaps"]) == 2
    for y in (1, 2, 3.3):
        assert read((3.9999, y, 0)) == pytest.approx(read((4.0001, y, 0)), rel=0.01)
    assert read((4.0001, 2, 0))[0] == pytest.approx(100 / (4 * math.pi**2) / 2**1.5, rel=0.05)


@pytest.mark.parametrize("lift", [-0.1, 0.005])
def test_no_dark_rim_where_an_object_stands(tmp_path, sun, lift):
    floor()
    cube("Crate", (0.03, 0, 0.5 + lift), black())
    read = light_reader(export(tmp_path, **QUICK | {"lightmap_samples": 16}))
    assert np.mean([read((0.54, y, 0))[0] for y in np.linspace(-0.4, 0.4, 9)]) > 0.93


def test_a_small_ball_keeps_its_shading_in_a_noisy_bake(tmp_path):
    """Cycles finds the glowing disc only by chance. It gives a face a quarter of the upward part of its normal."""
    bpy.context.scene.world = None
    glow = black()
    principled(glow).inputs["Emission Color"].default_value = (1, 1, 1, 1)
    principled(glow).inputs["Emission Strength"].default_value = 1
    glow.cycles.emission_sampling = "NONE"
    bpy.ops.mesh.primitive_circle_add(radius=20 / math.sqrt(3), fill_type="NGON", location=(0, 0, 20),
                                      rotation=(math.pi, 0, 0))
    bpy.context.object.data.materials.append(glow)
    bpy.context.object.modifiers.new("Weld", "WELD")
    bpy.context.object["drawless_keep"] = True
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=12, radius=0.5, rotation=(0.3, 0.2, 0))
    bpy.ops.object.shade_smooth()
    bpy.context.object.data.materials.append(black())
    result = export(tmp_path, **QUICK | {"lightmap_samples": 8, "lightmap_density": 12})
    [ball], read = (each for each in result.read("glb").meshes if each.name != "Circle"), light_reader(result)
    lights, ups = np.array([read(*face)[0] for face in zip(ball.centroids, ball.face_normals)]), ball.face_normals[:, 2]
    upper, lower = (ups > 0.4) & (ups < 0.7), (ups < -0.2) & (ups > -0.6)
    assert lights[upper].mean() == pytest.approx(ups[upper].mean() / 4, rel=0.12)
    assert lights[lower].mean() < 0.006 and np.std((lights - ups / 4)[ups > 0.5]) < 0.018


def test_a_baked_area_light_is_not_called_lost_but_its_motion_is(tmp_path):
    floor()
    light("Panel", (0, 0, 1), kind="AREA")
    animate(light("Swinging", (2, 0, 1), kind="AREA"))
    assert export(tmp_path, **QUICK).report["warnings"] == [
        "Not in GLB: the motion of the baked area light of Swinging."]


def test_culled_faces_still_cast_their_shadow(tmp_path, sun):
    floor()
    cube("Roof", (0, 0, 2), black())
    quad("Ceiling", (-4, -4, 1), black(), scale=(8, 8, 1), cast_shadows=False)
    result = export(tmp_path, **QUICK, cull_box=(0, 0, 0.3, 0.1, 0.1, 0.4))
    assert result.report["culling"]["removed"] == 12
    read = light_reader(result)
    assert read((0, 0, 0)) == DARK and read((2, 0, 0)) == LIT


def test_tiles_stay_and_kept_objects_with_a_layer_are_baked(tmp_path, sun):
    image("Old", np.zeros((64, 32, 4)))
    lit_quad("Tiled", lightmap_index=0, lightmap_scale_offset=(0.4, 0.4, 0.05, 0.05))
    animate(lit_quad("Door", (0, 0, 1), black(), lightmap_index=0, lightmap_scale_offset=(0.4, 0.4, 0.55, 0.55)))
    kept = lit_quad("Ledge-col", (10, 0, 0), lightmap_index=-1)
    cube("Roof", (10, 0.5, 2), black(), scale=(1, 2, 1))
    result = export(tmp_path, **QUICK, lightmaps=["Old"])
    read, meshes = light_reader(result), {each.name: each for each in result.read("glb").meshes}
    assert np.allclose(rectangles([meshes["Batch_001"]]), [[0.05, 0.05, 0.45, 0.45]])
    assert table(result)["lightmaps"][0]["size"] == [32, 64]
    assert read((0.5, 0.5, 0)) == LIT and read((0.5, 0.5, 1)) == LIT
    assert read((10.2, 0.5, 0)) == DARK and read((10.8, 0.5, 0)) == LIT
    listed = table(result)["meshes"]["Ledge-col"]
    assert meshes["Ledge-col"].properties["lightmap_scale_offset"] == listed["scale_offset"]
    assert dict(kept.items()) == {"lightmap_index": -1}


@pytest.mark.parametrize(("extension", "size"), [("glb", 1024), ("fbx", 64)])
def test_kept_meshes_are_unwrapped_in_the_export_alone(tmp_path, sun, extension, size):
    shared = mesh(CUBE, [black()], uvs=())
    add("Rock_LOD0", shared, scale=(-4, 4, 1))
    add("Rock_LOD1", shared, scale=(5, 5, 2))
    add("UCX_Rock_LOD0", shared, scale=(6, 6, 3))
    add("Wall-col", shared, (10, 0, 0), scale=(2, 2, 1))
    paint(cube("Roof", (1.5, 0, 3), black(), scale=(3, 5, 1)).data, (1, 0, 0, 1))
    cube("Bevelled-col", (20, 0, 0)).modifiers.new("Bevel", "BEVEL")
    result = export(tmp_path, extension, **QUICK, lightmap_size=size)
    read = light_reader(result, extension)
    assert read((-1, 1, 0.5)) == LIT and read((1, 1, 0.5)) == DARK and read((10.9, -0.9, 0.5)) == LIT
    assert read((10, 0, -0.5), (0, 0, -1)) == DARK and not shared.uv_layers
    assert any(warning.startswith("Not baked: Bevelled-col.") for warning in result.report["warnings"])


def test_a_packed_layout_is_baked_in_place_and_the_lightmappers_light_is_kept(tmp_path, sun):
    layout = [[0, 0, 0.45, 1], [0.55, 0, 1, 1], [0, 0, 1, 1]]
    wired = textured(image("Earlier"), uv="Lightmap")
    next(node for node in wired.node_tree.nodes if node.type == "TEX_IMAGE").name = "TLM_Lightmap"
    for number, surface in enumerate([None, None, wired]):
        lit_quad(f"Quad {number}", (10 * number, 0, 0), surface, layout[number])
    result = export(tmp_path, **QUICK)
    assert np.allclose(rectangles(result.read("glb").meshes), layout) and light_reader(result)((10.5, 0.5, 0)) == LIT
    assert [entry["image"] for entry in table(result)["lightmaps"]] == [
        "level.textures/Earlier.png", "level.textures/lightmap_1.exr"]


def test_materials_read_the_same_uvs_after_a_bake(tmp_path, sun):
    lit_quad("Occlusion", material=textured(image(), uv="Lightmap"))
    add("Bare", mesh(CUBE, [textured(image(), "Plain")], uvs=()), (10, 0, 0))
    [batch] = export(tmp_path, **QUICK).read("glb").meshes
    is_quad = batch.centroids[:, 0] < 5
    assert np.allclose(batch.uvs[2][is_quad], batch.positions[is_quad][..., :2])
    assert not batch.uvs[0][~is_quad].any()


@pytest.mark.parametrize("engine", ["none", "three"])
def test_broken_and_empty_things_do_not_stop_a_bake(tmp_path, sun, engine):
    assert not export(tmp_path, **QUICK).path("lightmaps.json").exists()
    floor()
    add("Empty Mesh", bpy.data.meshes.new("Nothing"))
    add("Flat", mesh(([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)])), (5, 0, 0))
    cube("Gone", (7, 0, 0), scale=(0, 0, 0))
    cube("Not a Number", (9, 0, 0)).data.vertices[0].co.x = math.nan
    add("Full", mesh(uvs=list("ABCDEFGH")), (11, 0, 0))
    cube("Whole", (13, 0, 0))
    result = export(tmp_path, **QUICK, engine=engine)
    assert any(warning.startswith("Not baked: Full") for warning in result.report["warnings"])
    [name] = (batch["name"] for batch in result.report["batches"] if "Full" in batch["sources"])
    assert table(result)["meshes"][name]["image"] is None


def test_what_goes_wrong_is_named(tmp_path):
    bpy.context.scene.world = None
    add("Folded", mesh(CUBE, uvs=("UVMap", "Lightmap")), scale=(3, 3, 3))
    warnings = " ".join(export(tmp_path, **QUICK).report["warnings"])
    assert "Faces of Folded share texels" in warnings and "The lightmaps are black" in warnings


def test_a_bake_reports_progress_and_leaves_nothing_behind_when_cancelled(tmp_path, scene, sun):
    floor()
    surface = cube(material=material()).data.materials[0]
    before, nodes, engine = inventory(), len(surface.node_tree.nodes), scene.render.engine
    steps = optimizing(scene, read_settings(QUICK))
    baking = ((share, doing) for share, doing in steps if doing.startswith("Baking lightmap 1 of 1"))
    first, second = next(baking), next(baking)
    assert first[0] < second[0] and second[1].endswith(" left")
    steps.close()
    assert inventory() == before
    export(tmp_path, **QUICK)
    assert (inventory(), len(surface.node_tree.nodes), scene.render.engine) == (before, nodes, engine)


def test_a_noisy_scene_gets_more_samples(tmp_path, sun, monkeypatch):
    def samples():
        return export(tmp_path, bake_lightmaps=True, lightmap_density=4).report["baked_lightmaps"][0]["samples"]

    monkeypatch.setattr(bake, "CHEAP_SAMPLES", 0)
    quad("Floor", (-2, -2, 0), scale=(4, 4, 1))
    assert samples() == 8
    sun.data.angle = 3
    for x in range(-4, 5):
        cube(f"Slat {x}", (x, 0, 1), black(), scale=(0.8, 9, 0.01), drawless_keep=True).modifiers.new("Weld", "WELD")
    assert samples() > 16


def test_a_blend_holds_its_lightmap(tmp_path, sun):
    floor()
    export(tmp_path, "blend", **QUICK).read("blend")
    assert max(bpy.data.objects["Batch_001"]["drawless_lightmap"].pixels[:3]) == pytest.approx(1, abs=0.05)


def test_the_baked_light_alone_looks_like_the_render(tmp_path, scene, sun):
    def render(which):
        which.render.filepath = str(tmp_path / "view.png")
        bpy.ops.render.render(write_still=True, scene=which.name)
        picture = bpy.data.images.load(which.render.filepath)
        pixels = np.array(picture.pixels[:])
        bpy.data.images.remove(picture)
        return pixels

    green = material("Green", (0.2, 0.7, 0.3))
    principled(green).inputs["Specular IOR Level"].default_value = 0
    quad("Floor", (-2, -2, 0), scale=(4, 4, 1))
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, 1))
    bpy.ops.object.shade_smooth()
    bpy.context.object.data.materials.append(green)
    sun.rotation_euler, sun.data.angle = (0.5, 0.5, 0), 0.3
    camera(at=(0, -6, 5), rotation=(0.95, 0, 0))
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 32, False
    scene.render.resolution_x = scene.render.resolution_y = 64
    expected = render(scene)
    result = build_scene(optimize(scene, read_settings(QUICK | {"lightmap_samples": 16, "lightmap_density": 16})))
    before = inventory()
    show_baked_light(result, True)
    sun.data.energy = 0
    assert shows_baked_light(result) and np.abs(render(result) - expected).mean() < 0.01 < expected.std()
    show_baked_light(result, False)
    assert not shows_baked_light(result) and inventory()["materials"] == before["materials"]
