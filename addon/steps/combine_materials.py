"""Combine materials: equal ones become one, and on request different ones share an atlas."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..core.batching.ordering import by_material
from ..core.mesh.geometry import used_in_order
from ..core.texture.atlas_layout import Limits
from ..model.level import Level
from ..model.materials import MaterialData
from ..model.services import MaterialComparer, MaterialLibrary
from ..settings import Settings
from .atlas import Atlases, make_atlases


def combine_materials(level: Level, library: MaterialComparer, settings: Settings) -> Level:
    originals = dict.fromkeys(surface.material for surface in level.surfaces if surface.material)
    firsts = library.first_equals(originals, settings.materials == "copies")
    if not firsts and settings.materials != "atlas":
        return level
    level, successors = _replace_equals(level, firsts)
    atlases = Atlases()
    if settings.materials == "atlas":
        assert isinstance(library, MaterialLibrary)
        level, atlases = make_atlases(level, library, Limits.rounded(settings.atlas_size, settings.atlas_padding))
    level = _retired(level, atlases.successors, successors)

    copies = defaultdict(list)
    for material, first in firsts.items():
        copies[first.name].append(material.name)
    return level.reporting({"materials": {
        "before": len(originals), "after": len({surface.material for surface in level.surfaces} - {None}),
        "equal": [{"name": name, "replaces": sorted(others)} for name, others in sorted(copies.items())],
        "atlases": atlases.made,
        "left_out": [{"name": name, "reason": reason} for name, reason in sorted(atlases.left_out.items())]}})


def _replace_equals(level: Level, firsts: dict[MaterialData, MaterialData]) -> tuple[Level, dict[int, int]]:
    """Also returns the number of the surface that takes the place of each."""
    numbers = {surface: number for number, surface in enumerate(level.surfaces)}
    successors = {number: numbers.setdefault(replace(surface, material=firsts[surface.material]), len(numbers))
                  for number, surface in enumerate(level.surfaces) if surface.material in firsts}
    table = np.arange(len(numbers), dtype=np.int32)
    table[list(successors)] = list(successors.values())
    world, follows = level.world, level.by_placement(lambda source: source.freedom.materials)
    world = replace(world, materials=np.where(follows.take(world.owners), table.take(world.materials), world.materials))
    sources = tuple(replace(source, materials=tuple(each and firsts.get(each, each) for each in source.materials))
                    if source.freedom.materials and not source.merges else source for source in level.sources)
    return replace(level, sources=sources, surfaces=tuple(numbers), world=world), successors


def _retired(level: Level, *successors: dict[int, int]) -> Level:
    """A surface that nothing shows any more gives its number to its successor, so that it is not exported."""
    surfaces, shown = list(level.surfaces), set(used_in_order(level.world.materials)[0])
    for step in successors:
        for number, successor in step.items():
            if number not in shown:
                surfaces[number] = surfaces[successor]
    return replace(level, surfaces=tuple(surfaces), kept_order=by_material(level.world, np.sort(level.kept_order)))
