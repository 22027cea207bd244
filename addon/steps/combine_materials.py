"""Combine materials: equal ones become one, and on request different ones share an atlas."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..core.mesh.geometry import used_in_order
from ..core.texture.atlas_layout import Limits
from ..model.materials import MaterialData
from ..model.scene import Scene
from ..model.services import MaterialComparer, MaterialLibrary
from ..settings import Settings
from .atlas import Atlases, make_atlases


def combine_materials(scene: Scene, library: MaterialComparer, settings: Settings) -> Scene:
    """Returns the scene with fewer materials, and reports which were replaced and which were left out."""
    originals = dict.fromkeys(surface.material for surface in scene.surfaces if surface.material)
    firsts = library.first_equals(originals, settings.materials == "copies")
    if not firsts and settings.materials != "atlas":
        return scene
    scene, successors = _replace_equals(scene, firsts)
    atlases = Atlases()
    if settings.materials == "atlas":
        assert isinstance(library, MaterialLibrary)
        scene, atlases = make_atlases(scene, library, Limits.rounded(settings.atlas_size, settings.atlas_padding))
    scene = _retired(scene, atlases.successors, successors)

    copies = defaultdict(list)
    for material, first in firsts.items():
        copies[first.name].append(material.name)
    return scene.reporting({"materials": {
        "before": len(originals), "after": len({surface.material for surface in scene.surfaces} - {None}),
        "equal": [{"name": name, "replaces": sorted(others)} for name, others in sorted(copies.items())],
        "atlases": atlases.made,
        "left_out": [{"name": name, "reason": reason} for name, reason in sorted(atlases.left_out.items())]}})


def _replace_equals(scene: Scene, firsts: dict[MaterialData, MaterialData]) -> tuple[Scene, dict[int, int]]:
    """Replaces duplicate materials. Also returns a map from each replaced surface's number to its successor's."""
    numbers = {surface: number for number, surface in enumerate(scene.surfaces)}
    successors = {number: numbers.setdefault(replace(surface, material=firsts[surface.material]), len(numbers))
                  for number, surface in enumerate(scene.surfaces) if surface.material in firsts}
    table = np.arange(len(numbers), dtype=np.int32)
    table[list(successors)] = list(successors.values())
    world, follows = scene.world, scene.by_placement(lambda source: source.freedom.materials)
    world = replace(world, materials=np.where(follows.take(world.owners), table.take(world.materials), world.materials))
    sources = tuple(replace(source, materials=tuple(each and firsts.get(each, each) for each in source.materials))
                    if source.freedom.materials and not source.merges else source for source in scene.sources)
    return replace(scene, sources=sources, surfaces=tuple(numbers), world=world), successors


def _retired(scene: Scene, *successors: dict[int, int]) -> Scene:
    """Overwrites each surface that no triangle uses any more with its successor, so that it is not exported."""
    surfaces, shown = list(scene.surfaces), set(used_in_order(scene.world.materials)[0])
    for step in successors:
        for number, successor in step.items():
            if number not in shown:
                surfaces[number] = surfaces[successor]
    return replace(scene, surfaces=tuple(surfaces))
