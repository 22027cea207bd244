"""What is scattered counts wherever it is kept in the file."""

import bpy
import pytest
from builders import add, analyze, collection, cube, export, instance, mesh, prefab, scatter
from solids import QUAD


@pytest.fixture(params=["shown", "excluded", "in no scene"])
def assets(request):
    made = prefab("Assets") if request.param == "in no scene" else collection("Assets")
    if request.param == "excluded":
        bpy.context.view_layer.layer_collection.children["Assets"].exclude = True
    return made


def land(source, **properties):
    return scatter(add("Land", mesh(QUAD), (9, 0, 0), scale=(9, 9, 9), **properties), source)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("name", ["Rock-col", "Rock_LOD0"])
def test_a_name_for_an_engine_keeps_the_scatter(assets, name, whole):
    rock = cube(name, into=assets)
    land(assets if whole else rock)
    assert name in analyze().kept["Land"]


@pytest.mark.parametrize("whole", [False, True])
def test_an_excluding_collection_keeps_the_scatter(assets, whole):
    assets["drawless_keep"] = True
    coin = cube("Coin", into=collection("Coins", assets))
    land(assets if whole else coin)
    assert "drawless_keep" in analyze().kept["Land"]


def test_a_keep_pattern_finds_what_is_scattered(assets):
    land(cube("Coin", into=assets))
    result = analyze(keep=["Coin"])
    assert "Land" in result.kept and not result.report["warnings"]


@pytest.mark.parametrize("keep", [False, True])
def test_a_scattered_collection_gives_its_render_key(tmp_path, assets, keep):
    assets["layer"] = 4
    cube("Grass", into=assets)
    land(assets, layer=2, drawless_keep=keep)
    assert {part.properties["layer"] for part in export(tmp_path).read("glb").meshes} == {4}


@pytest.mark.parametrize("how", ["nodes", "vertices"])
def test_a_scattered_collection_instance_brings_its_key_and_colliders(tmp_path, how):
    tree = prefab("Tree", layer=3)
    cube("Trunk", into=tree)
    cube("Trunk-colonly", into=tree).hide_render = True
    if how == "nodes":
        land(instance("Oak", tree, into=prefab("Assets")))
    else:
        ground = instance("Oak", tree, parent=add("Land", mesh(QUAD), scale=(9, 9, 9))).parent
        ground.instance_type = "VERTS"
    nodes = export(tmp_path).read("glb").nodes
    assert sorted((node.name, node.properties["layer"]) for node in nodes if node.name.startswith("Trunk")) == [
        *[("Trunk", 3)] * 4, *[("Trunk-colonly", 3)] * 4]


@pytest.mark.parametrize("extension", ["fbx", "glb"])
@pytest.mark.parametrize("hidden_by", ["itself", "its collection"])
def test_colliders_and_markers_are_scattered_too(tmp_path, extension, hidden_by):
    tree = prefab("Tree")
    cube("Trunk", into=tree)
    add("Nest", None, (0, 0, 3), into=tree, bird="owl")
    unseen = collection("Unseen", tree)
    for item in (cube("Trunk-colonly", into=unseen), cube("Sketch", into=unseen)):
        holder = item if hidden_by == "itself" else unseen
        holder.hide_render = holder.hide_viewport = True
    land(tree)
    nodes = export(tmp_path, extension).read(extension).nodes
    assert sorted(node.name for node in nodes) == ["Land", *["Nest"] * 4, *["Trunk"] * 4, *["Trunk-colonly"] * 4]
    nests = [node for node in nodes if node.name == "Nest"]
    assert {(round(nest.matrix[2, 3]), nest.properties["bird"]) for nest in nests} == {(27, "owl")}
    assert holder.hide_viewport
