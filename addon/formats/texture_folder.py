"""Gives a unique name to each file in `<name>.textures`, the folder beside the exported files."""

import re
from pathlib import Path

from ..core.texture.light_curve import LightCurve
from ..outputs import Outputs
from .level_files import TEXTURES_SUFFIX
from .lightmap_table import LightmapFile


class TextureFolder:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs, self.folder = outputs, outputs.path(TEXTURES_SUFFIX)
        self.taken = {path.name.lower() for path in outputs.paths if path.parent == self.folder}

    def free_path(self, stem: str, extension: str) -> Path:
        stem = re.sub(r"[^\w.-]", "_", stem).strip(".-") or "texture"
        name, number = f"{stem}{extension}", 1
        while name.lower() in self.taken:
            number += 1
            name = f"{stem}_{number}{extension}"
        return self.claim(name)

    def claim(self, name: str) -> Path:
        self.taken.add(name.lower())
        return self.folder / name

    def lightmap_entry(self, path: Path, is_srgb: bool, curve: LightCurve | None = None) -> LightmapFile:
        """Describes a lightmap image for the table, with a path that starts at the output folder."""
        is_srgb &= path.suffix.lower() not in (".exr", ".hdr")
        return LightmapFile(Path(self.folder.name, path.name), "srgb" if is_srgb else "linear", curve)
