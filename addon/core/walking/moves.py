"""The inner loops of a walk: steps and flights from each span of a heightfield to those beside it.

A flight's reach is the highest floor that it can still get onto. Each span keeps the best reach of anyone in it, now
and a little further on, and only a flight that beats one of those goes on. The highest go first, as in Dijkstra's
algorithm, so most spans are flown through only once or twice.
"""

import numpy as np

from ..arrays import Array
from ..compiled import compiled

FLIGHTS_AT_ONCE = 1 << 20
BUCKETS = 1 << 16  # of the queue, each for a quarter of a column's side of height
NEXT, SPAN, ORIGIN, REACH = range(4)  # the columns of a flight. Its origin is the span that it left the ground from

Tables = tuple[Array, Array, int, Array, Array, Array, Array, Array]  # see `Heightfield.tables`


@compiled
def _beside(tile_starts: Array, bits: int, x: int, y: int, way: int) -> tuple[int, int]:
    """Returns the tile of one of the four cells beside a cell, and that cell, or -1 if the tile is not loaded."""
    x, y, last = x + (way == 0) - (way == 1), y + (way == 2) - (way == 3), (1 << bits) - 1
    first = tile_starts[y >> bits, x >> bits]
    return (y >> bits) * len(tile_starts) + (x >> bits), first + ((y & last) << bits | x & last) if first >= 0 else -1


@compiled
def follow_moves(tables: Tables, body: tuple[float, ...], records: tuple[Array, Array, Array, Array], given: Array,
                 flights: Array, heads: Array, may_fly: bool) -> tuple[Array, Array, Array, int]:
    """Walks on from the floors of the `given` spans, and follows the queued flights while nobody can walk.

    The rows of `flights` are linked lists that end at row 0. `heads` has the first of each bucket, and then that of the
    free rows. Returns the flights, the spans that were newly trodden, pairs of a tile and a span whose walk waits for
    it, and the tile that the next flight needs, or -1.
    """
    tile_starts, cell_starts, bits, xs, ys, floors, ceilings, firm = tables
    headroom, rise, jump, side, stride, level_flight, look_ahead, deepest_open_fall, deepest_fall, bottom = body
    reaches, later_reaches, trodden, is_far_below = records
    ground, landed, stopped, flown, needed, top = list(given), [0][:0], [0][:0], 0, -1, BUCKETS - 1

    def takeoff(span: int) -> float:
        """One may step up at the top of a jump, but only slides from a steep floor."""
        return float(floors[span] + firm[span] * (jump + rise))

    def fall(distance: float) -> float:
        return max(distance - level_flight, 0.0) ** 2 / stride

    def land(span: int) -> None:
        trodden[span], reaches[span] = True, max(reaches[span], takeoff(span))
        later_reaches[span] = max(later_reaches[span], takeoff(span) - fall(look_ahead))
        landed.append(span)

    for span in given:
        if not trodden[span]:
            land(span)
    while len(ground) or (top >= 0 and may_fly and not len(stopped) and flown < FLIGHTS_AT_ONCE):
        if len(ground):
            span = origin = ground.pop()
            reach = takeoff(span)
        elif not heads[top]:
            top -= 1
            continue
        else:
            row = heads[top]
            span, origin, reach = int(flights[row, SPAN]), int(flights[row, ORIGIN]), flights[row, REACH]
            for way in range(4):
                tile, cell = _beside(tile_starts, bits, xs[span], ys[span], way)
                needed = tile if cell < 0 else needed
            if needed >= 0:
                break
            heads[top], flights[row, NEXT], heads[BUCKETS], flown = flights[row, NEXT], heads[BUCKETS], row, flown + 1
        for way in range(4):
            tile, cell = _beside(tile_starts, bits, xs[span], ys[span], way)
            if cell < 0:
                stopped.append(tile)
                stopped.append(span)
                continue
            for other in range(cell_starts[cell], cell_starts[cell + 1]):
                highest = min(ceilings[span], ceilings[other]) - headroom
                if (trodden[other] and reach <= later_reaches[other] + side) or floors[other] > reach or max(
                        floors[other], floors[span]) > highest:
                    continue
                depth = floors[origin] - floors[other] if floors[other] > bottom else np.inf
                is_far_below[other] |= deepest_open_fall <= depth < deepest_fall
                if not trodden[other] and depth < deepest_open_fall:
                    land(other)
                    ground.append(other)
                # Whoever passes below the floor that they left is falling, and does not rise again.
                most = min(reach, highest + rise) if highest < floors[origin] else reach
                distance = side * np.sqrt(((xs[other] - xs[origin]) ** 2 + (ys[other] - ys[origin]) ** 2) / 2)
                now = min(most, takeoff(origin) - fall(distance))
                later = min(most, takeoff(origin) - fall(distance + look_ahead))
                is_best, is_best_later = now > reaches[other] + side, later > later_reaches[other] + side
                reaches[other] = now if is_best else reaches[other]
                later_reaches[other] = later if is_best_later else later_reaches[other]
                if (is_best or is_best_later) and now > floors[origin] + rise - deepest_open_fall:
                    if not heads[BUCKETS]:
                        heads[BUCKETS], flights = len(flights), np.concatenate((flights, flights))
                        for row in range(heads[BUCKETS], len(flights)):
                            flights[row, NEXT] = (row + 1) % len(flights)
                    row, bucket = heads[BUCKETS], int(min(max(2 * (now + later) / side + BUCKETS / 2, 0), BUCKETS - 1))
                    heads[BUCKETS], flights[row, NEXT], heads[bucket] = flights[row, NEXT], heads[bucket], row
                    flights[row, SPAN], flights[row, ORIGIN], flights[row, REACH] = other, origin, now
                    top = max(top, bucket)
    return flights, np.array(landed), np.array(stopped), needed


@compiled
def connected_spans(tables: Tables, chosen: Array, headroom: float, rise: float) -> tuple[Array, Array]:
    """Numbers the groups of `chosen` spans between which a body fits, with floors that differ by at most `rise`.

    Returns each span's group, or -1, and the length of each group's outline in cells.
    """
    tile_starts, cell_starts, bits, xs, ys, floors, ceilings, _ = tables
    groups, outlines, pending = np.full(len(chosen), -1, np.int32), [0][:0], [0][:0]
    for first in range(len(chosen)):
        if chosen[first] and groups[first] < 0:
            groups[first] = len(outlines)
            outlines.append(0)
            pending.append(first)
        while len(pending):
            span = pending.pop()
            for way in range(4):
                cell, is_edge = _beside(tile_starts, bits, xs[span], ys[span], way)[1], True
                for other in range(cell_starts[cell], cell_starts[cell + (cell >= 0)]):
                    if (chosen[other] and abs(floors[other] - floors[span]) <= rise
                            and min(ceilings[span], ceilings[other]) - max(floors[span], floors[other]) >= headroom):
                        is_edge = False
                        if groups[other] < 0:
                            groups[other] = groups[span]
                            pending.append(other)
                outlines[-1] += is_edge
    return groups, np.array(outlines)
