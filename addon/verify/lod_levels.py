"""Checks the levels of detail of one mesh or part against its full triangles, whatever file they came from.

Each level is measured at a few places, and then seen from eight sides, at least as sharply as from the distance at
which it takes over. That finds a broken or thinned level, and not one bad triangle.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, dot, first_equal_row, rows, unit
from ..core.lod.coverage import Cameras, Coverage, Looking, ThinPieces, areas_of, pieces_of
from ..core.lod.faces import squared_distances
from ..model.comparison import Comparison
from ..model.report import some
from .faces import fronts_of
from .masks import mask_pictures

SAMPLES = 12  # places from which distances are measured, in each direction
STRAYS = 3  # so many of the samples may be too far, since a thin piece may have vanished
LEEWAY = 2  # times the stated error, which is a measurement too
ROUNDING = 1e-4  # of the largest coordinate
SIZE = 96  # pixels along a picture, at most
DIRECTIONS = unit(np.array([(1, -0.31, 0.2), (0.27, 1, -0.12), (-0.25, 0.18, 1), (-0.7, 0.8, 0.55)]))
# The simplifier looks from other directions, so limits are looser: what it took for solid must not be thin here.
LOOKING = Looking(DIRECTIONS, airy=18, edge_on=0.5)
THINNER = 3.5  # times the loss that the simplifier allows itself
SMALL = 40  # times the error. In a merged part, a smaller piece may be an object that rightly shrinks or vanishes


class LodFault(NamedTuple):
    text: str
    masks: tuple[Array, Array] | None = None  # what the full mesh and the level cover


def level_fault(errors: Sequence[float], full: Array, levels: Sequence[Array], *, slack: float = 0,
                is_merged: bool = False) -> LodFault | None:
    """Returns the first fault of (n, 3, 3) levels. `slack` is how far rounding may have moved them from each other."""
    if not np.isfinite(full).all() or not fronts_of(full).any():
        return None  # it draws nothing
    slack += ROUNDING * abs(full).max()
    islands, sizes = pieces_of(full)
    body = full[islands == np.bincount(islands, areas_of(full)).argmax()]  # smaller ones may vanish
    width = areas_of(body).sum() / (np.linalg.norm(np.ptp(body, axis=(0, 1))) + slack)
    cameras = Cameras(full, int(np.clip(3 * len(full) ** 0.5, 32, SIZE)), DIRECTIONS)
    fronts, coverage = np.isfinite(cameras.pictures(full, fronts_only=True).depths), Coverage(full, LOOKING)
    thin = ThinPieces(full, islands, sizes, LOOKING)
    for number, (error, level) in enumerate(zip(errors, levels)):
        reach = LEEWAY * error + slack
        if not len(level):
            return LodFault("vanishes while it is larger than its error") if sizes.max() > reach else None
        if width > LEEWAY * reach and (_nearest(body, level)[0] > reach).sum() > STRAYS:
            return LodFault("lacks more than its error allows")
        distances, cosines = _nearest(level, full)
        if (distances > reach).sum() > STRAYS:
            return LodFault("is farther from the full mesh than its error")
        if not number and width > reach and (cosines < 0).all():
            return LodFault("is inside out")
        if masks := _wide_difference(fronts, np.isfinite(cameras.pictures(level, fronts_only=True).depths),
                                     2 * reach / cameras.pixels):
            return LodFault("looks different from where it takes over", masks)
        own, counts = _islands_in(level, full, islands), (sizes > SMALL * error) | (not is_merged)
        judge = coverage if counts.all() else Coverage(full[counts[islands]], LOOKING)
        if (judge.thinning(level[counts[own]], error + slack) > THINNER
                or (not is_merged and thin.thinning(level, own, error + slack) > THINNER)):
            before, after = (cameras.pictures(each).covered for each in (full, level))
            worst = (before & ~after).sum(axis=(1, 2)).argmax()
            return LodFault("covers too few or too many pixels", (before[worst], after[worst]))
    return None


def lod_comparison(subject: str, faults: Sequence[tuple[str, LodFault]]) -> Comparison:
    """Sums up the faults of a file's meshes, each with its name. It has the pictures of the first that has some."""
    names = {fault.text: [name for name, own in faults if own.text == fault.text] for _, fault in faults}
    found = Comparison(subject, [f"a level of detail of {some(own)} {text}" for text, own in names.items()])
    if pictured := [(name, fault.masks) for name, fault in faults if fault.masks]:
        name, masks = pictured[0]
        found.view, (found.different, found.pictures) = f"one side of {name}", mask_pictures(*masks)
    return found


def _wide_difference(before: Array, after: Array, widths: Array) -> tuple[Array, Array] | None:
    """Returns the first two masks that differ in a patch wider than `widths`, which is (directions, 2) pixels."""
    for side, direction in zip(*np.nonzero((before != after).any(axis=(2, 3)))):
        old, new = before[side, direction], after[side, direction]
        across, up = np.minimum(np.ceil(widths[direction]) + 2, len(old) + 1).astype(int)
        sums = np.pad(old != new, (1, 0)).cumsum(axis=0).cumsum(axis=1)
        strips = sums[up:] - sums[:-up]
        if (strips[:, across:] - strips[:, :-across] == across * up).any():
            return old, new
    return None


def _islands_in(level: Array, full: Array, islands: Array) -> Array:
    """Returns the piece of the full mesh that each triangle of a level starts on."""
    found = first_equal_row(np.vstack([full.reshape(-1, 3), level[:, 0]]))[3 * len(full):]
    return islands.take(found // 3, mode="clip")


def _nearest(corners: Array, faces: Array) -> tuple[Array, Array]:
    """Returns the distance to `faces` from points spread over `corners`, and the best cosine between their normals."""
    totals = areas_of(corners).cumsum()
    chosen = rows(corners, totals.searchsorted((np.arange(SAMPLES) + 0.5) / SAMPLES * totals[-1]))
    squares = squared_distances(faces, chosen.mean(axis=1)).T
    least = squares.min(axis=1, keepdims=True)
    own, others = (unit(fronts_of(each.astype(float))) for each in (chosen, faces))
    return np.sqrt(least[:, 0]), np.where(squares <= 1.01 * least + 1e-12, dot(own[:, None], others), -1).max(axis=1)
