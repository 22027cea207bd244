"""LODs: give each instanced shape, each part of a batch and each kept mesh a chain of simpler versions."""

from collections import defaultdict
from collections.abc import Generator, Hashable

import numpy as np

from ..core.arrays import slices, starts_of
from ..core.lod.chains import Chain, Lod, budget_for, combined
from ..core.lod.simplifying import simplified
from ..core.lod.surfaces import Original
from ..core.mesh.geometry import Geometry
from ..model.level import Level
from ..model.progress import Progress
from ..model.report import LodEntry, some
from ..settings import Settings
from .lod_pieces import Piece, PieceFinder

SMALL = 1.0  # metres. What can only vanish, and at a larger error, does so too far away to be worth a chain
TRIANGLES_PER_REPORT = 1 << 19  # of progress, where a run can be stopped


def make_lods(level: Level, settings: Settings) -> Generator[Progress, None, Level]:
    if not settings.lods:
        return level
    finder = PieceFinder(level)
    parts = {batch.name: list(finder.parts(batch, triangles)) for batch, triangles in zip(level.batches, level.plan)}
    kept = finder.kept()
    lods = defaultdict(list, (yield from _simplifying(finder.meshes)))

    def chain(pieces: list[Piece], stretch: float) -> Chain:
        whole = combined([piece.chain(lods[piece.key]) for piece in pieces],
                         sum(budget_for(finder.meshes[piece.key].geometry) for piece in pieces if lods[piece.key]))
        pays = any(len(lod.corners) or lod.error * stretch <= SMALL for lod in whole.lods)
        return whole if pays else Chain(whole.triangles)

    batch_lods, kept_lods, entries, scattered = {}, dict[int, Chain](), [], []
    for batch in level.batches:
        stretch = finder.stretches[batch.instances.placements].max() if batch.instances else 1
        chains = [chain(pieces, stretch) for pieces in parts[batch.name]]
        usable = [each if _is_in_runs(each, batch.geometry) else Chain(each.triangles) for each in chains]
        scattered += [batch.name for old, new in zip(chains, usable) if old.lods and not new.lods]
        if any(each.lods for each in usable):
            batch_lods[batch.name] = tuple(usable)
            entries.append(_entry(batch.name, usable, stretch))
    for piece, numbers, stretch in kept:
        if (found := chain([piece], stretch)).lods:
            kept_lods |= dict.fromkeys(numbers, found)
            entries.append(_entry(level.sources[numbers[0]].name, [found], stretch))
    level = level.sharing_batches(batch_lods=batch_lods, kept_lods=kept_lods).reporting({"lods": entries})
    return level.warned(*[f"Some parts of {some(scattered)} have no LODs, since their triangles must keep an order "
                          f"that mixes them. Set sort to auto."] * bool(scattered))


def _simplifying(meshes: dict[Hashable, Original]) -> Generator[Progress, None, dict[Hashable, list[Lod]]]:
    keys, found = list(meshes), dict[Hashable, list[Lod]]()
    starts = starts_of(np.array([len(mesh.geometry.triangles) for mesh in meshes.values()], int))
    rounds = starts[-1] // TRIANGLES_PER_REPORT + 1  # of equal sizes, since a small one is slow
    for part in slices(starts, starts[-1] // rounds + 1):
        yield float(starts[part.start] / starts[-1]), "Simplifying"
        found |= zip(keys[part], simplified([meshes[key] for key in keys[part]]))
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
