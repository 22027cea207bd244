"""Cuts the space that eyes can reach into view cells, and finds the potentially visible set of each.

It begins with large blocks, and splits those where that promises the most for its work. A block has a view cell for
each room that it reaches into. A view cell is not a cell of the portal graph, which is a piece of a tile.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, in_parallel, run_starts, spans, stable_order
from .beams import Sight
from .eyes import LAYER, Eyes
from .voxels import VoxelGrid

FIRST_SIDE, SQUARE_WORK, FEW_SQUARES = 32, 6e5, 256  # columns. With less work for each square, they begin wider
LEAST_SIDE, LEAST_HEAVY_SIDE = 4, 2  # columns; the blocks that see the most are split further
LEAST_STOREY = 0.2  # a layer is part of a storey if it has this share of the standing eyes of the fullest
HEIGHT_WEIGHT = 0.7  # a block's height loosens its set less than its width does
IN_THE_AIR = 0.02  # an eye that jumps or falls counts as this share of a standing one
FIRST_GAIN, LEAST_GAIN = 0.3, 0.03  # the share of a set that a split is expected to save
AIR_COARSENESS, MANY_EYES = 2.5, 256  # a large block that few stand in is swept coarsely
SOURCE_WORK = 8000  # what a sweep costs at least
HEAVY_WORK, HEAVY_SHARE, MOST_HEAVY = 0.3, 0.8, 96
FILLING_GROWTH, FILLING_DEPTH, LEAST_FILLED = 0.02, 2.0, 4  # a share of the set; voxels; columns
NOT_WORTH_STORING = 0.7  # when over budget, a cell that sees this share of the triangles is taken to see all
BLOCKS_AT_ONCE = 64
AT_A_DOOR = -1


class View(NamedTuple):
    """The level in one state: with all doors open, or with all shut."""

    sight: Sight
    graph_cells: Array  # that each box of the eyes opens into, or AT_A_DOOR


class ViewCell(NamedTuple):
    eyes: Array  # indices of its boxes
    bits: Array  # (views, bytes) a packed bit for each target
    weight: float  # of what it sees, as the mean over the views


@dataclass(frozen=True, eq=False)
class Block:
    eyes: Array  # in ascending order
    cells: tuple[ViewCell, ...]
    side: float  # its longest, in columns
    size: float  # how much its eyes count
    work: int
    gain: float = FIRST_GAIN
    filled: tuple[Array, ...] = ()  # groups of eyes whose set holds for all of their box, also where no walker gets

    @property
    def weight(self) -> float:
        return max(cell.weight for cell in self.cells)


class ViewCellFinder:
    """`views` has the level with all doors open, and then perhaps with all shut. The last targets are the `doors`.

    A set that holds the share `sees_all` of the targets' weight is taken to hold all, which saves time outdoors.
    """

    def __init__(self, grid: VoxelGrid, eyes: Eyes, views: Sequence[View], doors: int, sees_all: float) -> None:
        self._grid, self._eyes, self._views, self._doors = grid, eyes, views, doors
        self._weights = views[0].sight.weights
        self._enough = sees_all * (self._weights.sum() + 1)

    def blocks(self, budget: float, most: int, least_saving: float = 0) -> Generator[float, None, list[Block]]:
        """Splits blocks until about `budget` work is done, or there are `most`. Yields progress.

        A split must promise to lighten a set by more than `least_saving`.
        """
        everything = np.full((len(self._views), -(-len(self._weights) // 8)), 255, np.uint8)
        firsts, blocks = self._first_groups(max(budget / SQUARE_WORK, FEW_SQUARES)), list[Block]()
        for some in spans(len(firsts), BLOCKS_AT_ONCE):
            yield min(sum(block.work for block in blocks) / budget, 1)
            blocks += in_parallel(lambda eyes: self._block(eyes, everything), firsts[some])
        spent = sum(block.work for block in blocks)
        for choose, share in ((self._most_promising, 1 - HEAVY_WORK), (self._heaviest, 1),
                              (self._most_promising, 1)):
            allowed = spent + (budget - spent) * share
            while spent < allowed and len(blocks) < most * share and (chosen := choose(blocks, least_saving)):
                for some in spans(len(chosen), BLOCKS_AT_ONCE):
                    yield min(spent / budget, 1)
                    for number, parts in zip(chosen[some], in_parallel(self._split, [blocks[n] for n in chosen[some]])):
                        blocks[number], *others = parts
                        blocks += others
                        spent += sum(part.work for part in parts)
                    if spent >= allowed or len(blocks) >= most * share:
                        break
        return blocks

    def filled(self, block: Block, halves: bool) -> Block:
        """Lets a block's sets hold for whole boxes, where the walls and props in them add next to nothing.

        A box is far smaller to download than the outline of the walk within it. With `halves`, one that adds too much
        is halved and tried again, which takes several times as long.
        """
        cells, filled, pending = list(block.cells), list[Array](), [np.arange(len(block.eyes))]
        if min(cell.weight for cell in cells) >= NOT_WORTH_STORING * self._weights.sum():
            return block
        numbers = np.empty(len(block.eyes), np.int64)
        for number, cell in enumerate(cells):
            numbers[block.eyes.searchsorted(cell.eyes)] = number
        sources = list(map(self._source, cells))
        while pending:
            own = pending.pop()
            eyes, number = block.eyes.take(own), numbers[own[0]]
            if (numbers.take(own) == number).all() and sources[number] and (bits := self._for_all_of(
                    self._eyes.box_around(eyes), cells[number].bits, *sources[number])) is not None:
                cells[number] = cells[number]._replace(bits=bits)
                filled.append(eyes)
            elif halves and (side := _sides(self._eyes.places.take(eyes, axis=1))[:2].max()) > LEAST_FILLED:
                pending += map(block.eyes.searchsorted, self._halves(eyes, side, 2))
        return replace(block, cells=tuple(cells), filled=tuple(filled))

    def _source(self, cell: ViewCell) -> tuple[Array, ...]:
        """Returns the box that a cell was swept from, then the graph's cells for each view. One at a door has none."""
        if self._views[-1].graph_cells[cell.eyes[0]] == AT_A_DOOR:
            return ()
        box = self._grid.points(self._eyes.box_around(cell.eyes))
        return box, *(view.sight.graph.rooms(box, distinct(view.graph_cells.take(cell.eyes)))[0]
                      for view in self._views)

    def _for_all_of(self, box: Array, bits: Array, around: Array, *own_cells: Array) -> Array | None:
        """Returns a cell's sets with what is seen from the rest of a box within its own, or None if that is much."""
        placed, inside, sets = self._grid.points(box), self._grid.inside(box), list[Array]()
        coarseness = np.ptp(around, axis=0).max() / np.ptp(placed, axis=0).max()
        for view, own, seen in zip(self._views, own_cells, self._unpacked(bits)):
            others = np.setdiff1d(view.sight.graph.cells_in(inside, FILLING_DEPTH), own, assume_unique=True)
            if len(others) and not seen.all():
                asked, enough = ~seen & sets[0] if sets else ~seen, FILLING_GROWTH * (self._weights @ seen) + 1
                added = view.sight.sweep(placed, np.append(own, others), asked, enough, coarseness, len(own)).seen
                if self._weights @ added >= enough:
                    return None
                seen |= added
            sets.append(seen)
        return np.packbits(sets, axis=1, bitorder="little")

    def _first_groups(self, most_squares: float) -> list[Array]:
        """Cuts the eyes into wide squares, and each square into bands: one for each storey, and the air between those.

        An eye above the roofs sees far more than one in the street, so the two must not begin in one block.
        """
        places, side = self._eyes.places, FIRST_SIDE
        x, y = (along - along.min() // 1024 * 1024 for along in places[:2].astype(np.int64))
        while len(distinct((x[::16] // side << 32) + y[::16] // side)) > most_squares:
            side *= 2
        order = stable_order(squares := x // side * (y.max() // side + 1) + y // side)
        groups = []
        for eyes in np.split(order.astype(np.int32), run_starts(squares.take(order))[1:-1]):
            layers = places[2].take(eyes)
            layers -= layers.min()
            standing = np.bincount(layers, self._eyes.is_standing.take(eyes))
            is_storey = standing > LEAST_STOREY * standing.max()
            is_storey[1:] |= is_storey[:-1].copy()  # the player jumps
            begins = np.append(False, is_storey[1:] != is_storey[:-1])
            begins[-1] &= is_storey[-1]  # a single layer of air stays with the storey below it
            bands = begins.cumsum().take(layers)
            groups += [eyes[bands == band] for band in np.flatnonzero(np.bincount(bands))]
        return groups

    def _most_promising(self, blocks: list[Block], least_saving: float) -> list[int]:
        """Returns the third of the blocks whose splitting promises to lower the mean set the most, for its work."""
        sides, weights, gains, sizes, work = np.array([
            (block.side, block.weight, block.gain, block.size, block.work) for block in blocks]).T
        savings = weights * gains
        floors = np.minimum(sizes / (sides**2 + 1), 1)  # less than 1 for a block that is mostly air or wall
        worth = np.flatnonzero((sides > LEAST_SIDE) & (savings * floors > least_saving))
        chosen: list[int] = worth[np.argsort(-(savings * sizes / work)[worth], kind="stable")].tolist()
        return chosen[:len(blocks) // 3 + 8]

    def _heaviest(self, blocks: list[Block], least_saving: float) -> list[int]:
        """Returns the blocks that decide the worst view, unless so many do that it cannot be helped."""
        weights = np.array([block.weight for block in blocks])
        heavy = np.flatnonzero(weights >= HEAVY_SHARE * weights.max()).tolist()
        chosen = [number for number in heavy if blocks[number].side > LEAST_HEAVY_SIDE
                  and weights[number] * blocks[number].gain > least_saving]
        return chosen if len(chosen) <= max(MOST_HEAVY, len(blocks) // 16) else []

    def _split(self, block: Block) -> list[Block]:
        among = np.bitwise_or.reduce([cell.bits for cell in block.cells])
        parts = [self._block(eyes, among) for eyes in self._halves(block.eyes, block.side)]
        gain = 1 - sum(part.weight * part.size for part in parts) / max(block.weight * block.size, 1e-9)
        return [replace(part, gain=max(gain * 0.7, LEAST_GAIN)) for part in parts]

    def _halves(self, eyes: Array, longest: float, axes: int = 3) -> list[Array]:
        """Halves some eyes along the longer sides among the first `axes`, at round places."""
        places = self._eyes.places.take(eyes, axis=1)
        lows, highs = places.min(axis=1).tolist(), (places.max(axis=1) + 1).tolist()
        octants = np.zeros(len(eyes), np.int64)
        for axis, side in enumerate(_sides(places)[:axes].tolist()):
            if side > 0.6 * longest:
                octants += (places[axis] >= _round_middle(lows[axis], highs[axis])) << axis
        return [eyes[octants == octant] for octant in distinct(octants)]

    def _block(self, eyes: Array, among: Array) -> Block:
        """Sweeps each room that some eyes are in. `among` has the only targets that they can see, for each view."""
        view, rooms = self._views[-1], np.full(len(eyes), AT_A_DOOR)
        graph_cells = view.graph_cells.take(eyes)
        if len(known := distinct(graph_cells[graph_cells != AT_A_DOOR])):
            numbers = view.sight.graph.rooms(self._grid.points(self._eyes.box_around(eyes)), known)[1]
            rooms = np.where(graph_cells == AT_A_DOOR, AT_A_DOOR, numbers.take(known.searchsorted(graph_cells)))
        standing = np.count_nonzero(self._eyes.is_standing.take(eyes))
        coarseness = AIR_COARSENESS if standing < LEAST_STOREY * len(eyes) / 2 and len(eyes) > MANY_EYES else 1
        cells, work = zip(*(self._cell(eyes[rooms == room], among, coarseness) for room in distinct(rooms)))
        return Block(eyes, cells, float(_sides(self._eyes.places.take(eyes, axis=1)).max()),
                     standing + IN_THE_AIR * (len(eyes) - standing), sum(work))

    def _cell(self, eyes: Array, among: Array, coarseness: float) -> tuple[ViewCell, int]:
        box, sets, work = self._grid.points(self._eyes.box_around(eyes)), list[Array](), 0
        for view, asked in zip(self._views, self._unpacked(among)):
            if sets and not sets[0][len(asked) - self._doors:].any():
                sets.append(sets[0])
                continue
            graph, graph_cells = view.sight.graph, distinct(view.graph_cells.take(eyes))
            if graph_cells[0] != AT_A_DOOR:
                own = graph.rooms(box, graph_cells)[0]
            else:  # an eye may be on either side of it, so it takes every piece of the open graph's cells
                assert graph.open_cells is not None
                near = graph.cells_in(box + np.array([[-1], [1]]))
                own = near[np.isin(graph.open_cells.take(near), own)]
            swept = view.sight.sweep(box, own, asked & sets[0] if sets else asked, self._enough, coarseness)
            sets.append(swept.seen)
            work += swept.work + SOURCE_WORK + len(self._weights) // 8
        weight = float(np.mean([self._weights[seen].sum() for seen in sets]))
        return ViewCell(eyes, np.packbits(sets, axis=1, bitorder="little"), weight), work

    def _unpacked(self, bits: Array) -> Array:
        return np.unpackbits(bits, axis=1, count=len(self._weights), bitorder="little").view(bool)


def _sides(places: Array) -> Array:
    """Returns how far (3, n) places reach along each axis, in columns. An axis that cannot be halved counts as 0."""
    counts = places.max(axis=1) - places.min(axis=1) + 1
    sides: Array = counts * (counts > 1) * np.array([1, 1, LAYER * HEIGHT_WEIGHT])
    return sides


def _round_middle(low: int, high: int) -> int:
    """Returns the multiple of the highest power of two in the middle half of a range, so that neighbours line up."""
    first, last = low + max((high - low) // 4, 1), high - max((high - low) // 4, 1)
    return next(cut for bits in range(20, -1, -1) if (cut := last >> bits << bits) >= first)
