"""Pairs the triangles of an output with those of its input by their place, and finds how each pair differs.

Triangles are hashed by the grid cell of their centre and size. Each round uses another grid, so a pair that one grid
cuts apart meets in a later one. `old` and `new` always index the expected and the actual triangles, pair by pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..core.arrays import Array, row_hashes, run_starts, scattered
from .faces import Faces, edge_lengths, fronts_of

CELLS = (1, 8, 64)  # the sides of the grids' cells, in units of `Faces.precision`
IDLE_ROUNDS = 16  # pairing stops after this many rounds in a row have found nothing
# The orders in which a file may list a triangle's corners. The last three flip its winding.
TURNS = np.array([(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (2, 1, 0), (1, 0, 2)])
WORDS = {"NORMAL": "normals", "TANGENT": "tangents", "TEXCOORD": "UVs", "COLOR": "vertex colours", "JOINTS": "joints",
         "WEIGHTS": "skin weights"}


@dataclass(frozen=True)
class Leeway:
    """How far the vertex data of an output may be from that of its input."""

    direction: float = 0.035  # the distance between two unit vectors, which is two degrees
    colour: float = 1e-4
    value: float = 1e-5  # for all other data; it is relative where a value is above 1
    moving_layers: tuple[str, ...] = ()  # TEXCOORD or COLOR, if layers of that kind may change their order


def paired(expected: Faces, actual: Faces, leeway: Leeway) -> tuple[Array, Array]:
    """Pairs triangles one to one. Where several lie in one place, it prefers partners whose vertex data agree."""
    partners, is_taken = np.full(len(actual), -1), np.zeros(len(expected), bool)
    ranks = _ranks(expected), _ranks(actual)

    def pair(among: Array | bool, agreeing: Leeway | None) -> None:
        old, new = _match(expected, np.flatnonzero(~is_taken & among), actual, np.flatnonzero(partners < 0),
                          ranks, agreeing)
        partners[new], is_taken[old] = old, True

    pair(True, leeway)
    if not is_taken.all() and (partners < 0).any():
        # A triangle that lacks a stream agrees with any partner, so it may have taken another's. Undo the pairs
        # around those that are left over, and let the triangles with the most streams choose first.
        for shift in (0.25, 0.75):
            cells = row_hashes(np.floor(expected.centroids / (CELLS[-1] * expected.precision) + shift))
            is_taken &= ~np.isin(cells, cells[~is_taken])
        partners[~is_taken[partners]] = -1
        demands = sum((np.isfinite(values[:, 0, 0]) for values in expected.streams.values()), np.zeros(len(expected)))
        for demand in np.unique(demands[~is_taken])[::-1]:
            pair(demands == demand, leeway)
        pair(True, None)
    return partners[partners >= 0], np.flatnonzero(partners >= 0)


def paired_by_place(expected: Faces, olds: Array, actual: Faces, news: Array) -> tuple[Array, Array]:
    """Pairs each of the triangles `news` with the one of `olds` in its place, whatever their vertex data.

    No two of `olds` may lie in one place; see `are_alone`. A triangle that the output repeats is paired each time.
    """
    partners = np.full(len(actual), -1)
    while len(olds) and len(news):
        old, new = _match(expected, olds, actual, news)
        partners[new] = old
        news = news[partners[news] < 0]
        # Only a paired triangle can have a repeat. To keep the next pass small, compare along one slanted axis first.
        slant = np.array([0.29, 0.33, 0.38]) / expected.precision
        left, own = np.sort(actual.centroids[news] @ slant), expected.centroids[old] @ slant
        olds = old[left.searchsorted(own - 2) < left.searchsorted(own + 2)]
    return partners[partners >= 0], np.flatnonzero(partners >= 0)


def are_alone(faces: Faces) -> Array:
    """Returns a mask of the triangles that no other can be mistaken for: on some grid, each has a cell to itself."""
    is_alone = np.zeros(len(faces), bool)
    for shift in (0.11, 0.43, 0.79) if len(faces) else ():  # uneven, since levels are built on grids too
        cells, within = np.divmod(faces.centroids / (CELLS[-1] * faces.precision) + shift, 1)
        order = (hashes := row_hashes(cells)).argsort()
        starts = run_starts(hashes.take(order))
        single = order.take(starts[:-1][np.diff(starts) == 1])
        is_alone[single] |= (abs(within - 0.5) < 0.5 - 2 / CELLS[-1]).all(axis=1).take(single)
    return is_alone


def _match(expected: Faces, olds: Array, actual: Faces, news: Array, ranks: tuple[Array, Array] | None = None,
           agreeing: Leeway | None = None) -> tuple[Array, Array]:
    """Pairs some of `olds` with some of `news`, one to one. With `agreeing`, their vertex data must agree too.

    `ranks` orders the triangles within a cell on each side, so that the likeliest partners are tried first.
    """
    found, idle = [np.empty((2, 0), np.int64)], 0
    for number in count():
        if idle == IDLE_ROUNDS or not (len(olds) and len(news)):
            break
        cell, shift = CELLS[number % len(CELLS)] * expected.precision, scattered(number + 2)[-1]
        keys = [row_hashes(np.floor(faces.places.take(rest, axis=0) / cell + shift))
                for faces, rest in ((expected, olds), (actual, news))]
        orders = [np.lexsort((ranks[side][rest], keys[side])) if ranks else keys[side].argsort(kind="stable")
                  for side, rest in enumerate((olds, news))]
        old_keys, new_keys = (key[order] for key, order in zip(keys, orders))
        firsts = old_keys.searchsorted(new_keys)
        sizes = old_keys.searchsorted(new_keys, "right") - firsts
        starts, ends = new_keys.searchsorted(new_keys), new_keys.searchsorted(new_keys, "right")
        # While rounds find nothing, each triangle moves on to the next partner in its cell.
        chosen = (np.arange(len(starts)) - starts + idle // 2) % np.maximum(sizes, ends - starts)
        met = chosen < sizes
        tried = orders[0][(firsts + chosen)[met]], orders[1][met]
        old, new = olds[tried[0]], news[tried[1]]
        turns, gaps = _turns(expected, old, actual, new)
        fits = gaps <= expected.precision
        if agreeing:
            for _, differs in _differences(expected, old, actual, new, turns, agreeing):
                fits &= ~differs
        found.append(np.stack([old[fits], new[fits]]))
        olds, news = np.delete(olds, tried[0][fits]), np.delete(news, tried[1][fits])
        idle = 0 if fits.any() else idle + 1
    old, new = np.hstack(found)
    return old, new


def _ranks(faces: Faces) -> Array:
    """Returns a number for each triangle, by which those in one place sort alike in the input and the output."""
    ranks = fronts_of(faces.corners) @ (1e-3, 2e-3, 3e-3)
    for name, values in faces.streams.items():
        ranks += np.nan_to_num(values - name.startswith("COLOR"), posinf=0, neginf=0).sum(axis=(1, 2)) * (
            not name.startswith("TEXCOORD") or name == "TEXCOORD_0")
    return np.asarray(ranks + sum(labels % 1009 for labels in faces.labels.values()))


def differences(expected: Faces, old: Array, actual: Faces, new: Array, leeway: Leeway) -> dict[str, Array]:
    """Maps each kind of fault that occurs among these pairs to the triangles of `actual` that have it."""
    faults: dict[str, Array] = {}
    for fault, differs in _differences(expected, old, actual, new, _turns(expected, old, actual, new)[0], leeway):
        faults[fault] = faults.get(fault, False) | differs
    return {fault: new[differs] for fault, differs in faults.items() if differs.any()}


def _turns(expected: Faces, old: Array, actual: Faces, new: Array) -> tuple[Array, Array]:
    """Returns which of TURNS lays each actual triangle best on its expected one, and the widest gap that remains."""
    wanted, found = (np.ascontiguousarray(faces.corners.take(some, axis=0).transpose(1, 2, 0))
                     for faces, some in ((expected, old), (actual, new)))
    apart = np.array([[abs(a - b).max(axis=0) for b in found] for a in wanted])
    gaps = apart[np.arange(3), TURNS].max(axis=1)
    return gaps.argmin(axis=0), gaps.min(axis=0)


def _differences(expected: Faces, old: Array, actual: Faces, new: Array, turns: Array,
                 leeway: Leeway) -> Iterator[tuple[str, Array]]:
    """Yields each kind of fault, with a mask of the pairs that have it."""
    # Corners that nearly coincide cannot be told apart, so their winding and vertex data are not judged.
    is_clear = edge_lengths(expected.corners[old]).min(axis=1, initial=np.inf) > 4 * expected.precision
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
            if kind == "COLOR":  # a missing colour counts as white, and an output may clamp a colour
                found = np.where(np.isnan(found), 1, found)
                found = np.where(found == wanted.clip(0, 1), wanted, found)
            with np.errstate(invalid="ignore"):
                differs &= (np.isfinite(wanted) & ~(abs(found - wanted) <= allowed)).any(axis=(1, 2))
        yield f"other {WORDS.get(kind) or ('values of ' * name.startswith('_') + name)}", differs
