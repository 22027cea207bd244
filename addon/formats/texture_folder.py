"""`<name>.textures`, beside the exported files: gives each file in it a name of its own."""

import re
from pathlib import Path

from ..outputs import Outputs


class TextureFolder:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs, self.folder = outputs, outputs.path(".textures")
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

    def lightmap_entry(self, path: Path, is_srgb: bool) -> tuple[str, str]:
        """The path from the output folder, and the colour space."""
        is_srgb &= path.suffix.lower() not in (".exr", ".hdr")
        return f"{self.folder.name}/{path.name}", "srgb" if is_srgb else "linear"
