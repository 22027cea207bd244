"""Gives images new sizes and formats, several at a time."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal, NamedTuple, TypeVar

from ...cache import Cache
from ...core.arrays import Array, in_parallel
from ...core.texture.basis import BLOCK, MOST_TEXELS, Basis, joined_levels
from ...core.texture.coding import LOSSLESS, decode, encode, without_idle_alpha
from ...core.texture.cutouts import covering_mipmaps, with_coverage_of
from ...core.texture.shrinking import mipmaps, resampled, shrunk
from ...errors import DrawlessError
from ...libraries import library
from ...model.images import JPEG, KTX2, PNG, WEBP, LevelImage, Size
from ...model.progress import Progress
from ...settings import Settings

T = TypeVar("T")

AT_ONCE, PIXELS_AT_ONCE = 16, 40 << 20  # between two reports of progress; the second bounds the memory
MOST_LOSSLESS_WEBP = 4096**2  # pixels. Its encoder takes 40 bytes for each, also for the alpha of a lossy one


class Coding(NamedTuple):
    codec: Literal["png", "jpeg", "jpeg 4:4:4", "webp", "etc1s", "uastc"]
    quality: int = LOSSLESS

    @property
    def mime_type(self) -> str:
        return {"png": PNG, "jpeg": JPEG, "jpeg 4:4:4": JPEG, "webp": WEBP}.get(self.codec, KTX2)


PLAIN_PNG, LOSSLESS_WEBP, GOOD_WEBP = Coding("png"), Coding("webp"), Coding("webp", 90)


class Coder:
    """Knows which formats the settings and the level's files allow. It must be closed."""

    def __init__(self, settings: Settings, is_embedded: bool) -> None:
        self.warnings: set[str] = set()
        self._settings, self._is_embedded, self._basis = settings, is_embedded, Basis()
        self._format = {"webp": WEBP, "ktx2": KTX2}.get(settings.texture_format) if is_embedded else None
        # The lack of a library fails the run, and is no fault of one image.
        pillow = library("PIL.Image").__version__ if settings.recodes_images else None
        self.cache, self._inputs = Cache(settings.cache), (pillow, self._format, is_embedded, settings.texture_size)
        if self._format == KTX2:
            Basis.fetch()

    def close(self) -> None:
        self._basis.close()

    def inputs(self, image: LevelImage) -> object:
        """Returns all that the coder's own work on an image depends on."""
        return self._inputs, image.content

    def version(self, image: LevelImage, how: object, make: Callable[[], LevelImage]) -> LevelImage:
        """Returns the version of an image that `make` codes, from the cache if that has it. `how` tells it apart."""
        def stored() -> tuple[bytes, str | None, Size | None, bool, int | None] | None:
            new = make()
            return None if new is image else (bytes(new.data), new.mime_type, new.size, new.has_alpha, new.levels)

        if not (found := self.cache.result(("image", self.inputs(image), how), stored)):
            return image
        data, mime_type, size, has_alpha, levels = found
        return replace(image, data=memoryview(data), mime_type=mime_type, size=size, has_alpha=has_alpha, levels=levels)

    def mime_type(self, image: LevelImage) -> str:
        """Returns the type that the image is to have. KTX2 always loses something, so an exact image never gets it."""
        if self._format and not (image.exact and self._format == KTX2):
            return self._format
        allowed = (PNG, JPEG, WEBP, KTX2) if self._is_embedded else (PNG, JPEG)
        return next((each for each in allowed if each == image.mime_type), PNG)

    def size(self, image: LevelImage, scale: float = 1) -> Size:
        """Returns the image's size at this scale, or less if the settings or its format demand that."""
        assert image.size
        if image.exact:
            return image.size
        scale = min(scale, (self._settings.texture_size or math.inf) / max(image.size))
        if self.mime_type(image) != KTX2 or (scale == 1 and image.mime_type == KTX2):
            return max(round(image.size[0] * scale), 1), max(round(image.size[1] * scale), 1)
        scale = next(each for level in count() for each in (scale / 2**level, scale / 2**level * 3 / 4)
                     if image.pixels * each**2 <= MOST_TEXELS)
        width, height = (max(round(side * scale) // BLOCK, 1) * BLOCK for side in image.size)
        return width, height

    def is_free(self, image: LevelImage) -> bool:
        """Whether steps may recode it."""
        return bool(image.uses and image.size and image.data) and not (image.fixed or image.colour or image.is_float)

    def texels(self, image: LevelImage) -> Array:
        """Decodes an image, with its alpha only if that matters. Raises DrawlessError."""
        if image.mime_type == KTX2:
            return without_idle_alpha(self._basis.decode(image.data)[0], image.needs_alpha)
        return decode(image.data, image.needs_alpha)

    def mipmaps(self, image: LevelImage) -> list[Array]:
        """Decodes an image, and halves it again and again in the way that suits its role. Raises DrawlessError."""
        return mipmaps(self.texels(image), image.role)

    def levels(self, image: LevelImage) -> list[Array]:
        """Returns the mipmaps that a GPU would have of an image."""
        if image.mime_type == KTX2:
            return self._basis.decode(image.data, 32)
        return mipmaps(self.texels(image), "colour" if image.is_srgb else "data")

    def coded(self, image: LevelImage, texels: Array, coding: Coding) -> LevelImage:
        """Returns the image with these texels. Raises DrawlessError."""
        height, width, channels = texels.shape
        wraps = any(use.sampler.wrap == ("REPEAT", "REPEAT") for use in image.uses)
        match coding.codec:
            case "etc1s":
                data = self._basis.etc1s(texels, coding.quality, image.is_srgb, wraps)
            case "uastc" if channels == 4 and image.cutoff:
                data = joined_levels([self._basis.uastc(level, (LOSSLESS - coding.quality) / 10, True, wraps, False)
                                      for level in covering_mipmaps(texels, image.cutoff)])
            case "uastc":
                data = self._basis.uastc(texels, (LOSSLESS - coding.quality) / 10, image.is_srgb, wraps)
            case codec:
                data = encode(texels, coding.mime_type, coding.quality, codec == "jpeg 4:4:4")
        return replace(image, data=memoryview(data), mime_type=coding.mime_type, size=(width, height),
                       has_alpha=channels == 4,
                       levels=max(width, height).bit_length() if coding.mime_type == KTX2 else None)

    def recoding(self, sizes: Mapping[LevelImage, Size | None]) -> Generator[Progress, None, list[LevelImage]]:
        """Gives each image its size, or with None the one that the settings allow, at a quality that shows no loss."""
        todo = [image for image in sizes if self._needs_work(image, sizes[image])]
        done = yield from self.each("Recoding images", todo, lambda image: self._recoded(image, sizes[image]))
        return [done.get(image, image) for image in sizes]

    def each(self, doing: str, images: Sequence[LevelImage],
             work: Callable[[LevelImage], T]) -> Generator[Progress, None, dict[LevelImage, T]]:
        """Works on images in parallel. One on which the work fails is left out, with a warning."""
        def tried(image: LevelImage) -> list[tuple[LevelImage, T]]:
            try:
                return [(image, work(image))]
            except DrawlessError as error:
                self._warn(image, str(error))
                return []

        waiting, done = sorted(images, key=lambda image: -image.pixels), dict[LevelImage, T]()
        while waiting:
            yield 1 - len(waiting) / len(images), doing
            some = min(max(PIXELS_AT_ONCE // max(waiting[0].pixels, 1), 1), AT_ONCE)
            done |= dict(pair for pairs in in_parallel(tried, waiting[:some]) for pair in pairs)
            del waiting[:some]
        return done

    def _warn(self, image: LevelImage, cause: str) -> None:
        self.warnings.add(f"The image {image.name} keeps its size and format: {cause}.")

    def _needs_work(self, image: LevelImage, size: Size | None) -> bool:
        if not self._settings.recodes_images and (self._is_embedded or image.mime_type != KTX2):
            return False
        if not self.is_free(image):
            if image.uses and not image.colour:
                self._warn(image, image.fixed or "it is no PNG, JPEG, WebP or KTX2 image")
            return False
        if image.exact and 0 < self._settings.texture_size < max(image.size or ()):
            self.warnings.add(f"The image {image.name} keeps its size, since {image.exact}.")
        is_other_type = self.mime_type(image) != image.mime_type and bool(self._format or image.mime_type == KTX2)
        return (size or self.size(image)) != image.size or is_other_type

    def _resized(self, image: LevelImage, texels: Array, size: Size) -> Array:
        """Returns an image's texels at another size. A clipped image keeps its coverage."""
        if self.mime_type(image) == KTX2 and size[0] > 0.9 * texels.shape[1]:
            return resampled(texels, *size, "LANCZOS")  # it is only rounded, which averaging would blur
        smaller = shrunk(texels, *size, image.role)
        if texels.shape[2] == 4 and image.cutoff:
            return with_coverage_of(texels, [smaller], image.cutoff)[0]
        return smaller

    def _recoded(self, image: LevelImage, size: Size | None) -> LevelImage:
        size = size or self.size(image)
        if self.mime_type(image) == KTX2 and image.pixels > MOST_TEXELS and not self._settings.texture_size:
            self.warnings.add(f"The image {image.name} shrinks to {size[0]} x {size[1]}, since the KTX2 encoder "
                              "takes at most 12 million pixels.")
        return self.version(image, size, lambda: self._without_visible_loss(image, size))

    def _without_visible_loss(self, image: LevelImage, size: Size) -> LevelImage:
        wanted, may_lose = self.mime_type(image), image.is_srgb and not image.exact
        if wanted == WEBP and size == image.size and not may_lose and (
                image.mime_type == JPEG or image.pixels > MOST_LOSSLESS_WEBP):
            return image  # a lossless copy of a JPEG is always larger
        if (texels := self.texels(image)).shape[1::-1] != size:
            texels = self._resized(image, texels, size)
        if wanted == KTX2:
            return self.coded(image, texels, Coding("etc1s", 192) if image.role == "colour" else Coding("uastc"))
        if wanted != WEBP:
            return self.coded(image, texels, PLAIN_PNG if wanted == PNG else Coding("jpeg", 90) if may_lose else
                              Coding("jpeg 4:4:4"))
        is_huge = size[0] * size[1] > MOST_LOSSLESS_WEBP
        best = self.coded(image, texels, GOOD_WEBP) if may_lose and not (is_huge and texels.shape[2] == 4) else None
        if not is_huge and not (best and image.mime_type == JPEG):
            exact = self.coded(image, texels, LOSSLESS_WEBP)
            # Flat colours, which loss would harm most, gain little from it.
            best = best if best and 2 * len(best.data) < len(exact.data) else exact
        if not best and size == image.size and image.mime_type == PNG:
            return image
        best = best or self.coded(image, texels, PLAIN_PNG)
        return image if size == image.size and len(best.data) >= len(image.data) and image.mime_type != KTX2 else best
