"""What goes into an atlas, what stays out and why, and what the files hold."""

import bpy
import numpy as np
import pytest
from builders import (
    ENGINE_FORMATS,
    add,
    analyze,
    animate,
    coloured_by,
    export,
    feed,
    grid,
    image,
    material,
    mesh,
    optimize,
    principled,
)
from material_board import atlased, board, bumps, differences, left_out, made_of, node, noise, picture, picture_of

from drawless.blender.loading import load
from drawless.blender.result.building import build_scene
from drawless.settings import read_settings

RED, GREEN, BLUE = np.eye(4)[:3] + np.eye(4)[3]


def flat(name, colour, size=(64, 64)):
    return made_of(name, Base_Color=image(name, np.tile(colour, (size[1], size[0], 1))))


def texels(path):
    loaded = bpy.data.images.load(str(path))
    return np.array(loaded.pixels[:]).reshape(loaded.size[1], loaded.size[0], 4)


def bilinear(level, uvs):
    """With clamped edges."""
    height, width = level.shape[:2]
    corner, share = np.divmod(uvs * (width, height) - 0.5, 1)
    column, row = corner.astype(int).T
    return sum(level[(row + y).clip(0, height - 1), (column + x).clip(0, width - 1)]
               * np.abs(share - (1 - x, 1 - y)).prod(axis=1, keepdims=True) for x in (0, 1) for y in (0, 1))


@pytest.mark.parametrize(("padding", "clean_levels"), [(16, 6), (4, 4)])
def test_neighbours_do_not_bleed_in_mipmaps_and_a_tiling_quad_stays_out(tmp_path, padding, clean_levels):
    board(flat("Red", RED), flat("Green", GREEN, (50, 70)), flat("Blue", BLUE, (64, 33)), material("Black", (0, 0, 0)))
    board(made_of("PackedTiles", Base_Color=noise("tiling", 1)), scale=4)
    result = export(tmp_path, *ENGINE_FORMATS, materials="atlas", atlas_padding=padding)
    assert left_out(result) == {"PackedTiles": "its texture tiles"}
    for extension in ENGINE_FORMATS:
        (batch,) = result.read(extension).meshes
        quads = batch.centroids[:, 0].astype(int)
        assert set(batch.materials[quads == 4]) == {"PackedTiles"}
        assert np.ptp(batch.uvs[0][quads == 4]) == 4
        level = texels(tmp_path / "level.textures" / "Atlas_001_base_color.png")
        assert np.allclose(bilinear(level, batch.uvs[0][quads == 3].reshape(-1, 2)), (0, 0, 0, 1))
        for _ in range(clean_levels):
            for number, colour in enumerate((RED, GREEN, BLUE)):
                assert np.allclose(bilinear(level, batch.uvs[0][quads == number].reshape(-1, 2)), colour, atol=2e-3)
            level = level.reshape(len(level) // 2, 2, -1, 2, 4).mean(axis=(1, 3))


def test_texels_are_copied_one_to_one_into_as_many_atlases_as_the_size_needs(tmp_path):
    pictures = [noise(f"picture{number}", number, (96, 80)) for number in range(6)]
    board(*(made_of(f"M{number}", Base_Color=each) for number, each in enumerate(pictures)))
    board(made_of("Huge", Base_Color=noise("huge", 9, (256, 8))))
    result = export(tmp_path, "glb", "obj", materials="atlas", atlas_size=300)
    assert [len(each) for each in atlased(result)] == [4, 2]
    assert "over the atlas size" in left_out(result)["Huge"]
    (batch,) = result.read("glb").meshes
    for number, source in enumerate(pictures):
        own = batch.centroids[:, 0].astype(int) == number
        atlas = texels(tmp_path / "level.textures" / f"{batch.materials[own][0]}_base_color.png")
        assert max(atlas.shape) <= 256
        corners = (batch.uvs[0][own].reshape(-1, 2) * atlas.shape[1::-1]).round().astype(int)
        (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
        assert np.array_equal(atlas[bottom:top, left:right].ravel(), source.pixels[:])


def test_culling_blend_and_filter_modes_never_mix(tmp_path):
    for number in (1, 2):
        culled, sharp = material(f"Culled {number}", (number / 2, 0, 0)), flat(f"Sharp {number}", GREEN / number)
        culled.use_backface_culling, node(sharp, "TEX_IMAGE").interpolation = True, "Closest"
        board(culled, sharp, flat(f"Smooth {number}", RED / number), material(f"Glass {number}", alpha=number / 3),
              made_of(f"Coated {number}", Coat_Weight=1, Roughness=number / 2))
    result = export(tmp_path, materials="atlas", merge_transparent=True)
    assert atlased(result) == [[f"{name} 1", f"{name} 2"] for name in ("Coated", "Culled", "Glass", "Sharp", "Smooth")]
    members = {atlas["name"]: atlas["materials"][0] for atlas in result.report["materials"]["atlases"]}
    found = {members[each["name"]]: each for each in result.read("glb").raw["materials"]}
    assert [name for name, each in found.items() if not each.get("doubleSided")] == ["Culled 1"]
    assert [name for name, each in found.items() if each.get("alphaMode") == "BLEND"] == ["Glass 1"]
    assert found["Coated 1"]["extensions"]["KHR_materials_clearcoat"]["clearcoatFactor"] == 1


def test_emission_far_dimmer_than_the_brightest_gets_another_atlas():
    board(*(made_of(f"L{strength}", Emission_Color=RED, Emission_Strength=strength) for strength in (1, 2, 400, 500)))
    assert atlased(analyze(materials="atlas")) == [["L1", "L2"], ["L400", "L500"]]


def procedural():
    made = coloured_by("ShaderNodeTexNoise", name="Odd")
    feed(node(made, "TEX_NOISE").inputs["Vector"], "ShaderNodeTexCoord", "UV")
    return made


def mapped(made, **values):
    mapping = feed(node(made, "TEX_IMAGE").inputs[0], "ShaderNodeMapping")
    feed(mapping.inputs[0], "ShaderNodeUVMap")
    for name, value in values.items():
        mapping.inputs[name].default_value = value
    return made


def missing():
    lost = bpy.data.images.new("lost", 1, 1)
    lost.source, lost.filepath = "FILE", "/nowhere/lost.png"
    return made_of("Odd", Base_Color=lost)


def flickering():
    made = material("Odd")
    principled(made).inputs["Emission Strength"].keyframe_insert("default_value")
    return made


def with_property():
    made = material("Odd")
    made["footsteps"] = "metal"
    return made


@pytest.mark.parametrize(("make", "reason"), [
    (procedural, "Noise Texture"), (missing, "lost is missing"), (flickering, "animated"),
    (with_property, "differs in its custom properties"),
    (lambda: made_of("Odd", IOR=2), "differs in its IOR"),
    (lambda: material("Odd", (2, 0, 0)), "base colour lies outside"),
    (lambda: coloured_by("ShaderNodeTexImage", name="Odd"), "has no image"),
    (lambda: made_of("Odd", Coat_Weight=noise("coat", 1)), "Coat Weight is not a constant"),
    (lambda: mapped(made_of("Odd", Base_Color=noise("a", 1)), Scale=(3, 3, 1)), "tiles"),
    (lambda: mapped(made_of("Odd", Normal=bumps("a", 1)), Scale=(-1, 1, 1)), "turned or mirrored"),
    (lambda: mapped(made_of("Odd", Base_Color=noise("a", 1), Roughness=noise("b", 2)), Location=(0.5, 0, 0)), "differ"),
])
def test_what_an_atlas_cannot_hold_stays_with_its_reason(make, reason):
    board(material("Red", (1, 0, 0)), material("Blue", (0, 0, 1)), make())
    result = analyze(materials="atlas")
    assert reason in left_out(result)["Odd"]
    assert sorted(result.report["batches"][0]["materials"]) == ["Atlas_001", "Odd"]


def test_a_texture_that_runs_on_across_small_faces_tiles():
    floor = mesh(grid(5, 5), [made_of("Floor", Base_Color=noise("floor", 1))])
    for corner in floor.uv_layers[0].uv:
        corner.vector *= 4
    add("Floor", floor)
    board(material("Red", (1, 0, 0)), material("Blue", (0, 0, 1)))
    assert left_out(analyze(materials="atlas")) == {"Floor": "its texture tiles"}


def striped(name, materials, at):
    return add(name, mesh(grid(4, 2), materials), at)


def test_shared_vertices_are_split_under_the_cap_and_lightmap_uvs_stay(tmp_path):
    materials = [material("Red", (1, 0, 0)), made_of("Brick", Base_Color=noise("brick", 1)), procedural()]
    for number in range(2):
        item = striped(f"Strip {number}", materials, (number, 0, 0))
        item.data.uv_layers.new(name="Lightmap")
        item["lightmap_index"], item["lightmap_scale_offset"] = 0, (0.5, 1, number / 2, 0)
    before = picture(tmp_path, 2)
    result = export(tmp_path, "glb", "blend", materials="atlas", max_vertices=12)
    for batch in result.read("glb").meshes:
        assert batch.vertices <= 12
        assert np.allclose(batch.uvs[1], batch.positions[..., :2] * (0.5, 1), atol=1e-6)
    assert differences(before, picture_of(result.path("blend"), 2)).max() < 0.02


def test_a_kept_object_with_several_materials_is_one_draw_and_its_source_is_untouched(tmp_path):
    materials = [material("Red", (1, 0, 0)), made_of("Brick", Base_Color=noise("brick", 1)), material("Grey")]
    door, excluded = striped("Door", materials, (0, 0, 0)), striped("Safe", materials, (1, 0, 0))
    bare = add("Bare", mesh(grid(3, 2), materials[::2], uvs=()), (2, 0, 0))
    excluded["drawless_keep"] = True
    animate(door), animate(bare)
    door.shape_key_add(name="Basis")
    dent = door.shape_key_add(name="Dent")
    dent.data[0].co.z, dent.value = 1, 0
    dent.keyframe_insert("value", frame=1)
    dent.value = 1
    dent.keyframe_insert("value", frame=9)
    bpy.context.scene.frame_set(1)
    before, blocks = picture(tmp_path, 3), set(bpy.data.user_map())
    plain = export(tmp_path, "glb", "fbx", name="plain")
    result = export(tmp_path, "glb", "fbx", "obj", "blend", materials="atlas")
    assert {block for block in set(bpy.data.user_map()) - blocks if block.id_type != "SCREEN"} == set()
    assert differences(before, picture(tmp_path, 3)).max() == 0
    assert not bare.data.uv_layers
    assert result.report["after"]["draw_calls"] == 5
    document = result.read("glb").raw
    assert sorted(len(each["primitives"]) for each in document["meshes"]) == [1, 1, 3]
    assert "weights" in {channel["target"]["path"] for clip in document["animations"] for channel in clip["channels"]}
    for extension in ("glb", "fbx"):
        assert result.read(extension).clips == plain.read(extension).clips
    for extension in ("glb", "fbx", "obj", "blend"):
        assert set(result.read(extension).mesh("Door").materials) == {"Atlas_001"}
        assert differences(before, picture_of(result.path(extension), 3)).max() < 0.03, extension


def test_what_the_gltf_importer_builds(tmp_path):
    """Occlusion hangs on a group with no outputs, and an unlit material is a mix of shaders."""
    group = bpy.data.node_groups.new("glTF Material Output", "ShaderNodeTree")
    group.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
    dusty = material("Dusty")
    holder = dusty.node_tree.nodes.new("ShaderNodeGroup")
    holder.node_tree = group
    feed(holder.inputs[0], "ShaderNodeTexImage", image=noise("dust", 1, space="Non-Color"))
    board(dusty, material("Red", (1, 0, 0)))
    for number in (1, 2):
        unlit = material(f"Unlit {number}")
        feed(node(unlit, "OUTPUT_MATERIAL").inputs[0], "ShaderNodeTexImage", image=noise("sign", number))
        board(unlit)
    load(export(tmp_path, name="source").path("glb"))
    result = export(tmp_path, materials="atlas")
    assert atlased(result) == [["Dusty", "Red"], ["Unlit 1", "Unlit 2"]]
    lit, unlit = sorted(result.read("glb").raw["materials"], key=lambda each: each["name"])
    assert "occlusionTexture" in lit
    assert "KHR_materials_unlit" in unlit["extensions"]


def test_running_again_gives_the_same_files_and_leaves_nothing_behind(tmp_path):
    board(material("Red", (1, 0, 0)), made_of("Brick", Base_Color=noise("brick", 1)))
    first = export(tmp_path / "first", "glb", "obj", materials="atlas")
    for _ in range(2):
        build_scene(optimize(bpy.context.scene, read_settings({"materials": "atlas"})))
        assert sorted(each.name for each in bpy.data.materials) == ["Atlas_001", "Brick", "Red"]
        assert sorted(each.name for each in bpy.data.images) == ["Atlas_001_base_color", "brick"]
    again = export(tmp_path / "again", "glb", "obj", materials="atlas")
    assert again.report == first.report
    for name in ("level.glb", "level.mtl", "level.textures/Atlas_001_base_color.png"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


def test_the_gltf_importers_mixed_wrap_modes(tmp_path, shared):
    load(next((shared / "conformance" / "TextureSettingsTest").glob("*.gl*")))
    result = export(tmp_path, materials="atlas")
    assert atlased(result)
    assert not any("computes" in reason or "node" in reason for reason in left_out(result).values())
