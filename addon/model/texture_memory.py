"""Counts what an image takes on the GPU, as an engine holds it with its default import settings."""

import math
from collections.abc import Iterable

from ..settings.engines import Engine, Support
from .images import LevelImage, Size


def texture_bytes(image: LevelImage, engine: Engine) -> int:
    """Returns the GPU bytes of a material's image, with its mipmaps."""
    if not image.size or not image.uses:
        return 0
    if engine.textures.compresses:
        return _imported(image, engine)
    if image.levels:  # 4 x 4 blocks of 16 bytes, which is what desktop GPUs get; on phones some take half
        return _texels(image.size, image.levels)
    samplers = {(use.sampler.wrap, use.sampler.is_filtered, use.sampler.has_mipmaps) for use in image.uses}
    # Without an importer, each way of sampling is a texture of its own.
    return sum(_texels(image.size, None if has_mipmaps else 1) for *_, has_mipmaps in samplers) * image.tiles * (
        8 if image.is_float else 4)


def lightmap_bytes(image: LevelImage, engine: Engine) -> int:
    if not image.size:
        return 0
    if engine.textures.compresses:
        return _imported(image, engine)
    has_mipmaps = not (image.is_float and engine.support("light curve") == Support.DEFAULT)
    return _texels(image.size, None if has_mipmaps else 1) * (8 if image.is_float else 4)


def impostor_bytes(image: LevelImage) -> int:
    """Returns the GPU bytes of an impostor atlas. Every engine's script holds it uncompressed."""
    return 4 * _texels(image.size, None) if image.size else 0


def total_bytes(images: Iterable[LevelImage], lightmaps: Iterable[LevelImage], engine: Engine) -> int:
    return sum(texture_bytes(each, engine) for each in images) + sum(lightmap_bytes(each, engine) for each in lightmaps)


def _imported(image: LevelImage, engine: Engine) -> int:
    """Returns the bytes after an importer's compression: half a byte a texel for plain colours, and else one."""
    assert image.size
    width, height = (2 ** round(math.log2(side)) if engine.textures.rounds_sizes else side for side in image.size)
    scale = min((engine.textures.longest_side or math.inf) / max(width, height), 1)
    is_plain = not (image.has_alpha or image.is_float or image.role == "normal")
    return _texels((math.ceil(width * scale), math.ceil(height * scale)), None) * image.tiles // (1 + is_plain)


def _texels(size: Size, levels: int | None) -> int:
    return sum(max(size[0] >> level, 1) * max(size[1] >> level, 1) for level in range(levels or max(size).bit_length()))
