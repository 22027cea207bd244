"""How Drawless uses Blender's glTF and FBX add-ons, whichever version of them is loaded."""

import ast
import importlib.util
import inspect
import os
import sys
from pathlib import Path

import bpy
import exported
import pytest
from builders import animate, camera, cube, export, image, light, textured

from drawless.batch import cli

ADD_ONS = ("io_scene_gltf2", "io_scene_fbx")


def version_in(folder):
    tree = ast.parse((folder / "__init__.py").read_text("utf-8"))
    info = next(each.value for each in tree.body if isinstance(each, ast.Assign) and each.targets[0].id == "bl_info")
    return ".".join(map(str, ast.literal_eval(info)["version"]))


def loaded_modules():
    return [module for name, module in list(sys.modules.items()) if name.startswith(ADD_ONS)]


def test_the_street_is_written_with_the_exporters_that_were_asked_for(root, tmp_path):
    home = Path(os.environ.get("DRAWLESS_EXPORTERS") or Path(importlib.util.find_spec(ADD_ONS[0]).origin).parents[1])
    bpy.ops.wm.open_mainfile(filepath=str(root / "sample_scenes" / "street.blend"))
    assert cli.main(["-o", str(tmp_path), "--format", "glb,fbx"]) == 0
    glb, fbx = (exported.read(tmp_path / f"street.{extension}") for extension in ("glb", "fbx"))
    assert len(glb.all("positions")) == len(fbx.all("positions")) > 1000
    assert glb.clips and fbx.clips and glb.raw["images"] and fbx.images
    assert glb.raw["asset"]["generator"].endswith(f"v{version_in(home / ADD_ONS[0])}")
    assert f" {version_in(home / ADD_ONS[1])} " in fbx.raw.all("FBXHeaderExtension")[0]["Creator"]
    assert all(Path(module.__file__).is_relative_to(home) for module in loaded_modules() if module.__file__)


def functions():
    """Those of the add-ons' modules and of their classes."""
    holders = [*loaded_modules(), *(each for module in loaded_modules() for each in vars(module).values()
                                    if inspect.isclass(each) and each.__module__ == module.__name__)]
    return {(holder, name): each for holder in holders for name, each in vars(holder).items()
            if inspect.isroutine(each) and not name.startswith("__annotate")}


@pytest.mark.parametrize("extension", ["glb", "fbx"])
def test_no_function_of_an_exporter_is_replaced(tmp_path, extension):
    cube("Wall", material=textured(image()))
    animate(cube("Door"))
    light(), camera()
    getattr(bpy.ops.export_scene, "gltf" if extension == "glb" else "fbx")(filepath=str(tmp_path / "plain"))
    before, during = functions(), []

    def on_call(frame, event, argument):
        if frame.f_code.co_name == "execute" and frame.f_globals["__name__"] in ADD_ONS:
            during.append(functions())

    sys.setprofile(on_call)
    try:
        export(tmp_path, extension)
    finally:
        sys.setprofile(None)
    assert len(before) > 100
    assert during
    for found in (*during, functions()):
        assert [name for (holder, name), each in before.items() if found.get((holder, name)) is not each] == []
