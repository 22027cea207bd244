"""A level's colliders in a real Godot, with each of its physics engines."""

import json

import pytest
from engine_runs import EXTERNAL, blender, imported_by_godot, optimize

# By X: the name and the height of what is there at first.
BLOCKS = {0: ("Giant", 0.5), 2: ("Fence", 0.5), 4: ("Chest", 0.5), 6: None, 8: ("Door", 1), 10: None,
          12: ("Gate", 0.5), 14: None, 16: ("UCX_Rock", 0.75), 18: ("Crate", 0.5), 20: ("Stone0", 0.25),
          418: ("Stone199", 1.245)}


@pytest.fixture(scope="module")
def project(tool, tmp_path_factory):
    folder, inputs = tmp_path_factory.mktemp("colliders"), tmp_path_factory.mktemp("inputs")
    blender(EXTERNAL / "collision_level.py", inputs)
    optimize(inputs / "row.blend", "-o", folder, "--engine", "godot", "--format", "glb,fbx", "--collision", "mesh",
             "--merge-property", "surface")
    (folder / "project.godot").write_text("config_version=5\n")
    return folder, imported_by_godot(tool("godot"), folder, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module", params=[("glb", "GodotPhysics3D"), ("glb", "Jolt Physics"), ("fbx", "Jolt Physics")])
def found(request, project):
    (folder, godot), (extension, physics) = project, request.param
    (folder / "override.cfg").write_text(f'[physics]\n3d/physics_engine="{physics}"\n')
    printed = godot("--headless", "--fixed-fps", 60, "--quit-after", 600, "--script", EXTERNAL / "godot/collide.gd",
                    "--", f"row.{extension}", json.dumps(list(BLOCKS)))
    return json.loads(printed.partition("ANSWER ")[2].splitlines()[0])


def named(hits):
    return {x: hit and (hit[0], pytest.approx(hit[1], abs=0.002)) for x, hit in zip(BLOCKS, hits, strict=True)}


def test_a_ray_hits_each_object_and_learns_its_name_and_properties(found):
    assert named(found["before"]) == BLOCKS
    assert (found["before"][0][2], found["before"][2][2]) == ({"surface": "stone"}, {"loot": 5})


def test_a_character_stands_on_each_and_unevenly_scaled_copies_share_a_shape(found):
    assert found["stands"] == pytest.approx([block[1] if block else -2 for block in BLOCKS.values()], abs=0.02)
    assert found["shapes"] < 10


def test_colliders_follow_what_moves_and_go_with_what_is_freed(found):
    assert named(found["after"]) == BLOCKS | {4: None, 8: None, 10: BLOCKS[8], 12: None, 14: BLOCKS[12]}
