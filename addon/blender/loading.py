"""Opens a scene file in place of whatever is open. Scripts embedded in it never run."""

import codecs
import re
from pathlib import Path

import bpy

from ..errors import DrawlessError, cause_of
from ..formats.lightmap_table import TABLE_SUFFIX
from ..formats.readable import check_readable
from .importing.fbx import import_fbx
from .materials.lightmap_images import import_lightmaps

_OLDEST_TESTED = (4, 3)  # the sample scenes are saved by it, and must open in 4.2 too


def load(path: Path) -> list[str]:
    """Returns warnings."""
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
    """Blender opens some files from later releases, and silently drops what it does not know."""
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
            _check_obj_text(path)
            bpy.ops.wm.obj_import(filepath=str(path))
            _check_whole_obj(path)
        case _:
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    return []


def _check_obj_text(path: Path) -> None:
    """The importer passes over what it cannot read, and would give other geometry with no error."""
    with path.open("rb") as file:
        start = file.read(65536)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or re.match(codecs.BOM_UTF8 + rb"[ \t]*\w", start):
        raise DrawlessError("Blender misreads the encoding of this file. Save it as UTF-8 with no byte order mark.")
    if line := re.search(rb"^v[tn]?[ \t][^#\r\n]*\d,\d[^\r\n]*", start, re.MULTILINE):
        raise DrawlessError(f"OBJ needs decimal points, and the file has commas: {line[0].decode('latin-1')!r}. "
                            "Export it again with English number formats.")


def _check_whole_obj(path: Path) -> None:
    """OBJ has no header and no end mark, so the importer accepts anything."""
    if not bpy.data.objects:
        raise DrawlessError("The file holds no OBJ geometry.")
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 65536))
        keyword, *values = file.read().rpartition(b"\n")[2].partition(b"#")[0].split() or [b""]
    whole_face = len(values) >= 3 and values[0].count(b"/") == values[-1].count(b"/") and values[-1][-1:].isdigit()
    if keyword in (b"v", b"vt", b"vn") or (keyword == b"f" and not whole_face):
        raise DrawlessError("The file is cut short: it ends in the middle of a mesh.")
