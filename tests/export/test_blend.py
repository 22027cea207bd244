"""The .blend output."""

import shutil

import bpy
import numpy as np
from builders import animate, cube, export, feed, image, instance, light, material, prefab, textured


def test_it_holds_no_merged_source(tmp_path, scene):
    house = cube("House", material=material("Brick"))
    animate(cube("Door", parent=house))
    stall = prefab("Stall")
    light(parent=cube("Counter", into=stall), into=stall)
    instance("Market", stall)
    for item in (cube("Floor"), cube("Ball")):
        with bpy.context.temp_override(object=item, active_object=item):
            bpy.ops.rigidbody.object_add(type="ACTIVE" if item.name == "Ball" else "PASSIVE")
    scene.collection.objects.unlink(bpy.data.objects["Floor"])  # only the physics world still holds it
    target = bpy.data.objects["Door"].driver_add("scale", 0).driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, "frame_current"
    export(tmp_path, "blend").read("blend")
    assert bpy.data.scenes.keys() == ["Scene (Drawless)"]
    assert sorted(item.name for item in bpy.data.objects if item.type == "MESH") == ["Ball", "Batch_001", "Door"]
    assert (len(bpy.data.meshes), bpy.data.materials.keys()) == (3, ["Brick"])
    assert bpy.context.scene.rigidbody_world.collection.objects.keys() == ["Ball"]


def test_it_opens_on_the_result_scene(tmp_path, scene):
    scene["next_level"] = bpy.data.scenes.new("A cave")
    cube()
    export(tmp_path, "blend").read("blend")
    assert bpy.data.scenes.keys() == ["A cave", "Scene (Drawless)"]
    assert bpy.context.scene.name == "Scene (Drawless)"


def test_it_needs_nothing_outside_its_folder(tmp_path):
    (source := tmp_path / "source").mkdir()
    kit = prefab("Kit")
    cube(material=textured(image("Brick", folder=source), "Brick"), into=kit)
    bpy.data.libraries.write(str(source / "kit.blend"), {kit}, path_remap="RELATIVE_ALL")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(source / "kit.blend"), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    instance("Linked", wanted.collections[0])
    world = bpy.context.scene.world = bpy.data.worlds.new("World")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    feed(world.node_tree.nodes["Background"].inputs[0], "ShaderNodeTexEnvironment", image=image("Sky", folder=source))
    export(tmp_path / "out", "blend")
    shutil.rmtree(source)
    bpy.ops.wm.open_mainfile(filepath=str((tmp_path / "out").rename(tmp_path / "moved") / "level.blend"))
    assert (len(bpy.data.libraries), bpy.data.materials.keys()) == (0, ["Brick"])
    assert np.array([each.size for each in bpy.data.images]).tolist() == [[4, 4], [4, 4]]
