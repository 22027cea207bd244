"""Imports an OBJ file through a cleaned copy."""

import tempfile
from pathlib import Path

import bpy

from ...errors import DrawlessError
from ...formats.obj.cleaning import LIBRARY, cleaned


def import_obj(path: Path) -> list[str]:
    """Imports the file into the open scene. Returns warnings."""
    obj, mtl, warnings, faces, names_objects, groups = cleaned(path)
    with tempfile.TemporaryDirectory(prefix="drawless-") as scratch:
        for name, text in ((path.name, obj), (LIBRARY, mtl)):  # an object with no name gets the file's
            Path(scratch, name).write_text(text, "utf-8", "surrogateescape", newline="\n")
        # Validating would remove the back of a face that is written once for each side.
        bpy.ops.wm.obj_import(filepath=str(Path(scratch, path.name)), use_split_groups=not names_objects,
                              validate_meshes=False)
    _parent_groups(groups)
    for image in bpy.data.images:
        if image.filepath.startswith(scratch):  # it is missing, so Blender took its path for a relative one
            image.filepath = str(Path("/", image.filepath.removeprefix(scratch).lstrip("/\\")))
    if not bpy.data.objects:
        raise DrawlessError("The file holds no OBJ geometry.")
    if (lost := faces - sum(len(mesh.polygons) for mesh in bpy.data.meshes)) > 0:
        warnings.append(f"{lost} of the {faces} faces in {path.name} are left out: they name a vertex that the file "
                        "lacks, have fewer than three different ones, or repeat another face.")
    return warnings


def _parent_groups(groups: dict[str, tuple[str, str]]) -> None:
    """Gives each group its own name and its object as parent. An object with only groups becomes an empty."""
    objects = {item.name: item for item in bpy.data.objects}
    for stand_in, (owner, name) in groups.items():
        if item := objects.get(stand_in):
            if owner not in objects:
                objects[owner] = bpy.data.objects.new(owner, None)
                bpy.context.scene.collection.objects.link(objects[owner])
            item.name = item.data.name = name
            item.parent, item.matrix_parent_inverse = objects[owner], objects[owner].matrix_basis.inverted()
