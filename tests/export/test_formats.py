"""What holds for every format: the source stays as it was, output repeats, textures travel, animation plays."""

import shutil

import bmesh
import bpy
import numpy as np
import pytest
from builders import (
    FORMATS,
    add,
    animate,
    camera,
    collection,
    cube,
    export,
    grid,
    image,
    instance,
    light,
    material,
    mesh,
    prefab,
    scatter,
    textured,
)
from shown import assert_same_triangles, shown
from solids import WEDGE


def add_clip(item, name, by):
    """A further clip in a muted NLA track, as Blender's glTF importer leaves them."""
    data = item.animation_data_create()
    playing, data.action = data.action, None
    action = animate(item, by)
    action.name = name
    track = data.nla_tracks.new()
    track.name, track.mute = name, True
    track.strips.new(name, 1, action)
    data.action = playing


def build_level(folder):
    brick = textured(image("Brick", folder=folder), "Brick")
    street = collection("Street", layer=2)
    house = cube("House", (1, 2, 0), brick, rotation=(0, 0, 1), into=street)
    animate(cube("Door", (1, 0, 0), textured(image("Wood"), "Wood"), parent=house, into=street))
    add_clip(cube("Chest", (0, 5, 0), into=street), "Open", (1, 0, 0))
    add("Sign", mesh(WEDGE, [textured(image("Paint"), "Paint", uv="Other")], uvs=["Other"]), (0, -4, 0))
    stall = prefab("Stall")
    light(parent=cube("Counter", material=brick, into=stall), into=stall)
    instance("Market", stall, (6, 0, 0))
    animate(instance("Cart", stall, (9, 0, 0)))
    scatter(add("Bed", mesh(grid(2, 2)), (0, 9, 0), scale=(4, 4, 4), drawless_keep=True), cube("Flower", (0, 0, -9)))
    cube("Hidden", (0, 0, 9)).hide_set(True)
    cube("UCX_Flower").hide_render = True
    cube("Driven", (0, -9, 0)).driver_add("scale", 0).driver.variables.new().targets[0].id_type = "SCENE"
    driver = bpy.data.objects["Driven"].animation_data.drivers[0].driver
    driver.type, target = "SUM", driver.variables[0].targets[0]
    target.id, target.data_path = bpy.context.scene, "frame_current"
    camera()
    house.select_set(True)


def describe(struct):
    """Every plain setting, pointer and custom property of one of Blender's structs."""
    def value_of(definition):
        value = getattr(struct, definition.identifier)
        if definition.type == "POINTER":
            return repr(value) if isinstance(value, bpy.types.ID) else None
        return np.round(np.array(value, float), 5).tolist() if getattr(definition, "is_array", False) else value

    skipped = ("pixels", "has_data", "bindcode", "tag", "use_extra_user", "bound_box", "dimensions", "use_nodes")
    return {definition.identifier: value_of(definition) for definition in struct.bl_rna.properties
            if definition.type != "COLLECTION" and definition.identifier not in skipped}


def state():
    bpy.context.view_layer.update()
    blocks = {repr(block): (describe(block), list(block.keys())) for kind in (
        "objects", "meshes", "materials", "images", "collections", "scenes", "actions", "node_groups")
        for block in getattr(bpy.data, kind)}
    return blocks, bpy.context.scene.name, [
        (item.name, item.select_get(), item.hide_get(), item.animation_data and describe(item.animation_data))
        for item in bpy.context.scene.objects]


def test_source_is_unchanged(tmp_path):
    build_level(tmp_path)
    before, triangles = state(), shown()
    export(tmp_path / "out", *FORMATS)
    after = state()
    for name, block in before[0].items():
        assert after[0][name] == block, name
    assert after == before
    assert_same_triangles(shown(), triangles)
    assert bpy.data.objects["Driven"].animation_data.drivers[0].driver.variables[0].targets[0].id == bpy.context.scene


def test_equal_input_gives_equal_output(tmp_path):
    build_level(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    first = export(tmp_path / "first", *FORMATS)
    bpy.ops.wm.revert_mainfile()
    second = export(tmp_path / "second", *FORMATS)
    assert first.report == second.report
    for extension in ("glb", "obj", "mtl"):
        assert first.path(extension).read_bytes() == second.path(extension).read_bytes()
    for extension in ("fbx", "blend"):
        one, other = first.read(extension), second.read(extension)
        assert one.names == other.names
        assert np.array_equal(one.all("positions"), other.all("positions"))


def load(path):
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path))
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        {".glb": bpy.ops.import_scene.gltf, ".fbx": bpy.ops.import_scene.fbx,
         ".obj": bpy.ops.wm.obj_import}[path.suffix](filepath=str(path))


@pytest.mark.parametrize("name", ["level", "my level"])
def test_textures_are_found_after_the_folder_moves(tmp_path, name):
    (source := tmp_path / "source").mkdir()
    (source / "other").mkdir()
    for number, folder in enumerate((source, source / "other", None)):
        picture = image("Same name", np.full((2, 2, 4), (number + 1) / 4), folder)
        if folder:
            picture.filepath = picture.filepath_raw = str(shutil.move(picture.filepath, folder / "same.png"))
        cube(material=textured(picture), drawless_keep=number == 1)
    export(tmp_path / "out", *FORMATS, name=name)
    shutil.rmtree(source)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    for extension in FORMATS:
        load(moved / f"{name}.{extension}")
        assert {round(each.pixels[3] * 4) for each in bpy.data.images} == {1, 2, 3}, extension


def skinned_strip():
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    rig.data.edit_bones.new("Root").tail = (1, 0, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame, height in ((1, 0), (21, 2)):
        rig.pose.bones["Bone"].location.z = height
        rig.pose.bones["Bone"].keyframe_insert("location", frame=frame)
    strip = add("Strip", mesh(grid(8, 8)), parent=rig)
    strip.vertex_groups.new(name="Bone").add(range(32), 1, "REPLACE")
    strip.vertex_groups.new(name="Root").add(range(32, 64), 1, "REPLACE")
    strip.modifiers.new("Skin", "ARMATURE").object = rig
    return rig, strip


def door_on_a_house():
    animate(cube("Door", (1, 0, 0), parent=cube("House", (1, 2, 0), rotation=(0, 0, 1), scale=(2, 2, 2))))


def door_turning_on_a_stretched_house():
    house = cube("House", (1, 2, 0), rotation=(0, 0, 0.3), scale=(3, 1, 0.5))
    door = cube("Door", (6, 0, 0), parent=house)
    door.matrix_parent_inverse = house.matrix_basis.inverted()  # as Ctrl-P sets it
    for frame, angle in ((1, 0.3), (21, 1)):
        door.rotation_euler.z = angle
        door.keyframe_insert("rotation_euler", frame=frame)


def morphing_sheet():
    sheet = add("Sheet", mesh(grid(8, 8)))
    sheet.shape_key_add()
    key = sheet.shape_key_add()
    key.data[9].co.z = 1
    for frame, value in ((1, 0), (21, 1)):
        key.value = value
        key.keyframe_insert("value", frame=frame)


def fan_in_a_prefab():
    room = prefab("Room")
    room.instance_offset = (0, 1, 0)
    animate(cube("Fan", (0, 0, 2), parent=cube("Walls", (1, 0, 0), into=room), into=room))
    instance("Hall", room, (5, 0, 0), rotation=(1, 0, 0))


def skin_in_a_prefab():
    guard = prefab("Guard")
    for item in skinned_strip():
        bpy.context.scene.collection.objects.unlink(item)
        guard.objects.link(item)
    instance("Post", guard, (5, 0, 0), rotation=(0, 0, 1))


def moving_instance():
    cube(into=(crate := prefab("Crate")))
    animate(instance("Lift", crate, (5, 0, 0)))


def points_at(frame):
    bpy.context.scene.frame_set(frame)
    widgets = {bone.custom_shape.name for item in bpy.data.objects if item.pose
               for bone in item.pose.bones if bone.custom_shape}
    points = np.concatenate([each.positions for each in shown().meshes if each.name not in widgets]).reshape(-1, 3)
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize("build", [door_on_a_house, skinned_strip, morphing_sheet, fan_in_a_prefab, skin_in_a_prefab,
                                   moving_instance, door_turning_on_a_stretched_house])
def test_animation_plays(tmp_path, scene, build):
    build()
    scene.frame_end = 24
    camera(at=(3, 3, 3))
    expected = {frame: points_at(frame) for frame in (24, 1)}
    assert not np.allclose(*expected.values())
    result = export(tmp_path, "glb", "fbx", "blend")
    for extension in ("glb", "fbx", "blend"):
        load(result.path(extension))
        for frame, bounds in expected.items():
            assert np.allclose(points_at(frame), bounds, atol=1e-3), (extension, frame)


def test_several_clips(tmp_path, scene):
    scene.frame_end = 24
    chest = cube("Chest")
    add_clip(chest, "Slide", (3, 0, 0))
    add_clip(chest, "Sink", (0, 0, -5))
    result = export(tmp_path, "glb", "fbx")
    for extension in ("glb", "fbx"):
        load(result.path(extension))
        chest = bpy.data.objects["Chest"]
        for name, place in (("Slide", (3, 0, 0)), ("Sink", (0, 0, -5))):
            (chest.animation_data.action,) = (action for action in bpy.data.actions if name in action.name)
            if bpy.app.version >= (4, 4):
                chest.animation_data.action_slot = chest.animation_data.action.slots[0]
            assert np.allclose(points_at(24).mean(axis=0), place, atol=1e-3), (extension, name)


def test_kept_mesh_whose_faces_are_sorted_keeps_its_custom_normals(tmp_path):
    data = mesh(grid(9, 9))
    data.shade_smooth()
    data.normals_split_custom_set_from_vertices([(0.6 * (n % 2), 0, 1 - 0.2 * (n % 2)) for n in range(81)])
    animate(add("Sheet", data))
    camera(at=(2, 2, 1))
    source, result = shown(), export(tmp_path, *FORMATS)
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source)


@pytest.mark.parametrize("build", [lambda: None, light, lambda: cube(drawless_keep=True)])
def test_scene_with_nothing_to_merge_still_exports(tmp_path, build):
    build()
    source, result = shown(), export(tmp_path, *FORMATS)
    for extension in FORMATS:
        assert_same_triangles(result.read(extension), source)


def test_file_saved_in_edit_mode_with_several_scenes(tmp_path):
    cube("Elsewhere", (9, 0, 0), into=bpy.data.scenes.new("Another").collection)
    bpy.context.view_layer.objects.active = item = cube(material=material())
    bpy.ops.object.mode_set(mode="EDIT")
    for point in bmesh.from_edit_mesh(item.data).verts:
        point.co.z += 5
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.revert_mainfile()
    result = export(tmp_path / "out", *FORMATS)
    assert sorted(bpy.data.scenes.keys()) == ["Another", "Scene"]
    for extension in FORMATS:
        assert np.allclose(result.read(extension).all("centroids").mean(axis=0), (0, 0, 5))
