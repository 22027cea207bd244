"""Streams, orders, objects and clips of a Blender source. Each test spoils what is written, and sees it fail."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from builders import FORMATS, add, animate, camera, coloured_by, cube, export, light, material, mesh, paint
from verifying import in_every_batch, verified

from drawless.blender.loading import load
from drawless.core.mesh.streams import NORMAL, TANGENT, colour_stream, uv_stream
from drawless.core.mesh.vertex_order import FirstUse

WITH_OBJECTS = ("fbx", "glb", "blend")


@pytest.fixture
def level():
    data = paint(mesh(materials=[material()]), (0.2, 0.4, 0.6, 0.5))
    for name in ("First", "Second"):
        layer = data.uv_layers.new(name=name).uv
        layer.foreach_set("vector", np.random.default_rng(len(name)).random(2 * len(layer), np.float32))
    data.attributes.new("_ID", "INT", "FACE").data.foreach_set("value", range(6))
    data["surface"] = "stone"
    add("Wall", data, layer=3)
    add("Mirrored", data, (3, 0, 0), scale=(-1, 2, 1), layer=3)
    cube("Door", (0, 3, 0), opens=True, key={"colour": "red", "sizes": [1, 2]}).data["sound"] = "creak"
    add("Spawn", at=(1, 1, 1), rotation=(0, 0, 1))
    light(kind="SPOT", rotation=(0.3, 0, 0)).data.color = 1, 0.5, 0.2
    camera(rotation=(1.5, 0, 0))
    animate(cube("Lift", (-3, 0, 0), rotation=(0.2, 0.3, 0.4))).name = "Rise"
    bpy.context.scene.frame_end = 21


def failing(faults, message):
    return {name for name, text in faults.items() if message in text}


def changed(stream, change):
    return lambda geometry: geometry.with_stream(stream, change(geometry.streams[stream]).astype(np.float32))


def ids_changed(geometry):
    return replace(geometry, streams={key: each + (key.name == "_ID") for key, each in geometry.streams.items()})


def shuffled(geometry):
    vertices, triangles = FirstUse(len(geometry.positions)).renumber(geometry.triangles[::-1])
    return geometry.with_vertices(vertices, triangles, geometry.materials)


def vertices_reversed(geometry):
    last = len(geometry.positions) - 1
    return geometry.with_vertices(np.arange(last, -1, -1), last - geometry.triangles, geometry.materials)


STREAMS = [
    (changed(NORMAL, lambda normals: normals[:, (1, 2, 0)]), "other normals", FORMATS),
    (changed(colour_stream(0), lambda colours: colours * (0, 0, 0, 1)), "other vertex colours", FORMATS),
    (changed(colour_stream(0), lambda colours: colours * (1, 1, 1, 0)), "other vertex colours", WITH_OBJECTS),
    (changed(uv_stream(2), lambda uvs: uvs + 0.01), "other UVs", WITH_OBJECTS),
    (ids_changed, "other values of _ID", ("glb", "blend"))]


@pytest.mark.parametrize("engine", ["none", "godot", "unreal"])
def test_a_right_level_passes(level, tmp_path, engine):
    assert verified(tmp_path, engine=engine) == dict.fromkeys(("scene", *FORMATS), "")


@pytest.mark.parametrize(("change", "message", "formats"), [
    *STREAMS, (shuffled, "not in the sorted order", FORMATS), (vertices_reversed, "order of first use", FORMATS)])
def test_a_spoilt_batch_fails_in_each_format_that_holds_the_part(level, tmp_path, change, message, formats):
    faults = verified(tmp_path, in_files=change)
    assert failing(faults, message) == {name for name, text in faults.items() if text} == set(formats), faults


@pytest.mark.parametrize(("change", "message", "formats"), STREAMS)
def test_a_stream_that_the_pipeline_spoils_is_found_against_the_source(level, tmp_path, change, message, formats):
    assert message in verified(tmp_path, ["obj"], in_level=in_every_batch(change))["scene"]


def test_colours_that_the_source_lacks_fail(tmp_path):
    cube()
    add("Painted", paint(mesh(), (1, 1, 1, 1)), (3, 0, 0))
    darkened = changed(colour_stream(0), lambda colours: colours / 2)
    faults = verified(tmp_path, ["obj"], in_level=in_every_batch(darkened))
    assert "24 triangles with other vertex colours" in faults["scene"]


def test_the_alpha_of_a_colour_that_tints_reaches_the_files(tmp_path):
    add("Grass", paint(mesh(materials=[coloured_by("ShaderNodeVertexColor")]), (0.2, 0.4, 0.6, 0.5)))
    assert verified(tmp_path, ["glb"]) == {"scene": "", "glb": ""}


@pytest.mark.parametrize("factor", [1, -1])
def test_tangents_are_read_from_the_files(level, tmp_path, factor):
    along = in_every_batch(lambda geometry: geometry.with_stream(
        TANGENT, np.pad(geometry.normals[:, (1, 2, 0)], ((0, 0), (0, 1)), constant_values=1)))
    faults = verified(tmp_path, ["fbx", "glb"], in_level=along,
                      in_files=changed(TANGENT, lambda tangents: tangents * (1, 1, 1, factor)))
    assert failing(faults, "other tangents") == ({"fbx", "glb"} if factor < 0 else set())


@pytest.mark.parametrize(("change", "message"), [
    (lambda key: key.with_properties(layer=0), "other properties"),
    (lambda key: key.with_mesh(properties="null"), "other mesh properties")])
def test_properties_that_the_pipeline_loses_are_found(level, tmp_path, change, message):
    def spoil(level):
        return replace(level, batches=tuple(replace(batch, key=change(batch.key)) for batch in level.batches))

    assert f"24 triangles with {message}" in verified(tmp_path, ["obj"], in_level=spoil)["scene"]


def node(name, /, **fields):
    def spoil(level):
        vars(next(each for each in level.scene.nodes if each.name == name)).update(fields)
    return spoil


def clear_mesh_properties(level):
    for each in level.scene.nodes:
        if each.mesh:
            each.mesh.properties.clear()


def clips(change):
    return lambda level: replace(level, scene=replace(level.scene, clips=tuple(map(change, level.scene.clips))))


def channels(clip, change):
    return replace(clip, channels=tuple(each._replace(values=change(each.values)) for each in clip.channels))


@pytest.mark.parametrize(("spoil", "message"), [
    (node("Door", properties={}), "Door differs in its properties"),
    (clear_mesh_properties, "Door differs in its mesh's"),
    (node("Door", name="Gate"), "Door is missing"),
    (node("Spawn", name="Spawn.001"), "Spawn is missing"),
    (node("Spawn", matrix=np.eye(4)), "Spawn differs in its place"),
    (node("Lamp", data=None, kind="object"), "Lamp differs in its light"),
    (node("Camera", data=None, kind="object"), "Camera differs in its camera"),
    (clips(lambda clip: replace(clip, name=clip.name and "Other", take="Other")), "is missing for Lift"),
    (clips(lambda clip: replace(channels(clip, lambda values: values[:9]), times=clip.times[:9])), "lasts 0.375 s"),
    (clips(lambda clip: channels(clip, lambda values: values[::-1])), "has other poses for Lift")])
def test_a_spoilt_node_or_clip_fails(level, tmp_path, spoil, message):
    faults = verified(tmp_path, ["fbx", "glb"], in_level=spoil)
    assert failing(faults, message) == {"fbx", "glb"}, faults


@pytest.mark.parametrize(("path", "value", "message"), [
    ('lights["Lamp"].energy', 3, "Lamp differs in its brightness"),
    ('lights["Lamp"].spot_size', 0.2, "Lamp differs in its cone"),
    ('cameras["Camera"].lens', 20, "Camera differs in its "),
    ('objects["Lift"].animation_data.action.frame_end', 40, "the clip "),
    ('objects["Spawn"].location.x', 7, "Spawn differs in its place")])
def test_files_that_differ_from_the_source_fail(level, tmp_path, path, value, message):
    def change_the_source(outputs, settings):
        holder, _, name = path.rpartition(".")
        if name == "frame_end":
            bpy.data.objects["Lift"].keyframe_insert("location", frame=value)
        else:
            setattr(bpy.data.path_resolve(holder), name, value)

    faults = verified(tmp_path, WITH_OBJECTS, written=change_the_source)
    assert failing(faults, message) == set(WITH_OBJECTS), faults


@pytest.fixture
def puppet():
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Arm").tail = 0, 0.5, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    face = cube("Face", (3, 0, 0))
    face.shape_key_add()
    smile, arm = face.shape_key_add(name="Smile"), rig.pose.bones["Arm"]
    smile.data[0].co.z += 1
    for frame, turn, weight in ((1, (1, 0, 0, 0), 0), (11, (0.8, 0.6, 0, 0), 1)):
        arm.rotation_quaternion, smile.value = turn, weight
        arm.keyframe_insert("rotation_quaternion", frame=frame)
        smile.keyframe_insert("value", frame=frame)
    lift = cube("Lift", (-3, 0, 0))
    action = animate(lift, frames=(5, 15))
    lift.animation_data.nla_tracks.new().strips.new("Up", 30, action)
    lift.animation_data.action = None
    bpy.context.scene.frame_end = 40
    bpy.context.scene.frame_set(1)


@pytest.mark.parametrize("stretch", [100, 200])
def test_bones_shape_keys_and_nla_tracks_pass(puppet, scene, tmp_path, stretch):
    scene.render.frame_map_new = stretch
    hidden = cube("Later", (0, 4, 0))
    for frame in (5, 1):
        hidden.hide_render = frame == 1
        hidden.keyframe_insert("hide_render", frame=frame)
    assert verified(tmp_path, WITH_OBJECTS) == dict.fromkeys(("scene", *WITH_OBJECTS), "")


def test_the_takes_of_an_fbx_input_pass(puppet, tmp_path):
    load(export(tmp_path / "in", "fbx").path("fbx"))
    assert verified(tmp_path, WITH_OBJECTS) == dict.fromkeys(("scene", *WITH_OBJECTS), "")


def test_bones_shape_keys_and_nla_tracks_are_sampled(puppet, tmp_path):
    backwards = clips(lambda clip: channels(clip, lambda values: values[::-1]))
    faults = verified(tmp_path, ["fbx", "glb"], in_level=backwards)
    assert all(name in faults[extension] for name in ("Arm", "Face", "Lift") for extension in ("fbx", "glb")), faults
