"""Reads `<name>.visibility.bin` back, as an engine's script does. docs/reference/file-formats.md has it."""

import json
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, ranges, starts_of
from ..core.visibility.eye_space import EyeSpace
from ..core.visibility.set_coding import Grid, decoded_grid, decoded_sets
from ..core.visibility.visible_sets import Lookup, Zones
from ..errors import DrawlessError
from .visibility import CODED, PLAIN


class StoredSets(NamedTuple):
    lookup: Lookup
    bits: Array  # (cells, bytes) with all doors open
    zones: Zones
    targets: dict[str, Array]  # by batch: the target of each instance, or of each triangle


def read_visibility(data: bytes) -> StoredSets:
    """Raises DrawlessError if the bytes are no such file."""
    try:
        start = 4 + int.from_bytes(data[:4], "little")
        header = json.loads(data[4:start])
        if header["version"] not in (PLAIN, CODED):
            raise ValueError(f"version {header['version']}")
        (x, y, values), bits = (_coded if header["version"] == CODED else _plain)(header, data[start:])
        lows, highs = (values[:, :2] + header.get("bottom", 0)).T * header["riser"]
        zones = header["zones"]
        return StoredSets(
            Lookup(EyeSpace(header["side"], np.column_stack([x, y]) + header["corner"], lows, highs), values[:, 2]),
            bits, Zones(np.array(zones["origin"]), zones["size"], np.array(zones["counts"]), zones["first"]),
            {name: np.array(entry["instances"], int) if "instances" in entry
             else np.concatenate(list(map(_expanded, entry["parts"]))) for name, entry in header["batches"].items()})
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise DrawlessError(f"The visible sets cannot be read ({error}).") from error


def _expanded(runs: list[int]) -> Array:
    return np.repeat(np.array(runs[1::2], int), np.array(runs[::2], int))


def _coded(header: dict[str, Any], body: bytes) -> tuple[Grid, Array]:
    cells, doors, end = header["cells"], len(header["doors"]["boxes"]) if "doors" in header else 0, header["grid_bytes"]
    views = 1 + bool(doors)
    return (decoded_grid(body[:end], np.array(header["corner"]), np.array(header["size"])),
            decoded_sets(body[end:], cells + doors, views * header["set_bytes"])[:cells, ::views])


def _plain(header: dict[str, Any], body: bytes) -> tuple[Grid, Array]:
    ends = starts_of(np.array(header["set_sizes"], int)).tolist()
    bits = np.array([_with_zero_runs(body[first:last]) for first, last in pairwise(ends)], np.uint8)
    grid, stacks = [_expanded(row) for row in header["rows"] or [[1, 0]]], header["stacks"]
    starts = starts_of(np.array([len(stack) // 3 for stack in stacks]))
    spans = np.array([value for stack in stacks for value in stack], int).reshape(-1, 3)
    filled = list(map(np.flatnonzero, grid))
    x, y = np.concatenate(filled), np.arange(len(grid)).repeat(list(map(len, filled)))
    numbers = np.concatenate([row[own] for row, own in zip(grid, filled)])
    counts = np.diff(starts)[numbers]
    return (Grid(x.repeat(counts), y.repeat(counts), spans[ranges(starts[numbers], counts)]),
            bits.reshape(len(ends) - 1, header["set_bytes"]))


def _with_zero_runs(coded: bytes) -> Array:
    """A zero is followed by the length of its run, which is never zero."""
    values = np.frombuffer(coded, np.uint8)
    zeros, counts = np.flatnonzero(values == 0), np.ones(len(values), int)
    counts[zeros], counts[zeros + 1] = values[zeros + 1], 0
    return values.repeat(counts)
