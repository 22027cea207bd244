"""Finds a PNG's constant channels, and takes out its alpha, with no decoder.

A PNG's filters predict each byte from the same byte of neighbouring pixels. So a constant channel gives known filtered
bytes, and a channel can be taken out of the filtered rows. Most images are told apart by their first rows.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..arrays import Array
from .png import png_chunks, png_file

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
NO_FILTER, UP, AVERAGE, PAETH = 0, 2, 3, 4
STRIP_BYTES = 1 << 16
_DAMAGED = ValueError, KeyError, IndexError, ZeroDivisionError, struct.error, zlib.error


class _Png:
    """Reads a PNG's filtered rows. It raises one of `_DAMAGED` if the file is damaged, interlaced or animated."""

    def __init__(self, data: memoryview) -> None:
        self.chunks = list(png_chunks(data))
        self.named = dict(self.chunks)
        width, self.height, self.bits, self.kind, _, _, is_interlaced = struct.unpack(">IIBBBBB", self.named[b"IHDR"])
        if is_interlaced or b"acTL" in self.named or width * self.bits % 8:
            raise ValueError
        self.pixel_bytes = max(CHANNELS[self.kind] * self.bits // 8, 1)
        self.row_bytes = 1 + width * CHANNELS[self.kind] * self.bits // 8

    def strips(self) -> Iterator[tuple[int, Array, Array]]:
        """Yields the number of the first row, each row's filter, and the (rows, pixels, bytes) filtered values."""
        inflater, step = zlib.decompressobj(), max(STRIP_BYTES // self.row_bytes, 1)
        pieces = (data[at:at + STRIP_BYTES] for name, data in self.chunks if name == b"IDAT"
                  for at in range(0, len(data), STRIP_BYTES))
        for first in range(0, self.height, step):
            size, raw = min(step, self.height - first) * self.row_bytes, b""
            while len(raw) < size:
                piece = inflater.unconsumed_tail or next(pieces, b"")
                raw += (more := inflater.decompress(piece, size - len(raw)))
                if (inflater.eof and len(raw) < size) or not (piece or more):
                    raise ValueError
            rows = np.frombuffer(raw, np.uint8).reshape(-1, self.row_bytes)
            if rows[:, 0].max() > PAETH:
                raise ValueError
            yield first, rows[:, 0], rows[:, 1:].reshape(len(rows), -1, self.pixel_bytes)

    def ends_in_ones(self, count: int) -> bool:
        """Whether the last `count` bytes of every pixel are 255. It stops at the first strip that says no."""
        ones = np.full(count, 255, np.uint8)
        return all(_is_constant(first, filters, values[..., -count:], ones) for first, filters, values in self.strips())


def one_colour(data: memoryview) -> tuple[float, ...] | None:
    """Returns the red, green, blue and alpha, from 0 to 1, of a PNG that has only one colour."""
    with suppress(*_DAMAGED):
        png = _Png(data)
        pixel = next(png.strips())[2][0, 0]
        if all(_is_constant(*strip, pixel) for strip in png.strips()):
            return _colour(png, pixel)
    return None


def has_opaque_alpha(data: memoryview) -> bool | None:
    """Whether the alpha channel of a PNG that has one is 1 everywhere. Returns None if only a decoder can tell."""
    with suppress(*_DAMAGED):
        png = _Png(data)
        return png.ends_in_ones(png.bits // 8)
    return None


def is_white_png(data: memoryview) -> bool:
    """Whether all channels are known to be 1 everywhere, as in the opacity map of something solid."""
    with suppress(*_DAMAGED):
        png = _Png(data)
        return png.kind != PALETTE and png.ends_in_ones(png.pixel_bytes)
    return False


def without_opaque_alpha(data: memoryview) -> bytes | None:
    """Returns the PNG without its alpha, if that is 1 everywhere and the file gets no larger."""
    with suppress(*_DAMAGED):
        png = _Png(data)
        alpha_bytes = png.bits // 8
        if png.kind not in (GREY_ALPHA, RGBA) or not png.ends_in_ones(alpha_bytes):
            return None
        header = bytearray(png.named[b"IHDR"])
        header[9] -= GREY_ALPHA
        others = [name + chunk for name, chunk in png.chunks if name not in (b"IHDR", b"IDAT", b"IEND", b"sBIT")]
        for strategy in (zlib.Z_RLE, zlib.Z_DEFAULT_STRATEGY):  # the first is quick, and enough for photographs
            deflater = zlib.compressobj(strategy=strategy)
            packed = [deflater.compress(np.column_stack([filters, values[..., :-alpha_bytes].reshape(len(filters), -1)]
                                                        ).tobytes()) for _, filters, values in png.strips()]
            file = png_file([b"IHDR" + header, *others, b"".join([b"IDAT", *packed, deflater.flush()]), b"IEND"])
            if len(file) <= len(data):
                return file
    return None


def _is_constant(first: int, filters: Array, values: Array, pixel: Array) -> bool:
    """Whether these filtered rows are what an image would give in which every pixel is this one."""
    is_top, halves = (np.arange(len(filters)) + first == 0)[:, None], pixel - pixel // 2
    filters = filters[:, None]
    leftmost = np.select([is_top | (filters < UP), filters == AVERAGE], [pixel, halves])
    others = np.select([(filters == NO_FILTER) | (is_top & (filters == UP)), is_top & (filters == AVERAGE)],
                       [pixel, halves])
    return bool((values[:, 0] == leftmost).all() and (values[:, 1:] == others[:, None]).all())


def _colour(png: _Png, pixel: Array) -> tuple[float, ...] | None:
    most = 2**png.bits - 1
    values = (pixel.view(">u2") if png.bits == 16 else pixel).tolist()
    if png.bits < 8:  # a byte holds several pixels
        if values[0] != (values[0] & most) * (255 // most):
            return None
        values = [values[0] & most]
    if png.kind == PALETTE:
        (index,), alphas = values, png.named.get(b"tRNS", b"")
        red, green, blue = png.named[b"PLTE"][3 * index:3 * index + 3]
        return tuple(each / 255 for each in (red, green, blue, alphas[index] if index < len(alphas) else 255))
    if b"tRNS" in png.named:
        return None
    alpha = values.pop() if png.kind in (GREY_ALPHA, RGBA) else most
    return tuple(each / most for each in (*values * (3 // len(values)), alpha))
