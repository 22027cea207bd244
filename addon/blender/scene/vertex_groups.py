"""Finds the vertex groups that mean something to the game. One that shapes the mesh in Blender has done its work."""

from typing import Any


def unspent_groups(item: Any) -> list[str]:
    """Returns the groups that have weights, and that no modifier, particle system, shape key or skin reads."""
    if item.type != "MESH" or not item.vertex_groups or item.parent_type == "ARMATURE" or any(
            each.type in ("ARMATURE", "NODES") for each in item.modifiers):
        return []
    modifiers, keys = item.modifiers, item.data.shape_keys
    readers = (*modifiers, *filter(None, (getattr(each, "settings", None) for each in modifiers)),
               *item.particle_systems, *(keys.key_blocks if keys else ()))
    read = {getattr(reader, each.identifier) for reader in readers for each in reader.bl_rna.properties
            if each.type == "STRING" and each.identifier != "name"}
    unread = {group.index: group.name for group in item.vertex_groups if group.name not in read}
    found = set[int]()
    for vertex in item.data.vertices if unread else ():  # Blender has no way to read weights in bulk
        found.update(each.group for each in vertex.groups if each.group in unread and each.weight)
        if len(found) == len(unread):
            break
    return sorted(unread[index] for index in found)
