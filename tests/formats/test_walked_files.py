"""What a walk, or a wide camera region, leaves in the files."""

import numpy as np
import pytest
from halls import STARTS, halls, hill

from drawless.core.visibility.visible_sets import OUTSIDE
from drawless.errors import UsageError
from drawless.formats.visibility_reading import read_visibility
from drawless.settings import read_settings

WEST, EAST, ABOVE = (-9, 0, 1.6), (9, 0, 1.6), (-9, 0, 9)


class SetsFile:
    def __init__(self, folder):
        self.stored = read_visibility(next(folder.rglob("*.visibility.bin")).read_bytes())

    def cell_at(self, eye):
        span, = self.stored.lookup.spans_at(np.array([eye]))
        return None if span == OUTSIDE else self.stored.lookup.cells[span]

    def mounds(self, eye):
        targets = next(each for each in self.stored.targets.values() if len(each) == 12)
        return np.unpackbits(self.stored.bits[self.cell_at(eye)], bitorder="little").astype(bool)[targets].tolist()


def triangles(output):
    return output.report["after"]["triangles"]


def test_each_hall_sees_its_own_instances(tmp_path):
    halls().optimized(tmp_path, engine="three", **STARTS)
    sets = SetsFile(tmp_path)
    assert sets.mounds(WEST) == [True] * 6 + [False] * 6
    assert sets.mounds(EAST) == [False] * 6 + [True] * 6
    assert sets.cell_at(ABOVE) is None


def test_both_versions_of_the_file_hold_the_same_lookup(tmp_path):
    """Godot gets the plain one. Its parts differ, and so do its sets."""
    sizes, inside = [], []
    eyes = np.random.default_rng(0).uniform((-16, -8, 0), (16, 8, 4), (2000, 3))
    for engine, version in (("godot", b'"version":1'), ("three", b'"version":2')):
        (folder := tmp_path / engine).mkdir()
        halls().optimized(folder, engine=engine, **STARTS)
        data = next(folder.rglob("*.visibility.bin")).read_bytes()
        assert version in data
        sizes.append(len(data))
        inside.append(read_visibility(data).lookup.spans_at(eyes) != OUTSIDE)
    assert sizes[1] < sizes[0] and 0.05 < inside[0].mean() < 0.95 and (inside[0] == inside[1]).mean() > 0.98


def test_voxels_look_through_whatever_the_walker_passes(tmp_path):
    output = halls().optimized(tmp_path, engine="three", walk_start=WEST, walk_radius=0.15, cull_gap=0.5)
    assert output.report["walk"]["gap"] == 2 * 0.15


def test_a_camera_region_adds_to_the_walk_and_removes_nothing(tmp_path):
    output = halls().optimized(tmp_path, engine="three", walk_start=WEST, cull_box=(8, -1, 1, 10, 1, 2))
    assert SetsFile(tmp_path).mounds(EAST) == [False] * 6 + [True] * 6
    assert triangles(output) == output.report["before"]["triangles"]


@pytest.mark.parametrize("engine", ["three", "none"])
def test_what_no_eye_sees_is_removed_on_request(tmp_path, engine):
    output = halls().optimized(tmp_path, engine=engine, walk_start=WEST, remove_unseen=True)
    mounds, floor = 6 * 2 * 16 * 16, 2 * 64 * 64
    assert mounds + floor // 2 < output.report["before"]["triangles"] - triangles(output) < mounds + floor * 0.66
    assert output.report["culling"]["regions"] == ["walk"]


def test_a_camera_region_does_not_close_a_hall_whose_backs_the_walker_sees_through(tmp_path):
    level = halls()
    level.json["materials"][0]["doubleSided"] = False
    alone, with_region = (triangles(level.optimized(tmp_path, walk_start=WEST, remove_unseen=True, **region))
                          for region in ({}, {"cull_box": (-16, -1, 1, -13, 1, 2)}))
    assert with_region >= alone


def test_removing_needs_a_walk():
    with pytest.raises(UsageError, match="needs a walk"):
        read_settings({"remove_unseen": True})


def test_a_wide_region_sees_into_no_closed_hall(tmp_path):
    output = halls().optimized(tmp_path, cull_box=(-40, -20, 6, 40, 20, 8))
    assert output.report["culling"]["removed"] > 12 * 2 * 16 * 16 // 5  # what is within 0.3 m of the outside stays
    assert output.report["culling"]["gap"] < 0.2
    assert triangles(output) > 2 * 64 * 64 // 4  # the floor between the halls


def test_walls_on_another_layer_hide_only_that_layer(tmp_path):
    level = halls()
    for node in level.json["nodes"]:
        if node["name"].startswith(("Hall", "Floor")):
            node["extras"] = {"layer": 3}
    level.optimized(tmp_path, engine="three", **STARTS)
    assert SetsFile(tmp_path).mounds(WEST) == [True] * 12


def test_a_walk_whose_surroundings_are_too_large_is_refused(tmp_path):
    level = halls()
    level.node("Field", level.mesh(hill(level, 1, None, 0)), translation=[0, -1, 0], scale=[10_000, 1, 10_000])
    with pytest.raises(AssertionError, match="too large for a narrowest gap"):
        level.optimized(tmp_path, walk_start=WEST, cull_box=(900, 900, 0, 901, 901, 1), cull_gap=0.025)
