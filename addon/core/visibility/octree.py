"""A linear octree whose smallest leaves are the tiles that occluders touch. Empty air takes a few large leaves.

Tiles are numbered along a Z curve, so a leaf is a run of consecutive codes.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..arrays import Array, distinct, in_parallel, rows, spans, stable_order, starts_of
from ..compiled import compiled

LEVELS = 18
HALF = 1 << LEVELS - 1  # the tiles from the grid's origin to each side of the root
EVERYWHERE = np.array([[-HALF] * 3, [HALF - 1] * 3])
SHAPES_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Octree:
    tile: int  # voxel steps along a tile's side
    codes: Array  # of each leaf's first tile, ascending
    levels: Array  # a leaf is 2 ** level tiles wide

    @classmethod
    def around(cls, tile: int, codes: Array) -> "Octree":
        """Returns the tree with the fewest leaves in which each of these tiles is one."""
        nodes, leaves = distinct(codes, np.zeros(1, np.int64)), []
        for level in range(LEVELS):
            parents = distinct(nodes >> 3)
            children = (parents[:, None] << 3 | np.arange(8)).ravel()
            is_split = nodes.take(nodes.searchsorted(children), mode="clip") == children
            leaves.append(children[~is_split | (level == 0)] << 3 * level << 5 | level)
            nodes = parents
        found = distinct(*leaves)
        return cls(tile, found >> 5, found & 31)

    @cached_property
    def boxes(self) -> Array:
        """The (leaves, 2, 3) boxes in grid coordinates."""
        return (np.stack([self._corners, self._corners + (1 << self.levels)[:, None]], axis=1) - HALF) * self.tile

    @cached_property
    def _corners(self) -> Array:
        return np.asarray(sum((self.codes[:, None] >> 3 * bit + np.arange(3) & 1) << bit for bit in range(LEVELS)))

    def leaves_at(self, voxels: Array) -> Array:
        return self._leaves_of(voxels // self.tile)

    def leaves_in(self, box: Array) -> Array:
        """Returns the leaves that overlap a (2, 3) box of the grid."""
        corners = box[None, (0, 1, 1)].astype(float) / self.tile + HALF
        return _descend(corners.copy(), np.ones(1, bool), 0.0, EVERYWHERE + HALF, self.codes, self.levels)[::2]

    def _leaves_of(self, tiles: Array) -> Array:
        leaves: Array = self.codes.searchsorted(codes_of(tiles), "right") - 1
        return leaves

    def neighbours(self) -> Array:
        """Returns (n, 3) rows of a leaf, a leaf that touches its upper side along an axis, and that axis."""
        found = []
        for axis, way in product(range(3), (1, -1)):
            beside = self._corners.copy()
            beside[:, axis] += 1 << self.levels if way > 0 else -1
            own = np.flatnonzero(beside[:, axis] >> LEVELS == 0)
            others = self._leaves_of(rows(beside, own) - HALF)
            is_first = self.levels.take(others) >= self.levels.take(own) + (way < 0)  # the smaller finds the larger
            found.append(np.column_stack([*(own[is_first], others[is_first])[::way], np.full(is_first.sum(), axis)]))
        return np.concatenate(found)

    def filed(self, points: Array, shapes: Array, is_box: Array, slack: float) -> tuple[Array, Array]:
        """Sorts shapes into the leaves that they come within `slack` of. Returns each leaf's start, and the shapes.

        `shapes` are triangles that index `points`. Where `is_box` is set, a shape is the box around its corners.
        """
        leaves, numbers = _touched(points, shapes, is_box, slack, self.tile, EVERYWHERE, self.codes, self.levels)
        return starts_of(np.bincount(leaves, minlength=len(self.codes))), numbers.take(stable_order(leaves))


def within_root(boxes: Array, tile: int) -> Array:
    """Returns a mask of the (n, 2, 3) boxes of the grid that lie within an octree's root."""
    return np.asarray((np.abs(boxes) < (HALF - 1) * tile).all(axis=(1, 2)))


def codes_of(tiles: Array) -> Array:
    """Returns the place of each of (n, 3) tiles on the Z curve."""
    return _codes(np.ascontiguousarray(tiles, np.int64) + HALF)


def touched_tiles(points: Array, triangles: Array, slack: float, tile: int, box: Array) -> tuple[Array, Array]:
    """Returns the code of each tile in a box of the grid that a triangle touches, and that triangle."""
    limits, nothing = (box // tile).clip(*EVERYWHERE).astype(np.int64), np.empty(0, np.int64)
    return _touched(points, triangles, np.zeros(len(triangles), bool), slack, tile, limits, nothing, nothing)


def _touched(points: Array, shapes: Array, is_box: Array, slack: float, tile: int, limits: Array, codes: Array,
             levels: Array) -> tuple[Array, Array]:
    def some(part: slice) -> tuple[Array, Array]:
        pairs = _descend(rows(points, shapes[part]) / tile + HALF, is_box[part], slack / tile, limits + HALF, codes,
                         levels)
        return pairs[::2].copy(), (pairs[1::2] + part.start).astype(np.int32)

    places, numbers = zip(*in_parallel(some, spans(len(shapes), SHAPES_AT_ONCE) or [slice(0, 0)]))
    return np.concatenate(places), np.concatenate(numbers)


@compiled
def _spread(value: int) -> int:
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@compiled
def _codes(tiles: Array) -> Array:
    codes = np.empty(len(tiles), np.int64)
    for at in range(len(tiles)):
        codes[at] = _spread(tiles[at, 0]) | _spread(tiles[at, 1]) << 1 | _spread(tiles[at, 2]) << 2
    return codes


@compiled
def _descend(corners: Array, is_box: Array, slack: float, limits: Array, codes: Array, levels: Array) -> Array:
    """Returns pairs of a leaf and a shape that meet, as one flat array. With no `codes`, a leaf is a tile's code."""
    found, stack, ends = [0][:0], np.empty((8 * LEVELS, 4), np.int64), np.empty((2, 3), np.int64)
    for shape in range(len(corners)):
        differing, depth = 0, 1
        for axis in range(3):
            a, b, c = corners[shape, 0, axis], corners[shape, 1, axis], corners[shape, 2, axis]
            low = max(min(a, b, c) - slack, limits[0, axis])
            high = min(max(a, b, c) + slack, limits[1, axis] + 0.5)
            if not low <= high:
                low = high = depth = 0
            ends[0, axis], ends[1, axis] = int(low), int(high)
            differing |= int(low) ^ int(high)
        level = 0
        while differing >> level:
            level += 1
        for axis in range(3):
            stack[0, axis] = ends[0, axis] >> level << level
        stack[0, 3] = level
        while depth:
            depth -= 1
            x, y, z, level = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
            size = 1 << level
            if (x > ends[1, 0] or y > ends[1, 1] or z > ends[1, 2] or x + size <= ends[0, 0] or y + size <= ends[0, 1]
                    or z + size <= ends[0, 2]):
                continue
            if differing and not is_box[shape] and _misses(
                    corners, shape, (x + size / 2, y + size / 2, z + size / 2), size / 2 + slack):
                continue
            place, leaf_level = _spread(x) | _spread(y) << 1 | _spread(z) << 2, 0
            if len(codes):
                first, last = 0, len(codes)
                while last - first > 1:
                    middle = (first + last) >> 1
                    first, last = (middle, last) if codes[middle] <= place else (first, middle)
                place, leaf_level = first, levels[first]
            if leaf_level >= level:
                found.append(place)
                found.append(shape)
                continue
            for child in range(8):
                stack[depth, 0], stack[depth, 1] = x + (child & 1) * size // 2, y + (child >> 1 & 1) * size // 2
                stack[depth, 2], stack[depth, 3] = z + (child >> 2) * size // 2, level - 1
                depth += 1
    return np.array(found)


@compiled
def _misses(corners: Array, shape: int, centre: tuple[float, float, float], half: float) -> bool:
    """Whether a triangle misses a cube that its bounds overlap, by Akenine-Möller's separating axes."""
    distance = radius = 0.0
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        au, av = corners[shape, 0, u] - centre[u], corners[shape, 0, v] - centre[v]
        bu, bv = corners[shape, 1, u] - centre[u], corners[shape, 1, v] - centre[v]
        cu, cv = corners[shape, 2, u] - centre[u], corners[shape, 2, v] - centre[v]
        normal = (bu - au) * (cv - av) - (bv - av) * (cu - au)
        distance, radius = distance + normal * (corners[shape, 0, axis] - centre[axis]), radius + abs(normal) * half
        for _ in range(3):
            edge, reach = au * bv - av * bu, half * (abs(bu - au) + abs(bv - av))
            if min(edge, edge - normal) > reach or max(edge, edge - normal) < -reach:
                return True
            au, av, bu, bv, cu, cv = bu, bv, cu, cv, au, av
    return abs(distance) > radius
