"""Defines the first stage of a level, which is what a reader found. The later stages, in stages.py, each hold one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np

from ..core.arrays import Array, distinct, run_starts
from ..core.batching.lamps import Lamp
from ..core.mesh.extracting import extract
from ..core.mesh.geometry import Geometry
from ..core.mesh.overlaps import stacks
from ..core.mesh.placing import Placements, World
from ..core.mesh.streams import POSITION, is_layer
from ..core.mesh.vertex_order import FirstUse
from ..core.mesh.welding import Shapes
from ..core.visibility.region import Region
from .carriers import Carrier
from .colliders import Collider
from .grouping import Grouping
from .layers import LayerNames
from .materials import Alpha, ImageData, Surface
from .nodes import Clip, Node
from .report import Report
from .sources import Source


@dataclass(frozen=True)
class Lightmap:
    image: ImageData | None = None
    size: tuple[int, int] | None = None  # in texels, if Drawless laid it out or baked it
    wired: bool = False  # whether materials show the image already
    named: bool = False  # whether the settings name the image


@dataclass(frozen=True, eq=False)
class Scene:
    """A level's contents. Steps may give it new lightmaps and materials, but its triangles never move or go.

    A reader leaves out `nodes`, `clips` and `carriers` where the settings need none. No step fills in a field later.
    """

    sources: tuple[Source, ...]
    surfaces: tuple[Surface, ...]  # what each of the world's material numbers stands for
    layer_names: LayerNames  # of all batches
    shapes: Shapes  # the distinct meshes, as they were read
    placements: Placements
    placement_sources: Array  # (placements,) indices into `sources`
    originals: Array  # (placements,) each one's own index, or that of the copy whose triangles it shares
    boxes: Array  # (placements, 2, 3) the lowest and the highest corner of each
    world: World  # kept objects too: they hide things, and count in the figures
    grouping: Grouping
    report: Report
    nodes: tuple[Node, ...] = ()  # the kept objects, parents first; read only for a format that holds them
    clips: tuple[Clip, ...] = ()
    lightmaps: Mapping[int, Lightmap] = field(default_factory=dict)  # by index
    lamps: tuple[Lamp, ...] = ()  # points and spots
    suns: tuple[Array, ...] = ()  # for each that casts a shadow, the direction in which it shines
    has_shadows: bool = False  # whether any light casts them
    viewpoint: Array | None = None
    camera_axes: Array | None = None  # (3, 3) right, up and forward, if the viewpoint is a camera's
    region: Region | None = None  # where the camera stays, if the user said
    starts: tuple[tuple[str, Array], ...] = ()  # the name and the position of each object that the walk starts from
    carriers: tuple[Carrier, ...] = ()  # read only for a walk
    colliders: tuple[Collider, ...] = ()  # those that Drawless makes for the engine
    passable: Mapping[int, frozenset[int]] = field(default_factory=dict)  # by source: slots that are no obstacle
    metres_per_unit: float = 1.0  # a .blend's Unit Scale, by which the lengths of walks and culling are converted
    taken_names: frozenset[str] = frozenset()  # that no batch may have

    def by_placement(self, value_of: Callable[[Source], object], dtype: type = bool) -> Array:
        """Returns a value for each placement, computed once for each source."""
        return np.array([value_of(source) for source in self.sources], dtype).take(self.placement_sources)

    def by_surface(self, holds: Callable[[Surface], object]) -> Array:
        """Returns a mask of the surfaces that pass the test."""
        return np.array([bool(holds(surface)) for surface in self.surfaces], bool)

    def source_of(self, placement: int) -> Source:
        return self.sources[self.placement_sources[placement]]

    def sources_of(self, placements: Array) -> list[Source]:
        """Returns the sources of these placements, each once."""
        return [self.sources[number] for number in distinct(self.placement_sources.take(placements)).tolist()]

    def material_count(self, placement: int) -> int:
        """Counts the materials that a placement shows. Each is a draw call if the placement is drawn by itself."""
        first, last = self.world.triangle_starts[placement:placement + 2]
        return len(np.unique(self.world.materials[first:last]))

    @cached_property
    def merging(self) -> Array:
        """A mask of the placements that merge. The others are kept."""
        return self.by_placement(lambda source: source.merges)

    @cached_property
    def triangle_counts(self) -> Array:
        """The triangle count of each placement, including copies that have no triangles of their own in the world."""
        return np.diff(self.world.triangle_starts).take(self.originals)

    @cached_property
    def blended(self) -> Array:
        """A mask of the surfaces that are alpha-blended."""
        return self.by_surface(lambda surface: surface.shading.alpha == Alpha.BLENDED)

    @cached_property
    def opaque(self) -> Array:
        """A mask of the surfaces through which nothing can be seen."""
        return self.by_surface(lambda surface: surface.shading.hides)

    @cached_property
    def stacks(self) -> Array:
        """For each of the shapes' triangles, a number that it shares with those that it lies on, or else -1."""
        return stacks(self.shapes)

    def extracted(self, triangles: Array, first_use: FirstUse) -> tuple[Array, Geometry, list[Source]]:
        """Makes a mesh of some of the world's triangles. Returns its origin, the mesh around that, and its sources."""
        owners = self.world.owners.take(triangles)
        sources = self.sources_of(owners[run_starts(owners)[:-1]])
        return *extract(self.world_of(sources), triangles, first_use), sources

    def world_of(self, sources: list[Source]) -> World:
        """Returns the world with only the vertex streams that these sources have."""
        own = {POSITION}.union(*(layout.streams for layout in {source.layout for source in sources}), *(
            filterfalse(is_layer, mesh.corners.streams) for mesh in {source.mesh for source in sources}))
        return replace(self.world, streams={key: values for key, values in self.world.streams.items() if key in own})

    def source_triangles(self, placement: int, triangles: Array) -> Array:
        """Returns the numbers that some of a placement's triangles have in its source's mesh."""
        return self.world.source_ranks.take(triangles) - self.shapes.triangle_starts[self.placements.shapes[placement]]

    def unwired_lightmaps(self) -> dict[int, ImageData]:
        """Returns the lightmap images that no material shows, by index. A .blend must hold those some other way."""
        return {index: each.image for index, each in self.lightmaps.items() if each.image and not each.wired}

    @property
    def probes(self) -> str:
        """The encoded light probes. A level that joins several bakes has none, since each fits only its own part."""
        found = {each.image.probes for each in self.lightmaps.values() if each.image and each.image.probes}
        return found.pop() if len(found) == 1 else ""

    def reporting(self, findings: Report) -> "Scene":
        return replace(self, report=self.report | findings)

    def warned(self, *warnings: str) -> "Scene":
        return self.reporting({"warnings": list(dict.fromkeys((*self.report["warnings"], *warnings)))})
