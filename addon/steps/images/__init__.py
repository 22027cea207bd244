"""Recode images: drop what is free to drop, then give them the sizes and formats that the settings ask for."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from ...cache import Cache
from ...core.texture.basis import marked_linear
from ...model.images import KTX2, LevelImage, LevelImages
from ...model.progress import Progress, within
from ...model.stages import Batched
from ...settings import Settings
from .coder import Coder
from .eyes import Eyes
from .fitting import fitted
from .free import without_waste
from .material_groups import MaterialGroups
from .sighting import ImageViews
from .streaming import streamed_if_worth_it, with_previews
from .texel_density import with_seen_sizes


class Recoded(NamedTuple):
    """The images as they will be written."""

    found: LevelImages = LevelImages()
    images: tuple[LevelImage, ...] = ()
    warnings: tuple[str, ...] = ()


def recode_images(level: Batched, found: LevelImages, settings: Settings) -> Generator[Progress, None, Recoded]:
    """Returns the images to write. One that cannot be recoded stays as it is, with a warning."""
    if not found.images:
        return Recoded(found)
    yield 0.0, "Looking at the images"
    groups, eyes = MaterialGroups(level.scene), Eyes(level)
    images = with_seen_sizes(without_waste(found.images), level.scene.world, groups, eyes, settings.fit_textures)
    views = ImageViews(level.scene, groups, eyes, Cache(settings.cache))
    with closing(Coder(settings, found.is_embedded)) as coder:
        if settings.stream and found.is_embedded:  # first, since the budget must allow for them
            images = yield from within(0.05, 0.15, with_previews(images, views, coder))
        if settings.fit_textures:
            images = yield from within(0.15, 1, fitted(images, views, found, coder, settings))
        else:
            images = yield from within(0.15, 1, coder.recoding(dict.fromkeys(images)))
    images = list(map(streamed_if_worth_it, images))
    if settings.target.textures.darkens_ktx2:
        images = [replace(image, data=marked_linear(image.data)) if image.mime_type == KTX2 else image
                  for image in images]
    return Recoded(found._replace(other_bytes=int), tuple(images), tuple(sorted(coder.warnings)))
