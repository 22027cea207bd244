"""When a small thing need not be drawn: once it is smaller than the error, and not one of a crowd that still shows."""

import math

import numpy as np

from ..arrays import Array, first_equal_row

CELL = 4  # the least side of a neighbourhood, in errors
# By a neighbourhood's width in those sides: the most surface that may vanish from it, as a share of its width's square.
# Half faces away. The leaves of a tree add up along the line of sight, and a wide veil shows though it is thin.
COVERS = {1: 1 / 4, 3: 1 / 8, 9: 1 / 16, 27: 1 / 16}


def vanishing_errors(boxes: Array, areas: Array, groups: Array, widths: Array | float = np.inf) -> Array:
    """For (n, 2, 3) boxes. A wall of bricks stays until the wall is small. Only those of one group form crowds.

    With `widths`, long things go too once they are that thin.
    """
    sizes, centres = np.maximum(np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1), 1e-9), boxes.mean(axis=1)
    lengths, sizes = 2 ** np.ceil(np.log2(sizes)), np.maximum(np.minimum(sizes, widths), 1e-9)
    errors, error = np.full(len(sizes), np.inf), 0.0
    while (waits := np.isinf(errors) & np.isfinite(sizes)).any() and error < 1e15:
        error = max(2 * error, 2.0 ** math.ceil(math.log2(sizes[waits].min())))
        small = np.flatnonzero(sizes <= error)
        sides = np.maximum(CELL * error, lengths[small])
        is_sparse = waits[small]
        for factor, cover in COVERS.items():
            wider = sides * factor
            cells = first_equal_row(groups[small], wider, np.floor(centres[small] / wider[:, None]))
            is_sparse &= np.bincount(cells, areas[small]).take(cells) <= cover * wider**2
        goes = small[is_sparse]
        errors[goes] = np.maximum(sizes[goes], error / 2)
    return errors
