"""The one export, for every reader and every interface: optimize a scene, check its budgets, and stage its files."""

from collections.abc import Generator
from dataclasses import replace

from ..engines import write_companions
from ..formats.gltf.document import Document
from ..formats.gltf.finishing import write_glb
from ..formats.sizes import with_sizes
from ..model.images import LevelImages
from ..model.progress import Progress, within
from ..model.stages import Batched, Measured
from ..outputs import Outputs
from ..pipeline import optimizing
from ..settings import Settings
from ..steps.check_budgets import check_budgets
from ..steps.images import Recoded, recode_images
from .images import level_images
from .reader import Reader
from .side_files import write_side_files

OPTIMIZED = 0.9  # the share of an export that is done when writing begins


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
    write_side_files(level, reader, settings, outputs)
    for extension in settings.formats:  # so that the models are listed in the order in which they were asked for
        outputs.stage(outputs.path(f".{extension}"))
    glb, warnings = write_glb(document, level, embedded, settings, outputs, impostors) if document else (None, [])
    if others := [extension for extension in settings.formats if extension != "glb"]:
        warnings += yield from reader.write_models(level, others, loose, outputs)
    level = level.warned(*warnings, *write_companions(settings, outputs))
    if reader.gpu_bytes is not None:
        level = level.reporting({"before": level.report["before"] | {"gpu_bytes": reader.gpu_bytes}})
    return level.reporting(with_sizes(level.report, reader.files, glb, level.images, outputs, settings))
