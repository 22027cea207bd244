"""Imports an OBJ file through a cleaned copy."""

import tempfile
from pathlib import Path

import bpy

from ...errors import DrawlessError
from ...formats.obj.cleaning import LIBRARY, cleaned


def import_obj(path: Path) -> list[str]:
    """Returns warnings."""
    obj, mtl, warnings, faces, names_objects = cleaned(path)
    with tempfile.TemporaryDirectory(prefix="drawless-") as scratch:
        for name, text in ((path.name, obj), (LIBRARY, mtl)):  # an object with no name gets the file's
            Path(scratch, name).write_text(text, "utf-8", "surrogateescape", newline="\n")
        # Validating would remove the back of a face that is written once for each side.
        bpy.ops.wm.obj_import(filepath=str(Path(scratch, path.name)), use_split_groups=not names_objects,
                              validate_meshes=False)
    for image in bpy.data.images:
        if image.filepath.startswith(scratch):  # it is missing, so Blender took its path for a relative one
            image.filepath = str(Path("/", image.filepath.removeprefix(scratch).lstrip("/\\")))
    if not bpy.data.objects:
        raise DrawlessError("The file holds no OBJ geometry.")
    if (lost := faces - sum(len(mesh.polygons) for mesh in bpy.data.meshes)) > 0:
        warnings.append(f"{lost} of the {faces} faces in {path.name} are left out: they name a vertex that the file "
                        "lacks, have fewer than three different ones, or repeat another face.")
    return warnings
