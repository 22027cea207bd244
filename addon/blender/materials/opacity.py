"""Decides whether a material is opaque, clipped or blended, as engines will draw it.

Importers link an alpha into most materials. Where that is 1 everywhere, the material counts as opaque.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Material

from ...formats.image_alpha import is_opaque, is_white
from ...model.materials import DEFAULT_COLOUR, Alpha
from ...model.meshes import MeshData
from ..bulk import read_array
from ..temporary import Generated
from .equality import is_animated
from .images import is_painted, loaded_briefly, pixels_of, read_image, stored_bytes
from .node_graph import Feed, NodeGraph

SOLID = 1 - 1 / 1024  # within less than a step of an 8-bit alpha
OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "ADD": operator.add, "SUBTRACT": operator.sub, "MULTIPLY": operator.mul, "MINIMUM": min, "MAXIMUM": max,
    "GREATER_THAN": operator.gt, "LESS_THAN": operator.lt, "ROUND": lambda value, _: (value + 0.5) // 1}

MeshWithMaterials = tuple[MeshData, Iterable[Material | None]]


class AlphaSources:
    """Knows which images and colour attributes have an alpha of 1 everywhere. It looks only when it is asked."""

    def __init__(self) -> None:
        self.shown: Iterable[MeshWithMaterials] = ()  # the evaluated meshes, whose modifiers may have made colours
        self._images: dict[tuple[Any, bool], bool] = {}

    def image_is_full(self, image: Any, by_colour: bool) -> bool:
        if (image, by_colour) not in self._images:
            self._images[image, by_colour] = _image_is_full(image, by_colour)
        return self._images[image, by_colour]

    def layer_is_solid(self, material: Material, name: str) -> bool:
        return name not in self._fading[material]

    @cached_property
    def _fading(self) -> dict[Material | None, set[str]]:
        """Maps each material to the colour attributes with an alpha below 1 on any of its meshes, hidden or not."""
        fading, of_mesh = defaultdict[Material | None, set[str]](set), dict[object, set[str]]()
        for item in (item for item in bpy.data.objects if item.type == "MESH" and item.data.color_attributes):
            if item.data not in of_mesh:
                layers = item.data.color_attributes
                colours = {each.name: read_array(each.data, "color", np.float32, 4) for each in layers}
                of_mesh[item.data] = _faded(colours, layers.default_color_name)
            for slot in item.material_slots:
                fading[slot.material] |= of_mesh[item.data]
        for mesh, materials in self.shown:
            if mesh not in of_mesh:
                of_mesh[mesh] = _faded(dict(zip(mesh.colour_names, mesh.corners.colours)), mesh.render_colour)
            for material in materials if of_mesh[mesh] else ():
                fading[material] |= of_mesh[mesh]
        return fading


class Opacity:
    """Decides a material's `alpha`. If it is opaque, `needless` lists the linked inputs that always give one value."""

    def __init__(self, material: Material, graph: NodeGraph, sources: AlphaSources) -> None:
        self._material, self._graph, self._sources = material, graph, sources
        self.needless: list[tuple[Feed, str | int, float]] = []  # a node's output, the node's input, and its value
        self.alpha = max((self._of_shader(graph.feed(output.inputs["Surface"])) for output in graph.outputs()),
                         default=Alpha.OPAQUE)
        is_marked = material.surface_render_method == "BLENDED"
        if not graph.tree and material.diffuse_color[3] < 1:
            self.alpha = Alpha.BLENDED
        elif self.alpha == Alpha.OPAQUE and (is_marked or self.needless) and is_animated(material, graph):
            self.alpha = Alpha.BLENDED if is_marked else self._if_links_changed()
        if self.alpha != Alpha.OPAQUE:
            self.needless = []

    def _if_links_changed(self) -> Alpha:
        feeds = [self._graph.input(feed, name) for feed, name, _ in self.needless]
        return Alpha.CLIPPED if all(map(self._is_binary, feeds)) else Alpha.BLENDED

    def _of_shader(self, shader: Feed) -> Alpha:
        """Returns a shader's alpha mode. Any alpha that is not plainly 0 or 1 is blended, whatever EEVEE does."""
        if shader.constant:
            return Alpha.OPAQUE
        graph = self._graph
        match shader.node.type:
            case "BSDF_PRINCIPLED":
                if self._fixed(shader, "Alpha") == 1:
                    return Alpha.OPAQUE
                return Alpha.CLIPPED if self._is_binary(graph.input(shader, "Alpha")) else Alpha.BLENDED
            case "BSDF_TRANSPARENT":
                return Alpha.BLENDED
            case "MIX_SHADER":
                sides = [graph.input(shader, 1), graph.input(shader, 2)]
                is_switch = self._is_binary(graph.input(shader, 0))
                alphas = [Alpha.CLIPPED if is_switch and side.node.type == "BSDF_TRANSPARENT" else self._of_shader(side)
                          for side in sides]
                if max(alphas) != Alpha.OPAQUE and (factor := self._fixed(shader, 0)) in (0, 1):
                    return self._of_shader(sides[factor == 1])
                return max(alphas)
            case "ADD_SHADER":
                return max(self._of_shader(graph.input(shader, side)) for side in (0, 1))
        return Alpha.OPAQUE

    def _fixed(self, shader: Feed, name: str | int) -> float | None:
        """Returns the value that a shader's alpha or factor has everywhere, if it has one."""
        feed = self._graph.input(shader, name)
        if (value := self._value(feed)) is None:
            return None
        value = 1 if value >= SOLID else max(value, 0)
        if not feed.constant and feed.node.type != "VALUE":
            self.needless.append((shader, name, value))
        return value

    def _value(self, feed: Feed) -> float | None:
        node, output = feed.node, feed.socket.identifier
        if feed.constant or node.type == "VALUE":
            return feed.socket.default_value if feed.socket.type == "VALUE" else None
        match node.type:
            case "MATH" if node.operation in OPERATIONS:
                # The second input goes first: it is usually a factor, which is cheaper to read than an image.
                second = self._value(self._graph.input(feed, 1))
                if second is None or (first := self._value(self._graph.input(feed, 0))) is None:
                    return None
                result = float(OPERATIONS[node.operation](first, second))
                return min(max(result, 0), 1) if node.use_clamp else result
            case "TEX_IMAGE" if node.image and node.extension != "CLIP":
                return 1 if self._sources.image_is_full(node.image, output != "Alpha") else None
            case "VERTEX_COLOR" | "ATTRIBUTE" if output == "Alpha" and (
                    getattr(node, "attribute_type", "GEOMETRY") == "GEOMETRY"):
                name = node.attribute_name if node.type == "ATTRIBUTE" else node.layer_name or DEFAULT_COLOUR
                return 1 if self._sources.layer_is_solid(self._material, name) else None
        return None

    def _is_binary(self, feed: Feed) -> bool:
        """Tells whether the value is always 0 or 1."""
        if feed.constant or feed.node.type == "VALUE":
            return self._value(feed) in (0, 1)
        if feed.node.type != "MATH":
            return bool(feed.socket.identifier.startswith("Is "))  # Light Path
        if feed.node.operation in ("SUBTRACT", "MULTIPLY", "MINIMUM", "MAXIMUM"):
            return all(self._is_binary(self._graph.input(feed, side)) for side in (0, 1))
        return feed.node.operation in ("ROUND", "GREATER_THAN", "LESS_THAN", "COMPARE")


def opaque_copy(material: Material, sources: AlphaSources, generated: Generated) -> Material:
    """Returns a copy without the needless links, which exporters and EEVEE would take for transparency."""
    copy = generated.add(material.copy())
    copy.surface_render_method = "DITHERED"
    for shader, name, value in Opacity(material, NodeGraph(material), sources).needless:
        tree = copy.node_tree
        for group in (node.name for node in shader.groups):
            tree.nodes[group].node_tree = generated.add(tree.nodes[group].node_tree.copy())
            tree = tree.nodes[group].node_tree
        socket = tree.nodes[shader.node.name].inputs[name]
        for link in socket.links:
            tree.links.remove(link)
        socket.default_value = value
    return copy


def _image_is_full(image: Any, by_colour: bool) -> bool:
    if image.source not in ("FILE", "GENERATED") or read_image(image).fault:
        return False
    if image.alpha_mode == "NONE" and not by_colour:
        return True
    if not is_painted(image):
        data = memoryview(stored_bytes(image))
        if (known := is_white(data) if by_colour else is_opaque(data)) is not None:
            return known
    with loaded_briefly(image):
        if not by_colour and image.depth in (8, 24, 96):  # it has no alpha channel
            return True
        first = 0 if by_colour else 3
        return bool(image.channels == 4 and pixels_of(image).reshape(-1, 4)[:, first:].min(initial=1) >= SOLID)


def _faded(layers: dict[str, Any], default: str) -> set[str]:
    names = {name for name, colours in layers.items() if colours[:, 3].min(initial=1) < SOLID}
    return names | {DEFAULT_COLOUR} if default in names else names
