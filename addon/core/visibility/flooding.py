"""Finds how far one can see from anywhere in a box, by flooding a lattice one slice at a time.

In each slice the flood spreads sideways as fast as any line from the box can, and it never takes a step that crosses
an occluder. So it covers every line of sight that clears the occluders by a node, while walls that touch or overlap
hold it like one. The idea of sweeping occlusion from plane to plane is from Durand and others, "Conservative
Visibility Preprocessing using Extended Projections", 2000.

A slice is a (size / WORD, size) array of words: one bit for each node, a word for WORD columns of a row.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, run_starts, scattered
from .crossings import crossings
from .lattice import WORD, Lattice

FRACTION_BITS = 20
BAND = 8  # this many columns or rows share one speed
SPEED_MARGIN = 1.1  # the flood spreads this much faster than needed, since it can only move in whole steps
ONE, LAST_BIT = np.uint64(1), np.uint64(WORD - 1)


@dataclass
class Reach:
    """Two (size, size) depth maps by row and column. Depths are in slices."""

    flood: Array  # the farthest that any line of sight gets
    straight: Array  # how far the apex itself sees


class Barrier:
    """The nodes whose step in one direction is blocked, grouped by slice. `nodes` ascend, and come from `_numbers`."""

    def __init__(self, nodes: Array, lattice: Lattice) -> None:
        words, per_slice = nodes // WORD, lattice.size**2 // WORD
        self.runs = run_starts(words) if len(nodes) else np.zeros(1, np.int64)
        self.bits = ONE << (nodes & WORD - 1).astype(np.uint64)
        self.free = ~np.bitwise_or.reduceat(self.bits, self.runs[:-1])
        words = words.take(self.runs[:-1])
        self.starts = np.searchsorted(words, np.arange(lattice.slices + 1) * per_slice).tolist()
        self.words = words % per_slice
        self.met = np.zeros_like(self.free)
        self.first_slice = int(words[0]) // per_slice if len(nodes) else lattice.slices

    def stop(self, moving: Array, number: int) -> Array:
        """Clears the blocked nodes of slice `number` from `moving`, in place, and notes which of them were reached."""
        start, end = self.starts[number:number + 2]
        if start < end:
            flat, words = moving.ravel(), self.words[start:end]
            self.met[start:end] = met = flat.take(words)
            flat[words] = met & self.free[start:end]
        return moving

    def stopped(self) -> Array:
        """Returns a mask of the blocked nodes that the flood reached."""
        came: Array = self.met.repeat(np.diff(self.runs)) & self.bits != 0
        return came


def flood(lattice: Lattice, one_sided: Array, two_sided: Array) -> Reach:
    """Floods the lattice, and returns how far sight reaches.

    The occluders are (3 axes, 3 corners, n) in lattice coordinates. A one-sided occluder blocks only from its front.
    """
    size = lattice.size
    stops = np.sort(np.concatenate([_stops(lattice, one_sided, False), _stops(lattice, two_sided, True)]))
    stops = stops.take(run_starts(stops >> FRACTION_BITS)[:-1]) if len(stops) else stops
    ahead = Barrier(stops >> FRACTION_BITS, lattice)
    sideways = [Barrier(np.sort(np.concatenate(both)), lattice) for axis in (0, 1) for both in
                zip(_fences(lattice, one_sided, axis, False), _fences(lattice, two_sided, axis, True), strict=True)]
    escaped = _sweep(lattice, ahead, sideways)

    numbers, places = np.divmod(stops >> FRACTION_BITS, size * size)
    heights = numbers + (stops & (1 << FRACTION_BITS) - 1) / (1 << FRACTION_BITS)
    farthest, nearest = np.zeros(size * size), np.full(size * size, lattice.horizon)
    stopped = ahead.stopped()
    farthest[places[stopped]] = heights[stopped]  # of repeated places the last counts
    farthest[np.unpackbits(escaped.view(np.uint8), bitorder="little").view(bool)] = lattice.horizon
    nearest[places[::-1].copy()] = heights[::-1].copy()
    return Reach(*(each.reshape(-1, size, WORD).swapaxes(0, 1).reshape(size, size) for each in (farthest, nearest)))


def _sweep(lattice: Lattice, ahead: Barrier, sideways: list[Barrier]) -> Array:
    """Moves the flood through all slices, and returns the bits of the nodes that get past the last one."""
    size = lattice.size
    right, left, up, down = sideways
    to_right, to_left, upward, downward = _turns(lattice)
    start = max(min(barrier.first_slice for barrier in (ahead, *sideways)) - 1, 0)
    wet = np.full((size // WORD, size), ~np.uint64(0) if start else 0, np.uint64)
    before = np.packbits(np.tri(size + 1, size, -1, bool), axis=1, bitorder="little").view(np.uint64).T.copy()
    firsts, ends = lattice.box_runs() if start <= lattice.front_slice else ((), ())
    for number in range(start, lattice.slices):
        if number < len(firsts):
            wet |= before.take(ends[number], axis=1) & ~before.take(firsts[number], axis=1)
        elif number % 16 == 0 and not wet.any():
            break
        moving = right.stop(wet & to_right[number], number)
        wet |= moving << ONE
        wet[1:] |= moving[:-1] >> LAST_BIT
        moving = left.stop(wet & to_left[number], number)
        wet |= moving >> ONE
        wet[:-1] |= moving[1:] << LAST_BIT
        flat = wet.ravel()
        flat[1:] |= up.stop(wet & upward[number], number).ravel()[:-1]
        flat[:-1] |= down.stop(wet & downward[number], number).ravel()[1:]
        ahead.stop(wet, number)
    return wet.ravel()


def _turns(lattice: Lattice) -> list[Array]:
    """Returns masks of the nodes that step right, left, up and down in each slice.

    A node whose speed is below one step per slice moves only in that share of the slices.
    """
    evenly = scattered(lattice.slices)[:, None]
    columns, rows = (lattice.speeds(axis, BAND) * SPEED_MARGIN > evenly for axis in (0, 1))
    masks = [(np.ascontiguousarray(turns) * np.uint8(255)).view(np.uint64)[:, :, None]
             for turns in (columns, columns[:, ::-1])]
    masks += [(turns * ~np.uint64(0)).repeat(BAND, axis=1) for turns in (rows, rows[:, ::-1])]
    masks[2][:, -1] = masks[3][:, 0] = 0
    return masks


def _numbers(lattice: Lattice, columns: Array, rows: Array, slices: Array) -> Array:
    """Numbers nodes by the position of their bit, with all slices laid end to end."""
    size = lattice.size
    numbers: Array = (slices * size + (columns & -WORD)) * size + rows * WORD + (columns & WORD - 1)
    return numbers


def _stops(lattice: Lattice, occluders: Array, two_sided: bool) -> Array:
    """Returns the nodes that cannot step to the next slice. The low FRACTION_BITS say how far each one gets."""
    found = crossings(occluders[0], occluders[1], occluders[2], lattice.size, lattice.size)
    heights = (found.heights.clip(-1, lattice.slices) * (1 << FRACTION_BITS)).astype(np.int64)
    slices = heights >> FRACTION_BITS
    stops: Array = _numbers(lattice, found.columns, found.lines, slices) << FRACTION_BITS
    stops |= heights & (1 << FRACTION_BITS) - 1
    return stops[(found.rising | two_sided) & (slices >= 0) & (slices < lattice.slices)]


def _fences(lattice: Lattice, occluders: Array, axis: int, two_sided: bool) -> list[Array]:
    """Returns the nodes that cannot step sideways up an axis, and those that cannot step down it."""
    found = crossings(occluders[1 - axis], occluders[2], occluders[axis], lattice.size, lattice.slices)
    inside = (found.heights >= 0) & (found.heights < lattice.size - 1)
    rising = found.rising ^ bool(axis)  # for rows, the axes were given in mirrored order
    fences = []
    for offset, stopping in enumerate((rising, ~rising)):
        chosen = np.flatnonzero(inside & (stopping | two_sided))
        along, across = found.heights.take(chosen).astype(np.int64) + offset, found.columns.take(chosen)
        columns, rows = (across, along) if axis else (along, across)
        fences.append(_numbers(lattice, columns, rows, found.lines.take(chosen)))
    return fences
