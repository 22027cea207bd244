"""Tells an image file's type and size from its bytes, and whether it is whole."""

import os
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.texture.png import png_chunks
from ..model.images import ImageUse, LevelImage
from .readable import content_fault

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n", "image/jpeg": rb"\xff\xd8\xff", "image/webp": rb"RIFF....WEBP",
    "image/ktx2": rb"\xabKTX 20\xbb", "image/avif": rb"....ftyp.{0,32}avi[fs]", "image/vnd-ms.dds": rb"DDS \|\0\0\0"}
_JPEG_FRAMES, _JPEG_SCAN, _JPEG_TABLE = (0xC0, 0xC1, 0xC2), (0xDA,), (0xDB,)  # the markers that start those segments


def mime_type(data: memoryview) -> str | None:
    """Returns the type that the first bytes show, or None for one that glTF lacks. Names are often wrong."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)


def image_size(data: memoryview) -> tuple[int, int] | None:
    """Returns the width and height of a PNG, JPEG, WebP or KTX2 image, or None if its header does not say."""
    with suppress(struct.error):
        match mime_type(data), bytes(data[12:16]):
            case "image/png", _:
                return struct.unpack_from(">II", data, 16)
            case "image/ktx2", _:
                return struct.unpack_from("<II", data, 20)
            case "image/jpeg", _:
                return struct.unpack_from(">HH", data, _jpeg_segment(data, _JPEG_FRAMES) + 5)[::-1]
            case "image/webp", b"VP8X":
                return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
            case "image/webp", b"VP8L":
                bits = int.from_bytes(data[21:25], "little")
                return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
            case "image/webp", _:
                width, height = struct.unpack_from("<HH", data, 26)
                return width & 0x3FFF, height & 0x3FFF
    return None


def jpeg_step(data: memoryview) -> float:
    """Returns the mean step of a JPEG's first quantization table: 1 at a quality of 100, 12 at 90 and 29 at 75."""
    with suppress(struct.error):
        return float(sum(struct.unpack_from("64B", data, _jpeg_segment(data, _JPEG_TABLE) + 5)) / 64)
    return 255


def level_image(number: int, name: str, data: memoryview, uses: tuple[ImageUse, ...], **more: Any) -> LevelImage:
    """Describes an image by its header."""
    kind, float_size = mime_type(data), _float_size(bytes(data[:4096]))
    levels = max(int.from_bytes(data[40:44], "little"), 1) if kind == "image/ktx2" else None
    return LevelImage(number, name, data, kind, image_size(data) or float_size, uses, has_alpha(data), levels,
                      bool(float_size), **more)


def has_alpha(data: memoryview) -> bool:
    """Whether the header of a PNG or WebP image declares transparency."""
    kind, head = mime_type(data), bytes(data[:4096]).ljust(26, b"\0")
    if kind == "image/png":
        return bool(head[25] & 4) or b"tRNS" in head.partition(b"IDAT")[0]
    return kind == "image/webp" and bool({b"VP8X": head[20], b"VP8L": head[24]}.get(head[12:16], 0) & 0x10)


def _jpeg_segment(data: memoryview, markers: tuple[int, ...]) -> int:
    """Returns the offset of the first segment with one of these markers. Raises struct.error if there is none."""
    at = 2
    while (segment := struct.unpack_from(">BBH", data, at))[1] not in markers:
        at += 1 if segment[0] != 0xFF or segment[1] == 0xFF else 2 + segment[2]
    return at


def _float_size(head: bytes) -> tuple[int, int] | None:
    """Returns the width and height of an OpenEXR or Radiance image, or None for any other."""
    if found := re.match(rb"v/1\x01.*?dataWindow\0box2i\0.{4}(.{16})", head, re.DOTALL):
        left, top, right, bottom = struct.unpack("<4i", found[1])
        return right - left + 1, bottom - top + 1
    found = re.match(rb"#\?.*?\n\n-Y (\d+) \+X (\d+)", head, re.DOTALL)
    return (int(found[2]), int(found[1])) if found else None


def image_fault(data: memoryview, decode: Callable[[], str] = str) -> str:
    """Returns what is wrong with an image, worded to follow its name, or an empty string.

    `decode` does the same for an image that has no `mime_type`.
    """
    if not (kind := mime_type(data)):
        return content_fault(data) or decode()
    try:
        return "is cut short" if _end(kind, data) > len(data) else ""
    except struct.error:
        return "is cut short"


def file_fault(path: Path, decode: Callable[[], str] = str) -> str:
    try:
        return image_fault(memoryview(path.read_bytes()), decode) if os.path.isfile(path) else "is missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def _end(kind: str, data: memoryview) -> int:
    """Returns the offset at which the image says that it ends. Raises struct.error if the data stops before that."""
    at = 0
    match kind:
        case "image/png":
            at = 8 + sum(12 + len(chunk) for _, chunk in png_chunks(data))
        case "image/jpeg" if bytes(data[-2:]) != b"\xff\xd9":
            at = _jpeg_segment(data, _JPEG_SCAN)  # a thumbnail before it has an end of its own
            at = at if re.search(rb"\xff\xd9", data[at:]) else len(data) + 1
        case "image/webp":
            at = 8 + struct.unpack_from("<I", data, 4)[0]
        case "image/ktx2":
            at = sum(struct.unpack_from("<QQ", data, 80))  # the first level is stored last
        case "image/avif":
            while at < len(data) and (length := struct.unpack_from(">I", data, at)[0]) > 1:
                at += length
        case "image/vnd-ms.dds":
            at = 128
    return at
