"""Which level of detail an engine draws of each piece in a view."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_numbers, run_starts

TWINS, TWIN_COST = 5, 400  # as in instances.js: further draws of an instanced mesh, and the triangles each must save


class LodTable(NamedTuple):
    """A piece needs the last level whose error is at most a pixel."""

    boxes: Array  # (n, 2, 3)
    errors: Array  # (n, levels - 1) ascending, and infinite where there are fewer
    triangles: Array  # (n, levels)
    instanced: Array  # (n,) whether it shares its draw's few levels with the other instances

    def needed(self, pieces: Array, eye: Array, pixel: float) -> Array:
        """`pixel` is a pixel's size at a distance of 1."""
        allowed = pixel * distances(rows(self.boxes, pieces), eye)
        return np.asarray(np.count_nonzero(rows(self.errors, pieces) <= allowed[:, None], axis=1))

    def shared(self, levels: Array, pieces: Array, views: Array, draws: Array) -> Array:
        """The levels that are drawn. The arrays go by view and draw.

        Instances are drawn at the finest level that one of them needs. Each twin then takes the level that saves most.
        """
        starts, every = run_starts(views, draws), np.arange(self.triangles.shape[1])
        runs, firsts = run_numbers(starts), starts[:-1]
        costs, instanced = rows(self.triangles, pieces[firsts]), self.instanced[pieces[firsts], None]
        tally = np.bincount(runs * len(every) + levels, minlength=costs.size).reshape(costs.shape)
        finest, coarser = (tally > 0).argmax(axis=1)[:, None], tally[:, ::-1].cumsum(axis=1)[:, ::-1]
        choices, wanted = [np.where((costs > 0) & instanced, finest, every)], np.zeros(len(firsts), int)
        for _ in range(TWINS):
            now = choices[-1]
            counts = coarser - np.maximum.accumulate((coarser * (now == every))[:, ::-1], axis=1)[:, ::-1]
            gains = counts * (np.take_along_axis(costs, now, axis=1) - costs)
            best, pays = gains.argmax(axis=1)[:, None], gains.max(axis=1) > TWIN_COST
            choices.append(np.where(pays[:, None] & (every >= best) & (now == np.take_along_axis(now, best, axis=1)),
                                    best, now))
            wanted += pays
        granted = wanted - _refused(wanted, views[firsts], draws[firsts])
        return np.asarray(np.stack(choices)[granted[runs], runs, levels])


def distances(boxes: Array, eye: Array) -> Array:
    """Of the nearest point of each."""
    return np.asarray(np.linalg.norm(np.clip(eye, boxes[:, 0], boxes[:, 1]) - eye, axis=1))


def _refused(wanted: Array, views: Array, draws: Array) -> Array:
    """How many of its twins each draw does not get. Each draw in a view earns one, for itself or a later draw."""
    earned = np.zeros((views.max() + 1, draws.max() + 1), int)
    earned[views, draws] = 1 - wanted
    debts = np.maximum.accumulate(np.maximum(-earned.cumsum(axis=1), 0), axis=1)
    return np.asarray(np.diff(debts, axis=1, prepend=0)[views, draws])
