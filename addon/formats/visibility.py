"""Writes `<name>.visibility.bin`, which tells an engine's script what to draw. See docs/reference/file-formats.md.

Data that is downloaded inside the GLB is range coded, as version 2. An engine whose importer turns the file into a
resource of its own gets the plain tables of version 1.
"""

import json
import struct
from itertools import pairwise

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, run_numbers, run_starts, starts_of
from ..core.visibility.eyes import HEIGHT_STEPS
from ..core.visibility.set_coding import Grid, coded_grid, coded_sets
from ..core.visibility.visible_sets import VisibleSets
from ..model.batches import Batch
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .level_files import VISIBILITY_SUFFIX

PLAIN, CODED = 1, 2  # versions
LONGEST_RUN = 255
DOOR_TOLERANCE = 0.04  # of a column: how far compression may have moved a door's box


def write_visibility(level: Batched, settings: Settings, outputs: Outputs) -> None:
    if not (sets := level.survey.visibility) or not settings.target.has_runtime:
        return
    zones, doors, space = sets.zones, sets.doors, sets.lookup.space
    corner, bottom = space.columns.min(axis=0), round(space.lows.min() * HEIGHT_STEPS / space.side)
    grid, cells = _grid(sets, corner, bottom)
    bits = sets.bits[cells]
    if doors:
        bits = np.vstack([bits, bits & ~doors.shut[cells], doors.beyond])
    if settings.target.embeds_side_files:
        own, body = Cache(settings.cache).function(_coded)(grid, corner, bottom, bits, len(cells))
    else:
        own, body = _plain(grid, bottom, bits)
    header = json.dumps({
        **own, "side": space.side, "riser": space.side / HEIGHT_STEPS, "corner": corner.tolist(),
        "set_bytes": bits.shape[1],
        "zones": {"origin": zones.origin.tolist(), "size": zones.size, "counts": zones.counts.tolist(),
                  "first": zones.first},
        **({"doors": {"first": doors.first, "hidden": len(cells), "beyond": 2 * len(cells),
                      "tolerance": space.side * DOOR_TOLERANCE,
                      "boxes": doors.boxes.reshape(-1, 6).round(4).tolist()}} if doors else {}),
        "keep_order": settings.sort != "auto",
        "batches": {batch.name: _entry(batch) for batch in level.batches}}, separators=(",", ":")).encode()
    outputs.stage(outputs.path(VISIBILITY_SUFFIX)).write_bytes(struct.pack("<I", len(header)) + header + body)


def _entry(batch: Batch) -> dict[str, object]:
    """Lists the target of each instance, or for each material the triangle count and the target of each part."""
    assert batch.targets
    parts, targets = batch.targets
    if batch.instances:
        return {"instances": targets.tolist()}
    return {"parts": [_runs(parts[first:last], targets[first:last])
                      for first, last in pairwise(run_starts(batch.geometry.materials))]}


def _runs(keys: Array, values: Array) -> list[int]:
    """Returns the length and the value of each run of equal keys, as one flat list."""
    starts = run_starts(keys)
    pairs: list[int] = np.column_stack([np.diff(starts), values[starts[:-1]]]).ravel().tolist()
    return pairs


def _grid(sets: VisibleSets, corner: Array, bottom: int) -> tuple[Grid, Array]:
    """Returns the lookup in whole numbers, and the view cells in the order in which it first names them.

    Cells that hide nothing are left out, since a camera outside all cells draws everything too.
    """
    space, cells = sets.lookup.space.only(own := sets.hiding.take(sets.lookup.cells)), sets.lookup.cells[own]
    order = np.lexsort((space.lows, *space.columns.T))
    space, cells = space.only(order), cells.take(order)
    x, y = (space.columns - corner).T
    lows, highs = (np.rint(each * HEIGHT_STEPS / space.side).astype(int) - bottom for each in (space.lows, space.highs))
    # A camera region's spans may overlap the walk's. The lower one holds there.
    lifts = run_numbers(run_starts(x, y)).astype(np.int64) << 32
    lows[1:] = np.maximum(lows[1:], np.maximum.accumulate(lifts + highs)[:-1] - lifts[1:])
    kept = lows <= highs
    used, firsts, numbers = np.unique(cells[kept], return_index=True, return_inverse=True)
    values = np.column_stack([lows[kept], highs[kept], firsts.argsort().argsort().take(numbers)])
    return Grid(x[kept], y[kept], values), used[firsts.argsort()]


def _coded(grid: Grid, corner: Array, bottom: int, bits: Array, cells: int) -> tuple[dict[str, object], bytes]:
    """With doors, the bytes of a cell's two sets take turns in one row, since each predicts the other."""
    size = np.array([grid.x.max(initial=-1), grid.y.max(initial=-1)]) + 1
    header = {"version": CODED, "size": size.tolist(), "bottom": bottom, "cells": cells}
    if len(beyond := bits[2 * cells:]):
        bits = np.dstack([np.vstack([bits[:cells], beyond]), np.vstack([bits[cells:2 * cells], 0 * beyond])]).reshape(
            cells + len(beyond), -1)
    code = coded_grid(grid, corner, size)
    return {**header, "grid_bytes": len(code)}, code + coded_sets(bits)


def _plain(grid: Grid, bottom: int, bits: Array) -> tuple[dict[str, object], bytes]:
    """Each row is a run-length coded list of stack numbers. A stack lists the values of the spans in a column."""
    values, starts = (grid.values + np.array([bottom, bottom, 0])).ravel().tolist(), run_starts(grid.x, grid.y)
    stacks: dict[tuple[int, ...], int] = {(): 0}
    numbers = np.array([stacks.setdefault(tuple(values[first:last]), len(stacks))
                        for first, last in pairwise((3 * starts).tolist())], int)
    x, y, rows = grid.x[starts[:-1]], grid.y[starts[:-1]], list[list[int]]()
    for first, last in pairwise(y.searchsorted(np.arange(y.max(initial=-1) + 2))):
        row = np.zeros(x[first:last].max(initial=-1) + 1, int)
        row[x[first:last]] = numbers[first:last]
        rows.append(_runs(row, row))
    sets = list(map(_without_zero_runs, bits))
    return {"version": PLAIN, "rows": rows, "stacks": list(stacks), "set_sizes": list(map(len, sets))}, b"".join(sets)


def _without_zero_runs(row: Array) -> bytes:
    """Each run of zeros becomes one zero and its length."""
    is_zero = row == 0
    starts = run_starts(np.where(is_zero, -1 - np.arange(len(row)) // LONGEST_RUN, np.arange(len(row))))
    places = starts_of(1 + is_zero[starts[:-1]])
    coded = np.empty(places[-1], np.uint8)
    coded[places[1:] - 1] = np.diff(starts)
    coded[places[:-1]] = row[starts[:-1]]
    return coded.tobytes()
