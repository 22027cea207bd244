"""The lamps that limit merging are those that render, with their reach."""

import pytest
from builders import analyze, cube, instance, light, prefab


@pytest.mark.parametrize(("reach", "hidden", "batches"), [(3, False, 4), (1, False, 1), (3, True, 1)])
def test_instanced_lamps_split_the_batch_that_they_reach(reach, hidden, batches):
    torch = prefab("Torch")
    lamp = light(into=torch).data
    lamp.use_custom_distance, lamp.cutoff_distance = True, reach
    for x in range(20):
        cube(at=(10 * x, 0, 0))
        instance("Torch", torch, (10 * x, 0, 0)).hide_render = hidden
    assert len(analyze(engine="godot").merged) == batches
