"""Chains of ever simpler versions of a mesh, and the choice of those that are worth storing."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import sub
from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, stable_order
from ..mesh.geometry import Geometry

SHRINKS = (0.82, 0.75, 0.65, 0.55, 0.45, 0.35, 0.25)  # the most that a level may have of the one before
# The triangles of all levels, for each vertex and each full triangle. Compressed, that adds about a third to a mesh.
# One whose triangles share their vertices compresses best, and so gets least.
PER_VERTEX, PER_TRIANGLE = 2.1, -0.45
SAME_ERROR = 1.15
LEAST_GAIN = 24  # triangles
NOTHING = np.empty((0, 3), np.int32)


class Lod(NamedTuple):
    error: float  # in the mesh's units
    corners: Array  # (triangles, 3) places in the full mesh's indices. A triangle's three have one material


@dataclass(frozen=True, eq=False)
class Chain:
    """For some of a mesh's triangles, which switch together."""

    triangles: Array  # their numbers
    lods: Sequence[Lod] = ()  # the full triangles are not among them. The last may be empty

    def within(self, error: float) -> Array:
        """The corners of the simplest version that has no more than this error."""
        if number := bisect_right(self.lods, error, key=lambda lod: lod.error):
            return self.lods[number - 1].corners
        return self.triangles[:, None] * 3 + np.arange(3)

    def drawn(self, number: int) -> Array:
        """The corners of a level, or of the last that is not empty. 0 is the full one."""
        lods = [lod for lod in self.lods[:number] if len(lod.corners)]
        return lods[-1].corners if lods else self.within(-1)


def budget_for(mesh: Geometry) -> float:
    """The triangles that its levels may have, by what it costs itself."""
    return PER_VERTEX * len(mesh.positions) + PER_TRIANGLE * len(mesh.triangles)


def combined(chains: Sequence[Chain], budget: float = np.inf) -> Chain:
    """One chain for all, with only the levels that pay. Corners keep the order of the full triangles, roughly.

    Levels lie as close together as the `budget` allows, which counts the triangles of all.
    """
    gains: dict[float, int] = {}
    for chain in chains:
        count = len(chain.triangles)
        for error, corners in chain.lods:
            gains[error], count = gains.get(error, 0) + count - len(corners), len(corners)
    triangles, errors = np.sort(np.concatenate([chain.triangles for chain in chains])), sorted(gains)
    counts = list(accumulate(map(gains.__getitem__, errors), sub, initial=len(triangles)))
    for shrink in SHRINKS:
        steps = _steps(errors, counts, shrink)
        if sum(count for _, count in steps) <= budget:
            break
    found = {error: np.vstack([chain.within(error) for chain in chains]) for error, _ in steps}
    return Chain(triangles, [Lod(error, rows(each, stable_order(each.max(axis=1)))) for error, each in found.items()])


def _steps(errors: list[float], counts: list[int], shrink: float) -> list[tuple[float, int]]:
    """`counts` begins with that of the full mesh. A level gives way to one that has hardly more error."""
    steps, last, reach = list[tuple[float, int]](), counts[0], -1.0
    for error, count in zip(errors, counts[1:]):
        if error <= reach:
            steps[-1], last = (error, count), count
        elif count <= min(shrink * last, last - LEAST_GAIN) or not count:
            steps.append((error, count))
            last, reach = count, error * SAME_ERROR
    return steps
