"""Advice for less texture memory."""

import math
from collections.abc import Iterator

from ...model.advice import advice
from ...model.report import Advice
from ...model.stages import Measured
from ...model.texture_memory import texture_bytes
from ...settings import Settings
from ...settings.engines import Support

PHONE_BYTES = 128e6  # of textures, which a phone's browser holds with ease
KTX2_SHARE = 1 / 4


def smaller_textures(level: Measured, settings: Settings) -> Iterator[Advice]:
    report, total = level.report, level.report["after"].get("texture_bytes", 0)
    free = sum(texture_bytes(image, settings.target) for image in level.images
               if not (image.fixed or image.exact or image.levels))
    budget = math.ceil((total - free + min(free / 4, PHONE_BYTES)) / 1e5) / 10
    is_fitted = settings.fit_textures and (settings.max_texture_memory or settings.max_download)  # those then decide
    if not settings.fit_textures and not settings.max_texture_memory:
        yield advice(report, "Fit the textures to a budget", {"fit_textures": True, "max_texture_memory": budget},
                     "texture_bytes", budget * 1e6, "Those that are seen least lose the most detail.")
    if (settings.formats[0] == "glb" and settings.target.support("ktx2") >= Support.READ
            and not settings.target.textures.compresses and not is_fitted):
        yield advice(report, "Store textures as KTX2", {"texture_format": "ktx2"}, "texture_bytes",
                     total - free * (1 - KTX2_SHARE), "They lose some detail, and the download may grow.")
