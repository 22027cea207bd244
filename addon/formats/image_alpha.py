"""Tells from an image file's bytes whether its alpha is 1 everywhere, without decoding it and with no library."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .images import mime_type

PNG_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type; 3 is a palette
# What each of PNG's five row filters makes of a channel that is 255 everywhere: in the first pixel, and in the others.
FIRST_ROW = np.array([(255, 255), (255, 0), (255, 255), (255, 128), (255, 0)], np.uint8)
LATER_ROWS = np.array([(255, 255), (255, 0), (0, 0), (128, 0), (0, 0)], np.uint8)
BYTES_AT_ONCE = 1 << 14  # of compressed data
ETC1S, UASTC = 163, 166  # the colour models of Basis Universal in a KTX2 file
UASTC_WITHOUT_ALPHA = (0, 4)  # its channel types RGB and RRR


def is_opaque(data: memoryview) -> bool | None:
    """Returns whether the alpha is 1 everywhere, or None if only decoding the image can tell."""
    with suppress(struct.error, zlib.error, IndexError):
        match mime_type(data), bytes(data[12:16]):
            case "image/jpeg", _:
                return True
            case "image/png", _:
                return _png_is_opaque(data)
            case "image/webp", kind:
                has_alpha = data[20] & 0x10 if kind == b"VP8X" else kind == b"VP8L" and data[24] & 0x10
                return None if has_alpha else True
            case "image/ktx2", _:
                start, length = struct.unpack_from("<II", data, 48)
                model, samples, channel = data[start + 12], (length - 28) // 16, data[start + 31] & 15
                return samples == 1 and (model == ETC1S or (model == UASTC and channel in UASTC_WITHOUT_ALPHA))
    return None


def is_white(data: memoryview) -> bool:
    """Whether it is a PNG whose channels are all 1 everywhere, as the opacity map of a solid thing is."""
    with suppress(struct.error, zlib.error, IndexError):
        return mime_type(data) == "image/png" and bool(_is_full(data, slice(None)))
    return False


def _png_is_opaque(data: memoryview) -> bool | None:
    if data[25] in (4, 6):
        return _is_full(data, slice(-1, None))
    alphas = next(_chunks(data, b"tRNS"), None)
    if alphas is not None and data[24] == 16:  # decoding to 8 bits loses the colour that stands for a hole
        return False
    return True if alphas is None or (data[25] == 3 and set(alphas) <= {255}) else None


def _is_full(png: memoryview, channels: slice) -> bool | None:
    """Whether some channels are 1 everywhere. Filters work on each channel alone, so they need not be undone.

    It stops at the first rows that say no, which makes a real cutout cheap.
    """
    width, height, bits, kind, _, _, is_interlaced = struct.unpack_from(">IIBBBBB", png, 16)
    if is_interlaced or bits < 8 or kind not in PNG_CHANNELS or not width:
        return None
    row_bytes = 1 + width * PNG_CHANNELS[kind] * bits // 8
    stream, pending, done = zlib.decompressobj(), b"", 0
    for chunk in _chunks(png, b"IDAT"):
        for start in range(0, len(chunk), BYTES_AT_ONCE):
            pending += stream.decompress(chunk[start:start + BYTES_AT_ONCE])
            if count := min(len(pending) // row_bytes, height - done):
                rows = np.frombuffer(pending, np.uint8, count * row_bytes).reshape(count, -1)
                values = rows[:, 1:].reshape(count, width, PNG_CHANNELS[kind], -1)[:, :, channels]
                expected = np.where(np.arange(done, done + count)[:, None], LATER_ROWS[rows[:, 0]],
                                    FIRST_ROW[rows[:, 0]])[..., None, None]
                if (values[:, :1] != expected[:, :1]).any() or (values[:, 1:] != expected[:, 1:]).any():
                    return False
                pending, done = pending[count * row_bytes:], done + count
            if done == height:
                return True
    return None


def _chunks(png: memoryview, wanted: bytes) -> Iterator[memoryview]:
    at, name = 8, b""
    while name != b"IEND":
        length, name = struct.unpack_from(">I4s", png, at)
        if name == wanted:
            yield png[at + 8:at + 8 + length]
        at += 12 + length
