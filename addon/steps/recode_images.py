"""Recode images: give them fewer texels, or store them as WebP, as the settings ask."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..core.texture.coding import LOSSLESS, decode, encode
from ..core.texture.shrinking import shrunk
from ..errors import DrawlessError
from ..libraries import library
from ..model.images import JPEG, PNG, WEBP, LevelImage
from ..model.progress import Progress
from ..settings import Settings

LOSSY = 90  # a quality


class Recoded(NamedTuple):
    """The images as they will be written."""

    images: tuple[LevelImage, ...] = ()
    warnings: tuple[str, ...] = ()


def recode_images(images: Sequence[LevelImage], settings: Settings) -> Generator[Progress, None, Recoded]:
    """An image that cannot be recoded stays as it is, with a warning."""
    if not (images and settings.recodes_images):
        return Recoded(tuple(images))
    library("PIL.Image")  # its lack fails the run, and is no fault of one image
    done, warnings = list[LevelImage](), []
    for image in images:
        yield len(done) / len(images), f"Recoding image {len(done) + 1} of {len(images)}"
        try:
            done.append(_recoded(image, settings))
        except DrawlessError as error:
            done.append(image)
            warnings.append(f"{image.label} keeps its size and format: {error}.")
    return Recoded(tuple(done), tuple(warnings))


def _recoded(image: LevelImage, settings: Settings) -> LevelImage:
    """Returns the image itself if it is best as it is. Raises DrawlessError."""
    if image.fixed:
        raise DrawlessError(image.fixed)
    factor = min(settings.texture_size / max(*image.size, 1), 1) if image.size and settings.texture_size else 1
    wanted = WEBP if settings.texture_format == "webp" else image.mime_type
    if image.size and factor == 1 and wanted == image.mime_type:
        return image
    if image.mime_type not in (PNG, JPEG, WEBP) or not wanted:
        raise DrawlessError("it is no PNG, JPEG or WebP image")
    texels, role = decode(image.data), image.role
    if factor < 1:
        height, width = (max(round(side * factor), 1) for side in texels.shape[:2])
        texels = shrunk(texels, width, height, "colour" if role == "cutout" else role, role == "cutout")
    if not image.needs_alpha or texels[..., 3].min() == 255:
        texels = texels[..., :3]
    best = encode(texels, wanted, LOSSY if wanted == JPEG and image.is_srgb else LOSSLESS)
    if wanted == WEBP and image.is_srgb and 2 * len(lossy := encode(texels, WEBP, LOSSY)) < len(best):
        best = lossy  # flat colours and palettes, which loss would harm most, gain little from it
    if factor == 1 and len(best) >= len(image.data):
        return image
    return replace(image, data=memoryview(best), mime_type=wanted, size=(texels.shape[1], texels.shape[0]))
