"""Which materials become one, as the exported files show it."""

import shutil

import bpy
import pytest
from builders import (
    ENGINE_FORMATS,
    FORMATS,
    add,
    analyze,
    animate,
    cube,
    export,
    feed,
    geometry_nodes,
    instance,
    material,
    mesh,
    prefab,
    principled,
    quad,
)
from material_board import board, made_of, node, noise
from solids import QUAD

from drawless.blender.materials import equality


def names(contents):
    return sorted(set(contents.all("materials")))


def wood(name, picture):
    made = made_of(name, Base_Color=picture)
    ramp = feed(principled(made).inputs["Roughness"], "ShaderNodeValToRGB")
    curve = feed(ramp.inputs[0], "ShaderNodeRGBCurve")
    feed(curve.inputs["Color"], "ShaderNodeRGB")
    return made


def test_copies_become_one_and_other_names_stay(tmp_path):
    picture = noise("wood", 1, folder=tmp_path)
    (tmp_path / "again").mkdir()
    elsewhere = bpy.data.images.load(shutil.copy(tmp_path / "wood.png", tmp_path / "again" / "other.png").as_posix())
    packed = bpy.data.images.load(str(tmp_path / "wood.png"))
    packed.pack()
    board(wood("Wood.002", packed), wood("Wood.001", elsewhere), wood("Wood", picture), wood("Oak", picture))
    result = export(tmp_path, *FORMATS)
    assert result.report["materials"]["equal"] == [{"name": "Wood", "replaces": ["Wood.001", "Wood.002"]}]
    assert (result.report["before"]["draw_calls"], result.report["after"]["draw_calls"]) == (4, 2)
    assert [path.name for path in (tmp_path / "level.textures").iterdir()] == ["wood.png"]
    assert analyze(materials="equal").report["batches"][0]["materials"] == ["Oak"]
    for extension in FORMATS:
        assert names(result.read(extension)) == ["Oak", "Wood"]


def test_names_and_layout_of_nodes_do_not_count():
    first = wood("Wood", noise("wood", 1))
    second = first.copy()
    texture = node(second, "TEX_IMAGE")
    texture.name, texture.location, second.diffuse_color = "Textur", (5, 5), (1, 0, 0, 1)
    second.node_tree.nodes.new("ShaderNodeTexNoise")
    second.node_tree.links.new(texture.outputs[0], feed(principled(second).inputs[0], "NodeReroute").inputs[0])
    board(first, second)
    assert analyze().report["after"]["draw_calls"] == 1


def other_space(of):
    node(of, "TEX_IMAGE").image = noise("wood", 1, space="Non-Color")


CHANGES = {
    "value": lambda of: setattr(principled(of).inputs["Coat Weight"], "default_value", 0.1),
    "pixels": lambda of: setattr(node(of, "TEX_IMAGE"), "image", noise("wood", 2)),
    "colour space": other_space,
    "filter": lambda of: setattr(node(of, "TEX_IMAGE"), "interpolation", "Closest"),
    "texture mapping": lambda of: setattr(node(of, "TEX_IMAGE").texture_mapping, "scale", (2, 2, 2)),
    "ramp": lambda of: setattr(node(of, "VALTORGB").color_ramp.elements[0], "position", 0.2),
    "curve": lambda of: node(of, "CURVE_RGB").mapping.curves[0].points.new(0.3, 0.6),
    "colour node": lambda of: setattr(node(of, "RGB").outputs[0], "default_value", (1, 0, 0, 1)),
    "muted": lambda of: setattr(node(of, "CURVE_RGB"), "mute", True),
    "culling": lambda of: setattr(of, "use_backface_culling", True),
    "pass": lambda of: setattr(of, "pass_index", 3),
    "property": lambda of: of.__setitem__("footsteps", "creaky"),
    "animation": lambda of: principled(of).inputs["Metallic"].keyframe_insert("default_value"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_difference_keeps_a_copy_apart(change):
    first = wood("Wood", noise("wood", 1))
    same, other = first.copy(), first.copy()
    CHANGES[change](other)
    board(first, same, other)
    assert sorted(analyze().report["batches"][0]["materials"]) == ["Wood", "Wood.002"]


def test_missing_images_are_equal_only_by_path():
    for name, path in (("Wood", "a"), ("Wood.001", "a"), ("Wood.002", "b")):
        lost = bpy.data.images.new("lost", 1, 1)
        lost.source, lost.filepath = "FILE", f"/nowhere/{path}.png"
        board(made_of(name, Base_Color=lost))
    assert sorted(analyze().report["batches"][0]["materials"]) == ["Wood", "Wood.002"]


def test_copies_that_read_layers_in_other_positions_stay_right(tmp_path):
    picture = noise("wood", 1)
    for name, layers in (("Wood", ("A", "B")), ("Wood.001", ("B", "A")), ("Wood.002", ("A", "B"))):
        made = made_of(name, Base_Color=picture)
        feed(node(made, "TEX_IMAGE").inputs[0], "ShaderNodeUVMap", uv_map="B")
        add(name, mesh(QUAD, [made], layers))
    found = export(tmp_path).read("glb").raw["materials"]
    assert sorted((each["name"], each["pbrMetallicRoughness"]["baseColorTexture"].get("texCoord", 0))
                  for each in found) == [("Wood", 0), ("Wood", 1)]


def test_kept_objects_are_exported_with_the_original_and_do_not_change(tmp_path):
    original = material("Wood")
    quad("Floor", material=original)
    door = add("Door", mesh(materials=[original.copy(), original.copy()]))
    animate(door)
    cube("Gate", material=original.copy(), drawless_keep=True).modifiers.new("Bevel", "BEVEL")
    hatch = cube("Hatch", material=material("Unused"), drawless_keep=True)
    hatch.material_slots[0].link = "OBJECT"
    hatch.material_slots[0].material = original.copy()

    def state():
        return [(item.data, item.data.name, [slot.material.name for slot in item.material_slots],
                 [face.material_index for face in item.data.polygons]) for item in bpy.data.objects]

    before = state()
    result = export(tmp_path, *FORMATS)
    assert state() == before
    assert result.report["after"]["draw_calls"] == 4
    assert sum(len(each["primitives"]) for each in result.read("glb").raw["meshes"]) == 4
    for extension in FORMATS:
        assert names(result.read(extension)) == ["Wood"]


def test_linked_and_instanced_kept_objects_follow_too(tmp_path):
    kit = prefab("Kit")
    animate(add("Door", mesh(materials=[material("Wood.001"), material("Wood.002")]), into=kit))
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {kit})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    instance("House", bpy.data.collections["Kit"])
    quad("Floor", material=material("Wood"))
    result = export(tmp_path, *ENGINE_FORMATS)
    assert [slot.material.name for slot in bpy.data.objects["Door"].material_slots] == ["Wood.001", "Wood.002"]
    for extension in ENGINE_FORMATS:
        assert names(result.read(extension)) == ["Wood"]


def test_a_mesh_that_nodes_also_show_has_one_material_in_every_format(tmp_path):
    quad("Floor", material=material("Wood"))
    door = cube("Door", material=material("Wood.001"), drawless_keep=True)
    gate = add("Gate", door.data, (3, 0, 0), drawless_keep=True)
    coming, going = geometry_nodes(gate)
    going.id_data.links.new(coming, going)
    result = export(tmp_path, *FORMATS)
    assert [names(result.read(extension)) for extension in FORMATS] == [["Wood", "Wood.001"]] * len(FORMATS)


def test_materials_with_different_names_are_never_read(monkeypatch):
    monkeypatch.setattr(equality, "NodeGraph", None)
    board(material("Wood"), material("Stone"), material("Stone 2"))
    assert "materials" not in analyze().report
