"""Follows all lines of sight from a box through the portal graph, one octant of directions at a time.

Seen along any axis, the lines that got through the portals so far lie between two extreme ones, which start at opposite
corners of the box. A beam is those six slopes. Each portal narrows it, and the beams that enter a cell by different
portals are joined, so the work grows with the cells that are seen, and not with the ways to them.

A source is such a box. A wave is the tiles that are equally many steps from it: all beams advance one wave at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from ..arrays import Array, in_parallel, rows, run_starts, spans, stable_order
from .portals import Links
from .skylines import Skylines
from .tiers import Tier
from .voxels import TILE

SOURCES_AT_ONCE = 96
ROUNDS_AT_ONCE = 4
WAVES_PER_SKYLINE = 4
NEXT = [1, 2, 0]  # the axis after each
ANY_SLOPE = 1e17  # a product of two still fits in 32 bits
FLATTEST = 32  # run for each rise: beams that reach lower than this are joined whatever their elevation


@dataclass
class Beams:
    sources: Array
    cells: Array
    slopes: Array  # (2, 3, n): the most that the next axis rises for each step along an axis, and the other way round

    def only(self, chosen: Array) -> "Beams":
        return Beams(self.sources.take(chosen), self.cells.take(chosen), self.slopes.take(chosen, axis=2))

    def along(self, links: Links) -> tuple[Array, Array]:
        """The links that leave their cells, and the beam of each."""
        chosen, counts = links.leaving(self.cells)
        return chosen, np.arange(len(counts)).repeat(counts)


def sweep(tiers: Sequence[Tier], reach: int, boxes: Array, seeds: Array, seen: Array,
          reached: Sequence[Array] = ()) -> Iterator[float]:
    """Sets a bit of `seen`, (sources, bytes), for each target that may be seen from each of these boxes of the grid.

    `seeds` is (2, n): sources in order, and the cells that their eyes are in. Each tier is followed for `reach` tiles.
    `reached` marks the cells of each tier that are seen. Yields the share that is done.
    """
    def follow(mirrored: Sequence[Tier], signs: Array, some: slice) -> None:
        sources, cells = seeds[:, slice(*seeds[0].searchsorted([some.start, some.stop]))]
        beams = Beams(sources - some.start, cells, np.full((2, 3, len(cells)), ANY_SLOPE, np.float32))
        found = np.unpackbits(seen[some], axis=1, bitorder="little").view(bool)
        own = _mirrored_boxes(boxes[some], signs).reshape(-1, 6).T.astype(np.float32)
        skylines = Skylines(len(found))
        for number, tier in enumerate(mirrored):
            beams = _through_tier(tier, beams, skylines, own, (own[3:] // (TILE << number)).sum(axis=0).astype(int),
                                  reach if tier.parents else np.inf, found, reached[number] if reached else None)
        seen[some] = np.packbits(found, axis=1, bitorder="little")

    rounds = spans(len(boxes), SOURCES_AT_ONCE)
    for octant, signs in enumerate(np.array(list(product((1, -1), repeat=3)), np.int16)):
        mirrored = [_mirrored(tier, signs) for tier in tiers]
        for some in spans(len(rounds), ROUNDS_AT_ONCE):
            yield (octant + some.start / len(rounds)) / 8
            in_parallel(partial(follow, mirrored, signs), rounds[some])


def _mirrored_boxes(boxes: Array, signs: Array) -> Array:
    return np.where(signs > 0, boxes, -boxes[:, ::-1])


def _mirrored(tier: Tier, signs: Array) -> Tier:
    """So that the octant's lines rise along every axis. In place of its tile, a cell has the wave that gets to it."""
    waves = (tier.tiles * signs - (signs < 0)).sum(axis=1, dtype=np.int32)
    portals = tier.portals.only(np.flatnonzero(waves.take(tier.portals.targets) > waves.take(tier.portals.cells)))
    portals, contacts = (replace(each, boxes=_mirrored_boxes(each.boxes, signs)) for each in (portals, tier.contacts))
    return replace(tier, tiles=waves, portals=portals, contacts=contacts)


def _through_tier(tier: Tier, entering: Beams, skylines: Skylines, boxes: Array, zero_waves: Array, reach: float,
                  found: Array, reached: Array | None) -> Beams:
    """Marks what is `found`, and returns the beams that enter the next tier. A portal leads to the next wave."""
    waves = tier.tiles.take(entering.cells) - zero_waves.take(entering.sources)
    order = np.argsort(waves, kind="stable")
    waves, beams, done = waves.take(order), entering.only(order[:0]), 0
    wave = int(waves[0]) if len(waves) else 0
    while wave < reach and (len(beams.cells) or done < len(waves)):
        arrived = int(waves.searchsorted(wave, "right"))
        beams = _joined(_together(beams, entering.only(order[done:arrived])), len(tier.tiles))
        done, wave = arrived, wave + 1
        if wave % WAVES_PER_SKYLINE == 0:
            left = _together(beams, entering.only(order[done:]))
            skylines.narrow_to(left.sources, left.slopes)
            beams = beams.only(np.flatnonzero(skylines.allow(beams.sources, beams.slopes)))
        if reached is not None:
            reached[beams.cells] = True

        links, owners = beams.along(tier.contacts)
        places = beams.sources.take(owners) * found.shape[1] + tier.contacts.targets.take(links)
        new = np.flatnonzero(~found.take(places))
        onto, passing = _narrowed(beams, owners.take(new), tier.contacts, links.take(new), boxes)
        found.put(places.take(new[passing & skylines.allow(onto.sources, onto.slopes)]), True)

        links, owners = beams.along(tier.portals)
        beams, passing = _narrowed(beams, owners, tier.portals, links, boxes)
        beams = beams.only(np.flatnonzero(passing))
    beams = _together(beams, entering.only(order[done:]))
    if not tier.parents:
        return beams
    links, owners = beams.along(tier.parents)
    return replace(beams.only(owners), cells=tier.parents.targets.take(links))


def _narrowed(beams: Beams, owners: Array, links: Links, chosen: Array, source_boxes: Array) -> tuple[Beams, Array]:
    """The beams beyond these links, and whether any line is left in each."""
    sources, slopes = beams.sources.take(owners), beams.slopes.take(owners, axis=2)
    low, high = rows(links.boxes, chosen).transpose(1, 2, 0).astype(np.float32, order="C")
    source_low, source_high = source_boxes.take(sources, axis=1).reshape(2, 3, -1)
    lag, lead = low - source_low, np.maximum(high - source_high, 1e-3)
    passing = (lag[NEXT] <= slopes[0] * lead) & (lag <= slopes[1] * lead[NEXT])
    near, far = np.maximum(low - source_high, 1e-12), np.maximum(high - source_low, 0)
    np.minimum(slopes[0], far[NEXT] / near, out=slopes[0])
    np.minimum(slopes[1], far / near[NEXT], out=slopes[1])
    passing &= slopes[0] * slopes[1] >= 0.999  # else the two extreme lines have crossed
    return Beams(sources, links.targets.take(chosen), slopes), passing[0] & passing[1] & passing[2]


def _together(first: Beams, second: Beams) -> Beams:
    if not len(second.cells):
        return first
    return Beams(np.append(first.sources, second.sources), np.append(first.cells, second.cells),
                 np.append(first.slopes, second.slopes, axis=2))


def _joined(beams: Beams, cells: int) -> Beams:
    """One for each source in each cell, and for each octave of their lowest elevation."""
    runs = np.clip(beams.slopes[0, 2] + beams.slopes[1, 1], 1, FLATTEST)
    keys = (beams.sources * cells + beams.cells) * 8 + np.frexp(runs)[1]
    order = stable_order(keys)
    starts = run_starts(keys.take(order))
    joined = beams.only(order.take(starts[:-1]))
    counts, rank = np.diff(starts), 1
    longer = np.flatnonzero(counts > rank)
    while len(longer):  # far faster than `reduceat` over short runs
        joined.slopes[..., longer] = np.maximum(joined.slopes.take(longer, axis=2),
                                                beams.slopes.take(order.take(starts.take(longer) + rank), axis=2))
        rank += 1
        longer = longer[counts.take(longer) > rank]
    return joined
