"""Whatever changes a bake must change the fingerprint of its scene, and everyday edits beside that must not."""

import shutil

import bpy
import numpy as np
import pytest
from builders import (
    add,
    animate,
    camera,
    cube,
    feed,
    geometry_nodes,
    image,
    instance,
    light,
    prefab,
    principled,
    scatter,
    textured,
)

from drawless.blender.fingerprints import fingerprint


class Stage:
    def __init__(self, folder):
        self.scene, self.lamp, self.camera = bpy.context.scene, light(), camera()
        self.scene.world = bpy.data.worlds.new("Sky")
        self.picture = image(folder=folder)
        self.material = textured(self.picture)
        self.wall, self.start = cube("Wall", material=self.material), add("Start")
        self.ramp = feed(principled(self.material).inputs["Roughness"], "ShaderNodeValToRGB")
        self.attribute = feed(principled(self.material).inputs["Metallic"], "ShaderNodeAttribute",
                              attribute_type="OBJECT", attribute_name="shine")
        self.bevel = self.wall.modifiers.new("Bevel", "BEVEL")
        self.wall.shape_key_add()
        self.weights = self.wall.vertex_groups.new()
        members = prefab("Hut")
        self.roof, self.door = cube("Roof", into=members), cube("Door", into=members)
        instance("Hut", members)
        driven = self.lamp.data.driver_add("energy").driver
        driven.type, target = "SUM", driven.variables.new().targets[0]
        self.start["power"], target.id, target.data_path = 5, self.start, '["power"]'
        self.start = add("PlayerStart")
        self.switch = target.id

    def fingerprint(self):
        bpy.context.view_layer.update()
        return fingerprint(self.scene, {self.door})


def rewrite(stage):
    stage.picture.pixels = np.full(len(stage.picture.pixels), 0.25)
    stage.picture.save()
    stage.picture.reload()


CHANGES = {
    "lamp's place": lambda stage: setattr(stage.lamp.location, "x", 1),
    "lamp's colour": lambda stage: setattr(stage.lamp.data, "color", (1, 0, 0)),
    "lamp's clip": lambda stage: animate(stage.lamp),
    "lamp's driver": lambda stage: stage.switch.__setitem__("power", 6),
    "light linking": lambda stage: setattr(stage.lamp.light_linking, "receiver_collection", prefab("Lit")),
    "sky": lambda stage: setattr(stage.scene.world, "color", (1, 0, 0)),
    "bounces": lambda stage: setattr(stage.scene.cycles, "diffuse_bounces", 1),
    "frame": lambda stage: stage.scene.frame_set(9),
    "socket": lambda stage: setattr(principled(stage.material).inputs["IOR"], "default_value", 2),
    "ramp": lambda stage: setattr(stage.ramp.color_ramp.elements[0], "position", 0.3),
    "muted node": lambda stage: setattr(stage.ramp, "mute", True),
    "muted link": lambda stage: setattr(stage.ramp.outputs[0].links[0], "is_muted", True),
    "image's file": rewrite,
    "painted image": lambda stage: setattr(stage.picture, "pixels", np.zeros(len(stage.picture.pixels))),
    "colour space": lambda stage: setattr(stage.picture.colorspace_settings, "name", "Non-Color"),
    "property that a shader reads": lambda stage: stage.wall.__setitem__("shine", 1.0),
    "vertex": lambda stage: setattr(stage.roof.data.vertices[0].co, "x", 3),
    "winding": lambda stage: stage.roof.data.flip_normals(),
    "custom normals": lambda stage: stage.roof.data.normals_split_custom_set_from_vertices([(0, 0, 1)] * 8),
    "UV": lambda stage: setattr(stage.wall.data.uv_layers[0].uv[0], "vector", (3, 3)),
    "weight": lambda stage: stage.weights.add([0], 0.5, "REPLACE"),
    "shape key": lambda stage: setattr(stage.wall.data.shape_keys.key_blocks[0].data[0].co, "x", 3),
    "levels in renders": lambda stage: setattr(stage.bevel, "show_render", False),
    "shadow": lambda stage: setattr(stage.roof, "visible_shadow", False),
    "new object": lambda stage: cube("Crate"),
}
NO_CHANGES = {
    "other property": lambda stage: stage.wall.__setitem__("health", 1),
    "name": lambda stage: setattr(stage.material, "name", "Plaster"),
    "hidden door's clip": lambda stage: animate(stage.door),
    "camera": lambda stage: setattr(stage.camera.location, "x", 4),
    "start": lambda stage: setattr(stage.start.location, "x", 4),
    "node's place": lambda stage: setattr(stage.ramp.location, "x", 400),
    "selection": lambda stage: stage.wall.select_set(True),
    "cursor": lambda stage: setattr(stage.scene.cursor.location, "x", 4),
}


@pytest.mark.parametrize("edit", [*CHANGES, *NO_CHANGES])
def test_it_changes_with_what_cycles_sees(edit, tmp_path):
    before = (stage := Stage(tmp_path)).fingerprint()
    (CHANGES | NO_CHANGES)[edit](stage)
    assert before and (after := stage.fingerprint())
    assert (after != before) == (edit in CHANGES)


def test_it_changes_with_an_input_of_geometry_nodes(scene):
    item = cube()
    geometry_nodes(item)
    modifier = item.modifiers[0]
    name = modifier.node_group.interface.new_socket("Count", socket_type="NodeSocketInt").identifier
    before = fingerprint(scene, ())
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, name).value = 7
    else:
        modifier[name] = 7
    assert before and fingerprint(scene, ()) not in (before, None)


@pytest.mark.parametrize("is_input", [False, True])
@pytest.mark.parametrize("edit", [lambda mark: setattr(mark.location, "x", 2), lambda mark: setattr(mark, "name", "A")])
def test_it_changes_with_the_empties_of_a_collection_that_nodes_read(scene, edit, is_input):
    mark = add("Mark", into=(marks := prefab("Marks")))
    modifier = scatter(cube(), prefab("Other") if is_input else marks).modifiers[0]
    if is_input:
        name = modifier.node_group.interface.new_socket("Marks", socket_type="NodeSocketCollection").identifier
        if hasattr(modifier, "properties"):
            getattr(modifier.properties.inputs, name).value = marks
        else:
            modifier[name] = marks
    before = fingerprint(scene, ())
    edit(mark)
    assert before and fingerprint(scene, ()) not in (before, None)


def test_it_changes_when_the_image_of_a_modifier_is_reloaded(scene, tmp_path):
    cube().modifiers.new("Hills", "DISPLACE").texture = texture = bpy.data.textures.new("Heights", "IMAGE")
    texture.image, other = image("Old", folder=tmp_path), image("New", np.zeros((2, 2, 4)), tmp_path)
    assert texture.image.pixels[:]
    shutil.copy(other.filepath, texture.image.filepath)
    before = fingerprint(scene, ())
    texture.image.reload()
    assert before and fingerprint(scene, ()) not in (before, None)


def test_it_changes_with_the_name_of_a_metaball(scene):
    _, second = (add(name, bpy.data.metaballs.new(name)) for name in ("Blob", "Blob.001"))
    before = fingerprint(scene, ())
    second.name = "Drop"
    assert before and fingerprint(scene, ()) not in (before, None)


def test_it_is_the_same_once_the_file_is_saved_and_opened(tmp_path):
    (stage := Stage(tmp_path)).fingerprint()
    before = fingerprint(stage.scene, ())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert before and fingerprint(bpy.context.scene, ()) == before


@pytest.mark.parametrize("make", [
    lambda: cube().modifiers.new("Sculpt", "MULTIRES"), lambda: add("Fog", bpy.data.volumes.new("Fog")),
    lambda: setattr(light().data.driver_add("energy").driver, "expression", "len(bpy.data.objects)")])
def test_there_is_none_if_some_state_is_hidden(scene, make):
    assert fingerprint(scene, ())
    make()
    assert fingerprint(scene, ()) is None
