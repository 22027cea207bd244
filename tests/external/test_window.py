"""Blender's real window under Xvfb, driven by mouse and keyboard."""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT = 1000, 700
EXPORT, PREVIEW, OPTIMIZE = 130, 171, 202  # pixels below the top of the sidebar
ENGINE, FORMAT = 19, 45  # and of the file browser's


class Window:
    def __init__(self, tool, folder, environment):
        self.tool, self.folder, self.environment = tool, folder, environment

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not (value := condition()):
            assert time.monotonic() < deadline and "Traceback" not in self.log, self.log
            time.sleep(0.05)
        return value

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, expression):
        (self.folder / "asked").write_text(expression)
        (self.folder / "asked").rename(self.folder / "question")
        self.until((self.folder / "answer").exists)
        return json.loads((self.folder / "answer").replace(self.folder / "read").read_text())

    def wait_for(self, expression):
        return self.until(lambda: self.ask(expression))

    def do(self, *arguments):
        subprocess.run([self.tool("xdotool"), *map(str, arguments)], env=self.environment, check=True)
        for _ in range(2):  # Blender has seen the event once its loop has gone round
            self.ask("None")

    def click(self, below):
        x, top = self.ask("sidebar().x + sidebar().width * 2 // 3, sidebar().y + sidebar().height")
        for shift in (3, 0):
            self.do("mousemove", x + shift, HEIGHT - top + below)
        self.do("click", 1)

    def middle_pixel(self):
        x, y = self.ask("viewport().x + viewport().width // 2 + 25, viewport().y + viewport().height // 2")
        picture = self.folder / "window.png"
        subprocess.run([self.tool("import"), "-window", "root", picture], env=self.environment, check=True)
        return np.asarray(Image.open(picture).convert("RGB"), int)[HEIGHT - y, x]


@pytest.fixture
def window(tool, tmp_path):
    command = [tool("blender"), "-p", "0", "0", str(WIDTH), str(HEIGHT), "--factory-startup",
               "-P", Path(__file__).with_name("window_side.py"), "--", tmp_path]
    screen = [tool("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset",
              "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as server:
        environment = os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "WAYLAND_DISPLAY": "",
                                    "BLENDER_USER_RESOURCES": str(tmp_path), "MESA_SHADER_CACHE_DIR": str(tmp_path)}
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as blender:
            try:
                yield Window(tool, tmp_path, environment)
            finally:
                blender.kill()
                server.terminate()


def export_for_godot(window, folder):
    """The name follows the engine and the format, and one model is written."""
    dialog = "viewport().spaces[0].params"
    folder.mkdir()
    window.click(EXPORT)
    window.wait_for(f"viewport().type == 'FILE_BROWSER' and {dialog}.filename == 'Scene.fbx'")
    window.ask(f"setattr({dialog}, 'directory', {bytes(folder)!r})")
    for menu, key, name in ((FORMAT, "o", "Scene.obj"), (ENGINE, "g", "Scene.glb")):
        window.click(menu)
        window.do("key", key)
        window.wait_for(f"{dialog}.filename == {name!r}")
    window.do("mousemove", WIDTH // 2, HEIGHT // 2)
    window.do("key", "Return")
    window.wait_for("findings.findings_for(window().scene) is not None")
    assert [path.name for path in folder.glob("Scene.???")] == ["Scene.glb"]
    (folder / "Scene.glb").unlink()
    window.click(EXPORT)  # now it needs no dialog
    window.until((folder / "Scene.glb").exists)
    window.wait_for("running.Stepped.progress is None")


def test_stop_optimize_preview_undo_export_and_redraw(window, tmp_path):
    inventory = "[sorted(blocks.keys()) for blocks in (bpy.data.scenes, bpy.data.objects, bpy.data.meshes)]"
    window.ask("setattr(viewport().spaces[0], 'show_region_ui', True)")
    window.wait_for("sidebar().active_panel_category != 'UNSUPPORTED'")
    window.ask("setattr(sidebar(), 'active_panel_category', 'Drawless') or viewport().tag_redraw()")
    before = window.ask(inventory)

    window.ask("never_finish()")
    window.click(PREVIEW)
    window.click(OPTIMIZE)
    window.wait_for("running.Stepped.progress == (0.95, 'Waiting')")
    window.do("key", "Escape")
    window.wait_for("running.Stepped.progress is None")
    assert window.ask(inventory) == before

    window.click(OPTIMIZE)
    window.wait_for("window().scene.name == 'Scene (Drawless)'")
    assert window.ask("sorted(window().scene.objects.keys())") == ["Batch_001", "Camera", "Light"]
    assert np.ptp(window.middle_pixel()) < 20  # the cube is grey
    for preview in ("order", "batches"):
        window.ask(f"setattr(bpy.context.window_manager, 'drawless_preview', {preview!r})")
        window.until(lambda: np.ptp(window.middle_pixel()) > 30)
        window.ask("setattr(bpy.context.window_manager, 'drawless_preview', 'none')")
        window.until(lambda: np.ptp(window.middle_pixel()) < 20)

    window.do("mousemove", 200, 300)
    window.do("key", "ctrl+z")
    window.wait_for("window().scene.name == 'Scene'")
    assert window.ask(inventory) == before

    export_for_godot(window, tmp_path / "out")

    window.ask("setattr(window().scene.drawless, 'walk_start', (0, 0, 1.5)) or list(bpy.ops.drawless.analyze())")
    window.ask("setattr(bpy.context.window_manager, 'drawless_preview', 'drawn')")
    window.until(lambda: (pixel := window.middle_pixel())[1] > pixel[2] + 30)  # green
    window.ask("setattr(window().scene.drawless, 'use_walk_start', False)")
    window.ask("setattr(bpy.context.window_manager, 'drawless_preview', 'none')")

    panels = window.ask("open_every_panel()")
    work = []
    for objects in (30, 10_000):
        window.ask(f"analyze_with({objects})")
        work.append(window.wait_for(f"len(calls) == {panels} and calls"))
    assert work[0] == work[1]
    assert "Traceback" not in window.log
