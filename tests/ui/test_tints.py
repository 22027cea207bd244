from itertools import product

import bpy
import numpy as np
import pytest
from builders import add, animate, camera, cube, grid, instance, mesh, prefab

from drawless.blender.stored_settings import store
from drawless.ui.lod_tints import lod_tints
from drawless.ui.tints import batch_tints, kept_tints, order_tints
from drawless.ui.walk_tints import drawn_tints, region_tints


@pytest.mark.parametrize("operator", ["analyze", "optimize"])
def test_batches_and_kept_objects(operator):
    for number in range(4):
        cube(at=(number * 3, 0, 0), layer=number % 2)
    parts = prefab("Parts")
    cube(into=parts)
    animate(cube("Flag", (0, 0, 20), into=parts))
    instance("Mast", parts, (0, 50, 0))
    getattr(bpy.ops.drawless, operator)()
    (kept,) = kept_tints(bpy.context)
    assert kept.triangles.mean(axis=(0, 1)) == pytest.approx((0, 50, 20))
    (batches,) = batch_tints(bpy.context)
    assert len(np.unique(batches.colours, axis=0)) == 2
    assert len(batches.triangles) == 60


def test_draw_order_goes_from_bright_to_dark(scene):
    camera(at=(0, 0, 0))
    for distance in (30, 10, 20):
        cube(at=(0, distance, 0))
    scene.drawless.sort = "exact"
    bpy.ops.drawless.optimize()
    (tint,) = order_tints(bpy.context)
    near_to_far = np.linalg.norm(tint.triangles.mean(axis=1), axis=1).argsort(kind="stable")
    brightness = tint.colours[near_to_far, :3].sum(axis=1).reshape(3, 12)
    assert (np.diff(brightness.mean(axis=1)) < -0.4).all()


def test_the_walk_and_what_is_drawn_from_the_cursor(scene, monkeypatch):
    for name, x in (("West", 0), ("East", 30)):  # two shut rooms, each with a rug that is worth hiding
        for axis, side in product(range(3), (-1, 1)):
            at, scale = [x, 0, 2], [6.0, 6.0, 6.0]
            at[axis] += 2.5 * side
            scale[axis] = 1
            cube(f"{name} {axis} {side}", at, scale=scale)
        add(f"{name} Rug", mesh(grid(20, 20)), (x, 0, 0.01), scale=(0.05, 0.05, 1))
    scene.drawless.engine = "three"
    store(scene, "walk_start", [0, 0, 1, 30, 0, 1])
    bpy.ops.drawless.analyze()
    monkeypatch.setattr("drawless.pipeline.optimizing", None)  # nothing is computed again

    (floor,) = region_tints(bpy.context)
    west = floor.triangles[floor.triangles[:, 0, 0] < 15]
    areas = np.linalg.norm(np.cross(west[:, 1] - west[:, 0], west[:, 2] - west[:, 0]), axis=1) / 2
    assert 12 < areas.sum() <= 20 and np.median(west[..., 2]) == pytest.approx(0, abs=0.1)

    for cursor, rooms in (((0, 0, 0), {0}), ((30, -1, 1.7), {30}), ((15, 0, 0), {0, 30})):
        scene.cursor.location = cursor
        (drawn,) = drawn_tints(bpy.context)
        rugs = drawn.triangles[np.isclose(drawn.triangles[:, 0, 2], 0.01)]
        assert set(np.round(rugs[:, 0, 0] / 30) * 30) == rooms


def test_each_level_of_detail_has_the_shape_in_fewer_triangles(scene):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=2, location=(5, 0, 0))
    scene.drawless.engine, scene.drawless.lods = "godot", True
    bpy.ops.drawless.optimize()
    counts = []
    for lod in range(3):
        bpy.context.window_manager.drawless_lod = lod
        (tint,) = lod_tints(bpy.context)
        assert np.linalg.norm(tint.triangles - (5, 0, 0), axis=2) == pytest.approx(2, abs=1e-3)
        counts.append(len(tint.triangles))
    assert 1280 == counts[0] > counts[1] > counts[2]
