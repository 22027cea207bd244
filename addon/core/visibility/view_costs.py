"""What a view costs: the draws and triangles that an engine has left after its frustum and the visible sets."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, run_starts, spans
from .frusta import Frusta
from .visible_sets import VisibleSets

TESTS_AT_ONCE = 1 << 20  # pairs of a piece and a direction


class Lens(NamedTuple):
    half_width: float
    half_height: float


@dataclass(frozen=True, eq=False)
class Views:
    """From each of (n, 3) eyes, one in each direction. `axes` is (3, directions, 3): right, up and forward."""

    eyes: Array
    axes: Array
    lens: Lens

    def only(self, eyes: Array | slice = np.s_[:], directions: slice = np.s_[:]) -> "Views":
        return replace(self, eyes=self.eyes[eyes], axes=self.axes[:, directions])


class Hiding(NamedTuple):
    """How a script uses the visible sets. It shows a group of pieces if the eye's set has any of its targets."""

    sets: VisibleSets
    groups: Array  # for each piece
    targets: Array  # (m, 2) a piece and one of its targets

    def shown(self, cell: int) -> Array:
        is_shown = np.zeros(self.groups.max(initial=0) + 1, bool)
        is_shown[self.groups.take(self.targets[self.sets.seen(cell).take(self.targets[:, 1]), 0])] = True
        return np.flatnonzero(is_shown.take(self.groups))


@dataclass(frozen=True, eq=False)
class Pieces:
    """What an engine culls one by one. Those of one draw are consecutive, and it is made if any of them is left."""

    boxes: Array  # (n, 2, 3)
    margins: Array  # (n,) around the box; a sphere is a point with a margin
    draws: Array  # (n,)
    triangles: Array  # (n,)
    hiding: Hiding | None = None

    def costs(self, views: Views) -> Array:
        """(eyes, directions, 2) draws and triangles."""
        costs = np.zeros((len(views.eyes), views.axes.shape[1], 2), np.int64)
        for directions in spans(costs.shape[1], max(TESTS_AT_ONCE // max(len(self.draws), 1), 1)):
            sight = _Sight(self, views.only(directions=directions))
            for eye, row in enumerate(costs[:, directions]):
                chosen, inside = sight.from_eye(eye)
                starts = run_starts(self.draws.take(chosen))[:-1]
                made = inside if len(starts) == len(chosen) else np.logical_or.reduceat(inside, starts, axis=1)
                row[:, 0] = np.count_nonzero(made, axis=1)
                row[:, 1] = np.einsum("ij,j->i", inside, self.triangles.take(chosen))
        return costs

    def drawn(self, view: Views) -> tuple[Array, Array]:
        """The pieces that one view draws, and their triangles."""
        chosen, inside = _Sight(self, view).from_eye(0)
        return chosen[inside[0]], self.triangles[chosen[inside[0]]]


class _Sight:
    """How far each piece reaches into each side of a frustum does not depend on the eye, and is worked out once."""

    @np.errstate(over="ignore", invalid="ignore")  # what lies beyond 32 bits is in no view
    def __init__(self, pieces: Pieces, views: Views) -> None:
        self.pieces, centre = pieces, views.eyes[0]
        frusta = Frusta(np.zeros((views.axes.shape[1], 3)), views.axes, *views.lens)
        self.reaches = frusta.factors.T.astype(np.float32) @ (pieces.boxes - centre).astype(np.float32).reshape(-1, 6).T
        self.reaches += pieces.margins.astype(np.float32)
        self.limits = ((views.eyes - centre) @ frusta.inward.T).astype(np.float32)
        self.cells = pieces.hiding.sets.cells_at(views.eyes) if pieces.hiding else np.empty(0)

    def from_eye(self, eye: int) -> tuple[Array, Array]:
        """The pieces in the eye's visible set, and (directions, those) whether each is in the frustum."""
        hiding = self.pieces.hiding
        chosen = hiding.shown(self.cells[eye]) if hiding else np.arange(self.reaches.shape[1])
        reaches = self.reaches.take(chosen, axis=1) if hiding else self.reaches
        inside = reaches >= self.limits[eye, :, None]
        return chosen, inside.reshape(4, len(inside) // 4, len(chosen)).all(axis=0)
