"""Cuts the space of the eyes into view cells, and finds what each may see.

A cell is split only where its parts see clearly less than it does. So open country gets a few large cells.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, components, distinct, first_equal_row, joined, rows, run_starts, spans, stable_order
from .beams import sweep
from .eye_space import EyeSpace
from .portals import PortalGraph, overlaps
from .tiers import Tier, tiers_of

SIDES = (160, 80, 40)  # of view cells, in voxels
REACH = 24  # tiles of each tier that a beam crosses, before it goes on in the next
WORTH_TRYING, WORTH_SPLITTING = 0.9, 0.85  # shares of all triangles, and of those that the whole cell sees
ANYWHERE = -1


@dataclass(frozen=True, eq=False)
class Outlook:
    """The eyes of a level, in its portal graph."""

    graph: PortalGraph
    space: EyeSpace
    homes: Array  # for each span: the cell at its middle, or ANYWHERE if it may reach through a wall

    @cached_property
    def boxes(self) -> Array:
        """Of the spans, in the world."""
        space = self.space
        return np.stack([np.column_stack([(space.columns + end) * space.side, heights])
                         for end, heights in enumerate((space.lows, space.highs))], axis=1)

    def split(self, members: Array, wholes: Array, side: int) -> Array:
        """For some spans, each in one of `wholes`, their view cells: the connected pieces of blocks with this side."""
        metres, homes, cells = side * self.graph.grid.step, self.homes[members].astype(np.int64), len(self.graph.tiles)
        lows, lowest = self.space.lows[members], np.full(wholes.max() + 1, np.inf)
        np.minimum.at(lowest, wholes, lows)
        blocks = first_equal_row(wholes, self.space.centres[members] // metres, (lows - lowest[wholes]) // metres,
                                 homes == ANYWHERE).astype(np.int64)
        nodes = distinct(keys := blocks * cells + np.maximum(homes, 0))
        links, counts = self.graph.portals.leaving(nodes % cells)
        ends = (nodes - nodes % cells).repeat(counts) + self.graph.portals.targets.take(links)
        places = nodes.searchsorted(ends).clip(max=len(nodes) - 1)
        joins = nodes.take(places) == ends
        pieces = components(len(nodes), np.arange(len(nodes)).repeat(counts)[joins], places[joins])
        return pieces.take(nodes.searchsorted(keys))

    def sources(self, members: Array, cells: Array) -> tuple[Array, Array]:
        """The boxes of view cells in the grid, and the seeds for `sweep`: all that is connected to their eyes there."""
        graph, count, homes = self.graph, len(self.graph.tiles), self.homes[members]
        order = stable_order(cells)
        around = joined(rows(self.boxes, members.take(order)), run_starts(cells.take(order)))
        boxes, loose = graph.grid.points(around), distinct(cells[homes == ANYWHERE])
        touched = graph.touching(around[loose])
        seeds = fresh = distinct((cells.astype(np.int64) * count + homes)[homes != ANYWHERE],
                                 loose[touched.targets].astype(np.int64) * count + touched.cells)
        while len(fresh):
            links, counts = graph.portals.leaving(fresh % count)
            sources = (fresh // count).repeat(counts)
            common = overlaps(rows(graph.portals.boxes, links), rows(boxes, sources))
            ends = (sources * count + graph.portals.targets.take(links))[(common[:, 0] <= common[:, 1]).all(axis=1)]
            fresh = np.setdiff1d(distinct(ends), seeds, assume_unique=True)
            seeds = distinct(seeds, fresh)
        return boxes, np.stack(np.divmod(seeds, count))


def view_cells(outlook: Outlook, targets: Array, weights: Array) -> Generator[float, None, tuple[Array, Array]]:
    """The view cell of each span, and for each a bit for each of these boxes. `weights` are their triangles."""
    tiers = tiers_of(outlook.graph, outlook.graph.touching(targets), REACH)
    members = np.arange(len(outlook.homes))
    cells = outlook.split(members, np.zeros_like(members), SIDES[0])
    bits = yield from _sets(outlook, tiers, members, cells, len(targets), 0)
    final, done = np.empty_like(members), list[Array]()

    def finish(stays: Array) -> None:
        own = stays.take(cells)
        final[members[own]] = (stays.cumsum() - 1 + sum(map(len, done))).take(cells[own])
        done.append(bits[stays])

    goes_on = _costs(bits, weights) < WORTH_TRYING * weights.sum()
    for turn, side in enumerate(SIDES[1:], 1):
        if not goes_on.any():
            break
        going = goes_on.take(cells)
        parts = outlook.split(members[going], cells[going], side)
        wholes = np.empty(parts.max() + 1, np.int64)
        wholes[parts] = cells[going]
        part_bits = (yield from _sets(outlook, tiers, members[going], parts, len(targets), turn)) & bits[wholes]
        bits[goes_on] = 0
        np.bitwise_or.at(bits, wholes, part_bits)  # the parts together see less than was feared of the whole
        drawn = np.bincount(cells[going], _costs(part_bits, weights).take(parts), len(bits))
        splits = goes_on & (drawn < WORTH_SPLITTING * np.bincount(cells) * _costs(bits, weights))
        finish(~splits)
        kept = splits.take(wholes)
        members, cells = members[going][kept[parts]], (kept.cumsum() - 1).take(parts[kept[parts]])
        bits, goes_on = part_bits[kept], np.ones(kept.sum(), bool)
    finish(np.ones(len(bits), bool))
    return final, np.concatenate(done)


def _sets(outlook: Outlook, tiers: Sequence[Tier], members: Array, cells: Array, targets: int,
          turn: int) -> Generator[float, None, Array]:
    boxes, seeds = outlook.sources(members, cells)
    bits = np.zeros((len(boxes), -(-targets // 8)), np.uint8)
    for share in sweep(tiers, REACH, boxes, seeds, bits):
        yield (2**turn - 1 + share * 2**turn) / (2**len(SIDES) - 1)
    return bits


def _costs(bits: Array, weights: Array) -> Array:
    return np.concatenate([np.unpackbits(bits[some], axis=1, count=len(weights), bitorder="little") @ weights
                           for some in spans(len(bits), 256)])


def seen_at_all(outlook: Outlook, targets: Array) -> Generator[float, None, Array]:
    """Whether any eye may see each of these boxes, which can be as many as a level has triangles."""
    graph, members = outlook.graph, np.arange(len(outlook.homes))
    tiers = tiers_of(graph, graph.touching(targets[:0]), REACH)
    boxes, seeds = outlook.sources(members, outlook.split(members, np.zeros_like(members), SIDES[1]))
    reached = [np.zeros(len(tier.tiles), bool) for tier in tiers]
    yield from sweep(tiers, REACH, boxes, seeds, np.zeros((len(boxes), 0), np.uint8), reached)
    for tier, own, above in reversed(list(zip(tiers, reached, reached[1:]))):
        own |= above.take(tier.owners)
    seen, contacts = ~graph.grid.holds(targets), graph.touching(targets)
    seen[contacts.targets[reached[0].take(contacts.cells)]] = True
    return seen
