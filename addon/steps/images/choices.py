"""The sizes and codings that one image could get in a fit, with the error and the bytes of each."""

from dataclasses import replace
from math import log2
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.texture.cutouts import coverage, with_coverage
from ...core.texture.shrinking import is_smooth, mipmaps, resampled, sharpened
from ...model.images import JPEG, KTX2, PNG, WEBP, LevelImage, Size
from ...model.texture_memory import texture_bytes
from ...settings import Settings
from .coder import LOSSLESS_WEBP, MOST_LOSSLESS_WEBP, PLAIN_PNG, Coder, Coding
from .judging import Judge, Readings
from .sighting import ImageViews

SMALLEST_SIDE, FIRST_TRY = 16, 128**2  # pixels along a side, and in all
MARGIN = 2  # on the size at which an image is seen, for the edges of a view and for finer screens
# Coding noise falls with the pixel count to a power in this range. Estimates take the more hopeful end, so that other
# sizes get tried.
FALLS = 0.25, 0.8
SHARPNESS = 0.12  # how far a texel moves for each neighbour


class Usual(NamedTuple):
    """What a coding does to a typical image. Only the ratios within a codec matter much."""

    bits: float  # for a pixel
    noise: float


WEBP_LADDER = {Coding("webp", quality): Usual(*usual) for quality, usual in {
    15: (0.3, 3.3), 30: (0.43, 2.3), 45: (0.55, 1.75), 60: (0.67, 1.4), 75: (0.8, 1.15), 82: (1.02, 0.85),
    88: (1.35, 0.62), 94: (2.1, 0.42), 100: (7, 0)}.items()}
JPEG_LADDER = {Coding("jpeg", 40): Usual(0.7, 2.6), Coding("jpeg", 60): Usual(0.92, 1.9),
               Coding("jpeg", 80): Usual(1.4, 1.2)}
FULL_CHROMA_LADDER = {Coding("jpeg 4:4:4", quality): Usual(*usual) for quality, usual in {
    65: (1.25, 1.1), 80: (1.8, 0.65), 90: (2.7, 0.3), 96: (4.3, 0.1)}.items()}
ETC1S_LADDER = {Coding("etc1s", 64): Usual(1.05, 4), Coding("etc1s", 192): Usual(1.6, 2.8)}
UASTC_LADDER = {Coding("uastc", 40): Usual(4.4, 0.7), Coding("uastc", 85): Usual(5, 0.3),
                Coding("uastc"): Usual(7.2, 0.15)}


class Option(NamedTuple):
    size: Size
    coding: Coding | None  # None for the image as it is


class Trial(NamedTuple):
    image: LevelImage
    error: float


class Outline(NamedTuple):
    """What is measured of an image before any coding is tried."""

    has_alpha: bool
    coverage: float  # the share of a cutout that shows, or 0 for another image
    blur: dict[Size, float]  # the error of each size that is worth having, from the largest down


def needed_side(image: LevelImage, views: ImageViews) -> float:
    return MARGIN * image.seen_side if views.knows_every_eye and image.seen_side else np.inf


def worthy_sizes(image: LevelImage, levels: list[Array], needed: float, coder: Coder, in_between: bool) -> list[Size]:
    """Returns the sizes that are worth having, from the largest down. No eye could see what a larger one adds."""
    assert image.size
    first = 0
    while max(image.size) >> first + 1 >= SMALLEST_SIDE and (
            max(image.size) >> first + 1 >= needed or is_smooth(levels[0], levels[first + 1])):
        first += 1
    # Three quarters of the full size takes longest to judge, and on the screen is mostly further from it than half.
    scales = [share / 2**level for level in range(first, len(levels))
              for share in (1, 3 / 4)[:1 + (in_between and level > 0)]]
    return list(dict.fromkeys(coder.size(image, scale) for scale in scales
                              if scale == scales[0] or max(image.size) * scale >= SMALLEST_SIDE))


class Choices:
    """The options of one image, and what is known of each."""

    def __init__(self, image: LevelImage, judge: Judge, views: ImageViews, coder: Coder, settings: Settings,
                 is_embedded: bool, cached_pixels: int) -> None:
        self.image, self._judge, self._coder, self._engine = image, judge, coder, settings.target
        self._cached, self._readings = list[Array](), dict[Size, Readings]()
        # Importers rescale a size that is no power of two, or give it no mipmaps.
        needed, in_between = needed_side(image, views), not settings.target.textures.compresses
        self._inputs = "outline", judge.inputs(image), needed, in_between, settings.max_texture_memory, settings.engine
        self._outline: Outline | None = coder.cache.peek(self._inputs)
        if self._outline:
            self._has_alpha, self._coverage, blur = self._outline
            sizes = list(blur)
        else:
            judge.learn(image, levels := coder.mipmaps(image))
            self._has_alpha, sizes = levels[0].shape[2] == 4, worthy_sizes(image, levels, needed, coder, in_between)
            self._coverage = coverage(levels[0], image.cutoff) if self._has_alpha and image.cutoff else 0
            self._cached = [level for level in levels if level[..., 0].size * 4 / 3 <= max(cached_pixels, FIRST_TRY)]
            most = settings.max_texture_memory * 1e6 or np.inf
            sizes = [size for size in sizes if self._memory_at(size) <= most] or sizes[-1:]
            self._readings = {size: judge.read(image, self._mipmaps(size, levels)) for size in sizes}
        self._memory, self._blur = {size: self._memory_at(size) for size in sizes}, dict[Size, float]()
        self._ladder = self._codings(bool(settings.max_download))
        self.options = [Option(size, coding) for size in sizes for coding in self._ladder
                        if coding.codec != "webp" or size[0] * size[1] <= MOST_LOSSLESS_WEBP
                        or not (coding == LOSSLESS_WEBP or self._has_alpha)]
        self.trials: dict[Option, Trial] = {}
        may_stay = image.mime_type == coder.mime_type(image) or (
            coder.mime_type(image) == WEBP and image.mime_type in (PNG, JPEG))
        if image.size and image.size == sizes[0] and may_stay:
            self.trials[Option(image.size, None)] = Trial(image, 0)
            self.options = [*self.trials, *self.options]

    def judge(self) -> None:
        """Measures the error of each size, and tries a middling option and the smallest."""
        self._blur = (self._outline or self._coder.cache.result(self._inputs, lambda: Outline(
            self._has_alpha, self._coverage,
            {size: self._judge.error(self.image, each) for size, each in self._readings.items()}))).blur
        sizes, codings = list(self._blur), list(self._ladder)
        self._readings = {}
        self.attempt(Option(sizes[-1], codings[0]))
        self.attempt(Option(next((size for size in sizes if size[0] * size[1] <= FIRST_TRY), sizes[-1]),
                            codings[len(codings) // 3]))

    def attempt(self, option: Option) -> None:
        image, judge, coder = self.image, self._judge, self._coder
        coded = coder.version(image, option, lambda: self._coded(option))
        self.trials[option] = Trial(coded, coder.cache.result(
            ("error", judge.inputs(image), option), lambda: judge.error(image, judge.read(image, coder.levels(coded)))))

    def estimate(self, option: Option, doubt: float) -> tuple[float, float, float]:
        """Returns an option's error, download and memory: as measured, or guessed from the most similar trial."""
        if trial := self.trials.get(option):
            return trial.error, len(trial.image.data), texture_bytes(trial.image, self._engine)
        tried = [(each.size, each.coding) for each in self.trials if each.coding]
        if doubt == np.inf or not tried or not option.coding:
            return np.inf, 0, 0
        usual, wanted = self._ladder[option.coding], option.coding
        size, coding = min(tried, key=lambda each: (
            abs(log2(each[0][0] / option.size[0])) + abs(log2(self._ladder[each[1]].bits / usual.bits)) / 2
            + 2 * (each[1].codec != wanted.codec) + 2 * (bool(self._ladder[each[1]].noise) != bool(usual.noise))))
        trial, growth = self.trials[Option(size, coding)], option.size[0] * option.size[1] / (size[0] * size[1])
        noise = max(trial.error - self._blur[size], 0.02 * self._blur[size]) * min(growth**-fall for fall in FALLS) * (
            usual.noise / (self._ladder[coding].noise or 1))
        length = len(trial.image.data) * growth**0.85 * usual.bits / self._ladder[coding].bits
        return (self._blur[option.size] + noise) * (1 + doubt), length * (1 + doubt), self._memory[option.size]

    def _coded(self, option: Option) -> LevelImage:
        assert option.coding
        has_source = self._cached and self._cached[0].shape[1] >= option.size[0] and (
            len(self._cached[0]) >= option.size[1])
        levels = self._cached if has_source else self._coder.mipmaps(self.image)
        return self._coder.coded(self.image, self._texels(option.size, levels), option.coding)

    def _memory_at(self, size: Size) -> int:
        levels = max(size).bit_length() if self._coder.mime_type(self.image) == KTX2 else None
        return texture_bytes(replace(self.image, size=size, has_alpha=self._has_alpha, levels=levels), self._engine)

    def _codings(self, counts_bytes: bool) -> dict[Coding, Usual]:
        """Returns the codings to choose from, the smallest first. With no budget for the download, only good ones."""
        if (wanted := self._coder.mime_type(self.image)) == KTX2:
            ladder = (ETC1S_LADDER if self.image.role == "colour" else {}) | UASTC_LADDER
            good = Coding("etc1s", 192) if self.image.role == "colour" else Coding("uastc", 85)
        elif wanted == WEBP:
            ladder, good = WEBP_LADDER, Coding("webp", 88)
        elif wanted == JPEG:
            ladder, good = JPEG_LADDER | FULL_CHROMA_LADDER, Coding("jpeg 4:4:4", 90)
        else:
            ladder, good = {PLAIN_PNG: Usual(9, 0)}, PLAIN_PNG
        return {coding: usual for coding, usual in ladder.items() if counts_bytes or usual.bits >= ladder[good].bits}

    def _texels(self, size: Size, levels: list[Array]) -> Array:
        """Returns the image at a size.

        A smaller one is sharpened a little, since magnifying blurs it again, and a cutout keeps its coverage.
        """
        source = next((level for level in reversed(levels) if level.shape[1] >= size[0] and len(level) >= size[1]),
                      levels[0])
        texels = source if source.shape[1::-1] == size else resampled(source, *size, "LANCZOS")
        if not (self.image.size and size[0] < 0.9 * self.image.size[0]):
            return texels
        texels = sharpened(texels, SHARPNESS, self.image.uses[0].sampler.wrap)
        return with_coverage(texels, self._coverage, self.image.cutoff) if self.image.cutoff else texels

    def _mipmaps(self, size: Size, levels: list[Array]) -> list[Array]:
        texels = self._texels(size, levels)
        return levels if texels is levels[0] else mipmaps(texels, "colour" if self.image.is_srgb else "data")
