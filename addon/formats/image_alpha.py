"""Tells from an image file's bytes whether its alpha is 1 everywhere, without decoding it and with no library."""

import struct
from contextlib import suppress

from ..core.texture.png import png_chunks
from ..core.texture.png_channels import GREY_ALPHA, PALETTE, RGBA, has_opaque_alpha, is_white_png
from .images import has_alpha, mime_type

ETC1S, UASTC = 163, 166  # the colour models of Basis Universal in a KTX2 file
UASTC_WITHOUT_ALPHA = (0, 4)  # its channel types RGB and RRR


def is_opaque(data: memoryview) -> bool | None:
    """Returns whether the alpha is 1 everywhere, or None if only decoding the image can tell."""
    with suppress(struct.error, IndexError):
        match mime_type(data):
            case "image/jpeg":
                return True
            case "image/png":
                return _png_is_opaque(data)
            case "image/webp":
                return None if has_alpha(data) else True
            case "image/ktx2":
                start, length = struct.unpack_from("<II", data, 48)
                model, samples, channel = data[start + 12], (length - 28) // 16, data[start + 31] & 15
                return samples == 1 and (model == ETC1S or (model == UASTC and channel in UASTC_WITHOUT_ALPHA))
    return None


def is_white(data: memoryview) -> bool:
    """Whether it is a PNG whose channels are all 1 everywhere, as the opacity map of a solid thing is."""
    return mime_type(data) == "image/png" and is_white_png(data)


def _png_is_opaque(data: memoryview) -> bool | None:
    bits, colour_type = data[24], data[25]
    if colour_type in (GREY_ALPHA, RGBA):
        return has_opaque_alpha(data)
    alphas = dict(png_chunks(data)).get(b"tRNS")
    if alphas is not None and bits == 16:  # decoding to 8 bits loses the colour that stands for a hole
        return False
    return True if alphas is None or (colour_type == PALETTE and set(alphas) <= {255}) else None
