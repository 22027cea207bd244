"""Declares what the export needs from a reader."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Protocol

from ..formats.gltf.document import Document
from ..formats.lightmap_table import CopyImage
from ..model.images import LevelImage
from ..model.materials import ImageData
from ..model.progress import Progress
from ..model.scene import Scene
from ..model.services import Baker, MaterialComparer
from ..model.stages import Batched
from ..outputs import Outputs


class Reader(Protocol):
    """A scene that was read, and the work on it that only its reader can do. There is one for Blender, one for glTF."""

    scene: Scene
    materials: MaterialComparer
    baker: Baker | None
    files: set[Path]  # those that the scene was read from
    gpu_bytes: int | None  # of the input's buffers, if it is a file that a GPU gets as it is
    metres_per_unit: float

    def gltf_document(self, level: Batched) -> Document:
        """Returns the whole level as glTF, with exact values and its images as they came. It is called only once."""

    def images(self, level: Batched, document: Document | None) -> Sequence[LevelImage]:
        """Returns the images of the document, or with none, those that other formats get as files."""

    def source_images(self, level: Batched) -> Sequence[LevelImage] | None:
        """Returns the images of the input, or None if they are the level's."""

    def lightmap(self, image: ImageData) -> LevelImage:
        """Describes a lightmap image that the input has or names."""

    def write_textures(self, scene: Scene, outputs: Outputs) -> CopyImage:
        """Stages the images that exist nowhere else, such as atlases. Returns a function that stages a lightmap."""

    def write_models(self, level: Batched, formats: Sequence[str], images: Sequence[LevelImage],
                     outputs: Outputs) -> Generator[Progress, None, list[str]]:
        """Stages the level in these formats, of which none is GLB, with these images. Returns warnings."""
