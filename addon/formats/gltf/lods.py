"""Levels of detail in a glTF file: an optional extension of primitives. See docs/reference/file-formats.md."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, bounds, rows, run_starts
from ...core.lod.chains import Chain
from ...core.mesh.geometry import y_up
from .document import Document, Json
from .references import LODS


class MeshLods:
    """The chains of one mesh, for its primitives."""

    def __init__(self, chains: Sequence[Chain], positions: Array, triangles: Array) -> None:
        self._chains, self._numbers = chains, np.empty(len(triangles), np.int32)
        self._boxes = [np.ravel(bounds(y_up(rows(positions, rows(triangles, chain.triangles).ravel()))))
                       for chain in chains]
        for number, chain in enumerate(chains):
            self._numbers[chain.triangles] = number

    def extended(self, document: Document, primitive: Json, triangles: Array, vertices: Array) -> Json:
        """`triangles` are the numbers of those that the primitive draws, and `vertices` its indices for them."""
        if not self._chains:
            return primitive
        indices = np.full((len(self._numbers), 3), -1, np.int32)
        indices[triangles] = vertices.reshape(-1, 3)
        parts, levels = [], []
        for count, number in self._runs(triangles):
            lods = self._chains[number].lods
            own = [each[each[:, 0] >= 0] for each in (indices.ravel().take(lod.corners) for lod in lods)]
            levels += own
            parts.append({"triangles": [count, *map(len, own)], "errors": [_short(lod.error) for lod in lods],
                          "box": list(map(_short, self._boxes[number]))})
        if not levels:
            return primitive
        extension: Json = {"parts": parts}
        if len(joined := np.vstack(levels)):
            extension["indices"] = document.add_indices(joined, int(vertices.max()) + 1)
        document.use(LODS)
        return primitive | {"extensions": primitive.get("extensions", {}) | {LODS: extension}}

    def _runs(self, triangles: Array) -> Iterator[tuple[int, int]]:
        numbers = self._numbers.take(triangles)
        return ((last - first, numbers[first]) for first, last in pairwise(run_starts(numbers).tolist()))


def _short(value: float) -> float:
    return float(f"{value:.5g}")
