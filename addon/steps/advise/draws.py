"""Advises on fewer draw calls. Each estimate recounts the draws as if the change had let them merge."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, distinct, first_equal_row, rows, run_bounds, run_starts, scattered
from ...core.batching.instancing import mesh_bytes
from ...core.batching.lamps import LampLimit
from ...core.texture.atlas_layout import SLACK
from ...model.advice import LEAST_GAINS, advice
from ...model.draw_calls import draw_calls
from ...model.instancing import FEWEST_COPIES
from ...model.keeping import REPEATED
from ...model.keys import RenderKey
from ...model.materials import DEFAULT_COLOUR
from ...model.report import Advice, some
from ...model.stages import Measured
from ...settings import Settings

UV_SAMPLE = 4096  # triangles
FREE_BYTES = 4_000_000  # merging blended copies is not advised if it adds more than this and doubles the buffers
ATLAS = "Materials lose their names, and any that fit no atlas stay apart."
CUTOUT = ("That suits leaves and fences, whose edges become hard. In glTF set alphaMode to MASK, and in Blender pass "
          "the alpha through a Round node.")
GLASS = "Transparent faces then blend in the right order only near the viewpoint."


def fewer_draws(level: Measured, settings: Settings) -> Iterator[Advice]:
    report = level.report
    if report["after"]["draw_calls"] <= LEAST_GAINS["draw_calls"]:
        return
    draws = _Draws(level, settings)
    families = draws.in_atlases() if settings.materials != "atlas" else None
    with_glass = (draws.with_glass("Transparent") if draws.calls.blended.any() and not settings.merge_transparent
                  and draws.bytes_of_glass() <= max(report["after"]["gpu_bytes"], FREE_BYTES) else None)
    alone = [report["after"]["draw_calls"]]
    if families is not None:
        alone.append(draws.count(draws.bins, families, settings))
        yield advice(report, "Use an atlas", {"materials": "atlas"}, "draw_calls", alone[-1], ATLAS)
    if with_glass is not None:
        merging = replace(settings, merge_transparent=True)
        alone.append(draws.count(with_glass, draws.surfaces, merging))
        yield advice(report, "Merge transparent faces", {"merge_transparent": True}, "draw_calls", alone[-1], GLASS)
        if families is not None and (both := draws.count(with_glass, families, merging)) < 0.8 * min(alone):
            yield advice(report, "Use an atlas, and merge transparent faces",
                         {"materials": "atlas", "merge_transparent": True}, "draw_calls", both, f"{ATLAS} {GLASS}")
    if not settings.merge_transparent and (cut := draws.as_cutouts()):
        yield advice(report, f"Make {some(cut[0])} a cutout", {}, "draw_calls",
                     draws.count(cut[1], draws.surfaces, settings), CUTOUT)
    if found := draws.without_properties():
        names, bins = found
        yield advice(report, "Ignore a custom property", {"ignore_property": [*settings.ignore_property, *names]},
                     "draw_calls", draws.count(bins, draws.surfaces, settings),
                     "The property is lost, and its objects merge: do so only if the game does not look for them.")


class _Draws:
    """Sorts draws into bins: one per render key for merged draws, and one per object for the others.

    Draws with the same bin and surface count as one.
    """

    def __init__(self, level: Measured, settings: Settings) -> None:
        self.level, self.settings, self.calls = level, settings, (calls := draw_calls(level.scene, level.plan))
        firsts, world = calls.sequence.take(calls.starts[:-1]), level.scene.world
        self.placements, self.surfaces = world.owners.take(firsts), world.materials.take(firsts)
        self.numbers: dict[RenderKey, int] = {}
        of_batches = np.array([*(self._bin(batch.key) for batch in level.plan.batches), 0])
        self.bins = np.where(calls.in_batch & ~calls.instanced, of_batches.take(calls.objects, mode="clip"),
                             -1 - calls.objects)
        density = np.diff(world.vertex_starts) / np.maximum(np.diff(world.triangle_starts), 1)
        densities = [len(batch.geometry.positions) / len(batch.geometry.triangles) for batch in level.batches]
        self.vertices = np.diff(calls.starts) * np.append(densities, density).take(calls.objects)

    def count(self, bins: Array, surfaces: Array, settings: Settings) -> int:
        """Estimates the draw calls with these bins and surfaces.

        Merged draws stay under the vertex cap, and are split again unless the settings stop that: by lamps as often
        as the most split of them, and for frustum culling up to as often as all together.
        """
        old, new = first_equal_row(self.bins, self.surfaces), first_equal_row(bins, surfaces)
        counts = np.ceil(np.bincount(new, np.where(bins < 0, 1e-9, self.vertices / settings.vertex_cap)))
        by_lamps = LampLimit(self.level.scene.lamps, settings.target.lamp_limit)
        if by_lamps or settings.merge_transparent == self.settings.merge_transparent or settings.divide != "auto":
            pieces = np.bincount(old).take(old)
            np.maximum.at(counts, new, pieces)
            if not by_lamps:
                counts = np.sqrt(counts * np.maximum(counts, 1 + np.bincount(new, 1 - 1 / pieces)))
        return round(counts.sum()) + self.calls.total - len(self.calls.objects)

    def in_atlases(self) -> Array:
        """Returns a label for each draw, which is equal for materials that are likely to share an atlas."""
        kinds: dict[object, int] = {}
        tiling = self._tiling()
        families = np.array([kinds.setdefault(
            number if not each.material or each.shading.kind is None or each.shading.computed
            or each.shading.needs_object or each.shading.needs_scale
            or (tiling[number] and each.shading.layers - {DEFAULT_COLOUR})
            else (each.shading.kind, each.shading.alpha, each.shading.refracts, each.shading.two_sided), len(kinds))
            for number, each in enumerate(self.level.scene.surfaces)])
        sources = self.level.scene.placement_sources.take(self.placements).tolist()
        is_free = [self.level.scene.sources[number].freedom.faces for number in sources]
        return np.where(is_free, families.take(self.surfaces), -1 - self.surfaces)

    def _tiling(self) -> Array:
        """Returns a mask of the surfaces whose texture repeats, judged from a sample of their UVs."""
        world, sequence = self.level.scene.world, self.calls.sequence
        tiling = np.zeros(len(self.level.scene.surfaces), bool)
        if world.uvs:
            some = sequence[distinct((scattered(UV_SAMPLE) * len(sequence)).astype(int), self.calls.starts[:-1])]
            some = some[world.materials.take(some).argsort(kind="stable")]
            starts = run_starts(surfaces := world.materials.take(some))
            low, high = run_bounds(rows(world.uvs[0], rows(world.triangles, some).ravel()), 3 * starts)
            tiling[surfaces[starts[:-1]]] = (high - low).max(axis=1) > 1 + SLACK
        return tiling

    def bytes_of_glass(self) -> int:
        """Estimates what merging would store of the kept objects' blended faces, whose copies share a mesh now."""
        kept = self.calls.blended & ~self.calls.in_batch
        return int(mesh_bytes(self.vertices[kept].sum(), np.diff(self.calls.starts)[kept].sum()))

    def as_cutouts(self) -> tuple[list[str], Array] | None:
        """Returns the blended materials that have a texture, and the bins if they were clipped instead."""
        scene = self.level.scene
        textured = scene.blended & scene.by_surface(lambda each: each.shading.images
                                                    or each.shading.layers - {DEFAULT_COLOUR})
        if not (chosen := textured.take(self.surfaces)).any():
            return None
        bins = self.with_glass("Transparent", REPEATED)
        freed = np.isin(self.calls.objects, self.calls.objects[chosen])
        if self.settings.instances:  # the copies of a shape would share their draws
            shapes = scene.shapes.first_equals.take(scene.placements.shapes.take(self.placements))
            bins = np.where(np.bincount(shapes[chosen], minlength=shapes.max() + 1).take(shapes) >= FEWEST_COPIES,
                            self.bins.min() - 1 - shapes, bins)
        most_first = Counter(self.surfaces[chosen].tolist()).most_common()
        return [scene.surfaces[number].name for number, _ in most_first], np.where(freed, bins, self.bins)

    def with_glass(self, *kinds: str) -> Array:
        """Returns the bins as they would be if blended faces merged, and the objects kept for these reasons too."""
        bins, level = self.bins.copy(), self.level
        for draw in np.flatnonzero(self.calls.blended & self.calls.in_batch).tolist():
            key = level.plan.batches[self.calls.objects[draw]].key
            bins[draw] = self._bin(replace(key, marks=tuple(mark for mark in key.marks if mark[0] != "blended")))
        for draw in np.flatnonzero(~self.calls.in_batch).tolist():
            source = level.scene.source_of(self.placements[draw])
            if source.key and source.kept_as in kinds:
                bins[draw] = self._bin(source.key)
        return bins

    def without_properties(self) -> tuple[list[str], Array] | None:
        """Returns the custom properties that keep the most draws apart, and the bins if those were ignored."""
        own = {draw: self.level.scene.source_of(self.placements[draw]).kept_by
               for draw in np.flatnonzero(~self.calls.in_batch & ~self.calls.blended).tolist()}
        if not (counts := Counter(filter(None, own.values()))):
            return None
        names, bins = counts.most_common(1)[0][0], self.bins.copy()
        usual = np.bincount(bins[bins >= 0], minlength=1).argmax()
        bins[[draw for draw, each in own.items() if each == names]] = usual
        return sorted(names), bins

    def _bin(self, key: RenderKey) -> int:
        return self.numbers.setdefault(key, len(self.numbers))
