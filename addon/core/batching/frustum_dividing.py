"""Divides batches to win back the frustum culling that merging loses.

An engine skips each source that is out of view, but never a batch that surrounds the camera. This halves batches, the
most rewarding first, until a frame costs less than the sources' did. It cuts first between materials, which adds no
draw call, and then within them. Costs are counted in triangles for the mean view.

The constants were tuned on frame times in a software renderer, where draw calls are cheapest and merging gains least.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np

from ..arrays import Array, distinct, joined, rows, run_numbers, run_starts
from ..mesh.placing import World
from ..visibility.frusta import Frusta
from .metrics import Draws, draw_bounds

DRAW_GAIN, OBJECT_GAIN = 500, 100  # the least that a further draw call or object must save, after its own cost
TOLERATED_LOSS, TOLERATED_SHARE = 10_000, 0.15  # batches that cost no more than this over their sources stay whole
GOAL = 0.85  # of the sources' cost, since the model is no more exact than that
CUTS = 15  # tried along each axis

Part = tuple[Array, float]  # its members, and its cost as an object of its own


def divide_for_frusta(world: World, draws: Draws, batches: Array, frusta: Frusta, draw_cost: float,
                      budget: float) -> Array:
    """Returns for each place in the sequence the new object that it goes into, or 0 if it stays in its batch.

    `batches` has a number for each draw. At most `budget` draw calls are added. A unit, which is one material of one
    source, is never cut.
    """
    units = Draws(draws.sequence, distinct(run_starts(world.owners.take(draws.sequence)), draws.starts))
    triangles, boxes = np.diff(units.starts), draw_bounds(world.positions, world.triangles, units)
    firsts, batch_starts = units.starts.searchsorted(draws.starts), run_starts(batches)
    draw_costs, draw_boxes = np.diff(draws.starts) + float(draw_cost), joined(boxes, firsts)
    # Engines cull an object whole, whatever its materials.
    costs = draw_costs * frusta.share_seeing(joined(draw_boxes, batch_starts)).take(run_numbers(batch_starts))
    source_cost = frusta.mean_drawn(boxes, triangles + draw_cost)
    if costs.sum() - source_cost <= max(TOLERATED_LOSS, TOLERATED_SHARE * source_cost):
        return np.zeros(len(draws.sequence), np.int32)

    groups, numbers = np.zeros(len(costs), np.int32), count(1)
    by_draws = _Search(draw_costs, draw_boxes, frusta, 0, OBJECT_GAIN)
    for members, cost in by_draws.halves(batch_starts, np.add.reduceat(costs, batch_starts[:-1]), GOAL * source_cost):
        groups[members], costs[members] = next(numbers), draw_costs[members] * cost / draw_costs[members].sum()
    unit_parts = groups.repeat(np.diff(firsts))
    by_units = _Search(triangles, boxes, frusta, draw_cost, DRAW_GAIN)
    for members, _ in by_units.halves(firsts, costs, GOAL * source_cost, budget):
        unit_parts[members] = next(numbers)
    return unit_parts.repeat(triangles)


@dataclass
class _Search:
    """Halves objects, best first. An object in view costs the `weights` of its members, plus the `overhead`."""

    weights: Array
    boxes: Array
    frusta: Frusta
    overhead: float
    least_gain: float
    queue: list[tuple[float, int, list[Part]]] = field(default_factory=list)  # a halving's change in cost comes first

    def halves(self, starts: Array, costs: Array, goal: float, budget: float = np.inf) -> Iterator[Part]:
        """Yields the halves that it makes, until the total cost is down to `goal` or `budget` cuts are made.

        It starts from the runs of members that `starts` and `costs` describe, and may halve a half again.
        """
        total = costs.sum()
        for (first, last), cost in zip(pairwise(starts), costs):
            self.consider(np.arange(first, last), cost)
        while self.queue and total > goal and budget >= 1:
            change, _, halves = heapq.heappop(self.queue)
            total, budget = total + change, budget - 1
            for half in halves:
                yield half
                self.consider(*half)

    def consider(self, members: Array, cost: float) -> None:
        if cost > self.least_gain and len(members) > 1:
            halves = self.best_halves(members)
            change = sum(half_cost for _, half_cost in halves) - cost
            if -change >= self.least_gain:
                heapq.heappush(self.queue, (change, members[0], halves))

    def best_halves(self, members: Array) -> list[Part]:
        """Returns the cheapest split that takes off the members which lie wholly beyond a plane."""
        orders = members[plane_orders(rows(self.boxes, members))]
        sizes = cut_sizes(self.weights[orders])
        before, after = self.leading_costs(orders, sizes), self.leading_costs(orders[:, ::-1], len(members) - sizes)
        best = np.unravel_index((before + after).argmin(), sizes.shape)
        return list(zip(np.split(orders[best[0]], [sizes[best]]), (before[best], after[best])))

    def leading_costs(self, orders: Array, sizes: Array) -> Array:
        """Returns for each order and each size the cost of an object made of the first `size` members."""
        boxes, weights = leading(self.boxes, self.weights, orders, sizes)
        costs: Array = self.frusta.share_seeing(boxes) * (weights + self.overhead)
        return costs


def plane_orders(boxes: Array) -> Array:
    """Returns the (6, n) orders in which a plane passes the boxes, in both directions along each axis."""
    return np.concatenate([boxes[:, 1].T, -boxes[:, 0].T]).argsort(axis=1, kind="stable")


def cut_sizes(weights: Array) -> Array:
    """Returns (orders, CUTS) places to cut, at even steps of the (orders, n) weights. No cut leaves a side empty."""
    shares = np.arange(1, CUTS + 1) / (CUTS + 1)
    sizes = np.stack([sums.searchsorted(shares * sums[-1]) for sums in weights.cumsum(axis=1)])
    return np.minimum(sizes + 1, weights.shape[1] - 1)


def leading(boxes: Array, weights: Array, orders: Array, sizes: Array) -> tuple[Array, Array]:
    """Returns for each order and each size the box around the first `size` members, and their weight."""
    last, boxes = (np.arange(len(orders))[:, None], sizes - 1), rows(boxes, orders)
    around = np.stack([np.minimum.accumulate(boxes[:, :, 0], axis=1)[last],
                       np.maximum.accumulate(boxes[:, :, 1], axis=1)[last]], axis=2)
    return around, weights[orders].cumsum(axis=1)[last]
