"""No batch gets more lamps than engines give a mesh."""

from dataclasses import replace

import numpy as np
import pytest
from levels import level_of, matrix, mesh_data, optimized, source

from drawless.core.batching.lamps import Lamp, LampLimit


def row(*lamps, more=(), **options):
    """The names in each batch, for 20 cubes that stand 10 m apart."""
    placed = [(source(str(x), mesh_data(slots=1)), matrix((10 * x, 0, 0))) for x in range(20)]
    level = optimized(replace(level_of(*placed, *more), lamps=lamps), **options)
    assert level.report["after"]["triangles"] == level.report["before"]["triangles"]
    return [[each.name for each in batch.sources] for batch in level.batches]


def lamps(reach=3.0, cone=None, count=20, turn=0.0):
    return [Lamp(matrix((10 * x, 0, 3), turn, axis=(1, 0, 0)), reach, cone) for x in range(count)]


@pytest.mark.parametrize("lit", [lamps(), lamps(4.0, 0.5), lamps(None)], ids=["points", "spots", "endless"])
def test_each_object_keeps_its_lamp(lit):
    batches = row(*lit, engine="godot")
    assert 3 <= len(batches) <= 4 and max(map(len, batches)) <= 8


@pytest.mark.parametrize("lit", [lamps(count=8) + lamps(4.0, 0.5, 8), lamps(1.0), lamps(4.0, 0.5, turn=np.pi)],
                         ids=["eight of each kind", "out of reach", "turned away"])
def test_nothing_is_split_without_need(lit):
    assert len(row(*lit, engine="godot")) == 1


def test_three_has_no_limit():
    assert len(row(*lamps(), engine="three")) == 1


def test_a_floor_under_all_the_lamps_does_not_put_them_out_for_the_rest():
    batches = row(*lamps(), more=[(source("Floor"), matrix((95, 0, 0), scale=(200, 5, 1)))], engine="unity")
    assert ["Floor"] in batches and len(batches) <= 5 and max(map(len, batches)) <= 8


def test_godots_instances_come_in_chunks_that_share_a_mesh():
    cube = source("Cube")
    level = replace(level_of(*((cube, matrix((10 * x, 0, 0))) for x in range(20))), lamps=tuple(lamps()))
    batches = optimized(level, engine="godot", instancing="always").batches
    sizes = [len(batch.instances.placements) for batch in batches]
    assert sum(sizes) == 20 and max(sizes) <= 8 and len({batch.content for batch in batches}) == 1


def test_an_object_that_too_many_reach_keeps_those_that_light_it():
    lit = [Lamp(matrix((x, 0, 1)), 6.0) for x in np.linspace(-1, 21, 45)]
    boxes = np.array([[(x, -0.5, -0.5), (x + 1, 0.5, 0.5)] for x in np.arange(0.113, 20, 0.3)])

    def chosen(some):
        middle = (some[:, 0].min(axis=0) + some[:, 1].max(axis=0)) / 2
        return set(np.argsort([np.linalg.norm(lamp.matrix[:3, 3] - middle) for lamp in lit])[:8])

    groups = LampLimit(lit, 8).groups(boxes)
    assert len(groups) < len(boxes)
    assert all(chosen(boxes[[member]]) == chosen(boxes[group]) for group in groups for member in group)
