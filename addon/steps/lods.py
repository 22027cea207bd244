"""LODs: give each instanced shape, each part of a batch and each kept mesh a chain of simpler versions."""

from collections import defaultdict
from collections.abc import Generator, Hashable, Sequence
from dataclasses import replace

import numpy as np

from ..cache import Cache
from ..core.arrays import slices, starts_of
from ..core.compiled import noting_compilation
from ..core.lod.chains import Chain, Lod, budget_for, combined
from ..core.lod.collapsing import Collapser
from ..core.lod.simplifying import simplified
from ..core.lod.surfaces import Original
from ..core.mesh.geometry import Geometry
from ..model.batches import Batch
from ..model.progress import Progress
from ..model.report import LodEntry, some
from ..model.sources import Source
from ..model.stages import Batched, Sorted
from .lod_patches import Patch, PatchFinder

SMALL = 1.0  # metres; a mesh whose only LOD is to vanish gets no chain if that error is larger
TRIANGLES_PER_REPORT = 1 << 19  # between reports of progress, at which a run can be stopped


def with_lods(level: Sorted, batches: Sequence[Batch], cache: Cache) -> Generator[Progress, None, Batched]:
    """Adds LOD chains to the batches that were just made from the plan, and to the kept meshes."""
    scene, finder, cut = level.scene, PatchFinder(level.scene, cache), level.survey.parts
    parts = {batch: list(finder.parts(batch, plan.triangles, cut.numbers)) if cut else []
             for batch, plan in zip(batches, level.plan.batches)}
    kept = finder.kept()
    lods = defaultdict(list, (yield from _simplifying(finder.meshes, cache)))

    def chain(patches: list[Patch], stretch: float) -> Chain:
        whole = combined([patch.chain(lods[patch.key]) for patch in patches],
                         sum(budget_for(finder.meshes[patch.key].geometry) for patch in patches if lods[patch.key]))
        pays = any(len(lod.corners) or lod.error * stretch <= SMALL for lod in whole.lods)
        return whole if pays else Chain(whole.triangles)

    finished, kept_lods, entries, scattered = [], dict[Source, Chain](), [], []
    for batch in batches:
        stretch = finder.stretches[batch.instances.placements].max() if batch.instances else 1
        chains = [chain(patches, stretch) for patches in parts[batch]]
        usable = [each if _is_in_runs(each, batch.geometry) else Chain(each.triangles) for each in chains]
        scattered += [batch.name for old, new in zip(chains, usable) if old.lods and not new.lods]
        has_lods = any(each.lods for each in usable)
        finished.append(replace(batch, lods=tuple(usable)) if has_lods else batch)
        if has_lods:
            entries.append(_entry(batch.name, usable, stretch))
    for patch, numbers, stretch in kept:
        if (found := chain([patch], stretch)).lods:
            kept_lods |= dict.fromkeys((scene.sources[number] for number in numbers), found)
            entries.append(_entry(scene.sources[numbers[0]].name, [found], stretch))
    if scattered:
        scene = scene.warned(f"Some parts of {some(scattered)} have no LODs, since their triangles must keep an order "
                             f"that mixes them. Set sort to auto.")
    return Batched(scene.reporting({"lods": entries}), level.survey, level.plan, tuple(finished), kept_lods)


def _simplifying(meshes: dict[Hashable, Original],
                 cache: Cache) -> Generator[Progress, None, dict[Hashable, list[Lod]]]:
    keys, found = list(meshes), dict[Hashable, list[Lod]]()
    starts = starts_of(np.array([len(mesh.geometry.triangles) for mesh in meshes.values()], int))
    rounds = starts[-1] // TRIANGLES_PER_REPORT + 1  # of equal sizes, since a small one is slow
    for part in slices(starts, starts[-1] // rounds + 1):
        yield float(starts[part.start] / starts[-1]), noting_compilation("Simplifying", Collapser.collapse)
        found |= zip(keys[part], cache.function(simplified)([meshes[key] for key in keys[part]]))
    return found


def _is_in_runs(chain: Chain, geometry: Geometry) -> bool:
    """Whether its triangles are consecutive in each draw, so that a script can replace them."""
    materials = geometry.materials.take(chain.triangles)
    return not ((np.diff(chain.triangles) > 1) & (np.diff(materials) == 0)).any()


def _entry(name: str, parts: list[Chain], stretch: float) -> LodEntry:
    whole = parts[0] if len(parts) == 1 else combined(parts)
    return {"name": name, "parts": len(parts),
            "triangles": [len(whole.triangles), *(len(lod.corners) for lod in whole.lods)],
            "errors": [0, *(float(f"{lod.error * stretch:.3g}") for lod in whole.lods)]}
