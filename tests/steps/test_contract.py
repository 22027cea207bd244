"""What holds for every step: it leaves what it is given alone, and returns a stage whose fields agree."""

import inspect
import pickle
import re
import subprocess
import sys
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from levels import PlainMaterials, level_of, matrix, mesh_data, optimized, source

from drawless import pipeline
from drawless.core.batching.lamps import Lamp
from drawless.core.batching.planning import NO_GROUP
from drawless.core.texture.png import encode_png
from drawless.model.images import PNG, ImageUse, LevelImage, LevelImages
from drawless.model.materials import Alpha, ImageData, MaterialData, Shading
from drawless.model.progress import completed
from drawless.model.scene import Scene
from drawless.model.stages import NO_PART, Batched, Culled, Planned, Sorted, Stage, Surveyed
from drawless.settings import read_settings
from drawless.steps.check_budgets import check_budgets
from drawless.steps.combine_materials import combine_materials

EVERYTHING = {"materials": "atlas", "bake_lightmaps": True, "lightmap_size": 128, "lightmap_samples": 2, "lods": True,
              "cell_size": 50, "max_vertices": 200, "divide": "always", "instancing": "always", "texture_size": 4,
              "walk_start": (0, 0, 1), "remove_unseen": True}
STEPS = {name: step for name, step in vars(pipeline).items()
         if inspect.isfunction(step) and step.__module__.startswith("drawless.steps.")}
RUG = ([(x, y, 0) for y in range(9) for x in range(9)],
       [(at, at + 1, at + 10, at + 9) for y in range(8) for at in range(9 * y, 9 * y + 8)])
IMAGE = LevelImage(0, "", memoryview(encode_png(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))), PNG, (8, 8),
                   (ImageUse("Oak", "colour", False),))


class EvenLight:
    """The baker of a reader whose world is lit alike everywhere."""

    def prepare(self, *_): ...

    def fingerprint(self): ...

    def add_moving(self, *_): ...

    def close(self): ...

    def light(self, lightmap, size, samples, seed):
        return np.ones((*size[::-1], 4), np.float32)

    def burial(self, lightmap, size, near, light_samples):
        return np.zeros(size[::-1], np.float32)

    def normals(self, lightmap, size):
        return np.zeros((*size[::-1], 3), np.float32)

    def rays(self, positions, triangles):
        return SimpleNamespace(cast=lambda *_: None, is_clear=lambda *_: True)

    def light_at(self, points, facings, mirrors, samples):
        return np.ones((len(points), 3), np.float32)

    def add_image(self, name, light, probes):
        return ImageData(name, probes=probes)


def yard(**options):
    """A closed room with balls, a door, a rug and a pane. One more ball lies outside."""
    oak, copy, granite = map(MaterialData, ("Oak", "Oak.001", "Granite"))
    glass, ball = MaterialData("Glass", Shading(Alpha.BLENDED)), mesh_data(slots=2, smooth=True)
    return level_of(*((source(f"Ball {n}", ball, [(oak, copy)[n % 2], granite]), matrix((x, 3, 0), n))
                      for n, x in enumerate((-4, -2, 0, 2, 4, 30))),
                    (source("Door", ball, [copy, granite], merges=False), matrix((0, -3, 0))),
                    (source("Pane", materials=[glass]), matrix((4, -3, 0))),
                    (source("Rug", mesh_data(RUG), [oak]), matrix((-4, -4, -0.9), scale=(0.2, 0.2, 0.2))),
                    (source("Room", materials=[granite]), matrix((0, 0, 1), scale=(12, 10, 4))), **options)


def contents(value):
    """Everything that a value holds, copied."""
    if is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return [(contents(key), contents(each)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return list(map(contents, value))
    if isinstance(value, np.ndarray | memoryview):
        return value.shape, value.tobytes()
    return None if callable(value) else pickle.dumps(value)


def assert_consistent(level):
    scene = level if isinstance(level, Scene) else level.scene
    world = scene.world
    assert (world.vertex_starts[-1], world.triangle_starts[-1]) == (len(world.positions), len(world.triangles))
    assert {len(values) for values in world.streams.values()} == {len(world.positions)}
    assert (np.searchsorted(world.vertex_starts, world.triangles, "right") - 1 == world.owners[:, None]).all()
    assert world.materials.max() < len(scene.surfaces)
    assert np.array_equal(scene.boxes, np.stack(world.placement_bounds, axis=1))
    assert np.array_equal(scene.grouping.groups != NO_GROUP, scene.merging[world.owners])
    if isinstance(level, Culled | Surveyed):
        for each in level.instances:  # they are whole, and of one key
            (group,) = set(level.grouping.groups[np.isin(world.owners, each.placements)])
            assert group != NO_GROUP
    if isinstance(level, Surveyed):
        assert np.array_equal(level.survey.parts.numbers != NO_PART, level.grouping.groups != NO_GROUP)
        assert len(level.survey.visibility.part_targets) == len(level.survey.parts.boxes)
    if isinstance(level, Planned | Sorted | Batched):
        assert_each_triangle_has_one_place(level)
    if isinstance(level, Batched):
        for batch, plan in zip(level.batches, level.plan.batches, strict=True):
            assert np.array_equal(batch.geometry.materials, world.materials[plan.triangles])
            assert len(batch.targets.parts) == len(batch.instances.placements if batch.instances else plan.triangles)
            covered = np.concatenate([chain.triangles for chain in batch.lods] or [range(len(plan.triangles))])
            assert sorted(covered) == list(range(len(plan.triangles)))
        assert set(level.kept_lods) <= {each for each in scene.sources if not each.merges}


def assert_each_triangle_has_one_place(level):
    """It is in a batch, is kept, is culled, or belongs to a further instance of a batch."""
    world, plan = level.scene.world, level.plan
    further = [placement for batch in plan.batches if batch.instances for placement in batch.instances.placements[1:]]
    places = [*(batch.triangles for batch in plan.batches), plan.kept, level.survey.culled,
              np.flatnonzero(np.isin(world.owners, further))]
    assert sorted(np.concatenate(places)) == list(range(len(world.owners)))
    assert sorted(plan.kept) == np.flatnonzero(~level.scene.merging[world.owners]).tolist()


@pytest.mark.parametrize("engine", ["three", "godot", "unity"])
def test_no_step_changes_what_it_is_given_and_every_stage_is_consistent(monkeypatch, engine):
    given, ran = [], set()

    def watched(name, step):
        def checked(result):
            assert [each for each, earlier, before in given if contents(earlier) != before] == [], f"changed by {name}"
            if isinstance(result, Scene | Stage):
                assert_consistent(result)
            ran.add(name)
            return result

        def finishing(work):
            return checked((yield from work))

        def call(*arguments):
            given.append((name, arguments, contents(arguments)))
            return finishing(result) if inspect.isgenerator(result := step(*arguments)) else checked(result)

        return call

    for name, step in STEPS.items():
        monkeypatch.setattr(pipeline, name, watched(name, step))
    options = EVERYTHING | {"engine": engine}
    scene = replace(yard(**options), lamps=tuple(Lamp(matrix((x, 3, 1)), 1.0) for x in range(-5, 5)))
    level = completed(pipeline.optimizing(scene, PlainMaterials(), EvenLight(), read_settings(options),
                                          lambda _: LevelImages([IMAGE])))
    assert ran == set(STEPS) and len(ran) >= 16
    assert len(level.survey.culled) and level.chains and any(batch.instances for batch in level.batches)
    assert level.scene.lightmaps[0].image and level.report["materials"]["atlases"] and level.images[0].size == (4, 4)


def test_mypy_refuses_steps_in_a_wrong_order(root, tmp_path):
    (script := tmp_path / "orders.py").write_text("""
from addon.model.stages import Batched, Planned, Surveyed
from addon.settings import Settings
from addon.steps.check_budgets import check_budgets
from addon.steps.divide import divide
from addon.steps.sort import sort

def orders(surveyed: Surveyed, planned: Planned, batched: Batched, settings: Settings) -> None:
    divide(sort(planned, None, settings), None, settings)  # wrong: it is sorted
    sort(divide(planned, None, settings), None, settings)
    sort(batched, None, settings)  # wrong: its LODs are made
    sort(surveyed, None, settings)  # wrong: nothing is merged
    check_budgets(batched, settings)  # wrong: nothing is measured
""")
    found = subprocess.run([sys.executable, "-m", "mypy", "--cache-dir", tmp_path, script], cwd=root, text=True,
                           capture_output=True).stdout
    assert [int(line) for line in re.findall(r"orders.py:(\d+): error", found)] == [
        number for number, line in enumerate(script.read_text().splitlines(), 1) if "# wrong" in line]


def test_an_atlas_splits_shared_vertices_within_their_placement():
    before = yard()
    level = combine_materials(before, PlainMaterials(), read_settings({"materials": "atlas"}))
    assert len(level.world.positions) > len(before.world.positions)
    assert_consistent(level)
    assert np.array_equal(level.world.positions[level.world.triangles], before.world.positions[before.world.triangles])


@pytest.mark.parametrize(("budget", "problems"), [
    (236, []), (235, ["Over budget: 236 triangles, and max-triangles is 235."])])
def test_budgets(budget, problems):
    assert check_budgets(optimized(yard()), read_settings({"max_triangles": budget})).report["problems"] == problems
