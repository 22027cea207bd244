"""Renders a shape's colours and normals from all around, for the cards that stand in for it far away.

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


class Primitive(NamedTuple):
    """Holds the triangles of one material, as a glTF primitive does. The arrays have a row for each corner."""

    positions: Array  # (n, 3, 3)
    normals: Array  # (n, 3, 3)
    colours: Array  # (n, 3, 4) linear, with the material's factor
    uvs: Array  # (n, 3, 2) on the image, whose sides count as 1
    levels: Sequence[Array]  # the image's mipmaps, if there is one
    sampler: Sampler
    cutoff: float | None
    is_two_sided: bool


class ImpostorViews(NamedTuple):
    centre: Array
    radius: float  # half of a picture's side
    depth: float  # how far what is seen lies in front of the centre, on average
    colours: Array  # (views, side, side, 4) bytes, the top row first. The cutoff is an alpha of 0.5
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


def render_views(primitives: Sequence[Primitive], side: int, around: int) -> ImpostorViews:
    """Renders the shape from every direction. A view is `side` texels square, and its border stays empty."""
    points = np.concatenate([each.positions.reshape(-1, 3) for each in primitives])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max()) * side / (side - 2)
    primitives = [each._replace(positions=(each.positions - centre) / radius) for each in primitives]
    colours, normals, depths = zip(*in_parallel(lambda axes: _render_view(primitives, axes, side), view_axes(around)))
    return ImpostorViews(centre, radius, radius * float(np.mean(depths)), np.stack(colours), np.stack(normals))


def _render_view(primitives: Sequence[Primitive], axes: Array, side: int) -> tuple[Array, Array, float]:
    """Returns one view's colours and normals as bytes, and the mean depth of what it shows."""
    size = side * SAMPLES
    depths, values = np.full(size * size, -np.inf), np.zeros((size * size, 7), np.float32)
    for primitive in primitives:
        pixels, nearness, shown = _nearest(primitive, axes, size)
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
    """Turns coverage into alphas from 0 to 255, so that the texels which pass the cutoff have the shape's area."""
    padded = np.pad(cover, 1)
    beside = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    order = np.argsort(-(cover + beside / 32).ravel(), kind="stable")  # ties go to texels amid others
    passes = np.zeros(cover.size, bool)
    passes[order[:round(float(cover.sum()))]] = True
    return np.asarray(np.where(passes.reshape(cover.shape), np.maximum(255 * cover, 160), np.minimum(255 * cover, 96)))


def _stepped(values: Array, step: int) -> Array:
    return np.asarray((np.rint(values / step) * step).clip(0, 255), np.uint8)


def _nearest(primitive: Primitive, axes: Array, size: int) -> tuple[Array, Array, Array]:
    """Rasterizes a primitive. Returns the covered pixels, their nearness, and (n, 7) colours, normals and ones."""
    corners = primitive.positions.astype(np.float64) @ axes.T
    areas = _signed_areas(corners)
    drawn = np.flatnonzero((np.abs(areas) if primitive.is_two_sided else areas) > 1e-12)
    found = view_fragments(corners[drawn] - (0, 0, FAR), np.diag([FAR, FAR, -1.0]), size)
    order = found.depths.argsort()
    pixels, triangles, nearness = found.pixels[order], drawn[found.triangles[order]], FAR - found.depths[order]
    centres = ((np.column_stack([pixels % size, pixels // size]) + 0.5) * (2 / size) - 1).astype(np.float32)
    offsets = corners[:, :, :2].astype(np.float32).take(triangles, axis=0) - centres[:, None]
    weights = np.abs(_cross(offsets[:, (1, 2, 0)], offsets[:, (2, 0, 1)])) + np.float32(1e-20)
    weights /= weights.sum(axis=1, keepdims=True)

    def at(values: Array, chosen: Array) -> Array:
        return np.asarray(np.einsum("ij,ijk->ik", weights[chosen], values.take(triangles[chosen], axis=0)))

    kept = np.arange(len(pixels))
    if primitive.cutoff is not None:  # the full image decides, since its mipmaps cover less
        alphas = at(primitive.colours[..., 3:], kept)[:, 0] * _full_alpha(primitive, at(primitive.uvs, kept))
        kept = np.flatnonzero(alphas >= primitive.cutoff)
    kept = kept[np.unique(pixels[kept], return_index=True)[1]]
    colours = at(primitive.colours, kept)[:, :3]
    if primitive.levels:
        steps = np.sqrt(np.abs(_signed_areas(primitive.uvs)[triangles[kept]] / areas[triangles[kept]])) * (2 / size)
        where = Footprints(at(primitive.uvs, kept), (steps[:, None, None] * np.eye(2)).astype(np.float32))
        colours = colours * sampled(primitive.levels, where, primitive.sampler, True)[:, :3]
    normals = at(primitive.normals, kept) @ axes.T * np.sign(areas[triangles[kept]])[:, None]
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
    return pixels[kept], nearness[kept], np.column_stack([colours, normals, np.ones(len(kept))])


def _full_alpha(primitive: Primitive, points: Array) -> Array | float:
    if not primitive.levels or primitive.levels[0].shape[2] < 4:
        return 1.0
    x, y = (wrapped(np.floor(points[:, axis] * side).astype(np.int64), side, primitive.sampler.wrap[axis])
            for axis, side in enumerate(primitive.levels[0].shape[1::-1]))
    return np.asarray(primitive.levels[0][y, x, 3] / 255)


def _signed_areas(corners: Array) -> Array:
    """Returns twice the area of each triangle in the XY plane. It is negative if the corners run clockwise."""
    return _cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])
