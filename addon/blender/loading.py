"""Opens a scene file in place of whatever is open. Scripts embedded in it never run."""

from pathlib import Path

import bpy

from ..errors import DrawlessError, cause_of
from ..formats.level_files import TABLE_SUFFIX
from ..formats.readable import check_readable
from .importing.fbx import import_fbx
from .importing.obj import import_obj
from .materials.lightmap_images import import_lightmaps

_OLDEST_TESTED = (4, 3)  # the sample scenes are saved by it, and must open in 4.2 too


def load(path: Path) -> list[str]:
    """Opens a .blend, or imports another format into an empty file. Returns warnings."""
    check_readable(path)
    suffix = path.suffix.lower()
    try:
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
            return []
        warnings = _import(path)
        import_lightmaps(path.with_suffix(TABLE_SUFFIX), bpy.context.scene)
        return warnings
    except RuntimeError as error:
        likely = " It is damaged, cut short or from a newer Blender." if suffix == ".blend" else ""
        cause = cause_of(error).replace(str(path), path.name).rpartition("': ")[2]
        raise DrawlessError(f"Blender {bpy.app.version_string} cannot read this file ({cause}).{likely}") from error


def check_version() -> None:
    """Refuses a file from a later release. Blender would open it, and silently drop what it does not know."""
    saved_by = tuple(bpy.data.version)[:2]
    if saved_by > max(bpy.app.version[:2], _OLDEST_TESTED):
        raise DrawlessError(
            f"The file is from Blender {saved_by[0]}.{saved_by[1]}, and this is {bpy.app.version_string}, "
            "which could lose parts of it. Use a newer Blender.")


def _import(path: Path) -> list[str]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    match path.suffix.lower():
        case ".fbx":
            return import_fbx(path)
        case ".obj":
            return import_obj(path)
        case _:
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
            return []
