"""What a walk, or a wide camera region, leaves in the files. The visible sets are read as docs/walking.md describes."""

import json
import struct

import numpy as np
import pytest
from halls import STARTS, halls

from drawless.errors import UsageError
from drawless.settings import read_settings

WEST, EAST, ABOVE = (-9, 0, 1.6), (9, 0, 1.6), (-9, 0, 9)


class SetsFile:
    def __init__(self, folder):
        data = next(folder.rglob("*.visibility.bin")).read_bytes()
        end = 4 + struct.unpack("<I", data[:4])[0]
        self.header, self.coded = json.loads(data[4:end]), data[end:]

    def cell_at(self, eye):
        header = self.header
        x, y = np.floor(np.divide(eye[:2], header["side"])).astype(int) - header["corner"]
        row = np.repeat(header["rows"][y][1::2], header["rows"][y][::2])
        spans = np.reshape(header["stacks"][row[x]], (-1, 3))
        return next((cell for low, high, cell in spans if low <= eye[2] / header["riser"] <= high), None)

    def seen(self, eye):
        cell, sizes, row = self.cell_at(eye), self.header["set_sizes"], []
        coded = iter(self.coded[sum(sizes[:cell]):][:sizes[cell]])
        for byte in coded:
            row += [byte] if byte else [0] * next(coded)
        assert len(row) == self.header["set_bytes"]
        return np.unpackbits(np.uint8(row), bitorder="little").astype(bool)

    def mounds(self, eye):
        targets = max((each.get("instances", ()) for each in self.header["batches"].values()), key=len)
        return self.seen(eye)[targets].tolist()


def triangles(output):
    return output.report["after"]["triangles"]


def test_each_hall_sees_its_own_instances(tmp_path):
    halls().optimized(tmp_path, engine="three", **STARTS)
    sets = SetsFile(tmp_path)
    assert sets.mounds(WEST) == [True] * 6 + [False] * 6
    assert sets.mounds(EAST) == [False] * 6 + [True] * 6
    assert sets.cell_at(ABOVE) is None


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
    assert output.report["culling"]["removed"] > 12 * 2 * 16 * 16 // 5  # the mounds' skirts lie too near the outside
    assert output.report["culling"]["gap"] < 0.2
    assert triangles(output) > 2 * 64 * 64 // 4  # the floor between the halls


def test_walls_on_another_layer_hide_only_that_layer(tmp_path):
    level = halls()
    for node in level.json["nodes"]:
        if node["name"].startswith(("Hall", "Floor")):
            node["extras"] = {"layer": 3}
    level.optimized(tmp_path, engine="three", **STARTS)
    assert SetsFile(tmp_path).mounds(WEST) == [True] * 12
