"""Cuts a level into the patches that get LODs, and collects their distinct meshes for simplifying."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, first_equal_row, row_hashes, rows, run_numbers, run_starts
from ..core.lod.chains import LEAST_GAIN, NOTHING, Chain, Lod
from ..core.lod.clearances import clearances
from ..core.lod.motion import MOTION, growth, motions
from ..core.lod.surfaces import Original, seam_values
from ..core.lod.vanishing import vanishing_errors
from ..core.mesh.geometry import area_vectors
from ..core.mesh.streams import NORMAL, POSITION
from ..core.mesh.vertex_order import FirstUse
from ..core.mesh.welding import Corners, welded_each
from ..model.batches import Batch
from ..model.kept_meshes import finished
from ..model.lod_poses import skin_poses
from ..model.nodes import Clip, Deformation, Node
from ..model.scene import Scene
from ..model.sources import Source

MIRRORED = (0, 2, 1)


@dataclass(frozen=True)
class Patch:
    """The triangles that one placement has in one part, or a kept mesh."""

    key: Hashable  # of its mesh: equal ones are simplified once
    corners: Array  # (triangles, 3) where that mesh's corners are in the batch, or in the kept mesh
    stretch: float  # from that mesh's units to those of the batch
    vanishing: float  # the error at which the patch disappears, in the batch's units

    def chain(self, lods: list[Lod]) -> Chain:
        own = [Lod(error * self.stretch, self.corners.ravel().take(corners)) for error, corners in lods
               if error * self.stretch < self.vanishing]
        if self.corners[0, 1] % 3 == 2:
            own = [Lod(error, corners[:, MIRRORED]) for error, corners in own]
        return Chain(self.corners[:, 0] // 3, [*own, Lod(self.vanishing, NOTHING)] if self.vanishing < np.inf else own)


class PatchFinder:
    """Finds the patches of a level, and gathers their distinct meshes, each in its shape's own space."""

    def __init__(self, scene: Scene, cache: Cache) -> None:
        self._cache = cache
        self.meshes: dict[Hashable, Original] = {}
        self._scene, linear = scene, scene.placements.matrices[:, :3, :3].astype(float)
        self.stretches, self._mirrors = np.linalg.norm(linear, 2, axis=(1, 2)), np.linalg.det(linear) < 0

    @cached_property
    def _vanishing(self) -> Array:
        """The error at which each placement may disappear, in its shape's units."""
        scene, shapes = self._scene, self._scene.shapes
        areas = np.linalg.norm(area_vectors(shapes.geometry.positions, shapes.geometry.triangles), axis=1) / 2
        areas = np.bincount(run_numbers(shapes.triangle_starts), areas, len(shapes.triangle_starts))
        errors: Array = vanishing_errors(scene.boxes, areas[scene.placements.shapes] * self.stretches**2,
                                         np.zeros(len(scene.boxes))) / np.maximum(self.stretches, 1e-30)
        return errors

    @cached_property
    def _clearances(self) -> Array:
        """How far each shape triangle may move, in the shape's units: the least over all its copies.

        Among equal shapes, only the first has values.
        """
        world, shapes = self._scene.world, self._scene.shapes
        own = self._scene.placements.shapes.take(world.owners)
        # An atlas gives one material to what looks different.
        looks = first_equal_row(world.materials, shapes.first_equals.take(own),
                                shapes.geometry.materials.take(world.source_ranks))
        found = self._cache.function(clearances)(world.positions, world.triangles, looks) / (
            self.stretches + 1e-30).take(world.owners)
        least, shifts = np.full(shapes.triangle_starts[-1], np.inf), shapes.triangle_starts[shapes.first_equals]
        np.minimum.at(least, world.source_ranks + (shifts - shapes.triangle_starts[:-1]).take(own), found)
        return least

    def _clearances_of(self, placement: int) -> Array:
        """Returns the clearance of each triangle of a placement's shape."""
        shapes = self._scene.shapes
        first = shapes.first_equals[self._scene.placements.shapes[placement]]
        return self._clearances[slice(*shapes.triangle_starts[first:first + 2])]

    def parts(self, batch: Batch, triangles: Array, part_numbers: Array) -> Iterator[list[Patch]]:
        """Yields the patches of each part of a batch. `triangles` are the world's that the batch was made of."""
        scene, shapes, geometry = self._scene, self._scene.shapes, batch.geometry
        parts, owners, ranks = (each.take(triangles) for each in (part_numbers, scene.world.owners,
                                                                  scene.world.source_ranks))
        order = np.lexsort((ranks, owners, parts))
        parts, owners, ranks = parts.take(order), owners.take(order), ranks.take(order)
        starts, corners = run_starts(parts, owners), order[:, None] * 3 + np.arange(3)
        if not batch.instances:
            corners = np.where(self._mirrors.take(owners)[:, None], corners[:, MIRRORED], corners)
        vertices, origins = geometry.triangles.ravel().take(corners), rows(shapes.geometry.triangles, ranks)
        # Steps may have given one copy of a shape seams or materials that another lacks.
        values = row_hashes(*seam_values(geometry), np.zeros(len(geometry.positions))).take(vertices.ravel())
        seams = first_equal_row(values.view(np.uint32).reshape(-1, 2), run_numbers(3 * starts),
                                geometry.materials.take(order).repeat(3))
        first_use, found = FirstUse(len(geometry.positions)), defaultdict(list)
        for first, last in pairwise(starts.tolist()):
            placement, own = owners[first], slice(first, last)
            shape, is_whole = scene.placements.shapes[placement], last - first == scene.triangle_counts[placement]
            in_shape = ranks[own] - shapes.triangle_starts[shape]
            key = (shapes.first_equals[shape], in_shape.tobytes(), (seams[3 * first:3 * last] - 3 * first).tobytes())
            if key not in self.meshes and last - first > LEAST_GAIN:
                used, local = first_use.renumber(vertices[own])
                mesh = geometry.with_vertices(used, local, geometry.materials.take(order[own]))
                for stream in (POSITION, NORMAL):
                    mesh.streams[stream][local] = rows(shapes.geometry.streams[stream], origins[own])
                self.meshes[key] = Original(mesh, is_whole, self._clearances_of(placement).take(in_shape))
            stretch = 1 if batch.instances else self.stretches[placement]
            vanishing = self._vanishing[batch.instances.placements if batch.instances else placement].max()
            found[parts[first]].append(Patch(key, corners[own], stretch, vanishing * stretch if is_whole else np.inf))
        yield from found.values()

    def kept(self) -> list[tuple[Patch, list[int], float]]:
        """Returns a patch for each kept mesh, with the numbers of the sources that show it and their largest scale."""
        scene, users = self._scene, defaultdict[tuple[Hashable, Deformation | None], list[int]](list)
        deformations = {node.mesh.source: node.mesh.deformation for node in scene.nodes if node.mesh}
        skinned = defaultdict[Deformation | None, list[Node]](list)
        for node in scene.nodes:
            if node.mesh and node.mesh.deformation and node.skins:
                skinned[node.mesh.deformation].append(node)
        stretches, vanishing = np.zeros((2, len(scene.sources)))
        np.maximum.at(stretches, scene.placement_sources, self.stretches)
        np.maximum.at(vanishing, scene.placement_sources, self._vanishing)
        for number, source in enumerate(scene.sources):
            if not source.merges and source.freedom.lods and stretches[number] and len(source.mesh.corners.triangles):
                users[source.mesh_key, deformations.get(number)].append(number)
        meshes = welded_each([_at_rest(scene.sources[numbers[0]], key[1], skinned[key[1]], scene.clips)
                              for key, numbers in users.items()])
        placements = dict(zip(scene.placement_sources.tolist(), range(len(scene.placement_sources))))
        for (key, numbers), mesh in zip(users.items(), meshes):
            if MOTION in mesh.streams:
                vanishing[numbers] += growth(mesh.streams[MOTION], mesh.positions, np.zeros(len(mesh.positions), int))
            if len(mesh.triangles) > LEAST_GAIN:
                room = self._clearances_of(placements[numbers[0]])  # a modifier may change a mesh after its armature
                self.meshes[key] = Original(mesh, True, room if len(room) == len(mesh.triangles) else np.inf)
        return [(Patch(key, np.arange(mesh.triangles.size).reshape(-1, 3), 1, vanishing[numbers].max()), numbers,
                 stretches[numbers].max()) for (key, numbers), mesh in zip(users.items(), meshes)]


def _at_rest(source: Source, deformation: Deformation | None, skinned: list[Node], clips: Sequence[Clip]) -> Corners:
    """Returns a kept mesh at rest as it will be written, with a stream that says how it deforms on these nodes."""
    corners, moves = finished(source, deformation.rest if deformation else source.mesh), source.motions
    if deformation:
        poses = [np.concatenate([skin_poses(node, skin, clips) for node, skin in zip(skinned, skins)
                                 if len(skin.joints) == len(skins[0].joints)])
                 for skins in zip(*(node.skins for node in skinned))]
        moves = motions(corners.points, [morph.offsets for morph in deformation.morphs], deformation.influences, poses)
    return corners if moves is None else replace(corners, streams=corners.streams | {
        MOTION: rows(moves, corners.corner_points)})
