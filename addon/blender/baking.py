"""A short-lived scene in which Cycles bakes: the lights, the kept objects that stand still, and merged geometry."""

import contextlib
import io
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object, Scene

from ..core.arrays import Array, bounds, rows
from ..core.mesh.extracting import around
from ..core.mesh.geometry import Geometry, join
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..core.probes.panoramas import SHARPEST_REFLECTION
from ..core.probes.rays import Rays
from ..core.texture.texel_coverage import Coverage
from ..errors import DrawlessError, cause_of
from ..model.keys import NO_LIGHTMAP
from ..model.layers import LayerNames
from ..model.materials import ImageData
from ..model.scene import Scene as ModelScene
from ..model.sources import Source
from .fingerprints import fingerprint
from .materials.baked_images import baked_image
from .materials.bounce_materials import BounceMaterials
from .materials.for_baking import BURIAL_GLOW, TARGET, burial_detector, receiver, sensor
from .materials.images import pixels_of, read_image
from .materials.library import Materials
from .probe_baking import TreeRays, sensor_mesh
from .result.assembling import Assembly
from .result.meshes import build_mesh
from .scene.freedom import blocks_light
from .scene.level import SceneLevel
from .scene.prefabs import instanced_collection
from .scene_copies import emptied_copy
from .temporary import Changes, Generated

BOUNCED_RAYS = ("visible_diffuse", "visible_glossy", "visible_transmission", "visible_volume_scatter")
CYCLES_SETTINGS = {"use_denoising": False, "use_adaptive_sampling": False, "use_animated_seed": False, "time_limit": 0,
                   "use_layer_samples": "IGNORE", "film_exposure": 1}


# Fills the scene of a bake with lights and kept objects, given the numbers of the sources that are baked. Returns for
# each source whether it is to be built from the level instead, and the objects to hide meanwhile.
Surround = Callable[[Scene, list[int], Generated], tuple[list[bool], set[Object]]]


def with_kept_objects(read: SceneLevel, scene: Scene, baked: list[int],
                      generated: Generated) -> tuple[list[bool], set[Object]]:
    """The `Surround` of a level that was read from a scene."""
    verdicts = read.verdicts
    holders = [part.item if instanced_collection(part.owner) and part.owner not in verdicts.kept else part.owner
               for part in read.instances.parts]  # the object to hide, to hide each source
    replaced = {holders[number] for number in baked if not read.level.sources[number].merges}
    absent = replaced | {item for item in (*verdicts.kept, *verdicts.kept_members) if not blocks_light(item, verdicts)}
    assembly = Assembly(read, scene, generated)
    assembly.add_remainders()
    for item in verdicts.kept:
        if item not in verdicts.unrendered and item not in absent:
            assembly.collection("Kept").objects.link(item)
    return [holder in replaced for holder in holders], absent.intersection(verdicts.kept_members)


def _ray_visibility(source: Source) -> dict[str, bool]:
    key = source.key
    rays = {name: key.settings.get(name, True) if key else True for name in BOUNCED_RAYS}
    rays["visible_shadow"] = key.properties["cast_shadows"] if key else True
    return {name: visible and source.blocks_light for name, visible in rays.items()}


def _traits(source: Source) -> object:
    """Sources with equal traits can be one object in a bake."""
    return *_ray_visibility(source).values(), source.merges or source.layout


def _part_of(world: Geometry, triangles: Array) -> Geometry:
    vertices, corners = np.unique(rows(world.triangles, triangles), return_inverse=True)
    return world.with_vertices(vertices, corners.reshape(-1, 3).astype(np.int32), world.materials[triangles])


class CyclesBaker:
    """A `Baker`. Cycles prepares the whole scene anew for each object that it bakes.

    So it gets one object for each lightmap, or a few if their shadows differ, with no regard for the vertex cap.
    """

    def __init__(self, materials: Materials, surround: Surround) -> None:
        self._materials, self._surround, self._generated = materials, surround, Generated()
        self._targets: dict[int, list[Object]] = {}

    def size_of(self, image: ImageData) -> tuple[int, int] | None:
        block = bpy.data.images.get((image.name, image.library))
        if not block and os.path.isfile(image.path):  # beside a glTF input
            block = bpy.data.images.load(image.path)
        return block.size[:] if block and all(block.size) else None

    def close(self) -> None:
        self._generated.remove()

    def prepare(self, level: ModelScene, lightmaps: Array, coverages: dict[int, Coverage]) -> None:
        """Kept objects that have a tile are merged too, for the time of the bake."""
        world, triangle_sources = level.world, level.placement_sources.take(level.world.owners)
        self._scene = scene = self._generated.add(emptied_copy(self._materials.scene))
        if not hasattr(scene, "cycles"):
            raise DrawlessError("Baking needs Cycles. Enable the Cycles add-on in the preferences.")
        scene.render.engine, scene.camera = "CYCLES", None
        scene.render.bake.view_from = "ABOVE_SURFACE"
        scene.view_layers[0].material_override = None
        for name, value in CYCLES_SETTINGS.items():
            setattr(scene.cycles, name, value)
        baked = np.unique(triangle_sources[lightmaps != NO_LIGHTMAP]).tolist()
        built, self._hidden = self._surround(scene, baked, self._generated)
        self._bounces = BounceMaterials(self._generated)
        self._receiver = cache(lambda number: receiver(self._materials.showing(level.surfaces[number]), self._bounces,
                                                       self._generated))
        kinds: dict[object, tuple[int, Source]] = {}

        def kind(source: Source) -> int:
            return kinds.setdefault(_traits(source), (len(kinds), source))[0]

        triangle_kinds = np.array([kind(source) if source.merges or is_built else -1
                                   for source, is_built in zip(level.sources, built)]).take(triangle_sources)
        for number, source in kinds.values():
            for index in np.unique(lightmaps[triangle_kinds == number]).tolist():
                triangles = np.flatnonzero(lightmaps == index) if index == NO_LIGHTMAP else coverages[index].baked
                triangles = triangles[triangle_kinds.take(triangles) == number]
                parts = [_part_of(world, triangles)]
                if index != NO_LIGHTMAP:
                    probes, mine = coverages[index].probes, triangle_kinds.take(coverages[index].probed) == number
                    parts.append(probes.with_vertices(probes.triangles[mine].ravel(), probes.triangles[:mine.sum()],
                                                      probes.materials[mine]))
                self._add(join(parts), level.layer_names if source.merges else source.layout.names, source, index)

    def add_moving(self, level: ModelScene, triangles: Array) -> None:
        numbers = level.placement_sources.take(level.world.owners.take(triangles))
        kinds = defaultdict(list)
        for number in np.unique(numbers).tolist():
            kinds[_traits(replace(level.sources[number], blocks_light=True))].append(number)
        for alike in kinds.values():
            source = replace(level.sources[alike[0]], blocks_light=True)
            part = _part_of(level.world, triangles[np.isin(numbers, alike)])
            self._add(part, source.layout.names, source, NO_LIGHTMAP)

    def _add(self, geometry: Geometry, names: LayerNames, source: Source, lightmap: int) -> None:
        """`geometry` is in world space, and meets light as `source` does."""
        origin = np.mean(bounds(geometry.positions), axis=0).astype(np.float32)
        used, slots = np.unique(geometry.materials, return_inverse=True)
        materials: list[Material | None] = [self._receiver(number) for number in used.tolist()]
        geometry = replace(around(geometry, origin), materials=slots.astype(geometry.materials.dtype))
        mesh = self._generated.add(build_mesh("~bake", geometry, materials, names))
        if lightmap != NO_LIGHTMAP:
            mesh.uv_layers.active_index = LIGHTMAP_SLOT
        item = self._generated.add(bpy.data.objects.new("~bake", mesh))
        item.location = origin.tolist()
        for name, visible in _ray_visibility(source).items():
            setattr(item, name, visible)
        self._scene.collection.objects.link(item)
        self._targets.setdefault(lightmap, []).append(item)

    def fingerprint(self) -> bytes | None:
        self._scene.view_layers[0].update()  # as a bake does, which sets the objects' matrices
        return fingerprint(self._scene, self._hidden)

    def light(self, lightmap: int, size: tuple[int, int], samples: int, seed: int) -> Array:
        return self._bake(self._targets[lightmap], size, samples, seed, "DIFFUSE", set())

    def normals(self, lightmap: int, size: tuple[int, int]) -> Array:
        return 2 * self._shape(lightmap, size, "NORMAL") - 1

    def positions(self, lightmap: int, size: tuple[int, int]) -> Array:
        return self._shape(lightmap, size, "POSITION")

    def _shape(self, lightmap: int, size: tuple[int, int], kind: str) -> Array:
        with Changes() as changes:
            changes.set(self._scene.view_layers[0], "material_override", sensor(None, self._generated))
            return self._bake(self._targets[lightmap], size, 1, 0, kind, set())[..., :3]

    def rays(self, positions: Array, triangles: Array) -> Rays:
        return TreeRays(positions, triangles)

    def light_at(self, points: Array, facings: Array, mirrors: Array, samples: int) -> Array:
        origin = np.mean(bounds(points), axis=0)
        mesh, side = sensor_mesh(points - origin, facings, mirrors)
        item = self._generated.add(bpy.data.objects.new("~bake", self._generated.add(mesh)))
        item.location = origin.tolist()
        for roughness in (None, SHARPEST_REFLECTION):
            mesh.materials.append(sensor(roughness, self._generated))
        for name in (*BOUNCED_RAYS, "visible_shadow"):
            setattr(item, name, False)
        self._scene.collection.objects.link(item)
        # Without EMIT, Cycles leaves out the direct light of glowing faces and of the sky.
        light = self._bake([item], (side, side), samples, 0, "COMBINED", {"DIFFUSE", "GLOSSY", "EMIT"})
        self._scene.collection.objects.unlink(item)
        return light.reshape(-1, 4)[:len(points), :3]

    def _bake(self, targets: list[Object], size: tuple[int, int], samples: int, seed: int, kind: Any,
              lobes: set[Any]) -> Array:
        layer = self._scene.view_layers[0]
        image = bpy.data.images.new("~bake", *size, alpha=True, float_buffer=True)
        with Changes() as changes:
            changes.callback(bpy.data.images.remove, image)
            for name, value in (("samples", samples), ("seed", seed)):  # restored, or the fingerprint would change
                changes.set(self._scene.cycles, name, value)
            self._bounces.shrink_images(changes)
            for item in self._hidden:
                changes.set(item, "hide_render", True)
            for material in {material for item in targets for material in item.data.materials}:
                changes.set(material.node_tree.nodes[TARGET], "image", image)
            layer.update()
            try:
                with (bpy.context.temp_override(scene=self._scene, view_layer=layer, active_object=targets[0],
                                                object=targets[0], selected_objects=targets),
                      contextlib.redirect_stdout(io.StringIO())):
                    bpy.ops.object.bake(type=kind, pass_filter={"DIRECT", "INDIRECT", *lobes}, margin=0, use_clear=True,
                                        use_selected_to_active=False, target="IMAGE_TEXTURES", save_mode="INTERNAL",
                                        normal_space="OBJECT")
            except RuntimeError as error:
                raise DrawlessError(f"Cycles could not bake: {cause_of(error)}.") from error
            pixels = pixels_of(image).reshape(size[1], size[0], 4)
        return np.nan_to_num(pixels, posinf=0, neginf=0)

    def burial(self, lightmap: int, size: tuple[int, int], near: float, light_samples: int) -> Array:
        with Changes() as changes:
            changes.set(self._scene.view_layers[0], "material_override", burial_detector(near, self._generated))
            for name in ("max_bounces", "sample_clamp_direct"):
                changes.set(self._scene.cycles, name, 0)
            samples = min(max(light_samples // 2, 4), 16)
            return self.light(lightmap, size, samples, 0)[..., 0] / BURIAL_GLOW

    def add_image(self, name: str, light: Array, probes: str) -> ImageData:
        return read_image(self._materials.generated.add(baked_image(name, light, probes), name))
