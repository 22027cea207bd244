"""Light in 8 bits. The curve is logarithmic, so a step is the same share beside a torch and in a corner."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array

TOE_QUANTILE = 0.25  # of the lit texels: those below it are the dark shades
MOST_RANGE = 2.0**16  # of the peak over the toe, at which a step is 4.4%


class LightCurve(NamedTuple):
    """A value from 0 to 1 stands for the light `toe * ((1 + peak / toe) ** value - 1)`."""

    toe: float
    peak: float

    @classmethod
    def fitting(cls, light: Array) -> "LightCurve":
        if not len(lit := light[light > 0]):
            return cls(1.0, 1.0)
        peak = float(lit.max())
        return cls(max(float(np.quantile(lit, TOE_QUANTILE)) / 2, peak / MOST_RANGE), peak)

    def encode(self, light: Array) -> Array:
        return np.asarray(np.round(255 * np.log1p(light.clip(0) / self.toe) / np.log1p(self.peak / self.toe)) / 255)

    def decode(self, values: Array) -> Array:
        return np.asarray(self.toe * np.expm1(values * np.log1p(self.peak / self.toe)))
