"""What collides in a Blender scene. tests/formats/test_colliders.py has the rules that both readers share."""

import builders as make
import numpy as np
import pytest
from colliders import placed, solid, table_of


def exported(folder, *formats, **options):
    make.export(folder, *formats or ["glb"], **{"collision": "mesh", "engine": "unity"} | options)
    return table_of(folder / "level.glb")


@pytest.mark.parametrize("extension", ["glb", "fbx", "obj"])
def test_the_property_holds_on_objects_collections_and_materials(tmp_path, extension):
    leaves, bark = make.material("Leaves"), make.material("Bark")  # equal but for the property, so they combine
    leaves["drawless_collide"] = False
    make.add("Tree", make.mesh(materials=[leaves, bark]))
    make.cube("Trigger", (2, 0, 0), drawless_collide=False)
    outer = make.collection("Decoration", drawless_collide=False)
    make.cube("Flower", (4, 0, 0), into=make.collection("Flowers", outer))
    make.cube("Pot", (6, 0, 0), into=make.collection("Pots", outer, drawless_collide=True))
    make.cube("Chest", (8, 0, 0), loot=5)
    bush = make.prefab("Bush")
    make.cube("Twig", into=bush)
    make.instance("Soft", bush, (10, 0, 0), drawless_collide=False)
    make.instance("Hard", bush, (12, 0, 0))
    table = exported(tmp_path, extension)
    assert solid(table) == {"Tree": 6, "Pot": 12, "Chest": 12, "Twig": 12}
    assert {"name": "Twig", "instancer": "Hard"} in table["sources"]


def test_hidden_stand_ins_collide_in_place_of_their_meshes_in_each_instance(tmp_path):
    prefab = make.prefab("Monument")
    make.add("Statue", make.mesh(make.grid(8, 8)), into=prefab)
    make.cube("Statue-colonly", into=prefab).hide_render = True
    for x in (0, 10):
        make.instance(f"At {x}", prefab, (x, 0, 0))
    make.cube("Fence-colonly", (0, 5, 0)).hide_render = True
    table = exported(tmp_path)
    assert solid(table) == {"Statue-colonly": 24, "Fence-colonly": 12}
    assert np.allclose(sorted(corners.mean(axis=(0, 1))[0] for _, corners in placed(table)), [0, 0, 10])


def test_a_hidden_stand_in_on_a_door_leaves_a_node_to_follow(tmp_path):
    door = make.cube("Door", (3, 0, 0))
    make.animate(door)
    make.cube("Door-colonly", parent=door).hide_render = True
    table = exported(tmp_path, "glb", "fbx", verify=True)
    assert solid(table) == {} and solid(table, "moving_shapes") == {"Door-colonly": 12}
    for extension in ("glb", "fbx"):
        assert b"drawless_collider" in (tmp_path / f"level.{extension}").read_bytes()
