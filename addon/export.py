"""The one export, for every reader and every interface: optimize a scene, check its budgets, and stage its files."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Protocol

from .engines import write_companions
from .formats.colliders import write_colliders
from .formats.gltf.document import Document
from .formats.gltf.finishing import write_glb
from .formats.gltf.level_images import read_images
from .formats.level_files import retire_side_files
from .formats.lightmap_table import CopyImage, write_lightmap_table
from .formats.sizes import with_sizes
from .formats.visibility import write_visibility
from .model.images import LevelImage
from .model.progress import Progress, within
from .model.scene import Scene
from .model.services import Baker, MaterialComparer
from .model.stages import Batched, Measured
from .outputs import Outputs
from .pipeline import optimizing
from .settings import Settings
from .steps.check_budgets import check_budgets

OPTIMIZED = 0.9  # the share of an export that is done when writing begins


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

    def write_textures(self, scene: Scene, outputs: Outputs) -> CopyImage:
        """Stages the images that exist nowhere else, such as atlases. Returns a function that stages a lightmap."""

    def write_models(self, level: Batched, formats: Sequence[str],
                     outputs: Outputs) -> Generator[Progress, None, list[str]]:
        """Stages the level in these formats, of which none is GLB. Returns warnings."""


def exporting(reader: Reader, settings: Settings, outputs: Outputs) -> Generator[Progress, None, Measured]:
    """Optimizes a scene and stages its files. If the report has `problems`, the caller must discard the files."""
    document = None

    def images_of(batched: Batched) -> Sequence[LevelImage]:
        nonlocal document
        document = reader.gltf_document(batched) if "glb" in settings.formats else None
        return read_images(document) if document else ()

    level = check_budgets((yield from within(0, OPTIMIZED, optimizing(
        reader.scene, reader.materials, reader.baker, settings, images_of))), settings)
    # Also over budget, since the sizes in the report are those of the files.
    return (yield from within(OPTIMIZED, 1, writing(level, document, reader, settings, outputs)))


def writing(level: Measured, document: Document | None, reader: Reader, settings: Settings,
            outputs: Outputs) -> Generator[Progress, None, Measured]:
    """Stages every file, and adds their sizes to the report. `document` is the level as glTF, if a GLB is wanted."""
    yield 0.0, "Writing"
    write_lightmap_table(level, reader.write_textures(level.scene, outputs), settings, outputs)
    write_colliders(level.scene, settings, outputs, reader.metres_per_unit)
    write_visibility(level, settings, outputs)
    retire_side_files(outputs)
    for extension in settings.formats:  # so that the models are listed in the order in which they were asked for
        outputs.stage(outputs.path(f".{extension}"))
    glb, warnings = write_glb(document, level, settings, outputs) if document else (None, [])
    if others := [extension for extension in settings.formats if extension != "glb"]:
        warnings += yield from reader.write_models(level, others, outputs)
    level = level.warned(*warnings, *write_companions(settings, outputs))
    if reader.gpu_bytes is not None:
        level = level.reporting({"before": level.report["before"] | {"gpu_bytes": reader.gpu_bytes}})
    return level.reporting(with_sizes(level.report, reader.files, glb, outputs, settings))
