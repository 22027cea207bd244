"""Writes PNG files and lists their chunks. Blender's writer needs four floats a texel, and cannot write to memory."""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from ..arrays import Array

COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels
ABOVE_FILTER = 2


def encode_png(texels: Array) -> bytes:
    """Encodes (height, width, 1, 3 or 4) bytes as a PNG. The bottom row comes first, as in Blender."""
    height, width, channels = texels.shape
    rows = texels[::-1].reshape(height, -1)
    filtered = np.full((height, 1 + width * channels), ABOVE_FILTER, np.uint8)
    filtered[:, 1:] = rows
    filtered[1:, 1:] -= rows[:-1]
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, COLOUR_TYPES[channels], 0, 0, 0),
              b"IDAT" + zlib.compress(filtered.data, 3), b"IEND"]
    return png_file(chunks)


def png_chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yields the name and the data of each chunk. Raises struct.error if the file is cut short."""
    at, name = 8, b""
    while name != b"IEND":
        length, name = struct.unpack_from(">I4s", data, at)
        yield name, data[at + 8:at + 8 + length]
        at += 12 + length


def png_file(chunks: list[bytes]) -> bytes:
    """Joins chunks into a PNG file. Each is given as its name followed by its data."""
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
