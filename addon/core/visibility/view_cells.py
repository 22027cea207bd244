"""Cuts the space of the eyes into view cells, and finds what each may see."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, components, distinct, first_equal_row, ranges, rows, run_starts
from .beams import sweep
from .eye_space import EyeSpace
from .portals import PortalGraph, overlaps
from .tiers import tiers_of

# In voxels.
COLUMN = 10  # an engine finds the camera's view cell on a grid this fine
SIDE, HEADROOM, BAND = 80, 5, 60
RISERS = 4  # heights are rounded to this fraction of a column

REACH = 32  # tiles of each tier that a beam crosses, before it goes on in the next
CHEAP = 20_000  # beams: a view cell that takes fewer, as one indoors does, is cut in four
ANYWHERE = -1


@dataclass(frozen=True, eq=False)
class Outlook:
    """The eyes of a level, in its portal graph."""

    graph: PortalGraph
    space: EyeSpace
    homes: Array  # for each span: a cell that it passes through, or ANYWHERE if it may reach through a wall

    @property
    def column(self) -> float:
        return self.space.side * max(round(COLUMN * self.graph.grid.step / self.space.side), 1)

    def only(self, chosen: Array) -> "Outlook":
        return Outlook(self.graph, self.space.only(chosen), self.homes[chosen])


@dataclass(frozen=True, eq=False)
class ViewCells:
    outlook: Outlook  # with its spans cut between the cells
    cells: Array  # of each span

    @classmethod
    def cut(cls, outlook: Outlook, wholes: Array, side: int) -> "ViewCells":
        """The connected pieces of blocks with this side. Eyes on top of things see more, so they are set apart."""
        space, step, riser = outlook.space, outlook.graph.grid.step, outlook.column / RISERS
        rooms = _rooms(outlook, wholes, outlook.column * side / COLUMN)
        order, starts = np.lexsort((space.highs, rooms)), run_starts(np.sort(rooms))
        usual = space.highs[order[starts[:-1] + np.diff(starts) // 4]]
        base, band = np.ceil((usual + HEADROOM * step) / riser).take(rooms) * riser, BAND * outlook.column / COLUMN
        first, last = (np.floor((ends - base) / band).astype(np.int64) for ends in (space.lows, space.highs - 1e-6))
        counts = np.maximum(last - first, 0) + 1
        bands, owners = ranges(first, counts), np.arange(len(counts)).repeat(counts)
        outlook, floors = outlook.only(owners), base.take(owners) + bands * band
        space = replace(outlook.space, lows=np.maximum(outlook.space.lows, floors),
                        highs=np.minimum(outlook.space.highs, floors + band))
        return cls(replace(outlook, space=space), _numbered(first_equal_row(rooms.take(owners), bands)))

    def boxes(self) -> Array:
        """In the world, rounded outward as an engine's lookup is."""
        units = self.outlook.column / np.array([1, 1, RISERS])
        low, high = self.outlook.space.boxes_around(self.cells).swapaxes(0, 1) / units
        return np.stack([np.floor(low + 1e-6), np.ceil(high - 1e-6)], axis=1) * units

    def sources(self) -> tuple[Array, Array]:
        """The boxes in the grid, and the seeds for `sweep`: the cells in each box that are connected to its eyes."""
        graph, homes, around = self.outlook.graph, self.outlook.homes, self.boxes()
        count, boxes, loose = len(graph.tiles), graph.grid.points(around), distinct(self.cells[homes == ANYWHERE])
        touched = graph.touching(around[loose])
        seeds = fresh = distinct((self.cells * count + homes)[homes != ANYWHERE],
                                 loose[touched.targets] * count + touched.cells)
        ways = boxes.copy()  # a home may lie above or below, where the span was cut
        for end, extreme in enumerate((np.minimum, np.maximum)):
            extreme.at(ways[:, end, 2], seeds // count, graph.boxes[seeds % count, 1 - end, 2])
        while len(fresh):
            links, counts = graph.portals.leaving(fresh % count)
            sources = (fresh // count).repeat(counts)
            ends = sources * count + graph.portals.targets.take(links)
            fresh = np.setdiff1d(distinct(ends[_meet(rows(graph.portals.boxes, links), rows(ways, sources))]), seeds,
                                 assume_unique=True)
            seeds = distinct(seeds, fresh)
        seeds = np.stack(np.divmod(seeds, count))
        return boxes, seeds.compress(_meet(rows(boxes, seeds[0]), rows(graph.boxes, seeds[1])), axis=1)


def _meet(boxes: Array, others: Array) -> Array:
    common = overlaps(boxes, others)
    return np.asarray((common[:, 0] <= common[:, 1]).all(axis=1))


def _numbered(labels: Array) -> Array:
    numbers: Array = ((np.bincount(labels) > 0).cumsum() - 1).take(labels)
    return numbers


def _rooms(outlook: Outlook, wholes: Array, side: float) -> Array:
    """A number for each span, equal for those of one block that portals join."""
    portals, homes, count = outlook.graph.portals, outlook.homes, len(outlook.graph.tiles)
    blocks = first_equal_row(wholes, outlook.space.centres // side, homes == ANYWHERE).astype(np.int64)
    nodes = distinct(keys := blocks * count + np.maximum(homes, 0))
    links, counts = portals.leaving(nodes % count)
    ends = (nodes - nodes % count).repeat(counts) + portals.targets.take(links)
    found = nodes.searchsorted(ends).clip(max=len(nodes) - 1)
    joins = nodes.take(found) == ends
    rooms = components(len(nodes), np.arange(len(nodes)).repeat(counts)[joins], found[joins])
    return rooms.take(nodes.searchsorted(keys))


def view_cells(outlook: Outlook, targets: Array) -> Generator[float, None, tuple[ViewCells, Array]]:
    """Also returns, for each, a bit for each of these (n, 2, 3) boxes that it may see."""
    tiers = tiers_of(outlook.graph, outlook.graph.touching(targets), REACH)
    large = ViewCells.cut(outlook, np.zeros(len(outlook.homes), int), SIDE)
    boxes, seeds = large.sources()
    bits, work = np.zeros((len(boxes), -(-len(targets) // 8)), np.uint8), np.zeros(len(boxes), int)
    for share in sweep(tiers, REACH, boxes, seeds, bits, work):
        yield 0.7 * share
    if not (is_cut := (work < CHEAP).take(large.cells)).any():
        return large, bits
    small = ViewCells.cut(large.outlook.only(is_cut), large.cells[is_cut], SIDE // 2)
    boxes, seeds = small.sources()
    bits = np.vstack([np.zeros((len(boxes), bits.shape[1]), np.uint8), bits[work >= CHEAP]])
    for share in sweep(tiers, REACH, boxes, seeds, bits, np.zeros(len(boxes), int)):
        yield 0.7 + 0.3 * share
    rest = large.outlook.only(~is_cut)
    both = Outlook(outlook.graph, small.outlook.space + rest.space, np.append(small.outlook.homes, rest.homes))
    return ViewCells(both, np.append(small.cells, len(boxes) + _numbered(large.cells[~is_cut]))), bits


def seen_at_all(outlook: Outlook, targets: Array) -> Generator[float, None, Array]:
    """Whether any eye may see each of these boxes, which can be as many as a level has triangles."""
    graph = outlook.graph
    tiers = tiers_of(graph, graph.touching(targets[:0]), REACH)
    boxes, seeds = ViewCells.cut(outlook, np.zeros(len(outlook.homes), int), SIDE).sources()
    reached = [np.zeros(len(tier.tiles), bool) for tier in tiers]
    yield from sweep(tiers, REACH, boxes, seeds, np.zeros((len(boxes), 0), np.uint8),
                     np.zeros(len(boxes), int), reached)
    for tier, own, above in reversed(list(zip(tiers, reached, reached[1:]))):
        own |= above.take(tier.owners)
    seen, contacts = ~graph.grid.holds(targets), graph.touching(targets)
    seen[contacts.targets[reached[0].take(contacts.cells)]] = True
    return seen
