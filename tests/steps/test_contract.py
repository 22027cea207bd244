"""What holds for every step: it leaves the level that it is given alone, and returns one whose fields agree."""

import pickle
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from levels import PlainMaterials, level_of, matrix, mesh_data, optimized, source

from drawless.core.visibility.region import Region
from drawless.core.visibility.view_volumes import box_volume
from drawless.model.materials import Alpha, MaterialData, Shading
from drawless.model.progress import completed
from drawless.settings import read_settings
from drawless.steps.check_budgets import check_budgets
from drawless.steps.combine_materials import combine_materials
from drawless.steps.cull import cull
from drawless.steps.divide import divide
from drawless.steps.lay_out_lightmaps import lay_out_lightmaps
from drawless.steps.look import look_around
from drawless.steps.measure import measure
from drawless.steps.merge import merge
from drawless.steps.sort import sort

OPTIONS = {"materials": "atlas", "bake_lightmaps": True, "lightmap_size": 128, "cell_size": 20, "max_vertices": 40,
           "cull_gap": 1, "max_triangles": 1, "divide": "always"}
STEPS = {
    "lay_out_lightmaps": lay_out_lightmaps,
    "combine_materials": lambda level, settings: combine_materials(level, PlainMaterials(), settings),
    "cull": lambda level, settings: completed(cull(level, None, settings)),
    "merge": merge,
    "divide": lambda level, settings: divide(level, look_around(level, settings), settings),
    "sort": lambda level, settings: sort(level, look_around(level, settings), settings),
    "measure": lambda level, settings: measure(level, look_around(level, settings), settings),
    "check_budgets": check_budgets,
}


def yard(**options):
    oak, copy, granite = map(MaterialData, ("Oak", "Oak.001", "Granite"))
    glass, ball = MaterialData("Glass", Shading(Alpha.BLENDED)), mesh_data(slots=2, smooth=True)
    return level_of(*((source(f"Ball {n}", ball, [(oak, copy)[n % 2], granite]), matrix((n * 4, 3, 0), n))
                      for n in range(6)),
                    (source("Door", ball, [copy, granite], merges=False), matrix((0, -5, 0))),
                    (source("Pane", materials=[glass]), matrix((4, -5, 0))), **options)


def contents(value):
    """Everything that a value holds, copied."""
    if is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return [(contents(key), contents(each)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return list(map(contents, value))
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else pickle.dumps(value)


def assert_consistent(level):
    world = level.world
    assert (world.vertex_starts[-1], world.triangle_starts[-1]) == (len(world.positions), len(world.triangles))
    assert {len(values) for values in world.streams.values()} == {len(world.positions)}
    assert (np.searchsorted(world.vertex_starts, world.triangles, "right") - 1 == world.owners[:, None]).all()
    assert world.materials.max() < len(level.surfaces)
    assert sorted(level.kept_order) == np.flatnonzero(~level.merging[world.owners]).tolist()
    if level.plan:
        assert sorted(np.concatenate([*level.plan, level.kept_order, level.culled])) == list(range(len(world.owners)))


def test_no_step_changes_the_level_that_it_is_given():
    settings, level = read_settings(OPTIONS), yard(**OPTIONS)
    region = Region([box_volume(matrix((0, -1, 2), scale=(0.5, 0.5, 0.5)))], level.world, ~level.blended)
    level = replace(level, viewpoint=np.array([0.0, 0, 1]), region=region)
    given = []
    for name, step in STEPS.items():
        given.append((name, level, contents(level)))
        level = step(level, settings)
        assert_consistent(level)
        assert name == "divide" or contents(level) != given[-1][2], f"{name} had nothing to do"
        assert [each for each, earlier, before in given if contents(earlier) != before] == [], f"changed by {name}"


def test_an_atlas_splits_shared_vertices_within_their_placement():
    before = yard()
    level = combine_materials(before, PlainMaterials(), read_settings({"materials": "atlas"}))
    assert len(level.world.positions) > len(before.world.positions)
    assert_consistent(level)
    assert np.array_equal(level.world.placement_bounds, before.world.placement_bounds)
    assert np.array_equal(level.world.positions[level.world.triangles], before.world.positions[before.world.triangles])


@pytest.mark.parametrize(("budget", "problems"), [
    (96, []), (95, ["Over budget: 96 triangles, and max-triangles is 95."])])
def test_budgets(budget, problems):
    assert check_budgets(optimized(yard()), read_settings({"max_triangles": budget})).report["problems"] == problems
