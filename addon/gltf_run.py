"""A whole run on a glTF file. It needs Blender only for what `Job.needs_blender` lists, and then asks a `Host`."""

from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from .core.visibility.view_volumes import ViewVolume, box_volumes
from .engines import write_companions
from .formats.colliders import write_colliders
from .formats.gltf.document import Document
from .formats.gltf.finishing import write_document
from .formats.gltf.lightmaps import GltfLightmaps
from .formats.gltf.loading import load_gltf
from .formats.gltf.losses import losses
from .formats.gltf.reading import GltfLevel, read_gltf
from .formats.gltf.recoding import ImageCodec
from .formats.gltf.rewriting import rewritten
from .formats.gltf.translation import GltfTranslation, Use
from .formats.lightmap_table import TABLE_SUFFIX, CopyImage, write_lightmap_table
from .formats.stream_losses import stream_losses
from .formats.texture_folder import TextureFolder
from .formats.visibility import write_visibility
from .model.assembly import with_region
from .model.level import Level
from .model.progress import Progress, within
from .model.services import Baker, MaterialLibrary
from .outputs import Outputs
from .pipeline import OPTIMIZED, optimizing
from .settings import Settings
from .steps.check_budgets import check_budgets


class Host(MaterialLibrary, Protocol):
    """Blender, with the document imported."""

    baker: Baker
    images: ImageCodec

    def view_volumes(self) -> tuple[list[ViewVolume], list[str]]:
        """Those that the settings name, and warnings."""

    def textures(self, level: Level, outputs: Outputs) -> CopyImage:
        """Writes the images of atlases, and returns what writes a baked lightmap."""

    def translate_atlases(self, uses: list[Use]) -> GltfTranslation: ...

    def write_others(self, level: Level, document: Document, outputs: Outputs) -> list[str]:
        """Writes the finished document's level in the formats other than GLB. Returns warnings."""


class GltfRun:
    def __init__(self, source: Path, settings: Settings) -> None:
        self.settings, self.document = settings, load_gltf(source)
        self.lightmaps = GltfLightmaps(source, settings.lightmaps, self.document)
        self.files = self.document.files | self.lightmaps.files | {source.with_suffix(TABLE_SUFFIX)}  # that it reads

    def exporting(self, outputs: Outputs,
                  host_for: Callable[[GltfLevel], Host] | None = None) -> Generator[Progress, None, Level]:
        """Optimizes, and stages the files unless the report has `problems`."""
        yield 0.0, "Collecting"
        settings, read = self.settings, read_gltf(self.document, self.settings)
        host = host_for(read) if host_for else None
        volumes, warnings = host.view_volumes() if host else (box_volumes(settings.cull_box or ()), [])
        level = replace(with_region(read.level, volumes), lightmaps=self.lightmaps.by_index)
        level = yield from within(0, OPTIMIZED, optimizing(
            level.warned(*warnings, *self.lightmaps.warnings), host or read.materials, host.baker if host else None,
            settings))
        level = check_budgets(level, settings)
        if level.report["problems"]:
            return level

        yield OPTIMIZED, "Writing"
        write_colliders(level, settings, outputs)
        write_visibility(level, settings, outputs)
        copy_baked = host.textures(level, outputs) if host else lambda _: None
        write_lightmap_table(level, lambda image: self.lightmaps.copy(image, TextureFolder(outputs), settings.engine)
                             if image in self.lightmaps else copy_baked(image), settings, outputs)
        document = rewritten(replace(read, level=level), host.translate_atlases if host else None, settings, outputs)
        if "glb" in settings.formats:
            level = level.warned(*write_document(document, level, settings, outputs, host.images if host else None))
        if host and (others := [extension for extension in settings.formats if extension != "glb"]):
            level = level.warned(*(warning for extension in others for warning in (
                *losses(document.json, extension), *stream_losses(level.sources, extension, from_gltf=True))))
            level = level.warned(*host.write_others(level, document, outputs))
        return level.warned(*write_companions(settings, outputs))
