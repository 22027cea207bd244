"""Makes a finished document as small as the settings ask, and writes it."""

from ...errors import DrawlessError
from ...libraries import library
from ...model.level import Level
from ...outputs import Outputs
from ...settings import Settings
from .compressing import compress
from .document import Document
from .recoding import ImageCodec, recode_images


def write_document(document: Document, level: Level, settings: Settings, outputs: Outputs,
                   images: ImageCodec | None) -> list[str]:
    """Returns warnings. `document` stays exact, and verification gets a file of it."""
    path, small, warnings = outputs.path(".glb"), document, []
    if images and settings.recodes_images:
        warnings += recode_images(small := small.copy(), images, settings)
    if settings.compresses:
        try:
            meshopt = library("meshopt")
        except DrawlessError as error:
            lack = f"the meshopt library is not available ({error.__cause__ or error})"
            if settings.compress != "auto":
                raise DrawlessError(f"Cannot compress {path.name}: {lack}. Set compress to none.") from error
            warnings.append(f"{path.name} is not compressed, since {lack}.")
        else:
            compress(small := small.copy(), meshopt, {batch.name for batch in level.batches})
    small.write(outputs.stage(path))
    if settings.verify and small is not document:
        document.write(outputs.stage_exact(path))
    return warnings
