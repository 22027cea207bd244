"""The second export is one click, which replaces and removes only what the first wrote."""

import json
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import bpy
import exported
import numpy as np
import pytest
from builders import camera, cube, image, textured

import drawless
from drawless.ui.viewing import address_of

ops = bpy.ops.drawless


@pytest.fixture
def out(scene, tmp_path):
    cube("Wall")
    camera()
    scene.drawless.engine, scene.drawless.compress = "three", "none"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    assert not ops.export_again.poll() and not ops.view.poll()
    ops.export(filepath="//out/level.glb")
    return tmp_path / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_writes_to_the_same_place_after_a_failure_and_with_another_engine(out, scene):
    cube("Crate", (5, 0, 0))
    scene.drawless.max_triangles = 1
    with pytest.raises(RuntimeError, match="Over budget"):
        ops.export_again()
    scene.drawless.max_triangles = 0
    assert ops.export_again() == {"FINISHED"} and len(exported.read(out / "level.glb").all("positions")) == 24
    scene.drawless.engine = "unity"
    assert ops.export_again() == {"FINISHED"} and (out / "level.fbx").exists()


@pytest.mark.parametrize("name", ["level.glb", "level.report.html", "level.collision.json"])
def test_a_file_that_the_last_export_did_not_write_is_not_replaced(out, scene, name):
    scene.drawless.collision = "mesh"
    (out / name).write_text("by hand")
    before = contents(out)
    with pytest.raises(RuntimeError, match=f"{name} is not as this scene's last export left it"):
        ops.export_again()
    assert contents(out) == before
    assert ops.export(filepath="//out/level.glb") == ops.export_again() == {"FINISHED"}


def test_a_side_file_that_was_edited_is_not_removed(out, scene):
    scene.drawless.collision = "mesh"
    ops.export_again()
    (colliders := out / "level.collision.json").write_text(colliders.read_text() + " ")
    scene.drawless.collision = "none"
    with pytest.raises(RuntimeError, match=f"{colliders.name} is not as this scene's last export left it"):
        ops.export_again()
    assert colliders.exists()


def test_a_copy_of_the_file_and_its_original_do_not_replace_each_others_level(out, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "copy.blend"))
    assert not ops.export_again.poll()
    ops.export(filepath="//out/level.glb")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    with pytest.raises(RuntimeError, match="Export As"):
        ops.export_again()


@pytest.mark.parametrize("others", [(), ("fbx",)])
def test_streamed_images_of_the_last_export_are_removed(out, scene, others):
    chance = np.random.default_rng(0)
    wall = cube("Painted", (3, 0, 0), textured(image(pixels=chance.random((256, 256, 4)))))
    wall.data.uv_layers[0].uv.foreach_set("vector", chance.random(48))
    for extension in others:
        ops.export(filepath=f"//out/level.{extension}")
    needed = contents(out / "level.textures")
    scene.drawless.stream = True
    ops.export(filepath="//out/level.glb")
    assert len(contents(out / "level.textures")) == len(needed) + 1
    bpy.data.objects.remove(wall)
    ops.export_again()
    assert contents(out / "level.textures") == needed


def test_the_viewer_follows_exports_with_no_thread_and_ends_with_the_add_on(out):
    def state():
        connection = HTTPConnection(urlsplit(url).netloc)
        connection.request("GET", "/.level")
        return json.load(connection.getresponse())

    threads = threading.active_count()
    assert ops.view() == {"FINISHED"}
    url = address_of(out / "level.glb")
    first = state()
    ops.export_again()
    assert state()["version"] != first["version"] and first["views"] and threading.active_count() == threads
    drawless.unregister()
    drawless.register()
    with pytest.raises(ConnectionRefusedError):
        state()
