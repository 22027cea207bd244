"""Cuts a world's triangles into parts: compact sets that are hidden, culled and simplified as one.

Whole placements and connected pieces are preferred. The rest is a k-d tree, built one level at a time.
"""

import numpy as np

from ..arrays import Array, components, first_equal_row, joined, rows, run_bounds, run_numbers, run_starts, stable_order
from ..mesh.placing import World

SIDE = 4.0  # metres; a wider part is halved, unless it has few triangles
FEW_SHARE, FEW_AT_MOST = 1 / 2048, 2048  # what counts as few triangles: a share of the level, up to a limit
MOST_TRIANGLES = 4096
WHOLE_SIDE, WHOLE_TRIANGLES = 8.0, 16384  # a placement or a piece within both is not cut
TINY_SIDE = 2.0


def few_triangles(total: int, least: int) -> float:
    """Hiding so few saves about what it costs. More in a large level, to keep the number of parts down."""
    return float(np.clip(total * FEW_SHARE, least, FEW_AT_MOST))


def stays_whole(boxes: Array, counts: Array, few: float) -> Array:
    whole: Array = (counts <= few) | ((_widths(boxes) <= WHOLE_SIDE) & (counts <= WHOLE_TRIANGLES))
    return whole


def is_small_prop(boxes: Array, counts: Array, few: float) -> Array:
    tiny: Array = (2 * counts <= few) & (_widths(boxes) <= TINY_SIDE)
    return tiny


def cut(world: World, triangles: Array, stacks: Array, few: float, metres_per_unit: float = 1) -> Array:
    """A part's number for each of some triangles. A part has one placement, and the whole of a stack (-1 for none)."""
    owners, corners = world.owners.take(triangles), rows(world.triangles, triangles)
    a, b, c = (rows(world.positions, column) for column in corners.T)
    boxes = np.stack([np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)], axis=1) * metres_per_unit
    own = np.arange(len(triangles))
    atoms = first_equal_row(owners, np.where(stacks < 0, -1 - own, stacks))

    points = first_equal_row(run_numbers(world.vertex_starts), world.positions).take(corners)  # across hard edges too
    links = np.column_stack([points[:, 1:], points[:, 0].take(atoms)])
    pieces = components(len(world.positions), points[:, 0].repeat(3), links.ravel()).take(points[:, 0])
    pieces, firsts, piece_boxes, counts = _gathered(pieces, boxes)
    is_whole = stays_whole(piece_boxes, counts, few).take(pieces)

    families = np.where(is_whole, owners, owners.max() + 1 + pieces)
    units, firsts, unit_boxes, counts = _gathered(np.where(is_whole, firsts.take(pieces), atoms), boxes)
    return clusters(unit_boxes.mean(axis=1), counts, families.take(firsts), few).take(units)


def clusters(centres: Array, counts: Array, families: Array, few: float) -> Array:
    """A number from 0 for each item, which it shares with near ones of its family. `counts` are their triangles."""
    numbers, found = np.empty(len(centres), np.int32), 0
    items, labels = np.arange(len(centres)), families
    while len(items):
        order = stable_order(labels)
        items, starts = items.take(order), run_starts(labels.take(order))
        runs, points, weights = run_numbers(starts), rows(centres, items), counts.take(items)
        low, high = run_bounds(points, starts)
        axes, widths, totals = (high - low).argmax(axis=1), (high - low).max(axis=1), np.bincount(runs, weights)
        along = points[np.arange(len(items)), axes.take(runs)]
        beyond = along > (np.bincount(runs, along * weights) / totals).take(runs)
        halved = (totals > np.where(widths > SIDE, few, MOST_TRIANGLES)) & (
            np.bincount(runs, beyond) % np.diff(starts) > 0)
        numbers[items] = (found + np.cumsum(~halved) - 1).take(runs)
        found += int(np.count_nonzero(~halved))
        pending = halved.take(runs)
        items, labels = items[pending], (2 * runs + beyond)[pending]
    return numbers


def _gathered(labels: Array, boxes: Array) -> tuple[Array, Array, Array, Array]:
    """The labels numbered from 0, and for each number its first item, its box and its count."""
    order = stable_order(labels)
    starts = run_starts(labels.take(order))
    numbers = np.empty(len(labels), np.int32)
    numbers[order] = run_numbers(starts)
    return numbers, order.take(starts[:-1]), joined(rows(boxes, order), starts), np.diff(starts)


def _widths(boxes: Array) -> Array:
    widths: Array = (boxes[:, 1] - boxes[:, 0]).max(axis=1)
    return widths
