"""Floods a heightfield from the starts: along the ground, then through the air, until no jump lands anywhere new."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, bounds, components, distinct, run_starts, scattered, stable_order
from ..visibility.eye_space import EyeSpace
from .heightfield import MIDDLE, MOST_COLUMNS, TILE, TILES, Heightfield, TooLarge, appended

NEIGHBOURS = np.array([[1, -1, 0, 0], [0, 0, 1, -1]], np.int16)
LOOK_AHEAD = 1.5  # in heights: a lower flight goes on if it will be the higher one after this distance
FLIGHTS_AT_ONCE = 1 << 14
STEPS_AT_ONCE = 64
SHAFT_AREA = 120  # in square heights. A deep fall that can end on more floor than this is from an open edge


class Reach(NamedTuple):
    space: EyeSpace
    standing: Array  # for each span: the highest eye of someone who stands in it, or minus infinity
    ceilings: Array  # the highest that a camera could be in it


class Flights(NamedTuple):
    spans: Array  # where each is
    origins: Array  # the span that it left the ground from
    reaches: Array  # the highest floor that it can still get onto

    def only(self, chosen: Array | slice) -> "Flights":
        return Flights(self.spans[chosen], self.origins[chosen], self.reaches[chosen])


class Flood:
    """Whoever gets into a span can drop to its floor, and take off from there."""

    def __init__(self, field: Heightfield) -> None:
        self._field, self._walker = field, field.walker
        # For each span: the best reach of anyone in it, now and a little further on.
        self._reaches, self._later_reaches = np.full((2, field.count), -np.inf, np.float32)
        self._trodden = np.zeros(field.count, bool)  # whether anyone has been on its floor
        self._landed: list[Array] = []  # spans that nobody has walked on from
        self._waiting: dict[int, list[Array]] = defaultdict(list)  # by tile: spans beside it, until it is loaded
        self._flights: list[Flights] = []
        self._far_below: list[Array] = []  # spans that he has flown through, far above their floors
        self.extent = np.empty((0, 2))  # the corners of the ground that was walked
        self.area_so_far = 0.0  # of all the floors that he has been on
        self._first_fall = field.walker.fall(np.array(LOOK_AHEAD * field.walker.height))

    def floor_area(self) -> float:
        """Where he can stand. Floors that do not block, such as a lift's stops, count once between two that do."""
        field = self._field
        spans = np.flatnonzero(self._trodden[:field.count] & field.firm[:field.count])
        return (len(self._storeys(spans)) - 1) * self._walker.cell_area

    def some_eyes(self, count: int) -> Array:
        """Returns (count, 3) standing eyes, spread over the floor that he has been on so far."""
        field, spans = self._field, np.flatnonzero(self._trodden[:self._field.count])
        spans = spans.take((scattered(count) * len(spans)).astype(int))
        heights = np.minimum(field.floors.take(spans) + 0.9 * self._walker.height, field.ceilings.take(spans))
        return np.column_stack([field.places(spans) * self._walker.side, heights + field.base])

    def spreading(self, starts: Array) -> Iterator[None]:
        """Pauses often. It heads outward one tile at a time while it can, so an endless walk soon meets the limit."""
        self._land(starts, starts)
        furthest = 0
        while self._landed or self._waiting or self._flights or self._far_below:
            if self._landed:
                yield from self._walk()
            elif self._waiting:
                distance, outmost = max((sum((each - MIDDLE // TILE) ** 2 for each in divmod(tile, TILES)), tile)
                                        for tile in self._waiting)
                for tile in [outmost] if distance > furthest else sorted(self._waiting):
                    self._load(tile)
                    yield
                furthest = max(furthest, distance)
            elif self._flights:
                yield from self._fly()
            else:
                self._drop_down_shafts()
            yield

    def reach(self) -> Reach:
        field, walker = self._field, self._walker
        spans = np.flatnonzero((self._reaches[:field.count] > -np.inf) & (
            (field.x[:field.count] ^ field.y[:field.count]) & 1 == 1))
        lowest = field.floors[:field.count][self._trodden[:field.count]].min()
        floors = np.maximum(field.floors.take(spans), lowest - walker.deepest_fall)
        firsts, is_trodden = self._storeys(spans)[:-1], self._trodden.take(spans)
        # The other half of the tolerance is what the top of his head has over his eyes.
        feet = np.maximum(self._reaches.take(spans) - walker.rise + self._tolerance / 2, floors)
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
        return Reach(EyeSpace(walker.side, columns, lows, highs), standing, ceilings)

    @property
    def _tolerance(self) -> float:
        """A flight must be better than the others by this much to go on."""
        return self._walker.side

    def _storeys(self, spans: Array) -> Array:
        """Where each run of ascending spans begins that share a cell and a ceiling, and where the last ends."""
        return run_starts(*(each.take(spans) for each in (self._field.x, self._field.y, self._field.ceilings)))

    def _load(self, tile: int) -> None:
        count = self._field.count
        self._field.load(tile)
        unreached = np.full(self._field.count - count, -np.inf, np.float32)
        self._reaches = appended(self._reaches, count, unreached)
        self._later_reaches = appended(self._later_reaches, count, unreached)
        self._trodden = appended(self._trodden, count, np.zeros(len(unreached), bool))
        self._landed += self._waiting.pop(tile, ())

    def _takeoffs(self, spans: Array) -> Array:
        """The reach from the floor of each. He may step up at the top of a jump, but only slides from a steep floor."""
        reaches: Array = self._field.floors.take(spans) + self._field.firm.take(spans) * np.float32(
            self._walker.jump + self._walker.rise)
        return reaches

    def _land(self, spans: Array, origins: Array) -> None:
        field, fresh = self._field, ~self._trodden.take(spans)
        spans, floors = spans[fresh], field.floors.take(spans[fresh])
        depths = np.where(floors > field.bottom, field.floors.take(origins[fresh]) - floors, np.inf)
        is_near = depths < self._walker.deepest_open_fall
        if len(deep := spans[~is_near & (depths < self._walker.deepest_fall)]):
            self._far_below.append(deep)
        if len(spans := distinct(spans[is_near])):
            self._trodden[spans], takeoffs = True, self._takeoffs(spans)
            self._reaches[spans] = np.maximum(self._reaches.take(spans), takeoffs)
            self._later_reaches[spans] = np.maximum(self._later_reaches.take(spans), takeoffs - self._first_fall)
            self.area_so_far += len(spans) * self._walker.cell_area
            self._landed.append(spans)

    def _drop_down_shafts(self) -> None:
        """Lands at the end of each deep fall that walls keep to a small area."""
        field, spans = self._field, distinct(*self._far_below)
        self._far_below.clear()
        spans = spans[~self._trodden.take(spans)]
        cells = distinct(keys := field.y.take(spans).astype(np.int64) << 16 | field.x.take(spans))
        beside = np.append(cells + 1, cells + (1 << 16))
        others = cells.searchsorted(beside)
        touching = np.flatnonzero(cells.take(others, mode="clip") == beside)
        pits = components(len(cells), touching % max(len(cells), 1), others.take(touching))
        is_shaft = np.bincount(pits) * self._walker.cell_area < SHAFT_AREA * self._walker.height**2
        spans = spans[is_shaft.take(pits.take(cells.searchsorted(keys)))]
        self._land(spans, spans)

    def _cells_beside(self, spans: Array) -> tuple[Array, Array]:
        x, y = ((along.take(spans)[:, None] + steps).ravel()
                for along, steps in zip((self._field.x, self._field.y), NEIGHBOURS))
        return x, y

    def _entered(self, flights: Flights, movers: Array, x: Array, y: Array) -> Flights:
        """Flights moved into those spans of some cells that they are high enough for, fit into and may add to."""
        field = self._field
        cells, spans = field.spans_at(x, y)
        movers = movers.take(cells)
        floors, reaches = field.floors.take(spans), flights.reaches.take(movers)
        highest = np.minimum(field.ceilings.take(flights.spans).take(movers), field.ceilings.take(spans))
        highest -= self._walker.headroom
        fits = np.flatnonzero(
            (floors <= reaches) & (np.maximum(floors, field.floors.take(flights.spans).take(movers)) <= highest)
            & ((reaches > self._later_reaches.take(spans) + self._tolerance) | ~self._trodden.take(spans)))
        origins, highest, reaches = flights.origins.take(movers.take(fits)), highest.take(fits), reaches.take(fits)
        # Whoever passes below the floor that he left is falling, and does not rise again.
        return Flights(spans.take(fits), origins, np.where(
            highest < field.floors.take(origins), np.minimum(reaches, highest + self._walker.rise), reaches))

    def _walk(self) -> Iterator[None]:
        """Goes as far as the loaded tiles allow, and notes where the ground drops away."""
        field, walked, flights, stopped = self._field, [], [], []
        while self._landed:
            walked.append(spans := np.concatenate(self._landed))
            self._landed.clear()
            x, y = self._cells_beside(spans)
            movers, tiles = np.arange(len(x)) >> 2, field.tiles_at(x, y)
            if (lacking := field.lacks(tiles)).any():
                stopped.append(np.array([tiles[lacking], spans[movers[lacking]]]))
                movers, x, y = movers[~lacking], x[~lacking], y[~lacking]
            entered = self._entered(Flights(spans, spans, self._takeoffs(spans)), movers, x, y)
            self._land(entered.spans, entered.origins)
            flights.append(entered.only(entered.reaches > self._reaches.take(entered.spans)))
            if len(walked) % STEPS_AT_ONCE == 0:
                yield
        self._flights += flights
        tiles, spans = np.concatenate([np.empty((2, 0), int), *stopped], axis=1)
        for tile in distinct(tiles).tolist():
            self._waiting[tile].append(spans[tiles == tile])
        side = self._walker.side
        self.extent = np.array(bounds(np.concatenate([self.extent, field.places(np.concatenate(walked)) * side])))
        if np.ptp(self.extent, axis=0).max() > MOST_COLUMNS * side:
            raise TooLarge

    def _fly(self) -> Iterator[None]:
        """Follows every flight to its end. The highest go first, since they leave the least to the others."""
        field, walker = self._field, self._walker
        flights = Flights(*map(np.concatenate, zip(*self._flights)))
        self._flights.clear()
        flights = flights.only(np.argsort(-flights.reaches, kind="stable"))
        for first in range(0, len(flights.spans), FLIGHTS_AT_ONCE):
            going = flights.only(slice(first, first + FLIGHTS_AT_ONCE))
            while len(going.spans):
                distances = np.hypot(*(along.take(going.spans) - along.take(going.origins)
                                       for along in (field.x, field.y))) * np.float32(walker.cell_area ** 0.5)
                tops = self._takeoffs(going.origins)
                now, later = (np.minimum(going.reaches, tops - walker.fall(distances + further))
                              for further in (0, LOOK_AHEAD * walker.height))
                self._land(going.spans, going.origins)
                going = going._replace(reaches=now).only(distinct(
                    self._best(going.spans, now, self._reaches), self._best(going.spans, later, self._later_reaches)))
                going = going.only(
                    going.reaches > field.floors.take(going.origins) + walker.rise - walker.deepest_open_fall)
                x, y = self._cells_beside(going.spans)
                for tile in field.lacking(x, y):
                    self._load(tile)
                    yield
                going = self._entered(going, np.arange(len(x)) >> 2, x, y)
                yield

    def _best(self, spans: Array, values: Array, records: Array) -> Array:
        """Which values set a new record for their span, one for each."""
        better = np.flatnonzero(values > records.take(spans) + self._tolerance)
        better = better.take(stable_order(spans.take(better)))
        starts, values = run_starts(spans.take(better)), values.take(better)
        best = np.flatnonzero(values == np.maximum.reduceat(values, starts[:-1]).repeat(np.diff(starts)))
        best = best.take(best.searchsorted(starts[:-1]))
        records[spans.take(better.take(best))] = values.take(best)
        return better.take(best)
