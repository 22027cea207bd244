"""The one export, for every reader and every interface: optimize a scene, check its budgets, and stage its files."""

import tempfile
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from .engines import write_companions
from .formats.colliders import write_colliders
from .formats.gltf.document import Document
from .formats.gltf.finishing import write_glb
from .formats.gltf.skins import batch_skins
from .formats.level_files import level_files
from .formats.lightmap_table import CopyImage, write_lightmap_table
from .formats.sizes import gzipped_size, with_sizes
from .formats.visibility import write_visibility
from .model.images import KTX2, Impostors, LevelImage, LevelImages, Preview
from .model.materials import ImageData
from .model.progress import Progress, within
from .model.scene import Scene
from .model.services import Baker, MaterialComparer
from .model.stages import Batched, Measured
from .outputs import Outputs
from .pipeline import optimizing
from .settings import Settings
from .steps.check_budgets import check_budgets
from .steps.images import Recoded, recode_images
from .steps.impostors import make_impostors

OPTIMIZED = 0.9  # the share of an export that is done when writing begins
BYTES_A_TRIANGLE, BYTES_A_MODEL = 64, 30_000  # the most that a gzipped FBX or OBJ file is taken to need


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


def exporting(reader: Reader, settings: Settings, outputs: Outputs) -> Generator[Progress, None, Measured]:
    """Optimizes a scene and stages its files. If the report has `problems`, the caller must discard the files."""
    document = None

    def images_of(batched: Batched) -> LevelImages:
        nonlocal document
        document = reader.gltf_document(batched) if "glb" in settings.formats else None
        return level_images(reader, batched, document, settings)

    level = check_budgets((yield from within(0, OPTIMIZED, optimizing(
        reader.scene, reader.materials, reader.baker, settings, images_of))), settings)
    # Also over budget, since the sizes in the report are those of the files.
    return (yield from within(OPTIMIZED, 1, writing(level, document, reader, settings, outputs)))


def level_images(reader: Reader, level: Batched, document: Document | None, settings: Settings) -> LevelImages:
    """Returns the images of the level's first format. With no document, those of a GLB are judged from the source."""
    document = document if settings.formats[0] == "glb" else None
    own = {each.image for each in reader.scene.lightmaps.values() if each.image}
    lightmaps = {each.image: reader.lightmap(each.image) if each.image in own else
                 LevelImage(0, each.image.name, memoryview(b""), None, each.size, (), is_float=True)
                 for each in level.scene.lightmaps.values() if each.image and not each.image.fault}
    images = reader.images(level, document)
    if settings.formats[0] == "glb" and not document:  # glTF has metalness in the image of the roughness
        rough = {use.factors for image in images for use in image.uses if use.slot == "roughness"}
        images = [each for each in images
                  if any(use.slot != "metalness" or use.factors not in rough for use in each.uses)]
    impostors = (make_impostors(level, partial(batch_skins, document), settings) if document and settings.impostors
                 else Impostors())
    other_bytes = partial(_other_bytes, level, images, lightmaps.values(), impostors, document, reader, settings)
    return LevelImages(images, settings.formats[0] == "glb", other_bytes, reader.source_images(level),
                       list(lightmaps.values()), [reader.lightmap(image) for image in own if not image.fault],
                       impostors)


def _other_bytes(level: Batched, images: Sequence[LevelImage], lightmaps: Iterable[LevelImage], impostors: Impostors,
                 document: Document | None, reader: Reader, settings: Settings) -> int:
    """Weighs the download without the images. A GLB is written for that, and another format is estimated."""
    if not document:
        triangles = len(level.plan.kept) + sum(len(batch.geometry.triangles) for batch in level.batches)
        size = BYTES_A_TRIANGLE // (8 if settings.formats[0] == "glb" and settings.compresses else 1)
        return BYTES_A_MODEL + size * triangles * (1 + (settings.collision == "mesh")) + sum(
            len(each.data) or 6 * each.pixels for each in lightmaps)
    blank = tuple(replace(image, mime_type=KTX2 if settings.texture_format == "ktx2" else image.mime_type,
                          preview=Preview.blank()) for image in images)
    with tempfile.TemporaryDirectory() as folder, Outputs(Path(folder, "level")) as outputs:
        _write_side_files(level, reader, settings, outputs)
        write_glb(document.copy(), level, blank, replace(settings, verify=False), outputs, impostors)
        return sum(gzipped_size(outputs.staged(path)) for path in level_files(outputs, settings))


def _write_side_files(level: Batched, reader: Reader, settings: Settings, outputs: Outputs) -> None:
    write_lightmap_table(level, reader.write_textures(level.scene, outputs), settings, outputs)
    write_colliders(level.scene, settings, outputs, reader.metres_per_unit)
    write_visibility(level, settings, outputs)


def writing(level: Measured, document: Document | None, reader: Reader, settings: Settings,
            outputs: Outputs) -> Generator[Progress, None, Measured]:
    """Stages every file, and adds their sizes to the report. `document` is the level as glTF, if a GLB is wanted."""
    embedded, loose, impostors = level.images, level.images, level.impostors
    if document and len(settings.formats) > 1:  # the images of the other kind of format are still as they came
        other = replace(settings, format=("fbx",) if settings.formats[0] == "glb" else ("glb",), max_download=0)
        recoded: Recoded = yield from within(0, 0.5, recode_images(
            level, level_images(reader, level, document, other), other))
        embedded, loose = (recoded.images, loose) if recoded.found.is_embedded else (embedded, recoded.images)
        impostors = recoded.found.impostors if recoded.found.is_embedded else impostors
        level = level.warned(*recoded.warnings)
    yield 0.5, "Writing"
    _write_side_files(level, reader, settings, outputs)
    for extension in settings.formats:  # so that the models are listed in the order in which they were asked for
        outputs.stage(outputs.path(f".{extension}"))
    glb, warnings = write_glb(document, level, embedded, settings, outputs, impostors) if document else (None, [])
    if others := [extension for extension in settings.formats if extension != "glb"]:
        warnings += yield from reader.write_models(level, others, loose, outputs)
    level = level.warned(*warnings, *write_companions(settings, outputs))
    if reader.gpu_bytes is not None:
        level = level.reporting({"before": level.report["before"] | {"gpu_bytes": reader.gpu_bytes}})
    return level.reporting(with_sizes(level.report, reader.files, glb, outputs, settings))
