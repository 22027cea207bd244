"""Instances that are kept, in the formats of engines."""

import bpy
import numpy as np
import pytest
from builders import add, animate, collection, cube, export, grid, instance, light, material, mesh, prefab, scatter
from shown import assert_same_triangles, shown
from solids import QUAD, WEDGE

from drawless.blender.export.proxies import ProxyScene

pytestmark = pytest.mark.parametrize("extension", ["fbx", "glb"])


def load(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    {".glb": bpy.ops.import_scene.gltf, ".fbx": bpy.ops.import_scene.fbx}[path.suffix](filepath=str(path))


def wedge(name="Wedge", at=(0, 0, 0), **options):
    return add(name, mesh(WEDGE, [material(name)]), at, **options)


def test_still_instances_cost_blender_no_object_each(tmp_path, extension, monkeypatch):
    post = prefab("Post")
    cube("Pole-col", (0, 0, 1), parent=light(parent=cube("Pole", into=post), into=post), into=post)
    streets = [collection("Street", layer=layer) for layer in (1, 2)]
    for number in range(60):
        instance(f"Post {number}", post, (3 * number, 0, 0), rotation=(0, 0, number), into=streets[number % 2])
    blade = add("Blade", mesh(QUAD, [material(alpha=0.5)]), into=prefab("Plants"))
    scatter(add("Lawn", mesh(grid(8, 8)), (0, 9, 0), scale=(9, 9, 9)), blade)
    made, run = [], ProxyScene.export
    monkeypatch.setattr(ProxyScene, "export", lambda *args, **named: made.append(len(bpy.data.objects))
                        or run(*args, **named))
    source, before = shown(), len(bpy.data.objects)
    result = export(tmp_path, extension)
    assert made[0] - before < 20
    contents = result.read(extension)
    assert_same_triangles(contents, source)
    assert sorted(node.properties["layer"] for node in contents.nodes if node.name == "Lamp") == [1] * 30 + [2] * 30
    assert {node.parent for node in contents.nodes if node.name == "Pole"} == {f"Post {n}" for n in range(60)}
    names = {name for node in contents.nodes for name in (node.name, *node.properties)}
    assert not any(name.startswith(("~", "drawless")) for name in names)
    load(result.path(extension))
    assert_same_triangles(shown(), source)
    assert sum(item.type == "LIGHT" for item in bpy.context.scene.objects) == 60


@pytest.mark.parametrize("show_instancer", [False, True])
@pytest.mark.parametrize("kind", ["VERTS", "FACES"])
def test_a_child_on_vertices_or_faces_shows_only_there_and_moves(tmp_path, scene, extension, kind, show_instancer):
    ground = add("Ground", mesh(grid(3, 2)), scale=(5, 4, 3))
    ground.instance_type, ground.show_instancer_for_render = kind, show_instancer
    animate(wedge(parent=ground, at=(0.1, 0, 0)))
    scene.frame_end = 24
    expected = {}
    for frame in (24, 1):
        scene.frame_set(frame)
        expected[frame] = sorted(list((each.matrix_world.translation * 1000).to_tuple(0)) for each in
                                 bpy.context.evaluated_depsgraph_get().object_instances if each.is_instance)
    result = export(tmp_path, extension)
    assert len(result.read(extension).all("positions")) == 4 * len(expected[1]) + 4 * show_instancer
    load(result.path(extension))
    for frame, places in expected.items():
        bpy.context.scene.frame_set(frame)
        assert np.allclose(sorted(list((item.matrix_world.translation * 1000).to_tuple(0))
                                  for item in bpy.data.objects if item.name.startswith("Wedge")), places, atol=2)


@pytest.mark.parametrize("kind", ["HAIR", "EMITTER"])
def test_particles_of_a_hidden_object_on_a_hidden_emitter_with_a_child(tmp_path, scene, extension, kind):
    ground = add("Ground", mesh(QUAD), scale=(9, 9, 9), drawless_keep=True)
    settings = ground.modifiers.new("Trees", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type = kind, 5, "OBJECT"
    settings.instance_object = wedge(at=(0, 0, -50))
    settings.frame_end, scene.frame_end = 1, 2
    ground.show_instancer_for_render = ground.show_instancer_for_viewport = False
    cube("Sign", (0, 0, 1), parent=ground)
    for frame in (1, 2):  # last, since an edit resets the simulation
        scene.frame_set(frame)
    source = shown()
    source.meshes = [each for each in source.meshes if each.positions.min() > -40]
    settings.instance_object.hide_render = True
    assert len(source.all("positions")) == 32
    assert_same_triangles(export(tmp_path, extension).read(extension), source)


def test_instances_on_a_hidden_mesh_that_deforms(tmp_path, scene, extension):
    ground = add("Ground", mesh(QUAD), scale=(9, 9, 9))
    ground.instance_type, ground.show_instancer_for_render, scene.frame_end = "VERTS", False, 3
    ground.shape_key_add()
    key = ground.shape_key_add()
    key.data[0].co.z = 3
    for frame in (1, 3):
        key.value = frame // 3
        key.keyframe_insert("value", frame=frame)
    scene.frame_set(1)
    wedge(parent=ground)
    load(export(tmp_path, extension).path(extension))
    assert len(shown().all("positions")) == 16
    bpy.context.scene.frame_set(9)
    assert shown().all("positions")[..., 2].max() > 20


def test_a_kept_scatterer_still_shows_the_leaves_on_its_trees(tmp_path, extension):
    tree = collection("Tree")
    trunk = cube("Trunk", (0, 0, 5), into=tree)
    trunk.instance_type = "VERTS"
    wedge("Leaf", parent=trunk, into=tree)
    scatter(add("Forest", mesh(QUAD), (20, 0, 0), scale=(9, 9, 9), drawless_keep=True), tree)
    source = shown()
    assert len(source.all("positions")) == 5 * (12 + 8 * 4)
    result = export(tmp_path, extension, "blend")
    assert_same_triangles(result.read(extension), source)
    assert_same_triangles(result.read("blend"), source)


def test_a_kept_template_in_a_prefab_stays_hidden_without_its_parent(tmp_path, extension):
    tree = prefab("Tree")
    trunk = cube("Trunk", into=tree)
    trunk.instance_type, trunk.hide_render = "VERTS", True
    wedge("Leaf", parent=trunk, into=tree, drawless_keep=True)
    cube("Stump", into=tree)
    instance("Oak", tree)
    result = export(tmp_path, extension, "blend")
    assert [len(result.read(each).all("positions")) for each in (extension, "blend")] == [12, 12]


def test_a_constraint_in_a_prefab_acts_where_the_prefab_stands(tmp_path, extension):
    tower = prefab("Tower")
    tower.instance_offset = (0, 1, 0)
    wedge("Gun", into=tower).constraints.new("DAMPED_TRACK").target = add("Target", None, (5, 5, 5))
    instance("North", tower, (9, 0, 0), rotation=(0, 0, 2), scale=(1, 2, 1))
    source = shown()
    assert_same_triangles(export(tmp_path, extension).read(extension), source)


def test_a_linked_object_keeps_its_name(tmp_path, extension):
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {cube("Wall-col")})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, wanted):
        wanted.objects = ["Wall-col"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    assert export(tmp_path, extension).read(extension).names == ["Wall-col"]
