"""Lists the images that a level's files will hold, and weighs the rest of the download for a fit."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..formats.gltf.document import Document
from ..formats.gltf.finishing import write_glb
from ..formats.gltf.impostor_primitives import batch_primitives
from ..formats.level_files import level_files
from ..formats.sizes import gzipped_size
from ..model.images import KTX2, Impostors, LevelImage, LevelImages, Preview
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from ..steps.impostors import make_impostors
from .reader import Reader
from .side_files import write_side_files

BYTES_A_TRIANGLE, BYTES_A_MODEL = 64, 30_000  # the most that a gzipped FBX or OBJ file is taken to need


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
    impostors = (make_impostors(level, partial(batch_primitives, document), settings)
                 if document and settings.impostors else Impostors())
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
        write_side_files(level, reader, settings, outputs)
        write_glb(document.copy(), level, blank, replace(settings, verify=False), outputs, impostors)
        return sum(gzipped_size(outputs.staged(path)) for path in level_files(outputs, settings))
