"""Presents a Blender scene to the export as its input."""

from collections.abc import Generator, Iterable, Sequence
from functools import partial
from pathlib import Path

from ..formats.gltf import gltf_document
from ..formats.gltf.document import Document
from ..formats.gltf.level_images import read_images
from ..formats.lightmap_table import CopyImage
from ..model.images import LevelImage
from ..model.kept_meshes import without_hidden
from ..model.materials import ImageData
from ..model.progress import Progress
from ..model.scene import Scene
from ..model.services import Baker, MaterialComparer
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .baking import CyclesBaker, with_kept_objects
from .export import writing_models
from .export.fbx import metres_per_unit
from .export.gltf import translate_for_gltf
from .export.textures import TextureFiles
from .materials.level_images import images_of, read_level_image
from .materials.lightmap_images import lightmap_files
from .scene.level import SceneLevel


class BlenderReader:
    """Implements `Reader`. `files` are those that the scene was loaded from, if any."""

    gpu_bytes: int | None = None

    def __init__(self, read: SceneLevel, settings: Settings, files: Iterable[Path] = ()) -> None:
        self._read, self._settings = read, settings
        self.scene, self.files, self.metres_per_unit = read.level, set(files), metres_per_unit(read.scene)
        self.materials: MaterialComparer = read.materials
        self.baker: Baker | None = CyclesBaker(read.materials, partial(with_kept_objects, read))

    def gltf_document(self, level: Batched) -> Document:
        return gltf_document(without_hidden(level, self._settings.target, "glb"),
                             partial(translate_for_gltf, self._read.materials, self._settings), self._settings)

    def images(self, level: Batched, document: Document | None) -> Sequence[LevelImage]:
        if document:
            return read_images(document)
        return images_of(level.scene, self._read.materials, with_painted=self._settings.recodes_images)

    def source_images(self, level: Batched) -> Sequence[LevelImage] | None:
        """Returns the source's images if steps changed which are used. Otherwise the output's count as the source's."""
        before, after = ({image for surface in scene.surfaces for image in surface.shading.images}
                         for scene in (self.scene, level.scene))
        return None if before == after else images_of(self.scene, self._read.materials)

    def lightmap(self, image: ImageData) -> LevelImage:
        return read_level_image(0, image, (), with_painted=False)

    def write_textures(self, scene: Scene, outputs: Outputs) -> CopyImage:
        self._textures = TextureFiles(scene, outputs)
        outputs.protect(lightmap_files(self._settings.lightmaps))
        return partial(self._textures.copy_lightmap, settings=self._settings)

    def write_models(self, level: Batched, formats: Sequence[str], images: Sequence[LevelImage],
                     outputs: Outputs) -> Generator[Progress, None, list[str]]:
        return writing_models(self._read.at_stage(level), formats, self._settings, self._textures, images, outputs)
