"""Decodes and encodes PNG, JPEG and WebP files with Pillow. Colour spaces and alpha are left as they are."""

import io

import numpy as np

from ...errors import DrawlessError
from ...libraries import library
from ..arrays import Array

LOSSLESS = 100  # a quality
MOST_PIXELS = 16384**2  # the largest texture of today's GPUs; Pillow's own limit is a third of that


def decode(data: memoryview) -> Array:
    """Returns (rows, columns, 4) bytes, the top row first. Raises DrawlessError."""
    pillow = library("PIL.Image")
    pillow.MAX_IMAGE_PIXELS = MOST_PIXELS  # type: ignore[attr-defined]
    try:
        image = pillow.open(io.BytesIO(data))
        if image.mode.startswith("I"):  # 16-bit grey, which converting would clip and not scale
            image = pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, pillow.DecompressionBombError) as error:
        raise DrawlessError(f"it cannot be read ({error})") from error


def encode(texels: Array, mime_type: str, quality: int) -> bytes:
    """Takes (rows, columns, 3 or 4) bytes. Colours under an alpha of 0 are kept, since filtering reaches them."""
    file, kind = io.BytesIO(), mime_type.removeprefix("image/").upper()
    is_lossless = quality == LOSSLESS
    options: dict[str, dict[str, object]] = {
        "PNG": {}, "JPEG": {"quality": quality, "subsampling": "4:4:4" if is_lossless else "4:2:0"},
        # In a lossless WebP, the quality says only how hard the encoder tries.
        "WEBP": {"lossless": is_lossless, "quality": 70 if is_lossless else quality, "exact": True}}
    try:
        library("PIL.Image").fromarray(texels).save(file, kind, **options[kind])
    except (OSError, ValueError) as error:
        raise DrawlessError(f"it cannot be written as {kind} ({error})") from error
    return file.getvalue()
