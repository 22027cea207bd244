"""Defines a batch, in which triangles of one render key become one mesh. It is first planned, and then made."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.batching.instancing import Instances
from ..core.lod.chains import Chain
from ..core.mesh.extracting import extract
from ..core.mesh.geometry import Geometry
from ..core.mesh.placing import fold_tiles, place_one
from ..core.mesh.transforms import translation_matrix
from ..core.mesh.vertex_order import FirstUse
from .keys import TILE, RenderKey
from .sources import Source


@dataclass(frozen=True, eq=False)
class BatchPlan:
    """What a batch will hold. Steps may still split it, or reorder its triangles."""

    key: RenderKey
    triangles: Array  # indices into the world, in draw order; with instances, only the first one's
    instances: Instances | None = None


class Copy(NamedTuple):
    """One occurrence of a batch's mesh in the level."""

    name: str
    matrix: Array  # (4, 4)
    key: RenderKey


class BatchTargets(NamedTuple):
    """Links a batch to the visible sets. Both arrays have a value per instance, or else per triangle."""

    parts: Array
    targets: Array  # the bit that says whether that part is seen


@dataclass(frozen=True, eq=False)
class Batch:
    """A finished mesh, with all that describes it. Its triangles and vertices are in their final order."""

    name: str
    key: RenderKey  # with the properties that the batch carries in files
    origin: Array  # (3,)
    geometry: Geometry  # around the origin; each material's triangles are consecutive
    sources: list[Source]
    instances: Instances | None = None  # then the geometry is their shape's, and the origin only lies among them
    targets: BatchTargets | None = None  # None with no walk
    lods: tuple[Chain, ...] = ()  # one for each of its parts, or none at all

    def placed(self, copy: Copy) -> tuple[Array, Geometry]:
        """Returns the origin and the mesh of one copy, for a format that cannot share a mesh."""
        if not self.instances:
            return self.origin, self.geometry
        world = place_one(self.geometry, copy.matrix)
        fold_tiles(world, np.array([copy.key.properties[TILE]]))
        return extract(world, np.arange(len(world.triangles)), FirstUse(len(world.positions)))

    @property
    def content(self) -> Hashable:
        """A value that is equal for batches that can share a mesh."""
        geometry = self.geometry
        return self.key.mesh, *geometry.streams, *(each.tobytes() for each in (
            geometry.triangles, geometry.materials, *geometry.streams.values()))

    @property
    def copies(self) -> list[Copy]:
        """The batch itself, or each of its instances with its own lightmap tile."""
        if not (instances := self.instances):
            return [Copy(self.name, translation_matrix(self.origin), self.key)]
        keys = [self.key] * len(instances.matrices) if instances.tiles is None else [
            self.key.with_properties(**{TILE: tile}) for tile in instances.tiles.tolist()]
        digits = len(str(len(keys)))
        return [Copy(f"{self.name}_{number:0{digits}}", *each)
                for number, each in enumerate(zip(instances.matrices, keys), 1)]
