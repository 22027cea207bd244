"""Tests run inside Blender, except those in the OUTSIDE folders, which need none or start their own."""

import importlib.util
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]
OUTSIDE = ("core", "model", "steps", "formats", "batch", "external")
IN_BLENDER = "bpy" in sys.modules

runpy.run_path(str(ROOT / "addon" / "launch.py"))["load"]("version")  # from here on, `import drawless` works

os.environ["DRAWLESS_CACHE_SIZE"] = "0"  # so that no test takes another's results

settings.register_profile(
    "quick", max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.load_profile("quick")

collect_ignore = [
    path.name for path in (ROOT / "tests").iterdir()
    if path.name != "conftest.py" and (path.name in OUTSIDE) == IN_BLENDER]


@pytest.fixture(autouse=True, scope="session")
def exporters():
    """The glTF and FBX add-ons in the folder that DRAWLESS_EXPORTERS names take the place of Blender's own."""
    if IN_BLENDER and (folder := os.environ.get("DRAWLESS_EXPORTERS")):
        import addon_utils
        import bpy

        # 4.2's FBX add-on uses these two, which 4.3 no longer has.
        bpy.types.AttributeGroup = object
        bpy.types.Light.shadow_color = property(lambda light: (0.0, 0.0, 0.0), lambda light, colour: None)
        for name in ("io_scene_fbx", "io_scene_gltf2"):
            addon_utils.disable(name)
            for module in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[module]
            spec = importlib.util.spec_from_file_location(name, Path(folder, name, "__init__.py"))
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            module.__time__ = os.path.getmtime(spec.origin)  # or Blender takes it for changed, and reloads its own
            assert addon_utils.enable(name) is module


@pytest.fixture(autouse=True)
def scene():
    """A fresh empty scene for every test inside Blender."""
    if not IN_BLENDER:
        return None
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of public levels and test files beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


def missing(what):
    (pytest.fail if os.environ.get("DRAWLESS_REQUIRE_TOOLS") else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="session")
def tool():
    """`tool("godot")` is the program that the variable GODOT names, else the one on PATH."""
    def find(name):
        program = shutil.which(os.environ.get(name.upper().replace("-", "_"), name)) or missing(name)
        return missing("a Blender with a window") if Path(program).with_name("blender_wheel.py").exists() else program

    return find


@pytest.fixture(scope="session")
def node_modules():
    """The folder with the packages of tests/external/package.json."""
    folder = Path(os.environ.get("NODE_MODULES", ROOT / "tests" / "external" / "node_modules"))
    return folder if folder.is_dir() else missing("node_modules")
