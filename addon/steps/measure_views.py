"""Measure views: what the mean and the worst view cost, before and after, and what the worst ones draw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, distinct, first_equal, rows, scattered
from ..core.visibility.frusta import LENS, Lens, upright_axes, weighted_sample
from ..core.visibility.shadow_costs import ShadowCosts
from ..core.visibility.view_costs import Cullables, Drawn, Views
from ..model.cullables import Contents
from ..model.report import Figures, ObjectCost, ViewEntry, ViewsEntry
from ..model.scene import Scene
from ..model.stages import Batched, ViewCosts

HEADINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
ALL_AROUND = upright_axes(HEADINGS)
# From the costliest places: twice the headings, and also down and up.
CLOSER = np.concatenate([upright_axes(np.linspace(0, 2 * np.pi, 32, endpoint=False)),
                         *(upright_axes(HEADINGS[::2], np.radians(pitch)) for pitch in (-40, -80, 40))], axis=1)
REGION_PLACES, CAMERA_PLACES, LEVEL_PLACES = 64, 256, 8
PLACES_PER_CLOSER, CLOSER_PLACES, EYES_IN_CELL = 10, 8, 12
MOST_SOURCE_TESTS = 1 << 22  # pairs of a place and a draw; beyond that, the source is seen from only some places
SHADOW_PLACES = 32
OBJECTS_NAMED = 5
DRAWS, TRIANGLES = 0, 1


class _Sweep(NamedTuple):
    figures: Figures
    costs: Array  # (places, 2) of the worst view from each
    worst: list[Views]  # the view with the most draws, and the one with the most triangles


class MeasuredViews(NamedTuple):
    before: Figures
    after: Figures
    entry: ViewsEntry
    costs: ViewCosts


def measure_views(level: Batched, source: Cullables, result: Cullables, contents: Contents,
                  shadows: tuple[ShadowCosts, ShadowCosts] | None, cache: Cache) -> MeasuredViews:
    basis, places = _places(level, source)
    after = _sweep(level, result, places, shadows[1] if shadows else None, cache)
    step = len(source.draws) * len(places[0].eyes) // MOST_SOURCE_TESTS + 1
    some = [views.only(np.s_[::step]) for views in places] if step > 1 else places
    if step > 1 and (sets := level.survey.visibility):  # each cell is as likely as its share of the floor
        turns = (np.arange(len(some[0].eyes)) + 0.5) / len(some[0].eyes)
        some = [replace(places[0], eyes=rows(sets.eyes, sets.shares.cumsum().searchsorted(turns)))]
    before = _sweep(level, source, some, shadows[0] if shadows else None, cache)
    drawn = [_drawn(result, contents, view) for view in after.worst]
    placements, (cullables, _, triangles) = drawn[TRIANGLES]
    entries = [_entry(level.scene, after.worst[by], *drawn[by], by) for by in (DRAWS, TRIANGLES)]
    entry: ViewsEntry = {"basis": basis, "places": len(after.costs), "worst_draw_calls": entries[DRAWS],
                         "worst_triangles": entries[TRIANGLES]}
    return MeasuredViews(before.figures, after.figures, entry, ViewCosts(
        after.costs, after.worst[TRIANGLES].eyes[0], placements, triangles, rows(result.boxes, cullables)))


def with_doors_shut(level: Batched, result: Cullables, cache: Cache) -> Figures:
    """Returns what the mean and the worst view of a walk cost while all doors stand. Budgets do not count on that."""
    assert result.pvs and level.survey.visibility
    sets = level.survey.visibility.with_doors_shut()
    shut = replace(result, pvs=result.pvs._replace(sets=sets))
    return _sweep(level, shut, _places(level, result)[1], None, cache).figures


def _places(level: Batched, source: Cullables) -> tuple[str, list[Views]]:
    """Returns the report's name for where the views come from, and the views to measure."""
    scene = level.scene
    if sets := level.survey.visibility:
        return "walk", [Views(sets.eyes, ALL_AROUND, LENS)]
    if scene.region and scene.region.is_cameras:
        cameras = {matrix.tobytes(): (matrix, angle) for matrix, angle in scene.region.sample_views(CAMERA_PLACES, 0)}
        return "region", [Views(matrix[None, :3, 3], (matrix[:3, :3] * (1, 1, -1)).T[:, None],
                                Lens(angle / 2, angle / 2)) for matrix, angle in cameras.values()]
    if scene.region:
        return "region", [Views(scene.region.eyes(REGION_PLACES), ALL_AROUND, LENS)]
    if scene.viewpoint is not None:
        return "viewpoint", [_around(scene.viewpoint, scene.camera_axes, source)]
    places = weighted_sample(scene.boxes, scene.triangle_counts)[:LEVEL_PLACES].mean(axis=1)
    return "level", [Views(places, ALL_AROUND, LENS)]


def _around(eye: Array, camera_axes: Array | None, source: Cullables) -> Views:
    """Returns views all around an eye. They are level, unless its camera is tilted and sees more of the source so."""
    rings = [Views(eye[None], ALL_AROUND, LENS)]
    if camera_axes is not None and abs(camera_axes[2, 2]) > np.sin(LENS.half_height / 2):
        cos, sin, (x, y, z) = np.cos(HEADINGS), np.sin(HEADINGS), camera_axes.T[..., None]
        rings.append(Views(eye[None], np.stack([cos * x - sin * y, sin * x + cos * y, z + 0 * cos], axis=-1), LENS))
        return max(rings, key=lambda views: int(source.costs(views)[..., TRIANGLES].sum()))
    return rings[0]


def _sweep(level: Batched, cullables: Cullables, places: list[Views], shadows: ShadowCosts | None,
           cache: Cache) -> _Sweep:
    def costs_of(views: Views) -> Array:  # only a walk has places enough to be worth keeping
        return (cache.function(Cullables.costs) if cullables.pvs else Cullables.costs)(cullables, views)

    measured = [(views, costs_of(views)) for views in places]
    every = np.concatenate([costs for _, costs in measured])
    most = every.max(axis=1)
    if every.shape[1] > 1:  # else they are cameras, which look nowhere else
        views = _closer(level, places[0], most)
        measured.append((views, costs_of(views)))
    (draws, by_draws), (triangles, by_triangles) = _worst(measured, DRAWS), _worst(measured, TRIANGLES)
    sets = level.survey.visibility
    shares = sets.shares if sets and places[0].eyes is sets.eyes else None
    means = np.average(every.mean(axis=1), axis=0, weights=shares)
    figures: Figures = {"draw_calls_in_view": round(means[DRAWS]), "triangles_in_view": round(means[TRIANGLES]),
                        "most_draw_calls_in_view": draws, "most_triangles_in_view": triangles}
    if shadows:
        worst = [(view, cullables.costs(view)) for view in (by_draws, by_triangles)]
        figures |= _shadow_figures(shadows, measured[:len(places)], [*measured[len(places):], *worst])
    return _Sweep(figures, most, [by_draws, by_triangles])


def _shadow_figures(shadows: ShadowCosts, usual: list[tuple[Views, Array]],
                    costly: list[tuple[Views, Array]]) -> Figures:
    """Returns what the shadow passes add to the mean view, and the worst views with them. The eyes are sampled."""
    added, totals = [], []
    for views, costs in (*usual, *costly):
        some = np.s_[::len(views.eyes) // SHADOW_PLACES + 1]
        added.append(shadows.costs(views.only(some)).reshape(-1, 2))
        totals.append(costs[some].reshape(-1, 2) + added[-1])
    means, most = np.concatenate(added[:len(usual)]).mean(axis=0), np.concatenate(totals).max(axis=0)
    return {"shadow_draw_calls": round(means[DRAWS]), "shadow_triangles": round(means[TRIANGLES]),
            "most_draw_calls_with_shadows": int(most[DRAWS]), "most_triangles_with_shadows": int(most[TRIANGLES])}


def _worst(measured: list[tuple[Views, Array]], by: int) -> tuple[int, Views]:
    """Returns the highest value of one cost, and its view. Ties go to the other cost, then to the earlier view."""
    ranks = [costs[..., by] << 32 | costs[..., 1 - by] for _, costs in measured]
    number = int(np.argmax([each.max() for each in ranks]))
    (views, costs), (eye, direction) = measured[number], divmod(int(ranks[number].argmax()), ranks[number].shape[1])
    return int(costs[eye, direction, by]), views.only(np.s_[eye:eye + 1], np.s_[direction:direction + 1])


def _closer(level: Batched, views: Views, costs: Array) -> Views:
    """Returns more views from the costliest places: in more directions, and on a walk from all over their cells."""
    count = min(len(costs) // PLACES_PER_CLOSER + 1, CLOSER_PLACES)
    eyes = rows(views.eyes, distinct(*costs.argsort(axis=0, kind="stable")[-count:]))
    if sets := level.survey.visibility:
        for cell in sets.cells_at(eyes):
            own = np.flatnonzero(sets.cells == cell)
            some = sets.space.only(own[np.linspace(0, len(own) - 1, min(len(own), EYES_IN_CELL)).astype(int)])
            heights = some.lows + (some.highs - some.lows) * (0.1 + 0.8 * scattered(len(some.lows)))
            eyes = np.concatenate([eyes, np.column_stack([some.centres, heights])])
    elif (own_axes := level.scene.camera_axes) is not None and not level.scene.region:
        return replace(views, eyes=eyes, axes=np.concatenate([CLOSER, own_axes[:, None]], axis=1))
    return replace(views, eyes=eyes, axes=CLOSER)


def _drawn(cullables: Cullables, contents: Contents, view: Views) -> tuple[Array, Drawn]:
    """Returns a row for each placement in each cullable that the view draws, with its share of the triangles."""
    drawn, places = cullables.drawn(view), np.full(len(cullables.draws), -1)
    places[drawn.items] = np.arange(len(drawn.items))
    kept = places.take(contents.cullables) >= 0
    drawn = drawn.only(places.take(contents.cullables[kept]))
    return contents.placements[kept], drawn._replace(triangles=drawn.triangles * contents.shares[kept])


def _entry(scene: Scene, view: Views, placements: Array, drawn: Drawn, by: int) -> ViewEntry:
    """Describes a view and its costliest objects for the report.

    Copies of a shape, and objects whose names differ only in a number, are listed once under the costliest's name.
    """
    _, draws, triangles = drawn
    counts, shapes = np.bincount(placements, triangles), scene.placements.shapes
    shown = np.flatnonzero(counts)
    shown = shown.take(np.argsort(-counts.take(shown).round(), kind="stable"))
    firsts = shown.take(distinct(first_equal(shapes.take(shown).astype(np.uint64))))
    names, numbers = [scene.sources[each].name for each in scene.placement_sources[firsts].tolist()], dict[str, int]()
    shape_kinds = np.zeros(len(scene.shapes.vertex_starts), np.int64)
    shape_kinds[shapes[firsts]] = [numbers.setdefault(name.rstrip("0123456789._- "), number)
                                   for number, name in enumerate(names)]
    kinds = shape_kinds.take(shapes.take(placements))
    totals, copies = np.bincount(kinds, triangles), np.bincount(shape_kinds.take(shapes.take(shown)))
    calls = np.bincount(distinct(kinds << 32 | draws) >> 32)
    objects: list[ObjectCost] = [
        {"name": names[kind], "others": int(copies[kind]) - 1, "draw_calls": int(calls[kind]),
         "triangles": round(totals[kind])}
        for kind in np.lexsort((-totals, -calls * (by == DRAWS)))[:OBJECTS_NAMED] if calls[kind]]
    return {"eye": (view.eyes[0].round(2) + 0.0).tolist(), "direction": (view.axes[2, 0].round(3) + 0.0).tolist(),
            "draw_calls": len(distinct(draws)), "triangles": round(triangles.sum()),
            "objects": objects}
