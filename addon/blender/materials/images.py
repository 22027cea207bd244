"""Reads an image's bytes and pixels, and finds out whether it is damaged."""

import hashlib
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image

from ...core.arrays import Array
from ...formats.images import file_fault, image_fault
from ...model.materials import ImageData
from ..properties import library_of
from .image_sets import file_of, files_of

PROBES = "drawless_probes"  # on a baked lightmap: the encoded light probes, which so go wherever it does

_faults: dict[Hashable, str] = {}  # by an image and the state of its files: thousands of objects may ask about one


def is_painted(image: Image) -> bool:
    """Tells whether the image's pixels exist only in memory, and in no packed or external file."""
    return bool(image.source == "GENERATED" or image.is_dirty)


def read_image(image: Image) -> ImageData:
    return ImageData(image.name, library_of(image), image.filepath, _fault(image), str(image.get(PROBES, "")))


def _fault(image: Image) -> str:
    if is_painted(image) or image.source not in ("FILE", "TILED"):
        return ""
    state = image.packed_file.size if image.packed_file else tuple(map(_state, files_of(image)))
    if (key := (image.session_uid, state)) not in _faults:
        _faults[key] = _find_fault(image)
    return _faults[key]


def _state(path: Path) -> Hashable:
    return (path, (status := path.stat()).st_size, status.st_mtime_ns) if os.path.isfile(path) else path


def _find_fault(image: Image) -> str:
    if image.source == "TILED":
        return next((f"has the tile {path.name}, which {fault}" for path in files_of(image)
                     if not image.packed_file and (fault := file_fault(path))), "")
    check = partial(_decoding_fault, image)
    if image.packed_file:
        return image_fault(memoryview(image.packed_file.data), check)
    return file_fault(file_of(image), check)


def _decoding_fault(image: Image) -> str:
    with loaded_briefly(image):
        return "" if image.size[0] else "is damaged, cut short or of a type that Blender cannot read"


@contextmanager
def loaded_briefly(image: Image) -> Iterator[None]:
    """Frees the image's pixels after the block, unless they were in memory before it."""
    was_loaded = image.has_data
    yield
    if not was_loaded:
        image.buffers_free()


def stored_bytes(image: Image) -> bytes:
    """Returns the image's file, whether it is packed or on disk."""
    return image.packed_file.data if image.packed_file else file_of(image).read_bytes()


def image_block(image: ImageData) -> Image:
    return bpy.data.images[image.name, image.library]


def pixels_of(image: Image) -> Array:
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels


def texels_of(image: Image) -> Array:
    """Returns (height, width, 4) texels with straight alpha: bytes, or linear floats if the file has more bits."""
    texels = pixels_of(image).reshape(image.size[1], image.size[0], -1)
    if not image.is_float:
        texels *= 255
        texels += 0.5
        return texels.astype(np.uint8)
    if has_coverage(image):
        np.divide(texels[..., :3], texels[..., 3:], out=texels[..., :3], where=texels[..., 3:] > 0)
    return texels


def has_coverage(image: Image) -> bool:
    """Tells whether Blender multiplies the image's colours by its alpha when no node reads the alpha."""
    return image.alpha_mode in ("STRAIGHT", "PREMUL") and not image.colorspace_settings.is_data


def content_of(image: Image) -> Hashable:
    """Returns a key that is equal for images that give the same texture, wherever they are stored."""
    stored: Hashable
    if image.source not in ("FILE", "GENERATED"):
        return image
    if is_painted(image):
        stored = tuple(image.size), image.is_float, hashlib.sha256(pixels_of(image).data).digest()
    else:
        try:
            stored = hashlib.sha256(stored_bytes(image)).digest()
        except OSError:
            stored = file_of(image).resolve()
    return stored, image.colorspace_settings.name, image.alpha_mode
