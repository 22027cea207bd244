"""How the light on a curved chart depends on the way that it faces, so that filters can keep its shading.

A noisy chart is smoothed over many texels. On a small round prop those are all that it has, and it would come out flat.
"""

import numpy as np

from ..arrays import Array, dot, rows
from .charts import sums

FLAT = 1e-3  # the variance of a chart's normals, below which it has no shading
USUAL_SLOPE = 2.5  # of the light's logarithm against the normal. The fewer samples a chart's light came by, the less is believed
LEAST_DAMPING = 0.005  # keeps the slope from explaining a lamp's falloff by a slight bend
DARKEST = 0.05  # of a chart's mean
ROUNDS, LONGEST_STEP = 5, 1.5


def shading_of(first: Array, second: Array, normals: Array, charts: Array) -> Array:
    """Returns each texel's expected light as a multiple of its chart's mean, given two independent bakes.

    It fits `exp(slope . normal)` to each chart by Newton's method, as in a Poisson regression. Charts count from 0.
    """
    shading, owners, normals = np.ones(charts.size, np.float32), charts.ravel(), normals.reshape(-1, 3)
    sizes = np.maximum(np.bincount(owners), 1)
    offsets = normals - rows(sums(owners, normals, len(sizes)) / sizes[:, None], owners).astype(np.float32)
    curved = np.flatnonzero((np.bincount(owners, dot(offsets, offsets)) > FLAT * sizes).take(owners))
    if not len(curved):
        return shading.reshape(charts.shape)
    _, owners, sizes = np.unique(owners[curved], return_inverse=True, return_counts=True)
    offsets, count = offsets[curved], len(sizes)
    a, b = (half.reshape(-1, 3)[curved].sum(axis=1, dtype=np.float64).clip(0) + 1e-12 for half in (first, second))

    def shares(light: Array) -> Array:
        return np.asarray(light / np.bincount(owners, light).take(owners))

    wanted = sums(owners, offsets * shares(a + b)[:, None], count)
    doubt = np.bincount(owners, (a - b) ** 2) / np.bincount(owners, a + b) ** 2  # 1 if all light is one firefly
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
