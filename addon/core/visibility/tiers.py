"""Builds ever coarser versions of the portal graph, so that looking far costs little more than looking near."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, components, distinct, ranges
from .portals import Links, PortalGraph


@dataclass(frozen=True, eq=False)
class Tier:
    """One version of the graph. Its tiles are twice as wide as those of the tier before it."""

    tiles: Array
    portals: Links
    contacts: Links  # from each cell to the targets that it overlaps
    owners: Array  # for each cell, the cell of the next tier that contains it
    parents: Links | None  # to its owner, and to that tile's other cells that it sees through one-sided faces


def tiers_of(graph: PortalGraph, contacts: Links, reach: int) -> list[Tier]:
    """Returns the graph itself and then coarser tiers, until `reach` tiles span the whole grid."""
    tiers, tiles, portals = [], graph.tiles, graph.portals
    while tiles.max(axis=0).sum() > reach:
        halves = tiles >> 1
        numbers = np.ravel_multi_index(tuple(halves.T), halves.max(axis=0) + 1)
        is_inner = numbers.take(portals.cells) == numbers.take(portals.targets)
        a, b = portals.cells[is_inner].astype(np.int64), portals.targets[is_inner].astype(np.int64)
        pairs = np.sort(np.minimum(a, b) << 32 | np.maximum(a, b))
        mutual = pairs[1:][pairs[1:] == pairs[:-1]]
        own = components(len(tiles), mutual >> 32, mutual & 0xFFFFFFFF).astype(np.int32)
        count = int(own.max()) + 1
        onward = _closure(count, own.take(a), own.take(b))
        chosen, counts = onward.leaving(own)
        parents = Links(len(tiles), np.arange(len(tiles)).repeat(counts), onward.targets.take(chosen), chosen[:0])
        tiers.append(Tier(tiles, portals, contacts, own, parents))

        outer = portals.only(np.flatnonzero(~is_inner))
        chosen, counts = parents.leaving(outer.targets)
        portals = Links(count, own.take(outer.cells).repeat(counts), parents.targets.take(chosen),
                        outer.boxes.repeat(counts, axis=0)).merged()
        contacts = Links(count, own.take(contacts.cells), contacts.targets, contacts.boxes).merged()
        tiles = np.empty((count, 3), tiles.dtype)
        tiles[own] = halves
    return [*tiers, Tier(tiles, portals, contacts, np.arange(len(tiles)), None)]


def _closure(count: int, a: Array, b: Array) -> Links:
    """Returns the transitive closure of the edges from `a` to `b`, with a link from each cell to itself."""
    steps = distinct((a.astype(np.int64) << 32 | b)[a != b])
    known, fresh = steps, steps
    while len(fresh):
        firsts, lasts = (steps.searchsorted((fresh & 0xFFFFFFFF) + end << 32) for end in (0, 1))
        further = (fresh >> 32 << 32).repeat(lasts - firsts) | steps.take(ranges(firsts, lasts - firsts)) & 0xFFFFFFFF
        fresh = np.setdiff1d(distinct(further), known, assume_unique=True)
        known = np.append(known, fresh)
    pairs = distinct(known, np.arange(count) * (1 << 32 | 1))
    return Links(count, pairs >> 32, (pairs & 0xFFFFFFFF).astype(np.int32), pairs[:0])
