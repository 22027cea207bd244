"""Reads the value of a shader input, as a constant or as one texture with factors.

Only sums and products with constants are followed. They give the same result before and after filtering, so they can
be worked into an atlas exactly.
"""

from typing import Any

import numpy as np
from bpy.types import Image
from mathutils import Euler, Matrix

from ...core.arrays import Array
from ...model.materials import DEFAULT_UV
from ...model.recipes import Sampler, Signal, Texture, Unfit, constant
from .equality import value_of
from .images import has_coverage, read_image
from .node_graph import Feed, NodeGraph
from .shading import layer_read_by

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
COLOUR_SPACES = ("sRGB", "Linear Rec.709")


def read_signal(graph: NodeGraph, feed: Feed) -> Signal:
    signal = constant(value_of(feed.socket)) if feed.constant else _output(graph, feed)
    if feed.narrowed and feed.socket.type in ("RGBA", "VECTOR"):
        raise Unfit("it passes a colour through a group's number socket")
    if feed.scalar and feed.socket.type in ("RGBA", "VECTOR"):
        return signal.mixed(LUMINANCE if feed.socket.type == "RGBA" else np.full(3, 1 / 3))
    return signal


def read_constant(graph: NodeGraph, feed: Feed, what: str) -> Array:
    signal = read_signal(graph, feed)
    if not signal.constant:
        raise Unfit(f"its {what} is not a constant")
    return signal.offset


def _output(graph: NodeGraph, feed: Feed) -> Signal:
    node, output = feed.node, feed.socket.identifier

    def read(name: str | int) -> Signal:
        return read_signal(graph, graph.input(feed, name))

    match node.type:
        case "RGB" | "VALUE":
            return constant(value_of(feed.socket))
        case "TEX_IMAGE":
            image = _image(node)
            texture = Texture(read_image(image), image.size[:], image.colorspace_settings.name == "sRGB",
                              has_coverage(image), _sampler(graph, feed))
            if output == "Alpha" and node.image.alpha_mode == "NONE":
                return constant(1)
            return Signal(np.zeros(3), texture, np.eye(4)[[3, 3, 3] if output == "Alpha" else [0, 1, 2]])
        case "VERTEX_COLOR" | "ATTRIBUTE" if output in ("Color", "Alpha") and (
                getattr(node, "attribute_type", "GEOMETRY") == "GEOMETRY"):
            return Signal(np.ones(3), tint=(layer_read_by(node), output))
        case "SEPARATE_COLOR" | "SEPRGB" | "SEPXYZ" if getattr(node, "mode", "RGB") == "RGB":
            return read(0).mixed(np.eye(3)[list(node.outputs).index(feed.socket)])
        case "COMBINE_COLOR" | "COMBRGB" | "COMBXYZ" if getattr(node, "mode", "RGB") == "RGB":
            red, green, blue = (read(axis) * Signal(np.eye(3)[axis]) for axis in range(3))
            return red + green + blue
        case "INVERT":
            return _blend("MIX", read_constant(graph, graph.input(feed, 0), "Invert factor"), read(1),
                          _operate("SUBTRACT", constant(1), read(1)))
        case "MATH" | "VECT_MATH" if node.operation in ("ADD", "SUBTRACT", "MULTIPLY"):
            return _clamped(_operate(node.operation, read(0), read(1)), getattr(node, "use_clamp", False))
        case "MIX" | "MIX_RGB":
            factor, first, second = (graph.feed(socket, feed.groups) for socket in node.inputs if socket.enabled)
            share = read_constant(graph, factor, "Mix factor")
            mode = node.blend_type if feed.socket.type == "RGBA" else "MIX"
            mix = _blend(mode, share.clip(0, 1) if getattr(node, "clamp_factor", True) else share,
                         read_signal(graph, first), read_signal(graph, second))
            return _clamped(mix, node.use_clamp if node.type == "MIX_RGB" else
                            node.clamp_result and feed.socket.type == "RGBA")
    raise Unfit(f"it uses a {node.bl_label} node")


def _operate(operation: str, first: Signal, second: Signal) -> Signal:
    match operation:
        case "MIX":
            return second
        case "MULTIPLY":
            return first * second
        case "ADD":
            return first + second
        case "SUBTRACT":
            return first + second * constant(-1)
    raise Unfit(f"it mixes colours by {operation.replace('_', ' ').title()}")


def _blend(operation: str, share: Array, first: Signal, second: Signal) -> Signal:
    if not share.any():
        return first
    result = _operate(operation, first, second)
    return result if (share == 1).all() else first * Signal(1 - share) + result * Signal(share)


def _clamped(signal: Signal, clamps: bool) -> Signal:
    if not clamps or signal.in_range:
        return signal
    if not signal.constant:
        raise Unfit("it clamps a texture")
    return Signal(signal.offset.clip(0, 1))


def _image(node: Any) -> Image:
    image = node.image
    if not image:
        raise Unfit("one of its Image Texture nodes has no image")
    if image.source not in ("FILE", "GENERATED"):
        raise Unfit(f"its image {image.name} is not one still picture")
    if not image.size[0]:
        raise Unfit(f"its image {image.name} is missing or cannot be read")
    space = image.colorspace_settings
    if not (image.is_float or space.is_data or space.name in COLOUR_SPACES):
        raise Unfit(f"its image {image.name} has the colour space {space.name}")
    if image.alpha_mode == "PREMUL" and not image.is_float:
        raise Unfit(f"its image {image.name} has premultiplied alpha")
    if image.channels != 4:
        raise Unfit(f"its image {image.name} has no RGB channels")
    return image


def _sampler(graph: NodeGraph, feed: Feed) -> Sampler:
    node = feed.node
    if node.projection != "FLAT":
        raise Unfit(f"it uses {node.projection.lower()} projection")
    own = node.texture_mapping
    if own.use_min or own.use_max or (own.mapping_x, own.mapping_y) != ("X", "Y"):
        raise Unfit("its Texture Mapping limits or swaps the axes")
    matrix = _mapping(own.vector_type, own.translation[:], own.rotation[:], own.scale[:])
    wrap, vector = _wrapping(graph, graph.input(feed, "Vector"), node.extension)
    if wrap != (node.extension, node.extension) and (matrix != np.eye(4)).any():
        raise Unfit("it transforms UVs after it wraps them")
    while not vector.constant and vector.node.type == "MAPPING":
        values = (tuple(read_constant(graph, graph.feed(socket, vector.groups), "Mapping"))
                  for socket in list(vector.node.inputs)[1:])
        matrix = matrix @ _mapping(vector.node.vector_type, *values)
        vector = graph.input(vector, 0)
        if vector.constant:
            raise Unfit("its Mapping node has no UVs")
    return Sampler(_uv_layer(vector), tuple(matrix[:2, [0, 1, 3]].ravel().round(9).tolist()), wrap, node.interpolation)


def _wrapping(graph: NodeGraph, vector: Feed, extension: str) -> tuple[tuple[str, str], Feed]:
    """Returns each axis's wrap mode and the UVs before it.

    Blender's glTF importer builds mixed modes from Math nodes.
    """
    if vector.constant or vector.node.type != "COMBXYZ" or extension != "EXTEND":
        return (extension, extension), vector
    modes, sources = [], set()
    for axis, name in enumerate("XY"):
        feed, mode = graph.input(vector, axis), extension
        if not feed.constant and feed.node.type == "MATH":
            limits = [read_constant(graph, graph.input(feed, side), "wrapping")[0] for side in (1, 2)]
            mode = ("REPEAT" if feed.node.operation == "WRAP" and sorted(limits) == [0, 1] else
                    "MIRROR" if feed.node.operation == "PINGPONG" and limits[0] == 1 else "")
            feed = graph.input(feed, 0)
        if not mode or feed.constant or feed.node.type != "SEPXYZ" or feed.socket.identifier != name:
            raise Unfit("it computes its UVs")
        modes.append(mode)
        sources.add(graph.input(feed, 0))
    if len(sources) > 1 or next(iter(sources)).constant:
        raise Unfit("it computes its UVs")
    return (modes[0], modes[1]), sources.pop()


def _uv_layer(vector: Feed) -> str:
    if vector.constant or (vector.node.type == "TEX_COORD" and vector.socket.identifier == "UV"):
        return DEFAULT_UV
    if vector.node.type == "UVMAP" or (vector.node.type == "ATTRIBUTE" and vector.node.attribute_type == "GEOMETRY"):
        return layer_read_by(vector.node)
    raise Unfit(f"its texture coordinates come from a {vector.node.bl_label} node, not from UVs")


def _mapping(kind: str, location: Any, rotation: Any, scale: Any) -> Array:
    matrix = Matrix.LocRotScale(None if kind == "VECTOR" else location, Euler(rotation), scale)
    if kind == "NORMAL" or (kind == "TEXTURE" and not all(scale)):
        raise Unfit("its Mapping is not a plain transform")
    return np.array(matrix.inverted() if kind == "TEXTURE" else matrix, float)
