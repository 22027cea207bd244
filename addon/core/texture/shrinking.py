"""Makes an image smaller by averaging, in the way that suits what it holds. Large ones are worked in strips."""

from typing import Literal

import numpy as np

from ...libraries import library
from ..arrays import Array
from .texels import decoded, encoded, wrapped

# In a cutout, a texel's colour counts as much as it shows.
Content = Literal["colour", "cutout", "normal", "data"]

STRIP = 1 << 18  # texels
UNSEEN = 3  # steps of a byte
_LINEAR = np.rint(decoded(np.arange(256, dtype=np.uint8), True) * 0x3FFF).astype(np.uint16)  # four add up in 16 bits
_SRGB = encoded(np.arange(0x10000, dtype=np.float32)[:, None] / (4 * 0x3FFF), True).ravel()


def shrunk(texels: Array, width: int, height: int, content: Content) -> Array:
    """Takes and returns (rows, columns, 3 or 4) bytes. Each new texel is the mean of the area that it covers."""
    result, is_srgb = np.empty((height, width, texels.shape[2]), np.uint8), content in ("colour", "cutout")
    is_weighted = content == "cutout" and texels.shape[2] == 4
    down, across = np.linspace(0, len(texels), height + 1), np.linspace(0, texels.shape[1], width + 1)
    step = max(STRIP * height // texels[..., 0].size, 1)
    for first in range(0, height, step):
        edges = down[first:first + step + 1]
        strip = texels[int(edges[0]):int(np.ceil(edges[-1]))]
        values = decoded(strip, is_srgb)
        values[..., 3:] = decoded(strip[..., 3:], False)
        if is_weighted:  # where nothing shows the colour stays, since filtering reaches it
            values[..., :3] *= values[..., 3:] + 1e-4
        values = _averaged(_averaged(values, edges - int(edges[0]), 0), across, 1)
        if is_weighted:
            values[..., :3] /= values[..., 3:] + 1e-4
        elif content == "normal":
            vectors = values[..., :3] * 2 - 1
            values[..., :3] = vectors / np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-6) / 2 + 0.5
        result[first:first + step] = encoded(values, is_srgb)
    return result


def mipmaps(texels: Array, content: Content) -> list[Array]:
    """Returns the image and its mipmaps. As on a GPU, normals are plain data here."""
    levels = [texels]
    while max((last := levels[-1]).shape[:2]) > 1:
        height, width = last.shape[:2]
        if height % 2 or width % 2 or content == "cutout":
            levels.append(shrunk(last, max(width // 2, 1), max(height // 2, 1),
                                 "data" if content == "normal" else content))
        else:
            step = 2 * max(STRIP // width, 1)
            levels.append(np.concatenate([_halved(last[first:first + step], content == "colour")
                                          for first in range(0, height, step)]))
    return levels


def _halved(texels: Array, is_srgb: bool) -> Array:
    """Averages 2 x 2 texels in whole numbers, which is five times as quick as `shrunk`."""
    values = _LINEAR.take(texels) if is_srgb else texels
    pairs = np.add(values[::2], values[1::2], dtype=np.uint16)
    sums = np.stack([pairs[:, ::2, channel] + pairs[:, 1::2, channel] for channel in range(texels.shape[2])], axis=2)
    result: Array = _SRGB.take(sums) if is_srgb else ((sums + 1 + (sums >> 2 & 1)) >> 2).astype(np.uint8)
    if is_srgb and texels.shape[2] == 4:
        result[..., 3:] = _halved(texels[..., 3:], False)
    return result


def _averaged(values: Array, edges: Array, axis: int) -> Array:
    """Returns the mean between each two neighbouring edges along an axis."""
    starts, span = edges[:-1].astype(int), edges[1] - edges[0]
    total: Array = np.zeros(1, np.float32)
    for rows in (starts + offset for offset in range(int(span) + 2)):
        shares = (np.minimum(rows + 1, edges[1:]) - np.maximum(rows, edges[:-1])).clip(0) / span
        if shares.any():
            total = total + values.take(rows, axis, mode="clip") * shares.astype(np.float32).reshape(
                -1, *[1] * (2 - axis))
    return total


def resampled(texels: Array, width: int, height: int, method: Literal["BILINEAR", "LANCZOS"],
              box: tuple[float, ...] | None = None) -> Array:
    """Resamples the stored values with Pillow. That is quick, and right where the size changes only a little."""
    pillow = library("PIL.Image")
    parts = [texels] if texels.shape[2] == 3 else [texels[..., :3], texels[..., 3]]  # or it would multiply by alpha
    return np.dstack([np.asarray(pillow.fromarray(part).resize((width, height), pillow.Resampling[method], box))
                      for part in parts])


def sharpened(texels: Array, amount: float, wrap: tuple[str, str]) -> Array:
    """Moves each texel away from the mean of its four neighbours. `wrap` says which those are at the edges."""
    height, width = texels.shape[:2]
    result, columns = np.empty_like(texels), wrapped(np.arange(-1, width + 1), width, wrap[0])
    step = max(STRIP // width, 1)
    for first in range(0, height, step):
        lines = wrapped(np.arange(first - 1, min(first + step, height) + 1), height, wrap[1])
        strip = texels.take(lines, 0).take(columns, 1).astype(np.int16)
        peaks = 4 * strip[1:-1, 1:-1] - strip[:-2, 1:-1] - strip[2:, 1:-1] - strip[1:-1, :-2] - strip[1:-1, 2:]
        result[first:first + step] = (peaks * np.float32(amount) + strip[1:-1, 1:-1] + 0.5).clip(0, 255)
    return result


def is_smooth(texels: Array, smaller: Array) -> bool:
    """Whether a mipmap, magnified, shows every texel of the image within `UNSEEN` steps of a byte."""
    height, width = texels.shape[:2]
    step, scale = max(STRIP // 4 // width, 1), len(smaller) / height
    for first in range(0, height, step):
        strip = texels[first:first + step]
        box = 0, first * scale, smaller.shape[1], min((first + len(strip)) * scale, len(smaller))
        top = max(int(box[1]) - 2, 0)
        magnified = resampled(smaller[top:int(box[3]) + 3], width, len(strip), "BILINEAR",
                              (0, box[1] - top, box[2], box[3] - top))
        if np.abs(magnified.astype(np.int16) - strip).max() > UNSEEN:
            return False
    return True
