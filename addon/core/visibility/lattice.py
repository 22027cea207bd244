"""The grid on which `flooding.py` follows every line of sight from a box through one cube face of directions.

It is a perspective view from an apex behind the box. Its axes are the view's columns, its rows, and slices that are
evenly spaced in 1 / depth. Lines stay straight in it, and no line from the box moves more than one column or row per
slice.
"""

import numpy as np

from ..arrays import Array

SLANT = 0.0437  # columns and rows lean this much, so that a long vertical or horizontal slit always has nodes in it
WINDOW = 1 + SLANT  # the largest slope in the view
WORD = 64


class Lattice:
    """The lattice for a box with the (3,) half sides `half`: right, up and forward. `size` is a multiple of WORD."""

    def __init__(self, half: Array, size: int) -> None:
        self.half, self.size = half, size
        self.step = 2 * WINDOW / size
        self.widths = half[:2] + SLANT * half[1::-1]  # half of the box along the leaning axes
        self.back = float(max(*self.widths, half[2])) / WINDOW
        self.front = self.back + 2 * float(half[2])
        self.fastest = WINDOW * self.front + float(self.widths.max())
        self.spacing = self.step / self.fastest
        self.front_slice = int((1 / self.back - 1 / self.front) / self.spacing)
        self.horizon = self.front_slice + 1 / self.front / self.spacing
        self.slices = int(self.horizon) + 1

    def around_apex(self, right: Array, up: Array, forward: Array) -> Array:
        """Converts coordinates relative to the box's centre into slanted coordinates relative to the apex."""
        return np.stack([right + SLANT * up, up - SLANT * right, forward + (self.front - self.half[2])])

    def outside(self, points: Array) -> Array:
        """Returns outcodes for (3, ...) points relative to the apex: a bit for each side that a point is beyond."""
        x, y, z = points
        edge = z * WINDOW
        sides = (x > edge, x < -edge, y > edge, y < -edge, z < self.back)
        return np.asarray(sum(side.view(np.uint8) << np.uint8(bit) for bit, side in enumerate(sides)))

    def project(self, corners: Array) -> tuple[Array, Array]:
        """Clips (3 axes, 3 corners, n) triangles, given relative to the apex, and projects them into the lattice.

        Returns the pieces, and the triangle that each came from.
        """
        pieces, owners = _clip(corners, self.back)
        nearness = 1 / pieces[2]
        pieces[:2] *= nearness / self.step
        pieces[:2] += self.size / 2 - 0.5
        pieces[2] = self.horizon - nearness / self.spacing
        return pieces, owners

    def crossing_counts(self, pieces: Array) -> Array:
        """Estimates how many lattice lines each piece crosses, which is what it costs as an occluder."""
        ends = np.array([self.size, self.size, self.slices])[:, None]
        x, y, z = pieces.max(axis=1).clip(0, ends) - pieces.min(axis=1).clip(0, ends)
        areas = np.abs(np.cross(pieces[:, 1] - pieces[:, 0], pieces[:, 2] - pieces[:, 0], axis=0)) / 2
        counts: Array = np.minimum(areas, (y * z, z * x, x * y)).sum(axis=0)
        return counts

    def nearness(self) -> Array:
        """Returns 1 / depth for each slice."""
        return (self.horizon - np.arange(self.slices)) * self.spacing

    def box_runs(self) -> tuple[Array, Array]:
        """Returns the first and the past-the-last column of the nodes inside the box, by slice and row.

        Both are (front_slice + 1, size). A thin box is widened, so that every slice has a node in it.
        """
        scale = self.nearness()[:self.front_slice + 1, None] * (1 + SLANT**2) / self.step
        wide, high = (np.maximum(half * scale, 0.6) for half in self.half[:2])
        middle = self.size / 2 - 0.5
        row = np.arange(self.size) - middle
        first = np.ceil(np.maximum(SLANT * row - wide, (-row - high) / SLANT) + middle)
        last = np.floor(np.minimum(SLANT * row + wide, (high - row) / SLANT) + middle)
        return first.clip(0, self.size).astype(np.int32), (last + 1).clip(0, self.size).astype(np.int32)

    def speeds(self, axis: int, band: int) -> Array:
        """Returns how many nodes per slice a line from the box can move up an axis, as (slices, size / band)."""
        nearness = self.nearness()[:, None]
        low = np.arange(0, self.size, band) * self.step - WINDOW
        lead = self.widths[axis]
        with np.errstate(divide="ignore", invalid="ignore"):
            from_box = np.maximum(*((lead + (low + band * self.step) * depth) / (1 - depth * nearness)
                                    for depth in (self.back, self.front)))
            from_box[:self.front_slice + 1] = np.inf
            within_window = (WINDOW - low) / nearness
        speeds: Array = np.minimum(from_box, within_window) / self.fastest
        return speeds


def _clip(corners: Array, depth: float) -> tuple[Array, Array]:
    """Clips away what is nearer than `depth`. Returns triangles of the same winding, and the source of each."""
    past = corners[2] >= depth
    counts = past.sum(axis=0)
    whole = np.flatnonzero(counts == 3)
    pieces, owners = [corners.take(whole, axis=2)], [whole]
    for count in (1, 2):
        cut = np.flatnonzero(counts == count)
        lone = (past[:, cut] == (count == 1)).argmax(axis=0)
        a, b, c = (corners[:, (lone + turn) % 3, cut] for turn in range(3))
        ab, ac = (a + (end - a) * ((depth - a[2]) / (end[2] - a[2])) for end in (b, c))
        for piece in [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]:
            pieces.append(np.stack(piece, axis=1))
            owners.append(cut)
    return np.concatenate(pieces, axis=2), np.concatenate(owners)
