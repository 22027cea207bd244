"""Materials for the time of a bake. They are copies, since Cycles bakes into an image node of each."""

from typing import Any

from bpy.types import Material

from ..compat import new_node_material, node_tree
from ..temporary import Generated
from .bounce_materials import BounceMaterials

TARGET = "Drawless Target"
BURIAL_GLOW = 1e7  # so bright that the scene's lights do not count beside it


def editable_copy(material: Material | None, generated: Generated) -> tuple[Material, Any]:
    """A copy that has nodes, and its output node."""
    if material and node_tree(material) and material.node_tree.get_output_node("CYCLES"):
        copy = generated.add(material.copy())
    else:
        copy = generated.add(new_node_material(material.name if material else "Default"))
        principled = next(node for node in copy.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
        principled.inputs["Base Color"].default_value = material.diffuse_color if material else (0.8, 0.8, 0.8, 1)
    return copy, copy.node_tree.get_output_node("CYCLES")


def receiver(material: Material | None, bounces: BounceMaterials, generated: Generated) -> Material:
    """It bounces light as the original does, but is baked as plain white. Else metals and pure colours bake black."""
    copy, output = editable_copy(material, generated)
    tree = copy.node_tree
    for link in output.inputs["Displacement"].links:
        tree.links.remove(link)
    bounces.simplify(copy)
    _white_to_the_bake(tree, output)
    _add_target(tree)
    return copy


def sensor(roughness: float | None, generated: Generated) -> Material:
    """Plain white: matte, or a mirror of this roughness, which a bake sees from straight above."""
    material, output = editable_copy(None, generated)
    tree = material.node_tree
    white = tree.nodes.new("ShaderNodeBsdfDiffuse" if roughness is None else "ShaderNodeBsdfAnisotropic")
    white.inputs["Color"].default_value, white.inputs["Roughness"].default_value = (1, 1, 1, 1), roughness or 0
    if roughness is not None:
        white.distribution = "BECKMANN"  # GGX has long tails, and the engines blur with those again
    tree.links.new(white.outputs[0], output.inputs["Surface"])
    _add_target(tree)
    return material


def burial_detector(near: float, generated: Generated) -> Material:
    """With it on everything, a texel's light tells how much of its view is a backface, or is nearer than `near`."""
    material, output = editable_copy(None, generated)
    tree = material.node_tree
    glow = tree.nodes.new("ShaderNodeEmission")
    glow.inputs["Strength"].default_value = BURIAL_GLOW
    is_near, either = tree.nodes.new("ShaderNodeMath"), tree.nodes.new("ShaderNodeMath")
    is_near.operation, is_near.inputs[1].default_value, either.operation = "LESS_THAN", near, "MAXIMUM"
    tree.links.new(tree.nodes.new("ShaderNodeLightPath").outputs["Ray Length"], is_near.inputs[0])
    tree.links.new(is_near.outputs[0], either.inputs[0])
    tree.links.new(tree.nodes.new("ShaderNodeNewGeometry").outputs["Backfacing"], either.inputs[1])
    tree.links.new(either.outputs[0], glow.inputs["Color"])
    tree.links.new(glow.outputs[0], output.inputs["Surface"])
    material.cycles.emission_sampling = "NONE"
    _white_to_the_bake(tree, output)
    return material


def _add_target(tree: Any) -> None:
    tree.nodes.active = tree.nodes.new("ShaderNodeTexImage")
    tree.nodes.active.name = TARGET
    tree.nodes.active.select = True


def _white_to_the_bake(tree: Any, output: Any) -> None:
    mix, white = tree.nodes.new("ShaderNodeMixShader"), tree.nodes.new("ShaderNodeBsdfDiffuse")
    white.inputs["Color"].default_value = (1, 1, 1, 1)
    tree.links.new(tree.nodes.new("ShaderNodeLightPath").outputs["Is Camera Ray"], mix.inputs[0])
    for link in output.inputs["Surface"].links:
        tree.links.new(link.from_socket, mix.inputs[1])
    tree.links.new(white.outputs[0], mix.inputs[2])
    tree.links.new(mix.outputs[0], output.inputs["Surface"])
