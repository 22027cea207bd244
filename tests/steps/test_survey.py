"""What a walk's visible sets hold, on a row of three rooms along x with a prop in each."""

from functools import cache

import numpy as np
import pytest
from levels import level_of, matrix, mesh_data, optimized, source

from drawless.core.visibility.visible_sets import OUTSIDE

SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
OPTIONS = {"engine": "three", "walk_start": [2, 2, 1], "instancing": "never"}
EYE = np.array([[2, 2, 1.6]])


def box(name, x, y, z, **fields):
    return source(name, mesh_data(([(a, b, c) for a in x for b in y for c in z], SIDES)), **fields)


def rooms(*others, **fields):
    """The doorways are in line. `fields` are those of the walls between the rooms."""
    walls = [box("Wall", (x, x + 0.2), y, z, **fields) for x in (8, 16)
             for y, z in (((-0.1, 1.5), (-0.1, 3.1)), ((2.5, 4.1), (-0.1, 3.1)), ((1.5, 2.5), (2.1, 3.1)))]
    props = [box(f"Prop{number}", (x, x + 3), (1.9, 2.1), (0, 0.4)) for number, x in enumerate((3, 11, 20))]
    return level_of(*((each, matrix()) for each in (*props, box("Hull", (24, 0), (0, 4), (0, 3)), *walls, *others)))


def doors():
    return [box("Door", (x + 0.05, x + 0.15), (1.45, 2.55), (-0.05, 2.15), merges=False) for x in (8, 16)]


@cache
def with_doors():
    return optimized(rooms(*doors()), **OPTIONS)


def props_in(level, bits):
    survey, firsts = level.survey, level.scene.world.triangle_starts[:3]
    return np.unpackbits(bits, bitorder="little")[survey.visibility.part_targets[survey.parts.numbers[firsts]]].tolist()


def test_each_door_that_opens_adds_what_lies_beyond_it():
    level = with_doors()
    sets = level.survey.visibility
    [cell], (first, second) = sets.cells_at(EYE), sets.doors.beyond
    assert props_in(level, sets.bits[cell]) == [1, 1, 1]
    assert props_in(level, sets.doors.shut[cell]) == [1, 0, 0]
    assert props_in(level, sets.doors.shut[cell] | first) == [1, 1, 0]
    assert props_in(level, second) == [0, 1, 1]
    assert sets.with_doors_shut().seen(cell)[sets.doors.first:][:2].tolist() == [True, False]


def test_the_report_counts_open_doors_and_also_shut_ones():
    report = with_doors().report
    assert report["walk"]["doors"] == 2
    assert report["walk"]["doors_shut"]["triangles_in_view"] < report["after"]["triangles_in_view"]


def test_an_eye_in_a_doorway_sees_both_sides():
    level = with_doors()
    sets = level.survey.visibility
    for cell in sets.cells_at(np.array([[8.01, 2, 1.6], [8.2, 2, 1.6]])):
        assert props_in(level, sets.doors.shut[cell])[:2] == [1, 1]


def test_kept_walls_hide():
    level = optimized(rooms(*doors(), merges=False), **OPTIONS)
    sets = level.survey.visibility
    assert props_in(level, sets.doors.shut[sets.cells_at(EYE)[0]]) == [1, 0, 0]


def test_an_eye_beside_a_kept_wall_and_above_a_kept_floor_sees_no_further_than_the_next_room():
    floor = box("Floor", (0, 24), (0, 4), (-0.1, 0.05), merges=False)
    level = optimized(rooms(*doors(), floor, merges=False), **OPTIONS)
    sets = level.survey.visibility
    for cell in sets.cells_at(np.array([(2, 2, 0.6), (8.1, 0.7, 1.6)])):
        assert props_in(level, sets.doors.shut[cell])[::2] == [1, 0]


def test_a_camera_behind_a_wall_is_outside():
    behind = np.array([(2, -0.2, 1.6), (-0.15, 2, 1.6), (2, 4.6, 1.6), (2, 2, 3.2), (2, 2, -0.2)])
    assert (with_doors().survey.visibility.cells_at(behind) == OUTSIDE).all()


@pytest.mark.parametrize(("fields", "cause"), [({}, "open"), ({"merges": False}, "kept")])
def test_a_walk_that_hides_nothing_says_why(fields, cause):
    posts = [box("Post", (x, x + 0.3), (2, 2.3), (0, 1), **fields) for x in range(3, 9)]
    floor = box("Floor", (0, 9), (0, 4), (-1, 0), **fields)
    level = optimized(level_of(*((each, matrix()) for each in (floor, *posts))), **OPTIONS)
    assert any("hides next to nothing" in warning and cause in warning for warning in level.report["warnings"])
    assert not any("hides next to nothing" in warning for warning in with_doors().report["warnings"])


def test_a_gallery_that_only_the_game_leads_to_has_sets_but_is_in_no_figure():
    hall = [box("Hull", (8, 0), (0, 4), (0, 9)), box("Gallery", (5, 8), (0, 4), (5, 5.2)),
            box("Outside", (20, 24), (0, 4), (0, 4))]
    sets = optimized(level_of(*((each, matrix()) for each in hall)), **OPTIONS).survey.visibility
    [cell] = sets.cells_at(np.array([(7, 2, 6.8)]))
    assert cell != OUTSIDE and sets.hiding[cell]
    assert sets.space.highs.max() < 4 and sets.eyes[:, 2].max() < 4


def test_a_second_survey_comes_from_the_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("DRAWLESS_CACHE_SIZE", "100")
    monkeypatch.setenv("DRAWLESS_CACHE", str(tmp_path))
    first = optimized(rooms(*doors()), **OPTIONS).survey.visibility
    monkeypatch.setattr("drawless.steps.walk.Heightfield", None)
    monkeypatch.setattr("drawless.steps.find_portals.portal_graphs", None)
    second = optimized(rooms(*doors()), **OPTIONS).survey.visibility
    assert np.array_equal(first.bits, second.bits) and np.array_equal(first.doors.shut, second.doors.shut)


def test_the_lookup_holds_every_eye_once_and_none_in_a_wall():
    sets = with_doors().survey.visibility
    assert (sets.cells_at(sets.space.middles) == sets.cells).all()
    spans = sets.lookup.space
    assert (sets.lookup.spans_at(spans.middles) == np.arange(len(spans.lows))).all()
    assert (sets.cells_at(np.array([(8.1, 0.7, 1.6), (16.1, 3.3, 1.6)])) == OUTSIDE).all()
