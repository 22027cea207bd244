"""Measure: report what the level costs to draw, before and after, and what each batch holds."""

from operator import mul

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, distinct, ranges, rows, run_numbers, run_starts, starts_of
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
from ..model.batches import Batch
from ..model.cullables import CullableMaker
from ..model.draw_calls import DrawCalls, draw_calls
from ..model.keys import as_json
from ..model.report import INSTANCE_BYTES, BatchEntry, Figures, Report
from ..model.scene import Scene
from ..model.split_reasons import reasons_apart
from ..model.stages import Batched, Measured
from ..settings import Settings
from .images import Recoded
from .measure_images import measure_images
from .measure_views import measure_views, with_doors_shut


def measure(level: Batched, recoded: Recoded, seen: ViewSamples | None, settings: Settings) -> Measured:
    scene = level.scene
    order, draws = slot_order(scene.shapes), draw_calls(scene, level.plan)
    placements, triangles = _source_draws(scene, order)
    heat = {"before": _shaded(scene, seen, *_seen_source_draws(scene, seen, order)),
            "after": _shaded(scene, seen, *_with_every_instance(scene, draws))} if seen and len(placements) else {}
    findings: Report = {
        "viewpoint": None if scene.viewpoint is None else scene.viewpoint.tolist(),
        "before": _before(scene, order, placements) | _overdraw(scene, heat.get("before")),
        "after": _after(level, draws) | _overdraw(scene, heat.get("after")),
        "batches": [_entry(scene, *each) for each in zip(level.batches, reasons_apart(level, settings))]}
    before, after, images = measure_images(recoded, settings)
    findings |= {"before": findings["before"] | before, "after": findings["after"] | after, "images": images}
    view_costs = None
    if len(placements):
        maker = CullableMaker(level, recoded.found.impostors, settings)
        result, contents = maker.of_result(draws)
        views = measure_views(level, maker.of_source(placements, triangles), result, contents,
                              maker.shadows(placements, triangles, draws), cache := Cache(settings.cache))
        findings |= {"before": findings["before"] | views.before, "after": findings["after"] | views.after,
                     "views": views.entry}
        if result.pvs and result.pvs.sets.doors:
            findings["walk"] = level.report["walk"] | {"doors_shut": with_doors_shut(level, result, cache)}
        view_costs = views.costs
    return Measured(scene.reporting(findings).warned(*recoded.warnings), level.survey, level.plan, level.batches,
                    level.kept_lods, recoded.images, heat, view_costs, recoded.found.impostors)


def _buffer_bytes(streams: Streams, vertices: Array, triangles: Array) -> int:
    """Returns the GPU bytes of meshes with these counts. Indices take two bytes where they can."""
    size = sum(values.itemsize * values.shape[1] for values in streams.values())
    return int((vertices.astype(np.int64) * size + triangles * np.where(vertices > 0xFFFF, 12, 6)).sum())


def _shape_bytes(scene: Scene, shapes: Array) -> int:
    starts, used = (scene.shapes.vertex_starts, scene.shapes.triangle_starts), distinct(shapes)
    return _buffer_bytes(scene.shapes.geometry.streams, *(np.diff(each)[used] for each in starts))


def _result_bytes(level: Batched) -> int:
    lods = sum(2 * lod.corners.size for chain in level.chains for lod in chain.lods)
    return lods + _shape_bytes(level.scene, level.scene.placements.shapes[~level.scene.merging]) + sum(
        _buffer_bytes((mesh := batch.geometry).streams, np.array(len(mesh.positions)), np.array(len(mesh.triangles)))
        + (INSTANCE_BYTES * len(batch.instances.matrices) if batch.instances else 0) for batch in level.batches)


def _entry(scene: Scene, batch: Batch, apart: str) -> BatchEntry:
    geometry = batch.geometry
    surfaces = [scene.surfaces[number] for number in geometry.materials[run_starts(geometry.materials)[:-1]]]
    return {"name": batch.name, "key": as_json(batch.key.properties),
            "render_settings": as_json(batch.key.settings | batch.key.light_links) | batch.key.mesh.described,
            "draw_calls": len(surfaces), "triangles": len(geometry.triangles), "vertices": len(geometry.positions),
            "instances": len(batch.instances.placements) if batch.instances else 1,
            "materials": [surface.name for surface in surfaces],
            "sources": list(dict.fromkeys(source.owner for source in batch.sources)), "apart": apart}


def _source_draws(scene: Scene, order: Array) -> tuple[Array, Array]:
    """Returns the placement and triangle count of each source draw. Blender's exporters write one per material."""
    shapes, used = scene.shapes, scene.placements.shapes
    starts = run_starts(run_numbers(shapes.triangle_starts), shapes.geometry.materials.take(order))
    firsts = starts.searchsorted(shapes.triangle_starts)
    counts = np.diff(firsts)[used]
    return np.arange(len(used)).repeat(counts), np.diff(starts)[ranges(firsts[used], counts)]


def _before(scene: Scene, order: Array, draw_placements: Array) -> Figures:
    """Returns the figures of the source. `order` is the shapes' `slot_order`."""
    world, shapes, placements = scene.world, scene.shapes, scene.placements
    slots = shapes.geometry.materials.take(order)
    figures: Figures = {"objects": len(run_starts(draw_placements)) - 1, "draw_calls": len(draw_placements),
                        "triangles": int(scene.triangle_counts.sum()),
                        "vertices": int(np.diff(shapes.vertex_starts)[placements.shapes].sum()),
                        "gpu_bytes": _shape_bytes(scene, placements.shapes)}

    places = sample_windows(len(world.triangles))
    owners = world.owners[places]
    local = np.maximum(places - world.triangle_starts[owners] + shapes.triangle_starts[placements.shapes[owners]], 0)
    materials = placements.palette[placements.palette_starts[owners] + slots[local] * (places >= 0)]
    numbers = run_numbers(run_starts(owners.ravel(), slots[local].ravel())).reshape(places.shape)
    numbers[scene.blended[materials] | (places < 0)] = -1
    return figures | _vertex_figures(figures, shapes.geometry.triangles[order[local]], numbers)


def _after(level: Batched, draws: DrawCalls) -> Figures:
    world, geometries = level.scene.world, [batch.geometry for batch in level.batches]
    kept_vertices = int(np.diff(world.vertex_starts)[~level.scene.merging].sum())
    firsts = run_starts(draws.objects)[:-1]
    times = draws.times[firsts].tolist()
    figures: Figures = {"objects": int(np.where(draws.per_copy, draws.times, 1)[firsts].sum()),
                        "draw_calls": draws.total,
                        "triangles": int(np.diff(draws.starts) @ draws.times),
                        "vertices": kept_vertices + sum(map(mul, times, (len(each.positions) for each in geometries))),
                        "gpu_bytes": _result_bytes(level)}

    triangles = np.concatenate([*(each.triangles for each in geometries), rows(world.triangles, level.plan.kept)])
    places = sample_windows(len(triangles))
    blended = level.scene.blended[world.materials[draws.sequence[places]]]
    return figures | _vertex_figures(figures, triangles[places], np.where(blended, -1, draws.numbers(places)))


def _with_every_instance(scene: Scene, draws: DrawCalls) -> tuple[Draws, Array]:
    """Returns the shown draws and their boxes, with an extra draw per further instance, since those are sorted too."""
    shown, starts = draws.only(np.flatnonzero(draws.shown)), scene.world.triangle_starts
    further = distinct(np.empty(0, int), *(each.placements[1:] for number, each in draws.instances.items()
                                           if draws.shown[number]))
    counts = np.diff(starts)[further]
    further, counts = further[counts > 0], counts[counts > 0]
    return (Draws(np.concatenate([shown.sequence, ranges(starts[further], counts)]),
                  np.append(shown.starts, len(shown.sequence) + counts.cumsum())),
            np.concatenate([draws.boxes[draws.shown], scene.boxes[further]]))


def _seen_source_draws(scene: Scene, seen: ViewSamples, order: Array) -> tuple[Draws, Array]:
    """Returns the source draws of the placements that cover any sampled pixel, and their boxes."""
    world, shapes = scene.world, scene.shapes
    owners = distinct(world.owners.take(seen.fragments.triangles))
    counts = np.diff(world.triangle_starts)[owners]
    triangles = ranges(world.triangle_starts[owners], counts)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    shifts = starts_of(counts)[:-1] - shapes.triangle_starts[scene.placements.shapes[owners]]
    sequence = np.empty_like(triangles)
    sequence[ranks.take(world.source_ranks.take(triangles)) + shifts.repeat(counts)] = triangles
    slots = shapes.geometry.materials.take(world.source_ranks.take(sequence))
    draws = Draws(sequence, run_starts(world.owners.take(sequence), slots))
    return draws, draw_bounds(world.positions, world.triangles, draws)


def _vertex_figures(figures: Figures, windows: Array, draw_numbers: Array) -> Figures:
    """Returns ACMR and overfetch, which is how many times over the vertex buffers are read."""
    costs = vertex_costs(windows, draw_numbers)
    if costs is None:
        return {"acmr": None, "overfetch": None}
    shaded, fetched = costs
    overfetch = max(fetched * figures["triangles"] / figures["vertices"], 1.0)
    return {"acmr": round(shaded, 3), "overfetch": round(overfetch, 3)}


def _overdraw(scene: Scene, shaded: Array | None) -> Figures:
    """Returns the mean overdraw. It is None if some copies have no triangles in the world, and so no fragments."""
    is_real = scene.triangle_counts.sum() == len(scene.world.triangles)
    mean = overdraw(shaded) if shaded is not None and is_real else None
    return {"overdraw": mean and round(mean, 3)}


def _shaded(scene: Scene, seen: ViewSamples, draws: Draws, boxes: Array) -> Array:
    """Returns a (6, n, n) cube map of how often each pixel around the first eye is shaded."""
    fragments, places = draws.drawn(seen.from_first_eye(), len(scene.world.triangles))
    ranks = draw_ranks(centre_distances(boxes, seen.eyes[0]))
    times = ranks.take(draws.numbers(places)) * len(draws.sequence) + places
    counts = np.bincount(fragments.pixels[passing(fragments.pixels, fragments.depths, times)],
                         minlength=seen.pixels_per_eye)
    return counts.reshape(-1, seen.size, seen.size)
