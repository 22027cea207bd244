"""What each clip and take holds, what engines refer to in them, and what sampling must leave alone."""

import bpy
import numpy as np
import pytest
from builders import add, animate, collection, export, image, instance, material, mesh, prefab, scatter, textured
from exported import _accessor
from moving import assert_moves_as_in_blender, character, flag
from shown import assert_same_triangles, shown
from solids import WEDGE

from drawless.blender.kept.evaluating import Evaluation

both = pytest.mark.parametrize("extension", ["fbx", "glb"])


def key(holder, path, end, start=0):
    """From frame 1 to frame 9."""
    for frame, value in ((9, end), (1, start)):
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)


def stash(block, name, track="NlaTrack"):
    """Moves the action that plays to a muted NLA track."""
    data = block.animation_data
    data.action.name = name
    made = data.nla_tracks.new()
    made.name, made.mute = track, True
    made.strips.new(name, 1, data.action)
    data.action = None


def walker(home=None):
    """Its bone goes 2 along its own Y."""
    rig = character(home or collection("Cast"))
    key(rig.pose.bones["Bone"], "location", (0, 2, 0), (0, 0, 0))
    rig.animation_data.action.name = "Walk"
    return rig


def drive(holder, path, index, target, data_path):
    driver = holder.driver_add(path, index).driver
    driver.type, aim = "SUM", driver.variables.new().targets[0]
    aim.id_type, aim.id, aim.data_path = target.id_type, target, data_path


def binary_of(result):
    data = result.path("glb").read_bytes()
    return data[28 + int.from_bytes(data[12:16], "little"):]


def curves(result, extension):
    """By clip or take, then by node or shape key and property: the values, a row for each key or each axis."""
    raw, found = result.read(extension).raw, {}
    if extension == "glb":
        return {clip["name"]: {(raw["nodes"][each["target"]["node"]]["name"], each["target"]["path"]):
                               _accessor(raw, binary_of(result), clip["samplers"][each["sampler"]]["output"])
                               for each in clip["channels"]} for clip in raw.get("animations", ())}
    records = {each.values[0]: each for each in raw.all("Objects")[0].children}
    links = [each.values[1:] for each in raw.all("Connections")[0].children]
    for layer in raw.all("Objects")[0].all("AnimationLayer"):
        groups = {part for part, whole, *_ in links if whole == layer.values[0]}
        found[layer.label] = {(records[whole].label, *path): [records[curve]["KeyValueFloat"]
                                                              for curve, owner, *_ in links if owner == part]
                              for part, whole, *path in links if part in groups and path}
    return found


def test_a_rig_in_an_excluded_collection_has_its_clips(tmp_path):
    rig = walker()
    bpy.context.scene.collection.objects.link(rig.children[0])
    bpy.context.view_layer.layer_collection.children["Cast"].exclude = True
    result = export(tmp_path, "glb", "fbx")
    assert np.ptp(curves(result, "glb")["Walk"]["Bone", "translation"]) == pytest.approx(2, abs=1e-4)
    assert np.ptp(curves(result, "fbx")["Scene (Drawless)"]["Bone", "Lcl Translation"][2]) == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("tie", ["constraint", "driver", "through a third"])
def test_a_clip_does_not_show_the_clip_of_what_it_depends_on(tmp_path, tie):
    target, door = add("Target"), add("Door", mesh(WEDGE))
    for item, name in ((target, "Fly"), (door, "Grow")):
        key(item, *(("location", (5, 0, 0), (0, 0, 0)) if item == target else ("scale", (2, 2, 2), (1, 1, 1))))
        stash(item, name)
    if tie == "driver":
        drive(door, "location", 0, target, "location.x")
    else:
        door.constraints.new("COPY_LOCATION").target = target if tie == "constraint" else add("Tip", parent=target)
    result = export(tmp_path, "glb", "fbx")
    assert list(curves(result, "glb")["Grow"]) == [("Door", "scale")]
    assert not np.concatenate(curves(result, "fbx")["Door|Grow"]["Door", "Lcl Translation"]).any()


def test_more_objects_need_no_more_passes(tmp_path, scene, monkeypatch):
    frames, at = [], Evaluation.at
    monkeypatch.setattr(Evaluation, "at", lambda self, frame: frames.append(frame) or at(self, frame))
    scene.frame_end, counts, items = 9, [], []
    for _ in range(2):
        for number in range(6):  # a chain of children, and turrets that aim at its root
            items.append(item := add("Part", mesh(WEDGE), parent=items[-2] if items and not number % 2 else None))
            if number % 2:
                item.constraints.new("TRACK_TO").target = items[0]
            animate(item, frames=(1, 9))
            stash(item, "Rise")
            key(item, "scale", (2, 2, 2), (1, 1, 1))
        frames.clear()
        assert len(export(tmp_path, "glb").read("glb").clips) == 2 * len(items)
        counts.append(len(frames))
    assert counts[0] == counts[1]


def face(**options):
    item = add("Face", mesh(WEDGE), **options)
    item.shape_key_add(name="Basis")
    smile = item.shape_key_add(name="Smile")
    smile.data[1].co.z, smile.value, smile.slider_max = 3, 0, 5
    return smile


@pytest.mark.parametrize("through", [False, True])
def test_shape_keys_are_in_the_clips_of_the_rig_that_drives_them(tmp_path, through):
    rig = walker()
    source = rig, 'pose.bones["Bone"].location.y'
    if through:
        drive(dial := add("Dial"), "location", 0, *source)
        source = dial, "location.x"
    drive(face(), "value", -1, *source)
    stash(rig, "Walk")
    result = export(tmp_path, "glb", "fbx")
    assert curves(result, "glb")["Walk"]["Face", "weights"].max() == pytest.approx(2)
    takes = curves(result, "fbx")
    assert takes["Rig|Walk"]["Smile", "DeformPercent"][0].max() == pytest.approx(200)
    assert not takes["Scene (Drawless)"]["Smile", "DeformPercent"][0].any()


@pytest.mark.parametrize("plays", ["in the scene", "in a track of that name"])
def test_the_take_of_a_rig_moves_the_shape_keys_of_its_meshes(tmp_path, plays):
    stash(rig := walker(), "Walk", "Talk")
    key(smile := face(parent=rig), "value", 1)
    if plays != "in the scene":
        stash(smile.id_data, "Grin", "Talk")
        key(smile, "value", 0.5, 0)
    takes = curves(export(tmp_path, "fbx"), "fbx")
    assert takes["Rig|Walk"]["Smile", "DeformPercent"][0][[0, -1]] == pytest.approx([0, 100])


@both
def test_a_driver_that_reads_the_active_scene(tmp_path, scene, extension):
    scene["height"] = 3.0
    driver = add("Lift", mesh(WEDGE)).driver_add("location", 2).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type = "CONTEXT_PROP"
    variable.targets[0].context_property, variable.targets[0].data_path = "ACTIVE_SCENE", '["height"]'
    assert export(tmp_path, extension).read(extension).node("Lift").matrix[2, 3] == pytest.approx(3)


@both
def test_time_stretching(tmp_path, scene, extension):
    scene.render.frame_map_new = 200
    animate(add("Lift", mesh(WEDGE)), (0, 0, 8), (1, 9))
    assert_moves_as_in_blender(tmp_path, extension)
    bpy.context.scene.frame_set(18)
    assert bpy.data.objects["Lift"].matrix_world.translation.z == pytest.approx(8)


@both
@pytest.mark.parametrize("grows", ["rig", "parent"])
def test_a_rig_that_grows_from_nothing(tmp_path, extension, grows):
    rig = walker()
    if grows == "parent":
        rig.parent = add("Spawn")
    key(rig.parent or rig, "scale", (1, 1, 1), (0, 0, 0))
    if (grows, extension) == ("rig", "glb"):  # Blender's importer divides by the armature's scale
        result = export(tmp_path, "glb")
        raw = result.read("glb").raw
        view = raw["bufferViews"][raw["accessors"][raw["skins"][0]["inverseBindMatrices"]]["bufferView"]]
        bind = np.frombuffer(binary_of(result), "<f4", 16, view.get("byteOffset", 0)).reshape(4, 4)
        assert np.linalg.det(bind) == pytest.approx(1)
    else:
        assert_moves_as_in_blender(tmp_path, extension)


@both
def test_a_mesh_that_loses_its_shape_keys_keeps_its_shape(tmp_path, scene, extension):
    item = flag()
    item.data.shape_keys.key_blocks["Wave"].data[0].co.x = 0.5  # off the mirror, so that it no longer merges
    item.modifiers.new("Mirror", "MIRROR")
    scene.frame_set(5)
    source, result = shown(), export(tmp_path, extension)
    assert "Flag has no shape keys" in result.report["warnings"][0]
    assert_same_triangles(result.read(extension), source)


def test_an_fbx_keeps_the_slots_of_a_kept_mesh(tmp_path):
    data = mesh(WEDGE, [textured(image(), "Spare"), material("Second"), material("Third")])
    data.polygons.foreach_set("material_index", [2, 1, 1, 1])
    animate(add("Door", data))
    result = export(tmp_path, "fbx")
    assert [(tmp_path / path).is_file() for path in result.read("fbx").images] == [True]
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(result.path("fbx")))
    door = bpy.data.objects["Door"]
    assert door.material_slots.keys() == ["Spare", "Second", "Third"]
    assert sorted(face.material_index for face in door.data.polygons) == [1, 1, 1, 2]


def test_an_fbx_has_the_properties_of_armatures_and_bones(tmp_path):
    rig = walker()
    rig.data["species"], rig.data.bones[0]["mass"] = "elf", 3
    attributes = export(tmp_path, "fbx").read("fbx").raw.all("Objects")[0].all("NodeAttribute")
    assert {each.label: each.properties("U") for each in attributes} == {"Rig": {"species": "elf"}, "Bone": {"mass": 3}}


def test_two_armatures_on_one_mesh(tmp_path):
    rig, other = walker(), walker(collection("Others"))
    bpy.data.objects.remove(other.children[0])
    rig.children[0].modifiers.new("More", "ARMATURE").object = other
    result = export(tmp_path, "glb")
    raw = result.read("glb").raw
    assert [raw["skins"][node["skin"]]["name"] for node in raw["nodes"] if "skin" in node] == ["Rig"]
    assert result.report["warnings"] == ["Only the armature Rig deforms Body in GLB: a mesh has one skin."]
    assert_moves_as_in_blender(tmp_path, "fbx")


def linked_hero(tmp_path):
    rig = walker(prefab("Hero"))
    stash(rig, "Walk")
    body = rig.children[0]
    body.shape_key_add()
    body.shape_key_add().mute = True
    bpy.data.libraries.write(str(tmp_path / "cast.blend"), {bpy.data.collections["Hero"]})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "cast.blend"), link=True) as (_, loaded):
        loaded.collections = ["Hero"]
    return loaded.collections[0]


def test_the_take_of_a_linked_action_names_its_library(tmp_path):
    instance("Guard", linked_hero(tmp_path))
    assert "Rig|Walk_L_cast.blend" in export(tmp_path, "fbx").read("fbx").clips


@both
def test_an_export_leaves_an_override_as_it_was(tmp_path, extension):
    def state():
        return [(item.users, item.show_only_shape_key, [each.object for each in item.modifiers])
                for item in bpy.data.objects]

    linked_hero(tmp_path).override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
    before = state()
    assert export(tmp_path, extension).read(extension).mesh("Body")
    assert state() == before


@pytest.mark.parametrize("reads_scene", [False, True])
def test_a_glb_is_the_same_beside_an_fbx(tmp_path, scene, reads_scene):
    scene.frame_end = 9
    crate = bpy.context.view_layer.objects.active = add("Crate", mesh(WEDGE), (0, 0, 9))
    bpy.ops.rigidbody.object_add()
    add("Label", mesh(WEDGE)).constraints.new("COPY_LOCATION").target = crate
    if reads_scene:
        drive(add("Clock", mesh(WEDGE)), "location", 0, scene, "frame_current")
    alone, beside = export(tmp_path / "alone", "glb"), export(tmp_path / "beside", "fbx", "glb")
    assert alone.path("glb").read_bytes() == beside.path("glb").read_bytes()
    assert list(curves(alone, "glb").get("Driven", ())) == [("Clock", "translation")] * reads_scene
    assert np.ptp(curves(beside, "fbx")["Scene (Drawless)"]["Label", "Lcl Translation"][1]) > 0.3


@pytest.mark.parametrize("extension", ["fbx", "glb", "obj", "blend"])
def test_an_export_keeps_edits_that_have_no_key_yet(tmp_path, scene, extension):
    stash(rig := walker(), "Walk")
    bone, smile = rig.pose.bones["Bone"], face()
    key(bone, "location", (1, 0, 0), (0, 0, 0))
    key(smile, "value", 1)
    rig["mood"] = 0.0
    rig.keyframe_insert('["mood"]', frame=1)
    drive(add("Clock"), "location", 0, scene, "frame_current")
    scene.frame_set(5)
    bone.location.y, smile.value, rig["mood"] = 7, 0.125, 4.0
    bpy.context.view_layer.update()
    assert export(tmp_path, extension).path(extension).is_file()
    bpy.context.view_layer.update()
    assert (bone.location.y, smile.value, rig["mood"]) == (7, 0.125, 4)


@both
def test_a_scatterer_may_be_called_unscaled(tmp_path, extension):
    animate(add("Sail", mesh(WEDGE), into=(mill := prefab("Mill"))), frames=(1, 9))
    scatter(add("Unscaled", mesh(), (4, 0, 0)), mill)
    assert_moves_as_in_blender(tmp_path, extension)
