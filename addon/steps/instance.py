"""Instance: store a shape once where that costs less than merging its copies. One copy stays, as a batch of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, first_equal_row, ranges, run_starts, stable_order
from ..core.batching.instancing import LIGHTMAP_UV, Instances, alike, pays
from ..core.batching.planning import NO_GROUP
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..model.assembly import regrouped
from ..model.instancing import may_be_instances, placed_alike
from ..model.level import Level
from ..model.sources import Source
from ..settings import Settings
from .merge import cells
from .multimeshes import chunks


def instance(level: Level, settings: Settings) -> Level:
    world, sets = level.world, list(_sets(level, settings))
    if not sets:
        return level
    counts, firsts = np.diff(world.triangle_starts), np.array([each.placements[0] for each in sets])
    is_copy = np.zeros(len(counts), bool)
    is_copy[np.concatenate([each.placements[1:] for each in sets])] = True
    assert is_copy[level.originals != np.arange(len(counts))].all(), "a copy that was never made real would be lost"
    level = replace(level, groups=np.where(is_copy.repeat(counts), NO_GROUP, level.groups),
                    instances=dict(zip(firsts.tolist(), sets)))
    return regrouped(level, ranges(world.triangle_starts[firsts], counts[firsts]), firsts.repeat(counts[firsts]),
                     lambda key, first: key.set_apart(("instanced", first)))


def repeated(level: Level, settings: Settings) -> Iterator[Array]:
    """Each set of placements that show one shape often enough to become instances. No others will."""
    if not settings.instances or not len(level.groups):
        return
    world, placements = level.world, level.placements
    fit = _is_whole(level) & may_be_instances(level.sources, level.placement_sources, placements.matrices)
    chosen, is_worth = np.flatnonzero(fit), _worth_test(level, settings)
    kinds = first_equal_row(level.groups[world.triangle_starts[chosen]], *(each[chosen] for each in (
        level.shapes.first_equals[placements.shapes], np.diff(world.vertex_starts), placed_alike(placements.matrices),
        level.by_placement(_has_own_tile), cells(level, settings))))
    order = stable_order(kinds)
    sets = (chosen[order[first:last]] for first, last in pairwise(run_starts(kinds[order]).tolist()))
    yield from (members for members in sets if is_worth(members, 1))


def _sets(level: Level, settings: Settings) -> Iterator[Instances]:
    world, is_worth, copies = level.world, _worth_test(level, settings), np.bincount(level.originals)
    for members in repeated(level, settings):
        source = level.sources[level.placement_sources[members[0]]]
        is_tiled = _has_own_tile(source) and LIGHTMAP_UV in level.shapes.geometry.streams
        for each in alike(world, level.shapes, level.placements, members, is_tiled):
            materials = world.materials[slice(*world.triangle_starts[each.placements[0]:][:2])]
            if is_worth(each.placements, draws := len(np.unique(materials))):
                every = each if copies[each.placements].max() == 1 else _with_copies(level, each.placements)
                yield from chunks(level, every, draws, settings) if settings.engine == "godot" else [every]


def _worth_test(level: Level, settings: Settings) -> Callable[[Array, int], bool]:
    """For some placements and their draws. Those that stand for copies outside the world have no choice."""
    vertices, triangles = np.diff(level.world.vertex_starts), np.diff(level.world.triangle_starts)
    copies = np.bincount(level.originals)
    return lambda members, draws: copies[members].max() > 1 or (len(members) > 1 and (
        settings.instancing == "always" or bool(
            pays(len(members), vertices[members[0]], triangles[members[0]], draws))))


def _with_copies(level: Level, originals: Array) -> Instances:
    members = np.flatnonzero(np.isin(level.originals, originals))
    return Instances(members, level.placements.matrices[members].astype(np.float64))


def _is_whole(level: Level) -> Array:
    """For each placement, whether all its faces merge, under one key."""
    world, groups = level.world, level.groups
    whole = np.diff(world.triangle_starts) > 0
    low, high = (extreme.reduceat(groups, world.triangle_starts[:-1][whole]) for extreme in (np.minimum, np.maximum))
    whole[whole] = (low == high) & (low != NO_GROUP)
    return whole


def _has_own_tile(source: Source) -> bool:
    """A viewer with no script knows nothing of tiles, so a material must not read the lightmap's layer."""
    return source.layout.has_lightmap and not source.shown_lightmap and not any(
        source.layout.slots.get(layer) == ("uv", LIGHTMAP_SLOT) for layer in source.layers_read)
