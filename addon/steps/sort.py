"""Sort: order the triangles within each draw call, and the materials within each batch."""

from dataclasses import replace

import numpy as np

from ..core.batching.metrics import centre_distances, draw_bounds, draw_ranks
from ..core.batching.ordering import by_distance, by_source
from ..core.batching.view_order import view_order
from ..core.visibility.view_samples import ViewSamples
from ..model.draw_calls import by_batch, draw_calls
from ..model.level import Level
from ..settings import Settings


def sort(level: Level, seen: ViewSamples | None, settings: Settings) -> Level:
    eye = seen.eyes[0] if seen else None
    world, draws = level.world, draw_calls(level)
    firsts = draws.sequence[draws.starts[:-1]]
    blended, in_batch = draws.blended, draws.in_batch
    free = level.by_placement(lambda source: source.freedom.triangle_order)[world.owners[firsts]] & ~blended
    distances = np.zeros(len(firsts))
    if eye is not None and settings.sort != "none":
        distances = centre_distances(draw_bounds(world.positions, world.triangles, draws), eye)
    if seen and len(firsts) and settings.sort == "auto":
        shown = np.flatnonzero(draws.shown)
        draws.replace(shown, view_order(world, draws.only(shown), draw_ranks(distances[shown]), seen.fragments,
                                        seen.eyes[0]))

    for number in np.flatnonzero((~free | (settings.sort == "exact")) & (settings.sort != "none")):
        draw = draws.sequence[draws.starts[number]:draws.starts[number + 1]]
        if free[number] and eye is not None:
            draw[:] = by_distance(world, draw, eye)
        elif in_batch[number] and settings.merge_transparent and eye is not None:
            draw[:] = by_distance(world, draw, eye)[::-1]
        else:
            draw[:] = by_source(world, draw)

    # Within a batch, opaque materials go near to far, then blended ones far to near.
    order = np.lexsort((np.where(blended, -distances, distances) * in_batch, blended & in_batch, draws.objects))
    *plan, kept_order = by_batch(draws.only(order).sequence, level.plan)
    return replace(level, plan=tuple(plan), kept_order=kept_order)
