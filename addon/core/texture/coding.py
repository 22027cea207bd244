"""Decodes and encodes PNG, JPEG and WebP files with Pillow. Colour spaces and alpha are left as they are."""

import io

import numpy as np

from ...errors import DrawlessError
from ...libraries import library
from ..arrays import Array

LOSSLESS = 100  # a quality
MOST_PIXELS = 16384**2  # the largest texture of today's GPUs; Pillow's own limit is a third of that
HUGE = 4096**2  # pixels. Above that, WebP's usual method takes too much memory
STRIP = 1 << 20  # pixels


def decode(data: bytes | memoryview, with_alpha: bool = True) -> Array:
    """Returns (rows, columns, 3 or 4) bytes, the top row first. Raises DrawlessError.

    There is a fourth channel only if the file has an alpha that is not 1 everywhere.
    """
    pillow = library("PIL.Image")
    pillow.MAX_IMAGE_PIXELS = MOST_PIXELS  # type: ignore[attr-defined]
    try:
        with pillow.open(io.BytesIO(data)) as image:
            mode = "RGBA" if with_alpha and image.has_transparency_data else "RGB"
            texels, step = np.empty((image.height, image.width, len(mode)), np.uint8), STRIP // image.width + 1
            for top in range(0, image.height, step):  # converting the whole would take two more copies
                strip = image.crop((0, top, image.width, min(top + step, image.height)))
                if strip.mode.startswith("I"):  # 16-bit grey, which converting would clip and not scale
                    strip = pillow.fromarray((np.asarray(strip) >> 8).astype(np.uint8))
                texels[top:top + step] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
            image.close()
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
        raise DrawlessError(f"it cannot be read ({error})") from error
    return without_idle_alpha(texels, with_alpha)


def without_idle_alpha(texels: Array, is_read: bool) -> Array:
    is_idle = texels.shape[2] == 4 and (not is_read or texels[..., 3].min() == 255)
    return np.ascontiguousarray(texels[..., :3]) if is_idle else texels


def encode(texels: Array, mime_type: str, quality: int, full_chroma: bool = False) -> bytes:
    """Takes (rows, columns, 3 or 4) bytes. Colours under an alpha of 0 are kept, since filtering reaches them."""
    file, kind = io.BytesIO(), mime_type.removeprefix("image/").upper()
    is_lossless = quality == LOSSLESS
    options: dict[str, dict[str, object]] = {
        "PNG": {}, "JPEG": {"quality": quality, "subsampling": "4:4:4" if full_chroma else "4:2:0"},
        # In a lossless WebP, the quality says only how hard the encoder tries.
        "WEBP": {"lossless": is_lossless, "quality": 70 if is_lossless else quality, "exact": True,
                 "method": 4 if texels[..., 0].size <= HUGE else 2}}
    try:
        library("PIL.Image").fromarray(texels).save(file, kind, **options[kind])
    except (OSError, ValueError) as error:
        raise DrawlessError(f"it cannot be written as {kind} ({error})") from error
    return file.getvalue()
