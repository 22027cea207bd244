"""Vertices in the order in which the indices first use them, so that the GPU reads its buffer front to back."""

import threading

import numpy as np

from ..arrays import Array


class FirstUse(threading.local):
    """Numbers the vertices of subsets of one large buffer, in time that depends on the subset alone.

    Each thread that uses it gets marks of its own.
    """

    def __init__(self, vertex_count: int) -> None:
        self._marks = np.empty(vertex_count, np.int32)

    def firsts(self, indices: Array) -> Array:
        """For each of (n,) indices, whether it is the first to name its vertex."""
        places = np.arange(len(indices), dtype=np.int32)
        indices = indices.astype(np.intp, copy=False)
        self._marks[indices[::-1]] = places[::-1]  # of several writes to one place, the last stays
        firsts: Array = self._marks.take(indices) == places
        return firsts

    def count(self, triangles: Array) -> int:
        return int(np.count_nonzero(self.firsts(triangles.ravel())))

    def renumber(self, triangles: Array) -> tuple[Array, Array]:
        """The used vertices in order of first use, and the triangles with indices into that list."""
        indices = triangles.ravel().astype(np.intp)
        used = indices[self.firsts(indices)]
        self._marks[used] = np.arange(len(used), dtype=np.int32)
        return used, self._marks.take(indices).reshape(-1, 3)
