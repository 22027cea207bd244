"""Makes a lightmap read the same on both sides of each seam, between the charts of one object and between objects."""

import numpy as np

from ..arrays import Array, first_equal_row, ranges, rows, starts_of
from ..mesh.geometry import Geometry
from ..mesh.streams import LIGHTMAP_SLOT
from .charts import twin_edges

POINT_STEP = 0.001  # metres; ends of edges that are closer count as one
NORMAL_STEP = 0.1
OFF_GRID = 0.382  # keeps round coordinates away from where rounding flips
SAMPLES_PER_TEXEL = 2
ROUNDS = 24


def stitch(geometry: Geometry, sheets: Array, images: list[Array]) -> list[Array]:
    """Returns the (height, width, 3) images with their seams evened out.

    `sheets` has each triangle's index into `images`, or a negative number if it has no lightmap.
    """
    triangles = np.flatnonzero(sheets >= 0)
    corners = rows(geometry.triangles, triangles)
    tails, heads, edge_sheets = corners.ravel(), corners[:, (1, 2, 0)].ravel(), sheets.take(triangles).repeat(3)
    points = first_equal_row(np.floor(geometry.positions / POINT_STEP + OFF_GRID),
                             np.floor(geometry.normals / NORMAL_STEP + OFF_GRID))
    a, b = points.take(tails), points.take(heads)
    twins = twin_edges(a, b)
    left = np.flatnonzero((twins < np.arange(len(a))) & (a != b))
    right = twins[left]

    sizes = np.array([image.shape[1::-1] for image in images])
    uvs = geometry.uvs[LIGHTMAP_SLOT]
    ends = np.array([[uvs[first[edges]] * sizes[edge_sheets[edges]], uvs[last[edges]] * sizes[edge_sheets[edges]]]
                     for edges, first, last in ((left, tails, heads), (right, heads, tails))])  # side, end, edge, axis
    is_seam = (np.abs(ends[0] - ends[1]).max(axis=(0, 2)) > 0.01) | (edge_sheets[left] != edge_sheets[right])
    if not is_seam.any():
        return images
    ends, left, right = ends[:, :, is_seam], left[is_seam], right[is_seam]
    lengths = np.minimum(np.abs(ends[:, 1] - ends[:, 0]).max(axis=(0, 2)), sizes.max())
    counts = (lengths * SAMPLES_PER_TEXEL).astype(np.int64) + 1
    along = ((ranges(np.zeros_like(counts), counts) + 0.5) / counts.repeat(counts))[:, None]
    starts = starts_of(sizes.prod(axis=1))
    taps = [_bilinear(first.repeat(counts, 0) * (1 - along) + last.repeat(counts, 0) * along,
                      sizes[sheet].repeat(counts, 0), starts[sheet].repeat(counts))
            for (first, last), sheet in zip(ends, (edge_sheets[left], edge_sheets[right]), strict=True)]
    light = np.concatenate([image.reshape(-1, 3) for image in images])
    _relax(light, np.concatenate([taps[0][0], taps[1][0]], axis=1), np.concatenate([taps[0][1], -taps[1][1]], axis=1))
    return [part.reshape(image.shape) for part, image in zip(np.split(light, starts[1:-1]), images, strict=True)]


def _bilinear(places: Array, sizes: Array, starts: Array) -> tuple[Array, Array]:
    """Returns the (n, 4) texels that a GPU reads at each place, and their weights."""
    low, fraction = np.divmod(places - 0.5, 1)
    texels, weights = [], []
    for corner in np.ndindex(2, 2):
        x, y = (low + corner).clip(0, sizes - 1).astype(np.int64).T
        texels.append(starts + y * sizes[:, 0] + x)
        weights.append(np.where(corner, fraction, 1 - fraction).prod(axis=1))
    return np.stack(texels, axis=1), np.stack(weights, axis=1).astype(np.float32)


def _relax(light: Array, texels: Array, weights: Array) -> None:
    """Changes the texels a little at a time, until each row's weighted sum is close to zero."""
    touched, numbers = np.unique(texels, return_inverse=True)
    numbers = numbers.reshape(texels.shape)
    pulls = 2 * np.maximum(np.bincount(numbers.ravel(), np.abs(weights).ravel()), 1e-3)
    for channel in range(3):
        values = light[touched, channel]
        for _ in range(ROUNDS):
            errors = np.einsum("ij,ij->i", values.take(numbers), weights)
            values -= np.bincount(numbers.ravel(), (weights * errors[:, None]).ravel()) / pulls
        light[touched, channel] = np.maximum(values, 0)
