"""Tiling textures, drawn with numpy and saved beside the scenes."""

import bpy
import numpy as np
from numpy.typing import NDArray

SIZE = 256
Colour = tuple[float, float, float]
Pixels = NDArray[np.float64]


def grain(feature: float, seed: int, size: int = SIZE) -> Pixels:
    """Noise with unit deviation and features about this many pixels wide. Filtering by FFT makes it tile."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size)))
    spectrum = np.fft.fft2(np.random.default_rng(seed).normal(size=(size, size)))
    noise = np.fft.ifft2(spectrum * np.exp(-(frequency * feature) ** 2)).real
    return np.asarray(noise / noise.std())


def plaster(colour: Colour) -> Pixels:
    return (1 + 0.018 * grain(50, 1) + 0.012 * grain(4, 2))[..., None] * np.array(colour)


def masonry(columns: int, rows: int, stone: Colour, joint: Colour, gap: float = 1.5, size: int = SIZE) -> Pixels:
    """Staggered courses of bricks, flags, roof tiles or planks."""
    y, x = np.mgrid[:size, :size] / size
    row, up = np.divmod(y * rows, 1)
    column, across = np.divmod((x * columns + row % 2 / 2) % columns, 1)
    to_joint = size * np.minimum(np.minimum(up, 1 - up) / rows, np.minimum(across, 1 - across) / columns)
    shade = np.random.default_rng(columns * rows).uniform(0.84, 1.1, (rows, columns))
    shade = shade[row.astype(int), column.astype(int)]
    face = np.clip((to_joint + 0.3 * grain(8, 3, size)) / gap - 0.3, 0, 1)[..., None]
    shade = shade + 0.025 * grain(10, 4, size)
    return np.asarray(face * shade[..., None] * np.array(stone) + (1 - face) * np.array(joint))


def saved_image(name: str, pixels: Pixels) -> bpy.types.Image:
    """Takes sRGB values, shape (size, size, 3)."""
    image = bpy.data.images.new(name, len(pixels), len(pixels))
    image.pixels.foreach_set(np.dstack([pixels.clip(0, 1), np.ones(pixels.shape[:2])]).astype(np.float32).ravel())
    image.filepath_raw, image.file_format = f"//textures/{name.lower()}.png", "PNG"
    image.save()
    return image
