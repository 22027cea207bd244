"""Builds an atlas as a Blender material, wired so that the FBX, OBJ and glTF exporters all find its images."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Material

from ...core.arrays import Array
from ...core.texture.png import encode_png
from ...model.atlas_tiles import COLOURS, Tile, varies
from ...model.recipes import Family
from ..compat import new_node_material
from ..properties import assign, attached
from ..temporary import Generated
from .recipes import CHANNELS, UNLIT

COLUMN, ROW = 300, 300  # the spacing of nodes in the editor


def build_atlas(name: str, family: Family, tiles: list[Tile], texels: dict[str, Array], glow: float,
                generated: Generated) -> Material:
    images = {channel: _image(f"{name}_{channel}", each, channel in COLOURS, generated)
              for channel, each in texels.items()}
    material = generated.add(new_node_material(name), name)
    assign(material, family.settings)
    assign(getattr(material, "cycles", None), family.cycles)
    for key, value in family.properties.items():
        material[key] = attached(value)
    _Wiring(material.node_tree, family, tiles, images).connect(glow)
    return material


def _image(name: str, texels: Array, srgb: bool, generated: Generated) -> Image:
    image = generated.add(bpy.data.images.new(name, 1, 1), name)
    data = encode_png(texels)
    image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    image.filepath_raw = f"//{name}.png"
    image.colorspace_settings.name = "sRGB" if srgb else "Non-Color"
    return image


class _Wiring:
    def __init__(self, tree: Any, family: Family, tiles: list[Tile], images: dict[str, Image]) -> None:
        self.tree, self.family, self.tiles, self.images = tree, family, tiles, images
        self.channels = tiles[0].recipe.channels
        self.rows = [0] * 5
        tree.nodes.clear()
        interpolation = next((tile.recipe.sampler.interpolation for tile in tiles if tile.recipe.sampler), "Closest")
        self.textures = {channel: self.node("ShaderNodeTexImage", 0, image=image, interpolation=interpolation,
                                            extension="EXTEND").outputs for channel, image in images.items()}
        self.tint = self.node("ShaderNodeVertexColor", 0).outputs if family.tints else None

    def node(self, kind: str, column: int, *inputs: Any, **settings: Any) -> Any:
        node = self.tree.nodes.new(kind)
        node.location = column * COLUMN, -self.rows[column] * ROW
        self.rows[column] += 1
        assign(node, settings.items())
        for socket, value in zip([each for each in node.inputs if each.enabled], inputs, strict=False):
            self.feed(socket, value)
        return node

    def feed(self, socket: Any, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def connect(self, glow: float) -> None:
        family = self.family
        shader = self.node("ShaderNodeEmission" if family.shader == UNLIT else family.shader, 3,
                           **dict(family.shader_settings))
        sockets = {socket.identifier: socket for socket in shader.inputs}  # with those that are switched off
        for name, value in family.inputs:
            sockets[name].default_value = value
        for channel, name in CHANNELS[family.shader].items():
            if channel in self.textures and channel != "normal":  # FBX and MTL hold this value beside the image
                shader.inputs[name].default_value = (1, 1, 1, 1) if channel in COLOURS else self.typical(channel)
            if (value := self.value(channel, glow)) is not None:
                self.feed(shader.inputs[name], value)
        surface = shader.outputs[0]
        if family.shader == UNLIT:
            surface = self.node("ShaderNodeMixShader", 4, self.node("ShaderNodeLightPath", 2).outputs["Is Camera Ray"],
                                self.node("ShaderNodeBsdfTransparent", 2).outputs[0], surface).outputs[0]
        self.node("ShaderNodeOutputMaterial", 4, surface)
        if "occlusion" in self.textures:
            group = next(tile.recipe.occlusion_group for tile in self.tiles if tile.recipe.occlusion_group)
            node = self.node("ShaderNodeGroup", 4, node_tree=attached(group))
            self.feed(node.inputs["Occlusion"], self.textures["occlusion"][0])

    def typical(self, channel: str) -> float:
        return float(np.mean([np.mean(tile.recipe.channels[channel].bounds) for tile in self.tiles]))

    def value(self, channel: str, glow: float) -> Any:
        """Returns what feeds a channel's input: a socket, a constant, or None if the input stays as it is."""
        texture = self.textures[channel][0] if channel in self.textures else None
        match channel:
            case "strength":
                return glow
            case "normal":
                return texture and self.node("ShaderNodeNormalMap", 2, 1.0, texture).outputs[0]
            case "alpha":
                return self.alpha()
            case "emission":
                return texture or (*(self.channels[channel].offset / (glow or 1)), 1)
            case "base_color":
                colour = texture or (*self.channels[channel].offset, 1)
                if self.tint and channel in self.family.tints:
                    mix = self.node("ShaderNodeMix", 1, 1.0, colour, self.tint["Color"], data_type="RGBA",
                                    blend_type="MULTIPLY")
                    return next(socket for socket in mix.outputs if socket.enabled)
                return colour
        return texture or self.channels[channel].offset[0]

    def alpha(self) -> Any:
        def math(operation: str, *inputs: Any) -> Any:
            return self.node("ShaderNodeMath", 2, *inputs, operation=operation).outputs[0]

        painted = varies(self.tiles, "alpha")
        alpha = self.textures["base_color"]["Alpha"] if painted else self.channels["alpha"].offset[0]
        if self.tint and "alpha" in self.family.tints:
            alpha = math("MULTIPLY", alpha, self.tint["Alpha"])
        match self.family.cutoff:
            case ("LESS_THAN", 0.5):
                return math("ROUND", alpha)
            case ("LESS_THAN", limit):
                return math("SUBTRACT", 1.0, math("LESS_THAN", alpha, limit))
            case (operation, limit):
                return math(operation, alpha, limit)
        return alpha
