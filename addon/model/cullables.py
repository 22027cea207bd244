"""Turns a level, before and after optimizing, into cullables: the units that the engine and its script cull."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, bounds, distinct, joined, ranges, rows, run_bounds, run_numbers, run_starts
from ..core.mesh.transforms import moved_boxes
from ..core.visibility.detail_choice import Cards, LodTable
from ..core.visibility.frusta import LENS
from ..core.visibility.shadow_costs import ShadowCosts, ShadowLamp
from ..core.visibility.view_costs import Cullables, PvsCulling
from ..core.visibility.visible_sets import VisibleSets
from ..settings import Settings
from .draw_calls import DrawCalls
from .images import Impostors
from .lod_table import lod_table
from .stages import Batched, Parts

TRIANGLES_TRACED = 1 << 20  # the most that are traced to their placements; a larger level is sampled


class Contents(NamedTuple):
    """Says which placements each cullable holds, with one row for each such pair."""

    cullables: Array
    placements: Array
    shares: Array  # of the cullable's triangles


class _Table(NamedTuple):
    """Cuts the draws' triangle sequence into runs. A run gives one cullable, or one for each instance.

    `starts` has a value per run, and the other arrays have one per cullable.
    """

    starts: Array  # of the runs
    runs: Array
    draws: Array
    firsts: Array  # a triangle of the world
    placements: Array  # of that triangle, or the instance
    is_copy: Array
    is_merged: Array


class CullableMaker:
    def __init__(self, level: Batched, impostors: Impostors, settings: Settings) -> None:
        self.level, self.scene, self.engine, self.lod_error = level, level.scene, settings.target, settings.lod_error
        self.impostor_shapes = json.loads(impostors.table)["shapes"] if impostors.table else []
        self.parts = level.survey.parts if self.engine.has_runtime else None
        self.by_parts = self.engine.hides == "parts"
        # three.js culls a mesh by its sphere unless the script says otherwise. A plain GLB is judged as it would be.
        spheres = self.engine.culls_spheres
        self.by_spheres = settings.formats[0] == "glb" if spheres is None else spheres
        shapes, placements = level.scene.shapes, level.scene.placements
        filled = np.diff(shapes.vertex_starts) > 0
        own = np.zeros((len(filled), 2, 3))
        own[filled] = np.stack(run_bounds(shapes.geometry.positions, distinct(shapes.vertex_starts)), axis=1)
        own = rows(own, placements.shapes)
        self.boxes = moved_boxes(own, placements.matrices)
        self.scales = np.linalg.norm(placements.matrices[:, :3, :3], axis=1).max(axis=1)
        self.radii = _radii(own) * self.scales

    def of_source(self, placements: Array, triangles: Array) -> Cullables:
        """Makes a cullable of each draw of the source, given the draw's placement and triangle count."""
        cullables = Cullables(rows(self.boxes, placements), np.zeros(len(placements)), np.arange(len(placements)),
                              triangles)
        return _as_spheres(cullables, np.full(len(placements), self.by_spheres), self.radii.take(placements))

    def of_result(self, draws: DrawCalls) -> tuple[Cullables, Contents]:
        """Makes a cullable of each part of a merged draw, each instance in a draw, and each kept draw."""
        table = self._table(draws)
        cullables = self._of_table(draws, table)
        if self.parts and (sets := self.level.survey.visibility):
            groups = np.arange(len(table.draws)) if self.by_parts else draws.objects.take(table.draws)
            cullables = replace(cullables, pvs=PvsCulling(sets, groups, self._targets(sets, self.parts, table)))
        return cullables, self._contents(draws, table)

    def shadows(self, placements: Array, triangles: Array, draws: DrawCalls) -> tuple[ShadowCosts, ShadowCosts] | None:
        """Returns the shadow passes of the source and of the result, or None if no light casts a shadow in the game.

        The arguments are those of `of_source` and `of_result`. The lights of a baked level cast theirs in the bake.
        """
        scene = self.scene
        lamps = [ShadowLamp(lamp.matrix, lamp.reach, lamp.cone) for lamp in scene.lamps if lamp.casts_shadow]
        if not (scene.suns or lamps) or any(lightmap.image for lightmap in scene.lightmaps.values()):
            return None
        casts = scene.by_placement(lambda source: not source.key or source.key.properties["cast_shadows"])
        own = casts.take(placements)
        draws = replace(draws, shown=casts.take(scene.world.owners.take(draws.sequence.take(draws.starts[:-1]))))
        if not draws.shown.any():
            return None
        before, after = (ShadowCosts(casters, scene.suns, lamps, self.engine.sun_cascades) for casters in (
            self.of_source(placements[own], triangles[own]), self._of_table(draws, self._table(draws))))
        return before, after

    def _of_table(self, draws: DrawCalls, table: _Table) -> Cullables:
        shares_draw = ~draws.per_copy.take(table.draws)
        boxes, numbers = self._culled_by(draws, table), run_numbers(run_starts(
            table.draws, np.where(shares_draw, 0, table.placements)))
        cullables = Cullables(boxes, np.zeros(len(boxes)), numbers, np.diff(table.starts).take(table.runs))
        if (self.level.chains or self.impostor_shapes) and self.engine.switches_lods:
            cards = self._cards(cullables, table, draws.objects.take(table.draws)) if self.impostor_shapes else None
            cullables = replace(cullables, lods=self._lod_table(cullables, table)._replace(cards=cards))
        is_scripted = draws.in_batch.take(table.draws) & self.by_parts
        radii = np.where(table.is_merged, _radii(boxes), self.radii.take(table.placements))
        return _as_spheres(cullables, ~is_scripted & self.by_spheres, radii)

    def _table(self, draws: DrawCalls) -> _Table:
        world, starts = self.scene.world, draws.starts
        if self.parts:
            starts = distinct(starts, run_starts(self.parts.numbers.take(draws.sequence)))
        run_draws = draws.numbers(starts[:-1])
        times = (draws.times * draws.shown).take(run_draws)
        runs = np.arange(len(times)).repeat(times)
        numbers, firsts = run_draws.take(runs), draws.sequence.take(starts.take(runs))
        placements, is_copy = world.owners.take(firsts), draws.instanced.take(numbers)
        placements[is_copy] = np.concatenate([placements[:0], *(
            each.placements for number, each in draws.instances.items() if draws.shown[number])])
        firsts[is_copy] = world.triangle_starts.take(self.scene.originals.take(placements[is_copy]))
        return _Table(starts, runs, numbers, firsts, placements, is_copy, draws.in_batch.take(numbers) & ~is_copy)

    def _culled_by(self, draws: DrawCalls, table: _Table) -> Array:
        """Returns the box that the engine tests against the frustum, for each cullable."""
        merged, boxes = table.is_merged, rows(self.boxes, table.placements)
        if self.by_parts:
            boxes[merged] = (rows(self.parts.boxes, self.parts.numbers.take(table.firsts[merged])) if self.parts
                             else rows(draws.boxes, table.draws[merged]))
        else:  # the engine culls a batch or a multimesh as a whole
            whole = (draws.in_batch & ~draws.per_copy).take(table.draws)
            boxes[whole] = rows(self._batch_boxes(), draws.objects.take(table.draws[whole]))
        return boxes

    def _lod_table(self, cullables: Cullables, table: _Table) -> LodTable:
        errors, counts = (rows(each, table.runs) for each in lod_table(self.level, table.starts, self.by_parts))
        scales = np.where(table.is_merged, 1, self.scales.take(table.placements)) / self.lod_error
        if self.engine.instances == "multimeshes":  # a multimesh has one LOD for all instances, never an empty one
            scales = np.maximum.reduceat(scales, run_starts(cullables.draws)[:-1]).take(cullables.draws)
            counts = np.maximum(counts, 1)
        return LodTable(cullables.boxes, errors * scales[:, None], counts, table.is_copy & self.by_parts)

    def _cards(self, cullables: Cullables, table: _Table, batches: Array) -> Cards:
        """Repeats the rules of impostors.js and drawless_impostors.gd. `batches` has each cullable's batch.

        Godot also sends the cards that it does not show, as points. Those are not counted.
        """
        boxes, errors = cullables.boxes.copy(), np.full(len(batches), np.inf)
        triangles, card_draws = np.zeros((2, len(batches)), int)
        numbers = {batch.name: number for number, batch in enumerate(self.level.batches)}
        for number, shape in enumerate(self.impostor_shapes):
            for name in shape["batches"]:
                if not len(own := np.flatnonzero(batches == numbers[name])):  # it casts no shadow, or only that
                    continue
                errors[own] = 2 * shape["radius"] / shape["side"] * self.scales[table.placements[own]] / self.lod_error
                triangles[own] = 2 * (table.draws[own] == table.draws[own[0]])
                if self.engine.instances == "multimeshes":  # it gives way as a whole, by the distance of its middle
                    middle = boxes[own[0]].mean(axis=0)
                    offsets = np.linalg.norm(self.boxes[table.placements[own]].mean(axis=1) - middle, axis=1)
                    boxes[own], errors[own] = middle, (errors[own] + LENS.pixel * offsets).max()
                    card_draws[own] = number
        return Cards(boxes, errors, triangles, cullables.draws.max() + 1 + card_draws)

    def _contents(self, draws: DrawCalls, table: _Table) -> Contents:
        owners, step = self.scene.world.owners, len(draws.sequence) // TRIANGLES_TRACED + 1
        cuts = distinct(table.starts, run_starts(owners.take(draws.sequence[::step]))[:-1] * step)
        first_cuts = cuts.searchsorted(table.starts)
        counts = np.diff(first_cuts).take(table.runs)
        members, holders = ranges(first_cuts.take(table.runs), counts), np.arange(len(counts)).repeat(counts)
        placements = np.where(table.is_copy[holders], table.placements[holders],
                              owners.take(draws.sequence.take(cuts[members])))
        sizes = np.diff(table.starts).take(table.runs)
        return Contents(holders, placements, np.diff(cuts).take(members) / sizes.take(holders))

    def _batch_boxes(self) -> Array:
        return np.reshape([joined(self.boxes[batch.instances.placements], np.array([0, -1]))[0] if batch.instances
                           else bounds(batch.geometry.positions) + batch.origin for batch in self.level.batches],
                          (-1, 2, 3))

    def _targets(self, sets: VisibleSets, parts: Parts, table: _Table) -> Array:
        """Returns (n, 2) pairs of a cullable and one of its targets in the visible sets."""
        triangles, placements, merges = table.firsts, table.placements, self.scene.merging.take(table.placements)
        own_parts = parts.numbers.take(triangles[merges])
        pairs = [np.column_stack([np.flatnonzero(merges), sets.part_targets.take(own_parts)])]
        pairs += [np.column_stack(np.broadcast_arrays(number, sets.kept_targets(kept, self.boxes[kept])))
                  for number, kept in zip(np.flatnonzero(~merges), placements[~merges])]
        return np.concatenate(pairs)


def _radii(boxes: Array) -> Array:
    radii: Array = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2
    return radii


def _as_spheres(cullables: Cullables, chosen: Array, radii: Array) -> Cullables:
    centres = cullables.boxes.mean(axis=1, keepdims=True)
    return replace(cullables, boxes=np.where(chosen[:, None, None], centres, cullables.boxes), margins=radii * chosen)
