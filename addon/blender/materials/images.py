"""What an image holds."""

import hashlib
from collections.abc import Hashable

import bpy
import numpy as np
from bpy.types import Image

from ...core.arrays import Array
from ...model.materials import ImageData
from ..properties import library_of
from .image_sets import file_of


def is_painted(image: Image) -> bool:
    """Whether its pixels are in no file, packed or not."""
    return bool(image.source == "GENERATED" or image.is_dirty)


def read_image(image: Image) -> ImageData:
    is_missing = image.source == "FILE" and not (image.packed_file or image.is_dirty or file_of(image).is_file())
    return ImageData(image.name, library_of(image), image.filepath, is_missing)


def image_block(image: ImageData) -> Image:
    return bpy.data.images[image.name, image.library]


def pixels_of(image: Image) -> Array:
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels


def texels_of(image: Image) -> Array:
    """(height, width, 4), with straight alpha: the file's own bytes, or linear floats if it has more bits."""
    texels = pixels_of(image).reshape(image.size[1], image.size[0], -1)
    if not image.is_float:
        texels *= 255
        texels += 0.5
        return texels.astype(np.uint8)
    if has_coverage(image):
        np.divide(texels[..., :3], texels[..., 3:], out=texels[..., :3], where=texels[..., 3:] > 0)
    return texels


def has_coverage(image: Image) -> bool:
    """Whether Blender multiplies the colours by the alpha when nothing reads that."""
    return image.alpha_mode in ("STRAIGHT", "PREMUL") and not image.colorspace_settings.is_data


def content_of(image: Image) -> Hashable:
    """Equal for images that give the same texture, wherever they are stored."""
    stored: Hashable
    if image.source not in ("FILE", "GENERATED"):
        return image
    if is_painted(image):
        stored = tuple(image.size), image.is_float, hashlib.sha256(pixels_of(image).data).digest()
    elif image.packed_file:
        stored = hashlib.sha256(image.packed_file.data).digest()
    else:
        try:
            stored = hashlib.sha256(file_of(image).read_bytes()).digest()
        except OSError:
            stored = file_of(image).resolve()
    return stored, image.colorspace_settings.name, image.alpha_mode
