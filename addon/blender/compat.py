"""Wraps the calls that differ between Blender 4.2 and 5.x."""

from typing import Any

import bpy
from bpy.types import ID, Material, Mesh, NodesModifier, NodeTree, Object

from ..core.arrays import Array
from .temporary import Changes


def node_tree(material: Material) -> NodeTree | None:
    """Returns the tree that shades the material. Before 5.0, nodes could be switched off."""
    return material.node_tree if bpy.app.version >= (5, 0) or material.use_nodes else None


def new_node_material(name: str) -> Material:
    """Returns a new material with Blender's default Principled BSDF."""
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    return material


def like_no_material(name: str) -> Material:
    """Returns a material that renders as faces without one do. In 4.x those have no highlights."""
    material = new_node_material(name)
    if bpy.app.version < (5, 0):
        shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
        shader.inputs["Specular IOR Level"].default_value = 0
    return material


def set_point_normals(mesh: Mesh, normals: Array) -> None:
    """Sets a normal for each vertex. Before 4.5, Blender stores them in 16 bits a corner: slow and not exact."""
    if bpy.app.version >= (4, 5):
        attribute: Any = mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "POINT")
        attribute.data.foreach_set("vector", normals.ravel())
    else:
        mesh.normals_split_custom_set_from_vertices(normals.tolist())


def share_action(source: Object, target: Object) -> None:
    if source.animation_data and source.animation_data.action:
        playing: Any = source.animation_data
        animation: Any = target.animation_data_create()
        animation.action = playing.action
        if bpy.app.version >= (4, 4):
            animation.action_slot = playing.action_slot


def node_inputs_as_properties(modifier: NodesModifier) -> list[object]:
    """Returns the inputs that a Geometry Nodes modifier holds as custom properties, as it does before 5.2."""
    return [] if hasattr(modifier, "properties") else list(modifier.values())


def system_properties(block: ID) -> Any:
    """Returns add-ons' properties, which 5.0 stores apart from custom ones. A file from 4.x has them in both."""
    return (block.bl_system_properties_get() if bpy.app.version >= (5, 0) else None) or {}


def action_curves(action: Any, slot: Any = None) -> list[Any]:
    """Returns the curves of one slot of an action, or of all. Before 4.4 an action has no slots."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    strips = [strip for layer in action.layers for strip in layer.strips]
    bags = [strip.channelbag(slot) for strip in strips] if slot else [bag for each in strips
                                                                      for bag in each.channelbags]
    return [curve for bag in bags if bag for curve in bag.fcurves]


def slot_of(player: Any) -> Any:
    """Returns the action slot of animation data or of an NLA strip, or None before 4.4."""
    return getattr(player, "action_slot", None)


def slots_of(action: Any) -> list[Any]:
    return list(getattr(action, "slots", [None]))


def is_named(track: Any) -> bool:
    """Tells whether an NLA track has one strip, and a name that the user gave it."""
    return len(track.strips) == 1 and not track.name.startswith(("NlaTrack", "[Action Stash]"))


def clip_name(action: Any, track: Any) -> str:
    """Names a clip as Blender's glTF exporter does: after its action, or before 4.4 after a named NLA track."""
    return track.name if track and is_named(track) and bpy.app.version < (4, 4) else action.name


def assign_action(animation: Any, action: Any, slot: Any) -> None:
    animation.action = action
    if slot:
        animation.action_slot = slot


def play_alone(animation: Any, action: Any, slot: Any, changes: Changes) -> None:
    for name in ("use_tweak_mode", "use_nla"):
        changes.set(animation, name, False)
    if slot_of(animation):
        changes.callback(setattr, animation, "action_slot", animation.action_slot)
    elif slot:
        changes.callback(setattr, animation, "last_slot_identifier", animation.last_slot_identifier)
    changes.set(animation, "action", action)
    if slot:
        animation.action_slot = slot


def set_node_input(modifier: Any, identifier: str, value: object) -> None:
    """Sets an input of a Geometry Nodes modifier. Before 5.2 it is a custom property."""
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, identifier).value = value
    else:
        modifier[identifier] = value


RELATIVE_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
READS_ANY_FBX = bpy.app.version >= (4, 5)  # it has a second importer, which also reads ASCII and old files
