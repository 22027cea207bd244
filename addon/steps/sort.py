"""Sort: order the triangles within each draw call, and the materials within each batch."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from ..core.arrays import Array, run_numbers
from ..core.batching.metrics import centre_distances, draw_bounds, draw_ranks
from ..core.batching.ordering import by_distance, by_part, by_source
from ..core.batching.view_order import view_order
from ..core.visibility.view_samples import ViewSamples
from ..model.draw_calls import DrawCalls, by_batch, draw_calls
from ..model.scene import Scene
from ..model.stages import Plan, Planned, Sorted
from ..settings import Settings
from .rooms import seen_distances


def sort(level: Planned, seen: ViewSamples | None, settings: Settings) -> Sorted:
    """Returns the level with its triangles in their final order. `seen` is None if it has no eye to sort for."""
    eye = seen.eyes[0] if seen else None
    scene, survey, world, draws = level.scene, level.survey, level.scene.world, draw_calls(level.scene, level.plan)
    firsts = draws.sequence[draws.starts[:-1]]
    blended, in_batch = draws.blended, draws.in_batch
    free = scene.by_placement(lambda source: source.freedom.triangle_order)[world.owners[firsts]] & ~blended
    distances = np.zeros(len(firsts))
    if eye is not None and settings.sort != "none":
        distances = centre_distances(draw_bounds(world.positions, world.triangles, draws), eye)
    shown = np.flatnonzero(draws.shown & ~draws.instanced)  # no one order suits every instance
    if survey.visibility and level.plan.batches and settings.sort == "auto":
        distances[in_batch] = _for_the_walk(level, draws, free)
    elif seen and len(shown) and settings.sort == "auto":
        draws.replace(shown, view_order(world, draws.only(shown), draw_ranks(distances[shown]), seen.fragments,
                                        seen.eyes[0]))
    if survey.parts and settings.sort == "auto":
        with_parts = np.flatnonzero(in_batch & free)
        draws.replace(with_parts, by_part(draws.only(with_parts), survey.parts.numbers))

    for number in np.flatnonzero((~free | (settings.sort == "exact")) & (settings.sort != "none")):
        draw = draws.sequence[draws.starts[number]:draws.starts[number + 1]]
        if free[number] and eye is not None:
            draw[:] = by_distance(world, draw, eye)
        elif in_batch[number] and settings.merge_transparent and eye is not None:
            draw[:] = by_distance(world, draw, eye)[::-1]
        else:
            draw[:] = by_source(world, draw)

    # Within a batch, opaque materials go near to far, then blended ones far to near. Instances share one order.
    order = np.lexsort((np.where(blended, -distances, distances) * (in_batch & ~draws.instanced), blended & in_batch,
                        draws.objects))
    if settings.sort != "none":
        order = _restore_stacks(scene, draws, order)
    *orders, kept = by_batch(draws.only(order).sequence, level.plan)
    return Sorted(scene, survey, Plan(tuple(replace(batch, triangles=triangles)
                                            for batch, triangles in zip(level.plan.batches, orders)), kept))


def _for_the_walk(level: Planned, draws: DrawCalls, free: Array) -> Array:
    """Orders the batches' draws near to far from where each batch is seen, and returns the distance of each."""
    distances, starts = np.concatenate(list(seen_distances(level))), draws.starts[:draws.in_batch.sum() + 1]
    numbers = run_numbers(starts)
    draws.sequence[:starts[-1]] = draws.sequence.take(np.lexsort((distances * free.take(numbers), numbers)))
    means: Array = np.bincount(numbers, distances) / np.diff(starts)
    return means


def _restore_stacks(scene: Scene, draws: DrawCalls, order: Array) -> Array:
    """Restores the source's order among coincident faces of one mesh, so that the same face ends up on top.

    Within a draw, the faces swap places in `draws`. Across draws, the draws swap places in the returned order.
    """
    world, stack_of = scene.world, scene.stacks
    places = np.flatnonzero((stack_of >= 0).take(world.source_ranks).take(draws.sequence))
    triangles, numbers = draws.sequence.take(places), draws.numbers(places)
    ranks = world.source_ranks.take(triangles)
    piles = world.owners.take(triangles).astype(np.int64) << 32 | stack_of.take(ranks)
    as_drawn = np.lexsort((ranks, scene.shapes.geometry.materials.take(ranks), piles))  # sources go slot by slot
    within_draws = as_drawn.take(np.argsort(numbers.take(as_drawn), kind="stable"))
    draws.sequence[places.take(np.lexsort((piles, numbers)))] = triangles.take(within_draws)

    numbers, piles = numbers.take(as_drawn), piles.take(as_drawn)
    under, over = numbers[:-1], numbers[1:]
    is_pair = ((piles[:-1] == piles[1:]) & (under != over) & (draws.objects[under] == draws.objects[over])
               & (draws.blended[under] == draws.blended[over]))
    sorters = defaultdict[object, TopologicalSorter[int]](TopologicalSorter)
    for below, above in sorted(set(zip(under[is_pair].tolist(), over[is_pair].tolist()))):
        sorters[draws.objects[below], draws.blended[below]].add(above, below)
    order, turns = order.copy(), np.argsort(order)
    for sorter in sorters.values():
        with suppress(CycleError):  # two sources that disagree
            stacked = list(sorter.static_order())
            order[np.sort(turns[stacked])] = stacked
    return order
