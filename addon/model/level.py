"""The level that readers make, steps take and return, and writers consume."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, filterfalse, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, distinct, in_parallel, run_starts, stable_order
from ..core.batching.instancing import Instances, in_shape_space
from ..core.batching.lamps import Lamp
from ..core.batching.metrics import Draws, draw_bounds
from ..core.lod.chains import Chain
from ..core.mesh.extracting import extract
from ..core.mesh.geometry import Geometry
from ..core.mesh.placing import Placements, World, fold_tiles, place_one
from ..core.mesh.streams import POSITION, is_layer
from ..core.mesh.transforms import moved_boxes, translation_matrix
from ..core.mesh.vertex_order import FirstUse
from ..core.mesh.welding import Shapes
from ..core.texture.chart_joining import JoinedCharts
from ..core.visibility.eye_space import EyeSpace
from ..core.visibility.region import Region
from ..core.visibility.visible_sets import VisibleSets
from .carriers import Carrier
from .keys import TILE, WHOLE_TILE, RenderKey
from .layers import LayerNames
from .materials import Alpha, ImageData, Surface
from .nodes import Clip, Node
from .report import Report
from .sources import Source

NO_PART = -1  # of a triangle that is kept or culled


class Copy(NamedTuple):
    """A place where a batch's mesh shows."""

    name: str
    matrix: Array  # (4, 4)
    key: RenderKey


@dataclass(eq=False)
class Batch:
    name: str
    key: RenderKey
    origin: Array  # (3,)
    geometry: Geometry  # around the origin; each material's triangles are consecutive
    sources: list[Source]
    instances: Instances | None = None  # then the geometry is their shape's, and the origin only lies among them

    def placed(self, copy: Copy) -> tuple[Array, Geometry]:
        """The origin and the mesh of one copy, for a format that cannot share it."""
        if not self.instances:
            return self.origin, self.geometry
        world = place_one(self.geometry, copy.matrix)
        fold_tiles(world, np.array([copy.key.properties[TILE]]))
        return extract(world, np.arange(len(world.triangles)), FirstUse(len(world.positions)))

    @property
    def content(self) -> Hashable:
        """Equal for batches that can share a mesh."""
        geometry = self.geometry
        return self.key.mesh, *geometry.streams, *(each.tobytes() for each in (
            geometry.triangles, geometry.materials, *geometry.streams.values()))

    @property
    def copies(self) -> list[Copy]:
        """The batch itself, or each instance with its tile."""
        if not (instances := self.instances):
            return [Copy(self.name, translation_matrix(self.origin), self.key)]
        keys = [self.key] * len(instances.matrices) if instances.tiles is None else [
            self.key.with_properties(**{TILE: tile}) for tile in instances.tiles.tolist()]
        digits = len(str(len(keys)))
        return [Copy(f"{self.name}_{number:0{digits}}", *each)
                for number, each in enumerate(zip(instances.matrices, keys), 1)]


@dataclass(frozen=True)
class Lightmap:
    image: ImageData | None = None
    size: tuple[int, int] | None = None  # in texels, if Drawless laid it out or baked it
    wired: bool = False  # whether materials show the image already
    named: bool = False  # whether the settings name the image


class ViewCosts(NamedTuple):
    """What measuring found that the report is too small for."""

    by_place: Array  # (places, 2) the most draws and triangles from each; on a walk, the places are the view cells
    eye: Array  # of the view with the most triangles
    placements: Array  # that it draws, some more than once
    triangles: Array  # that it draws of each
    boxes: Array  # by which the engine judges each


@dataclass(frozen=True, eq=False)
class Level:
    """Every field is true of the level at every stage. A step that changes one returns a new level."""

    sources: tuple[Source, ...]
    surfaces: tuple[Surface, ...]  # what each of the world's material numbers stands for
    layer_names: LayerNames  # of all batches
    shapes: Shapes  # the distinct meshes, as they were read
    placements: Placements
    placement_sources: Array  # (placements,) indices into `sources`
    originals: Array  # (placements,) itself, or an equal one, if the world has no triangles for it
    world: World  # kept objects too: they hide things, and count in the figures
    keys: tuple[RenderKey, ...]
    groups: Array  # for each triangle: an index into `keys`, or NO_GROUP if it is kept, culled or a further instance
    kept_order: Array  # the triangles of kept placements, by placement and material, as engines get them
    report: Report
    plan: tuple[Array, ...] = ()  # each batch's triangles
    instances: Mapping[int, Instances] = field(default_factory=dict)  # by the first, which alone is in the plan
    nodes: tuple[Node, ...] = ()  # parents first; read only for a format that holds them
    clips: tuple[Clip, ...] = ()
    lightmaps: Mapping[int, Lightmap] = field(default_factory=dict)  # by index
    joined_charts: JoinedCharts | None = None  # from laying lightmaps out until they are baked
    viewpoint: Array | None = None
    region: Region | None = None  # where the camera stays, if the user said
    starts: tuple[tuple[str, Array], ...] = ()  # of the walk: the name and the place of each object that gives one
    carriers: tuple[Carrier, ...] = ()  # read only for a walk
    walk: EyeSpace | None = None  # where the player's eye can get
    parts: Array = field(default_factory=lambda: np.empty(0, np.int32))  # for each triangle, once they are cut
    visibility: VisibleSets | None = None  # of the parts, from the walk and the region
    batch_lods: Mapping[str, tuple[Chain, ...]] = field(default_factory=dict)  # by name: one for each of its parts
    kept_lods: Mapping[int, Chain] = field(default_factory=dict)  # by source, in the triangles of its mesh at rest
    has_shadows: bool = False  # whether any light casts them
    lamps: tuple[Lamp, ...] = ()  # points and spots
    taken_names: frozenset[str] = frozenset()  # that no batch may have
    culled: Array = field(default_factory=lambda: np.empty(0, np.int64))  # the triangles that the camera never sees
    heat: Mapping[str, Array] = field(default_factory=dict)  # "before" and "after": (6, n, n) shaded fragments
    view_costs: ViewCosts | None = None

    def by_placement(self, value_of: Callable[[Source], object], dtype: type = bool) -> Array:
        return np.array([value_of(source) for source in self.sources], dtype).take(self.placement_sources)

    def by_surface(self, holds: Callable[[Surface], object]) -> Array:
        return np.array([bool(holds(surface)) for surface in self.surfaces], bool)

    def sources_of(self, placements: Array) -> list[Source]:
        return [self.sources[number] for number in distinct(self.placement_sources.take(placements)).tolist()]

    @cached_property
    def merging(self) -> Array:
        """For each placement, whether it merges."""
        return self.by_placement(lambda source: source.merges)

    @cached_property
    def triangle_counts(self) -> Array:
        """For each placement."""
        return np.diff(self.world.triangle_starts).take(self.originals)

    @cached_property
    def boxes(self) -> Array:
        """(placements, 2, 3) the lowest and highest corner of each."""
        boxes, matrices = np.stack(self.world.placement_bounds, axis=1), self.placements.matrices
        copies = np.flatnonzero(self.originals != np.arange(len(boxes)))
        originals = self.originals[copies]
        boxes[copies] = moved_boxes(boxes[originals], matrices[copies] @ np.linalg.inv(matrices[originals]))
        return boxes

    @cached_property
    def part_boxes(self) -> Array:
        """(parts, 2, 3) the lowest and highest corner of each."""
        triangles = np.flatnonzero(self.parts != NO_PART)
        triangles = triangles.take(stable_order(self.parts.take(triangles)))
        by_part = Draws(triangles, run_starts(self.parts.take(triangles)))
        return draw_bounds(self.world.positions, self.world.triangles, by_part)

    @property
    def chains(self) -> set[Chain]:
        """Of batches and kept meshes, each once."""
        return set(self.kept_lods.values()).union(*self.batch_lods.values())

    @cached_property
    def blended(self) -> Array:
        """For each surface, whether it is alpha-blended."""
        return self.by_surface(lambda surface: surface.shading.alpha == Alpha.BLENDED)

    @cached_property
    def batches(self) -> list[Batch]:
        """The plan as meshes, with their vertices in order of first use.

        Names ascend, since Blender is slow to create data-blocks in any other order. No engine acts on such a name.
        """
        digits = max(3, len(str(len(self.plan))))
        names = (name for number in count(1) if (name := f"Batch_{number:0{digits}}") not in self.taken_names)
        first_use = FirstUse(len(self.world.positions))

        def batch(name: str, triangles: Array) -> Batch:
            key = self.keys[self.groups[triangles[0]]].with_properties(**{TILE: list(WHOLE_TILE)})
            if not (instances := self.instances_of(triangles)):
                return Batch(name, key, *self.extracted(triangles, first_use))
            sources = self.sources_of(instances.placements)
            geometry = in_shape_space(self._world_of(sources), self.shapes, self.placements, instances, triangles)
            return Batch(name, key, instances.matrices[:, :3, 3].mean(axis=0).round(), geometry, sources, instances)

        return in_parallel(lambda each: batch(*each), zip(names, self.plan))

    def instances_of(self, batch: Array) -> Instances | None:
        """`batch` is an entry of the plan."""
        return self.instances.get(int(self.world.owners[batch[0]]))

    def extracted(self, triangles: Array, first_use: FirstUse) -> tuple[Array, Geometry, list[Source]]:
        """An origin, some of the world's triangles around it with just the streams of their sources, and those."""
        owners = self.world.owners.take(triangles)
        sources = self.sources_of(owners[run_starts(owners)[:-1]])
        return *extract(self._world_of(sources), triangles, first_use), sources

    def _world_of(self, sources: list[Source]) -> World:
        own = {POSITION}.union(*(layout.streams for layout in {source.layout for source in sources}), *(
            filterfalse(is_layer, mesh.corners.streams) for mesh in {source.mesh for source in sources}))
        return replace(self.world, streams={key: values for key, values in self.world.streams.items() if key in own})

    def kept_placements(self) -> Iterator[tuple[int, Array]]:
        """Each one that has faces, and its triangles in order."""
        owners = self.world.owners.take(self.kept_order)
        for first, last in pairwise(run_starts(owners).tolist()):
            yield int(owners[first]), self.kept_order[first:last]

    def source_triangles(self, placement: int, triangles: Array) -> Array:
        """The numbers that some of a placement's triangles have in its source's mesh."""
        return self.world.source_ranks.take(triangles) - self.shapes.triangle_starts[self.placements.shapes[placement]]

    def unwired_lightmaps(self) -> dict[int, ImageData]:
        """By index, the images that no material shows, so that a scene must hold them some other way."""
        return {index: each.image for index, each in self.lightmaps.items() if each.image and not each.wired}

    def sharing_batches(self, **fields: Any) -> "Level":
        """`replace` for fields that batches do not depend on, so that those are not extracted again."""
        level = copy.copy(self)
        vars(level).update(fields)
        return level

    def reporting(self, findings: Report) -> "Level":
        return self.sharing_batches(report=self.report | findings)

    def warned(self, *warnings: str) -> "Level":
        return self.reporting({"warnings": list(dict.fromkeys((*self.report["warnings"], *warnings)))})
