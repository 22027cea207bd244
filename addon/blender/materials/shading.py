"""Reads what a material needs from the mesh and the object that it is on, and whether one can see through it."""

from typing import Any

from bpy.types import Material

from ...model.materials import DEFAULT_COLOUR, DEFAULT_UV, Shading
from .images import read_image
from .lightmap_images import LIGHTMAPPER_NODE
from .node_graph import Feed, NodeGraph
from .opacity import AlphaSources, Opacity

# Node type: the property that names the layer it reads, and the layer it reads when that is empty.
LAYER_READERS = {"UVMAP": ("uv_map", DEFAULT_UV), "NORMAL_MAP": ("uv_map", DEFAULT_UV),
                 "TANGENT": ("uv_map", DEFAULT_UV), "VERTEX_COLOR": ("layer_name", DEFAULT_COLOUR),
                 "ATTRIBUTE": ("attribute_name", "")}
PROCEDURAL_TEXTURES = {"TEX_BRICK", "TEX_CHECKER", "TEX_GABOR", "TEX_GRADIENT", "TEX_MAGIC", "TEX_NOISE",
                       "TEX_VORONOI", "TEX_WAVE"}
OBJECT_NODES = {"OBJECT_INFO": "Object Info", "PARTICLE_INFO": "Particle Info", "BEVEL": "a Bevel node"}
# Exporters pass over these, and write a plain value or the unchanged image.
COMPUTING_NODES = PROCEDURAL_TEXTURES | {
    "TEX_WHITE_NOISE", "TEX_SKY", "SCRIPT", "VALTORGB", "HUE_SAT", "CURVE_RGB", "BRIGHTCONTRAST", "GAMMA", "BUMP",
    "FRESNEL", "LAYER_WEIGHT", "AMBIENT_OCCLUSION", "WIREFRAME", "MAP_RANGE", "CURVE_FLOAT", "CURVE_VEC"}
PLAIN_SHADERS = {"BSDF_PRINCIPLED", "BSDF_DIFFUSE", "EMISSION"}
GLASSY_SHADERS = {"BSDF_GLASS", "BSDF_REFRACTION", "HOLDOUT", "BSDF_RAY_PORTAL"}


def read_shading(material: Material | None, sources: AlphaSources | None = None) -> Shading:
    if material is None:
        return Shading()
    graph = NodeGraph(material)
    opacity = Opacity(material, graph, sources or AlphaSources())
    shading = Shading(opacity.alpha, two_sided=not material.use_backface_culling, needless_alpha=bool(opacity.needless))
    outputs = graph.outputs()
    if graph.tree:
        shaders = [graph.feed(output.inputs[0]).node.type for output in outputs]
        shading.kind = shaders[0] if len(shaders) == 1 and shaders[0] in PLAIN_SHADERS else None
    for output in outputs:
        if output.inputs["Volume"].is_linked:
            shading.needs_object = "a volume"
        if output.inputs["Displacement"].is_linked and material.displacement_method != "BUMP":
            shading.needs_object = "true displacement"
    for feed in graph.upstream(*(socket for output in outputs for socket in output.inputs)):
        _note_node(graph, feed, shading)
    return shading


def layer_read_by(node: Any) -> str:
    """Returns the name of the layer that a node of `LAYER_READERS` reads."""
    name, default = LAYER_READERS[node.type]
    return getattr(node, name) or default


def _note_node(graph: NodeGraph, feed: Feed, shading: Shading) -> None:
    node = feed.node
    shading.needs_object = shading.needs_object or _object_dependence(graph, feed)
    if node.type in PROCEDURAL_TEXTURES or not shading.computed:
        shading.computed = _computation(graph, feed)
    shading.adjusted = shading.adjusted or _adjustment(graph, feed)
    if node.type in LAYER_READERS and layer_read_by(node):
        shading.layers.add(layer_read_by(node))
    if (node.type == "TEX_COORD" and feed.socket.identifier == "UV") or (
            node.type == "TEX_IMAGE" and graph.input(feed, "Vector").constant):
        shading.layers.add(DEFAULT_UV)
    if node.type == "NORMAL_MAP" and node.space == "TANGENT":
        shading.tangent_layer = layer_read_by(node)
    if getattr(node, "image", None):
        shading.images.add(read_image(node.image))
    if node.type == "DISPLACEMENT" and node.space == "OBJECT":
        shading.needs_scale = "displacement in object space"
    if node.type in GLASSY_SHADERS or (
            node.type == "BSDF_PRINCIPLED" and not _is(graph.input(feed, "Transmission Weight"), 0)):
        shading.refracts = True


def _computation(graph: NodeGraph, feed: Feed) -> str:
    node, output = feed.node, feed.socket.identifier
    if node.type in COMPUTING_NODES:
        return f"{node.bl_label} node"
    if (node.type == "TEX_COORD" and output != "UV") or (node.type, output) == ("NEW_GEOMETRY", "Position"):
        return f"{output} coordinates"
    if node.type in ("MIX", "MIX_RGB", "MIX_SHADER"):
        _, first, second = _inputs(graph, feed)
        if _is_layer(first) and _is_layer(second) and first.node != second.node:
            return "mix of two textures or shaders"
    return ""


def _adjustment(graph: NodeGraph, feed: Feed) -> str:
    """Returns the name of a node that changes one image. Formats hold only a factor that multiplies it."""
    node = feed.node
    if node.type == "INVERT" or (node.type in ("MIX", "MIX_RGB") and node.blend_type != "MULTIPLY"):
        factor, *sides = _inputs(graph, feed)
        takes_one_side = _is(factor, 0) or (_is(factor, 1) and getattr(node, "blend_type", "") == "MIX")
        if not takes_one_side and (node.type == "INVERT" or any(map(_is_layer, sides))):
            return f"{node.bl_label} node"
    return ""


def _inputs(graph: NodeGraph, feed: Feed) -> list[Feed]:
    return [graph.feed(socket, feed.groups) for socket in feed.node.inputs if socket.enabled]


def _is_layer(feed: Feed) -> bool:
    """Tells whether it is an image or a surface's shader. A lightmap is not, since the engines' scripts bind it."""
    return (not feed.constant and feed.node.type in ("TEX_IMAGE", "BSDF_PRINCIPLED", "BSDF_DIFFUSE")
            and feed.node.name != LIGHTMAPPER_NODE)


def _object_dependence(graph: NodeGraph, feed: Feed) -> str:
    node, output = feed.node, feed.socket.identifier
    match node.type:
        case "TEX_COORD" if output in ("Generated", "Normal") or (output == "Object" and not node.object):
            return f"{output} coordinates"
        case "TEX_COORD" | "UVMAP" if node.from_instancer:
            return "the instancer's coordinates"
        case kind if kind in PROCEDURAL_TEXTURES and graph.input(feed, "Vector").constant:
            return f"Generated coordinates ({node.bl_label} has no vector input)"
        case "TEX_IMAGE" if node.projection == "BOX":
            return "box projection, which follows the object's axes"
        case "TEX_IMAGE" if node.image and node.image.source == "TILED":
            return "a UDIM image, which exporters split by the object's tiles"
        case "ATTRIBUTE" if node.attribute_type in ("OBJECT", "INSTANCER"):
            return f"the object attribute {node.attribute_name}"
        case "ATTRIBUTE" if node.attribute_name in ("generated", "pointiness", "random_per_island"):
            return f"the attribute {node.attribute_name}"
        case "NEW_GEOMETRY" if output in ("Pointiness", "Random Per Island", "Tangent"):
            return output
        case "TANGENT" if node.direction_type == "RADIAL":
            return "radial tangents, which follow Generated coordinates"
        case "VECT_TRANSFORM" if "OBJECT" in (node.convert_from, node.convert_to):
            return "a transform to or from object space"
        case "NORMAL_MAP" | "VECTOR_DISPLACEMENT" if "OBJECT" in node.space:
            return f"{node.bl_label} in object space"
        case "AMBIENT_OCCLUSION" if node.only_local:
            return "occlusion within the object"
    return OBJECT_NODES.get(node.type, "")


def _is(feed: Feed, value: float) -> bool:
    socket = feed.socket
    return (feed.constant or feed.node.type == "VALUE") and getattr(socket, "default_value", None) == value
