"""Paints the images of one atlas."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.texture.atlas_layout import BLOCK, Limits
from ...core.texture.texels import decoded, encoded, window
from ...model.atlas_tiles import COLOURS, Tile, varies
from ...model.materials import ImageData
from ...model.recipes import Recipe, Signal, constant

GREYS = ("alpha", "metallic", "roughness", "occlusion")
ONE_IMAGE = (("base_color", "alpha"), ("metallic", "roughness", "occlusion"))  # in glTF


def paint(tiles: list[Tile], glow: float, limits: Limits, texels_of: Callable[[ImageData], Array]) -> dict[str, Array]:
    """Returns (height, width, 1, 3 or 4) bytes for each channel that needs an image.

    Alpha is part of the base colour. Emission is stored as a share of `glow`.
    """
    channels = [channel for channel in tiles[0].recipe.channels if varies(tiles, channel)]
    if "alpha" in channels and "base_color" not in channels:
        channels.append("base_color")
    signals = [{channel: tile.recipe.channels[channel] for channel in channels} for tile in tiles]
    if "base_color" in channels and "alpha" not in channels:
        channels.append("alpha")
        for tile, own in zip(tiles, signals, strict=True):
            own["alpha"] = _coverage(tile.recipe)
    width, height = tiles[0].atlas_size
    images = {channel: np.empty((height, width, 1 if channel in GREYS else 3), np.uint8) for channel in channels}
    for tile, own in zip(tiles, signals, strict=True):
        source = cache(texels_of)
        if "emission" in own:
            own["emission"] *= constant(1 / glow)
        for channel, signal in own.items():
            texels = _texels(signal, channel, tile.recipe, source)[..., :images[channel].shape[2]]
            if tile is tiles[0]:
                images[channel][:] = texels[0, 0]  # the space between tiles
            if signal.texture:
                sampler = signal.texture.sampler
                texels = window(texels, tile.size, tile.first, tile.extent, sampler.wrap,
                                sampler.interpolation != "Closest")
            (left, bottom), (right, top) = tile.corner, tile.corner + tile.extent
            images[channel][bottom:top, left:right] = texels
    alpha = images.pop("alpha", None)
    if alpha is not None and (alpha.min() < 255 or ("alpha" in tiles[0].recipe.channels and varies(tiles, "alpha"))):
        images["base_color"] = np.concatenate([images["base_color"], alpha], axis=2)
    step = limits.cell // BLOCK
    return {channel: texels[::step, ::step] if _is_coarse(tiles, channel) else texels
            for channel, texels in images.items()}


def _is_coarse(tiles: list[Tile], channel: str) -> bool:
    """Whether a channel's image can be smaller, since it holds only flat values while other channels have textures."""
    textured = {name for tile in tiles for name, signal in tile.recipe.channels.items() if signal.texture}
    return bool(textured) and textured.isdisjoint(next((each for each in ONE_IMAGE if channel in each), [channel]))


def _coverage(recipe: Recipe) -> Signal:
    """Returns the alpha to store. Blender darkens an image by an alpha that nothing reads, so the atlas keeps it."""
    texture = recipe.channels["base_color"].texture
    if texture and texture.has_coverage and not any(
            signal.texture == texture and signal.weights[:, 3].any() for signal in recipe.channels.values()):
        return Signal(np.zeros(3), texture, np.eye(4)[[3, 3, 3]])
    return constant(1)


def _texels(signal: Signal, channel: str, recipe: Recipe, source: Callable[[ImageData], Array]) -> Array:
    """Evaluates a signal as (height, width, 3) bytes, at the size of its own image."""
    srgb = channel in COLOURS
    if not signal.texture:
        return encoded(signal.offset.reshape(1, 1, 3), srgb)
    texels, is_srgb = source(signal.texture.image), signal.texture.is_srgb
    strength = recipe.normal_strength if channel == "normal" else 1

    def evaluated(stored: Array) -> Array:
        linear = decoded(stored, False)
        if is_srgb:
            linear[..., :3] = decoded(stored[..., :3], True)
        values = linear @ signal.weights.T.astype(np.float32) + signal.offset.astype(np.float32)
        return encoded(values if strength == 1 else _strengthened(values, strength), srgb)

    if texels.dtype != np.uint8 or strength != 1 or np.count_nonzero(signal.weights, axis=1).max() > 1:
        return evaluated(texels)
    table = evaluated(np.arange(256, dtype=np.uint8).repeat(4).reshape(-1, 4))  # each output follows one byte
    return np.stack([table[:, row][texels[..., column]]
                     for row, column in enumerate(np.abs(signal.weights).argmax(axis=1))], axis=2)


def _strengthened(colours: Array, strength: float) -> Array:
    """Bakes a strength into a normal map, so that it looks the same in Blender at strength 1."""
    normals = colours * 2 - 1
    normals[..., :2] *= strength
    normals[..., 2] = 1 + (normals[..., 2] - 1) * min(strength, 1)
    normals /= np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-9)
    mapped: Array = normals / 2 + 0.5
    return mapped
