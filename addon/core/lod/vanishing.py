"""When a small thing need not be drawn: once it is smaller than the error, and not one of a crowd that still shows."""

import math

import numpy as np

from ..arrays import Array, first_equal_row

CELL = 4  # the side of a neighbourhood, in errors
COVER = 4  # the most surface that may vanish from one, in squared errors: a pixel or two, seen from one side


def vanishing_errors(boxes: Array, areas: Array, groups: Array) -> Array:
    """For (n, 2, 3) boxes. A wall of bricks stays until the wall is small. Only those of one group form crowds."""
    sizes, centres = np.maximum(np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1), 1e-9), boxes.mean(axis=1)
    errors, error = np.full(len(sizes), np.inf), 0.0
    while (waits := np.isinf(errors) & np.isfinite(sizes)).any() and error < 1e15:
        error = max(2 * error, 2.0 ** math.ceil(math.log2(sizes[waits].min())))
        small = np.flatnonzero(sizes <= error)
        cells = first_equal_row(groups[small], np.floor(centres[small] / (CELL * error)))
        goes = small[(np.bincount(cells, areas[small]).take(cells) <= COVER * error**2) & waits[small]]
        errors[goes] = np.maximum(sizes[goes], error / 2)
    return errors
