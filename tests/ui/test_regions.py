
import bpy
from builders import camera, cube, material

from drawless.blender.result_record import BATCHES, listed
from drawless.blender.stored_settings import store, stored_values
from drawless.ui import previews


def test_one_click_adds_a_region_whose_preview_matches_the_result(inventory):
    camera(at=(0, -4, 0))
    cube("Wall", material=material(), scale=(12, 0.4, 12)), cube("Prop", (0, 4, 0))
    assert not bpy.ops.drawless.preview_culling.poll()
    bpy.ops.drawless.add_region()
    assert tuple(bpy.context.view_layer.objects.active.location) == (0, -4, 0)
    store(bpy.context.scene, "cull_gap", 0.4)

    before = inventory()
    bpy.ops.drawless.preview_culling()
    (red,) = previews._shown.tints
    assert previews._shown.label.startswith(f"{len(red.triangles)} of 24 triangles")
    assert (red.triangles[:, 0, 1] > 3).sum() == 12 and inventory() == before

    bpy.ops.drawless.optimize()
    (batch,) = listed(bpy.context.scene, BATCHES)
    assert len(batch.data.polygons) == 24 - len(red.triangles)


def test_a_second_region_stands_on_the_cursor():
    camera()
    bpy.context.scene.cursor.location = (3, 2, 0)
    bpy.ops.drawless.add_region(), bpy.ops.drawless.add_region()
    assert stored_values(bpy.context.scene)["cull_region"] == ("Camera Region", "Camera Region.001")
    assert bpy.data.objects["Camera Region.001"].location[:2] == (3, 2)
