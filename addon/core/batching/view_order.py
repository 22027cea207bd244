"""Orders triangles for little overdraw from one viewpoint, while keeping the vertex cache warm.

The cache's order is cut into runs, short where surfaces compete for pixels and long elsewhere. Runs that hide
others go first and runs that are hidden go last; distance decides the rest, and keeps the order good when the eye
moves. The constants were tuned on six real levels, from their viewpoints and from half a metre beside them.
"""

import numpy as np

from ..arrays import Array, distinct, ranges, rows, run_numbers, run_starts, stable_order
from ..mesh.geometry import centroids
from ..mesh.placing import World
from ..visibility.raster import Fragments
from .metrics import Draws, depth_keys, passing
from .ordering import by_source

VERTEX_ALLOWANCE = 0.07  # the share of vertices that cuts may shade again
SPARE_CUTS = 20
STEP = 0.05  # runs whose lateness is this close keep their order, which undoes the cut between neighbours
LONGEST_RUN = (64, 1024)  # a 32nd of the triangles, within these limits
SNAP_STEPS = np.arange(3)
DISTANCE_WEIGHT = 0.3  # of the logarithm of the distance, against the share of a run's contests that it loses
CONTESTED, UNCONTESTED, COVERED = 1.0, 0.15, 0.05  # what a fragment counts towards a cut


def view_order(world: World, draws: Draws, draw_ranks: Array, fragments: Fragments, eye: Array) -> Array:
    """Returns the sequence, reordered within each draw. The engine draws in the order of `draw_ranks`."""
    fragments, places = draws.drawn(fragments, len(world.triangles))
    ranks = draw_ranks.take(draws.numbers(places))
    order = stable_order(fragments.depths.astype(np.float32).view(np.int32))
    order = order.take(stable_order((fragments.pixels * len(draw_ranks) + ranks).take(order)))
    fragments, places, ranks = fragments.only(order), places.take(order), ranks.take(order)

    # A stack is one draw's fragments in one pixel, nearest first. Only there does the order within a draw count.
    stack_starts = run_starts(fragments.pixels, ranks)
    stacks = run_numbers(stack_starts)
    keys = depth_keys(fragments.pixels, fragments.depths)
    drawn_earlier = np.minimum.accumulate(np.append(np.iinfo(np.int64).max, keys.take(stack_starts[:-1])))
    exposed = keys < drawn_earlier.take(stacks)
    contested = exposed & (np.bincount(stacks, exposed).take(stacks) > 1)
    starts = _cut(world, draws, places, np.where(contested, CONTESTED, np.where(exposed, UNCONTESTED, COVERED)))

    runs, count = starts.searchsorted(places, "right") - 1, len(starts) - 1
    weights = np.where(exposed, 1, 0.1)  # a covered fragment may be exposed from nearby
    in_front = np.arange(len(stacks)) == stack_starts.take(stacks)
    lost = np.bincount(runs, weights * ~in_front, count)
    won = np.bincount(runs, (np.bincount(stacks, weights).take(stacks) - weights) * in_front, count)
    middles = rows(world.triangles, draws.sequence.take((starts[:-1] + starts[1:]) // 2))
    distances = np.linalg.norm(centroids(world.positions, middles) - eye, axis=1)
    lateness = (lost + 0.25) / (lost + won + 0.5) + DISTANCE_WEIGHT * np.log(distances + 1e-30)
    order = np.lexsort((lateness // STEP, draws.numbers(starts[:-1])))
    sequence = draws.sequence.take(ranges(starts[order], np.diff(starts)[order]))
    return _no_worse_than_source(world, Draws(sequence, draws.starts), fragments, ranks)


def _cut(world: World, draws: Draws, places: Array, weights: Array) -> Array:
    """Returns the offsets of the runs. Each holds about the same weight of fragments, and a heavy triangle is alone."""
    places, numbers = np.unique(places, return_inverse=True)
    weights = np.bincount(numbers, weights) ** 0.7
    vertices_per_triangle = len(world.positions) / len(world.triangles)
    cut_cost = max(18 * max(1 - vertices_per_triangle / 3, 0) ** 2, 2)  # 12 vertices on a smooth mesh, 2 on flat quads
    budget = VERTEX_ALLOWANCE * vertices_per_triangle * len(draws.sequence) / cut_cost + SPARE_CUTS
    share = np.inf
    for _ in range(5):  # a heavy triangle takes one cut however heavy it is, which leaves more for the others
        share = max(np.minimum(weights, share).sum() / budget, 1e-9)
    heavy = weights >= share
    full = np.diff((np.minimum(weights / share, 1) * ~heavy).cumsum().astype(int), prepend=0) > 0
    free = run_starts(world.owners.take(draws.sequence))  # two sources share no vertices
    regular = np.arange(0, len(draws.sequence), np.clip(len(draws.sequence) // 32, *LONGEST_RUN))
    return distinct(draws.starts, free, _snap(world, draws, places[heavy] + 1, 1),
                    _snap(world, draws, np.append(regular, places[heavy | full]), -1))


def _snap(world: World, draws: Draws, cuts: Array, direction: int) -> Array:
    """Moves each cut to a place close by where neighbours share no vertex, such as the end of a flat face."""
    places = (cuts[:, None] + direction * SNAP_STEPS).clip(0, len(draws.sequence))
    before, after = (rows(world.triangles, draws.sequence.take(places + side, mode="clip")) for side in (-1, 0))
    apart = (before[..., :, None] != after[..., None, :]).all(axis=(2, 3))
    snapped: Array = places[np.arange(len(cuts)), apart.argmax(axis=1)]
    return snapped


def _no_worse_than_source(world: World, draws: Draws, fragments: Fragments, ranks: Array) -> Array:
    """Returns the sequence. If the source's order has less overdraw, the draws in which it wins get it back.

    That happens when a source was sorted for this very view.
    """
    places = draws.places(fragments.triangles, len(world.triangles))
    numbers, count = draws.numbers(places), len(draws.starts) - 1
    source_times = np.unique(world.source_keys(fragments.triangles), return_inverse=True)[1]
    draw_times = ranks * len(world.triangles)
    ours, theirs = (np.bincount(numbers, passing(fragments.pixels, fragments.depths, draw_times + times), count)
                    for times in (places, source_times))
    if ours.sum() > theirs.sum():
        for number in np.flatnonzero(ours > theirs):
            draw = draws.sequence[draws.starts[number]:draws.starts[number + 1]]
            draw[:] = by_source(world, draw)
    return draws.sequence
