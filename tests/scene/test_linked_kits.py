"""A linked collection gives what a local one does."""

import bpy
import pytest
from builders import FORMATS, add, collection, cube, export, instance, mesh, prefab
from solids import WEDGE


def link(tmp_path, kit):
    bpy.data.libraries.write(path := str(tmp_path / "kit.blend"), {kit})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    return wanted.collections[0]


def hidden_in_viewport():
    return [block.hide_viewport for block in (*bpy.data.objects, *bpy.data.collections)]


@pytest.mark.parametrize("use", ["instance", "directly", "override"])
def test_what_renders_is_exported(tmp_path, use):
    kit = prefab("Kit")
    add("Wall", mesh(WEDGE), into=kit)
    add("Detail", mesh(WEDGE), (0, 0, 3), into=kit).hide_viewport = True
    add("Roof", mesh(WEDGE), (0, 0, 5), into=collection("Roofs", kit)).users_collection[0].hide_viewport = True
    add("Door", mesh(WEDGE), (0, 0, 7), into=kit, drawless_keep=True)
    cube("Blockout", into=kit).hide_render = True
    cube("Guide", into=collection("Guides", kit)).users_collection[0].hide_render = True
    kit, scene = link(tmp_path, kit), bpy.context.scene
    if use == "instance":
        instance("House", kit)
    elif use == "directly":
        scene.collection.children.link(kit)
    else:
        kit.override_hierarchy_create(scene, bpy.context.view_layer)
    cube("Zebra").hide_render = True
    before = hidden_in_viewport()
    result = export(tmp_path, *FORMATS)
    assert hidden_in_viewport() == before
    assert all(item.override_library.is_in_hierarchy for item in bpy.data.objects if item.override_library)
    assert list(result.kept) == ["Door"]
    assert [len(result.read(each).all("positions")) for each in FORMATS] == [16] * 4


def test_a_linked_object_that_a_driver_moves(tmp_path):
    kit = prefab("Kit")
    cube("Fan", into=kit).driver_add("rotation_euler", 2).driver.expression = "frame / 10"
    kit = link(tmp_path, kit)
    bpy.context.scene.collection.children.link(kit)
    assert export(tmp_path).read("glb").clips
    assert not bpy.data.objects["Fan"].animation_data.action
