"""`--lods` on a Blender scene: LOD groups in an FBX, and deforming meshes in both formats."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from builders import add, animate, export, material, mesh
from detailed import distances, primitive_of, ring, sheet, stored_parts
from gltf_levels import Gltf
from verifying import verified

from drawless.blender.loading import load
from drawless.formats.fbx import generated_lods


def rig_of(*names):
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name in names:
        rig.data.edit_bones.new(name).tail = 0, 1, 0
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def rings():
    """Two that merge, one that moves, one that carries a lamp, and one with a skin and an animated morph."""
    shape = ring()
    data = mesh((shape.positions.tolist(), shape.triangles.tolist()), [material()], uvs=())
    data.shade_smooth()
    add("Left", data, (-5, 0, 0))
    add("Right", data, (5, 0, 0), scale=(-1, 1, 1))
    animate(add("Wheel", data, (0, 5, 0), health=3, layer=2))
    add("Hook", parent=add("Holder", data, (0, 10, 0), opens=True))
    rig = rig_of("Low", "High")
    snake = add("Snake", data.copy(), parent=rig)
    snake.modifiers.new("Skin", "ARMATURE").object = rig
    for name, sign in (("Low", -1), ("High", 1)):
        snake.vertex_groups.new(name=name).add(np.flatnonzero((shape.positions[:, 0] > 0) == (sign > 0)).tolist(), 1,
                                               "REPLACE")
    snake.shape_key_add()
    swell = snake.shape_key_add(name="Swell")
    swell.data.foreach_set("co", (shape.positions * 1.2).ravel())
    for frame in (1, 11):
        swell.value = frame // 11
        swell.keyframe_insert("value", frame=frame)
    return shape


def points_of(item):
    return np.array([vertex.co for vertex in item.data.vertices])


def test_unity_gets_groups_whose_heights_follow_from_the_errors(tmp_path):
    rings()
    result = export(tmp_path, "fbx", engine="unity", lods=True, lod_error=2)
    assert [each.split()[0] for each in result.report["warnings"] if "LOD" in each] == ["Holder"]
    load(result.path("fbx"))
    objects = bpy.data.objects
    assert {item.name for item in objects if "fbx_lod_group" in item} == {"Batch_001", "Wheel", "Snake"}
    levels = sorted(objects["Wheel"].children, key=lambda item: item.name)
    assert objects["Wheel"].animation_data and all(item["layer"] == 2 and "health" not in item for item in levels)
    heights = list(map(float, objects["Wheel"]["drawless_lod_heights"].split()))
    assert len(heights) == len(levels) > 2 and (np.diff(heights) < 0).all()
    for height, item in zip(heights, levels[1:]):
        corners = points_of(item)[[tuple(face.vertices) for face in item.data.polygons]]
        nearest = np.ptp(points_of(levels[0]), axis=0).max() / height / 1.155 - 2.05  # at 60 degrees
        assert 0.3 < distances(points_of(levels[0]), corners).max() * 935 / nearest < 2.5

    snakes = [item for item in objects if item.name.startswith("Snake_LOD")]
    assert len(snakes) > 2
    for item in snakes:
        sides = [item.vertex_groups[vertex.groups[0].group].name == "High" for vertex in item.data.vertices]
        assert sides == (points_of(item)[:, 0] > 0).tolist()
        swollen = [each.co for each in item.data.shape_keys.key_blocks["Swell"].data]
        assert np.allclose(swollen, 1.2 * points_of(item), atol=1e-5) and item.data.shape_keys.animation_data


@pytest.mark.parametrize("options", [{"engine": "unreal", "instancing": "always"}, {"engine": "unity"}], ids=str)
def test_files_with_lods_verify(tmp_path, options):
    rings()
    assert not any(verified(tmp_path, ("fbx", "glb"), lods=True, verify=True, **options).values())
    assert {"Wheel", "Holder", "Snake"} < stored_parts(next(tmp_path.rglob("level*.glb"))).keys()


def test_an_fbx_for_no_engine_has_none_and_says_so(tmp_path):
    rings()
    result = export(tmp_path, "fbx", lods=True)
    assert not any("LOD" in name for name in result.read("fbx").names)
    assert any("The .fbx file has no LODs" in each for each in result.report["warnings"])


def test_every_node_of_a_gltf_input_gets_a_group_whatever_its_name(tmp_path):
    gltf = Gltf()
    shape = gltf.mesh(primitive_of(gltf, ring(12)))
    gltf.node("Still", shape)
    line = ring(8)
    line.positions[:, 1:] = 0
    gltf.node("No area", gltf.mesh(primitive_of(gltf, line)), extras={"opens": -1})
    for number, name in enumerate(("Door", "Door", "", "", "Long" * 80, "Long" * 80 + "er", "Hands off"), 1):
        gltf.node(name, shape, 5 * number, extras={"opens": number})
    output = gltf.optimized(tmp_path, "fbx", engine="unreal", lods=True, verify=True, keep=["Hands off"])
    assert not any("DRAWLESS" in each for each in output.report["warnings"])
    assert b"~lods" not in output.path.with_suffix(".fbx").read_bytes()
    load(output.path.with_suffix(".fbx"))
    assert {item.get("opens", 0) for item in bpy.data.objects if "fbx_lod_group" in item} - {-1} == set(range(7))


def halved(kept):
    return lambda mesh, places, number: kept(mesh, places[:len(places) // 2], number)


def morphed_backwards(kept):
    def spoiled(*arguments):
        mesh = kept(*arguments)
        spoilt = mesh.origin.deformation and replace(mesh.origin.deformation, morphs=tuple(
            replace(morph, offsets=-morph.offsets) for morph in mesh.origin.deformation.morphs))
        return replace(mesh, origin=replace(mesh.origin, deformation=spoilt))

    return spoiled


@pytest.mark.parametrize(("spoil", "fault"), [
    (halved, r"Wheel.* lacks more"), (morphed_backwards, r"Snake .*, in a pose")])
def test_verification_finds_a_broken_level_in_a_group(tmp_path, monkeypatch, spoil, fault):
    rings()
    bpy.context.scene.frame_set(1)
    monkeypatch.setattr(generated_lods, "_kept", spoil(generated_lods._kept))
    assert re.search(fault, verified(tmp_path, ("fbx",), engine="unity", lods=True, verify=True)["fbx"])


def test_the_error_holds_in_the_poses_of_a_blender_clip(tmp_path):
    shape = sheet(lambda u, v: (np.cos(2 * np.pi * u) / 3, 8 * v, np.sin(2 * np.pi * u) / 3), 16)
    rig = rig_of("Root", "Tip")
    arm = add("Arm", mesh((shape.positions.tolist(), shape.triangles.tolist()), [material()], uvs=()), parent=rig)
    arm.data.shade_smooth()
    arm.modifiers.new("Skin", "ARMATURE").object = rig
    root, tip = (arm.vertex_groups.new(name=name) for name in ("Root", "Tip"))
    for point, share in enumerate(((shape.positions[:, 1] / 8) ** 2).tolist()):
        root.add([point], 1 - share, "REPLACE")
        tip.add([point], share, "REPLACE")
    for frame, x in ((11, 40), (1, 0)):
        rig.pose.bones["Tip"].location.x = x
        rig.pose.bones["Tip"].keyframe_insert("location", frame=frame)
    ((errors, (full, *levels)),) = stored_parts(export(tmp_path, "glb", lods=True).path("glb"))["Arm"]

    def posed(points):
        return points + (points[..., 2:] / 8) ** 2 * (40, 0, 0)

    assert len(levels) > 1
    assert all(distances(posed(full[::3, 0]), posed(level)).max() <= 1.25 * error
               for error, level in zip(errors, levels) if len(level))
