"""Predicts which level of detail an engine draws for each item in a view. It repeats the rules of the scripts."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_numbers, run_starts

# As in instances.js: an instanced mesh gets up to TWINS extra draws, each of which must save TWIN_COST triangles.
TWINS, TWIN_COST = 5, 400


class Cards(NamedTuple):
    """The impostors of all items. A card takes an item's place once its error is at most one pixel."""

    boxes: Array  # (n, 2, 3) to which the distance is measured
    errors: Array  # (n,) infinite for an item with no impostor
    triangles: Array  # (n,) an instance has an item for each material, and only the first of them has the card's two
    draws: Array  # (n,) numbered after those of the meshes

    def shown(self, items: Array, eye: Array, pixel: float) -> Array:
        return np.asarray(self.errors.take(items) <= pixel * distances(rows(self.boxes, items), eye))


class LodTable(NamedTuple):
    """The levels of detail of all items. An item needs the coarsest level whose error is at most one pixel."""

    boxes: Array  # (n, 2, 3)
    errors: Array  # (n, levels - 1) ascending, and padded with infinity for an item with fewer levels
    triangles: Array  # (n, levels)
    instanced: Array  # (n,) whether the item is an instance, which must share a level with others of its draw
    cards: Cards | None = None

    def needed(self, items: Array, eye: Array, pixel: float) -> Array:
        """Returns the level that each item needs from `eye`. `pixel` is a pixel's size at a distance of 1."""
        allowed = pixel * distances(rows(self.boxes, items), eye)
        return np.asarray(np.count_nonzero(rows(self.errors, items) <= allowed[:, None], axis=1))

    def shared(self, levels: Array, items: Array, views: Array, draws: Array) -> Array:
        """Returns the levels that are really drawn, given those needed. The arrays are sorted by view, then by draw.

        The instances of a draw share the finest level that any of them needs. Each twin, which is an extra draw call,
        then takes over the instances of the coarser level that saves the most triangles.
        """
        starts, every = run_starts(views, draws), np.arange(self.triangles.shape[1])
        runs, firsts = run_numbers(starts), starts[:-1]
        costs, instanced = rows(self.triangles, items[firsts]), self.instanced[items[firsts], None]
        tally = np.bincount(runs * len(every) + levels, minlength=costs.size).reshape(costs.shape)
        finest, coarser = (tally > 0).argmax(axis=1)[:, None], tally[:, ::-1].cumsum(axis=1)[:, ::-1]
        choices, wanted = [np.where((costs > 0) & instanced, finest, every)], np.zeros(len(firsts), int)
        paying = np.flatnonzero(instanced)
        while len(paying) and len(choices) <= TWINS:
            now, own, others = (rows(each, paying) for each in (choices[-1], costs, coarser))
            counts = others - np.maximum.accumulate((others * (now == every))[:, ::-1], axis=1)[:, ::-1]
            gains = counts * (costs[paying[:, None], now] - own)
            pays = gains.max(axis=1) > TWIN_COST
            paying, now, best = paying[pays], now[pays], gains[pays].argmax(axis=1)[:, None]
            choices.append(choices[-1].copy())
            choices[-1][paying] = np.where((every >= best) & (now == choices[-1][paying[:, None], best]), best, now)
            wanted[paying] += 1
        granted = wanted - _refused(wanted, views[firsts], draws[firsts])
        return np.asarray(np.stack(choices)[granted[runs], runs, levels])


def distances(boxes: Array, eye: Array) -> Array:
    """Returns the distance from the eye to the nearest point of each (n, 2, 3) box."""
    return np.asarray(np.linalg.norm(np.clip(eye, boxes[:, 0], boxes[:, 1]) - eye, axis=1))


def _refused(wanted: Array, views: Array, draws: Array) -> Array:
    """Returns how many of its wanted twins each draw is refused.

    Each draw in a view adds one twin to a budget, which it or a later draw may spend.
    """
    earned = np.zeros((views.max() + 1, draws.max() + 1), int)
    earned[views, draws] = 1 - wanted
    debts = np.maximum.accumulate(np.maximum(-earned.cumsum(axis=1), 0), axis=1)
    return np.asarray(np.diff(debts, axis=1, prepend=0)[views, draws])
