"""Parts are compact, never divide what must stay whole, and are runs in their draws."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from levels import culled, level_of, matrix, mesh_data, sorted_plan, source
from solids import CUBE

from drawless.core.arrays import run_starts
from drawless.model.draw_calls import draw_calls
from drawless.model.materials import Alpha, MaterialData, Shading
from drawless.model.stages import NO_PART, Parts, Survey
from drawless.settings import read_settings
from drawless.steps.cut_parts import cut_parts

WALK = {"walk_start": (0, 0, 1)}
THREE = {"engine": "three", "format": ["glb"]}


def ground(side=60):
    """Squares of one metre."""
    row = side + 1
    return ([(x, y, 0) for y in range(row) for x in range(row)],
            [(at, at + 1, at + row + 1, at + row) for y in range(side) for at in range(y * row, y * row + side)])


def united(*shapes):
    starts = np.cumsum([0, *(len(points) for points, _ in shapes)])
    return (np.vstack([points for points, _ in shapes]),
            [np.add(face, start) for start, (_, faces) in zip(starts, shapes) for face in faces])


def cut(*placed, **options):
    """A level whose parts are cut."""
    settings = read_settings(WALK | options)
    level = culled(replace(level_of(*placed, **options), viewpoint=np.array([50.0, 40, 2])), settings)
    parts = cut_parts(level, settings)
    return SimpleNamespace(culled=level, world=level.scene.world, parts=parts.numbers, part_boxes=parts.boxes)


def parts_of(level, placement):
    return set(level.parts[level.world.owners == placement].tolist())


def planned(level, with_parts=True, **options):
    survey = Survey(parts=Parts(level.parts, level.part_boxes) if with_parts else None)
    return sorted_plan(level.culled, survey, read_settings(WALK | options))


def test_there_are_no_parts_without_a_walk():
    settings = read_settings({})
    assert cut_parts(culled(level_of((source("Cube"), matrix())), settings), settings) is None


def test_what_is_kept_is_in_no_part():
    assert parts_of(cut((source("Door", merges=False), matrix())), 0) == {NO_PART}


def test_a_terrain_is_cut_into_compact_parts():
    level = cut((source("Ground", mesh_data(ground())), matrix()))
    counts, sizes = np.bincount(level.parts), np.ptp(level.part_boxes, axis=1)
    assert counts.min() >= 100 and counts.max() <= 256
    assert sizes.max() <= 16 and (sizes[:, 0] * sizes[:, 1]).sum() < 1.1 * 60 * 60
    corners = level.world.positions[level.world.triangles]
    for part, box in enumerate(level.part_boxes):
        own = corners[level.parts == part].reshape(-1, 3)
        assert np.array_equal(box, [own.min(axis=0), own.max(axis=0)])


def test_the_pieces_of_one_mesh_stay_whole():
    places = np.random.default_rng(1).uniform(0, 40, (200, 3))
    level = cut((source("Rocks", mesh_data(united(*((CUBE[0] + at, CUBE[1]) for at in places)))), matrix()))
    by_cube = level.parts[np.argsort(level.world.source_ranks)].reshape(200, 12)
    assert (by_cube == by_cube[:, :1]).all() and 8 < len(level.part_boxes) < 30


def test_faces_that_lie_on_each_other_share_a_part():
    road = [(0, 7.2, 0), (60, 7.2, 0), (60, 7.8, 0), (0, 7.8, 0)], [(0, 1, 2, 3)]
    level = cut((source("Ground", mesh_data(united(ground(), road))), matrix()))
    y = level.world.positions[level.world.triangles, 1]
    assert len(set(level.parts[(y.min(axis=1) >= 7) & (y.max(axis=1) <= 8)])) == 1 < len(level.part_boxes)


def test_pebbles_share_parts_unless_they_are_instances():
    pebble = source("Pebble")
    placed = [(pebble, matrix((x, y, 0), scale=(0.1, 0.1, 0.1))) for x in range(20) for y in range(20)]
    merged = cut(*placed)
    assert 10 < len(merged.part_boxes) < 40 and np.ptp(merged.part_boxes, axis=1).max() < 6
    assert np.array_equal(cut(*placed, **THREE).parts, merged.world.owners)


@pytest.mark.parametrize(("count", "share"), [(20, False), (200, True)])
def test_where_a_script_hides_parts_only_common_props_share_them(count, share):
    crates = [(source(f"Crate {n}", mesh_data((np.divide(CUBE[0], 3 + n), CUBE[1]))), matrix((n % 20, n // 20, 0)))
              for n in range(count)]
    assert (len(cut(*crates, **THREE).part_boxes) < count) == share


def test_instances_and_blended_placements_are_one_part_however_large():
    field, water = mesh_data(ground(30)), MaterialData("Water", Shading(Alpha.BLENDED))
    level = cut(*((source(f"Field {n}", field), matrix((40 * n, 0, 0))) for n in range(2)),
                (source("Lake", mesh_data(ground(31)), [water]), matrix((0, 40, 0))), **THREE)
    assert [parts_of(level, placement) for placement in range(3)] == [{0}, {1}, {2}]


def test_a_level_in_one_mesh_is_cut_although_it_has_glass():
    materials = [MaterialData("Stone"), MaterialData("Glass", Shading(Alpha.BLENDED))]
    level = cut((source("Level", mesh_data(ground(), slots=2), materials), matrix()))
    is_glass = level.culled.scene.blended[level.world.materials]
    glass, stone = set(level.parts[is_glass]), set(level.parts[~is_glass])
    assert len(glass) == 1 and len(stone) > 10 and not glass & stone


@pytest.mark.parametrize("options", [{}, THREE])
def test_each_part_is_one_run_in_a_draw_and_near_ones_are_first(options):
    level = cut((source("Ground", mesh_data(ground(), slots=2), [MaterialData("A"), MaterialData("B")]), matrix()))
    result = planned(level, **options)
    draws = draw_calls(result.scene, result.plan)
    assert sorted(draws.sequence) == list(range(7200))
    assert not options or len(result.plan.batches) == 1
    for draw in np.split(draws.sequence, draws.starts[1:-1]):
        starts = run_starts(level.parts[draw])
        order = level.parts[draw[starts[:-1]]]
        assert len(set(order)) == len(order)
        assert all((np.diff(run) > 0).all() for run in np.split(draw, starts[1:-1]))
        distances = np.linalg.norm(level.part_boxes[order].mean(axis=1) - result.scene.viewpoint, axis=1)
        assert len(order) < 8 or distances[:3].mean() < distances[-3:].mean()


@pytest.mark.parametrize("order", ["none", "exact"])
def test_parts_do_not_disturb_an_order_that_was_asked_for(order):
    level, options = cut((source("Ground", mesh_data(ground(30))), matrix()), sort=order), {"sort": order}
    (cut_up,), (whole,) = (planned(level, with_parts, **options).plan.batches for with_parts in (True, False))
    assert np.array_equal(cut_up.triangles, whole.triangles)
