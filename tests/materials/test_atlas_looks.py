"""Atlases look like the materials that they replace, in Cycles, after a trip through each file format."""

import bpy
import numpy as np
import pytest
from builders import FORMATS, export, feed, material, paint, principled
from material_board import (
    atlased,
    board,
    bumps,
    differences,
    left_out,
    made_of,
    node,
    noise,
    picture,
    picture_of,
)

CLOSE = 0.025


def assert_same_look(folder, formats=("blend", "glb")):
    quads = len(bpy.context.scene.objects)
    before = picture(folder, quads)
    result = export(folder, *formats, materials="atlas", merge_transparent=True)
    assert left_out(result) == {}
    for extension in formats:
        found = differences(before, picture_of(result.path(extension), quads))
        assert found.max() < CLOSE, (extension, found)
    return result


def test_every_channel_in_every_format(tmp_path):
    board(material("Red", (0.8, 0.02, 0.02)),
          made_of("Gold", Base_Color=(0.9, 0.6, 0.1, 1), Metallic=1, Roughness=0.6),
          made_of("Lamp", Emission_Color=(0.1, 0.5, 0.2, 1), Emission_Strength=1),
          made_of("Brick", Base_Color=noise("brick", 1, (12, 20), folder=tmp_path), Roughness=0.9),
          made_of("Rust", Metallic=noise("metal", 2, space="Non-Color"),
                  Roughness=noise("rough", 3, space="Non-Color", low=0.4)),
          made_of("Bumpy", Normal=bumps("bumps", 4)),
          made_of("Screen", Emission_Color=noise("screen", 5), Emission_Strength=0.8))
    result = assert_same_look(tmp_path, FORMATS)
    assert result.report["after"]["draw_calls"] == 1
    assert sorted(path.name for path in (tmp_path / "level.textures").iterdir()) == [
        f"Atlas_001_{channel}.png" for channel in ("base_color", "emission", "metallic", "normal", "roughness")]


def test_alpha_in_every_format(tmp_path):
    veil = noise("veil", 1, low=0.6, alpha=True)
    materials = made_of("Veil", Base_Color=veil, Alpha=veil), material("Glass", (0.1, 0.3, 0.9), alpha=0.6)
    materials[0].surface_render_method = "BLENDED"
    board(*materials)
    assert assert_same_look(tmp_path, FORMATS).report["after"]["draw_calls"] == 1


def test_cut_outs_keep_their_cutoffs(tmp_path):
    for number, cutoff in enumerate((0.5, 0.5, 0.3, 0.3)):
        leaf = made_of(f"Leaf {number}", Base_Color=noise("leaf", number, low=0.1, alpha=True))
        clip = feed(principled(leaf).inputs["Alpha"], "ShaderNodeMath", operation="GREATER_THAN")
        clip.inputs[1].default_value = cutoff
        leaf.node_tree.links.new(node(leaf, "TEX_IMAGE").outputs["Alpha"], clip.inputs[0])
        board(leaf)
    result = assert_same_look(tmp_path)
    assert atlased(result) == [["Leaf 0", "Leaf 1"], ["Leaf 2", "Leaf 3"]]
    assert sorted((each["alphaMode"], round(each.get("alphaCutoff", 0.5), 3))
                  for each in result.read("glb").raw["materials"]) == [("MASK", 0.3), ("MASK", 0.5)]


def test_links_are_followed_whatever_nodes_are_called(tmp_path):
    """The decoy has the name and the label that the real texture would have."""
    rerouted = material("Rerouted")
    feed(principled(rerouted).inputs["Roughness"], "ShaderNodeValue").outputs[0].default_value = 0.7
    decoy = rerouted.node_tree.nodes.new("ShaderNodeTexImage")
    decoy.image, decoy.label = noise("decoy", 1), "BASE COLOR"
    muted = feed(feed(principled(rerouted).inputs["Base Color"], "NodeReroute").inputs[0], "ShaderNodeGamma", mute=True)
    feed(muted.inputs[0], "ShaderNodeTexImage", image=noise("real", 2), name="画像テクスチャ")
    principled(rerouted).name = "Prinzipielles BSDF"

    group = bpy.data.node_groups.new("Inner", "ShaderNodeTree")
    group.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    feed(group.nodes.new("NodeGroupOutput").inputs[0], "ShaderNodeTexImage", image=noise("inner", 3, low=0.3))
    grouped = material("Grouped")
    feed(principled(grouped).inputs["Base Color"], "ShaderNodeGroup", node_tree=group)
    board(rerouted, grouped)
    assert_same_look(tmp_path)


def test_colour_spaces_factors_and_strengths(tmp_path):
    tinted = material("Tinted")
    mix = feed(principled(tinted).inputs["Base Color"], "ShaderNodeMix", 2, data_type="RGBA", blend_type="MULTIPLY")
    mix.inputs[0].default_value, mix.inputs[7].default_value = 0.8, (1, 0.3, 0.1, 1)
    feed(mix.inputs[6], "ShaderNodeTexImage", image=noise("tinted", 1, low=0.4))

    packed = material("Packed")
    scaled = feed(principled(packed).inputs["Roughness"], "ShaderNodeMath", operation="MULTIPLY")
    scaled.inputs[1].default_value = 0.8
    split = feed(scaled.inputs[0], "ShaderNodeSeparateColor", "Green")
    packed.node_tree.links.new(split.outputs["Blue"], principled(packed).inputs["Metallic"])
    feed(split.inputs[0], "ShaderNodeTexImage", image=noise("orm", 2, space="Non-Color", low=0.5))

    glossy = material("Glossy")
    feed(feed(principled(glossy).inputs["Roughness"], "ShaderNodeInvert").inputs["Color"], "ShaderNodeTexImage",
         image=noise("gloss", 3, space="Non-Color", high=0.5))
    weak, strong = made_of("Weak", Normal=bumps("weak", 4)), made_of("Strong", Normal=bumps("strong", 5))
    for each, strength in ((weak, 0.4), (strong, 1.3)):
        node(each, "NORMAL_MAP").inputs["Strength"].default_value = strength
    deep = bpy.data.images.new("deep", 4, 4, float_buffer=True)
    deep.generated_color = (0.2, 0.5, 0.05, 1)
    board(tinted, packed, glossy, weak, strong, made_of("Deep", Base_Color=deep),
          made_of("Linear", Base_Color=noise("linear", 6, space="Linear Rec.709", low=0.3)),
          made_of("Encoded", Roughness=noise("encoded", 7, low=0.7), Metallic=1),
          made_of("Two sizes", Base_Color=noise("large", 8, (32, 32)),
                  Roughness=noise("small", 9, space="Non-Color", low=0.5)),
          made_of("Unread alpha", Base_Color=noise("holes", 10, alpha=True)),
          made_of("Bright", Emission_Color=(0.05, 0.01, 0, 1), Emission_Strength=12),
          made_of("Dim", Emission_Color=(0, 0.2, 0.1, 1), Emission_Strength=0.5))
    assert assert_same_look(tmp_path).report["after"]["draw_calls"] == 1


@pytest.mark.parametrize("interpolation", ["Linear", "Closest"])
def test_transforms_and_wrap_modes(tmp_path, interpolation):
    def sampled(name, extension="REPEAT", mapping=None):
        made = made_of(name, Base_Color=noise(name, len(name)))
        texture = node(made, "TEX_IMAGE")
        texture.extension, texture.interpolation = extension, interpolation
        if mapping:
            mapper = feed(texture.inputs["Vector"], "ShaderNodeMapping", vector_type=mapping[0])
            for socket, value in zip(mapper.inputs[1:], mapping[1:], strict=True):
                socket.default_value = value
            feed(mapper.inputs[0], "ShaderNodeTexCoord", "UV")
        return made

    board(sampled("Point", mapping=("POINT", (0.7, 0.21, 0), (0, 0, 0.5), (0.5, -0.6, 1))),
          sampled("Texture", mapping=("TEXTURE", (0.21, 0.11, 0), (0, 0, -0.3), (2, 3, 1))))
    board(sampled("Shifted"), offset=(3.5, -2))
    board(sampled("Mirrored", "MIRROR"), offset=0.5)
    board(sampled("Extended", "EXTEND"), scale=3, offset=-1)
    board(sampled("Shrunk", mapping=("POINT", (0, 0, 0), (0, 0, 0), (0.25, 0.25, 1))), scale=4)
    twice = sampled("In two repeats")
    board(twice), board(twice, offset=(5, -3))
    assert assert_same_look(tmp_path).report["after"]["draw_calls"] == 1


def test_a_second_uv_layer_and_a_mesh_without_any(tmp_path):
    decal = made_of("Decal", Base_Color=noise("decal", 1))
    feed(node(decal, "TEX_IMAGE").inputs["Vector"], "ShaderNodeUVMap", uv_map="Other")
    first, bare = board(decal, material("Green", (0, 0.5, 0)))
    first.data.uv_layers.new(name="Other").uv.foreach_set("vector", [0, 0, 0, 0.5, 0.5, 0.5, 0.5, 0])
    bare.data.uv_layers.remove(bare.data.uv_layers[0])
    assert assert_same_look(tmp_path).report["after"]["draw_calls"] == 1


def test_vertex_colours_tint_only_what_they_tinted(tmp_path):
    painted = material("Painted")
    feed(principled(painted).inputs["Base Color"], "ShaderNodeVertexColor", layer_name="Paint")
    items = board(painted, material("Bare", (0, 0.5, 0)), material("Unread", (0, 0, 0.5)), material("Too", (0.5, 0, 0)))
    for item in (items[0], *items[2:]):
        paint(item.data, (0.9, 0.2, 0.1, 1), "Paint")
    items[1]["layer"] = 1  # alone in its batch, which then needs white
    assert atlased(assert_same_look(tmp_path)) == [["Bare", "Painted"], ["Too", "Unread"]]


@pytest.mark.parametrize("shader", ["ShaderNodeEmission", "ShaderNodeBsdfDiffuse"])
def test_simple_shaders(tmp_path, shader):
    materials = material("Plain"), material("Textured")
    plain, textured = (feed(node(each, "OUTPUT_MATERIAL").inputs[0], shader).inputs[0] for each in materials)
    plain.default_value = (0.7, 0.2, 0.1, 1)
    feed(textured, "ShaderNodeTexImage", image=noise("picture", 1))
    board(*materials)
    assert assert_same_look(tmp_path, ["blend"]).report["after"]["draw_calls"] == 1


def test_materials_as_new_makes_them(tmp_path):
    """Before Blender 5 they have no nodes."""
    for name, colour in (("Red", (0.8, 0.1, 0.1, 1)), ("Blue", (0.1, 0.1, 0.8, 1))):
        made = bpy.data.materials.new(name)
        made.diffuse_color = colour
        if made.node_tree:
            principled(made).inputs["Base Color"].default_value = colour
        board(made)
    assert assert_same_look(tmp_path).report["after"]["draw_calls"] == 1


def test_the_comparison_sees_a_wrong_texture(tmp_path):
    (item,) = board(made_of("One", Base_Color=noise("one", 1)))
    before = picture(tmp_path, 1)
    item.data.uv_layers[0].uv.foreach_set("vector", np.array([0, 0, 1, 0, 1, 1, 0, 1]) + 1 / 16)
    assert differences(before, picture(tmp_path, 1)).max() > 4 * CLOSE
