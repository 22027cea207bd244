"""Chains of ever simpler versions of a mesh, and the choice of those that are worth storing."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array

SHRINK = 0.75  # a level has at most this share of the one before, so all together are at most 3 times the mesh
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


def combined(chains: Sequence[Chain]) -> Chain:
    """One chain for all, with only the levels that pay. Corners keep the order of the full triangles, roughly."""
    gains: dict[float, int] = {}
    for chain in chains:
        count = len(chain.triangles)
        for error, corners in chain.lods:
            gains[error], count = gains.get(error, 0) + count - len(corners), len(corners)
    triangles, lods = np.sort(np.concatenate([chain.triangles for chain in chains])), list[Lod]()
    count = last = len(triangles)
    for error, gain in sorted(gains.items()):
        count -= gain
        if count <= min(SHRINK * last, last - LEAST_GAIN) or not count:
            corners, last = np.vstack([chain.within(error) for chain in chains]), count
            lods.append(Lod(error, corners[corners.max(axis=1).argsort(kind="stable")]))
    return Chain(triangles, lods)
