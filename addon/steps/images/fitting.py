"""Chooses each image's size and quality so that the budgets hold with the least error on the screen.

The error of each size is measured at once. Coding is slow, so a coding's bytes and error are guessed from those that
were tried on the same image. Each round allocates the budgets and tries what was chosen. The last allocation takes only
what was tried, so the budgets hold exactly.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.texture.allocating import allocate
from ...model.images import KTX2, LevelImage, LevelImages
from ...model.progress import Progress, within
from ...model.texture_memory import impostor_bytes, total_bytes
from ...settings import Settings
from .choices import Choices, Option, Trial, needed_side, worthy_sizes
from .coder import Coder
from .judging import Judge
from .sighting import ImageViews
from .streaming import preview_bytes

BYTE_PRICE = 1e-7  # in squared error, so that a loose budget is not spent on what nobody sees
SOURCE_PRICE = 3.0  # under a preset, the price of as many bytes as the source's images, so that small levels shrink too
ROUNDS = 6
DOUBT = 0.01  # by this share for each round, a guess is taken to be worse than it says
WORTH_RECODING = 0.3  # the share of the error that must be gained by coding as many KTX2 pixels again
CACHED_PIXELS = 100 << 20  # of mipmaps that are kept between the rounds, in all
GZIP_SHARE, GZIP_BYTES = 0.002, 600  # what gzip may add to files that are compressed already
LEAST_SHARE = 0.25  # of a preset's budget, which the images get even if the level then misses it
DOWNLOAD_STEP = 1 / 200  # of the budget. What is left is rounded down by it, so that a small edit changes no image
VISIBLE_LOSS = 30  # decibels, below which the user is warned


def fitted(images: Sequence[LevelImage], views: ImageViews, found: LevelImages, coder: Coder,
           settings: Settings) -> Generator[Progress, None, list[LevelImage]]:
    """Returns the images fitted. If a budget cannot hold, they are at their smallest, and the run fails later."""
    free = [image for image in images if coder.is_free(image) and not image.exact]
    if not (settings.max_download or settings.max_texture_memory):
        sizes = yield from within(0, 0.4, coder.each("Measuring images", free, lambda image: coder.cache.result(
            ("largest size", coder.inputs(image), needed := needed_side(image, views)),
            lambda: worthy_sizes(image, coder.mipmaps(image), needed, coder, False)[0])))
        return (yield from within(0.4, 1, coder.recoding({image: sizes.get(image) for image in images})))
    judge = Judge(free, views, coder)
    measured = yield from within(0, 0.3, coder.each("Measuring images", free, lambda image: Choices(
        image, judge, views, coder, settings, found.is_embedded, CACHED_PIXELS // len(free))))
    rest = [image for image in images if image not in measured]
    done = dict(zip(rest, (yield from within(0.3, 0.35, coder.recoding(dict.fromkeys(rest))))))
    if choices := [measured[image] for image in free if image in measured]:
        yield from within(0.35, 0.4, coder.each("Judging images", list(measured),
                                                lambda image: measured[image].judge()))
        budgets = _budgets(list(done.values()), preview_bytes(images), found, settings)
        price = SOURCE_PRICE / sum(len(image.data) for image in measured) if "max_download" in settings.by_preset else 0
        trials = yield from within(0.4, 1, _search(choices, budgets, max(price, BYTE_PRICE), coder))
        done |= {each.image: trial.image for each, trial in zip(choices, trials)}
        if (decibels := 10 * np.log10(255**2 / max(sum(trial.error for trial in trials), 1e-9))) < VISIBLE_LOSS:
            coder.warnings.add(f"The budgets leave the textures coarse: about {decibels:.0f} dB in a mean view.")
    return [done[image] for image in images]


def _budgets(others: list[LevelImage], previews: int, found: LevelImages, settings: Settings) -> Array:
    """Returns the bytes of download and of memory that are left for the images that are fitted."""
    download = memory = np.inf
    if settings.max_download:
        download = settings.max_download * 1e6 * (1 - GZIP_SHARE) - GZIP_BYTES - found.other_bytes() - previews
        download -= sum(len(image.data) for image in others if image.uses)
        if download > 10 * (step := DOWNLOAD_STEP * settings.max_download * 1e6):
            download -= download % step
    if settings.max_texture_memory:
        memory = settings.max_texture_memory * 1e6 - total_bytes(others, found.lightmaps, settings.target)
        memory -= sum(map(impostor_bytes, found.impostors.images))
    return np.array([max(left, LEAST_SHARE * getattr(settings, name) * 1e6) if name in settings.by_preset else left
                     for name, left in (("max_download", download), ("max_texture_memory", memory))])


def _search(choices: list[Choices], budgets: Array, price: float,
            coder: Coder) -> Generator[Progress, None, list[Trial]]:
    def chosen(doubt: float, effort: float = 0) -> list[Option]:
        """`effort` is the error that each pixel counts for which a slow encoder has still to code."""
        table = np.zeros((3, len(choices), max(len(each.options) for each in choices)))
        table[0] = np.inf
        for number, each in enumerate(choices):
            table[:, number, :len(each.options)] = np.transpose([each.estimate(one, doubt) for one in each.options])
            table[0, number, :len(each.options)] += [effort * _slow_pixels(one) * (one not in each.trials)
                                                     for one in each.options]
        options = allocate(table[0] + price * table[1], table[1:], budgets)
        return [each.options[option] for each, option in zip(choices, options)]

    effort = 0.0
    for number in range(ROUNDS):
        options = dict(zip(choices, chosen(number * DOUBT, effort)))
        untried = {each.image: partial(each.attempt, option) for each, option in options.items()
                   if option not in each.trials}
        yield from within(number / ROUNDS, (number + 1) / ROUNDS, _attempting(untried, coder))
        error = sum(each.trials[option].error for each, option in options.items() if option in each.trials)
        effort = WORTH_RECODING * error / max(sum(map(_slow_pixels, options.values())), 1)
    return [each.trials.get(option) or Trial(each.image, 0) for each, option in zip(choices, chosen(np.inf))]


def _slow_pixels(option: Option) -> int:
    return option.size[0] * option.size[1] if option.coding and option.coding.mime_type == KTX2 else 0


def _attempting(attempts: Mapping[LevelImage, Callable[[], None]], coder: Coder) -> Generator[Progress, None, object]:
    return coder.each("Fitting images", list(attempts), lambda image: attempts[image]())
