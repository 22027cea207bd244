"""Masks of the pixels that differ: which of them count, and how they are shown."""

import numpy as np

from ..core.arrays import Array

PIXELS_ALLOWED = 12


def patches(mask: Array, size: int) -> Array:
    """The pixels that lie in a full square of this size. Rounding flips single pixels along edges."""
    def squares(pixels: Array) -> Array:
        return np.lib.stride_tricks.sliding_window_view(pixels, (size, size))

    return np.asarray(squares(np.pad(squares(mask).all(axis=(2, 3)), size - 1)).any(axis=(2, 3)))


def highlighted(picture: Array, mask: Array) -> Array:
    faded = (picture.mean(axis=2, keepdims=True) * 0.35).astype(np.uint8)
    return np.where(mask[..., None], np.array([255, 48, 48], np.uint8), faded)
