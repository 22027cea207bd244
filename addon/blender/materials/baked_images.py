"""The images of baked light: half-float EXR in Blender, and WebP on a curve for the web."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Image

from ...cache import Cache
from ...core.arrays import Array
from ...core.texture.light_curve import LightCurve
from ..temporary import Changes
from .images import PROBES, pixels_of

BAKED = "drawless_baked"  # on an image that Drawless baked


def baked_image(name: str, light: Array, probes: str = "") -> Image:
    """A half-float EXR of (height, width, 3) light, packed into the session."""
    with Changes() as changes, tempfile.TemporaryDirectory() as folder:
        raw = _scratch_image(light.clip(0, 65504), True, changes)
        plain: Any = bpy.data.scenes.new("~bake")  # the user's may be set to write a video
        changes.callback(bpy.data.scenes.remove, plain)
        output = plain.render.image_settings
        output.file_format, output.color_mode, output.color_depth, output.exr_codec = "OPEN_EXR", "RGB", "16", "ZIP"
        path = str(Path(folder, f"{name}.exr"))
        raw.save_render(path, scene=plain)
        image = bpy.data.images.load(path)
        image.pack()
    image.filepath_raw, image[BAKED] = f"{name}.exr", True
    if probes:
        image[PROBES] = probes
    return image


def save_on_curve(image: Image, path: Path, cache: Cache) -> LightCurve:
    """Saves a lightmap as lossless WebP, since a lossy one would mix the charts."""
    def encoded() -> bytes:
        with Changes() as changes:
            small = _scratch_image(curve.encode(light), False, changes)
            small.file_format = "WEBP"
            small.save(filepath=str(path), quality=100)
        return path.read_bytes()

    curve = LightCurve.fitting(light := _colours(image))
    path.write_bytes(cache.result(("light on a curve", bpy.app.version_string, bpy.app.build_hash, light), encoded))
    return curve


def load_from_curve(path: Path, curve: LightCurve) -> Image | None:
    """None if the file cannot be read."""
    if not path.is_file():
        return None
    with Changes() as changes:
        small = bpy.data.images.load(str(path))
        changes.callback(bpy.data.images.remove, small)
        return baked_image(path.stem, curve.decode(_colours(small))) if all(small.size) else None


def _colours(image: Image) -> Array:
    return pixels_of(image).reshape(image.size[1], image.size[0], 4)[..., :3]


def _scratch_image(colours: Array, is_float: bool, changes: Changes) -> Image:
    height, width, _ = colours.shape
    image = bpy.data.images.new("~bake", width, height, float_buffer=is_float)
    changes.callback(bpy.data.images.remove, image)
    image.pixels.foreach_set(np.dstack([colours, np.ones((height, width))]).astype(np.float32).ravel())
    return image
