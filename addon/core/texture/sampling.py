"""Reads a texture as a GPU does, with trilinear filtering, at scattered points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .texels import decoded, wrapped


class Sampler(NamedTuple):
    """How a material reads an image."""

    uv_set: int = 0
    # The rows of the matrix that takes (u, v, 1), with V up, to the image's (x, y), with the top row at 0.
    transform: tuple[tuple[float, ...], ...] = ((1, 0, 0), (0, -1, 1))
    wrap: tuple[str, str] = ("REPEAT", "REPEAT")  # along x and y; see `wrapped`
    is_filtered: bool = True
    has_mipmaps: bool = True
    is_animated: bool = False  # a clip changes the transform


class Footprints(NamedTuple):
    """Where pixels of the screen fall on an image, whose sides count as 1."""

    points: Array  # (n, 2)
    steps: Array  # (n, 2, 2) how far the point moves for one pixel to the right, and for one up


def footprints(uvs: Array, steps: Array, sampler: Sampler) -> Footprints:
    """Moves UVs and their steps onto the image. Under an animated transform, the points fall anywhere on it."""
    matrix = np.array(sampler.transform, np.float32)
    points = (np.random.default_rng(0).random(uvs.shape, np.float32) if sampler.is_animated else
              uvs @ matrix[:, :2].T + matrix[:, 2])
    return Footprints(points, steps @ matrix[:, :2].T)


def sampled(levels: Sequence[Array], where: Footprints, sampler: Sampler, is_srgb: bool) -> Array:
    """Returns (n, 4) linear values. `levels` are mipmaps of (rows, columns, 3 or 4) bytes."""
    spans = np.square(where.steps * np.array(levels[0].shape[1::-1], np.float32)).sum(axis=2).max(axis=1)
    depths = (np.log2(np.maximum(spans, 1)) / 2).clip(0, len(levels) - 1 if sampler.has_mipmaps else 0)
    values = np.zeros((len(depths), 4), np.float32)
    values[:, levels[0].shape[2]:] = 1
    for number, texels in enumerate(levels[:int(depths.max(initial=0)) + 2]):
        weights = 1 - np.abs(depths - number)
        if len(near := np.flatnonzero(weights > 0)):
            values[near, :texels.shape[2]] += weights[near, None] * _bilinear(texels, where.points[near], sampler.wrap,
                                                                              is_srgb)
    return values


def _bilinear(texels: Array, points: Array, wrap: tuple[str, str], is_srgb: bool) -> Array:
    height, width, channels = texels.shape
    places = points * np.array([width, height], np.float32) - 0.5
    first = np.floor(places)
    right, down = (places - first).T[..., None]
    x, y = (wrapped(first[:, axis].astype(np.int64) + np.array([[0], [1]]), side, wrap[axis])
            for axis, side in enumerate((width, height)))
    taps = texels.reshape(-1, channels).take(y[:, None] * width + x, axis=0)
    values = decoded(taps, is_srgb)
    if is_srgb and channels == 4:
        values[..., 3] = decoded(taps[..., 3], False)
    rows = values[:, 0] + (values[:, 1] - values[:, 0]) * right
    return np.asarray(rows[0] + (rows[1] - rows[0]) * down)
