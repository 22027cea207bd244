"""Converts the encodings of (height, width, channels) images, and wraps around their edges as a GPU does."""

import numpy as np

from ..arrays import Array
from ..mesh.geometry import to_srgb

_BYTES = np.arange(256, dtype=np.float32) / 255
_SRGB_TO_LINEAR = np.where(_BYTES <= 0.04045, _BYTES / 12.92, ((_BYTES + 0.055) / 1.055) ** 2.4).astype(np.float32)


def decoded(values: Array, srgb: bool) -> Array:
    """Converts bytes to linear floats. Floats are linear already, and stay as they are."""
    return (_SRGB_TO_LINEAR if srgb else _BYTES)[values] if values.dtype == np.uint8 else values


def encoded(values: Array, srgb: bool) -> Array:
    """Converts linear floats to bytes, after clipping them to 0..1."""
    values = values.clip(0, 1)
    rounded: Array = ((to_srgb(values) if srgb else values) * 255 + 0.5).astype(np.uint8)
    return rounded


def wrapped(indices: Array, size: int, mode: str) -> Array:
    """Returns the texel that each index reads. `mode` is REPEAT or MIRROR; any other extends the edge."""
    if mode == "MIRROR":
        indices = indices % (2 * size)
        indices = np.minimum(indices, 2 * size - 1 - indices)
    inside: Array = indices % size if mode == "REPEAT" else indices.clip(0, size - 1)
    return inside


def window(texels: Array, size: Array, first: Array, extent: Array, wrap: tuple[str, str], smooth: bool) -> Array:
    """Cuts `extent` texels from `first` out of the wrapped texture, with one repeat enlarged to `size`.

    `texels` is uint8. The other arrays hold x and y.
    """
    for axis, along in enumerate((1, 0)):
        count = texels.shape[along]
        places = (np.arange(extent[axis]) + first[axis] + 0.5) * count / size[axis]
        if smooth and count not in (1, size[axis]):
            before, share = np.divmod(places - 0.5, 1)
            low, high = (texels.take(wrapped(before.astype(int) + step, count, wrap[axis]), along) for step in (0, 1))
            share = share.astype(np.float32).reshape(-1, *[1] * (2 - along))
            texels = (low * (1 - share) + high * share + 0.5).astype(np.uint8)
        else:
            texels = texels.take(wrapped(np.floor(places).astype(int), count, wrap[axis]), along)
    return texels
