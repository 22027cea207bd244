"""Copies the textures into `<name>.textures`, beside the exported files."""

import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PureWindowsPath

from bpy.types import Image

from ...cache import Cache
from ...formats.lightmap_table import LightmapFile
from ...formats.texture_folder import TextureFolder
from ...model.images import SUFFIXES, LevelImage, digest_of
from ...model.materials import ImageData, shading_of
from ...model.scene import Scene
from ...outputs import Outputs
from ...settings import Settings
from ...settings.engines import Support
from ..materials.baked_images import BAKED, save_on_curve
from ..materials.image_sets import file_of, files_of, is_unsaved_set, tile_name, unsaved_tiles
from ..materials.images import image_block, is_painted
from ..materials.level_images import file_bytes
from ..temporary import Changes

EXTENSIONS = {"JPEG": ".jpg", "OPEN_EXR": ".exr", "TARGA": ".tga", "TARGA_RAW": ".tga", "TIFF": ".tif"}


class TextureFiles(TextureFolder):
    def __init__(self, scene: Scene, outputs: Outputs) -> None:
        super().__init__(outputs)
        self.images = sorted({image_block(image) for surface in scene.surfaces for image in surface.shading.images},
                             key=lambda image: image.name_full)
        self._copies: dict[Image, Path | None] = {}
        self._by_source: dict[object, Path] = {}
        self._files: dict[str, str] = {}  # the file in the folder that each name or pattern stands for
        lightmaps = self._lightmaps = [image_block(each.image) for each in scene.lightmaps.values() if each.image]
        of_slots = {image_block(image) for material in {each for source in scene.sources for each in source.materials}
                    for image in shading_of(material).images}
        outputs.protect(path for image in {*self.images, *lightmaps, *of_slots} for path in files_of(image))
        self._recoded: dict[bytes, LevelImage] = {}
        self._atlases = {image_block(image) for surface in scene.surfaces
                         if surface.material and surface.material.is_atlas for image in surface.shading.images}

    def choose(self, images: Iterable[LevelImage]) -> None:
        """Sets the recoded images. From now on, each is written in place of any file that has its original bytes."""
        # Of two images that were equal, and got unlike sizes for unlike roles, the larger serves both.
        images = sorted(images, key=lambda image: image.pixels)
        lengths = {len(image.sources[0].data) for image in images if image.data is not image.sources[0].data}
        largest = {image.sources[0].digest: image for image in images if len(image.sources[0].data) in lengths}
        recoded = {digest: image for digest, image in largest.items() if image.data is not image.sources[0].data}
        if recoded != self._recoded:
            self._recoded, self._copies = recoded, {}
        for image in filter(self._atlases.__contains__, self.images):
            self.copy(image)  # they exist nowhere else, so they are saved also beside a .blend that embeds them

    def copy(self, image: Image) -> Path | None:
        """Copies an image once, and returns its path, which for a UDIM set is a pattern. A missing one gives None."""
        if image not in self._copies:
            is_set = image.source in ("TILED", "SEQUENCE")
            self._copies[image] = self._write_set(image) if is_set else self._write(image)
        return self._copies[image]

    def copy_lightmap(self, lightmap: ImageData, settings: Settings) -> LightmapFile | None:
        """Copies a lightmap. One that Drawless baked becomes a small WebP if the engine's script can decode that."""
        if (image := image_block(lightmap)).get(BAKED) and settings.target.support("light curve") == Support.DEFAULT:
            small = self.free_path(PureWindowsPath(image.filepath).stem, ".webp")
            curve = save_on_curve(image, self.outputs.stage(small), Cache(settings.cache))
            return self.lightmap_entry(small, False, curve)
        if not (path := self.copy(image)):
            return None
        _ = image.size[0]  # loads it, which tells the colour space
        return self.lightmap_entry(path, image.colorspace_settings.name == "sRGB")

    def redirect(self, images: Iterable[Image], changes: Changes) -> dict[str, str]:
        """Points images at their copies. Returns the path from the output folder for each name that exporters write."""
        for image in images:
            if copy := self.copy(image):
                changes.set(image, "filepath_raw", str(copy))
        return {name: f"{self.folder.name}/{file}" for name, file in self._files.items()}

    def _write_set(self, image: Image) -> Path | None:
        source = file_of(image)
        packed = {Path(tile_name(source.name, tile.tile_number)): tile.packed_file.data
                  for tile in image.packed_files}
        if is_unsaved_set(image):
            pattern, tiles = unsaved_tiles(image)
            source, packed = Path(pattern), {Path(name): content for name, content in tiles.items()}
        files = sorted(packed) or [path for path in files_of(image) if path.is_file()]
        key = image if packed else (source, *files)
        if not files or key in self._by_source:
            return self._by_source.get(key)
        names = [_safe(path.name) for path in files]
        # In front, since Blender takes the last number in a name for the frame.
        prefixes = (f"{number}_" if number > 1 else "" for number in count(1))
        prefix = next(each for each in prefixes if self.taken.isdisjoint((each + name).lower() for name in names))
        for path, name in zip(files, names, strict=True):
            staged = self.outputs.stage(self.claim(prefix + name))
            if packed:
                staged.write_bytes(packed[path])
            else:
                shutil.copyfile(path, staged)
        pattern = prefix + _safe(source.name)
        self._files.setdefault(pattern, prefix + names[0])  # FBX and MTL name one file
        self._by_source[key] = self.folder / pattern
        return self._by_source[key]

    def _write(self, image: Image) -> Path | None:
        """Writes one image.

        Equal files are written once, unless one is data and one colour: engines set that by file.
        """
        source, is_on_disk = file_of(image), not (is_painted(image) or image.packed_file)
        if is_on_disk and not source.is_file():
            return None
        data = file_bytes(image)
        recoded = self._recoded.get(digest := digest_of(data))
        own_name = image in self._lightmaps and (source if is_on_disk else image)
        if (key := (digest, image.colorspace_settings.is_data, recoded, own_name)) in self._by_source:
            return self._by_source[key]
        if is_on_disk:
            stem, suffix = source.stem, source.suffix
        else:
            stem = (PureWindowsPath(image.filepath.lstrip("/\\")).stem
                    or re.sub(r"\.(png|jpe?g)$", "", image.name, flags=re.IGNORECASE))
            _ = image.size[0]  # loads it, which tells the format
            suffix = EXTENSIONS.get(image.file_format, f".{image.file_format.lower()}")
        if recoded and recoded.mime_type != recoded.sources[0].mime_type:
            suffix = SUFFIXES[recoded.mime_type or ""]
        path = self._by_source[key] = self.free_path(stem, suffix)
        self.outputs.stage(path).write_bytes(recoded.data if recoded else data)
        if recoded:
            self.outputs.stage_exact(path).write_bytes(data)  # verification compares it with the source's
        return path

    def claim(self, name: str) -> Path:
        self._files[name] = name
        return super().claim(name)


def _safe(name: str) -> str:
    return re.sub(r"(<UDIM>|<UVTILE>)|[^\w.-]", lambda found: found[1] or "_", name)
