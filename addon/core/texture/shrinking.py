"""Makes an image smaller by averaging, in the way that suits what it holds."""

from typing import Literal

import numpy as np

from ..arrays import Array
from .texels import decoded, encoded

Content = Literal["colour", "normal", "data"]


def shrunk(texels: Array, width: int, height: int, content: Content, is_cutout: bool) -> Array:
    """(rows, columns, 4) bytes. In a cutout, a texel's colour counts as much as it shows."""
    values, alpha = decoded(texels[..., :3], content == "colour"), decoded(texels[..., 3:], False)
    if is_cutout:
        weights = alpha + np.float32(1e-4)  # where nothing shows the colour stays, since filtering reaches it
        values = _averaged(values * weights, width, height) / _averaged(weights, width, height)
    else:
        values = _averaged(values, width, height)
    if content == "normal":
        vectors = values * 2 - 1
        values = vectors / np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-6) / 2 + 0.5
    return np.dstack([encoded(values, content == "colour"), encoded(_averaged(alpha, width, height), False)])


def _averaged(values: Array, width: int, height: int) -> Array:
    """Each new texel is the mean of the area that it covers."""
    for count in (height, width):
        edges = np.arange(count + 1) * len(values) / count
        starts, total = edges[:-1].astype(int), np.zeros((count, *values.shape[1:]), np.float32)
        for rows in (starts + offset for offset in range(len(values) // count + 2)):
            shares = (np.minimum(rows + 1, edges[1:]) - np.maximum(rows, edges[:-1])).clip(0) * count / len(values)
            total += values.take(rows, axis=0, mode="clip") * shares.astype(np.float32)[:, None, None]
        values = total.swapaxes(0, 1)
    return values
