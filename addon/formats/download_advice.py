"""Advice for a smaller download, from the GLB that was written."""

import math
from collections.abc import Iterator

from ..model.advice import advice
from ..model.images import PNG
from ..model.report import Advice, Report
from ..settings import Settings
from ..settings.engines import Support
from .gltf.document import Json
from .gltf.level_images import COLOURS
from .gltf.references import named_texture_infos, texture_images

# The share of the gzipped size that each codec leaves, measured on public game levels.
MESHOPT_SHARE, WEBP_SHARE = 0.35, 0.2
FITTED_SHARE, LEAST_FITTED = 0.25, 8 * 10**6  # of the bytes of images, and how many make fitting worth its time


def smaller_download(report: Report, content: Json, gzipped: int, settings: Settings) -> Iterator[Advice]:
    """Yields advice on codecs. `content` is the GLB's JSON, and `gzipped` is the GLB's gzipped size."""
    total = report["after"]["gzip_bytes"]
    sizes = {index: content["bufferViews"][image["bufferView"]]["byteLength"]
             for index, image in enumerate(content.get("images", ())) if "bufferView" in image}
    if not settings.compresses and settings.target.support("meshopt") >= Support.READ:
        yield advice(report, "Compress with meshopt", {"compress": "meshopt"}, "gzip_bytes",
                     total - (1 - MESHOPT_SHARE) * (gzipped - sum(sizes.values())),
                     "What reads the file then needs a decoder for it.")
    if settings.texture_format == "keep" and settings.target.support("webp") >= Support.READ:
        colours = {index for material in content.get("materials", ()) for slot, info in named_texture_infos(material)
                   for index in texture_images(content["textures"][info["index"]]) if slot in COLOURS}
        in_png = sum(sizes[index] for index in sizes.keys() & colours
                     if content["images"][index].get("mimeType") == PNG)
        yield advice(report, "Store textures as WebP", {"texture_format": "webp"}, "gzip_bytes",
                     total - (1 - WEBP_SHARE) * min(in_png, gzipped), "Their colours lose a little detail.")
    if not settings.fit_textures and settings.target.support("webp") >= Support.READ and not settings.stream:
        images = min(sum(sizes.values()), gzipped)
        budget = math.ceil((total - (1 - FITTED_SHARE) * images) / 1e5) / 10
        yield advice(report, "Fit the textures to a smaller download",
                     {"fit_textures": True, "texture_format": "webp", "max_download": budget}, "gzip_bytes",
                     budget * 1e6 if images > LEAST_FITTED and settings.texture_format != "ktx2" else total,
                     "Those that are seen least lose the most detail.")
