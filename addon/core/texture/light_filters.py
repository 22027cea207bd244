"""From raw bakes to a finished lightmap: less noise, and no black around or under anything.

Light is (height, width, 3). `charts` is (height, width): each texel's chart, or NOBODY. No filter mixes two charts.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, components
from .light_shading import shading_of
from .uv_cover import NOBODY

Window = tuple[slice, slice]

NOISE_WIDTHS = 3.0  # a difference of this many standard deviations counts as detail
FIREFLY = 1.5  # times the brightest light nearby that both halves agree on
SWARM = 5.0  # the standard deviation that stands for the light of fireflies, as a multiple of it
BURIED = 0.4  # the share of a texel's view that is inside something
BURIED_REACH, CELL_REACH = 2, 4  # texels


def _neighbours(step: int) -> Iterator[tuple[Window, Window, float]]:
    """For each of 8 directions: the texels that have a neighbour there, those neighbours, and a binomial weight."""
    sides = {-1: slice(None, -step), 0: slice(None), 1: slice(step, None)}
    for y in sides:
        for x in sides:
            if x or y:
                yield (sides[-y], sides[-x]), (sides[y], sides[x]), 0.25 if x and y else 0.5


def noise(first: Array, second: Array) -> float:
    """How far two independent bakes lie from their mean, as a share of it, on a scale close to a display's."""
    a, b = (np.sqrt(np.abs(half).sum(axis=2)) for half in (first, second))
    return float(np.abs(a - b).sum() / max((a + b).sum(), 1e-30))


def open_regions(charts: Array, burial: Array) -> Array:
    """Splits charts where they pass under a wall, so that no filter carries light from one room to the next."""
    kinds = (2 * charts + (burial > BURIED)).ravel()
    texels = np.arange(charts.size).reshape(charts.shape)
    a, b = np.append(texels[:, :-1], texels[:-1]), np.append(texels[:, 1:], texels[1:])
    joined = (kinds[a] == kinds[b]) & (charts.ravel()[a] != NOBODY)
    return components(charts.size, a[joined], b[joined]).reshape(charts.shape).astype(np.int32)


def without_fireflies(first: Array, second: Array, charts: Array, normals: Array | None = None) -> Array:
    """The denoised mean of two independent bakes, with the light of their fireflies spread thinly over each chart.

    A firefly is much brighter than what both bakes show in two texels around it, so true edges stay. Its light
    is given back in proportion to the light that is there, so a shadow stays as dark and as sharp as it was.
    With the texels' `normals`, a curved chart keeps its shading.
    """
    agreed = np.minimum(first, second).sum(axis=2)
    brightest, limit = agreed.copy(), np.zeros_like(agreed)
    for here, there, _ in _neighbours(1):  # the second brightest, since two fireflies may meet in one texel
        beside = agreed[there] * (charts[here] == charts[there])
        np.maximum(limit[here], np.minimum(brightest[here], beside), out=limit[here])
        np.maximum(brightest[here], beside, out=brightest[here])
    tamed = [half * np.minimum(FIREFLY * limit / np.maximum(half.sum(axis=2), np.float32(1e-20)), 1)[..., None]
             for half in (first, second)]
    kept = (tamed[0] + tamed[1]) / 2
    shading = np.ones(charts.shape, np.float32) if normals is None else shading_of(first, second, normals, charts)
    spread = _spread(np.dstack([(first + second) / 2 - kept, kept, shading]), charts)
    lost, around = np.split(spread[..., :6] * (shading / spread[..., 6])[..., None], 2, axis=2)
    # Where fireflies are many, some meet in both halves by chance. So they count as noise all around.
    light = denoised(tamed[0], tamed[1], shading, charts, ((SWARM * lost) ** 2).sum(axis=2))
    in_proportion = np.minimum(lost, around)  # where most light came as fireflies, the rest tells little
    return np.asarray(light * (1 + in_proportion / np.maximum(around, np.float32(1e-20))) + lost - in_proportion)


def _spread(values: Array, charts: Array) -> Array:
    """Blurs over about 30 texels each way."""
    values = np.ascontiguousarray(values.transpose(2, 0, 1))
    for step in (1, 2, 4, 8, 16):
        for here, there in (((slice(None, -step), slice(None)), (slice(step, None), slice(None))),
                            ((slice(None), slice(None, -step)), (slice(None), slice(step, None)))):
            flow = (values[:, *there] - values[:, *here]) * ((charts[here] == charts[there]) * np.float32(1 / 4))
            values[:, *here] += flow
            values[:, *there] -= flow
    return values.transpose(1, 2, 0)


def denoised(first: Array, second: Array, shading: Array, charts: Array, least_variance: Array) -> Array:
    """The mean of two independent bakes, smoothed as far as their difference shows it to be noisy.

    An a-trous wavelet filter that variance steers, after Schied and others, "Spatiotemporal Variance-Guided Filtering".
    It smooths the light over its `shading`, so that a curved chart keeps its bright side and its dark side.
    """
    light = np.ascontiguousarray(((first + second) / 2).transpose(2, 0, 1)) / shading
    variance = (((first - second) / 2) ** 2).sum(axis=2) / shading**2
    for step in (1, 2):
        total, weights = variance.copy(), np.ones_like(variance)
        for here, there, weight in _neighbours(step):
            share = (charts[here] == charts[there]) * np.float32(weight)
            total[here] += share * variance[there]
            weights[here] += share
        variance = total / weights
    variance += least_variance / shading**2
    for step in (1, 2, 4, 8):
        total, weights, spread = light * shading, shading.copy(), variance * shading**2
        for here, there, weight in _neighbours(step):
            distance = ((light[:, *here] - light[:, *there]) ** 2).sum(axis=0)
            share = np.exp(-distance / (NOISE_WIDTHS**2 * (variance[here] + variance[there]) + np.float32(1e-12)))
            share *= (charts[here] == charts[there]) * np.float32(weight) * shading[there]
            total[:, *here] += share * light[:, *there]
            weights[here] += share
            spread[here] += share * share * variance[there]
        light, variance = total / weights, spread / weights**2
    return np.ascontiguousarray((light * shading).transpose(1, 2, 0))


def unburied(light: Array, charts: Array, burial: Array) -> Array:
    """Texels inside other objects are black and would show as a dark rim, so they take the light of open ones nearby.

    `burial` is a noisy measure from 0 to 1. A little of it is believed only beside a texel that is wholly buried.
    """
    buried = burial > BURIED
    for here, there, _ in _neighbours(1):
        buried[here] |= (burial[here] > 0.05) & (burial[there] > 0.9)
    is_open = (charts != NOBODY) & ~buried
    grown, _ = _grown(light, is_open, BURIED_REACH, charts)
    # A texel that is half buried has too few neighbours of its kind to be filtered, so it may still hold a firefly.
    is_rim = buried & _grown(light, is_open, 1, charts)[1]
    return np.where(is_rim[..., None], light.clip(grown, FIREFLY * grown), np.maximum(light, grown))


def padded(light: Array, filled: Array, cells: Array, reach: int) -> Array:
    """Each chart continued outwards, first within its own cell. Farther texels get the mean, so that mipmaps stay."""
    grown, known = _grown(*_grown(light, filled, CELL_REACH, cells), reach, np.zeros(filled.shape, np.int8))
    grown[~known] = light[filled].mean(axis=0) if filled.any() else 0
    return grown


def _grown(light: Array, known: Array, reach: int, charts: Array) -> tuple[Array, Array]:
    height, width = known.shape
    light = np.pad(light * known[..., None], ((1, 1), (1, 1), (0, 0)))
    known, charts = np.pad(known, 1), np.pad(charts, 1)
    inside = np.pad(np.ones((height, width), bool), 1)
    for _ in range(reach):
        near = np.zeros_like(known)
        for here, there, _ in _neighbours(1):
            near[here] |= known[there]
        ys, xs = np.nonzero(near & inside & ~known)
        total, weights = np.zeros((len(ys), 3), np.float32), np.zeros(len(ys), np.float32)
        for y, x in np.ndindex(3, 3):
            there_too = (ys + y - 1, xs + x - 1)
            share = (known[there_too] & (charts[there_too] == charts[ys, xs])) * np.float32(1 if 1 in (y, x) else 0.01)
            total += share[:, None] * light[there_too]
            weights += share
        light[ys, xs] = total / np.maximum(weights, 1e-9)[:, None]
        known[ys, xs] = weights > 0
    return light[1:-1, 1:-1].copy(), known[1:-1, 1:-1]
