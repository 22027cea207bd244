"""The stages of a level after the Scene: Culled, Surveyed, Planned, Sorted, Batched and Measured.

A stage holds only what is true of it, and a step names the stage that it takes, so mypy refuses a wrong order.
No step takes a Batched level and returns another, so nothing can make a batch's LODs or the figures stale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ..core.arrays import Array, run_starts
from ..core.batching.instancing import Instances
from ..core.lod.chains import Chain
from ..core.visibility.eye_space import EyeSpace
from ..core.visibility.visible_sets import VisibleSets
from .batches import Batch, BatchPlan
from .grouping import Grouping
from .images import Impostors, LevelImage
from .report import Report
from .scene import Scene
from .sources import Source

NO_PART = -1  # of a triangle that is kept or culled


class Parts(NamedTuple):
    """The units that an engine's script hides, culls and gives a level of detail."""

    numbers: Array  # (triangles,) the part of each
    boxes: Array  # (parts, 2, 3) the lowest and the highest corner of each


@dataclass(frozen=True, eq=False)
class Survey:
    """What can be seen, and from where. None means that the settings did not ask for it."""

    walk: EyeSpace | None = None  # where the player's eye can get
    culled: Array = field(default_factory=lambda: np.empty(0, np.int64))  # the triangles that no camera ever sees
    parts: Parts | None = None
    visibility: VisibleSets | None = None  # which parts each place of the walk sees


class Plan(NamedTuple):
    """The order in which the world's triangles are drawn."""

    batches: tuple[BatchPlan, ...]
    kept: Array  # the triangles of the kept placements, by placement and then by material


class ViewCosts(NamedTuple):
    """What measuring found about the views, in more detail than the report has room for."""

    by_place: Array  # (places, 2) the most draws and triangles from each; on a walk, the places are the view cells
    eye: Array  # of the view with the most triangles
    placements: Array  # that this view draws, some more than once
    triangles: Array  # that it draws of each
    boxes: Array  # by which the engine culls each


@dataclass(frozen=True, eq=False)
class Stage:
    scene: Scene

    @property
    def report(self) -> Report:
        return self.scene.report

    def reporting(self, findings: Report) -> Self:
        return replace(self, scene=self.scene.reporting(findings))

    def warned(self, *warnings: str) -> Self:
        return replace(self, scene=self.scene.warned(*warnings))


@dataclass(frozen=True, eq=False)
class Culled(Stage):
    """It is settled which triangles are drawn, and which placements are instances."""

    grouping: Grouping  # the scene's, less what was dropped, and with other keys for what only casts shadows
    instances: tuple[Instances, ...]
    culled: Array


@dataclass(frozen=True, eq=False)
class Surveyed(Stage):
    """The parts are cut, and it is known which of them each place sees."""

    survey: Survey
    grouping: Grouping
    instances: tuple[Instances, ...]


@dataclass(frozen=True, eq=False)
class Planned(Stage):
    """Every drawn triangle has its batch, but no mesh is made yet."""

    survey: Survey
    plan: Plan


@dataclass(frozen=True, eq=False)
class Sorted(Stage):
    """The batches are final, and so is the order of their triangles."""

    survey: Survey
    plan: Plan


@dataclass(frozen=True, eq=False)
class Batched(Stage):
    """The meshes are made, with their LODs. This is what writers take."""

    survey: Survey
    plan: Plan
    batches: tuple[Batch, ...]  # one for each in the plan
    kept_lods: Mapping[Source, Chain]  # in the triangles of the source's mesh at rest

    @property
    def chains(self) -> set[Chain]:
        """The LOD chains of batches and kept meshes, each once."""
        return set(self.kept_lods.values()).union(*(batch.lods for batch in self.batches))

    def kept_placements(self) -> Iterator[tuple[int, Array]]:
        """Yields each kept placement that has faces, with its triangles in the order in which they are drawn."""
        owners = self.scene.world.owners.take(self.plan.kept)
        for first, last in pairwise(run_starts(owners).tolist()):
            yield int(owners[first]), self.plan.kept[first:last]


@dataclass(frozen=True, eq=False)
class Measured(Batched):
    """The images are final, and the report has the figures."""

    images: tuple[LevelImage, ...]  # those of the level's first format
    heat: Mapping[str, Array]  # for "before" and "after": (6, n, n) how often each pixel around the eye is shaded
    view_costs: ViewCosts | None  # None for a level with no faces
    impostors: Impostors  # none unless the first format is GLB
