"""Frustum culling as engines do it: the box around an object against the four sides of a camera's view.

Boxes are (..., 2, 3): the lowest and the highest corner.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, scattered

VIEWS = 64
SAMPLE = 2048  # a cost over more boxes than this is estimated from a sample


class Lens(NamedTuple):
    """A camera's half angles, in radians."""

    half_width: float
    half_height: float
    lines: int = 1080  # of pixels

    @property
    def pixel(self) -> float:
        """The size of a pixel at a distance of 1."""
        return float(2 * np.tan(self.half_height) / self.lines)


# The one camera that dividing, rooms, LOD distances and the report's figures assume: 70 degrees high at 16:9.
LENS = Lens(np.arctan(np.tan(np.radians(35)) * 16 / 9), np.radians(35))


class Frusta:
    """The side planes of views from (n, 3) eyes.

    `axes` is (3, n, 3): right, up and forward. The half angles are (n, 1), or one number for all views.
    """

    def __init__(self, eyes: Array, axes: Array, half_width: Array | float, half_height: Array | float) -> None:
        right, up, forward = axes
        self.inward = inward = np.concatenate([np.sin(angle) * forward + np.cos(angle) * side for angle, side in (
            (half_width, right), (half_width, -right), (half_height, up), (half_height, -up))])
        self.limits = (inward * np.tile(eyes, (4, 1))).sum(axis=1)
        # These pick the corner of a box that lies deepest inside each side.
        self.factors = np.concatenate([np.minimum(inward, 0), np.maximum(inward, 0)], axis=1).T.copy()

    def share_seeing(self, boxes: Array) -> Array:
        """Returns for each box the share of the views that draw it."""
        inside = boxes.reshape(-1, 6) @ self.factors >= self.limits
        shares: Array = inside.reshape(*boxes.shape[:-2], 4, VIEWS).all(axis=-2).mean(axis=-1)
        return shares

    def mean_drawn(self, boxes: Array, amounts: Array) -> float:
        """Returns how much a view draws on average, where each box holds an amount of something, such as triangles."""
        if len(boxes) <= SAMPLE:
            return float(amounts @ self.share_seeing(boxes))
        return float(amounts.sum() * self.share_seeing(weighted_sample(boxes, amounts)).mean())


def panorama(eyes: Array, stray: float = 0) -> Frusta:
    """Returns horizontal views in all directions. They take turns among the eyes, each moved by up to `stray`."""
    headings = np.arange(VIEWS) * (2 * np.pi / VIEWS)
    offsets = _level(2 * np.pi * scattered(VIEWS)) * stray * (np.arange(VIEWS) % 5 / 4)[:, None]
    return Frusta(np.resize(eyes, (VIEWS, 3)) + offsets, upright_axes(headings), LENS.half_width, LENS.half_height)


def upright_axes(headings: Array, pitch: float = 0) -> Array:
    """Returns the (3, n, 3) right, up and forward axes of cameras with these headings and no roll."""
    ahead, sky = _level(headings), np.array([0, 0, 1])
    return np.stack([_level(headings - np.pi / 2), np.cos(pitch) * sky - np.sin(pitch) * ahead,
                     np.cos(pitch) * ahead + np.sin(pitch) * sky])


def through_cameras(views: list[tuple[Array, float]]) -> Frusta:
    """Returns the frusta of cameras, each given as a 4x4 matrix and the full angle of a square view."""
    matrices, angles = (np.array(values) for values in zip(*views))
    axes = (matrices[:, :3, :3] * (1, 1, -1)).transpose(2, 0, 1)
    return Frusta(matrices[:, :3, 3], axes, angles[:, None] / 2, angles[:, None] / 2)


def weighted_sample(boxes: Array, amounts: Array) -> Array:
    """Returns SAMPLE boxes, among which each box appears in proportion to its amount."""
    sample: Array = boxes[amounts.cumsum().searchsorted(scattered(SAMPLE) * amounts.sum())]
    return sample


def _level(headings: Array) -> Array:
    return np.stack([np.cos(headings), np.sin(headings), np.zeros_like(headings)], axis=1)
