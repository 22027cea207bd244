"""Tracks the directions in which each source can still see, within one octant. `beams.py` uses it to drop beams.

When a low, narrow beam down a street is joined with a wide one over the roofs, the result is both low and wide, and
this error grows from cell to cell. A skyline remembers which directions are blocked already, which stops that.
"""

import numpy as np

from ..arrays import Array, run_starts, stable_order

HEADINGS = 64  # one for each bit of a uint64
BANDS, BANDS_PER_OCTAVE = 32, 5  # bands of elevation, on a logarithmic scale; the last is the flattest
FROM = ~np.uint64(0) << np.arange(HEADINGS, dtype=np.uint64)


class Skylines:
    """A bit mask of open headings for each source and band of elevation. `slopes` are always those of `Beams`."""

    def __init__(self, sources: int) -> None:
        self._open = np.full((sources, BANDS), FROM[0])

    def narrow_to(self, sources: Array, slopes: Array) -> None:
        """Closes every direction that lies beside or below all these beams. Pass all the beams that are left."""
        places = sources * BANDS + _band(slopes[0, 2] + slopes[1, 1])
        order, left = stable_order(places), np.zeros_like(self._open)
        starts = run_starts(places := places.take(order))[:-1]
        left.put(places.take(starts), np.bitwise_or.reduceat(_headings(slopes).take(order), starts))
        self._open &= np.bitwise_or.accumulate(left[:, ::-1], axis=1)[:, ::-1]

    def allow(self, sources: Array, slopes: Array) -> Array:
        """Returns a mask of the beams that include a direction which is still open."""
        steepest = _band(1 / (slopes[1, 2] + 1e-9) + 1 / (slopes[0, 1] + 1e-9))
        return np.asarray(self._open.take(sources * BANDS + steepest) & _headings(slopes) != 0)


def _band(runs: Array) -> Array:
    """Returns the band of each elevation, which is given as horizontal distance per unit of height."""
    bands: Array = (np.log2(np.maximum(runs, 1)) * BANDS_PER_OCTAVE).astype(np.int64).clip(max=BANDS - 1)
    return bands


def _headings(slopes: Array) -> Array:
    """Returns a bit mask of the headings that each beam spans. The lowest bit is along X, and the highest along Y."""
    first, from_last = ((HEADINGS - 1e-3) / (1 + each) for each in (slopes[1, 0], slopes[0, 0]))
    masks: Array = FROM.take(first.astype(np.int64)) & FROM[0] >> from_last.astype(np.uint64)
    return masks
