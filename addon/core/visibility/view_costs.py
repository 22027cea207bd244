"""What a view costs: the draws and triangles that an engine has left after frustum, visible sets and LODs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, run_starts, spans
from .frusta import Frusta
from .visible_sets import VisibleSets

TESTS_AT_ONCE = 1 << 20  # pairs of a piece and a direction


class Lens(NamedTuple):
    half_width: float
    half_height: float
    lines: int = 1080  # of pixels

    def pixel_sizes(self, boxes: Array, eye: Array) -> Array:
        """At the nearest point of each box."""
        distances: Array = np.linalg.norm(np.clip(eye, boxes[:, 0], boxes[:, 1]) - eye, axis=1)
        return distances * (2 * np.tan(self.half_height) / self.lines)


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


class Details(NamedTuple):
    """Each piece's levels of detail. It shows the last whose error is at most a pixel."""

    boxes: Array  # (n, 2, 3)
    errors: Array  # (n, levels - 1) ascending, and infinite where there are fewer
    triangles: Array  # (n, levels)
    splits: Array  # (n,) whether its draw is made once for each level that is shown

    def levels(self, pieces: Array, eye: Array, lens: Lens) -> Array:
        sizes = lens.pixel_sizes(rows(self.boxes, pieces), eye)
        return np.asarray(np.count_nonzero(rows(self.errors, pieces) <= sizes[:, None], axis=1))


class Drawn(NamedTuple):
    """Pieces, with each one's draw and triangles."""

    pieces: Array
    draws: Array
    triangles: Array

    def only(self, chosen: Array) -> "Drawn":
        return Drawn(*(each[chosen] for each in self))


@dataclass(frozen=True, eq=False)
class Pieces:
    """What an engine culls one by one. Those of one draw are consecutive, and it is made if any of them is left."""

    boxes: Array  # (n, 2, 3)
    margins: Array  # (n,) around the box; a sphere is a point with a margin
    draws: Array  # (n,)
    triangles: Array  # (n,)
    hiding: Hiding | None = None
    details: Details | None = None

    def costs(self, views: Views) -> Array:
        """(eyes, directions, 2) draws and triangles."""
        costs = np.zeros((len(views.eyes), views.axes.shape[1], 2), np.int64)
        for directions in spans(costs.shape[1], max(TESTS_AT_ONCE // max(len(self.draws), 1), 1)):
            sight = _Sight(self, views.only(directions=directions))
            for eye, row in enumerate(costs[:, directions]):
                (_, draws, triangles), inside = sight.from_eye(eye)
                starts = run_starts(draws)[:-1]
                made = inside if len(starts) == len(draws) else np.logical_or.reduceat(inside, starts, axis=1)
                row[:, 0], row[:, 1] = np.count_nonzero(made, axis=1), np.einsum("ij,j->i", inside, triangles)
        return costs

    def drawn(self, view: Views) -> Drawn:
        """In one view."""
        around, inside = _Sight(self, view).from_eye(0)
        return around.only(inside[0])


class _Sight:
    """How far each piece reaches into each side of a frustum does not depend on the eye, and is worked out once."""

    @np.errstate(over="ignore", invalid="ignore")  # what lies beyond 32 bits is in no view
    def __init__(self, pieces: Pieces, views: Views) -> None:
        self.pieces, self.views, centre = pieces, views, views.eyes[0]
        frusta = Frusta(np.zeros((views.axes.shape[1], 3)), views.axes, *views.lens[:2])
        self.reaches = frusta.factors.T.astype(np.float32) @ (pieces.boxes - centre).astype(np.float32).reshape(-1, 6).T
        self.reaches += pieces.margins.astype(np.float32)
        self.limits = ((views.eyes - centre) @ frusta.inward.T).astype(np.float32)
        self.cells = pieces.hiding.sets.cells_at(views.eyes) if pieces.hiding else np.empty(0)

    def from_eye(self, eye: int) -> tuple[Drawn, Array]:
        """What the eye draws in some direction, by draw, and (directions, those) whether each is in the frustum."""
        pieces, hiding, details = self.pieces, self.pieces.hiding, self.pieces.details
        around = Drawn(np.arange(len(pieces.draws)), pieces.draws, pieces.triangles)
        if hiding:
            around = around.only(hiding.shown(self.cells[eye]))
        if details:
            chosen, levels = around.pieces, details.levels(around.pieces, self.views.eyes[eye], self.views.lens)
            draws = around.draws * details.triangles.shape[1] + levels * details.splits.take(chosen)
            around = Drawn(chosen, draws, details.triangles[chosen, levels]).only(draws.argsort(kind="stable"))
            around = around.only(around.triangles > 0)
        inside = (self.reaches.take(around.pieces, axis=1) if hiding or details else self.reaches
                  ) >= self.limits[eye, :, None]
        return around, inside.reshape(4, len(inside) // 4, len(around.pieces)).all(axis=0)
