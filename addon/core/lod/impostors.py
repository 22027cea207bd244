"""Pictures a shape from all around, with its colours and its normals, for the cards that stand in for it far away.

The views lie on rings of equal elevation around the Y axis, which is up here, as in glTF. The engines' scripts find
the nearest view by the same rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, in_parallel
from ..texture.sampling import Footprints, Sampler, sampled
from ..texture.texels import encoded, wrapped
from ..visibility.raster import view_fragments

SAMPLES = 2  # along each side of a texel
FAR = 1000  # radii from which the rasterizer looks, so that its view is as good as parallel
COLOUR_STEP, ALPHA_STEP, NORMAL_STEP = 4, 32, 32  # of a byte. Finer ones show nothing, and double the download


class Skin(NamedTuple):
    """The triangles of one material. The arrays have a row for each corner of each triangle."""

    positions: Array  # (n, 3, 3)
    normals: Array  # (n, 3, 3)
    colours: Array  # (n, 3, 4) linear, with the material's factor
    points: Array  # (n, 3, 2) on the image, whose sides count as 1
    levels: Sequence[Array]  # the image's mipmaps, if there is one
    sampler: Sampler
    cutoff: float | None
    is_two_sided: bool


class Pictures(NamedTuple):
    centre: Array
    radius: float  # half of a picture's side
    depth: float  # how far what is seen lies in front of the centre, on average
    colours: Array  # (views, side, side, 4) bytes, the top row first. Half an alpha is the cutoff
    normals: Array  # (views, side, side, 3) bytes: right, up, and towards the eye


def rings(around: int) -> list[int]:
    """Returns the number of views on each ring, from below to above, with `around` on the level one."""
    return [max(round(around * float(np.sin(2 * np.pi * ring / around))), 1) for ring in range(around // 2 + 1)]


def view_axes(around: int) -> Array:
    """Returns (views, 3, 3): each view's right, its up, and the direction to its eye."""
    rise, turn = np.array([(2 * np.pi * ring / around - np.pi / 2, 2 * np.pi * number / count)
                           for ring, count in enumerate(rings(around)) for number in range(count)]).T
    towards = np.column_stack([np.cos(rise) * np.sin(turn), np.sin(rise), np.cos(rise) * np.cos(turn)])
    right = np.column_stack([np.cos(turn), 0 * turn, -np.sin(turn)])
    return np.stack([right, np.cross(towards, right), towards], axis=1)


def pictured(skins: Sequence[Skin], side: int, around: int) -> Pictures:
    """Each picture has `side` texels each way, of which the outermost stay empty."""
    points = np.concatenate([skin.positions.reshape(-1, 3) for skin in skins])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max()) * side / (side - 2)
    skins = [skin._replace(positions=(skin.positions - centre) / radius) for skin in skins]
    colours, normals, depths = zip(*in_parallel(lambda axes: _picture(skins, axes, side), view_axes(around)))
    return Pictures(centre, radius, radius * float(np.mean(depths)), np.stack(colours), np.stack(normals))


def _picture(skins: Sequence[Skin], axes: Array, side: int) -> tuple[Array, Array, float]:
    size = side * SAMPLES
    depths, values = np.full(size * size, -np.inf), np.zeros((size * size, 7), np.float32)
    for skin in skins:
        pixels, nearness, shown = _nearest(skin, axes, size)
        nearer = nearness > depths[pixels]
        depths[pixels[nearer]], values[pixels[nearer]] = nearness[nearer], shown[nearer]
    samples = values.reshape(side, SAMPLES, side, SAMPLES, 7)[::-1].swapaxes(1, 2).reshape(side, side, -1, 7)
    sums = samples.sum(axis=2)
    cover = sums[..., 6] / SAMPLES**2
    sums = np.where(cover[..., None] > 0, sums, sums.sum(axis=(0, 1)))  # filtering reaches the empty texels
    colours = encoded(sums[..., :3] / np.maximum(sums[..., 6:], 1), True)
    # One sample's normal, since the mean of many leaves faces the eye, and would catch more light than they do.
    first = np.take_along_axis(samples, samples[..., 6].argmax(axis=2)[..., None, None], axis=2)[:, :, 0]
    normals = np.where(cover[..., None] > 0, first[..., 3:6], (0, 0, 1))
    return (np.dstack([_stepped(colours, COLOUR_STEP), _stepped(_alpha(cover), ALPHA_STEP)]),
            _stepped(128 + 127 * normals, NORMAL_STEP),
            float(depths[depths > -np.inf].sum() / max(values[:, 6].sum(), 1)))


def _alpha(cover: Array) -> Array:
    """Returns alphas from 0 to 255, of which as many pass the cutoff as the shape covers texels."""
    padded = np.pad(cover, 1)
    beside = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    order = np.argsort(-(cover + beside / 32).ravel(), kind="stable")  # of equals, those amid others pass
    passes = np.zeros(cover.size, bool)
    passes[order[:round(float(cover.sum()))]] = True
    return np.asarray(np.where(passes.reshape(cover.shape), np.maximum(255 * cover, 160), np.minimum(255 * cover, 96)))


def _stepped(values: Array, step: int) -> Array:
    return np.asarray((np.rint(values / step) * step).clip(0, 255), np.uint8)


def _nearest(skin: Skin, axes: Array, size: int) -> tuple[Array, Array, Array]:
    """Returns the pixels that a skin covers, how near it is in each, and there its colour, its normal and a 1."""
    corners = skin.positions.astype(np.float64) @ axes.T
    areas = _cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    drawn = np.flatnonzero((np.abs(areas) if skin.is_two_sided else areas) > 1e-12)
    found = view_fragments(corners[drawn] - (0, 0, FAR), np.diag([FAR, FAR, -1.0]), size)
    order = found.depths.argsort()
    pixels, triangles, nearness = found.pixels[order], drawn[found.triangles[order]], FAR - found.depths[order]
    centres = ((np.column_stack([pixels % size, pixels // size]) + 0.5) * (2 / size) - 1).astype(np.float32)
    offsets = corners[:, :, :2].astype(np.float32).take(triangles, axis=0) - centres[:, None]
    weights = np.abs(_cross(offsets[:, (1, 2, 0)], offsets[:, (2, 0, 1)])) + np.float32(1e-20)
    weights /= weights.sum(axis=1, keepdims=True)

    def at(values: Array, chosen: Array | slice) -> Array:
        return np.asarray(np.einsum("ij,ijk->ik", weights[chosen], values.take(triangles[chosen], axis=0)))

    kept = np.arange(len(pixels))
    if skin.cutoff is not None:  # by the full image, since its mipmaps cover less
        alphas = at(skin.colours[..., 3:], slice(None))[:, 0] * _full_alpha(skin, at(skin.points, slice(None)))
        kept = np.flatnonzero(alphas >= skin.cutoff)
    kept = kept[np.unique(pixels[kept], return_index=True)[1]]
    colours = at(skin.colours, kept)[:, :3]
    if skin.levels:
        spans = np.abs(_cross(skin.points[:, 1] - skin.points[:, 0], skin.points[:, 2] - skin.points[:, 0]))
        steps = np.sqrt(spans[triangles[kept]] / np.abs(areas[triangles[kept]])) * (2 / size)
        where = Footprints(at(skin.points, kept), (steps[:, None, None] * np.eye(2)).astype(np.float32))
        colours = colours * sampled(skin.levels, where, skin.sampler, True)[:, :3]
    normals = at(skin.normals, kept) @ axes.T * np.sign(areas[triangles[kept]])[:, None]
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
    return pixels[kept], nearness[kept], np.column_stack([colours, normals, np.ones(len(kept))])


def _full_alpha(skin: Skin, points: Array) -> Array | float:
    if not skin.levels or skin.levels[0].shape[2] < 4:
        return 1.0
    x, y = (wrapped(np.floor(points[:, axis] * side).astype(np.int64), side, skin.sampler.wrap[axis])
            for axis, side in enumerate(skin.levels[0].shape[1::-1]))
    return np.asarray(skin.levels[0][y, x, 3] / 255)


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])
