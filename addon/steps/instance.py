"""Instance: choose the placements whose shape is stored once, because that costs less than merging its copies.

Culling, cutting parts and merging follow the sets that it returns. What comes before it only makes instancing possible:
a bake gives copies one layout, and a huge level leaves copies out of the world.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, first_equal_row, run_starts, stable_order
from ..core.batching.instancing import INSTANCE_COST, LIGHTMAP_UV, Instances, alike, mesh_bytes, pays
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..model.instancing import may_be_instances, placed_alike
from ..model.scene import Scene
from ..model.sources import Source
from ..settings import Settings
from .cells import cell_numbers
from .find_unseen import Unseen
from .multimeshes import fits_multimesh, multimesh_groups

# A copy that needs draw calls of its own must save this many times their cost, since a frame pays for them every time.
OWN_DRAWS_FACTOR = 4


def choose_instances(scene: Scene, unseen: Unseen | None, settings: Settings) -> list[Instances]:
    """Returns the sets of placements that share a mesh. A copy that is mostly culled is usually merged instead."""
    if not settings.instances or not len(scene.world.triangles):
        return []
    chooser = _Chooser(scene, settings)
    return [each for members in chooser.repeats(unseen) for each in chooser.sets(members)]


class _Chooser:
    def __init__(self, scene: Scene, settings: Settings) -> None:
        self.scene, self.settings, self.is_forced = scene, settings, settings.instancing == "always"
        self.triangles, self.vertices = np.diff(scene.world.triangle_starts), np.diff(scene.world.vertex_starts)
        self.sizes = mesh_bytes(self.vertices, self.triangles)
        self.has_copies = np.bincount(scene.originals) > 1  # whether copies with no triangles of their own rely on it
        self.has_others = np.zeros(len(self.sizes), bool)  # whether other sets would store the same mesh

    def repeats(self, unseen: Unseen | None) -> Iterator[Array]:
        """Yields the placements of each shape that agree in key, cell and mirroring, if instancing them may pay."""
        scene, placements = self.scene, self.scene.placements
        survives, only_casts = self._after_culling(unseen)
        could_be = may_be_instances(scene.sources, scene.placement_sources, placements.matrices)
        chosen = np.flatnonzero(survives & could_be)
        kinds = first_equal_row(scene.grouping.groups[scene.world.triangle_starts[chosen]], *(
            each[chosen] for each in (
                scene.shapes.first_equals[placements.shapes], self.vertices, placed_alike(placements.matrices),
                scene.by_placement(_has_own_tile), cell_numbers(scene, self.settings), only_casts)))
        meshes = first_equal_row(scene.world.materials[scene.world.triangle_starts[chosen]], self.vertices[chosen],
                                 scene.shapes.first_equals[placements.shapes[chosen]])
        self.has_others[chosen] = (np.bincount(meshes)[meshes] > np.bincount(kinds)[kinds]) & ~scene.by_placement(
            lambda each: each.varies or (each.is_lightmapped and not _has_own_tile(each)))[chosen]
        order = stable_order(kinds)
        sets = (chosen[order[first:last]] for first, last in pairwise(run_starts(kinds[order]).tolist()))
        return (members for members in sets if self._is_worth(members, 1))

    def sets(self, members: Array) -> Iterator[Instances]:
        """Splits repeats that atlases or lightmaps have made different, and yields the sets that are worth it."""
        scene, world = self.scene, self.scene.world
        is_tiled = _has_own_tile(scene.source_of(members[0])) and LIGHTMAP_UV in scene.shapes.geometry.streams
        for each in alike(world, scene.shapes, scene.placements, members, is_tiled):
            draws = scene.material_count(each.placements[0])
            if not self._is_worth(each.placements, draws):
                continue
            if self.has_copies[each.placements].any():
                every = np.flatnonzero(np.isin(scene.originals, each.placements))
                yield Instances(every, scene.placements.matrices[every].astype(np.float64))
            elif self.settings.target.instances == "multimeshes":
                yield from self._as_multimeshes(each, draws)
            else:
                yield replace(each, share_draws=self.settings.target.instances == "gpu")

    def _as_multimeshes(self, instances: Instances, draws: int) -> Iterator[Instances]:
        """Yields the copies that multimeshes draw, and then those that none can, if they pay as nodes of their own."""
        size, fits = self.sizes[instances.placements[0]], fits_multimesh(self.scene, instances)
        draw_bytes = draws * self.settings.target.draw_cost.instancing
        joined, apart = instances.only(np.flatnonzero(fits)), instances.only(np.flatnonzero(~fits))
        chunks = np.full(len(joined.placements), -1)
        for number, group in enumerate(multimesh_groups(self.scene, joined, self.settings) if fits.any() else ()):
            if self.is_forced or pays(len(group) + 1, size, draw_bytes):  # one more, since all groups share the mesh
                chunks[group] = number
        joined = replace(joined, chunks=chunks).only(np.flatnonzero(chunks >= 0))
        if not self.is_forced and size <= OWN_DRAWS_FACTOR * (INSTANCE_COST + draw_bytes):
            apart = apart.only(np.empty(0, int))
        if len(joined.placements) + len(apart.placements) + self.has_others[instances.placements[0]] > 1:
            yield from (each for each in (joined, replace(apart, share_draws=False)) if len(each.placements))

    def _is_worth(self, members: Array, draws: int) -> bool:
        """Whether storing the shape once pays. It is required if copies with no triangles of their own rely on it."""
        draw_bytes = draws * self.settings.target.draw_cost.instancing
        count, size = len(members), self.sizes[members[0]]
        # Copies that a cell or a key sets apart need draws of their own in any case, and can still share the mesh.
        shares = self.has_others[members[0]] and count * size > OWN_DRAWS_FACTOR * (count * INSTANCE_COST + draw_bytes)
        return bool(self.has_copies[members].any() or shares) or (count > 1 and (
            self.is_forced or pays(count, size, draw_bytes)))

    def _after_culling(self, unseen: Unseen | None) -> tuple[Array, Array]:
        """Returns masks of the placements that are best left whole, and of those that stay only to cast shadows.

        On a walk the engine hides most instances anyway, so there only a remainder of a few faces is better merged.
        """
        counts, owners = self.triangles, self.scene.world.owners
        if not unseen:
            return counts > 0, np.zeros(len(counts), bool)
        left = counts - np.bincount(owners[unseen.triangles], minlength=len(counts))
        only_casts = np.bincount(owners[unseen.casting], minlength=len(counts)) == counts
        is_dear = self.settings.walks & (mesh_bytes(left, left) > INSTANCE_COST)
        return (counts > 0) & ((2 * left >= counts) | is_dear | only_casts), only_casts


def _has_own_tile(source: Source) -> bool:
    """Whether an instance can have its own lightmap tile. Only the script applies it, so no material may read it."""
    return source.layout.has_lightmap and not source.shown_lightmap and not any(
        source.layout.slots.get(layer) == ("uv", LIGHTMAP_SLOT) for layer in source.layers_read)
