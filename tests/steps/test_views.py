"""What the mean and the worst view cost, and the budgets on them. tests/external holds the figures against engines."""

import gzip
from dataclasses import replace

import numpy as np
import pytest
from detailed import primitive_of, ring
from gltf_levels import Gltf
from halls import STARTS, halls
from levels import level_of, matrix, optimized, source

from drawless.batch.job import run_job
from drawless.core.batching.lamps import Lamp
from drawless.core.visibility import view_costs
from drawless.core.visibility.eye_space import EyeSpace
from drawless.core.visibility.frusta import Lens, upright_axes
from drawless.core.visibility.view_costs import Cullables, Views
from drawless.model.advice import came_true
from drawless.model.jobs import Job
from drawless.pages.cost_map import storeys_of
from drawless.pages.summary import costs, figure_rows, headline, summary
from drawless.settings import read_settings
from drawless.steps.check_budgets import check_budgets


def measured(*placed, viewpoint=(0, 0, 0), **options):
    return optimized(replace(level_of(*placed), viewpoint=viewpoint and np.array(viewpoint, float)), **options)


def crates(count, at, name="Crate", merges=False):
    return [(source(f"{name}.{number:03}", merges=merges), matrix(np.add(at, (0, 0, number / 10))))
            for number in range(count)]


def test_points_are_counted_if_a_projection_puts_them_on_the_screen(monkeypatch):
    monkeypatch.setattr(view_costs, "TESTS_AT_ONCE", 900)
    chance = np.random.default_rng(0)
    points, triangles = chance.normal(1e6, 10, (300, 3)), chance.integers(1, 99, 300)
    draws = np.sort(chance.integers(0, 200, 300))
    views = Views(chance.normal(1e6, 5, (4, 3)), upright_axes(chance.uniform(0, 7, 7), -0.3), Lens(0.8, 0.5))
    right, up, ahead = np.einsum("adi,epi->aedp", views.axes, points - views.eyes[:, None])
    inside = (np.abs(right) <= np.tan(0.8) * ahead) & (np.abs(up) <= np.tan(0.5) * ahead)
    found = Cullables(np.stack([points, points], axis=1), np.zeros(300), draws, triangles).costs(views)
    assert found[..., 1].tolist() == (inside @ triangles).tolist()
    assert found[..., 0].tolist() == [[len(set(draws[view])) for view in eye] for eye in inside]


def test_a_miss_names_the_place_the_direction_and_the_objects():
    level = measured(*crates(5, (0, 30, 0)), *crates(2, (0, 31, 0), "Barrel"), *crates(3, (0, -30, 0), "Pot"))
    assert check_budgets(level, read_settings({"max_view_draws": 7, "max_view_triangles": 84})).report["problems"] == []
    draws, triangles = check_budgets(
        level, read_settings({"max_view_draws": 6, "max_view_triangles": 83})).report["problems"]
    assert draws == ("Over budget: 7 draw calls in view, and max-view-draws is 6. That is from (0, 0, 0), looking "
                     "along (0.71, 0.71, 0). Most costly there: Crate.000 and 4 like it (5), "
                     "Barrel.000 and 1 like it (2).")
    assert "84 triangles in view" in triangles and "Crate.000 and 4 like it (60)" in triangles


def test_the_worst_view_may_look_down():
    report = measured(*crates(5, (0, 0, -50))).report
    assert (report["after"]["draw_calls_in_view"], report["after"]["most_draw_calls_in_view"]) == (0, 5)
    assert report["views"]["worst_draw_calls"]["direction"][2] < -0.9


@pytest.mark.parametrize("is_on_child", [False, True])
def test_a_camera_that_looks_straight_down_counts_what_it_sees(tmp_path, is_on_child):
    level = Gltf()
    for x in range(6):
        level.node("Hut", level.mesh(level.primitive()), x)
    level.json["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    down = {"camera": 0, "rotation": [-0.5**0.5, 0, 0, 0.5**0.5]}
    level.json["scenes"][0]["nodes"].append(number := len(level.json["nodes"]))
    level.json["nodes"] += [{"name": "Eye", "translation": [0, 50, 0], **({"children": [number + 1]} if is_on_child
                                                                         else down)}, *[down] * is_on_child]
    report = level.optimized(tmp_path, camera="Eye").report
    assert [report[side]["draw_calls_in_view"] for side in ("before", "after")] == [6, 1]


def test_merging_that_raises_the_triangles_in_view_is_marked():
    report = measured(*crates(5, (0, 30, 0), merges=True), *crates(5, (0, -30, 0), merges=True)).report
    assert {each.label: each.is_worse for each in costs(report)} == {
        "GPU buffers": False, "Draws in view": False, "Tris in view": True}
    assert headline(report).endswith("→ 120 (worse)") and "120  worse" in summary(report | {"kept": []})
    assert report["views"]["worst_triangles"]["objects"] == [
        {"name": "Crate.000", "others": 9, "draw_calls": 1, "triangles": 120}]


def test_a_level_with_no_viewpoint_is_seen_from_within():
    report = measured(*crates(4, (0, 0, 0)), viewpoint=None).report
    assert (report["views"]["basis"], report["after"]["most_triangles_in_view"]) == ("level", 48)


@pytest.mark.parametrize(("engine", "share"), [("three", 0.6), ("godot", 0.6), ("none", 1)])
def test_a_walk_counts_what_the_engines_script_leaves(tmp_path, engine, share):
    out = halls().optimized(tmp_path, engine=engine, **STARTS)
    after = out.report["after"]
    assert out.report["views"]["basis"] == "walk"
    assert share - 0.3 < after["most_triangles_in_view"] / after["triangles"] <= share
    assert "Triangles, with the eye near" in out.path.with_suffix(".report.html").read_text("utf-8")


@pytest.mark.parametrize("engine", ["three", "godot"])
def test_lods_are_advised_for_far_detail_and_then_counted_and_listed(tmp_path, engine):
    level, options = Gltf(), {"engine": engine, "viewpoint": (0, 0, 90), "compress": "none"}
    level.node("Ring", level.mesh(primitive_of(level, ring(140))), translation=[200, 90, 0])
    (advice,) = (each for each in level.optimized(tmp_path, **options).report["advice"] if "lods" in each["settings"])
    out = level.optimized(tmp_path, **options, **advice["settings"])
    assert came_true(advice, out.report["after"][advice["figure"]])
    chain = out.report["lods"][0]
    assert f">{chain['errors'][1]:.3g} m<" in out.path.with_suffix(".report.html").read_text("utf-8")


def test_storeys_are_cut_between_floors_and_a_hill_or_a_table_is_none():
    columns = np.mgrid[:20, :20].reshape(2, -1).T

    def storeys(*layers):
        lows = np.concatenate(layers)
        space = EyeSpace(0.25, np.vstack([columns[:len(each)] for each in layers]), lows, lows + 1)
        return np.bincount(storeys_of(space)).tolist()

    assert storeys(columns[:, 0] * 2.0) == [400]
    assert storeys(np.zeros(400), np.ones(400), np.full(5, 2.5)) == [805]
    assert storeys(np.zeros(400), np.full(5, 2.0), np.full(400, 4.0), np.full(100, 9.0)) == [405, 400, 100]


def test_the_download_budget_counts_every_file_exactly_and_a_miss_writes_no_model(tmp_path):
    level = Gltf()
    points = np.random.default_rng(1).integers(0, 99, (60_000, 3)).astype(np.float32)
    level.node("Rubble", level.mesh({"attributes": {"POSITION": level.add_accessor(points, bounded=True)}}))
    options = {"engine": "godot", "collision": "mesh"}
    out = level.optimized(tmp_path, max_download=99, **options)
    size = sum(len(gzip.compress(out.path.with_suffix(suffix).read_bytes(), 6))
               for suffix in (".glb", ".collision.json"))
    assert (out.report["after"]["gzip_bytes"], out.report["after"]["gzip_is_estimate"]) == (size, False)
    folder, options["max_download"] = tmp_path / "tight", size / 1.001e6
    result = run_job(Job(tmp_path / "level.glb", folder / "level", folder, (options,)))
    assert result.status == "failed" and f"{size:,} bytes" in result.error and "level.collision.json (" in result.error
    assert sorted(path.name for path in folder.iterdir()) == ["level.report.html", "level.report.json"]


def lit(*placed, engine="three", **lights):
    scene = replace(level_of(*placed), viewpoint=np.zeros(3), **lights)
    return optimized(scene, engine=engine)


def test_a_sun_adds_a_pass_of_what_is_near_and_the_budgets_count_it():
    placed = [*crates(5, (0, 30, 0)), *crates(3, (0, -30, 0)), *crates(2, (300, 0, 0))]
    assert "shadow_triangles" not in lit(*placed).report["after"]
    level = lit(*placed, suns=(np.array([0, 0, -1.0]),))
    for figures in (level.report["before"], level.report["after"]):
        assert (figures["shadow_draw_calls"], figures["shadow_triangles"]) == (8, 96)
        assert figures["most_draw_calls_with_shadows"] == figures["most_draw_calls_in_view"] + 8
    peak = level.report["after"]["most_triangles_with_shadows"]
    assert check_budgets(level, read_settings({"max_view_triangles": peak})).report["problems"] == []
    (problem,) = check_budgets(level, read_settings({"max_view_triangles": peak - 1})).report["problems"]
    assert f"{peak} triangles in view with their shadow passes" in problem
    assert ("Shadow tris", "96", "96") in figure_rows(level.report)


def test_godots_cascades_follow_the_view():
    after = lit(*crates(1, (0, 5, 0)), engine="godot", suns=(np.array([0, 0, -1.0]),)).report["after"]
    assert after["most_draw_calls_with_shadows"] == 1 + 4 and after["shadow_draw_calls"] < 4


def test_the_nearest_lamp_with_a_shadow_counts_within_its_range_and_cone():
    placed = [*crates(2, (0, 4, 0)), *crates(1, (0, 0, -4)), *crates(4, (0, 50, 0))]
    dull, far = Lamp(matrix((0, 0, 0)), None, casts_shadow=False), Lamp(matrix((0, 45, 0)), None)
    near = [Lamp(matrix((0, 0, 0.1)), 10.0, cone) for cone in (None, 0.5)]
    counts = [lit(*placed, lamps=(dull, far, lamp)).report["after"]["shadow_draw_calls"] for lamp in near]
    assert counts == [3, 1] and "shadow_triangles" not in lit(*placed, lamps=(dull,)).report["after"]
