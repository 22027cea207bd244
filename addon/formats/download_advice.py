"""Advice for a smaller download, from the GLB that was written and its images."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Array
from ..model.advice import advice
from ..model.images import JPEG, PNG, LevelImage
from ..model.report import Advice, Report
from ..settings import Settings
from ..settings.engines import Support
from .images import jpeg_step

# The lowest and the highest share of the gzipped size that each codec leaves, measured on public game levels.
MESHOPT_SHARES, LOSSLESS_SHARES = np.array([0.08, 0.6]), np.array([0.4, 0.95])
JPEG_STEPS, JPEG_SHARES = (2, 6, 10, 16), [(0.2, 0.45, 0.4, 0.9), (0.45, 0.75, 0.95, 1)]  # as WebP, by `jpeg_step`
PNG_BITS, PNG_SHARES = (1, 3), [(0.15, 0.1), (1, 0.35)]  # as WebP, by the bits for a pixel: flat colours gain least
FITTED_SHARE, LEAST_FITTED = 0.25, 8 * 10**6  # of the bytes of images, and how many make fitting worth its time
FITTED_BITS = 0.6  # for a pixel. A looser budget would not be used up


def smaller_download(report: Report, images: Sequence[LevelImage], gzipped: int,
                     settings: Settings) -> Iterator[Advice]:
    """Yields advice on codecs. `gzipped` is the GLB's gzipped size."""
    total, reads_webp = report["after"]["gzip_bytes"], settings.target.support("webp") >= Support.READ
    if not settings.compresses and settings.target.support("meshopt") >= Support.READ:
        inside = sum(len((image.preview or image).data) for image in images if image.uses)
        yield advice(report, "Compress with meshopt", {"compress": "meshopt"}, "gzip_bytes",
                     tuple(total - (1 - MESHOPT_SHARES) * (gzipped - inside)),
                     "What reads the file then needs a decoder for it.")
    free = [image for image in images if image.uses and image.pixels and not image.fixed]
    size = sum(len(image.data) for image in free)
    if settings.fit_textures or not (reads_webp and 0 < size < 1.1 * total):  # no share holds if gzip took much
        return
    if settings.texture_format == "keep":
        left = np.sum([len(image.data) * _left_by_webp(image) for image in free], axis=0)
        yield advice(report, "Store textures as WebP", {"texture_format": "webp"}, "gzip_bytes",
                     tuple(max(total - size, 0) + left),
                     "Their colours lose a little detail.")
    lossy = [image for image in free if not image.exact]
    if (size := sum(len(image.data) for image in lossy)) > LEAST_FITTED and settings.texture_format != "ktx2":
        fitted = min(FITTED_SHARE * size, FITTED_BITS / 8 * sum(image.pixels for image in lossy))
        budget = math.ceil((max(total - size, 0) + fitted) / 1e5) / 10
        yield advice(report, "Fit the textures to a smaller download",
                     {"fit_textures": True, "texture_format": "webp", "max_download": budget}, "gzip_bytes",
                     budget * 1e6, "Those that are seen least lose the most detail.")


def _left_by_webp(image: LevelImage) -> Array:
    """Returns the lowest and the highest share of its bytes that an image may keep."""
    may_lose = image.is_srgb and not image.exact
    if may_lose and image.mime_type == PNG:
        return np.array([np.interp(8 * len(image.data) / image.pixels, PNG_BITS, each) for each in PNG_SHARES])
    if may_lose and image.mime_type == JPEG:
        return np.array([np.interp(jpeg_step(image.data), JPEG_STEPS, each) for each in JPEG_SHARES])
    return LOSSLESS_SHARES if image.mime_type == PNG else np.ones(2)
