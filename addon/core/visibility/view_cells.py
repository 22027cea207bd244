"""Cuts the space that eyes can reach into view cells, and finds the potentially visible set of each.

A view cell is a group of spans that share one set. It is not a cell of the portal graph, which is a piece of a tile.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import (
    Array,
    components,
    distinct,
    first_equal_row,
    ranges,
    renumbered,
    rows,
    run_starts,
    spans,
    starts_of,
)
from .beams import sweep
from .eye_space import EyeSpace
from .portals import PortalGraph, overlaps
from .tiers import Tier, tiers_of

# These sizes are in voxels.
COLUMN = 10  # an engine finds the camera's view cell on a grid this fine
BLOCK, SIDE = 160, 40  # the walk is cut into blocks this wide, and those into view cells
BAND = 60  # the height of a block or a view cell

HEIGHT_STEPS = 2  # the lookup rounds heights to this many steps per column width
REACH = 40  # a beam crosses this many tiles of a tier before it goes on in the next
STANDING = 0.65  # an eye above this share of `Viewpoints.eye_range` is jumping
FEW_CELLS = 500  # a walk with less floor than this many cells gets smaller ones
LEAST_FLOOR = 0.35  # a block with floor under a smaller share of its spans is only flown through, and stays whole
SEES_ALL_SHARE = 0.85  # if a block's probe sees this share of all triangles, the block is taken to see all
ANYWHERE = -1


@dataclass(frozen=True, eq=False)
class Viewpoints:
    """The places that an eye can reach, and where they lie in the portal graph."""

    graph: PortalGraph
    space: EyeSpace
    graph_cells: Array  # for each span, a graph cell that it passes through, or ANYWHERE if it may cross a wall
    eye_range: float  # the height from the lowest eye over a floor to the highest

    @property
    def column(self) -> float:
        """The width of the columns on which an engine looks up the camera's view cell."""
        return self.space.side * max(round(COLUMN * self.graph.grid.step / self.space.side), 1)


@dataclass(frozen=True, eq=False)
class ViewCells:
    """The spans of `viewpoints`, cut into pieces that each lie in one view cell. Each array has a row per piece."""

    viewpoints: Viewpoints
    spans: Array  # the span that the piece was cut from
    lows: Array
    highs: Array
    cells: Array  # its view cell
    parents: Array  # the number that its view cell had before the last `only` or `layered`

    @classmethod
    def of(cls, viewpoints: Viewpoints) -> "ViewCells":
        """Starts with all spans in a single view cell."""
        spans = np.arange(len(viewpoints.graph_cells))
        return cls(viewpoints, spans, viewpoints.space.lows, viewpoints.space.highs, 0 * spans, 0 * spans)

    @cached_property
    def space(self) -> EyeSpace:
        whole = self.viewpoints.space
        return EyeSpace(whole.side, rows(whole.columns, self.spans), self.lows, self.highs)

    @property
    def grounded(self) -> Array:
        """A mask of the pieces that hold standing eyes, and not only eyes that jump or fall."""
        lowest = self.viewpoints.space.lows.take(self.spans)
        return np.asarray(self.lows <= lowest + STANDING * self.viewpoints.eye_range)

    def only(self, cells: Array) -> "ViewCells":
        """Keeps the view cells that the mask `cells` marks, and numbers them from 0."""
        own = cells.take(self.cells)
        return ViewCells(self.viewpoints, self.spans[own], self.lows[own], self.highs[own], renumbered(self.cells[own]),
                         self.cells[own])

    def __add__(self, other: "ViewCells") -> "ViewCells":
        return ViewCells(self.viewpoints, np.append(self.spans, other.spans), np.append(self.lows, other.lows),
                         np.append(self.highs, other.highs),
                         np.append(self.cells, other.cells + self.cells.max(initial=-1) + 1),
                         np.append(self.parents, other.parents))

    def cut(self, side: int) -> "ViewCells":
        """Cuts the view cells along a grid that is `side` voxels wide, and then into connected parts."""
        return replace(self, cells=self._rooms(self.viewpoints.column * side / COLUMN))

    def layered(self) -> "ViewCells":
        """Cuts the view cells into bands of height.

        One band ends at the highest eye over the cell's median floor, since eyes above that see much more.
        """
        column, cells = self.viewpoints.column, self.cells
        order, starts = np.lexsort((self.lows, cells)), starts_of(np.bincount(cells))
        usual = self.lows[order[starts[:-1] + np.diff(starts) // 2]]
        base = np.ceil((usual + self.viewpoints.eye_range) * HEIGHT_STEPS / column) * column / HEIGHT_STEPS
        band = column * BAND / COLUMN
        tops = np.ceil(self.space.boxes_around(cells)[:, 1, 2] * HEIGHT_STEPS / column) * column / HEIGHT_STEPS
        base = np.where(tops <= base + self.viewpoints.eye_range / 2, tops, base)  # avoids a thin top band
        first, last = ((ends - base.take(cells)) // band for ends in (self.lows, self.highs - 1e-6))
        counts = np.maximum(last - first, 0).astype(int) + 1
        bands, owners = ranges(first.astype(int), counts), np.arange(len(counts)).repeat(counts)
        floors = base.take(cells.take(owners)) + bands * band
        return ViewCells(self.viewpoints, self.spans.take(owners), np.maximum(self.lows.take(owners), floors),
                         np.minimum(self.highs.take(owners), floors + band),
                         renumbered(first_equal_row(cells.take(owners), bands)), cells.take(owners))

    def _rooms(self, side: float) -> Array:
        """Labels the pieces. Two get the same label if portals connect them within one view cell and grid square."""
        portals, graph_cells = self.viewpoints.graph.portals, self.viewpoints.graph_cells.take(self.spans)
        blocks = first_equal_row(self.cells, self.space.centres // side, graph_cells == ANYWHERE)
        nodes = distinct(keys := _pair_keys(blocks, np.maximum(graph_cells, 0), portals.count))
        links, counts = portals.leaving(nodes % portals.count)
        ends = (nodes - nodes % portals.count).repeat(counts) + portals.targets.take(links)
        found = nodes.searchsorted(ends).clip(max=len(nodes) - 1)
        joins = nodes.take(found) == ends
        rooms = components(len(nodes), np.arange(len(nodes)).repeat(counts)[joins], found[joins])
        return rooms.take(nodes.searchsorted(keys))

    @cached_property
    def boxes(self) -> Array:
        """Each view cell's box in world space, rounded outward to the grid of an engine's lookup."""
        units = self.viewpoints.column / np.array([1, 1, HEIGHT_STEPS])
        low, high = self.space.boxes_around(self.cells).swapaxes(0, 1) / units
        return np.stack([np.floor(low + 1e-6), np.ceil(high - 1e-6)], axis=1) * units

    @cached_property
    def seeds(self) -> Array:
        """Where `sweep` starts, as (2, n): each view cell, with the graph cells in its box that its eyes connect to."""
        graph, graph_cells = self.viewpoints.graph, self.viewpoints.graph_cells.take(self.spans)
        count, loose = len(graph.tiles), distinct(self.cells[graph_cells == ANYWHERE])
        touched = graph.touching(self.boxes[loose])
        seeds = fresh = distinct(_pair_keys(self.cells, graph_cells, count)[graph_cells != ANYWHERE],
                                 _pair_keys(loose[touched.targets], touched.cells, count))
        ways = self.boxes.copy()  # a cut span's graph cell may lie above or below the box, so extend the box to it
        for end, extreme in enumerate((np.minimum, np.maximum)):
            extreme.at(ways[:, end, 2], seeds // count, graph.boxes[seeds % count, 1 - end, 2])
        ways = graph.grid.points(ways)
        while len(fresh):
            links, counts = graph.portals.leaving(fresh % count)
            sources = (fresh // count).repeat(counts)
            ends = sources * count + graph.portals.targets.take(links)
            fresh = np.setdiff1d(distinct(ends[_meet(rows(graph.portals.boxes, links), rows(ways, sources))]), seeds,
                                 assume_unique=True)
            seeds = distinct(seeds, fresh)
        seeds = np.stack(np.divmod(seeds, count))
        return seeds.compress(_meet(rows(self.boxes, seeds[0]), rows(graph.boxes, seeds[1])), axis=1)

    def fill_their_boxes(self) -> Array:
        """Returns a mask of the view cells whose set holds for all open space in their box, apart from its rim."""
        inset = np.minimum(np.diff(self.boxes, axis=1) / 2, np.array([0.25, 0.25, 0.75]) * self.viewpoints.column)
        graph = self.viewpoints.graph
        count, touched = len(graph.tiles), graph.touching(self.boxes + inset * [[1], [-1]])
        is_seed = np.isin(_pair_keys(touched.targets, touched.cells, count), self.seeds[0] * count + self.seeds[1])
        return np.bincount(touched.targets[~is_seed], minlength=len(self.boxes)) == 0

    def find_visible(self, tiers: Sequence[Tier], targets: int, low: float, high: float,
                reached: Sequence[Array] = ()) -> Generator[float, None, Array]:
        """Returns a packed bit for each view cell and each target that it may see. Yields progress, `low` to `high`."""
        bits = np.zeros((self.cells.max(initial=-1) + 1, -(-targets // 8)), np.uint8)
        if len(bits):
            for share in sweep(tiers, REACH, self.viewpoints.graph.grid.points(self.boxes), self.seeds, bits, reached):
                yield low + (high - low) * share
        return bits


def _pair_keys(first: Array, second: Array, count: int) -> Array:
    """Packs two indices into one int64. `second` is below `count`. The cast is for numpy 1 on Windows."""
    keys: Array = first.astype(np.int64) * count + second
    return keys


def _meet(boxes: Array, others: Array) -> Array:
    common = overlaps(boxes, others)
    return np.asarray((common[:, 0] <= common[:, 1]).all(axis=1))


def view_cells(viewpoints: Viewpoints, boxes: Array, owners: Array,
               weights: Array) -> Generator[float, None, tuple[ViewCells, Array]]:
    """Returns the view cells, and for each a row of packed bits for the targets that it may see. Yields progress.

    `owners` gives the target of each of the (n, 2, 3) `boxes`, and `weights` each target's triangle count. One view
    cell of each block is tested first, as a probe. If it sees nearly everything, the block stays whole and is taken to
    see everything, which saves most of the work outdoors.
    """
    contacts = viewpoints.graph.touching(boxes)
    tiers = tiers_of(viewpoints.graph, replace(contacts, targets=owners.take(contacts.targets)).merged(), REACH)
    blocks = ViewCells.of(viewpoints).cut(BLOCK).layered()
    has_floor = np.bincount(blocks.cells, blocks.grounded) >= LEAST_FLOOR * np.bincount(blocks.cells)
    area = len(viewpoints.graph_cells) * viewpoints.space.side**2
    is_small = area < FEW_CELLS * (SIDE * viewpoints.graph.grid.step)**2
    small = blocks.only(has_floor).cut(SIDE // 2 if is_small else SIDE) + blocks.only(~has_floor)
    parents = np.empty(small.cells.max() + 1, np.int64)
    parents[small.cells] = small.parents
    order = np.lexsort((-np.bincount(small.cells, small.grounded), parents))
    is_probe = np.zeros(len(parents), bool)
    is_probe[order[run_starts(parents[order])[:-1]]] = True

    probes = yield from small.only(is_probe).find_visible(tiers, len(weights), 0, 0.15)
    is_open = np.zeros(len(probes), bool)
    is_open[parents[is_probe]] = see_most(probes, weights, 1 if is_small else SEES_ALL_SHARE)
    rest = small.only(~is_probe & ~is_open[parents])
    bits = yield from rest.find_visible(tiers, len(weights), 0.15, 1)
    return rest + small.only(is_probe & ~is_open[parents]) + blocks.only(is_open), np.vstack([
        bits, probes[~is_open[parents[is_probe]]], np.full((is_open.sum(), bits.shape[1]), 255, np.uint8)])


def see_most(bits: Array, weights: Array, share: float) -> Array:
    """Returns a mask of the sets whose targets make up at least `share` of the total weight."""
    seen = [np.unpackbits(bits[some], axis=1, count=len(weights), bitorder="little") @ weights
            for some in spans(len(bits), 256)]
    return np.asarray(np.concatenate(seen) >= share * weights.sum())


def seen_at_all(viewpoints: Viewpoints, targets: Array) -> Generator[float, None, Array]:
    """Returns a mask of the boxes `targets` that any eye may see. It is fast enough for a box per triangle."""
    graph = viewpoints.graph
    tiers = tiers_of(graph, graph.touching(targets[:0]), REACH)
    reached = [np.zeros(len(tier.tiles), bool) for tier in tiers]
    yield from ViewCells.of(viewpoints).cut(BLOCK // 2).layered().find_visible(tiers, 0, 0, 1, reached)
    for tier, own, above in reversed(list(zip(tiers, reached, reached[1:]))):
        own |= above.take(tier.owners)
    seen, contacts = ~graph.grid.holds(targets), graph.touching(targets)
    seen[contacts.targets[reached[0].take(contacts.cells)]] = True
    return seen
