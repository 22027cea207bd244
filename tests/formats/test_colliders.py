"""The collision file holds the still triangles, whatever happens to those that are drawn."""

import json

import numpy as np
from gltf_levels import Gltf
from levels import level_of, matrix, mesh_data, optimized, source

from drawless.core.mesh.geometry import y_up
from drawless.core.mesh.transforms import composed
from drawless.formats.colliders import write_colliders
from drawless.outputs import Outputs
from drawless.settings import read_settings


def faces(corners):
    """Each one's centre and area vector, in a fixed order."""
    a, b, c = corners.transpose(1, 0, 2)
    rows = np.hstack([(a + b + c) / 3, np.cross(b - a, c - a)])
    return rows[np.argsort(rows @ np.sqrt([2, 3, 5, 7, 11, 13]))]


def test_every_placement_is_there_and_faces_outwards(tmp_path):
    cube, sheared = source("Cube"), matrix((0, 9, 0), 1)
    sheared[0, 1] += 0.5
    level = level_of((cube, matrix()), (source("Twin", mesh_data()), matrix((5, 1, 2), 0.7, (3, 3, 3), (1, 2, 3))),
                     (cube, matrix((9, 0, 0), 2, (1, -1, 1))), (cube, matrix((0, 0, 9), 1, (1, 2, 3))), (cube, sheared),
                     (source("Door", merges=False, blocks_light=False), matrix((50, 0, 0))))
    with Outputs(tmp_path / "level") as outputs:
        write_colliders(optimized(level).scene, read_settings({"collision": "mesh"}), outputs)
    shapes, found = json.loads((tmp_path / "level.collision.json").read_text())["shapes"], []
    for shape in shapes:
        corners, places = np.reshape(shape["points"], (-1, 3))[shape["triangles"]], np.reshape(shape["places"], (-1, 8))
        assert (places[:, 7] > 0).all()
        found += [corners @ each[:3, :3].T + each[:3, 3]
                  for each in composed(places[:, :3], places[:, 3:7], places[:, [7] * 3])]
    assert [len(shape["places"]) // 8 for shape in shapes] == [2, 1, 1, 1]
    expected = y_up(level.world.positions)[level.world.triangles[:60]]
    assert np.allclose(faces(np.reshape(found, (-1, 3, 3))), faces(expected), atol=1e-4)


def test_only_names_for_a_static_collider_merge_and_a_later_run_takes_the_colliders_back(tmp_path):
    level = Gltf()
    for x, name in enumerate(("Wall-col", "Wall$col", "Rock-convcol", "Crate-rigid", "Fence$colonly")):
        level.node(name, level.mesh(), 2 * x)

    def run(**options):
        kept = level.optimized(tmp_path, engine="godot", **options).kept
        shapes = json.loads((tmp_path / "out/level.collision.json").read_text())["shapes"]
        return len(kept), sum(len(shape["places"]) // 8 for shape in shapes)

    assert run(collision="mesh", verify=True) == (3, 2)
    assert len(level.optimized(tmp_path, engine="godot").kept) == 5
    assert not (tmp_path / "out/level.collision.json").exists()  # Godot's import script would find it
