"""Adds ever coarser copies of a portal graph, so that looking far, or from a large box, takes few steps.

A tier's tiles are twice as wide as those of the tier before. Cells that open into each other within one are joined.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, components, rows, run_numbers, run_starts, stable_order, starts_of
from .contacts import Contacts
from .portals import WAYS, PortalGraph

TIERS = 4


class Tiers(NamedTuple):
    """The cells of all tiers, the graph's own first, with their portals and contacts. No portal leaves its tier."""

    parents: Array  # the cell of the next tier that holds each
    widths: Array  # of that tier's tiles, in voxels, or infinity if there is none
    codes: Array
    boxes: Array
    portal_starts: Array
    portal_cells: Array
    portal_boxes: Array
    contact_starts: Array
    contact_targets: Array
    contact_bounds: Array


def tiers_of(graph: PortalGraph, contacts: Contacts) -> Tiers:
    codes, boxes, first, tiers = graph.codes, graph.boxes, 0, []
    ways, cells, portal_boxes = run_numbers(graph.portal_starts), graph.portal_cells, graph.portal_boxes
    for tier in range(1, TIERS + 1):
        count, leaving = len(codes), ways // WAYS
        is_inner = (codes.take(leaving) ^ codes.take(cells)) >> 3 * tier == 0
        joining = is_inner & (ways % WAYS < 3)
        parents = components(count, leaving[joining], cells[joining])
        above, width = (parents + first + count, graph.tree.tile << tier) if tier < TIERS else (0 * parents, np.inf)
        tiers.append(Tiers(above.astype(np.int32), np.full(count, width, np.float32), codes, boxes,
                           np.bincount(ways, minlength=count * WAYS).astype(np.int32), (cells + first).astype(np.int32),
                           portal_boxes, np.diff(contacts.starts), contacts.targets, contacts.bounds))
        if tier == TIERS:
            break
        firsts, parent_boxes = _merged(parents, boxes)
        contacts = _merged_contacts(contacts, parents, boxes[:, :3] - rows(parent_boxes, parents)[:, :3])
        kept = np.flatnonzero((parents.take(leaving) != parents.take(cells)) & (~is_inner | (ways % WAYS == WAYS - 1)))
        ways, cells = (parents.take(leaving) * WAYS + ways % WAYS).take(kept), parents.take(cells.take(kept))
        own, portal_boxes = _merged(ways * len(firsts) + cells, rows(portal_boxes, kept))
        ways, cells, codes, boxes = ways.take(own), cells.take(own), codes.take(firsts), parent_boxes
        first += count
    whole = Tiers(*map(np.concatenate, zip(*tiers)))  # so far with counts in place of starts
    return whole._replace(portal_starts=starts_of(whole.portal_starts).astype(np.int32),
                          contact_starts=starts_of(whole.contact_starts))


def _merged_contacts(contacts: Contacts, parents: Array, shifts: Array) -> Contacts:
    """`shifts` is how far each cell's low corner lies from its parent's, from which the planes' offsets now count."""
    cells, bounds = run_numbers(contacts.starts), contacts.bounds.copy()
    bounds[:, 12] += np.einsum("ij,ij->i", bounds[:, 6:9], rows(shifts, cells))
    keys = (parents.take(cells) * (int(contacts.targets.max(initial=0)) + 1) + contacts.targets) * 8 + contacts.groups
    own, bounds = _merged(keys, bounds)
    return Contacts(starts_of(np.bincount(parents.take(cells.take(own)), minlength=parents.max() + 1)),
                    contacts.targets.take(own), contacts.groups.take(own), bounds)


def _merged(keys: Array, table: Array) -> tuple[Array, Array]:
    """Returns for each key, in order, one of its rows and the box around them all. Lows and highs come in threes."""
    order = stable_order(keys)
    starts = run_starts(keys.take(order))[:-1]
    merged = np.empty((len(starts), table.shape[1]), table.dtype)
    for column in range(table.shape[1] if len(keys) else 0):
        extreme = np.maximum if column // 3 & 1 else np.minimum
        merged[:, column] = extreme.reduceat(table[:, column].take(order), starts)
    return order.take(starts), merged
