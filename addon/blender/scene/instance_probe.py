"""Estimates how many instances Geometry Nodes make, nested ones included, without expanding them.

Python cannot look into nested instances in every supported Blender, but nodes can. A temporary node tree unpacks a
small sample of each level and scales the count up.
"""

import functools
from typing import Any

import bpy

from ..compat import set_node_input

_LEVELS = 8  # Blender expands no deeper
_SAMPLE = 64


def node_instancers(depsgraph: Any) -> list[Any]:
    """The objects whose nodes may make instances, among those that the scene evaluates."""
    may_instance = functools.cache(_may_instance)
    if not any(map(may_instance, bpy.data.node_groups)):
        return []
    objects = (block.original for block in depsgraph.ids if isinstance(block, bpy.types.Object))
    return [obj for obj in objects
            if any(modifier.type == "NODES" and may_instance(modifier.node_group) for modifier in obj.modifiers)]


def estimate_instances(objects: list[Any]) -> dict[Any, float]:
    """The file is left as it was."""
    tree, mesh = _probe_tree(), bpy.data.meshes.new("Drawless probe")
    probes = {obj: _probe(obj, tree, mesh, number) for number, obj in enumerate(objects)}
    try:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        return {obj: probe.evaluated_get(depsgraph).data.vertices[0].co.x for obj, probe in probes.items()}
    finally:
        bpy.data.batch_remove([*probes.values(), mesh, tree])


def _may_instance(tree: Any) -> bool:
    return tree is not None and any(
        "Instance" in node.bl_idname or "Info" in node.bl_idname or _may_instance(getattr(node, "node_tree", None))
        for node in tree.nodes)


def _probe(obj: Any, tree: Any, mesh: Any, number: int) -> Any:
    probe = bpy.data.objects.new(f"Drawless probe {number:07}", mesh)
    modifier: Any = probe.modifiers.new("Probe", "NODES")
    modifier.node_group = tree
    set_node_input(modifier, tree.interface.items_tree["Object"].identifier, obj)
    bpy.context.scene.collection.objects.link(probe)
    return probe


def _probe_tree() -> Any:
    """Takes an object, and gives one vertex whose X is the estimate."""
    tree: Any = bpy.data.node_groups.new("Drawless probe", "GeometryNodeTree")
    tree.interface.new_socket("Result", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Object", in_out="INPUT", socket_type="NodeSocketObject")
    node = functools.partial(_add_node, tree)

    def math(operation: str, *values: object) -> Any:
        return node("ShaderNodeMath", dict(enumerate(values)), operation=operation)[0]

    def count_of(geometry: Any) -> Any:
        return node("GeometryNodeAttributeDomainSize", {0: geometry}, component="INSTANCES")["Instance Count"]

    geometry = node("GeometryNodeObjectInfo", {"Object": node("NodeGroupInput", {})["Object"]})["Geometry"]
    index = node("GeometryNodeInputIndex", {})[0]
    total, weight = 0.0, 1.0  # weight: how many instances each one of this level stands for
    for _ in range(_LEVELS):
        count = count_of(geometry)
        total = math("MULTIPLY_ADD", count, weight, total)
        step = math("CEIL", math("DIVIDE", count, _SAMPLE))
        # The middle of each step: the first instance is often a lone large one that was joined to many small ones.
        skipped = math("MODULO", math("ADD", index, math("FLOOR", math("DIVIDE", step, 2))), step)
        sample = node("GeometryNodeDeleteGeometry", {0: geometry, 1: skipped}, domain="INSTANCE")[0]
        weight = math("MULTIPLY", weight, math("DIVIDE", count, count_of(sample)))
        hollow = node("GeometryNodeDeleteGeometry", {0: sample}, domain="POINT")[0]
        geometry = node("GeometryNodeRealizeInstances", {0: hollow, "Realize All": False, "Depth": 1})[0]
    vertex = node("GeometryNodeMeshLine", {"Count": 1, "Start Location": total})[0]
    node("NodeGroupOutput", {0: vertex})
    return tree


def _add_node(tree: Any, kind: str, inputs: dict[Any, object], **properties: str) -> Any:
    """Returns the node's outputs. An input is a value or another node's output."""
    node = tree.nodes.new(kind)
    for name, setting in properties.items():
        setattr(node, name, setting)
    for key, value in inputs.items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[key])
        else:
            node.inputs[key].default_value = value
    return node.outputs
