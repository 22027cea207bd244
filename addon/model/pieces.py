"""A level as the pieces that the chosen engine and its script cull: the source's, and the result's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, bounds, distinct, joined, ranges, rows, run_bounds, run_numbers, run_starts
from ..core.mesh.transforms import moved_boxes
from ..core.visibility.detail_choice import LodTable
from ..core.visibility.view_costs import Cullables, PvsCulling
from ..core.visibility.visible_sets import VisibleSets
from ..settings import Settings
from .draw_calls import DrawCalls
from .level import Level
from .lod_table import lod_table

TRIANGLES_TRACED = 1 << 20  # to their placements; in a larger level, a sample


class Contents(NamedTuple):
    """A row for each placement in each piece."""

    pieces: Array
    placements: Array
    shares: Array  # of the piece's triangles


class _Table(NamedTuple):
    """The draws' sequence, cut into runs. A run is a piece, or one for each instance. All but `starts` go by piece."""

    starts: Array  # of the runs
    runs: Array
    draws: Array
    firsts: Array  # a triangle of the world
    placements: Array  # of that triangle, or the instance
    is_copy: Array
    is_merged: Array


class PieceMaker:
    def __init__(self, level: Level, settings: Settings) -> None:
        self.level, self.engine, self.lod_error = level, settings.engine, settings.lod_error
        self.has_runtime, self.has_parts = settings.has_runtime, settings.has_runtime and len(level.parts) > 0
        # three.js culls a mesh by its sphere unless the script says otherwise. A plain GLB is judged as it would be.
        self.by_spheres = self.engine == "three" or (self.engine == "none" and settings.formats[0] == "glb")
        shapes, placements = level.shapes, level.placements
        filled = np.diff(shapes.vertex_starts) > 0
        own = np.zeros((len(filled), 2, 3))
        own[filled] = np.stack(run_bounds(shapes.geometry.positions, distinct(shapes.vertex_starts)), axis=1)
        own = rows(own, placements.shapes)
        self.boxes = moved_boxes(own, placements.matrices)
        self.scales = np.linalg.norm(placements.matrices[:, :3, :3], axis=1).max(axis=1)
        self.radii = _radii(own) * self.scales

    def of_source(self, placements: Array, triangles: Array) -> Cullables:
        """From the placement and the triangle count of each draw."""
        pieces = Cullables(rows(self.boxes, placements), np.zeros(len(placements)), np.arange(len(placements)),
                           triangles)
        return _as_spheres(pieces, np.full(len(placements), self.by_spheres), self.radii.take(placements))

    def of_result(self, draws: DrawCalls) -> tuple[Cullables, Contents]:
        """A piece is a part of a merged draw, an instance in a draw, or a kept draw."""
        level, table = self.level, self._table(draws)
        shares_draw = ~table.is_copy | self.has_runtime
        boxes, numbers = self._culled_by(draws, table), run_numbers(run_starts(
            table.draws, np.where(shares_draw, 0, table.placements)))
        pieces = Cullables(boxes, np.zeros(len(boxes)), numbers, np.diff(table.starts).take(table.runs))
        if self.has_parts and level.visibility:
            groups = draws.objects.take(table.draws) if self.engine == "godot" else np.arange(len(boxes))
            pieces = replace(pieces, pvs=PvsCulling(level.visibility, groups,
                                                    self._targets(level.visibility, table.firsts, table.placements)))
        if (level.batch_lods or level.kept_lods) and self.engine != "none":
            pieces = replace(pieces, lods=self._lod_table(pieces, table))
        is_scripted = draws.in_batch.take(table.draws) & (self.engine == "three")
        radii = np.where(table.is_merged, _radii(boxes), self.radii.take(table.placements))
        return _as_spheres(pieces, ~is_scripted & self.by_spheres, radii), self._contents(draws, table)

    def _table(self, draws: DrawCalls) -> _Table:
        level, world, starts = self.level, self.level.world, draws.starts
        if self.has_parts:
            starts = distinct(starts, run_starts(level.parts.take(draws.sequence)))
        run_draws = draws.numbers(starts[:-1])
        times = (draws.times * draws.shown).take(run_draws)
        runs = np.arange(len(times)).repeat(times)
        numbers, firsts = run_draws.take(runs), draws.sequence.take(starts.take(runs))
        placements, is_copy = world.owners.take(firsts), draws.instanced.take(numbers)
        placements[is_copy] = np.concatenate([placements[:0], *(
            members for number, members in draws.instances.items() if draws.shown[number])])
        firsts[is_copy] = world.triangle_starts.take(level.originals.take(placements[is_copy]))
        return _Table(starts, runs, numbers, firsts, placements, is_copy, draws.in_batch.take(numbers) & ~is_copy)

    def _culled_by(self, draws: DrawCalls, table: _Table) -> Array:
        """The box that the engine holds against the frustum, for each piece."""
        level, merged, boxes = self.level, table.is_merged, rows(self.boxes, table.placements)
        if self.engine == "three":
            boxes[merged] = (rows(level.part_boxes, level.parts.take(table.firsts[merged])) if self.has_parts
                             else rows(draws.boxes, table.draws[merged]))
        else:  # it culls a batch as a whole, and Godot a multimesh too
            whole = draws.in_batch.take(table.draws) if self.engine == "godot" else merged
            boxes[whole] = rows(self._batch_boxes(), draws.objects.take(table.draws[whole]))
        return boxes

    def _lod_table(self, pieces: Cullables, table: _Table) -> LodTable:
        is_three = self.engine == "three"
        errors, counts = (rows(each, table.runs) for each in lod_table(self.level, table.starts, is_three))
        scales = np.where(table.is_merged, 1, self.scales.take(table.placements)) / self.lod_error
        if self.engine == "godot":  # it has one level for a whole multimesh, and none that is empty
            scales = np.maximum.reduceat(scales, run_starts(pieces.draws)[:-1]).take(pieces.draws)
            counts = np.maximum(counts, 1)
        return LodTable(pieces.boxes, errors * scales[:, None], counts, table.is_copy & is_three)

    def _contents(self, draws: DrawCalls, table: _Table) -> Contents:
        owners, step = self.level.world.owners, len(draws.sequence) // TRIANGLES_TRACED + 1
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

    def _targets(self, sets: VisibleSets, triangles: Array, placements: Array) -> Array:
        """From a triangle and the placement of each piece."""
        level, merges = self.level, self.level.merging.take(placements)
        pairs = [np.column_stack([np.flatnonzero(merges), sets.part_targets.take(level.parts.take(triangles[merges]))])]
        pairs += [np.column_stack(np.broadcast_arrays(piece, sets.zones.targets(self.boxes[placements[piece]])))
                  for piece in np.flatnonzero(~merges)]
        return np.concatenate(pairs)


def _radii(boxes: Array) -> Array:
    radii: Array = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2
    return radii


def _as_spheres(pieces: Cullables, chosen: Array, radii: Array) -> Cullables:
    centres = pieces.boxes.mean(axis=1, keepdims=True)
    return replace(pieces, boxes=np.where(chosen[:, None, None], centres, pieces.boxes), margins=radii * chosen)
