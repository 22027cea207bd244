"""A glTF file as the input of an export. It needs Blender only for what `Job.needs_blender` lists."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, cast

from ...core.visibility.view_volumes import ViewVolume, box_volumes
from ...model.assembly import with_region
from ...model.images import KTX2, LevelImage
from ...model.materials import ImageData
from ...model.progress import Progress
from ...model.scene import Scene
from ...model.services import Baker, MaterialComparer, MaterialLibrary
from ...model.stages import Batched
from ...outputs import Outputs
from ...settings import Settings
from ..level_files import side_files_of
from ..lightmap_table import CopyImage
from ..stream_losses import stream_losses
from ..texture_folder import TextureFolder
from .colliding import with_colliders
from .document import Document
from .level_images import material_name, read_images, with_images
from .lightmaps import GltfLightmaps
from .loading import load_gltf
from .losses import losses
from .opacity import drop_needless_alpha
from .reading import GltfScene, read_gltf
from .rewriting import rewritten
from .translation import GltfTranslation, Use


class Host(MaterialLibrary, Protocol):
    """Blender, with the document imported."""

    baker: Baker

    def view_volumes(self) -> tuple[list[ViewVolume], list[str]]:
        """Returns the camera regions that the settings name, and warnings."""

    def write_textures(self, scene: Scene, outputs: Outputs) -> CopyImage:
        """Writes the images of atlases, and returns what writes a baked lightmap."""

    def translate_atlases(self, uses: list[Use]) -> GltfTranslation: ...

    def write_models(self, level: Batched, document: Document, formats: Sequence[str],
                     images: Sequence[LevelImage], outputs: Outputs) -> Generator[Progress, None, list[str]]:
        """Writes the finished document's level in formats other than GLB, and returns warnings."""


class GltfInput:
    """A loaded file, and the paths of all that belongs to it."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.document = load_gltf(path)
        drop_needless_alpha(self.document)
        self.lightmaps = GltfLightmaps(path, settings.lightmaps, self.document)
        self.files = {path} | self.document.files | self.lightmaps.files | side_files_of(path)


class GltfReader:
    """A `Reader`. The input's document becomes that of the result."""

    metres_per_unit = 1.0

    def __init__(self, source: GltfInput, settings: Settings,
                 host_for: Callable[[GltfScene], Host] | None = None) -> None:
        self._source_images, self._result = read_images(source.document), cast(Document | None, None)
        self._names = [(material, material_name(index, material))
                       for index, material in enumerate(source.document.json.get("materials", ()))]
        self._read = read = read_gltf(source.document, settings)
        self._host = host = host_for(read) if host_for else None
        self._lightmaps, self._settings = source.lightmaps, settings
        self.files, self.gpu_bytes = source.files, source.document.gpu_bytes
        self.materials: MaterialComparer = host or read.materials
        self.baker = host.baker if host else None
        volumes, warnings = host.view_volumes() if host else (box_volumes(settings.cull_box or ()), [])
        scene = with_region(with_colliders(read, settings), volumes)
        self.scene = replace(scene, lightmaps=source.lightmaps.by_index).warned(*warnings, *source.lightmaps.warnings)

    def gltf_document(self, level: Batched) -> Document:
        self._result = self._result or rewritten(
            self._read, level, self._host.translate_atlases if self._host else None, self._settings)
        return self._result

    def images(self, level: Batched, document: Document | None) -> Sequence[LevelImage]:
        names = {id(material): name for material, name in self._names}  # rewriting changes the indices
        images = read_images(self.gltf_document(level),
                             lambda index, material: names.get(id(material)) or material_name(index, material))
        # Only a GLB gets factors from Drawless, and a material that is set up in the engine may read any alpha.
        return images if document else [replace(image, uses=tuple(
            use._replace(address=None, reads_alpha=True) for use in image.uses)) for image in images]

    def source_images(self, level: Batched) -> Sequence[LevelImage]:
        return self._source_images

    def lightmap(self, image: ImageData) -> LevelImage:
        return self._lightmaps.described(image)

    def write_textures(self, scene: Scene, outputs: Outputs) -> CopyImage:
        copy_baked = self._host.write_textures(scene, outputs) if self._host else lambda _: None
        return lambda image: (self._lightmaps.copy(image, TextureFolder(outputs), self._settings.target)
                              if image in self._lightmaps else copy_baked(image))

    def write_models(self, level: Batched, formats: Sequence[str], images: Sequence[LevelImage],
                     outputs: Outputs) -> Generator[Progress, None, list[str]]:
        assert self._host
        document = with_images(self.gltf_document(level), [  # Blender cannot import KTX2
            image for image in images if image.sources[0].mime_type == KTX2])
        warnings = [warning for extension in formats for warning in (
            *losses(document.json, extension), *stream_losses(level.scene.sources, extension, from_gltf=True))]
        return [*warnings, *(yield from self._host.write_models(level, document, formats, images, outputs))]
