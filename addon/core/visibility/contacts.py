"""Finds where visibility targets touch the cells of a portal graph, and which way they face there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, in_parallel, rows, slices, starts_of
from ..compiled import compiled
from .portals import PortalGraph

ONE_SIDED, TWO_SIDED, BOX = range(3)
ANY_WAY = 6  # the other groups of faces look along -X, -Y, -Z, +X, +Y or +Z
COLUMNS = 13
PAIRS_AT_ONCE = 1 << 16


class Targets(NamedTuple):
    """What may be seen. A target is made of shapes, which must be sorted by target."""

    points: Array  # (n, 3) in grid coordinates
    shapes: Array  # (shapes, 3) indices into `points`: a triangle, or corners that span a box
    kinds: Array  # (shapes,) uint8: ONE_SIDED, TWO_SIDED or BOX
    owners: Array  # (shapes,) the target of each
    weights: Array  # (targets,) what it costs to draw each, in triangles
    slack: float = 2.0  # in voxels. A shape this near a cell touches it, as at the bottom of a groove that has no voxel


@dataclass(frozen=True, eq=False)
class Contacts:
    """A contact is the faces of one target that touch one cell and look roughly the same way."""

    starts: Array  # (cells + 1,)
    targets: Array
    groups: Array  # the way that each looks
    # (n, COLUMNS) the box, the box around the normals, and the planes' least offset from the cell's low corner
    bounds: Array


def contacts_of(graph: PortalGraph, targets: Targets) -> Contacts:
    starts, filed = graph.tree.filed(targets.points, targets.shapes, targets.kinds == BOX, targets.slack)

    def some(leaves: slice) -> tuple[Array, ...]:
        own, cells = (each[leaves.start:leaves.stop + 1] for each in (starts, graph.cell_starts))
        shapes = filed[own[0]:own[-1]]
        counts, owners, bounds = _contacts(
            rows(targets.points, rows(targets.shapes, shapes)), targets.kinds.take(shapes),
            targets.owners.take(shapes).astype(np.int64), own - own[0], cells - cells[0],
            graph.boxes[cells[0]:cells[-1]], graph.shapes[cells[0]:cells[-1]], graph.tree.boxes[leaves],
            (graph.tree.tile + 8) // 8, targets.slack)
        return counts, (owners >> 3).astype(np.int32), (owners & 7).astype(np.uint8), bounds.astype(np.float32).reshape(
            -1, COLUMNS)

    counts, *others = map(np.concatenate, zip(*in_parallel(some, slices(starts, PAIRS_AT_ONCE))))
    return Contacts(starts_of(counts), *others)


@compiled
def _contacts(corners: Array, kinds: Array, owners: Array, starts: Array, cell_starts: Array, boxes: Array,
              bricks: Array, leaf_boxes: Array, brick: int, slack: float) -> tuple[Array, Array, Array]:
    counts, targets, bounds = np.zeros(len(boxes), np.int64), [0][:0], [0.0][:0]
    shapes, own, latest = np.empty((len(corners), 9), np.float64), np.empty(COLUMNS, np.float64), np.empty(7, np.int64)
    for shape in range(len(corners)):  # its box and its unit normal
        for axis in range(3):
            a, b, c = corners[shape, 0, axis], corners[shape, 1, axis], corners[shape, 2, axis]
            u, v = (axis + 1) % 3, (axis + 2) % 3
            shapes[shape, axis], shapes[shape, 3 + axis] = min(a, b, c), max(a, b, c)
            shapes[shape, 6 + axis] = (
                (corners[shape, 1, u] - corners[shape, 0, u]) * (corners[shape, 2, v] - corners[shape, 0, v])
                - (corners[shape, 1, v] - corners[shape, 0, v]) * (corners[shape, 2, u] - corners[shape, 0, u]))
        length = np.sqrt(shapes[shape, 6] ** 2 + shapes[shape, 7] ** 2 + shapes[shape, 8] ** 2)
        for axis in range(3):
            shapes[shape, 6 + axis] *= 1 / length if length > 1e-9 and kinds[shape] != BOX else 0.0
    for leaf in range(len(starts) - 1):
        for cell in range(cell_starts[leaf], cell_starts[leaf + 1]):
            first = len(targets)
            latest.fill(-1)
            for shape in range(starts[leaf], starts[leaf + 1]):
                offset = distance = radius = 0.0
                meets, main = True, 0
                for axis in range(3):
                    normal = shapes[shape, 6 + axis]
                    own[axis] = max(shapes[shape, axis], boxes[cell, axis] - slack)
                    own[3 + axis] = min(shapes[shape, 3 + axis], boxes[cell, 3 + axis] + slack)
                    own[6 + axis] = own[9 + axis] = normal if kinds[shape] == ONE_SIDED else 0.0
                    offset += own[6 + axis] * (corners[shape, 0, axis] - boxes[cell, axis])
                    distance += normal * (corners[shape, 0, axis] - (own[axis] + own[3 + axis]) / 2)
                    radius += abs(normal) * (own[3 + axis] - own[axis]) / 2
                    meets &= own[axis] <= own[3 + axis]
                    main = axis if abs(normal) > abs(shapes[shape, 6 + main]) else main
                if not meets or abs(distance) > radius + 0.01:
                    continue
                normal = shapes[shape, 6 + main]
                if normal:  # the plane cuts the box down
                    middle = (own[main] + own[3 + main]) / 2 + distance / normal
                    spread = radius / abs(normal) - (own[3 + main] - own[main]) / 2
                    own[main], own[3 + main] = max(own[main], middle - spread), min(own[3 + main], middle + spread)
                if cell_starts[leaf + 1] - cell_starts[leaf] > 1 and not _meets(own, leaf_boxes[leaf, 0], brick,
                                                                                bricks[cell], slack):
                    continue
                for axis in range(3):  # a beam is known only to a voxel
                    own[axis], own[3 + axis] = own[axis] - 1, own[3 + axis] + 1
                own[12] = offset
                group = main + 3 * (normal > 0) if own[6 + main] else ANY_WAY
                if latest[group] < 0 or targets[latest[group]] >> 3 != owners[shape]:
                    latest[group] = len(targets)
                    targets.append(owners[shape] << 3 | group)
                    for column in range(COLUMNS):
                        bounds.append(own[column])
                for column in range(COLUMNS):
                    at = latest[group] * COLUMNS + column
                    bounds[at] = max(bounds[at], own[column]) if column // 3 & 1 else min(bounds[at], own[column])
            counts[cell] = len(targets) - first
    return counts, np.array(targets), np.array(bounds)


@compiled
def _meets(box: Array, origin: Array, brick: int, bricks: Array, slack: float) -> bool:
    """Whether a box comes within `slack` of a cell's bricks. Those fit a bent cell better than its box."""
    def index(column: int, way: float) -> int:
        return min(max(int((box[column] + way * slack - origin[column % 3]) / brick), 0), 7)

    row, layer = (2 << index(3, 1.0)) - (1 << index(0, -1.0)), 0
    for y in range(index(1, -1.0), index(4, 1.0) + 1):
        layer |= row << 8 * y
    found = 0
    for z in range(index(2, -1.0), index(5, 1.0) + 1):
        found |= bricks[z] & layer
    return found != 0
