"""The collision file holds the sources' triangles, whatever happens to those that are drawn."""

import numpy as np
import pytest
from colliders import placed, solid, table_of
from gltf_files import INDICES, POINTS
from gltf_levels import Gltf

from drawless.core.mesh.transforms import composed

TURN = [0.1, 0.5, 0.7, 0.5]


def faces(corners):
    """Each one's centre and area vector, in a fixed order."""
    a, b, c = np.reshape(corners, (-1, 3, 3)).transpose(1, 0, 2)
    rows = np.hstack([(a + b + c) / 3, np.cross(b - a, c - a)])
    return rows[np.argsort(rows @ np.sqrt([2, 3, 5, 7, 11, 13]))]


def exported(level, folder, **options):
    output = level.optimized(folder, **{"collision": "mesh"} | options)
    return output, table_of(output.path)


def quad_at(*transforms):
    matrix = np.eye(4)
    for each in transforms:
        matrix = matrix @ composed(*(np.array([values], float) for values in each))[0]
    corners = (POINTS @ matrix[:3, :3].T + matrix[:3, 3])[INDICES.reshape(-1, 3)]
    return corners[:, ::-1] if np.linalg.det(matrix) < 0 else corners


@pytest.mark.parametrize("copies", [1, 400])
def test_every_placement_is_there_and_faces_outwards(tmp_path, copies):
    level, expected, random = Gltf(), [], np.random.default_rng(0)
    mesh, skew = level.mesh(), ([0, 0, 0], [0, 0, 0, 1], [1, 2, 3])
    parent = level.node("Skew", scale=skew[2])
    scales = [(1, 1, 1), (3, 3, 3), (1, -1, 1), (900, 900, 900), *random.uniform(0.5, 2, (3 * copies, 3)).tolist()]
    for x, scale in enumerate(scales):
        is_sheared = x in (5, 6)
        level.node("Tile", mesh, x, parent if is_sheared else None, rotation=TURN, scale=scale)
        expected.append(quad_at(*[skew] * is_sheared, ([x, 0, 0], TURN, scale)))
    _, table = exported(level, tmp_path)
    found = [corners for _, corners in placed(table)]
    assert np.allclose(faces(found), faces(expected), atol=2e-3, rtol=1e-4)
    assert len(table["shapes"]) == (6 if copies == 1 else 5)
    assert all(0.25 <= scale <= 4 for shape in table["shapes"] for scale in shape["places"][7::8])


def test_drawless_collide_and_the_start_decide_what_is_solid(tmp_path):
    level, off = Gltf(), {"drawless_collide": False}
    leaves, bark = level.material("Leaves", extras=off), level.material("Bark")
    level.node("Tree", level.mesh(level.primitive(leaves), level.primitive(bark)))
    level.node("Trigger", level.mesh(), 2, extras={"drawless_collide": "off"})
    level.node("PlayerStart", level.mesh(), 4)
    group = level.node("Decoration", extras=off)
    level.node("Flower", level.mesh(), 6, group)
    level.node("Pot", level.mesh(), 8, group, extras={"drawless_collide": True})
    level.node("Typo", level.mesh(), 10, extras={"drawless_collide": "nope"})
    output, table = exported(level, tmp_path)
    assert solid(table) == {"Tree": 2, "Pot": 2, "Typo": 2}
    assert [each for each in output.report["warnings"] if "drawless_collide of Typo is 'nope'" in each]


def test_a_stand_in_replaces_the_mesh_that_it_is_named_after_and_touches(tmp_path):
    level = Gltf()
    for name, x in (("Statue", 0), ("Statue-colonly", 0), ("Rock", 9), ("UCX_Rock_01", 9), ("Wall", 20),
                    ("Wall-colonly", 30), ("Hill_LOD0", 40), ("Hill_LOD1", 40), ("Floor-navmesh", 50)):
        level.node(name, level.mesh(), x)
    _, table = exported(level, tmp_path, engine="three")
    assert solid(table).keys() == {"Statue-colonly", "UCX_Rock_01", "Wall", "Wall-colonly", "Hill_LOD0"}
    assert [len(shape["sources"]) for shape in table["shapes"] if shape.get("convex")] == [1]
    assert solid(exported(level, tmp_path, engine="godot")[1]).keys() == {"UCX_Rock_01", "Wall", "Hill_LOD0"}
    assert solid(exported(level, tmp_path, engine="three", collision="none")[1]).keys() == {
        "Statue-colonly", "Wall-colonly"}


def test_a_kept_object_is_marked_for_its_collider_to_follow(tmp_path):
    level = Gltf()
    level.node("Floor", level.mesh())
    level.node("Chest", level.mesh(), 2, extras={"loot": 5, "layer": 3})
    level.node("Door", level.mesh(), 1, hinge := level.node("Hinge", x=4))
    level.clip({"node": hinge, "path": "translation"}, [0, 1], [[4, 0, 0], [4, 2, 0]])
    output, table = exported(level, tmp_path, verify=True)
    chest, door = (output.named("nodes", name)["extras"]["drawless_collider"] for name in ("Chest", "Door"))
    assert table["sources"][chest] == {"name": "Chest", "properties": '{"loot":5}', "follows": True}
    assert [shape["sources"] for shape in table["moving_shapes"]] == [[door]]
    assert table["moving_shapes"][0]["places"][:3] == [5, 0, 0]
    assert solid(table).keys() == {"Floor", "Chest"}


def test_only_names_for_a_static_collider_merge_and_a_later_run_takes_the_colliders_back(tmp_path):
    level = Gltf()
    for x, name in enumerate(("Wall-col", "Wall$col", "Rock-convcol", "Crate-rigid", "Fence$colonly")):
        level.node(name, level.mesh(), 2 * x)

    def run(**options):
        kept = level.optimized(tmp_path, engine="godot", **options).kept
        shapes = table_of(tmp_path / "out/level.glb")["shapes"]
        return len(kept), sum(len(shape["places"]) // 8 for shape in shapes)

    assert run(collision="mesh", verify=True) == (3, 2)
    assert len(level.optimized(tmp_path, engine="godot").kept) == 5
    assert not (tmp_path / "out/level.collision.json").exists()  # Godot's import script would find it
