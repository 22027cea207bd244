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
    least = int(np.clip(np.ceil(255 * cutoff), 1, 255))
    share = float(np.mean(full[..., 3] >= least))
    return [_covering(level, share, least) if 0 < share < 1 else level for level in smaller]


def _covering(level: Array, share: float, least: int) -> Array:
    """Scales the alpha so that about this share of the level reaches `least`, and at least some of it does.

    It counts a quarter of a texel off each centre, since filtering evens the alpha out.
    """
    alphas = filtered = level[..., 3]
    for axis in (0, 1):
        filtered = 0.75 * filtered + 0.25 * np.roll(filtered, -1, axis)
    values, counts = np.unique(np.rint(filtered), return_counts=True)
    edge = max(values[np.abs(counts[::-1].cumsum()[::-1] - share * alphas.size).argmin()], 1)
    return np.dstack([level[..., :3], np.ceil(alphas * ((least - 0.5) / (edge - 0.5))).clip(0, 255).astype(np.uint8)])
