"""Decodes and encodes image files with Blender, with no change of colour space or alpha."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Image

from ...core.arrays import Array
from ...core.texture.png import encode_png
from ...core.texture.texels import encoded
from ...errors import DrawlessError


class BlenderImageCodec:
    """An `ImageCodec`."""

    def decode(self, data: memoryview) -> Array:
        with _opened(data) as image:
            width, height = image.size
            if not width:
                raise DrawlessError("Blender cannot read it")
            texels = np.empty((height, width, 4), np.float32)
            image.pixels.foreach_get(texels.ravel())
        return encoded(texels, False)

    def encode(self, texels: Array, kind: str, quality: int) -> bytes:
        png = encode_png(texels)
        if kind == "image/png":
            return png
        with _opened(memoryview(png)) as image:
            image.update()  # loads it
            path = Path(image.filepath_raw).with_name("encoded")
            image.file_format = kind.removeprefix("image/").upper()
            try:
                image.save(filepath=str(path), quality=quality)
            except RuntimeError as error:
                raise DrawlessError(f"Blender cannot write it as {image.file_format}") from error
            return path.read_bytes()


@contextmanager
def _opened(data: memoryview) -> Iterator[Image]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "image")).write_bytes(data)
        image = bpy.data.images.load(str(path))
        try:
            image.colorspace_settings.is_data, image.alpha_mode = True, "CHANNEL_PACKED"
            yield image
        finally:
            bpy.data.images.remove(image)
