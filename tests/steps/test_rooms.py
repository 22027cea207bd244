"""With a walk, batches follow the rooms and are sorted for where they are seen from."""


import numpy as np
import pytest
from levels import culled, level_of, matrix, mesh_data, optimized, sorted_plan, source
from solids import CUBE

from drawless.core.visibility.eye_space import EyeSpace
from drawless.core.visibility.visible_sets import VisibleSets, Zones
from drawless.model.materials import MaterialData
from drawless.model.progress import completed
from drawless.model.stages import Survey
from drawless.settings import read_settings
from drawless.steps.cut_parts import cut_parts
from drawless.steps.make_batches import make_batches

ROOMS, PROPS = 4, 12
EYES = np.array([(0.5, 0.5, 1), (23.5, 0.5, 1)] * 2)


def pile(cubes):
    return (np.tile(CUBE[0], (cubes, 1)) * np.linspace(1, 2.5, cubes).repeat(8)[:, None],
            np.vstack([np.add(CUBE[1], 8 * each) for each in range(cubes)]))


def planned(cubes=30, materials=(None,), **options):
    """Props stand in one row. Every fourth is of one room, so only the visible sets can tell the rooms apart."""
    settings = read_settings({"walk_start": (0, 0, 1), "format": ["glb"], **options})
    prop = source("Prop", mesh_data(pile(cubes), len(materials)), materials)
    level = culled(level_of(*((prop, matrix((x / 2, 0, 0))) for x in range(ROOMS * PROPS))), settings)
    parts, cells = cut_parts(level, settings), np.arange(ROOMS)
    targets = np.empty(len(parts.boxes), int)
    targets[parts.numbers] = 1 + level.scene.world.owners % ROOMS
    space = EyeSpace(1.0, EYES[:, :2].astype(int), EYES[:, 2], EYES[:, 2])
    sets = VisibleSets(space, cells, EYES, np.uint8(1 | 2 << cells)[:, None], targets,
                       Zones(np.zeros(3), 1.0, np.zeros(3, int), ROOMS + 1))
    return completed(make_batches(sorted_plan(level, Survey(parts=parts, visibility=sets), settings), settings))


def props(level):
    """Those of each batch, in the order in which they are drawn."""
    return [batch.instances.placements if batch.instances
            else np.array(list(dict.fromkeys(level.scene.world.owners[batch.triangles])))
            for batch in level.plan.batches]


@pytest.mark.parametrize("options", [{}, {"engine": "unity"}, {"engine": "godot"},
                                     {"engine": "godot", "instancing": "never"}], ids=str)
def test_no_batch_spans_two_rooms(options):
    batches = props(planned(**options))
    assert sorted(np.concatenate(batches)) == list(range(ROOMS * PROPS))
    assert all(len(set(batch % ROOMS)) == 1 for batch in batches) and len(batches) <= 4 * ROOMS


def test_godots_rooms_share_one_mesh():
    batches = planned(materials=[MaterialData(name) for name in "ABCDE"], cubes=203, engine="godot").batches
    assert len(batches) >= ROOMS and len({batch.content for batch in batches}) == 1


def test_levels_of_detail_make_godots_batches_compact_with_no_walk():
    prop = source("Prop", mesh_data(pile(30)))
    level = level_of(*((prop, matrix((20 * x, 20 * y, 0))) for x in range(8) for y in range(8)))
    whole, compact = (optimized(level, engine="godot", lods=lods) for lods in (False, True))
    assert len(whole.batches) == 1 and 4 <= len(compact.batches) <= 16
    assert max(np.ptp(batch.instances.matrices[:, :2, 3], axis=0).prod() for batch in compact.batches) < 140**2 / 3


def test_each_batch_starts_where_it_is_seen_from():
    for batch in props(planned()):
        assert (np.diff(np.abs(batch / 2 - EYES[batch[0] % ROOMS, 0] + 1e-3)) > 0).all()


@pytest.mark.parametrize("options", [{"cubes": 1}, {"divide": "never"}, {"max_draw_calls": 1},
                                     {"engine": "three", "instancing": "never"}], ids=str)
def test_rooms_take_no_draw_calls_that_do_not_pay_or_are_not_wanted(options):
    assert len(planned(**options).batches) == 1
