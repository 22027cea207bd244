"""Reads a material's nodes as the recipe from which an atlas is painted."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Material

from ...model.materials import Alpha, Shading
from ...model.recipes import Family, NamedValues, Recipe, Unfit, constant
from ..compat import new_node_material
from ..properties import KeyReader, detached
from .equality import is_animated, settings_of, traits_of, value_of
from .images import image_block, pixels_of
from .node_graph import Feed, NodeGraph
from .shading import layer_read_by
from .signals import read_constant, read_signal

UNLIT = "unlit"  # as glTF's importer builds it: an Emission shader that only the camera sees
PRINCIPLED = "ShaderNodeBsdfPrincipled"

# For each kind of shader, the input that takes each channel.
CHANNELS = {
    PRINCIPLED: {"base_color": "Base Color", "alpha": "Alpha", "metallic": "Metallic", "roughness": "Roughness",
                 "normal": "Normal", "emission": "Emission Color", "strength": "Emission Strength"},
    "ShaderNodeBsdfDiffuse": {"base_color": "Color", "normal": "Normal"},
    "ShaderNodeEmission": {"emission": "Color", "strength": "Strength"},
    UNLIT: {"base_color": "Color"},
}
# Inputs of the Principled BSDF that start with these words do nothing while the second input is zero.
LAYERS = {"Subsurface": "Subsurface Weight", "Coat": "Coat Weight", "Sheen": "Sheen Weight",
          "Thin Film": "Thin Film Thickness", "Anisotropic": "Anisotropic"}
FLAT_NORMAL = (0.5, 0.5, 1.0)


def read_recipe(material: Material, shading: Shading, keys: KeyReader) -> Recipe:
    """Returns a material's recipe, or raises Unfit with the reason why no atlas can hold it."""
    graph = NodeGraph(material)
    if shading.needs_object:
        raise Unfit(f"it uses {shading.needs_object}")
    recipe = _read(material, graph, shading, keys) if graph.tree else _read_without_nodes(material, shading, keys)
    if is_animated(material, graph):
        raise Unfit("it is animated")
    _check(recipe)
    return recipe


def _read_without_nodes(material: Material, shading: Shading, keys: KeyReader) -> Recipe:
    twin = new_node_material("twin")
    try:
        graph = NodeGraph(twin)
        shader = _shader(graph)[1].node
        for name, value in (("Base Color", material.diffuse_color), ("Alpha", material.diffuse_color[3]),
                            ("Metallic", material.metallic), ("Roughness", material.roughness),
                            ("Specular IOR Level", material.specular_intensity)):
            shader.inputs[name].default_value = value
        return _read(material, graph, shading, keys)
    finally:
        bpy.data.materials.remove(twin)


def _read(material: Material, graph: NodeGraph, shading: Shading, keys: KeyReader) -> Recipe:
    kind, shader = _shader(graph)
    feeds = {channel: graph.input(shader, name) for channel, name in CHANNELS[kind].items()}
    cutoff = None
    if shading.alpha == Alpha.CLIPPED and "alpha" in feeds:
        cutoff, feeds["alpha"] = _clipping(graph, feeds["alpha"])
    normal = feeds.pop("normal", None)
    channels = {channel: read_signal(graph, feed) for channel, feed in feeds.items()}
    if "emission" in channels:
        glow = channels["emission"] * channels.pop("strength")
        channels["emission"] = glow if glow.bounds[1] > 0 else constant(0)
    family = Family(kind, settings_of(shader.node), _other_inputs(graph, shader, kind), shading.alpha, cutoff,
                    tuple(channel for channel, signal in channels.items() if signal.tint),
                    *traits_of(material, keys), keys.properties(material))
    recipe = Recipe(family, channels)
    if normal:
        _add_normal(recipe, graph, normal)
    _add_occlusion(recipe, graph)
    return recipe


def _shader(graph: NodeGraph) -> tuple[str, Feed]:
    outputs = graph.outputs()
    if len(outputs) != 1:
        raise Unfit("it differs between EEVEE and Cycles" if outputs else "it has no output")
    surface, *others = outputs[0].inputs
    for socket in others:
        if not graph.feed(socket).constant:
            raise Unfit(f"it uses the {socket.identifier} output")
    shader = graph.feed(surface)
    if shader.constant:
        raise Unfit("it has no shader")
    if shader.node.type == "MIX_SHADER":
        factor, first, second = (graph.input(shader, side) for side in range(3))
        if (factor.socket.identifier, first.node.type, second.node.type) == (
                "Is Camera Ray", "BSDF_TRANSPARENT", "EMISSION") and value_of(first.node.inputs[0]) == (1, 1, 1, 1):
            return UNLIT, second
    if shader.node.bl_idname not in CHANNELS:
        raise Unfit(f"its shader is a {shader.node.bl_label} node")
    return shader.node.bl_idname, shader


def _other_inputs(graph: NodeGraph, shader: Feed, kind: str) -> NamedValues:
    def value(socket: Any) -> Any:
        feed = graph.feed(socket, shader.groups) if socket.is_linked else Feed(socket)
        if feed.socket == socket or (feed.constant and socket.hide_value):
            return value_of(socket)
        values = read_constant(graph, feed, socket.identifier).tolist()
        return (*values, 1.0) if socket.type == "RGBA" else tuple(values) if socket.type == "VECTOR" else values[0]

    inputs = shader.node.inputs
    idle = tuple(word for word, weight in LAYERS.items() if kind == PRINCIPLED and not value(inputs[weight]))
    return tuple((name, value(socket)) for socket in inputs
                 if (name := socket.identifier) not in CHANNELS[kind].values() and not name.startswith(idle))


def _clipping(graph: NodeGraph, alpha: Feed) -> tuple[tuple[str, float] | None, Feed]:
    """Splits a clipped alpha into its comparison and the alpha that is compared."""
    def operation(feed: Feed) -> str:
        return "" if feed.constant or feed.node.type != "MATH" else feed.node.operation

    def limit(feed: Feed, side: int) -> float:
        return float(read_constant(graph, graph.input(feed, side), "alpha cutoff")[0])

    match operation(alpha):
        case "ROUND":
            return ("LESS_THAN", 0.5), graph.input(alpha, 0)
        case "GREATER_THAN":
            return ("GREATER_THAN", limit(alpha, 1)), graph.input(alpha, 0)
        case "SUBTRACT" if operation(inner := graph.input(alpha, 1)) == "LESS_THAN" and limit(alpha, 0) == 1:
            return ("LESS_THAN", limit(inner, 1)), graph.input(inner, 0)
    return ("LESS_THAN", 0.5), alpha


def _add_normal(recipe: Recipe, graph: NodeGraph, normal: Feed) -> None:
    recipe.channels["normal"] = constant(FLAT_NORMAL)
    if normal.constant:
        return
    node = normal.node
    if node.type != "NORMAL_MAP" or node.space != "TANGENT":
        raise Unfit(f"its normal comes from a {node.bl_label} node, not from a tangent-space normal map")
    strength = max(float(read_constant(graph, graph.input(normal, "Strength"), "normal strength")[0]), 0)
    signal = read_signal(graph, graph.input(normal, "Color"))
    if getattr(node, "convention", "") == "DIRECTX":
        signal = signal * constant((1, -1, 1)) + constant((0, 1, 0))
    if not strength or (signal.constant and np.allclose(signal.offset, FLAT_NORMAL)):
        return  # Blender's FBX importer gives every material such a node
    if not signal.texture:
        raise Unfit("its normal map has no image")
    across, skew_u, _, skew_v, up, _ = signal.texture.sampler.transform
    if skew_u or skew_v or across <= 0 or up <= 0:
        raise Unfit("its normal map is turned or mirrored against the tangents")
    recipe.channels["normal"], recipe.normal_strength, recipe.tangent_layer = signal, strength, layer_read_by(node)


def _add_occlusion(recipe: Recipe, graph: NodeGraph) -> None:
    recipe.channels["occlusion"] = constant(1)
    for node in graph.side_outputs():
        for socket in node.inputs:
            feed = graph.feed(socket)
            if node.type == "GROUP" and socket.name == "Occlusion" and not feed.constant:
                recipe.channels["occlusion"] = read_signal(graph, feed)
                recipe.occlusion_group = detached(node.node_tree)
            elif not feed.constant or (socket.name in ("Thickness", "Dispersion", "Iridescence Factor")
                                       and value_of(socket)):
                raise Unfit(f"it has an extra output, {socket.name}")


def _check(recipe: Recipe) -> None:
    for channel, signal in recipe.channels.items():
        label = channel.replace("_color", " colour")
        if signal.tint and (channel, signal.tint[1]) not in (("base_color", "Color"), ("alpha", "Alpha")):
            raise Unfit(f"its {label} comes from an attribute")
        if not (signal.bounds[0] >= 0 and np.isfinite(signal.bounds[1]) if channel == "emission" else signal.in_range):
            raise Unfit(f"its {label} lies outside the range of an image")
    if len({replace(texture.sampler, layer="") for texture in recipe.textures}) > 1:
        raise Unfit("its textures differ in transform, wrapping or filtering")
    for image in map(image_block, dict.fromkeys(texture.image for texture in recipe.textures)):
        if image.is_float and not ((pixels := pixels_of(image)).min() >= 0 and pixels.max() <= 1 + 1e-4):
            raise Unfit(f"its image {image.name} holds values outside 0 to 1")
    sampler, sizes = recipe.sampler, recipe.image_sizes
    if sampler and sampler.interpolation == "Closest" and (sizes.max(axis=0) % sizes).any():
        raise Unfit("its unfiltered textures have sizes that do not divide each other")
