"""Picks one option for each item so that two budgets hold with the least error in all.

Each budget gets a price, and each item takes its cheapest option (Shoham and Gersho, "Efficient Bit Allocation for an
Arbitrary Set of Quantizers", 1988). What the budgets have left is then spent on the best single changes.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array

PRICES = (-20.0, 8.0)  # the range of a price's logarithm, in error for a byte
HALVINGS = 20


def allocate(errors: Array, costs: Array, budgets: Array) -> Array:
    """Returns each item's option. If the budgets cannot hold, those are the cheapest ones.

    `errors` is (items, options), and infinite for an option that an item lacks. `costs` is (2, items, options).
    `budgets` is (2,), and infinite for a cost that is free.
    """
    items = np.arange(len(errors))

    def within(budget: int, choose: Callable[[float], Array]) -> Array:
        """Returns the choice at the lowest price at which this budget holds."""
        low, high = PRICES
        if costs[budget, items, best := choose(10**low)].sum() <= budgets[budget]:
            return best
        best = choose(10**high)
        for _ in range(HALVINGS):
            chosen = choose(10 ** (middle := (low + high) / 2))
            if costs[budget, items, chosen].sum() <= budgets[budget]:
                best, high = chosen, middle
            else:
                low = middle
        return best

    def at_price(first: float) -> Array:
        priced = errors + first * costs[0]
        return within(1, lambda second: (priced + second * costs[1]).argmin(axis=1))

    chosen = within(0, at_price)
    for _ in items:
        more = costs - costs[:, items, chosen, None]
        left = budgets - costs[:, items, chosen].sum(axis=1)
        gains = np.where((more <= left[:, None, None]).all(axis=0), errors[items, chosen, None] - errors, 0)
        if gains.max() <= 0:
            break
        shares = (more.clip(0) / np.maximum(left, 1)[:, None, None]).sum(axis=0)
        item, option = np.unravel_index((gains / (shares + 0.1)).argmax(), gains.shape)
        chosen[item] = option
    return chosen
