"""Motion at the limits of FBX and GLB: it is carried, or a warning names the object."""

import bpy
import numpy as np
import pytest
from builders import (
    add,
    animate,
    camera,
    coloured_by,
    cube,
    export,
    feed,
    geometry_nodes,
    grid,
    image,
    instance,
    light,
    material,
    mesh,
    prefab,
    principled,
    scatter,
    textured,
)
from moving import assert_moves_as_in_blender, character, flag
from solids import WEDGE

from drawless.blender.compat import action_curves


def key(holder, path, first, last, frames=(1, 9)):
    for frame, value in zip(reversed(frames), (last, first)):
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)


def sheet(home=None):
    return add("Sheet", mesh(grid(8, 8)), (0, 0, 2), scale=(2, 2, 2), into=home)


def wave(home=None):
    sheet(home).modifiers.new("Wave", "WAVE").height = 0.2


def wave_in_a_prefab():
    wave(home := prefab("Mast"))
    for x in (-5, 5):
        instance("Mast", home, (x, 0, 0))


def lattice():
    item, cage = sheet(), add("Cage", bpy.data.lattices.new("Cage"), (0, 0, 2), scale=(5, 5, 5))
    cage.data.points[0].co_deform.z -= 2
    item.modifiers.new("Cage", "LATTICE").object = cage
    animate(cage, (3, 3, 0), (1, 9))


def cloth():
    item = sheet()
    item.vertex_groups.new(name="Pin").add(range(8), 1, "REPLACE")
    item.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    for frame in range(1, 10):
        bpy.context.scene.frame_set(frame)


def keyed_modifier():
    key(sheet().modifiers.new("Push", "DISPLACE"), "strength", 0, 1)


def absolute_shape_keys():
    item = sheet()
    item.shape_key_add()
    item.shape_key_add().data[0].co.z = 0.3
    item.data.shape_keys.use_relative = False
    key(item.data.shape_keys, "eval_time", 0, 10)


def keyed_text():
    text = add("Sign", bpy.data.curves.new("Sign", "FONT")).data
    text.body = "L"
    key(text, "extrude", 0.1, 0.6)


def child_of_vertices():
    animate(parent := cube("Parent"), frames=(1, 9))
    key(parent, "rotation_euler", (0, 0, 0), (1, 0, 0))
    child = add("Child", mesh(WEDGE), (2, 0, 0), parent=parent)
    child.parent_type, child.parent_vertices = "VERTEX", (3, 0, 0)


def keyed_nodes_that_move_instances():
    item = scatter(cube("Field"), cube("Seed", (0, 9, 0)))
    key(item.modifiers.new("Push", "DISPLACE"), "strength", 0, 4)
    item.modifiers.move(1, 0)


def driver_beside_a_short_action():
    animate(fan := add("Fan", mesh(WEDGE)), frames=(2, 4))
    fan.driver_add("rotation_euler", 2).driver.expression = "frame / 5"


def driver_that_reads_the_scene_beside_an_action():
    animate(fan := add("Fan", mesh(WEDGE)), frames=(1, 9))
    driver = fan.driver_add("rotation_euler", 2).driver
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", bpy.context.scene, "frame_current"
    driver.expression = "var / 5"


def extrapolation():
    for curve in action_curves(animate(add("Cart", mesh(WEDGE)), frames=(1, 3))):
        curve.extrapolation = "LINEAR"
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def driven_bone_beside_a_short_action():
    animate(rig := character(home := bpy.data.collections.new("Cast")), frames=(1, 3))
    bpy.context.scene.collection.children.link(home)
    rig.pose.bones["Bone"].driver_add("location", 0).driver.expression = "frame / 5"


def muted_and_relative_keys():
    item = flag()
    second, muted = item.shape_key_add(name="Second", from_mix=False), item.shape_key_add(name="Muted", from_mix=False)
    second.data[2].co.x += 1
    muted.data[0].co.y += 1
    second.relative_key, second.value, muted.value, muted.mute = item.data.shape_keys.key_blocks["Wave"], 0.5, 1, True


CARRIED = [wave, wave_in_a_prefab, lattice, cloth, keyed_modifier, absolute_shape_keys, keyed_text,
           child_of_vertices, keyed_nodes_that_move_instances, driver_beside_a_short_action, extrapolation,
           driven_bone_beside_a_short_action, muted_and_relative_keys, driver_that_reads_the_scene_beside_an_action]


@pytest.mark.parametrize("extension", ["fbx", "glb"])
@pytest.mark.parametrize("build", CARRIED)
def test_carried(tmp_path, extension, build):
    build()
    assert_moves_as_in_blender(tmp_path, extension, tolerance=0.02)


@pytest.mark.parametrize("extension", ["fbx", "glb"])
def test_particles_that_are_born_later_are_carried(tmp_path, scene, extension):
    settings = cube("Chimney").modifiers.new("Smoke", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_start, settings.frame_end, settings.particle_size = 4, 2, 6, 1
    settings.render_type, settings.instance_object = "OBJECT", add("Puff", mesh(WEDGE), (0, 9, 0))
    scene.frame_end = 9
    contents = export(tmp_path, extension).read(extension)
    puffs = [node for node in contents.nodes if node.parent == "Chimney"]
    assert len(puffs) == 4 and not any(node.matrix[:3, :3].any() for node in puffs) and contents.clips


def test_a_cycle_and_a_constraint_that_adds_nothing_leave_a_clip_its_length(tmp_path):
    for curve in action_curves(animate(cube("Fan"), frames=(0, 24))):
        curve.modifiers.new("CYCLES")
    animate(door := cube("Door"), frames=(0, 24))
    door.constraints.new("LIMIT_SCALE")
    raw = export(tmp_path).read("glb").raw
    assert [raw["accessors"][clip["samplers"][0]["input"]]["max"] for clip in raw["animations"]] == [[1], [1]]


def changing_shear():
    cube("Thing").constraints.new("CHILD_OF").target = hub = add("Hub")
    bpy.data.objects["Thing"].rotation_euler.z = 0.7
    key(hub, "scale", (1, 1, 1), (3, 1, 1))


def waving_shape_keys():
    item = flag()
    item.name = "Thing"
    item.modifiers.new("Wave", "WAVE")


def noise():
    _, result = geometry_nodes(add("Thing", mesh()))
    move = feed(result, "GeometryNodeSetPosition")
    feed(move.inputs[0], "GeometryNodeMeshUVSphere")
    source = feed(move.inputs["Offset"], "ShaderNodeTexWhiteNoise", "Color", noise_dimensions="4D")
    feed(source.inputs["W"], "GeometryNodeInputSceneTime")
    feed(source.inputs["Vector"], "GeometryNodeInputPosition")


def growing_instances():
    points, result = geometry_nodes(cube("Thing"))
    node = feed(result, "GeometryNodeInstanceOnPoints")
    result.id_data.links.new(points, node.inputs["Points"])
    feed(feed(node.inputs["Instance"], "GeometryNodeMeshCube").inputs["Size"], "GeometryNodeInputSceneTime")


def falling():
    bpy.context.view_layer.objects.active = cube("Thing")
    bpy.ops.rigidbody.object_add()


def skin_with(**options):
    character(home := bpy.data.collections.new("Cast"))
    bpy.context.scene.collection.children.link(home)
    body = bpy.data.objects["Body"]
    body.name = "Thing"
    for name, value in options.items():
        setattr(body.modifiers["Skin"], name, value)


def flickering():
    cube("Thing", material=(paint := material()))
    key(principled(paint).inputs["Roughness"], "default_value", 0, 1)


def keyed_property():
    item = cube("Thing")
    for frame in (1, 9):
        item["heat"] = float(frame)
        item.keyframe_insert('["heat"]', frame=frame)


def tiled(folder, width=1):
    picture = bpy.data.images.new("Tiles", 4, 4, tiled=True)
    with bpy.context.temp_override(edit_image=picture):
        bpy.ops.image.tile_add(number=1002, width=4, height=4)
    picture.filepath_raw = str(folder / "tiles.<UDIM>.png")
    picture.save()
    uvs = cube("Thing", material=textured(picture)).data.uv_layers[0].uv
    uvs.foreach_set("vector", np.ravel([(np.sign(each.vector) > 0) * (width, 1) for each in uvs]).astype(np.float32))


def film(folder):
    picture = image("frame1", folder=folder)
    picture.source = "SEQUENCE"
    cube("Thing", material=textured(picture))


def projected():
    animate(beamer := add("Beamer"))
    cube("Thing").modifiers.new("Beamer", "UV_PROJECT").projectors[0].object = beamer


def bricks():
    wall = material("Wall")
    feed(feed(principled(wall).inputs["Base Color"], "ShaderNodeTexBrick").inputs["Vector"], "ShaderNodeUVMap")
    cube("Thing", material=wall)


def retouched(kind, *inputs, **values):
    wall = material("Wall")
    node = feed(principled(wall).inputs["Base Color"], kind)
    for name, value in values.items():
        setattr(node, name, value)
    for index in inputs:
        feed(node.inputs[index], "ShaderNodeTexImage").image = bpy.data.images.new("Paint", 4, 4)
    cube("Thing", material=wall)


NAMED = {
    "Invert": lambda _: retouched("ShaderNodeInvert", 1),
    "Map Range": lambda _: retouched("ShaderNodeMapRange", 0),
    "the effect of the Mix": lambda _: retouched("ShaderNodeMixRGB", 1, blend_type="OVERLAY"),
    "mix of two textures": lambda _: retouched("ShaderNodeMixRGB", 1, 2, blend_type="MULTIPLY"),
    "come and go": lambda _: cube("Thing").modifiers.new("Build", "BUILD"),
    "too intricate": lambda _: noise(),
    "only bones and shape keys": lambda _: waving_shape_keys(),
    "do not deform": lambda _: growing_instances(),
    "Not in GLB: the simulated motion": lambda _: falling(),
    "changing UVs from the modifier Beamer": lambda _: projected(),
    "Brick Texture node in the material Wall of Thing. Bake it": lambda _: bricks(),
    "Color Ramp": lambda _: cube("Thing", material=coloured_by("ShaderNodeValToRGB")),
    "modifier Belt": lambda _: key(cube("Thing").modifiers.new("Belt", "UV_WARP"), "offset", (0, 0), (1, 0)),
    "shear": lambda _: changing_shear(),
    "envelopes": lambda _: skin_with(use_bone_envelopes=True),
    "Preserve Volume": lambda _: skin_with(use_deform_preserve_volume=True),
    "animated energy": lambda _: key(light("Thing").data, "energy", 1, 9),
    "Not in GLB: the animated lens": lambda _: key(camera("Thing").data, "lens", 20, 90),
    "Not in GLB: the area light": lambda _: light("Thing", kind="AREA"),
    "animation of the material": lambda _: flickering(),
    "animation of the property heat": lambda _: keyed_property(),
    "Noise Texture": lambda _: cube("Thing", material=coloured_by("ShaderNodeTexNoise")),
    "Generated coordinates": lambda _: cube("Thing", material=coloured_by("ShaderNodeTexCoord")),
    "a volume": lambda _: add("Thing", bpy.data.volumes.new("Fog")),
    "Not in FBX: all but the first tile": tiled,
    "all but one frame": film,
}


@pytest.mark.parametrize("words", NAMED)
def test_named(tmp_path, scene, words):
    NAMED[words](tmp_path)
    scene.frame_end = 70
    (warning,) = export(tmp_path, "fbx", "glb").report["warnings"]
    assert words in warning and "Thing" in warning
    assert not export(tmp_path, "blend").report["warnings"]


def test_a_triangle_across_udim_tiles_is_named(tmp_path):
    tiled(tmp_path, width=2)
    assert export(tmp_path).report["warnings"] == [
        "Not in GLB: all but one UDIM tile on the triangles that span several of Thing."]


def test_a_modifier_that_changes_nothing_gives_neither_morphs_nor_a_warning(tmp_path):
    animate(item := cube("Crate"))
    item.modifiers.new("Mirror", "MIRROR").mirror_object = add("Plane", parent=item)
    result = export(tmp_path)
    assert not result.report["warnings"] and "weights" not in result.read("glb").raw["meshes"][0]


def test_a_wave_takes_fewer_morphs_than_frames_and_rests_as_in_the_current_one(tmp_path, scene):
    wave()
    scene.frame_end = 250
    (primitive,) = (raw := export(tmp_path).read("glb").raw)["meshes"][0]["primitives"]
    assert 1 < len(primitive["targets"]) < 30 and all("NORMAL" in target for target in primitive["targets"])
    assert not np.any(raw["meshes"][0]["weights"])
