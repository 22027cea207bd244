"""Records which triangles may share a batch: those that have the same render key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, run_starts
from ..core.batching.planning import NO_GROUP
from ..core.mesh.placing import World
from .keys import RenderKey
from .sources import Source


@dataclass(frozen=True, eq=False)
class Grouping:
    keys: tuple[RenderKey, ...]
    groups: Array  # (triangles,) an index into `keys`, or NO_GROUP for a triangle that goes into no batch

    @staticmethod
    def of(sources: Sequence[Source], placement_sources: Array, world: World) -> "Grouping":
        """Gives each triangle the key of its source, unless that is kept."""
        numbers: dict[RenderKey, int] = {}
        groups = np.array([numbers.setdefault(source.key, len(numbers)) if source.merges and source.key else NO_GROUP
                           for source in sources], np.int32)
        return Grouping(tuple(numbers), groups[placement_sources].take(world.owners))

    @property
    def merging(self) -> Array:
        """The numbers of the triangles that go into some batch."""
        return np.flatnonzero(self.groups != NO_GROUP)

    def key_of(self, triangle: int) -> RenderKey:
        return self.keys[self.groups[triangle]]

    def where(self, holds: Callable[[RenderKey], object]) -> Array:
        """Returns a mask of the triangles that merge and whose key passes the test."""
        return np.array([*(bool(holds(key)) for key in self.keys), False]).take(self.groups)

    def without(self, mask: Array) -> "Grouping":
        """Takes the masked triangles out of their groups, so that no batch gets them."""
        return Grouping(self.keys, np.where(mask, NO_GROUP, self.groups))

    def rekeyed(self, triangles: Array, marks: Array, new_key: Callable[[RenderKey, int], RenderKey]) -> "Grouping":
        """Gives some merging triangles new keys, each made from its old key and its mark, which is not negative."""
        packed = self.groups.take(triangles).astype(np.int64) << 32 | marks
        starts = run_starts(packed)
        pairs, runs = np.unique(packed[starts[:-1]], return_inverse=True)
        numbers: dict[RenderKey, int] = {}
        new = [numbers.setdefault(new_key(self.keys[pair >> 32], pair & 0xFFFFFFFF), len(numbers))
               for pair in pairs.tolist()]
        groups = self.groups.copy()
        groups[triangles] = (np.array(new, np.int32) + len(self.keys)).take(runs).repeat(np.diff(starts))
        return Grouping((*self.keys, *numbers), groups)

    def set_apart(self, why: str, triangles: Array, labels: Array) -> "Grouping":
        """Lets these triangles merge only with those that are set apart for the same reason, with the same label."""
        return self.rekeyed(triangles, labels, lambda key, label: key.set_apart((why, label)))
