"""Decides where textures and plain values lie in atlases.

A tile starts and ends on a multiple of twice the padding. So down to the mipmap in which that is one texel, no texel
mixes two tiles, and bilinear filtering reaches no neighbour. A plain value needs no padding: its faces have one UV,
so a GPU always reads the finest mipmap.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .packing import pack

BLOCK = 4  # texels across a block of texture compression
SLACK = 0.25  # how much more than one repeat a texture may cover before it counts as tiling
PERIODS = {"REPEAT": 1, "MIRROR": 2}


@dataclass(frozen=True)
class Limits:
    size: int
    padding: int

    @staticmethod
    def rounded(size: int, padding: int) -> "Limits":
        """Rounds both limits to powers of two, and leaves room for at least one tile."""
        size = 1 << size.bit_length() - 1
        return Limits(size, min(1 << (padding - 1).bit_length(), size // 4))

    @property
    def unit(self) -> int:
        return 2 * self.padding

    @property
    def cell(self) -> int:
        """The side of a plain value in texels. It fills whole blocks, also in a smaller copy of the image."""
        return min(4 * BLOCK, self.unit)


@dataclass(eq=False)
class Spot:
    """A rectangle in an atlas."""

    page: int
    corner: Array  # (2,) texels
    extent: Array  # (2,) texels


def repeats_before(uvs: Array, wrap: tuple[str, str]) -> Array:
    """Returns the (n, 1, 2) whole repeats to subtract from (n, 3, 2) UVs to put each triangle into the first."""
    periods = np.array([PERIODS.get(mode, 0) for mode in wrap])
    shifts: Array = np.floor(uvs.mean(axis=1, keepdims=True) / np.maximum(periods, 1)) * periods
    return shifts


def is_tiling(uvs: Array, wrap: tuple[str, str]) -> bool:
    """Whether (..., 2) UVs show a repeating texture more than about once."""
    return any(mode in PERIODS and np.ptp(uvs[..., axis]) > 1 + SLACK for axis, mode in enumerate(wrap))


def tears(triangles: Array, shifts: Array) -> bool:
    """Whether triangles that share a vertex have different shifts: then the texture runs on across them."""
    of_vertices = np.empty((triangles.max() + 1, 2))
    of_vertices[triangles] = shifts
    return bool((of_vertices[triangles] != shifts).any())


def crop(uvs: Array, size: Array, limits: Limits) -> tuple[Array, Array]:
    """Returns the first texel and the extent of the padded tile that (..., 2) UVs need from a texture of this size."""
    hair = 1e-2  # of a texel: UVs of 1.0000001 need no more room
    low, high = (np.array([extreme(uvs[..., axis]) for axis in range(2)]) * size for extreme in (np.min, np.max))
    first = (np.floor((low + hair) / limits.padding) - 1) * limits.padding  # aligned, to keep the texture's own mipmaps
    extent = np.ceil((high - hair + limits.padding - first) / limits.unit) * limits.unit
    return first.astype(np.int64), np.maximum(extent, limits.unit).astype(np.int64)


def lay_out(extents: list[Array], values: int, limits: Limits) -> tuple[list[Spot], list[Array]]:
    """Returns a spot for each tile and then for each plain value, and each atlas's size in powers of two."""
    unit, side = limits.unit, limits.cell
    across = unit // side
    blocks = -(-values // across**2)
    sizes = np.array([*extents, *[(unit, unit)] * blocks]) // unit
    packing = pack(sizes, limits.size // unit)
    bins, corners = packing.bins, packing.corners
    pages = []
    for page in range(len(packing.extents)):
        members = np.flatnonzero(bins == page)
        corners[members], size = _smallest_page(sizes[members], corners[members], limits.size // unit)
        pages.append(size * unit)
    spots = [Spot(int(bins[number]), corners[number] * unit, extent) for number, extent in enumerate(extents)]
    for number in range(values):
        block, cell = divmod(number, across**2)
        block += len(extents)
        spots.append(Spot(int(bins[block]), corners[block] * unit + np.array(divmod(cell, across))[::-1] * side,
                          np.array([side, side])))
    return spots, pages


def _smallest_page(sizes: Array, corners: Array, limit: int) -> tuple[Array, Array]:
    """Returns the corners and the size of the smallest page, in powers of two, that holds these rectangles.

    The packer minimizes the exact area, which rounding may waste. So this tries each smaller page too.
    """
    def rounded(candidate: Array) -> Array:
        return np.array([1 << (side - 1).bit_length() for side in (candidate + sizes).max(axis=0).tolist()])

    candidates = [corners]
    while limit >= sizes.max() and limit**2 >= sizes.prod(axis=1).sum():
        for stretch in ((1, 1), (1, 2), (2, 1)):  # stretched rectangles in a square are rectangles in half of it
            if (sizes * stretch).max() <= limit and not (packing := pack(sizes * stretch, limit)).bins.any():
                candidates.append(packing.corners // stretch)
        limit //= 2
    best = min(candidates, key=lambda candidate: (rounded(candidate).prod(), rounded(candidate).max()))
    return best, rounded(best)
