"""The zip, installed into a clean profile of the Blender that runs the tests."""

import json
import os
import runpy
import subprocess
import zipfile

import bpy
import pytest
from gltf_files import draco_parts, meshopt_parts, quad, save

from drawless.library_fetching import PLATFORM, PYTHON, install, wheel
from drawless.library_table import LIBRARIES, NPM_PACKAGES

pytestmark = pytest.mark.skipif(not bpy.app.binary_path, reason="the bpy wheel installs no extensions")

EVERY_OPERATOR = """
import addon_utils, bpy, sys, urllib.request
folder = sys.argv[-1]
ops, name = bpy.ops.drawless, "bl_ext.user_default.drawless"

def traces():
    handlers = [each for kind in dir(bpy.app.handlers) if isinstance(found := getattr(bpy.app.handlers, kind), list)
                for each in found]
    functions = handlers + bpy.types.TOPBAR_MT_file_export._dyn_ui_initialize()
    return [*(each for each in functions if each.__module__.startswith(name)), *dir(ops),
            *(each for holder in (bpy.types, bpy.types.Scene, bpy.types.WindowManager) for each in dir(holder)
              if "drawless" in each.lower())]

assert len(traces()) > 30
scene = bpy.context.scene
scene.drawless.max_vertices, scene.drawless.format = 12, {"glb"}
bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/level.blend")
scene.drawless.add_keep, scene.drawless.cull_gap = "Door", 1
scene.drawless.bake_lightmaps, scene.drawless.lightmap_size, scene.drawless.lightmap_samples = True, 64, 2
bpy.data.objects["Light"].select_set(True)
calls = {
    "toggle_mark": {"name": "layer"}, "copy_marks": {}, "add_preset": {"name": "Mine"},
    "remove_entry": {"option": "keep"}, "add_region": {}, "preview_culling": {}, "hide_tints": {}, "analyze": {},
    "turn_page": {"group": "Batches"}, "select": {}, "optimize": {}, "toggle_baked_light": {}, "merge": {},
    "sort_triangles": {}, "reorder_vertices": {}, "flip": {}, "export": {"filepath": f"{folder}/panel.fbx"},
    "export_again": {}, "open_report": {}, "add_start": {}, "show_worst_view": {},
    "apply_preset": {"filepath": bpy.utils.user_resource("SCRIPTS", path="presets/drawless") + "/Mine.py"}}
assert sorted([*calls, "apply_advice", "view"]) == dir(ops), dir(ops)  # one cube gets no advice
for operator, arguments in calls.items():
    assert getattr(ops, operator)(**arguments) == {"FINISHED"}, operator
assert list(scene["drawless_settings"]["keep"]) == ["Door"]  # removed, and brought back by the preset

scene.drawless.start = ""  # it is inside the cube
addon_utils.disable(name)
assert not traces(), traces()
addon_utils.enable(name)
assert ops.export_again.poll()  # the place is remembered beyond the session
assert ops.export(filepath=f"{folder}/viewed.glb") == ops.view() == {"FINISHED"}
((_, url),) = sys.modules[f"{name}.ui.viewing"]._servers.values()
for path in ("viewed.glb", ".three/build/three.module.js", ".viewer/viewer.js", ".drawless/drawless.js"):
    assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path).read()
assert ops.analyze() == {"FINISHED"}
"""

DECODING = """
import pathlib, sys
from bl_ext.user_default.drawless.formats.gltf.loading import load_gltf
from bl_ext.user_default.drawless.libraries import library, npm_file
from bl_ext.user_default.drawless.javascript import JavaScript
folder, before = pathlib.Path(sys.argv[-1]), list(sys.path)
for name in ("meshopt", "DracoPy"):
    assert load_gltf(folder / f"{name}.glb").array(0).max(axis=0).tolist() == [2, 1, 0]
    assert pathlib.Path(sys.modules[name].__file__).is_relative_to(folder / "profile")
assert pathlib.Path(library("PIL.Image").__file__).is_relative_to(folder / "profile")
library("PIL.Image").new("RGB", (4, 4)).save(folder / "image.webp")
with JavaScript("const valid = bytes => [Uint8Array.of(WebAssembly.validate(bytes))]") as script:
    assert script.call("valid", npm_file("basis-encoder", "dist/basis/basis_encoder.wasm"))[0][0]
assert sys.path == before
"""


def test_the_installed_extension(root, tmp_path):
    def blender(*arguments):
        answer = subprocess.run([bpy.app.binary_path, *map(str, arguments)], capture_output=True, text=True,
                                env=os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")})
        assert answer.returncode == 0 and "Traceback" not in answer.stderr, answer.stdout + answer.stderr

    (tmp_path / "profile").mkdir()
    wheels = [wheel(module, PYTHON, PLATFORM) for module in LIBRARIES]
    build = runpy.run_path(str(root / "scripts" / "build.py"))["build"]
    built = build([bpy.app.binary_path], tmp_path, PLATFORM, wheels,
                  {name: install(name, PYTHON, PLATFORM) for name in NPM_PACKAGES})
    assert all(zipfile.ZipFile(built).read(f"wheels/{each.name}") == each.read_bytes() for each in wheels)
    assert {"LICENSE", "blender_manifest.toml", "presets/Defaults.py"} < set(zipfile.ZipFile(built).namelist())
    assert not any("fetching" in name for name in zipfile.ZipFile(built).namelist())
    blender("-c", "extension", "install-file", "--repo", "user_default", "--enable", built)
    blender("-b", "--python-exit-code", "1", "--python-expr", EVERY_OPERATOR, "--", tmp_path)
    assert (tmp_path / "panel.fbx").stat().st_size
    save(tmp_path / "meshopt.glb", *meshopt_parts(quad()))
    save(tmp_path / "DracoPy.glb", *draco_parts(quad()))
    blender("-b", "--python-exit-code", "1", "--python-expr", DECODING, "--", tmp_path)

    # The saved settings hold with the extension's command, and in a Blender that does not have it.
    blender("-c", "drawless", tmp_path / "level.blend", tmp_path / "panel.fbx", "-o", tmp_path / "command")
    blender("-b", "--factory-startup", tmp_path / "level.blend", "-P", root / "scripts" / "optimize.py",
            "--", "-o", tmp_path / "script")
    assert (tmp_path / "command" / "panel.fbx").exists()
    for folder in ("command", "script"):
        report = json.loads((tmp_path / folder / "level.report.json").read_text())
        assert max(batch["vertices"] for batch in report["batches"]) <= 12
        assert "level.glb" in report["outputs"]
