"""Filters masks of the pixels that differ, and draws them for the report."""

import numpy as np

from ..core.arrays import Array

PIXELS_ALLOWED = 12


def patches(mask: Array, size: int) -> Array:
    """Keeps the pixels that lie in a full square of this size, since rounding flips single pixels along edges."""
    def squares(pixels: Array) -> Array:
        return np.lib.stride_tricks.sliding_window_view(pixels, (size, size))

    return np.asarray(squares(np.pad(squares(mask).all(axis=(2, 3)), size - 1)).any(axis=(2, 3)))


def highlighted(picture: Array, mask: Array) -> Array:
    faded = (picture.mean(axis=2, keepdims=True) * 0.35).astype(np.uint8)
    return np.where(mask[..., None], np.array([255, 48, 48], np.uint8), faded)


def mask_pictures(before: Array, after: Array) -> tuple[float, tuple[Array, ...]]:
    """Returns the share of the covered pixels that differ, and pictures of both masks and of their difference."""
    old, new = (np.where(mask[::-1, :, None], 230, 40).astype(np.uint8).repeat(3, axis=2) for mask in (before, after))
    different = before != after
    return float(different.sum() / max((before | after).sum(), 1)), (old, new, highlighted(old, different[::-1]))
