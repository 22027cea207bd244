"""Measure: report what the level costs to draw, before and after, and what each batch holds."""

from operator import mul

import numpy as np

from ..core.arrays import Array, distinct, joined, ranges, rows, run_numbers, run_starts, starts_of
from ..core.batching.metrics import (
    Draws,
    centre_distances,
    draw_bounds,
    draw_ranks,
    overdraw,
    passing,
    sample_windows,
    vertex_costs,
)
from ..core.mesh.streams import Streams
from ..core.mesh.vertex_cache import slot_order
from ..core.visibility.view_samples import ViewSamples
from ..model.draw_calls import draw_calls
from ..model.keys import as_json
from ..model.level import Batch, Level
from ..model.report import INSTANCE_BYTES, BatchEntry, Figures, Report
from .look import expected_views

UNSEEN: Figures = {"draw_calls_in_view": None, "triangles_in_view": None, "overdraw": None}  # they need a viewpoint


def measure(level: Level, seen: ViewSamples | None) -> Level:
    seen = seen if len(level.world.triangles) else None
    heat: dict[str, Array] = {}
    findings: Report = {
        "viewpoint": None if level.viewpoint is None else level.viewpoint.tolist(),
        "before": _before(level, seen, heat) | {"gpu_bytes": _shape_bytes(level, level.placements.shapes)},
        "after": _after(level, seen, heat) | {"gpu_bytes": _result_bytes(level)},
        "batches": [_entry(level, batch) for batch in level.batches]}
    return level.reporting(findings).sharing_batches(heat=heat)


def _buffer_bytes(streams: Streams, vertices: Array, triangles: Array) -> int:
    """Of meshes with these counts. Indices take two bytes where they can."""
    size = sum(values.itemsize * values.shape[1] for values in streams.values())
    return int((vertices.astype(np.int64) * size + triangles * np.where(vertices > 0xFFFF, 12, 6)).sum())


def _shape_bytes(level: Level, shapes: Array) -> int:
    starts, used = (level.shapes.vertex_starts, level.shapes.triangle_starts), distinct(shapes)
    return _buffer_bytes(level.shapes.geometry.streams, *(np.diff(each)[used] for each in starts))


def _result_bytes(level: Level) -> int:
    return _shape_bytes(level, level.placements.shapes[~level.merging]) + sum(
        _buffer_bytes((mesh := batch.geometry).streams, np.array(len(mesh.positions)), np.array(len(mesh.triangles)))
        + (INSTANCE_BYTES * len(batch.instances.matrices) if batch.instances else 0) for batch in level.batches)


def _entry(level: Level, batch: Batch) -> BatchEntry:
    geometry = batch.geometry
    surfaces = [level.surfaces[number] for number in geometry.materials[run_starts(geometry.materials)[:-1]]]
    return {"name": batch.name, "key": as_json(batch.key.properties),
            "render_settings": as_json(batch.key.settings | batch.key.light_links) | batch.key.mesh.described,
            "draw_calls": len(surfaces), "triangles": len(geometry.triangles), "vertices": len(geometry.positions),
            "instances": len(batch.instances.placements) if batch.instances else 1,
            "materials": [surface.name for surface in surfaces],
            "sources": list(dict.fromkeys(source.owner for source in batch.sources))}


def _before(level: Level, seen: ViewSamples | None, heat: dict[str, Array]) -> Figures:
    """The scene as Blender's exporters write it: a draw for each material of each object, in the source's order."""
    world, shapes, placements = level.world, level.shapes, level.placements
    order = slot_order(shapes)
    slots = shapes.geometry.materials.take(order)
    parts = run_starts(run_numbers(shapes.triangle_starts), slots)
    draw_counts = np.diff(parts.searchsorted(shapes.triangle_starts))[placements.shapes]
    figures: Figures = {"objects": int(np.count_nonzero(draw_counts)), "draw_calls": int(draw_counts.sum()),
                        "triangles": int(level.triangle_counts.sum()),
                        "vertices": int(np.diff(shapes.vertex_starts)[placements.shapes].sum())}

    places = sample_windows(len(world.triangles))
    owners = world.owners[places]
    local = np.maximum(places - world.triangle_starts[owners] + shapes.triangle_starts[placements.shapes[owners]], 0)
    materials = placements.palette[placements.palette_starts[owners] + slots[local] * (places >= 0)]
    numbers = run_numbers(run_starts(owners.ravel(), slots[local].ravel())).reshape(places.shape)
    numbers[level.blended[materials] | (places < 0)] = -1
    figures |= _vertex_figures(figures, shapes.geometry.triangles[order[local]], numbers)
    if not seen:
        return figures | UNSEEN
    draws = _seen_source_draws(level, seen, order)
    heat["before"] = _shaded(level, seen, draws, draw_bounds(world.positions, world.triangles, draws))
    return figures | _in_view(level, seen, level.boxes, draw_counts, level.triangle_counts, heat["before"])


def _after(level: Level, seen: ViewSamples | None, heat: dict[str, Array]) -> Figures:
    world, geometries = level.world, [batch.geometry for batch in level.batches]
    draws = draw_calls(level)
    kept_vertices = int(np.diff(world.vertex_starts)[~level.merging].sum())
    times = [len(batch.instances.placements) if batch.instances else 1 for batch in level.batches]
    figures: Figures = {"objects": len(run_starts(draws.objects)) - 1, "draw_calls": len(draws.objects),
                        "triangles": len(level.kept_order) + sum(map(mul, times, map(len, level.plan))),
                        "vertices": kept_vertices + sum(map(mul, times, (len(each.positions) for each in geometries)))}

    triangles = np.concatenate([*(each.triangles for each in geometries), rows(world.triangles, level.kept_order)])
    places = sample_windows(len(triangles))
    blended = level.blended[world.materials[draws.sequence[places]]]
    figures |= _vertex_figures(figures, triangles[places], np.where(blended, -1, draws.numbers(places)))
    if not seen:
        return figures | UNSEEN
    shown, objects = draws.only(np.flatnonzero(draws.shown)), run_starts(draws.objects[draws.shown])
    boxes = draw_bounds(world.positions, world.triangles, shown)
    object_boxes, triangle_counts = joined(boxes, objects), np.diff(shown.starts[objects])
    # An instanced batch is drawn if any instance is in view, and each instance is culled by itself.
    placed, copies = level.boxes, [np.empty(0, int)]
    for number in np.flatnonzero(draws.instanced[draws.shown][objects[:-1]]):
        members = level.instances[int(world.owners[shown.sequence[shown.starts[objects[number]]]])].placements
        object_boxes[number], triangle_counts[number] = joined(placed[members], np.array([0, len(members)]))[0], 0
        copies.append(members)
    members, counts = distinct(np.concatenate(copies)), np.diff(world.triangle_starts)
    further = members[~np.isin(members, list(level.instances)) & (counts[members] > 0)]
    sequence = np.concatenate([shown.sequence, ranges(world.triangle_starts[further], counts[further])])
    every = Draws(sequence, np.append(shown.starts, len(shown.sequence) + counts[further].cumsum()))
    heat["after"] = _shaded(level, seen, every, np.concatenate([boxes, placed[further]]))
    return figures | _in_view(level, seen, np.concatenate([object_boxes, placed[members]]),
                              np.append(np.diff(objects), 0 * members),
                              np.append(triangle_counts, level.triangle_counts[members]),
                              heat["after"])


def _seen_source_draws(level: Level, seen: ViewSamples, order: Array) -> Draws:
    """The draws of the placements that have any fragment. `order` is the shapes' `slot_order`."""
    world, shapes = level.world, level.shapes
    owners = distinct(world.owners.take(seen.fragments.triangles))
    counts = np.diff(world.triangle_starts)[owners]
    triangles = ranges(world.triangle_starts[owners], counts)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    shifts = starts_of(counts)[:-1] - shapes.triangle_starts[level.placements.shapes[owners]]
    sequence = np.empty_like(triangles)
    sequence[ranks.take(world.source_ranks.take(triangles)) + shifts.repeat(counts)] = triangles
    slots = shapes.geometry.materials.take(world.source_ranks.take(sequence))
    return Draws(sequence, run_starts(world.owners.take(sequence), slots))


def _vertex_figures(figures: Figures, windows: Array, draw_numbers: Array) -> Figures:
    """`overfetch` is how many times over the vertex buffers are read."""
    costs = vertex_costs(windows, draw_numbers)
    if costs is None:
        return {"acmr": None, "overfetch": None}
    shaded, fetched = costs
    overfetch = max(fetched * figures["triangles"] / figures["vertices"], 1.0)
    return {"acmr": round(shaded, 3), "overfetch": round(overfetch, 3)}


def _in_view(level: Level, seen: ViewSamples, boxes: Array, draw_counts: Array, triangle_counts: Array,
             shaded: Array) -> Figures:
    """What frustum culling leaves of these objects, and their overdraw."""
    frusta = expected_views(level, seen)
    mean = overdraw(shaded) if level.triangle_counts.sum() == len(level.world.triangles) else None
    return {"draw_calls_in_view": round(frusta.mean_drawn(boxes, draw_counts)),
            "triangles_in_view": round(frusta.mean_drawn(boxes, triangle_counts)), "overdraw": mean and round(mean, 3)}


def _shaded(level: Level, seen: ViewSamples, draws: Draws, boxes: Array) -> Array:
    """(6, n, n) how often each pixel around the first eye is shaded."""
    world = level.world
    fragments = seen.from_first_eye()
    places = draws.places(fragments.triangles, len(world.triangles))
    fragments, places = fragments.only(places >= 0), places[places >= 0]
    ranks = draw_ranks(centre_distances(boxes, seen.eyes[0]))
    times = ranks.take(draws.numbers(places)) * len(draws.sequence) + places
    counts = np.bincount(fragments.pixels[passing(fragments.pixels, fragments.depths, times)],
                         minlength=seen.pixels_per_eye)
    return counts.reshape(-1, seen.size, seen.size)
