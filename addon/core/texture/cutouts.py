"""Mipmaps for cutouts that cover what the full image covers. Plain ones average the alpha, so distant leaves vanish.

After Castaño, "Computing Alpha Mipmaps", 2010. The engines' scripts do the same for images that hold no mipmaps.
"""

import numpy as np

from ..arrays import Array
from .shrinking import mipmaps


def covering_mipmaps(texels: Array, cutoff: float) -> list[Array]:
    """Returns a (rows, columns, 4) image and its mipmaps. `cutoff` is from 0 to 1."""
    full, *smaller = mipmaps(texels, "cutout")
    return [full, *with_coverage_of(full, smaller, cutoff)]


def with_coverage_of(full: Array, smaller: list[Array], cutoff: float) -> list[Array]:
    """Returns smaller versions of an image, with their alpha scaled so that they cover as much as it does."""
    share = coverage(full, cutoff)
    return [with_coverage(level, share, cutoff) for level in smaller]


def coverage(texels: Array, cutoff: float) -> float:
    """Returns the share of the texels that show."""
    return float(np.mean(texels[..., 3] >= _least_alpha(cutoff)))


def with_coverage(level: Array, share: float, cutoff: float) -> Array:
    """Scales the alpha so that about this share of the level shows, and at least some of it does.

    It counts a quarter of a texel off each centre, since filtering evens the alpha out.
    """
    if not 0 < share < 1:
        return level
    alphas = filtered = level[..., 3]
    for axis in (0, 1):
        filtered = 0.75 * filtered + 0.25 * np.roll(filtered, -1, axis)
    values, counts = np.unique(np.rint(filtered), return_counts=True)
    edge = max(values[np.abs(counts[::-1].cumsum()[::-1] - share * alphas.size).argmin()], 1)
    scale = (_least_alpha(cutoff) - 0.5) / (edge - 0.5)
    return np.dstack([level[..., :3], np.ceil(alphas * scale).clip(0, 255).astype(np.uint8)])


def _least_alpha(cutoff: float) -> int:
    return int(np.clip(np.ceil(255 * cutoff), 1, 255))
