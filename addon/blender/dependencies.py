"""Lists the other files that a scene was loaded from."""

import glob
import re
from pathlib import Path

import bpy

from ..formats.level_files import side_files_of
from ..formats.obj.cleaning import material_libraries
from .materials.image_sets import files_of


def dependencies(source: Path) -> set[Path]:
    """Returns the libraries, textures, caches and MTL files of the open scene, also those that are missing."""
    names = set(bpy.utils.blend_paths(absolute=True))
    for name in list(names):
        if "<UDIM>" in name or "<UVTILE>" in name:
            names.update(glob.glob(re.sub("<UDIM>|<UVTILE>", "*", glob.escape(name))))
    names.update(str(path) for image in bpy.data.images if image.source == "SEQUENCE" for path in files_of(image))
    if source.suffix.lower() != ".blend":
        names.update(path.name for path in side_files_of(source))
    if source.suffix.lower() == ".obj":
        names.update(map(str, material_libraries(source)))
    return {source.parent / name for name in names if name}
