"""Finds cells and portals in any triangle soup, in the manner of Umbra.

Each tile that an occluder touches is flooded to find its cells, and each empty leaf of the octree is one cell. A portal
is the box around the open voxels between two cells. Boxes are rows of six grid coordinates: the low corner, then the
high one.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import (
    Array,
    components,
    distinct,
    in_parallel,
    ranges,
    rows,
    run_numbers,
    run_starts,
    spans,
    stable_order,
    starts_of,
)
from ..compiled import compiled
from .octree import Octree, touched_tiles
from .tile_cells import TileCells, tile_cells
from .voxels import VoxelGrid

MOST_SEAL = 0.05  # voxels
OUTWARD = np.repeat(np.array([-1.5, 1.5], np.float32), 3)  # an opening may reach past the next voxel
TILES_AT_ONCE, ROUND = 128, 32
WAYS = 7  # a portal leads through the side -X, -Y, -Z, +X, +Y or +Z of a leaf, or through the back of a face


@dataclass(frozen=True, eq=False)
class PortalGraph:
    tree: Octree
    cell_starts: Array  # (leaves + 1,) a leaf's cells are consecutive
    codes: Array  # (cells,) of each one's leaf
    boxes: Array  # (cells, 6)
    shapes: Array  # (cells, 8) the bricks of its tile that each reaches into, as in `TileCells`
    portal_starts: Array  # (cells * WAYS + 1,) the portals are sorted by the cell that they leave, then by their way
    portal_cells: Array  # the cell that each leads to
    portal_boxes: Array
    open_cells: Array | None = None  # if doors are shut: the cell that each is a piece of while they are open

    def reached_from(self, cells: Array) -> Array:
        """Returns a mask of the cells that a path through portals leads to, unlike the insides of walls."""
        ways = run_numbers(self.portal_starts)
        is_side, is_back = ways % WAYS < 3, ways % WAYS == WAYS - 1
        spaces = components(len(self.codes), ways[is_side] // WAYS, self.portal_cells[is_side])
        behind, before = spaces.take(ways[is_back] // WAYS), spaces.take(self.portal_cells[is_back])
        reached, fresh = np.zeros(len(spaces), bool), spaces.take(cells)
        while len(fresh):
            reached[fresh] = True
            fresh = before[reached.take(behind) & ~reached.take(before)]
        return reached.take(spaces)

    def cells_in(self, box: Array, depth: float = 0) -> Array:
        """Returns the cells whose boxes overlap a (2, 3) box of the grid, and reach `depth` voxels into it."""
        inset = np.minimum(depth, (box[1] - box[0]) / 2)
        low, high = box[0] + inset, box[1] - inset
        leaves = self.tree.leaves_in(np.array([low, high]))
        firsts = self.cell_starts.take(leaves)
        cells = ranges(firsts, self.cell_starts.take(leaves + 1) - firsts)
        boxes = rows(self.boxes, cells)
        return cells[((boxes[:, :3] <= high) & (boxes[:, 3:] >= low)).all(axis=1)]

    def rooms(self, box: Array, cells: Array) -> tuple[Array, Array]:
        """Floods a (2, 3) box of the grid from each of some distinct cells, through open portals.

        Returns the cells that are reached, beginning with the given ones, and a number that connected ones share.
        """
        return _rooms(box.ravel(), cells.astype(np.int64), self.portal_starts, self.portal_cells, self.portal_boxes)


def portal_graphs(grid: VoxelGrid, box: Array, points: Array, occluders: Array, backed: Array, is_door: Array,
                  eyes: Array, seal: float) -> Generator[float, None, list[tuple[PortalGraph, Array]]]:
    """Returns the graph with all doors open and, if there are any, with all shut. Yields its progress.

    With each graph comes the cell of each of the (n, 3) voxels `eyes`. `occluders` are triangles that index `points`,
    which are in grid coordinates. They count only within the `box`, and each grows by `seal`, in the world's units.
    `backed` marks those that also block sight from behind.
    """
    seal = min(seal / grid.step, MOST_SEAL)
    codes, triangles = touched_tiles(points, occluders, 2 * MOST_SEAL, grid.tile, box)
    tree = Octree.around(grid.tile, distinct(codes))
    order = stable_order(leaves := tree.codes.searchsorted(codes))
    triangles, starts = triangles.take(order), run_starts(leaves := leaves.take(order))
    tiles, eye_leaves = leaves.take(starts[:-1]), tree.leaves_at(eyes)
    is_tile = np.bincount(tiles, minlength=len(tree.codes)) > 0
    asked = np.flatnonzero(is_tile.take(eye_leaves))
    asked = asked.take(stable_order(eye_leaves.take(asked)))
    asked_starts = starts_of(np.bincount(eye_leaves, minlength=len(is_tile)).take(tiles))
    origins = rows(tree.boxes, tiles)[:, 0].copy()

    def flood(some: slice) -> tuple[TileCells, TileCells, Array]:
        """Returns the cells with the doors open, those with them shut, and the first that holds each of the second."""
        own, own_eyes = (each[some.start:some.stop + 1] - each[some.start] for each in (starts, asked_starts))
        chosen = triangles[starts[some.start]:starts[some.stop]]
        voxels = rows(eyes, asked[asked_starts[some.start]:asked_starts[some.stop]]).astype(np.int64)
        corners, stays = rows(points, rows(occluders, chosen)), ~is_door.take(chosen)
        shut = tile_cells(corners, backed.take(chosen), own, origins[some], grid.tile, seal, voxels, own_eyes)
        shut.backs[:, 0] += some.start
        if stays.all():
            return shut, shut, ranges(0 * shut.counts, shut.counts)
        order = stable_order(np.append(run_numbers(own_eyes), run_numbers(cell_starts := starts_of(shut.counts))))
        both = rows(np.vstack([voxels, shut.voxels + origins[some].repeat(shut.counts, axis=0)]), order)
        cells = tile_cells(corners[stays], backed.take(chosen[stays]), starts_of(stays).take(own), origins[some],
                           grid.tile, seal, both, own_eyes + cell_starts)
        cells.backs[:, 0] += some.start
        of_points = cells.of_points.take(stable_order(order))
        return cells._replace(of_points=of_points[:len(voxels)]), shut, of_points[len(voxels):]

    parts, found, graphs = spans(len(tiles), TILES_AT_ONCE) or [slice(0, 0)], [], []
    for some in spans(len(parts), ROUND):
        yield some.start / len(parts)
        found += in_parallel(flood, parts[some])
    for state in range(1 + bool(is_door.any())):
        cells = TileCells(*map(np.concatenate, zip(*(each[state] for each in found))))
        graph = _graph(tree, tiles, cells)
        of_eyes = graph.cell_starts.take(eye_leaves).astype(np.int32)
        of_eyes[asked] += cells.of_points
        graphs.append((graph, of_eyes))
    if len(graphs) > 1:
        holders = graphs[0][0].cell_starts[:-1].repeat(np.diff(graph.cell_starts))
        holders[ranges(graph.cell_starts.take(tiles), cells.counts)] += np.concatenate([each[2] for each in found])
        graphs[1] = replace(graph, open_cells=holders), of_eyes
    return graphs


def _graph(tree: Octree, tiles: Array, cells: TileCells) -> PortalGraph:
    """Joins the cells of the leaves `tiles` to each other and to the empty leaves."""
    leaf_boxes, counts = tree.boxes.reshape(-1, 6), np.ones(len(tree.codes), np.int64)
    counts[tiles] = cells.counts
    cell_starts, origins = starts_of(counts), np.tile(rows(leaf_boxes, tiles)[:, :3], 2)
    boxes = leaf_boxes.repeat(counts, axis=0).astype(np.float32)
    boxes[ranges(cell_starts.take(tiles), cells.counts)] = cells.boxes + origins.repeat(cells.counts, axis=0)
    shapes = np.full((len(boxes), 8), -1, np.int64)
    shapes[ranges(cell_starts.take(tiles), cells.counts)] = cells.shapes

    patch_counts = np.zeros((len(counts), 6), np.int64)
    patch_counts[tiles] = cells.patch_counts
    sides = _portals(tree.neighbours(), leaf_boxes, cell_starts, starts_of(patch_counts.ravel()), cells.patches,
                     tree.tile).reshape(-1, 9)
    lower, upper, axes = sides[:, :3].T
    behind, before = cells.backs[:, 1:3].T + cell_starts.take(tiles.take(cells.backs[:, 0]))
    keys = np.concatenate([lower * WAYS + 3 + axes, upper * WAYS + axes, behind * WAYS + 6])
    portal_boxes = np.concatenate([sides[:, 3:], sides[:, 3:], cells.backs[:, 3:] + rows(origins, cells.backs[:, 0])],
                                  dtype=np.float32, casting="unsafe")
    order = stable_order(keys)
    return PortalGraph(tree, cell_starts, tree.codes.repeat(counts), boxes, shapes,
                       starts_of(np.bincount(keys, minlength=len(boxes) * WAYS)).astype(np.int32),
                       np.concatenate([upper, lower, before]).take(order).astype(np.int32),
                       rows(portal_boxes, order) + OUTWARD)


@compiled
def _portals(neighbours: Array, leaf_boxes: Array, cell_starts: Array, patch_starts: Array, patches: Array,
             tile: int) -> Array:
    """Returns for each portal between two leaves its lower cell, its upper cell, its axis and its box, all flat."""
    found, whole = [0][:0], (0, 0, tile, (2 << tile) - 1)
    for pair in range(len(neighbours)):
        lower, upper, axis = neighbours[pair, 0], neighbours[pair, 1], neighbours[pair, 2]
        u, v, first = 1 if axis == 0 else 0, 1 if axis == 2 else 2, len(found)
        own, own_end = patch_starts[lower * 6 + 3 + axis], patch_starts[lower * 6 + 4 + axis]
        other, other_end = patch_starts[upper * 6 + axis], patch_starts[upper * 6 + axis + 1]
        for one in range(own, max(own_end, own + 1)):
            a = (patches[one, 0], patches[one, 1], patches[one, 2], patches[one, 3]) if one < own_end else whole
            for two in range(other, max(other_end, other + 1)):
                b = (patches[two, 0], patches[two, 1], patches[two, 2], patches[two, 3]) if two < other_end else whole
                bottom, top, bits = max(a[1], b[1]), min(a[2], b[2]), a[3] & b[3]
                if bottom > top or not bits:
                    continue
                at, cell, beyond = first, cell_starts[lower] + a[0], cell_starts[upper] + b[0]
                while at < len(found) and (found[at] != cell or found[at + 1] != beyond):
                    at += 9
                if at == len(found):
                    for value in (cell, beyond, axis, tile, tile, tile, 0, 0, 0):
                        found.append(value)
                found[at + 3 + v], found[at + 6 + v] = min(found[at + 3 + v], bottom), max(found[at + 6 + v], top)
                while bits & (1 << found[at + 3 + u]) - 1:
                    found[at + 3 + u] -= 1
                while bits >> found[at + 6 + u] + 1:
                    found[at + 6 + u] += 1
        for at in range(first, len(found), 9):
            for each in range(3):  # so far, the box counts from both corners of the common side, as if of a tile
                low = max(leaf_boxes[lower, each], leaf_boxes[upper, each])
                high = min(leaf_boxes[lower, 3 + each], leaf_boxes[upper, 3 + each])
                found[at + 3 + each] = low if each == axis else low + found[at + 3 + each]
                found[at + 6 + each] = low if each == axis else high - tile + found[at + 6 + each]
    return np.array(found)


@compiled
def _rooms(box: Array, given: Array, starts: Array, targets: Array, boxes: Array) -> tuple[Array, Array]:
    cells, rooms, places = [0][:0], [0][:0], {-1: 0}
    for cell in given:
        places[cell] = len(cells)
        cells.append(cell)
        rooms.append(-1)
    for room in range(len(given)):
        if rooms[room] >= 0:
            continue
        rooms[room], pending = room, [cells[room]]
        while pending:
            cell = pending.pop()
            for portal in range(starts[cell * WAYS], starts[cell * WAYS + 6]):
                meets, beyond = True, int(targets[portal]) + 0
                for axis in range(3):
                    meets &= boxes[portal, axis] <= box[3 + axis] and boxes[portal, 3 + axis] >= box[axis]
                if meets and beyond not in places:
                    places[beyond] = len(cells)
                    cells.append(beyond)
                    rooms.append(-1)
                if meets and rooms[places[beyond]] < 0:
                    rooms[places[beyond]] = room
                    pending.append(beyond)
    return np.array(cells), np.array(rooms)
