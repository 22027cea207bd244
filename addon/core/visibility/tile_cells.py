"""Finds the cells of tiles. A cell is a connected piece of a tile's open space.

A row of voxels along X is a word with a bit for each. Blocked steps cut it into runs, and a union-find joins the runs
of neighbouring rows. Sight can also pass from one cell to another through the back of a single-sided face.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..compiled import compiled

MOST_CELLS = 1024  # in a tile; any further pockets are one cell
UP, DOWN = 0, 1
FAR = 1 << 20


class TileCells(NamedTuple):
    """Cells count from 0 in each tile, and boxes are in voxels from the tile's first."""

    counts: Array  # (tiles,) of cells
    boxes: Array  # (cells, 6)
    voxels: Array  # (cells, 3) one of each
    shapes: Array  # (cells, 8) a bit for each of 8 by 8 by 8 bricks that the cell reaches into, with a word for each Z
    patch_counts: Array  # (tiles, 6) for the sides -X, -Y, -Z, +X, +Y, +Z
    patches: Array  # (n, 4) a cell, its first and last row on the side, and its bits in each of those
    backs: Array  # (n, 9) a tile, the cell that sight leaves through a face's back, the one that it enters, and the box
    of_points: Array  # the cell of each point that was asked for


def tile_cells(corners: Array, backed: Array, starts: Array, origins: Array, tile: int, seal: float,
               voxels: Array, voxel_starts: Array) -> TileCells:
    """Floods some tiles, and finds the cell of some `voxels`, which are sorted by tile.

    Tile i begins at `origins[i]`, and has the triangles `corners[starts[i]:starts[i + 1]]`. A triangle blocks from its
    front, and also from behind if it is `backed`. It grows by `seal`, which closes the cracks that rounding leaves.
    """
    counts, boxes, patch_counts, patches, backs, of_points = _flood(corners, backed, starts, origins, tile + 1, seal,
                                                                    voxels, voxel_starts)
    boxes = boxes.reshape(-1, 20)
    return TileCells(counts, boxes[:, :6], boxes[:, 6:9], boxes[:, 12:], patch_counts, patches.reshape(-1, 4),
                     backs.reshape(-1, 9), of_points)


@compiled
def _flood(corners: Array, backed: Array, starts: Array, origins: Array, size: int, seal: float, voxels: Array,
           voxel_starts: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
    tiles = len(origins)
    counts, patch_counts = np.zeros(tiles, np.int64), np.zeros((tiles, 6), np.int64)
    boxes, patches, backs, of_points = [0][:0], [0][:0], [0][:0], np.zeros(len(voxels), np.int64)
    bars, firsts = np.zeros((2, 3, size * size), np.int64), np.zeros(size * size + 1, np.int64)
    runs, labels, local = np.zeros(size**3, np.int64), np.zeros(size**3, np.int64), np.empty((3, 3), np.float64)
    extents, sides = np.zeros((MOST_CELLS, 7), np.int64), np.zeros((MOST_CELLS, 6, size), np.int64)
    numbers, bundles = np.zeros(MOST_CELLS, np.int64), np.zeros((MOST_CELLS, 64), np.int64)
    brick = (size + 7) // 8
    for tile in range(tiles):
        bars.fill(0)
        for triangle in range(starts[tile], starts[tile + 1]):
            for corner in range(3):
                for axis in range(3):
                    local[corner, axis] = corners[triangle, corner, axis] - origins[tile, axis]
            _bar(local, backed[triangle], seal, size, bars)
        count = _label(bars, size, firsts, runs, labels)
        _measure(size, firsts, runs, labels, count, extents, sides, bundles)
        passages = _passages(bars, size, firsts, runs, labels)

        # A pocket is left out if it touches no side, no sight enters it, and no point lies in it.
        for cell in range(count):
            numbers[cell] = (extents[cell, 0] & (1 | 1 << size - 1) != 0 or min(extents[cell, 1], extents[cell, 2]) == 0
                             or max(extents[cell, 3], extents[cell, 4]) == size - 1)
        for at in range(0, len(passages), 7):
            numbers[passages[at + 1]] = 1
        for point in range(voxel_starts[tile], voxel_starts[tile + 1]):
            run = firsts[(voxels[point, 2] - origins[tile, 2]) * size + voxels[point, 1] - origins[tile, 1]]
            while not runs[run] >> voxels[point, 0] - origins[tile, 0] & 1:
                run += 1
            of_points[point], numbers[labels[run]] = labels[run], 1
        for cell in range(count):
            if numbers[cell]:
                counts[tile] += 1
                _add_box(boxes, extents[cell, 0], extents[cell, 1], extents[cell, 2], extents[cell, 3],
                         extents[cell, 4])
                y, z = extents[cell, 5] % size, extents[cell, 5] // size
                _add_box(boxes, extents[cell, 6], y, z, y, z)
                for z in range(8):
                    bits = 0
                    for at in range(64):
                        if bundles[cell, 8 * z + (at >> 3)] >> (at & 7) * brick & (1 << brick) - 1:
                            bits |= 1 << at
                    boxes.append(bits)
            numbers[cell] = counts[tile] - 1 if numbers[cell] else -1

        for point in range(voxel_starts[tile], voxel_starts[tile + 1]):
            of_points[point] = numbers[of_points[point]]
        for at in range(0, len(passages), 7):
            if numbers[passages[at]] >= 0:
                for value in (tile, numbers[passages[at]], numbers[passages[at + 1]]):
                    backs.append(value)
                _add_box(backs, passages[at + 2], passages[at + 3], passages[at + 4], passages[at + 5],
                         passages[at + 6])
        for side in range(6):
            for cell in range(count):
                for row in range(size):
                    bits = sides[cell, side, row]
                    if bits and row and bits == sides[cell, side, row - 1]:
                        patches[-2] = row
                    elif bits:
                        patch_counts[tile, side] += 1
                        for value in (numbers[cell], row, row, bits):
                            patches.append(value)
    return counts, np.array(boxes), patch_counts, np.array(patches), np.array(backs), of_points


@compiled
def _bar(points: Array, is_backed: bool, seal: float, size: int, bars: Array) -> None:
    """Sets the bit of each step that a triangle crosses, for each way in which it blocks that step."""
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        au, bu, cu, av, bv, cv = points[0, u], points[1, u], points[2, u], points[0, v], points[1, v], points[2, v]
        a, b, c = points[0, axis], points[1, axis], points[2, axis]
        area = (bu - au) * (cv - av) - (bv - av) * (cu - au)
        if not abs(area) > 1e-12:
            continue
        per_u = ((b - a) * (cv - av) - (c - a) * (bv - av)) / area
        per_v = ((c - a) * (bu - au) - (b - a) * (cu - au)) / area
        way, sign, lowest, highest = DOWN if area > 0 else UP, 1.0 if area > 0 else -1.0, min(a, b, c), max(a, b, c)
        left, right = max(min(au, bu, cu) - seal, 0.0), min(max(au, bu, cu) + seal, size - 1.0)
        bottom, top = max(min(av, bv, cv) - seal, 0.0), min(max(av, bv, cv) + seal, size - 1.0)
        for row in range(int(np.ceil(min(bottom, size))), int(np.floor(max(top, -1.0))) + 1):
            first, last = left, right
            for pu, pv, qu, qv in ((au, av, bu, bv), (bu, bv, cu, cv), (cu, cv, au, av)):
                along, across = sign * (qu - pu), sign * (qv - pv)
                room = along * (row - pv) + seal * (abs(along) + abs(across))
                if across > 0:
                    last = min(last, pu + room / across)
                elif across < 0:
                    first = max(first, pu + room / across)
            base = a + per_v * (row - av) - per_u * au
            for column in range(int(np.ceil(min(first, size))), int(np.floor(max(last, -1.0))) + 1):
                height = min(max(base + per_u * column, lowest), highest)
                if 0 <= height < size - 1:
                    if axis == 0:
                        word, bit = row * size + column, 1 << int(height)
                    elif axis == 1:
                        word, bit = column * size + int(height), 1 << row
                    else:
                        word, bit = int(height) * size + row, 1 << column
                    bars[way, axis, word] |= bit
                    if is_backed:
                        bars[1 - way, axis, word] |= bit


@compiled
def _label(bars: Array, size: int, firsts: Array, runs: Array, labels: Array) -> int:
    """Cuts the rows into `runs`, and gives each the label of its cell. Returns the number of cells."""
    total = 0
    for z in range(size):
        for y in range(size):
            word = z * size + y
            cuts, start = bars[UP, 0, word] | bars[DOWN, 0, word] | 1 << size - 1, 1
            while cuts:
                end = (cuts & -cuts) << 1
                runs[total], labels[total] = end - start, total
                total, start, cuts = total + 1, end, cuts & cuts - 1
            firsts[word + 1] = total
            for axis in range(1, 3):
                if (y if axis == 1 else z) == 0:
                    continue
                before = word - (1 if axis == 1 else size)
                is_open, own, other = ~(bars[UP, axis, before] | bars[DOWN, axis, before]), firsts[word], firsts[before]
                while own < total:
                    if runs[own] & runs[other] & is_open and labels[own] != labels[other]:
                        a, b = own, other
                        while labels[a] != a:
                            a = labels[a]
                        while labels[b] != b:
                            b = labels[b]
                        labels[max(a, b)] = labels[own] = labels[other] = min(a, b)
                    mine, theirs = runs[own] + (runs[own] & -runs[own]), runs[other] + (runs[other] & -runs[other])
                    own, other = own + (mine <= theirs), other + (theirs <= mine)
    count = 0
    for run in range(total):  # a run's parent comes before it, and has its label by now
        if labels[run] == run:
            labels[run], count = min(count, MOST_CELLS - 1), count + 1
        else:
            labels[run] = labels[labels[run]]
    return min(count, MOST_CELLS)


@compiled
def _measure(size: int, firsts: Array, runs: Array, labels: Array, count: int, extents: Array, sides: Array,
             bundles: Array) -> None:
    """Finds each cell's bits along X, its least and greatest Y and Z, its last run, and its voxels on the sides.

    `bundles` gets its bits along X for each row of bricks.
    """
    brick = (size + 7) // 8
    for cell in range(count):
        extents[cell, 0], extents[cell, 1], extents[cell, 2], extents[cell, 3], extents[cell, 4] = 0, FAR, FAR, 0, 0
        sides[cell].fill(0)
        bundles[cell].fill(0)
    for z in range(size):
        for y in range(size):
            first, last = firsts[z * size + y], firsts[z * size + y + 1]
            sides[labels[first], 0, z] |= 1 << y
            sides[labels[last - 1], 3, z] |= 1 << y
            bundle = z // brick * 8 + y // brick
            for run in range(first, last):
                cell, bits = labels[run], runs[run]
                bundles[cell, bundle] |= bits
                extents[cell, 0], extents[cell, 5], extents[cell, 6] = extents[cell, 0] | bits, z * size + y, bits
                extents[cell, 1], extents[cell, 2] = min(extents[cell, 1], y), min(extents[cell, 2], z)
                extents[cell, 3], extents[cell, 4] = max(extents[cell, 3], y), z
                if y == 0 or y == size - 1:
                    sides[cell, 4 if y else 1, z] |= bits
                if z == 0 or z == size - 1:
                    sides[cell, 5 if z else 2, y] |= bits


@compiled
def _passages(bars: Array, size: int, firsts: Array, runs: Array, labels: Array) -> list[int]:
    """Lists where sight passes one way only. Each entry is two cells, the bits along X, and the range of Y and Z."""
    found, at = [0][:0], 0
    for axis in range(3):
        for word in range(size * size):
            up, down = bars[UP, axis, word], bars[DOWN, axis, word]
            if up == down:
                continue
            y, z = word % size, word // size
            own, other = firsts[word], firsts[word + (0, 1, size)[axis]] + (axis == 0)
            while own < firsts[word + 1] - (axis == 0):
                shared = runs[own] & runs[other] >> (axis == 0)
                for way in range(2):
                    bits = shared & (down & ~up if way == UP else up & ~down)
                    a, b = (labels[own], labels[other]) if way == UP else (labels[other], labels[own])
                    if not bits or a == b:
                        continue
                    if at == len(found) or found[at] != a or found[at + 1] != b:
                        at = 0
                        while at < len(found) and (found[at] != a or found[at + 1] != b):
                            at += 7
                        if at == len(found):
                            for value in (a, b, 0, y, z, y, z):
                                found.append(value)
                    found[at + 2] |= bits
                    found[at + 3], found[at + 4] = min(found[at + 3], y), min(found[at + 4], z)
                    found[at + 5], found[at + 6] = max(found[at + 5], y), max(found[at + 6], z)
                mine, theirs = runs[own] + (runs[own] & -runs[own]), runs[other] + (runs[other] & -runs[other])
                own, other = own + (axis == 0 or mine <= theirs), other + (axis == 0 or theirs <= mine)
    return found


@compiled
def _add_box(table: list[int], bits: int, low_y: int, low_z: int, high_y: int, high_z: int) -> None:
    low_x, high_x = 0, 62
    while not bits >> low_x & 1:
        low_x += 1
    while not bits >> high_x:
        high_x -= 1
    for value in (low_x, low_y, low_z, high_x, high_y, high_z):
        table.append(value)
