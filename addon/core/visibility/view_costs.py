"""Counts the draw calls and triangles of a view, after frustum culling, visible sets and the choice of LODs.

An item is whatever an engine culls as one: a part of a batch, an instance, or a whole draw.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, run_starts, spans
from .detail_choice import LodTable
from .frusta import Frusta, Lens
from .visible_sets import VisibleSets

TESTS_AT_ONCE = 1 << 20  # pairs of an item and a direction


@dataclass(frozen=True, eq=False)
class Views:
    """A view in every direction from each of (n, 3) eyes. `axes` is (3, directions, 3): right, up and forward."""

    eyes: Array
    axes: Array
    lens: Lens

    def only(self, eyes: Array | slice = np.s_[:], directions: slice = np.s_[:]) -> "Views":
        return replace(self, eyes=self.eyes[eyes], axes=self.axes[:, directions])


class PvsCulling(NamedTuple):
    """How an engine's script applies the visible sets: it shows a group if the eye's set has any of its targets."""

    sets: VisibleSets
    groups: Array  # each item's group
    targets: Array  # (m, 2) an item and one of its targets

    def shown(self, cell: int) -> Array:
        """Returns the indices of the items that are shown from a view cell."""
        is_shown = np.zeros(self.groups.max(initial=0) + 1, bool)
        is_shown[self.groups.take(self.targets[self.sets.seen(cell).take(self.targets[:, 1]), 0])] = True
        return np.flatnonzero(is_shown.take(self.groups))


class Drawn(NamedTuple):
    """The indices of some items, with the draw and the triangle count of each."""

    items: Array
    draws: Array
    triangles: Array

    def only(self, chosen: Array) -> "Drawn":
        return Drawn(*(each[chosen] for each in self))


@dataclass(frozen=True, eq=False)
class Cullables:
    """A table of items. Those of one draw are consecutive, and the draw is made if any of them survives culling."""

    boxes: Array  # (n, 2, 3)
    margins: Array  # (n,) around the box; a sphere is a point with a margin
    draws: Array  # (n,)
    triangles: Array  # (n,)
    pvs: PvsCulling | None = None
    lods: LodTable | None = None

    @cached_property
    def extents(self) -> tuple[Array, Array]:
        """A centre, and a (7, n) float32 table: each item's box relative to that centre, then its margin."""
        centre = self.boxes[np.argmax(self.triangles)].mean(axis=0) if len(self.boxes) else np.zeros(3)
        with np.errstate(over="ignore"):  # an item too far away for a float32 is in no view
            return centre, np.vstack([(self.boxes - centre).reshape(-1, 6).T, self.margins], dtype=np.float32)

    def costs(self, views: Views) -> Array:
        """Returns the number of draw calls and of triangles in each view, as (eyes, directions, 2)."""
        costs = np.zeros((len(views.eyes), views.axes.shape[1], 2), np.int64)
        for directions in spans(costs.shape[1], max(TESTS_AT_ONCE // max(len(self.draws), 1), 1)):
            test = _FrustumTest(self, views.only(directions=directions))
            for eye, row in enumerate(costs[:, directions]):
                row[:, 0], row[:, 1] = self.costs_of(*test.inside(eye), views.eyes[eye], views.lens.pixel)
        return costs

    def drawn(self, view: Views) -> Drawn:
        """Returns the items that a single view draws."""
        return self._at_levels(*_FrustumTest(self, view).inside(0), view.eyes[0], view.lens.pixel)[1]

    def costs_of(self, around: Drawn, inside: Array, eye: Array, pixel: float) -> tuple[Array, Array]:
        """Returns the number of draw calls and of triangles for each row of a (passes, items) mask over `around`."""
        if self.lods:
            passes, drawn = self._at_levels(around, inside, eye, pixel)
            return (np.bincount(distinct(passes << 32 | drawn.draws) >> 32, minlength=len(inside)),
                    np.bincount(passes, drawn.triangles, len(inside)))
        starts = run_starts(around.draws)[:-1]
        made = inside if len(starts) == len(around.draws) else np.logical_or.reduceat(inside, starts, axis=1)
        return np.count_nonzero(made, axis=1), np.einsum("ij,j->i", inside, around.triangles)

    def _at_levels(self, around: Drawn, inside: Array, eye: Array, pixel: float) -> tuple[Array, Drawn]:
        """Returns a row for each item and each pass that draws it: the pass, and what is drawn."""
        passes, places = np.nonzero(inside)
        drawn = items, draws, _ = around.only(places)
        if not (len(places) and (lods := self.lods)):
            return passes, drawn
        levels = lods.needed(around.items, eye, pixel).take(places)
        is_mesh = np.ones(len(items), bool)
        if cards := lods.cards:
            is_mesh = ~cards.shown(around.items, eye, pixel).take(places) | (lods.triangles[items, levels] == 0)
        if (instanced := lods.instanced.take(items) & is_mesh).any():
            levels[is_mesh] = lods.shared(levels[is_mesh], items[is_mesh], passes[is_mesh], draws[is_mesh])
        triangles = lods.triangles[items, levels]
        if cards:
            draws = np.where(is_mesh, draws, cards.draws.take(items))
            triangles = np.where(is_mesh, triangles, cards.triangles.take(items))
        drawn = Drawn(items, draws * lods.triangles.shape[1] + levels * instanced, triangles)
        return passes[drawn.triangles > 0], drawn.only(drawn.triangles > 0)


class _FrustumTest:
    """Tests items against views. The part of each plane test that does not depend on the eye is computed once."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, items: Cullables, views: Views) -> None:
        self.items, self.views, (centre, extents) = items, views, items.extents
        frusta = Frusta(np.zeros((views.axes.shape[1], 3)), views.axes, *views.lens[:2])
        self.reaches = np.insert(frusta.factors.T, 6, 1, axis=1).astype(np.float32) @ extents
        self.limits = ((views.eyes - centre) @ frusta.inward.T).astype(np.float32)
        self.cells = items.pvs.sets.cells_at(views.eyes) if items.pvs else np.empty(0)

    def inside(self, eye: int) -> tuple[Drawn, Array]:
        """Returns the items in the eye's visible set, and a (directions, items) mask of those in the frustum."""
        items, reaches = self.items, self.reaches
        around = Drawn(np.arange(len(items.draws)), items.draws, items.triangles)
        if items.pvs:
            around = around.only(items.pvs.shown(self.cells[eye]))
            reaches = reaches.take(around.items, axis=1)
        inside = reaches >= self.limits[eye, :, None]
        return around, inside.reshape(4, len(inside) // 4, len(around.items)).all(axis=0)
