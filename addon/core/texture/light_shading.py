"""The light on curved charts: how it depends on the way that they face, and which have too few samples to tell.

A noisy chart is smoothed over many texels. On a small round prop those are all that it has, and it would come out flat.
"""

import numpy as np

from ..arrays import Array, dot, rows, sums

FLAT = 1e-3  # the variance of a chart's normals, below which it has no shading
USUAL_SLOPE = 2.5  # of the light's logarithm against the normal. A noisy chart is held closer to none
LEAST_DAMPING = 0.005  # keeps the slope from explaining a lamp's falloff by a slight bend
DARKEST = 0.05  # of a chart's mean
ROUNDS, LONGEST_STEP = 5, 1.5
ROUND = 0.03  # the variance of normals from which a chart is part of a round thing
SURE = 0.05  # the standard error of a chart's mean light, as a share of it
FEWEST_TEXELS = 8  # a smaller chart is too small to be noticed


def unsure_texels(first: Array, second: Array, normals: Array, charts: Array, most: int) -> tuple[Array, ...]:
    """Returns the rows and columns of round charts whose mean light two bakes leave in doubt. No filter can mend that.

    The largest charts come first, as far as they fit into `most` texels.
    """
    owners, sizes = charts.ravel(), np.bincount(charts.ravel())
    doubt = _doubt(owners, _brightness(first), _brightness(second))
    unsure = np.flatnonzero((_bends(normals, charts)[1] > ROUND) & (doubt > SURE**2) & (sizes >= FEWEST_TEXELS))
    unsure = unsure[np.argsort(-sizes[unsure], kind="stable")]
    unsure = unsure[sizes[unsure] <= most]
    return np.nonzero(np.isin(charts, unsure[sizes[unsure].cumsum() <= most]))


def shading_of(first: Array, second: Array, normals: Array, charts: Array) -> Array:
    """Returns each texel's expected light as a multiple of its chart's mean, given two independent bakes.

    It fits `exp(slope . normal)` to each chart by Newton's method, as in a Poisson regression. Charts count from 0.
    """
    shading, owners = np.ones(charts.size, np.float32), charts.ravel()
    offsets, bends = _bends(normals, charts)
    curved = np.flatnonzero((bends > FLAT).take(owners))
    if not len(curved):
        return shading.reshape(charts.shape)
    _, owners, sizes = np.unique(owners[curved], return_inverse=True, return_counts=True)
    offsets, count = offsets[curved], len(sizes)
    a, b = (_brightness(half)[curved] for half in (first, second))

    def shares(light: Array) -> Array:
        return np.asarray(light / np.bincount(owners, light).take(owners))

    wanted = sums(owners, offsets * shares(a + b)[:, None], count)
    doubt = _doubt(owners, a, b)
    damping = LEAST_DAMPING + doubt / np.maximum(1 - doubt, 1e-6) ** 2 / USUAL_SLOPE**2
    slopes, fit = np.zeros((count, 3)), 1 / sizes.take(owners)
    for _ in range(ROUNDS):
        weighted = offsets * fit[:, None]
        mean = sums(owners, weighted, count)
        spread = np.stack([sums(owners, weighted * offsets[:, [axis]], count) for axis in range(3)], axis=1)
        spread += damping[:, None, None] * np.eye(3) - mean[:, None] * mean[..., None]
        step = np.linalg.solve(spread, (wanted - mean - damping[:, None] * slopes)[..., None])[..., 0]
        slopes += step / np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / LONGEST_STEP, 1)
        fit = shares(np.exp(dot(offsets, rows(slopes, owners))))
    shading[curved] = np.maximum(fit * sizes.take(owners), DARKEST)
    return shading.reshape(charts.shape)


def _brightness(light: Array) -> Array:
    return np.asarray(light.sum(axis=2, dtype=np.float64).ravel().clip(0) + 1e-12)


def _doubt(owners: Array, first: Array, second: Array) -> Array:
    """Returns the variance of each chart's mean light over its square. It is 1 if all of that light is one firefly."""
    return np.bincount(owners, (first - second) ** 2) / np.maximum(np.bincount(owners, first + second), 1e-30) ** 2


def _bends(normals: Array, charts: Array) -> tuple[Array, Array]:
    """Returns each texel's normal less its chart's mean, and the variance of those in each chart."""
    owners, normals = charts.ravel(), normals.reshape(-1, 3)
    sizes = np.maximum(np.bincount(owners), 1)
    offsets = normals - rows((sums(owners, normals, len(sizes)) / sizes[:, None]).astype(np.float32), owners)
    return offsets, np.bincount(owners, dot(offsets, offsets)) / sizes
