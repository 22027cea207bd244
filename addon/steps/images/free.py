"""Drops what costs memory or download and shows nothing: equal images, opaque alpha, and images of one colour.

It runs by default, so it decodes only the few images that are small enough to be of one colour.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.arrays import in_parallel
from ...core.texture.coding import decode
from ...core.texture.png import encode_png
from ...core.texture.png_channels import one_colour, without_opaque_alpha
from ...errors import DrawlessError
from ...model.images import JPEG, PNG, WEBP, ImageUse, LevelImage

FLAT_SIDE = 4  # of an image of one colour that no factor can replace
FLAT_BYTES, FLAT_BYTES_A_PIXEL = 1024, 0.04  # the most that a JPEG of one colour takes


def without_waste(images: Sequence[LevelImage]) -> list[LevelImage]:
    return in_parallel(_lean, _distinct(images))


def _distinct(images: Sequence[LevelImage]) -> list[LevelImage]:
    """Joins equal images, but only those that serve in the same ways: engines give an image one colour space."""
    equals, lengths = defaultdict[object, list[LevelImage]](list), Counter(len(image.data) for image in images)
    for image in images:
        may_join = _may_change(image) and lengths[len(image.data)] > 1
        roles = frozenset("colour" if use.role == "cutout" else use.role for use in image.uses)
        equals[(image.digest, roles, image.notes) if may_join else image].append(image)
    return [replace(group[0], uses=tuple(use for each in group for use in each.uses), sources=tuple(group))
            for group in equals.values()]


def _may_change(image: LevelImage) -> bool:
    """A tiny image costs nothing, and may be one that the game replaces."""
    return bool(image.data) and not image.fixed and image.pixels > FLAT_SIDE**2


def _lean(image: LevelImage) -> LevelImage:
    if not _may_change(image):
        return image
    if colour := _colour_of(image):
        folded = tuple(use for use in image.uses if _folds(use, colour) and not image.notes)
        image = replace(image, colour=colour, folded=folded, uses=tuple(use for use in image.uses if use not in folded))
        texel = np.array(colour[:3 if colour[3] == 1 else 4]) * 255
        if np.allclose(texel, texel.round()):
            data = encode_png(np.full((FLAT_SIDE, FLAT_SIDE, len(texel)), texel.round(), np.uint8))
            return replace(image, data=memoryview(data), mime_type=PNG, size=(FLAT_SIDE, FLAT_SIDE),
                           has_alpha=len(texel) == 4)
    elif image.mime_type == PNG and image.has_alpha and (opaque := without_opaque_alpha(image.data)):
        return replace(image, data=memoryview(opaque), has_alpha=False)
    return image


def _colour_of(image: LevelImage) -> tuple[float, ...] | None:
    if image.mime_type == PNG:
        return one_colour(image.data)
    if image.mime_type in (JPEG, WEBP) and len(image.data) < FLAT_BYTES + FLAT_BYTES_A_PIXEL * image.pixels:
        with suppress(DrawlessError):  # a plain export must also work where Pillow cannot be had
            texels = decode(image.data)
            if (texels[0] == texels[0, 0]).all() and all(np.array_equal(row, texels[0]) for row in texels):
                return (*(texels[0, 0] / 255).tolist(), 1.0)[:4]
    return None


def _folds(use: ImageUse, colour: tuple[float, ...]) -> bool:
    """Whether the material looks the same with a factor in place of this slot's image."""
    if use.address and use.slot == "normal":  # 128 stands for 0, which bytes cannot hold
        return colour[2] > 0.99 and all(abs(each - 0.5) * abs(use.factors.normal) < 0.002 for each in colour[:2])
    return bool(use.address) and (use.slot in ("base", "emission", "surface") or (
        use.slot == "occlusion" and colour[0] == 1))
