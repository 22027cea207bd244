"""The lightmap images of a glTF input: those in the table beside it, and those that the settings name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.texture.light_curve import LightCurve
from ...errors import DrawlessError
from ...model.images import SUFFIXES, LevelImage
from ...model.materials import ImageData
from ...model.scene import Lightmap
from ...settings.engines import Engine, Support
from ..images import file_fault, level_image
from ..level_files import TABLE_SUFFIX
from ..lightmap_table import LightmapFile, lightmap_path, no_such_lightmap, read_lightmap_table
from ..texture_folder import TextureFolder
from .document import Document


class GltfLightmaps:
    def __init__(self, source: Path, names: Sequence[str], document: Document) -> None:
        self.by_index: dict[int, Lightmap] = {}
        self.warnings: list[str] = []
        self._contents: dict[ImageData, tuple[Path, bool, memoryview | None]] = {}  # and whether it is sRGB
        self._curves: dict[Path, LightCurve | None] = {}
        for index, (path, space, curve, probes) in read_lightmap_table(source.with_suffix(TABLE_SUFFIX)).items():
            self._add(index, path, space == "srgb", named=False, probes=probes)
            self._curves[path] = curve
        inside = {image.get("name"): image for image in document.json.get("images", ()) if "bufferView" in image}
        for index, name in (pair for pair in enumerate(names) if pair[1].strip()):
            if image := inside.get(name):
                path = Path(re.sub(r"(?i)\.(png|jpe?g|webp)$", "", name) + SUFFIXES.get(image["mimeType"], ""))
                self._add(index, path, True, named=True, data=document.views[image["bufferView"]])
            elif (path := lightmap_path(name, source.parent)).is_file():
                self._add(index, path, True, named=True)
            else:
                self.by_index.setdefault(index, Lightmap())
                self.warnings.append(no_such_lightmap(index, name))

    def _add(self, index: int, path: Path, is_srgb: bool, named: bool, data: memoryview | None = None,
             probes: str = "") -> None:
        image = ImageData(str(path), None, str(path), file_fault(path) if data is None else "", probes)
        self.by_index[index], self._contents[image] = Lightmap(image, named=named), (path, is_srgb, data)

    def __contains__(self, image: ImageData) -> bool:
        return image in self._contents

    @property
    def files(self) -> set[Path]:
        return {path for path, _, data in self._contents.values() if data is None}

    def described(self, image: ImageData) -> LevelImage:
        path, _, data = self._contents[image]
        read = level_image(0, path.name, memoryview(path.read_bytes()) if data is None else data, ())
        return replace(read, is_float=True) if self._curves.get(path) else read

    def copy(self, image: ImageData, folder: TextureFolder, engine: Engine) -> LightmapFile | None:
        if image.fault:
            return None
        path, is_srgb, data = self._contents[image]
        if (curve := self._curves.get(path)) and engine.support("light curve") == Support.REFUSED:
            raise DrawlessError(f"{path.name} was baked for three.js, and other engines cannot read it. "
                                "Bake the level again from its source.")
        copy = folder.free_path(path.stem, path.suffix)
        folder.outputs.stage(copy).write_bytes(path.read_bytes() if data is None else data)
        return folder.lightmap_entry(copy, is_srgb, curve)
