"""Writes `<name>.visibility.bin`, from which an engine's script learns what to draw. docs/walking.md has the format."""

import json
import struct
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, run_starts, starts_of
from ..core.visibility.eyes import HEIGHT_STEPS
from ..core.visibility.visible_sets import VisibleSets
from ..model.batches import Batch
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .level_files import VISIBILITY_SUFFIX

VERSION = 1
LONGEST_RUN = 255
DOOR_TOLERANCE = 0.04  # of a column: how far compression may have moved a door's box


def write_visibility(level: Batched, settings: Settings, outputs: Outputs) -> None:
    if not (sets := level.survey.visibility) or not settings.target.has_runtime:
        return
    zones, doors = sets.zones, sets.doors
    of_doors = [*sets.bits & ~doors.shut, *doors.beyond] if doors else []
    rows = [_without_zero_runs(row) for row in (*sets.bits, *of_doors)]
    header = json.dumps({
        "version": VERSION, **_lookup(sets), "set_bytes": sets.bits.shape[1], "set_sizes": list(map(len, rows)),
        "zones": {"origin": zones.origin.tolist(), "size": zones.size, "counts": zones.counts.tolist(),
                  "first": zones.first},
        **({"doors": {"first": doors.first, "hidden": len(sets.bits), "beyond": 2 * len(sets.bits),
                      "tolerance": sets.space.side * DOOR_TOLERANCE,
                      "boxes": doors.boxes.reshape(-1, 6).round(4).tolist()}} if doors else {}),
        "keep_order": settings.sort != "auto",
        "batches": {batch.name: _entry(batch) for batch in level.batches}}, separators=(",", ":")).encode()
    outputs.stage(outputs.path(VISIBILITY_SUFFIX)).write_bytes(struct.pack("<I", len(header)) + header + b"".join(rows))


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


def _lookup(sets: VisibleSets) -> dict[str, object]:
    """Encodes the grid that maps a position to its view cell. Each row is a run-length coded list of stack numbers.

    A stack lists the bottom, the top and the view cell of each span in a column. Cells that hide nothing are left
    out, since a camera outside all cells draws everything too.
    """
    hides = sets.hiding
    space, cells = sets.lookup.space.only(own := hides.take(sets.lookup.cells)), sets.lookup.cells[own]
    order = np.lexsort((space.lows, *space.columns.T))
    corner = sets.lookup.space.columns.min(axis=0)
    x, y = (space.columns[order] - corner).T
    height_step = space.side / HEIGHT_STEPS
    spans = np.column_stack([np.rint(space.lows / height_step), np.rint(space.highs / height_step), cells])
    values, starts = spans[order].astype(int).ravel().tolist(), run_starts(x, y)
    stacks: dict[tuple[int, ...], int] = {(): 0}
    numbers = np.array([stacks.setdefault(tuple(values[first:last]), len(stacks))
                        for first, last in pairwise((3 * starts).tolist())], int)
    x, y, rows = x[starts[:-1]], y[starts[:-1]], list[list[int]]()
    for first, last in pairwise(y.searchsorted(np.arange(y.max(initial=-1) + 2))):
        row = np.zeros(x[first:last].max(initial=-1) + 1, int)
        row[x[first:last]] = numbers[first:last]
        rows.append(_runs(row, row))
    return {"side": space.side, "riser": height_step, "corner": corner.tolist(), "rows": rows, "stacks": list(stacks)}


def _without_zero_runs(row: Array) -> bytes:
    """Each run of zeros becomes one zero and its length."""
    is_zero = row == 0
    starts = run_starts(np.where(is_zero, -1 - np.arange(len(row)) // LONGEST_RUN, np.arange(len(row))))
    places = starts_of(1 + is_zero[starts[:-1]])
    coded = np.empty(places[-1], np.uint8)
    coded[places[1:] - 1] = np.diff(starts)
    coded[places[:-1]] = row[starts[:-1]]
    return coded.tobytes()
