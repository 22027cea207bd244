"""Finds what may be seen from a box, by following all its lines of sight through the portal graph.

The box is called a source, and each octant of directions is followed separately. Seen along any axis, the lines that
have passed the portals so far lie between two extreme lines, which start at opposite corners of the source. A beam
stores those six slopes. Each portal narrows a beam, and beams that enter one cell by different portals are joined. So
the work grows with the number of visible cells, not with the number of paths to them.

A wave is the set of tiles that are equally many steps from the source. All beams advance one wave at a time.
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
NEXT = [1, 2, 0]  # the axis that follows X, Y and Z
ANY_SLOPE = 1e17  # stands for infinity, but its square still fits in a float32
FLATTEST = 32  # beams that reach below a slope of 1 in this many count as equally flat when they are joined


@dataclass
class Beams:
    """A table of beams, with the source that each comes from and the cell that it has entered."""

    sources: Array
    cells: Array
    slopes: Array  # (2, 3, n): for each axis, the steepest slope of the next axis over it, then of it over the next

    def only(self, chosen: Array) -> "Beams":
        return Beams(self.sources.take(chosen), self.cells.take(chosen), self.slopes.take(chosen, axis=2))

    def along(self, links: Links) -> tuple[Array, Array]:
        """Returns the links that leave the beams' cells, and for each link the index of its beam."""
        chosen, counts = links.leaving(self.cells)
        return chosen, np.arange(len(counts)).repeat(counts)


def sweep(tiers: Sequence[Tier], reach: int, boxes: Array, seeds: Array, seen: Array,
          reached: Sequence[Array] = ()) -> Iterator[float]:
    """Finds the targets that may be seen from each of `boxes`, which are in grid coordinates. Yields progress.

    It sets their bits in `seen`, which is (sources, bytes). `seeds` is (2, n): ascending source numbers, and the cells
    that their eyes are in. A beam crosses `reach` tiles of a tier before it goes on in the next. If `reached` is given,
    it holds a mask for each tier, in which the visible cells are marked.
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
    """Mirrors a tier so that the octant's lines rise along every axis, and drops the portals that lead backwards.

    In the result, `tiles` holds each cell's wave number instead of its tile.
    """
    waves = (tier.tiles * signs - (signs < 0)).sum(axis=1, dtype=np.int32)
    portals = tier.portals.only(np.flatnonzero(waves.take(tier.portals.targets) > waves.take(tier.portals.cells)))
    portals, contacts = (replace(each, boxes=_mirrored_boxes(each.boxes, signs)) for each in (portals, tier.contacts))
    return replace(tier, tiles=waves, portals=portals, contacts=contacts)


def _through_tier(tier: Tier, entering: Beams, skylines: Skylines, boxes: Array, zero_waves: Array, reach: float,
                  found: Array, reached: Array | None) -> Beams:
    """Advances beams through one tier, marks the targets they meet in `found`, and returns those that go on."""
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
    """Clips each beam to its link's box. Returns the new beams, and a mask of those that still hold a line."""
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
    """Joins the beams of one source in one cell into a single beam that holds them all.

    Beams whose lowest elevations lie in different octaves stay apart, since joining those would widen them too much.
    """
    runs = np.clip(beams.slopes[0, 2] + beams.slopes[1, 1], 1, FLATTEST)
    keys = (beams.sources * cells + beams.cells) * 8 + np.frexp(runs)[1]
    order = stable_order(keys)
    starts = run_starts(keys.take(order))
    joined = beams.only(order.take(starts[:-1]))
    counts, rank = np.diff(starts), 1
    longer = np.flatnonzero(counts > rank)
    while len(longer):  # this loop is far faster than `reduceat` over short runs
        joined.slopes[..., longer] = np.maximum(joined.slopes.take(longer, axis=2),
                                                beams.slopes.take(order.take(starts.take(longer) + rank), axis=2))
        rank += 1
        longer = longer[counts.take(longer) > rank]
    return joined
