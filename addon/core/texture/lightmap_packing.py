"""Packs lightmaps: tiles for regions of a lightmap layer, sized by their area in the world and padded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, in_parallel, morton_codes, rows, spans
from ..mesh.placing import World
from ..mesh.streams import LIGHTMAP_SLOT
from .charts import extremes
from .packing import Packing, pack

LEAST_DENSITY, MOST_DENSITY = 2.0, 32.0  # texels per metre, when it is chosen to fit
LIKELY_FILL = 0.96  # of a bin, by the packer
UNTIED = -1
BARE_MARGIN = 0.625  # texels: half of one, and an eighth by which compression may move a UV
SAME_SIZE = 1.25
TRIANGLES_AT_ONCE = 1 << 16


@dataclass
class UvRegions:
    """The regions of a lightmap UV layer that each get a tile: whole objects, or single charts."""

    low: Array  # (n, 2) the corner of its UVs' bounds
    extent: Array  # (n, 2) their size
    metres: Array  # (n, 2) the same in the world
    places: Array  # (n, 3) a point on it

    def __getitem__(self, chosen: Array) -> "UvRegions":
        return UvRegions(*(rows(values, chosen) for values in (self.low, self.extent, self.metres, self.places)))


@dataclass
class PackedTiles:
    sheets: Array  # (n,) the lightmap of each region
    tiles: Array  # (n, 4) scales and offsets
    sides: list[int]  # of each lightmap, which is square
    density: float
    shrunk: Array  # (n,) whether the region was too large for a lightmap at that density


def measure_regions(world: World, vertex_regions: Array, triangles: Array) -> UvRegions:
    """Measures each region from these triangles. `vertex_regions` gives each vertex's region."""
    uvs, count = world.uvs[LIGHTMAP_SLOT], int(vertex_regions.max()) + 1

    def measures(part: slice) -> tuple[int, Array]:
        a, b, c = rows(world.triangles, triangles[part]).T
        p, q = (np.ascontiguousarray((rows(world.positions, end) - rows(world.positions, a)).T) for end in (b, c))
        s, t = (np.ascontiguousarray((rows(uvs, end) - rows(uvs, a)).T, np.float64) for end in (b, c))
        pp, pq, qq = (p * p).sum(axis=0), (p * q).sum(axis=0), (q * q).sum(axis=0)
        # Metres per unit of U and of V, each times the area in UV space.
        along = [np.sqrt(np.abs(pp * t[k] ** 2 - 2 * pq * s[k] * t[k] + qq * s[k] ** 2)) for k in (1, 0)]
        columns = np.sqrt(np.abs(pp * qq - pq * pq)), np.abs(s[0] * t[1] - s[1] * t[0]), *along
        regions = vertex_regions.take(a)
        first = int(regions.min())
        return first, np.stack([np.bincount(regions - first, column) for column in columns]) / 2

    totals = np.zeros((4, count))
    for first, partial in in_parallel(measures, spans(len(triangles), TRIANGLES_AT_ONCE)):
        totals[:, first:first + partial.shape[1]] += partial
    area, uv_area, along_u, along_v = totals
    low, high = extremes(vertex_regions, uvs, count)
    extent = high.astype(np.float64) - low
    with np.errstate(all="ignore"):
        scale, aspect = np.sqrt(area / np.minimum(uv_area, extent.prod(axis=1))), np.sqrt(along_u / along_v)
        metres = np.nan_to_num(extent * np.stack([scale * aspect, scale / aspect], axis=1), posinf=0)
    vertices = np.zeros(count, np.int64)
    vertices[vertex_regions] = np.arange(len(vertex_regions))
    return UvRegions(low, extent, metres, rows(world.positions, vertices))


def pack_tiles(regions: UvRegions, smallest: Array, ties: Array, density: float, limit: int, paddings: Array,
               kits: Sequence[Array]) -> PackedTiles:
    """Gives each region a tile in a lightmap of at most `limit` texels a side.

    `smallest` is each region's least side in texels. Regions with the same tie share a lightmap, unless it is UNTIED. A
    density of 0 stands for the highest that fits one lightmap. A region with no padding ends just inside the centres of
    its outer texels, so bilinear filtering reads no others.

    A kit holds the regions of a repeated mesh, as (placements, charts). Its rows share one layout, each with a scale
    and an offset of its own, so that they can be instances.
    """
    paddings, factors = paddings.copy(), [_factors(regions.metres[kit]) for kit in kits]
    for kit, factor in zip(kits, factors):
        paddings[kit] = np.maximum(paddings[kit], factor.max() > 1)  # scaled charts miss the texels' centres
    margins = np.where(paddings, 2 * paddings, 2 * BARE_MARGIN)[:, None]

    def sizes(texels_per_metre: float) -> Array:
        texels = regions.metres * texels_per_metre
        wanted = np.where(paddings[:, None], np.ceil(texels - 1e-3), np.round(texels + margins))
        padded: Array = np.minimum(np.maximum(wanted, smallest[:, None]) + 2 * paddings[:, None], limit)
        return padded.astype(np.int64)

    def seems_to_fit(rectangles: Array) -> bool:
        return bool(np.multiply(*rectangles.T).sum() <= LIKELY_FILL * limit**2)

    def fits(texels_per_metre: float) -> bool:
        return (seems_to_fit(loose := sizes(texels_per_metre))
                and seems_to_fit(blocks := _Blocks(loose, kits, factors, limit).sizes)
                and not pack(blocks, limit).bins.any())

    if not density:
        density = MOST_DENSITY if seems_to_fit(sizes(LEAST_DENSITY)) else LEAST_DENSITY
        while density > LEAST_DENSITY and not fits(density):
            density = max(round(density * 0.96, 2), LEAST_DENSITY)
    blocks = _Blocks(sizes(density), kits, factors, limit)
    shrunk = np.maximum(*regions.metres.T) * density > limit - margins[:, 0] + 1
    cells, places, ties = blocks.cells, regions.places[blocks.leaders], ties[blocks.leaders]
    packing = _pack_neighbours_together(blocks.sizes, places, limit)
    if len(packing.extents) > 1 and (ties != UNTIED).any():
        reduced, packing = _pack_tied(blocks.sizes, places, ties, limit, int(paddings.min()))
        is_reduced = (reduced < blocks.sizes).any(axis=1).take(blocks.numbers)
        cells, shrunk = np.where(is_reduced[:, None], reduced[blocks.numbers], cells), shrunk | is_reduced
    sides = np.minimum(-(-packing.extents[:, 0] // 4) * 4, limit)  # GPUs compress blocks of 4 by 4
    sheets = packing.bins.take(blocks.numbers)
    side, spread = sides.take(sheets)[:, None], regions.extent > 0
    inner = np.maximum(cells - margins, np.minimum(paddings, 1)[:, None]) * spread
    scales = inner * blocks.factors / side / np.where(spread, regions.extent, 1)
    corners = packing.corners[blocks.numbers] + (blocks.within + (cells - inner) / 2) * blocks.factors
    return PackedTiles(sheets, np.concatenate([scales, corners / side - regions.low * scales], axis=1), sides.tolist(),
                       density, shrunk)


def _factors(metres: Array) -> Array:
    """Returns how much larger each row of a kit is than the smallest. If all differ little, they count as equal."""
    lengths = metres.sum(axis=(1, 2))
    factors = np.maximum(lengths / lengths[lengths > 0].min(initial=np.inf), 1)
    return factors if factors.max() > SAME_SIZE else np.ones(len(factors))


class _Blocks:
    """The rectangles to pack: one for each row of a kit, and one for each other region."""

    def __init__(self, sizes: Array, kits: Sequence[Array], factors: Sequence[Array], limit: int) -> None:
        self.cells, self.within, self.factors = sizes.copy(), np.zeros_like(sizes), np.ones((len(sizes), 1))
        leaders, blocks = np.arange(len(sizes)), sizes.copy()
        for kit, factor in zip(kits, factors):
            cells = sizes[kit[factor.argmin()]]
            if not (block := pack(cells, limit)).bins.any():  # else it is too large to share a layout
                factor = np.minimum(factor, limit / block.extents.max())
                self.cells[kit], self.within[kit], self.factors[kit] = cells, block.corners, factor[:, None, None]
                leaders[kit], blocks[kit[:, 0]] = kit[:, :1], np.ceil(block.extents * factor[:, None] - 1e-6)
        self.leaders, self.numbers = np.unique(leaders, return_inverse=True)
        self.sizes = blocks[self.leaders]


def _pack_tied(sizes: Array, places: Array, ties: Array, limit: int, padding: int) -> tuple[Array, Packing]:
    """Packs each set of tied regions as one block, shrunk if it must be. Returns the final sizes and the packing."""
    sizes, blocks = sizes.copy(), sizes.copy()
    leaders, within = np.arange(len(sizes)), np.zeros_like(sizes)
    for tie in np.unique(ties[ties != UNTIED]):
        members = np.flatnonzero(ties == tie)
        while (block := pack(sizes[members], limit)).bins.any():
            if sizes[members].max() == 1:  # more charts than texels: they have to share
                block = Packing(block.bins, block.corners, np.array([[limit, limit]]))
                break
            has_room = sizes[members].max() > 2 * padding + 1
            sizes[members] = np.maximum(sizes[members] * 9 // 10, 2 * padding + 1 if has_room else 1)
        leaders[members], within[members], blocks[members[0]] = members[0], block.corners, block.extents[0]
    firsts, numbers = np.unique(leaders, return_inverse=True)
    packing = _pack_neighbours_together(blocks[firsts], places[firsts], limit)
    return sizes, Packing(packing.bins[numbers], packing.corners[numbers] + within, packing.extents)


def _pack_neighbours_together(sizes: Array, places: Array, limit: int) -> Packing:
    """Packs regions so that those near each other share a lightmap, unless that takes more lightmaps.

    A batch has only one lightmap, so this keeps batches compact.
    """
    fewest = pack(sizes, limit, square=True)
    if len(fewest.extents) == 1:
        return fewest
    order = along_z_curve(places)
    areas = np.multiply(*sizes.T)
    totals = areas.take(order).cumsum()
    bins, corners, extents = np.zeros_like(fewest.bins), np.zeros_like(fewest.corners), []
    waiting, taken, placed = order[:0], 0, 0
    for number in range(len(fewest.extents)):
        reach = int(totals.searchsorted(placed + limit**2)) + 1
        waiting, taken = np.concatenate([waiting, order[taken:reach]]), max(taken, reach)
        packing = pack(rows(sizes, waiting), limit, square=True)
        fits = packing.bins == 0
        bins[waiting[fits]], corners[waiting[fits]] = number, packing.corners[fits]
        extents.append(packing.extents[0])
        placed += areas.take(waiting[fits]).sum()
        waiting = waiting[~fits]
        if placed == totals[-1]:
            return Packing(bins, corners, np.array(extents))
    return fewest


def along_z_curve(places: Array) -> Array:
    """Returns the order of (n, 3) places along a Morton curve."""
    return np.argsort(morton_codes(places, np.array([0, len(places)]), bits=7), kind="stable")
