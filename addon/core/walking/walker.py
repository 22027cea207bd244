"""The walker's body and what it can do, and the lengths that follow from those."""

import math
from dataclasses import dataclass

# In heights: how far a runner gets while falling by the same distance. For 1.8 m, that is a sprint of 7 m/s.
STRIDE = 5.5
DEEPEST_FALL = 55  # in heights: a longer fall is never followed, or it would end on the sky dome
DEEPEST_OPEN_FALL = 8  # the same, unless it is down a shaft


@dataclass(frozen=True)
class Walker:
    height: float
    radius: float
    step: float
    jump: float
    slope: float  # in degrees
    falls_anywhere: bool = False  # whether a deep fall from an open edge is followed too

    @property
    def side(self) -> float:
        """Of a column: small enough that the cell at its centre lies within a walker who is anywhere in it."""
        return self.radius / 1.2

    @property
    def cell_area(self) -> float:
        return self.side ** 2 / 2

    @property
    def headroom(self) -> float:
        """The lowest opening that the walker passes. It is less than a crouch, since cells make slopes thicker."""
        return 0.4 * self.height

    @property
    def least_opening(self) -> float:
        """The narrowest that the walker is sure to pass."""
        return min(2 * self.radius, self.height / 2)

    @property
    def lowest_eye(self) -> float:
        """Above a cell's floor, which on a slope is higher than the feet."""
        return 0.25 * self.height

    @property
    def rise(self) -> float:
        """The highest step, or what a slope rises across a cell."""
        return max(self.step, min(self.side * math.tan(math.radians(self.slope)), self.height)) + self.side / 8

    @property
    def deepest_fall(self) -> float:
        return DEEPEST_FALL * self.height

    @property
    def deepest_open_fall(self) -> float:
        return self.deepest_fall if self.falls_anywhere else DEEPEST_OPEN_FALL * self.height

    @property
    def stride(self) -> float:
        """After `level_flight`, a jump falls by the square of the further distance over this."""
        return STRIDE * self.height

    @property
    def level_flight(self) -> float:
        """How far from the takeoff a running jump may still be at its top."""
        return math.sqrt(self.stride * self.jump) + 2 * self.radius
