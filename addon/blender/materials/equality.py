"""Finds materials of equal content. Names, the layout of nodes, reroutes, groups and unused nodes do not count."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any

import bpy
from bpy.types import ID, Image, Material

from ...model.materials import replacements, stem
from ...model.recipes import NamedValues
from ..properties import SINGLE_VALUES, KeyReader
from .images import content_of
from .node_graph import Feed, NodeGraph

# What a material has besides its nodes, but which changes neither a render nor an exported file.
INTERFACE = {"preview_render_type", "use_preview_world", "paint_active_slot", "paint_clone_slot", "use_nodes"}
OLD_NAMES = {"blend_method", "alpha_threshold", "shadow_method", "show_transparent_back", "use_screen_refraction"}
WITHOUT_NODES = ("diffuse_color", "specular_color", "roughness", "specular_intensity", "metallic")
NOT_SETTINGS = INTERFACE | OLD_NAMES | {*WITHOUT_NODES, "name", "select", "is_active_output", "node_tree"}


def first_equals(materials: Iterable[Material], by_name: bool, keys: KeyReader) -> dict[Material, Material]:
    """Maps each duplicate material to the one that replaces it: the one with the shortest and earliest name.

    Each test is dearer than the last, and sees only the materials that are still alike.
    """
    outline = cache(lambda material: describe(material, keys))
    content = cache(content_of)
    groups = _alike([list(materials)], lambda material: stem(material.name) if by_name else "")
    groups = _alike(_alike(groups, _base_colour), lambda material: outline(material)[0])
    firsts: dict[Material, Material] = {}
    for group in groups:
        same_images = len({outline(material)[1] for material in group}) == 1
        for equals in [group] if same_images else _alike([group], lambda each: tuple(map(content, outline(each)[1]))):
            firsts |= replacements(equals)
    return firsts


def _alike(groups: list[list[Material]], test: Callable[[Material], Hashable]) -> list[list[Material]]:
    found: dict[Hashable, list[Material]] = defaultdict(list)
    for number, group in enumerate(groups):
        for material in group:
            found[number, test(material)].append(material)
    return [group for group in found.values() if len(group) > 1]


def _base_colour(material: Material) -> Hashable:
    """Returns the shader's constant colour, which tells most materials apart and is cheap to read."""
    graph = NodeGraph(material)
    for output in graph.outputs():
        shader = graph.feed(output.inputs[0])
        if not shader.constant and shader.node.inputs and (colour := graph.input(shader, 0)).constant:
            return value_of(colour.socket)
    return None


def describe(material: Material, keys: KeyReader) -> tuple[Hashable, tuple[Image, ...]]:
    """Returns a key for all of a material but its images, and those images in the order in which it uses them."""
    graph = NodeGraph(material)
    nodes = [(node, ()) for node in (*graph.outputs(), *graph.side_outputs())]
    numbers: dict[tuple[Any, Any], int] = {}
    images: list[Image] = []

    def source(feed: Feed) -> Hashable:
        if feed.constant:
            return ("narrowed", value_of(feed.socket)) if feed.narrowed else value_of(feed.socket)
        if (feed.node, feed.groups) not in numbers:
            numbers[feed.node, feed.groups] = len(nodes)
            nodes.append((feed.node, feed.groups))
        own_value = value_of(feed.socket) if feed.node.type in ("RGB", "VALUE", "NORMAL") else None
        return numbers[feed.node, feed.groups], feed.socket.identifier, feed.narrowed, own_value

    described: list[Hashable] = []
    for node, groups in nodes:  # the list grows
        inputs = tuple(source(graph.feed(socket, groups)) if socket.is_linked else value_of(socket)
                       for socket in node.inputs)
        described.append((node.bl_idname, _struct(node, images.append), inputs))
        if node.type == "NORMAL":
            described.append(value_of(node.outputs[0]))
    if not graph.tree:
        described += [_frozen(getattr(material, name)) for name in WITHOUT_NODES]
    if is_animated(material, graph):
        described.append(material)
    return (*described, *traits_of(material, keys)), tuple(images)


def traits_of(material: Material, keys: KeyReader) -> tuple[NamedValues, NamedValues, str]:
    """Returns a material's own settings, those for Cycles, and its custom properties."""
    return (settings_of(material), settings_of(material.cycles) if hasattr(material, "cycles") else (),
            repr(sorted(keys.properties(material).items())))


def is_animated(material: Material, graph: NodeGraph) -> bool:
    """Tells whether a material or one of its groups is animated. It knows only the groups that `graph` has visited."""
    return any((data := holder.animation_data) and (data.action or data.drivers or data.nla_tracks)
               for holder in (material, *graph.trees_seen()))


def settings_of(struct: Any) -> NamedValues:
    """Returns the plain properties of a material or node, in a form that can be compared and set again."""
    return tuple((name, _frozen(getattr(struct, name))) for name in _property_names(struct.__class__)[0])


def value_of(socket: Any) -> Hashable:
    return _frozen(getattr(socket, "default_value", None))


def _frozen(value: Any) -> Any:
    if value is None or isinstance(value, SINGLE_VALUES):
        return value
    return frozenset(value) if isinstance(value, set) else tuple(value[:])


def _struct(struct: Any, found: Callable[[Image], None]) -> Hashable:
    """Returns a key for a node's settings, with its ramps, curves and the like. It passes each image to `found`."""
    if isinstance(struct, Image):
        found(struct)
        return "image"
    if struct is None or isinstance(struct, ID):
        return struct
    _, pointers, collections = _property_names(struct.__class__)
    return (settings_of(struct), *(_struct(getattr(struct, name), found) for name in pointers),
            *(tuple(_struct(each, found) for each in getattr(struct, name)) for name in collections))


@cache
def _property_names(kind: Any) -> tuple[list[str], list[str], list[str]]:
    """Returns the names of a type's own plain properties, pointers and collections."""
    base = bpy.types.Node if issubclass(kind, bpy.types.Node) else ID if issubclass(kind, ID) else None
    skipped = {*(base.bl_rna.properties.keys() if base else ()), "rna_type", *NOT_SETTINGS}
    own = [each for each in kind.bl_rna.properties if each.identifier not in skipped]
    return ([each.identifier for each in own if each.type not in ("POINTER", "COLLECTION") and not each.is_readonly],
            [each.identifier for each in own if each.type == "POINTER"],
            [each.identifier for each in own if each.type == "COLLECTION"])
