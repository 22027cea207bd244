"""Groups objects so that each keeps its lamps in a renderer that limits the lamps per mesh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..mesh.transforms import moved_boxes

NEAREST = 2  # an object that too many lamps reach must keep this many of the nearest
BRIGHT = 0.8  # it also keeps lamps within this share of their range; further out, little light is left
DEFAULT_RANGE = 4096.0  # the range that Godot gives a lamp that has none
NEIGHBOURS = 8
PAIRS_AT_ONCE = 1 << 20


class Lamp(NamedTuple):
    matrix: Array  # (4, 4); a spot shines along -Z
    reach: float | None
    cone: float | None = None  # a spot's half angle
    casts_shadow: bool = True

    @property
    def box(self) -> Array:
        """The (2, 3) box in which Godot looks for meshes to light. It turns with the lamp, and ignores its scale."""
        reach, matrix = min(self.reach or DEFAULT_RANGE, DEFAULT_RANGE), self.matrix.astype(float)
        side = reach if self.cone is None else reach * np.sin(self.cone)
        matrix[:3, :3] /= np.maximum(np.linalg.norm(matrix[:3, :3], axis=0), 1e-30)
        own = np.array([(-side, -side, -reach), (side, side, reach if self.cone is None else 0)])
        box: Array = moved_boxes(own[None], matrix[None])[0]
        return box


class _Kind:
    """Holds the point lamps or the spots. An engine limits each kind separately."""

    def __init__(self, lamps: list[Lamp], limit: int) -> None:
        self.limit = limit
        self.boxes = np.array([lamp.box for lamp in lamps])
        self.bright = BRIGHT * np.array([lamp.reach or 0 for lamp in lamps])
        self.positions = np.array([lamp.matrix[:3, 3] for lamp in lamps])

    def reaching(self, boxes: Array) -> Array:
        """Returns a (boxes, lamps) mask of which lamps reach which boxes."""
        return np.asarray(((boxes[:, None, 0] <= self.boxes[:, 1]) & (boxes[:, None, 1] >= self.boxes[:, 0])).all(2))

    def nearest(self, boxes: Array, count: int) -> Array:
        """Returns (boxes, count) indices of the nearest lamps, with those in reach first."""
        distances = np.linalg.norm(boxes.mean(axis=1)[:, None] - self.positions, axis=2)
        return np.argsort(np.where(self.reaching(boxes), distances, np.inf), kind="stable")[:, :count]

    def needs(self, boxes: Array) -> Array:
        """Returns (boxes, limit) indices of the lamps that each box must keep, with repeats; -1 if few reach it."""
        needed = np.full((len(boxes), self.limit), -1)
        for some in spans(len(boxes), max(1, PAIRS_AT_ONCE // len(self.boxes))):
            crowded = some.start + np.flatnonzero(self.reaching(boxes[some]).sum(axis=1) > self.limit)
            own = self.nearest(boxes[crowded], self.limit)
            places = self.positions[own]
            gaps = np.linalg.norm(places.clip(boxes[crowded, :1], boxes[crowded, 1:]) - places, axis=2)
            needed[crowded] = np.where((np.arange(self.limit) < NEAREST) | (gaps < self.bright[own]), own, own[:, :1])
        return needed

    def serves(self, box: Array, needed: Array) -> bool:
        """Whether a mesh with this box gets all the needed lamps. If too many reach it, engines pick the nearest."""
        return bool(self.reaching(box[None]).sum() <= self.limit
                    or set(needed.ravel().tolist()).issubset(self.nearest(box[None], self.limit)[0].tolist()))


class LampLimit:
    """The limit of point lamps, and of spots, on one mesh. It is false if there are too few lamps to matter."""

    def __init__(self, lamps: Sequence[Lamp], limit: int | None) -> None:
        kinds = ([lamp for lamp in lamps if (lamp.cone is None) == is_point] for is_point in (True, False))
        self._kinds = [_Kind(each, limit) for each in kinds if limit and len(each) > limit]

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def groups(self, boxes: Array, most: float = np.inf) -> list[Array]:
        """Groups (n, 2, 3) boxes within the lamp limit. Returns ascending indices, at most `most` per group.

        Groups are halved in space until they fit. Since that cuts blindly, each then joins a near group that has room.
        """
        needs, centres = [kind.needs(boxes) for kind in self._kinds], boxes.mean(axis=1)

        def fits(members: Array) -> bool:
            box = _around(boxes[members])
            return len(members) == 1 or (len(members) <= most and all(
                kind.serves(box, needed[members]) for kind, needed in zip(self._kinds, needs)))

        groups, middles, pending = list[Array](), np.empty((len(boxes), 3)), [np.arange(len(boxes))]
        while pending:
            if not fits(members := pending.pop()):
                first = _first_half(boxes[members], centres[members])
                pending += [members[~first], members[first]]
                continue
            near = np.linalg.norm(middles[:len(groups)] - centres[members].mean(axis=0), axis=1).argsort(kind="stable")
            joins = next((each for each in near[:NEIGHBOURS] if fits(np.append(groups[each], members))), len(groups))
            groups[joins:joins + 1] = [np.sort(np.concatenate([members, *groups[joins:joins + 1]]))]
            middles[joins] = centres[groups[joins]].mean(axis=0)
        return groups


def _around(boxes: Array) -> Array:
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _first_half(boxes: Array, centres: Array) -> Array:
    """Returns a mask of one half of a group. Very large objects split off first, or their half would not shrink."""
    extent = np.ptp(_around(boxes), axis=0)
    large: Array = (boxes[:, 1] - boxes[:, 0])[:, extent.argmax()] > 0.75 * extent.max()
    along = centres[:, np.ptp(centres, axis=0).argmax()]
    halves = (large, along <= (along.min() + along.max()) / 2, np.arange(len(boxes)) < len(boxes) // 2)
    return next(half for half in halves if half.any() and not half.all())
