"""Finds what may be seen from a box, by following all its lines of sight through the portal graph.

The box is called a source. Its directions are cut into 24 sectors, each a quarter of a cube's face, and a sector into
64 by 64 pixels. A cell's beam holds the directions in which sight can arrive there: a bit for each pixel, and the
exact range of their slopes. A portal passes on those that lead from some point of the source to some point of the
portal. Beams that enter one cell are joined, so the work grows with the cells in sight, and not with the paths there.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..compiled import compiled
from .contacts import Contacts
from .portals import PortalGraph
from .tiers import tiers_of

PIXELS = 64
ANY_SLOPE = 1e18
MOST_ROWS = 1 << 22  # of all the beams of a sector. A source that needs more is taken to see everything
EACH_LEVEL = 0x49249249249249  # the bits of X in a leaf's code
SOURCE_SHARE, DISTANCE_SHARE = 0.8, 0.08  # a beam takes the tier whose tiles are at most these shares wide
CELL_WORK = 6  # a visit to a cell takes about as long as this many tests of a portal


class Swept(NamedTuple):
    seen: Array  # a mask of the targets
    work: int  # in tests of a portal. Unlike seconds, this is the same in every run


class Sight:
    """Sweeps one graph for one set of targets, on any number of threads."""

    def __init__(self, graph: PortalGraph, contacts: Contacts, weights: Array) -> None:
        self.graph, self.weights, self._tiers = graph, weights.astype(float), tiers_of(graph, contacts)
        self._spare: list[tuple[Array, ...]] = []

    def sweep(self, box: Array, cells: Array, asked: Array, enough: float = np.inf, coarseness: float = 1,
              known: int = 0) -> Swept:
        """Finds which of the `asked` targets may be seen from the part of a (2, 3) box of the grid within `cells`.

        Once those that are seen weigh `enough`, it stops and takes all of them to be seen. A `coarseness` under 1 gives
        a tighter set, for more work. What is seen through the first `known` cells is left out, since the caller has it
        from an earlier sweep that was at least as coarse.
        """
        count = len(self._tiers.codes)
        try:
            scratch = self._spare.pop()
        except IndexError:  # every thread needs tables of its own
            scratch = (np.full(count, -1, np.int32), np.empty((count, 5), np.int32), np.empty((count, 6)),
                       np.empty(MOST_ROWS, np.int64), np.empty((count + 1, 2), np.int64))
        pending = asked.copy()
        work, is_whole = _sweep(box.ravel().astype(float), cells.astype(np.int64), known, pending, self.weights,
                                float(enough), coarseness * SOURCE_SHARE * np.ptp(box, axis=0).max(),
                                min(coarseness, 1 if known else np.inf) * DISTANCE_SHARE, *self._tiers, *scratch)
        self._spare.append(scratch)
        return Swept(asked & ~pending if is_whole else asked, work)


CELL, FIRST_ROW, LAST_ROW, ROW_ZERO, IS_QUEUED = range(5)  # the columns of a beam
Axis = tuple[int, int, float, float, float]
Offsets = tuple[float, float, float, float]
Window = tuple[float, float, float, float, float, float]


@compiled
def _mirrored(source: Array, axis: int, octant: int) -> Axis:
    """Returns the columns of a box's near and far side along an axis, their sign, and the source's two sides."""
    if octant >> axis & 1:
        return axis + 3, axis, -1.0, -source[axis + 3], -source[axis]
    return axis, axis + 3, 1.0, source[axis], source[axis + 3]


@compiled
def _offsets(boxes: Array, at: int, grown: float, axis: Axis) -> Offsets:
    """Returns how far a box's near and far side lie from the source's near side, and then from its far side."""
    near, far = axis[2] * boxes[at, axis[0]] - grown, axis[2] * boxes[at, axis[1]] + grown
    return near - axis[3], far - axis[3], near - axis[4], far - axis[4]


@compiled
def _between(run: Offsets, rise: Offsets, least: float, most: float) -> tuple[float, float]:
    """Narrows the slopes of one axis over another to a box. If no line meets it, the least exceeds the most.

    The steepest and the flattest line start at opposite corners of the source, and all others lie between those two.
    """
    if rise[1] < 0 or rise[0] > most * max(run[3], 1e-3) or (least > 0 and rise[3] < least * run[0]):
        return ANY_SLOPE, 0.0
    return max(least, rise[2] / max(run[1], 1e-6)), min(most, rise[1] / run[2] if run[2] > 0 else ANY_SLOPE)


@compiled
def _window(boxes: Array, at: int, grown: float, a: Axis, u: Axis, v: Axis, within: Window) -> Window:
    """Narrows a beam's slopes to a box: the least and the greatest of U over A, of V over A, and of V over U."""
    ahead, across, up = _offsets(boxes, at, grown, a), _offsets(boxes, at, grown, u), _offsets(boxes, at, grown, v)
    left, right = _between(ahead, across, within[0], within[1])
    bottom, top = _between(ahead, up, within[2], within[3])
    least, most = _between(across, up, within[4], within[5])
    if ahead[1] < 0 or left > min(right, 1.0) or bottom > min(top, 1.0) or least > most:
        left = ANY_SLOPE
    return left, right, bottom, top, least, most


@compiled
def _pixel(slope: float) -> int:
    return int(min(max(slope * PIXELS, 0.0), PIXELS - 1.0))


@compiled
def _push(heap: Array, count: int, key: int, value: int) -> None:
    while count and heap[(count - 1) >> 1, 0] > key:
        parent = (count - 1) >> 1
        heap[count, 0], heap[count, 1], count = heap[parent, 0], heap[parent, 1], parent
    heap[count, 0], heap[count, 1] = key, value


@compiled
def _pop(heap: Array, left: int) -> int:
    least, key, at = heap[0, 1], heap[left, 0], 0
    while 2 * at + 1 < left:
        child = 2 * at + 1
        child += child + 1 < left and heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= key:
            break
        heap[at, 0], heap[at, 1], at = heap[child, 0], heap[child, 1], child
    heap[at, 0], heap[at, 1] = key, heap[left, 1]
    return int(least)


@compiled
def _sweep(source: Array, seeds: Array, known: int, pending: Array, weights: Array, enough: float, coarsest: float,
           per_distance: float, parents: Array, widths: Array, codes: Array, boxes: Array, portal_starts: Array,
           portal_cells: Array, portal_boxes: Array, contact_starts: Array, targets: Array, contacts: Array,
           slots: Array, beams: Array, windows: Array, masks: Array, heap: Array) -> tuple[int, bool]:
    """Clears each target in `pending` that may be seen. Returns the work, and whether it went on to the end.

    Mirrored for an octant, the order of the leaves' codes is from front to back. So a cell is mostly visited once.
    """
    work, weight, whole = 0, 0.0, (0.0, ANY_SLOPE, 0.0, ANY_SLOPE, 0.0, ANY_SLOPE)
    for sector in range(24):
        octant, axis = sector // 3, sector % 3
        a, u = _mirrored(source, axis, octant), _mirrored(source, 1 if axis == 0 else 0, octant)
        v, mirror = _mirrored(source, 1 if axis == 2 else 2, octant), EACH_LEVEL * octant
        count = queued = used = 0
        for seed, cell in enumerate(seeds):
            while widths[cell] <= coarsest:
                cell = parents[cell]
            if slots[cell] >= 0:
                continue
            if used + PIXELS > len(masks):
                weight = np.inf
                break
            slots[cell], beams[count, CELL], beams[count, IS_QUEUED] = count, cell, 1
            beams[count, FIRST_ROW], beams[count, LAST_ROW], beams[count, ROW_ZERO] = 0, PIXELS - 1, used
            for side in range(6):
                windows[count, side] = whole[side]
            for row in range(PIXELS):
                masks[used + row] = -1
            if seed >= known:
                _push(heap, queued, codes[cell] ^ mirror, count)
            count, queued, used = count + 1, queued + (seed >= known), used + PIXELS
        while queued and weight < enough:
            queued -= 1
            beam = _pop(heap, queued)
            cell, zero, beams[beam, IS_QUEUED] = beams[beam, CELL], beams[beam, ROW_ZERO], 0
            own = (windows[beam, 0], windows[beam, 1], windows[beam, 2], windows[beam, 3], windows[beam, 4],
                   windows[beam, 5])
            first_row, last_row = beams[beam, FIRST_ROW], beams[beam, LAST_ROW]
            work += CELL_WORK + (contact_starts[cell + 1] - contact_starts[cell]) // 4

            for contact in range(contact_starts[cell], contact_starts[cell + 1]):
                if not pending[targets[contact]]:
                    continue
                ahead, bits = 0.5 - contacts[contact, 12], 0
                for each in range(3):  # how far the source may reach in front of the faces
                    low, high = source[each] - boxes[cell, each], source[3 + each] - boxes[cell, each]
                    least, most = contacts[contact, 6 + each], contacts[contact, 9 + each]
                    ahead += max(low * least, low * most, high * least, high * most)
                if ahead < 0:
                    continue
                left, right, bottom, top, _, _ = _window(contacts, contact, 0.0, a, u, v, own)
                if left > 1:
                    continue
                for row in range(max(_pixel(bottom), first_row), min(_pixel(top), last_row) + 1):
                    bits |= masks[zero + row]
                if bits & (2 << _pixel(right)) - (1 << _pixel(left)):
                    pending[targets[contact]] = False
                    weight += weights[targets[contact]]

            for each in range(4):  # the three sides that lie ahead, then the backs of faces
                way = cell * 7 + (6 if each == 3 else each if octant >> each & 1 else each + 3)
                for portal in range(portal_starts[way], portal_starts[way + 1]):
                    work += 1
                    window = _window(portal_boxes, portal, 0.0, a, u, v, own)
                    left, right, bottom, top, _, _ = window
                    if left > 1:
                        continue
                    columns = (2 << _pixel(right)) - (1 << _pixel(left))
                    first, last = max(_pixel(bottom), first_row), min(_pixel(top), last_row)
                    while first <= last and not masks[zero + first] & columns:
                        first += 1
                    if first > last:
                        continue
                    beyond = portal_cells[portal]
                    while widths[beyond] <= coarsest or widths[beyond] <= per_distance * (
                            a[2] * boxes[parents[beyond], a[0]] - a[4]):
                        beyond = parents[beyond]
                    if slots[beyond] < 0:
                        if used + PIXELS > len(masks):
                            weight = np.inf
                            break
                        around = _window(boxes, beyond, 3.0, a, u, v, whole)
                        lowest, highest = _pixel(around[2]), _pixel(around[3])
                        slots[beyond], beams[count, CELL], beams[count, IS_QUEUED] = count, beyond, 0
                        beams[count, FIRST_ROW], beams[count, LAST_ROW] = lowest, highest
                        beams[count, ROW_ZERO] = used - lowest
                        for side in range(6):
                            windows[count, side] = window[side]
                        for _row in range(lowest, highest + 1):
                            masks[used], used = 0, used + 1
                        count += 1
                    other, added = slots[beyond], 0
                    for row in range(max(first, beams[other, FIRST_ROW]), min(last, beams[other, LAST_ROW]) + 1):
                        at, bits = beams[other, ROW_ZERO] + row, masks[zero + row] & columns
                        added |= bits & ~masks[at]
                        masks[at] |= bits
                    for side in range(0, 6, 2):
                        if window[side] < windows[other, side] or window[side + 1] > windows[other, side + 1]:
                            windows[other, side] = min(window[side], windows[other, side])
                            windows[other, side + 1], added = max(window[side + 1], windows[other, side + 1]), 1
                    if added and not beams[other, IS_QUEUED]:
                        beams[other, IS_QUEUED] = 1
                        _push(heap, queued, codes[beyond] ^ mirror, other)
                        queued += 1
        for beam in range(count):
            slots[beams[beam, CELL]] = -1
        if weight >= enough:
            return work, False
    return work, True
