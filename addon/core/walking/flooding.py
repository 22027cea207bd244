"""Floods a heightfield from the starts: along the ground, then through the air, until no jump lands anywhere new."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, bounds, components, distinct, run_numbers, run_starts, scattered
from ..visibility.eye_space import EyeSpace
from .heightfield import MIDDLE, MOST_COLUMNS, TILE, TILES, Heightfield, TooLarge, appended
from .moves import BUCKETS, connected_spans, follow_moves

LOOK_AHEAD = 1.5  # in heights: a lower flight goes on if it will be the higher one after this distance
SHAFT_AREA = 120  # in square heights. A deep fall that can end on more floor than this is from an open edge
LEDGE_AREA, LEDGE_WIDTH = 1, 0.25  # the least, in heights. The width is twice the area over the outline
LEDGES_SHARE, LEDGES_AREA = 0.5, 800  # the most that all may have: of the floor that was walked, and in square heights
TILES_AT_ONCE = 8


class Reach(NamedTuple):
    space: EyeSpace
    standing: Array  # for each span: the highest eye of someone who stands in it, or minus infinity
    ceilings: Array  # the highest that a camera could be in it
    is_walked: Array  # else it is on a ledge that only the game's code can put the player on


class Flood:
    """Whoever gets into a span can drop to its floor, and take off from there."""

    def __init__(self, field: Heightfield) -> None:
        self._field, self._walker = field, field.walker
        # For each span: the best reach of anyone in it, now and a little further on.
        self._reaches, self._later_reaches = np.full((2, field.count), -np.inf, np.float32)
        self._trodden = np.zeros(field.count, bool)  # whether anyone has been on its floor
        self._is_far_below = np.zeros(field.count, bool)  # whether anyone has flown through it, far above it
        self._waiting: dict[int, list[Array]] = defaultdict(list)  # by tile: spans beside it, until it is loaded
        self._flights, self._heads = np.zeros((1, 4)), np.zeros(BUCKETS + 1, np.int64)  # a bucket queue
        self.extent = np.array([(np.inf, np.inf), (-np.inf, -np.inf)])  # the corners of the ground that was walked
        self.area_so_far = 0.0  # of all the floors that the player has been on

    def floor_area(self) -> float:
        """Counts where one can stand. Floors that do not block, as of a lift, count once between two that do."""
        field = self._field
        spans = np.flatnonzero(self._trodden[:field.count] & field.firm[:field.count])
        return (len(self._storeys(spans)) - 1) * self._walker.cell_area

    def some_eyes(self, count: int) -> Array:
        """Returns (count, 3) standing eyes, spread over the floor that was walked so far."""
        field, spans = self._field, np.flatnonzero(self._trodden[:self._field.count])
        spans = spans.take((scattered(count) * len(spans)).astype(int))
        heights = np.minimum(field.floors.take(spans) + 0.9 * self._walker.height, field.ceilings.take(spans))
        return np.column_stack([field.places(spans) * self._walker.side, heights + field.base])

    def spreading(self, starts: Array) -> Iterator[None]:
        """Pauses often. It heads outward one tile at a time while it can, so an endless walk soon meets the limit."""
        ground, furthest = starts, 0
        while len(ground) or self._waiting or self._heads[:BUCKETS].any() or len(ground := self._shaft_floors()):
            tiles = self._move(ground)
            if self._waiting:
                distance, outmost = max((sum((each - MIDDLE // TILE) ** 2 for each in divmod(tile, TILES)), tile)
                                        for tile in self._waiting)
                tiles, furthest = [outmost] if distance > furthest else sorted(self._waiting), max(furthest, distance)
            yield
            for first in range(0, len(tiles), TILES_AT_ONCE):
                self._load(tiles[first:first + TILES_AT_ONCE])
                yield
            ground = distinct(starts[:0], *(spans for tile in tiles for spans in self._waiting.pop(tile, ())))

    def reach(self, with_ledges: bool) -> Reach:
        """Ends the flood."""
        field, walker = self._field, self._walker
        lowest = field.floors[:field.count][self._trodden[:field.count]].min()
        is_walked = self._reaches[:field.count] > -np.inf
        if with_ledges:
            ledges = self._ledges(is_walked, lowest)
            self._trodden[ledges], self._reaches[ledges] = True, field.floors.take(ledges) + walker.jump + walker.rise
        spans = np.flatnonzero((self._reaches[:field.count] > -np.inf) & (
            (field.x[:field.count] ^ field.y[:field.count]) & 1 == 1))
        floors = np.maximum(field.floors.take(spans), lowest - walker.deepest_fall)
        firsts, is_trodden = self._storeys(spans)[:-1], self._trodden.take(spans)
        # A flight may be lost to one that is a column's side lower. The head above the eyes makes up the other half.
        feet = np.maximum(self._reaches.take(spans) - walker.rise + walker.side / 2, floors)
        feet = np.maximum.reduceat(feet, firsts)
        ceilings = field.ceilings.take(spans.take(firsts)) - walker.headroom / 12
        highs, grounds = np.minimum(feet + walker.height, ceilings), floors.take(firsts)
        standing = np.maximum.reduceat(np.where(is_trodden, floors, -np.inf), firsts) + walker.height
        if not walker.falls_anywhere:  # over the void, only a jump that may still land somewhere counts
            grounds = np.minimum.reduceat(np.where(is_trodden, floors, np.inf), firsts)
            over_void = np.maximum(highs - walker.height - walker.jump, np.maximum(floors.take(firsts), lowest))
            grounds = np.where(np.isfinite(grounds), grounds, np.where(feet >= lowest, over_void, np.inf))
        own = np.flatnonzero(grounds + walker.lowest_eye < highs)
        lows, highs, standing, ceilings = (each.take(own).astype(float) + field.base
                                           for each in (grounds + walker.lowest_eye, highs, standing, ceilings))
        columns = np.floor(field.places(spans.take(firsts.take(own)))).astype(np.int32)
        return Reach(EyeSpace(walker.side, columns, lows, highs), standing, ceilings,
                     is_walked.take(spans.take(firsts.take(own))))

    def _ledges(self, is_walked: Array, lowest: float) -> Array:
        """Returns the spans of wide floors that are out of reach, but that share a roofed space with the walk.

        A game often takes the player there by a lift, a ladder, a jump pad or a teleporter. The smallest come first.
        """
        field, walker, count = self._field, self._walker, self._field.count
        floors, is_roofed = field.floors[:count], field.ceilings[:count] < field.top
        spaces, _ = connected_spans(field.tables, is_roofed, walker.headroom, np.inf)
        storeys = run_numbers(self._storeys(np.arange(count)))
        is_free = (is_roofed & field.firm[:count] & (floors >= lowest) & np.isin(spaces, distinct(spaces[is_walked]))
                   & (np.bincount(storeys, is_walked) == 0).take(storeys))
        patches, outlines = connected_spans(field.tables, is_free, walker.headroom, walker.rise)
        areas = np.bincount(patches[is_free], minlength=len(outlines)) * walker.cell_area
        chosen = np.flatnonzero((areas >= LEDGE_AREA * walker.height**2) & (
            2 * areas >= LEDGE_WIDTH * walker.height * outlines * walker.cell_area**0.5))
        chosen = chosen[np.argsort(areas[chosen], kind="stable")]
        chosen = chosen[areas[chosen].cumsum() <= min(LEDGES_SHARE * self.area_so_far, LEDGES_AREA * walker.height**2)]
        return np.flatnonzero(np.isin(patches, chosen))

    def _storeys(self, spans: Array) -> Array:
        """Where each run of ascending spans begins that share a cell and a ceiling, and where the last ends."""
        return run_starts(*(each.take(spans) for each in (self._field.x, self._field.y, self._field.ceilings)))

    def _load(self, tiles: list[int]) -> None:
        count = self._field.count
        self._field.load(tiles)
        unreached = np.full(self._field.count - count, -np.inf, np.float32)
        self._reaches = appended(self._reaches, count, unreached)
        self._later_reaches = appended(self._later_reaches, count, unreached)
        self._trodden = appended(self._trodden, count, np.zeros(len(unreached), bool))
        self._is_far_below = appended(self._is_far_below, count, np.zeros(len(unreached), bool))

    def _move(self, ground: Array) -> list[int]:
        """Walks on from some spans, then flies unless a tile is awaited. Returns the tiles that a flight needs."""
        field, walker = self._field, self._walker
        body = (walker.headroom, walker.rise, walker.jump, walker.side, walker.stride, walker.level_flight,
                LOOK_AHEAD * walker.height, walker.deepest_open_fall, walker.deepest_fall, field.bottom)
        self._flights, landed, stopped, needed = follow_moves(
            field.tables, tuple(np.array(body, float).tolist()),
            (self._reaches, self._later_reaches, self._trodden, self._is_far_below), ground.astype(np.int64),
            self._flights, self._heads, not self._waiting)
        tiles, spans = stopped.reshape(-1, 2).T
        for tile in distinct(tiles).tolist():
            self._waiting[tile].append(spans[tiles == tile])
        self.area_so_far += len(landed) * walker.cell_area
        if len(landed):
            low, high = bounds(field.places(landed) * walker.side)
            self.extent = np.array([np.minimum(self.extent[0], low), np.maximum(self.extent[1], high)])
        if (self.extent[1] - self.extent[0]).max() > MOST_COLUMNS * walker.side:
            raise TooLarge
        return [needed] if needed >= 0 else []

    def _shaft_floors(self) -> Array:
        """Returns the spans at the end of each deep fall that walls keep to a small area."""
        field = self._field
        spans = np.flatnonzero(self._is_far_below[:field.count] & ~self._trodden[:field.count])
        self._is_far_below.fill(False)
        cells = distinct(keys := field.y.take(spans).astype(np.int64) << 16 | field.x.take(spans))
        beside = np.append(cells + 1, cells + (1 << 16))
        others = cells.searchsorted(beside)
        touching = np.flatnonzero(cells.take(others, mode="clip") == beside)
        pits = components(len(cells), touching % max(len(cells), 1), others.take(touching))
        is_shaft = np.bincount(pits) * self._walker.cell_area < SHAFT_AREA * self._walker.height**2
        floors: Array = spans[is_shaft.take(pits.take(cells.searchsorted(keys)))]
        return floors
