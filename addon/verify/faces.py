"""Loose triangles with every vertex stream, whichever file they came from, and how two sets of them differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from ..core.arrays import Array, row_hashes, scattered, unit

ROUNDINGS = 8  # how many times a coordinate may be rounded to 32 bits on its way through a file
SOUND_HEIGHT = 16  # in units of precision: which way a thinner triangle faces is up to rounding
CELLS = (1, 8, 64)  # the same unit
PATIENCE = 16  # rounds of pairing that may find nothing
TURNS = np.array([(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (2, 1, 0), (1, 0, 2)])  # the last three turn it over
WORDS = {"NORMAL": "normals", "TANGENT": "tangents", "TEXCOORD": "UVs", "COLOR": "vertex colours", "JOINTS": "joints",
         "WEIGHTS": "skin weights"}

Table = dict[str, Array]


@dataclass
class Faces:
    """In Blender's axes, with V up. A line or a point is a triangle that repeats a corner."""

    corners: Array  # (n, 3, 3) float64, counter-clockwise from the front
    streams: Table  # (n, 3, width) by glTF's names; NaN where a triangle has none
    owners: Array  # (n,) indices into `names`
    names: Sequence[str]
    labels: Table = field(default_factory=dict)  # (n,) digests of what a triangle has as a whole; 0 is unknown
    excused: Table = field(default_factory=dict)  # (n,) by stream or label: where an output may rightly differ

    def __len__(self) -> int:
        return len(self.corners)

    @cached_property
    def precision(self) -> float:
        return precision_of(self.corners)

    def sentence(self, fault: str, found: Array) -> str:
        place = ", ".join(f"{value:.6g}" for value in self.corners[found[0]].mean(axis=0).round(2) + 0.0)
        number = "1 triangle" if len(found) == 1 else f"{len(found):,} triangles"
        return f"{number} with {fault}, the first in {self.names[self.owners[found[0]]]} at ({place})"


@dataclass(frozen=True)
class Leeway:
    """How far an output may be from its input."""

    direction: float = 0.035  # between unit vectors: two degrees
    colour: float = 1e-4
    value: float = 1e-5  # of 1, or of a value that is larger
    moving_layers: tuple[str, ...] = ()  # TEXCOORD or COLOR, if such layers may change places


def precision_of(corners: Array) -> float:
    """How far rounding may move a point, in metres. OBJ has six decimals."""
    return float(np.abs(corners).max(initial=1)) * 2.0**-23 * ROUNDINGS


def fronts_of(corners: Array) -> Array:
    """Where each triangle faces. The length is twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def edge_lengths(corners: Array) -> Array:
    return np.asarray(np.linalg.norm(corners - corners[:, (1, 2, 0)], axis=2))


def are_sound(corners: Array, precision: float) -> Array:
    """Whether each triangle is more than a sliver."""
    areas = np.linalg.norm(fronts_of(corners), axis=1)
    return np.asarray(areas > SOUND_HEIGHT * precision * edge_lengths(corners).max(axis=1, initial=0))


def placed(corners: Array, streams: Table, matrices: Array) -> tuple[Array, Table]:
    """A mesh's triangles, once for each of (k, 4, 4) matrices. It repeats the pipeline's placing, plainly."""
    linear = matrices[:, :3, :3]
    signs = np.where(np.linalg.det(linear) < 0, -1, 1)[:, None, None]
    x, y, z = linear.transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1) * signs

    def each(name: str, values: Array) -> Array:
        flat = values.reshape(-1, values.shape[2])
        if name == "POSITION":
            moved = flat @ linear.transpose(0, 2, 1) + matrices[:, None, :3, 3]
        elif name == "NORMAL":
            moved = _directions(flat @ cofactors)
        elif name == "TANGENT":
            moved = np.dstack([_directions(flat[:, :3] @ linear.transpose(0, 2, 1)), flat[:, 3:] * signs])
        else:
            moved = np.tile(flat, (len(matrices), 1, 1))
        moved = moved.reshape(len(matrices), *values.shape)
        mirrored = signs.ravel() < 0
        moved[mirrored] = moved[mirrored, :, ::-1]
        return np.asarray(moved.reshape(-1, *values.shape[1:]), np.float64 if name == "POSITION" else np.float32)

    return each("POSITION", corners), {name: each(name, values) for name, values in streams.items()}


def _directions(vectors: Array) -> Array:
    """NaN for a vector that has none."""
    return np.where(vectors.any(axis=-1, keepdims=True), unit(vectors), np.nan)


def joined(tables: list[Table], lengths: list[int]) -> Table:
    """Every stream that any of the tables has."""
    widths: dict[str, int] = {}
    for table in tables:
        widths |= {name: max(values.shape[2], widths.get(name, 0)) for name, values in table.items()}
    whole, first = {name: np.full((sum(lengths), 3, width), np.nan, np.float32) for name, width in widths.items()}, 0
    for table, length in zip(tables, lengths, strict=True):
        for name, values in table.items():
            whole[name][first:first + length, :, :values.shape[2]] = values
        first += length
    return whole


def paired(expected: Faces, actual: Faces, leeway: Leeway) -> tuple[Array, Array]:
    """Indices of the triangles that lie in the same place, one to one. Of several there, those that agree are paired.

    Each round hashes the rest on another grid, so a pair that one grid cuts apart meets in the next.
    """
    partners, is_taken = np.full(len(actual), -1), np.zeros(len(expected), bool)
    sides = [(np.hstack([each.corners.mean(axis=1), np.ptp(each.corners, axis=1)]), _marks(each))
             for each in (expected, actual)]

    def pair(among: Array | bool, must_agree: bool) -> None:
        idle = 0
        for number in count():
            rests = np.flatnonzero(~is_taken & among), np.flatnonzero(partners < 0)
            if idle == PATIENCE or not all(map(len, rests)):
                break
            cell, shift = CELLS[number % len(CELLS)] * expected.precision, scattered(number + 2)[-1]
            keys = [row_hashes(np.floor(places[rest] / cell + shift)) for (places, _), rest in zip(sides, rests)]
            orders = [np.lexsort((marks[rest], key)) for (_, marks), rest, key in zip(sides, rests, keys)]
            old_keys, new_keys = (key[order] for key, order in zip(keys, orders))
            firsts = old_keys.searchsorted(new_keys)
            sizes = old_keys.searchsorted(new_keys, "right") - firsts
            starts, ends = new_keys.searchsorted(new_keys), new_keys.searchsorted(new_keys, "right")
            # Within a cell, each tries the next partner in turn.
            chosen = (np.arange(len(starts)) - starts + idle // 2) % np.maximum(sizes, ends - starts)
            met = chosen < sizes
            old, new = rests[0][orders[0][(firsts + chosen)[met]]], rests[1][orders[1][met]]
            fits = _turns(expected.corners[old], actual.corners[new])[1] <= expected.precision
            if must_agree:
                for _, differs in _differences(expected, old, actual, new, leeway):
                    fits &= ~differs
            partners[new[fits]], is_taken[old[fits]] = old[fits], True
            idle = 0 if fits.any() else idle + 1

    pair(True, must_agree=True)
    if not is_taken.all() and (partners < 0).any():
        # One that lacks a stream agrees with any twin, and may have taken another's. The choosier now go first.
        for shift in (0.25, 0.75):
            cells = row_hashes(np.floor(sides[0][0][:, :3] / (CELLS[-1] * expected.precision) + shift))
            is_taken &= ~np.isin(cells, cells[~is_taken])
        partners[~is_taken[partners]] = -1
        demands = sum((np.isfinite(values[:, 0, 0]) for values in expected.streams.values()), np.zeros(len(expected)))
        for demand in np.unique(demands[~is_taken])[::-1]:
            pair(demands == demand, must_agree=True)
        pair(True, must_agree=False)
    return partners[partners >= 0], np.flatnonzero(partners >= 0)


def _marks(faces: Faces) -> Array:
    """A number that sorts triangles which lie on each other alike on both sides."""
    marks = fronts_of(faces.corners) @ (1e-3, 2e-3, 3e-3)
    for name, values in faces.streams.items():
        marks += np.nan_to_num(values - name.startswith("COLOR"), posinf=0, neginf=0).sum(axis=(1, 2)) * (
            not name.startswith("TEXCOORD") or name == "TEXCOORD_0")
    return np.asarray(marks + sum(labels % 1009 for labels in faces.labels.values()))


def differences(expected: Faces, old: Array, actual: Faces, new: Array, leeway: Leeway) -> dict[str, Array]:
    """For each kind of fault that occurs among these pairs, the triangles of `actual` that have it."""
    faults: dict[str, Array] = {}
    for fault, differs in _differences(expected, old, actual, new, leeway):
        faults[fault] = faults.get(fault, False) | differs
    return {fault: new[differs] for fault, differs in faults.items() if differs.any()}


def _turns(expected: Array, actual: Array) -> tuple[Array, Array]:
    """Which of TURNS lays each actual triangle on its expected one, and how closely."""
    apart = np.array([[abs(expected[:, a] - actual[:, b]).max(axis=1) for b in range(3)] for a in range(3)])
    gaps = apart[np.arange(3), TURNS].max(axis=1)
    return gaps.argmin(axis=0), gaps.min(axis=0)


def _differences(expected: Faces, old: Array, actual: Faces, new: Array, leeway: Leeway) -> Iterator[tuple[str, Array]]:
    corners = expected.corners[old]
    turns, _ = _turns(corners, actual.corners[new])
    edges = edge_lengths(corners)
    is_clear = edges.min(axis=1, initial=np.inf) > 4 * expected.precision  # which corner is which
    yield "flipped winding", is_clear & (turns >= 3)

    def judged(name: str) -> Array:
        return ~actual.excused[name][new] if name in actual.excused else np.ones(len(new), bool)

    for name, labels in expected.labels.items():
        yield name, (labels[old] != 0) & (labels[old] != actual.labels[name][new]) & judged(name)
    for name, values in expected.streams.items():
        kind = name if name.startswith("_") else name.partition("_")[0]
        wanted, differs = values[old], is_clear & judged(name)
        allowed = (leeway.direction if kind in ("NORMAL", "TANGENT") else 0 if name.startswith("_") else
                   (leeway.colour if kind == "COLOR" else leeway.value) * np.maximum(1, abs(wanted)))
        places = [each for each in actual.streams if each.startswith(kind)] if kind in leeway.moving_layers else []
        for place in dict.fromkeys((name, *places)):
            found = np.full(wanted.shape, np.nan, np.float32)
            if place in actual.streams:
                stored = actual.streams[place][new[:, None], TURNS[turns], :wanted.shape[2]]
                found[..., :stored.shape[2]] = stored
            if kind == "COLOR":  # none is white, and the layer that tints is clamped
                found = np.where(np.isnan(found), 1, found)
                found = np.where(found == wanted.clip(0, 1), wanted, found)
            with np.errstate(invalid="ignore"):
                differs &= (np.isfinite(wanted) & ~(abs(found - wanted) <= allowed)).any(axis=(1, 2))
        yield f"other {WORDS.get(kind) or ('values of ' * name.startswith('_') + name)}", differs
