"""Groups parts into rooms: sets that the same view cells see, for an engine that hides only whole objects.

A group is halved while that makes the mean view from the cells that see it cheaper. A cost is in triangles.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, rows, spans
from ..visibility.frusta import LENS
from ..visibility.visible_sets import VisibleSets
from .frustum_dividing import cut_sizes, leading, plane_orders

VIEWERS = 128  # cells that stand for all that see a group
LEAST_GAIN = 0.25  # of a draw call's cost, after that cost
BITS_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Viewers:
    """The eyes that see each of some parts."""

    eyes: Array  # (eyes, 3)
    sizes: Array  # (eyes,) how much space each stands for
    bits: Array  # (parts, bytes): a bit for each eye, highest first

    @classmethod
    def of_cells(cls, sets: VisibleSets, parts: Array) -> "Viewers":
        targets = sets.part_targets.take(parts)
        return cls(sets.eyes, np.bincount(sets.cells, minlength=len(sets.eyes)), np.concatenate([
            np.packbits(sets.bits[:len(sets.eyes), some >> 3].T >> (some & 7).astype(np.uint8)[:, None] & 1, axis=1)
            for some in (targets[span] for span in spans(len(targets), BITS_AT_ONCE // len(sets.eyes) + 1))]))

    @classmethod
    def seeing_all(cls, eyes: Array, parts: int) -> "Viewers":
        return cls(eyes, np.ones(len(eyes)), np.tile(np.packbits(np.ones(len(eyes), bool)), (parts, 1)))

    def sample(self, members: Array) -> tuple[Array, Array]:
        """Returns (eyes, 3) eyes that see some of these parts, and a (members, eyes) mask of which sees which."""
        bits = rows(self.bits, members)
        cells = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(bits)))
        if len(cells):
            sums = self.sizes.take(cells).cumsum()
            cells = cells.take(sums.searchsorted((np.arange(VIEWERS) + 0.5) / VIEWERS * sums[-1]))
        return self.eyes[cells], bits[:, cells >> 3] & (128 >> (cells & 7)).astype(np.uint8) > 0


def rooms(viewers: Viewers, boxes: Array, triangles: Array, materials: Array, draw_cost: float) -> list[Array]:
    """Groups parts into rooms, and returns the ascending indices of each room's parts.

    Each part has a (2, 3) box, a count of triangles, and a row of `materials` that marks those which it uses.
    """
    found, pending = [], [np.arange(len(boxes))]
    while pending:
        members = pending.pop()
        eyes, seen = viewers.sample(members)
        if len(members) == 1 or not len(eyes) or triangles[members].sum() < LEAST_GAIN * draw_cost:
            found.append(members)
            continue
        group = boxes[members], triangles[members], materials[members], draw_cost, eyes, seen
        orders = np.vstack([plane_orders(boxes[members]), _by_viewers(seen)])
        sizes = cut_sizes(triangles[members].take(orders))
        before = _leading_costs(*group, orders, np.insert(sizes, 0, len(members), axis=1))
        gains = before[:, :1] - before[:, 1:] - _leading_costs(*group, orders[:, ::-1], len(members) - sizes)
        best = np.unravel_index(gains.argmax(), gains.shape)
        if gains[best] < LEAST_GAIN * draw_cost:
            found.append(members)
        else:
            pending += [np.sort(half) for half in np.split(members[orders[best[0]]], [sizes[best]])]
    return found


def viewing_distances(viewers: Viewers, members: Array, boxes: Array) -> Array:
    """Returns the mean distance at which each part of a room is seen.

    An eye weighs more the larger the room looks from it.
    """
    eyes, seen = viewers.sample(members)
    distances = np.linalg.norm(boxes.mean(axis=1)[:, None] - eyes, axis=2)
    weights = (seen / (distances**2 + 1)).sum(axis=0)
    means: Array = distances @ weights / max(weights.sum(), 1e-30)
    return means


def _by_viewers(seen: Array) -> Array:
    """Returns two orders of the parts: by how many eyes see each, and along the principal axis of who sees it."""
    offsets = seen - seen.mean(axis=0)
    along = offsets[np.abs(offsets).sum(axis=1).argmax()]
    for _ in range(4):  # power iteration
        along = offsets @ along @ offsets / len(seen)
    return np.argsort([seen.sum(axis=1), (offsets @ along).round(6)], axis=1, kind="stable")


def _leading_costs(boxes: Array, triangles: Array, materials: Array, draw_cost: float, eyes: Array, seen: Array,
                   orders: Array, sizes: Array) -> Array:
    """Returns for each order and each size the mean cost of an object made of the first `size` parts."""
    def any_leading(flags: Array) -> Array:
        firsts = np.stack([flags.take(order, axis=0).argmax(axis=0) for order in orders])
        return np.asarray((firsts[:, None] < sizes[..., None]) & flags.any(axis=0))

    around, weights = leading(boxes[..., :2], triangles, orders, sizes)
    radii = np.linalg.norm(around[:, :, 1] - around[:, :, 0], axis=2, keepdims=True) / 2
    distances = np.linalg.norm(around.mean(axis=2)[:, :, None] - eyes[:, :2], axis=3)
    # The share of the headings at which the circle around the object is in view.
    half_angles = LENS.half_width + np.arcsin(radii / np.maximum(distances, radii + 1e-9))
    shares = (np.where(distances > radii, half_angles / np.pi, 1) * any_leading(seen)).mean(axis=2)
    costs: Array = shares * (weights + draw_cost * any_leading(materials).sum(axis=2))
    return costs
