"""The objects that Geometry Nodes and particles scatter. They are often in excluded collections, or in no scene."""

from collections.abc import Callable

import bpy
from bpy.types import Collection, Object

from ...model.engine_names import UNREAL_SOCKET, is_unseen_collider
from ..membership import Membership
from .prefabs import Prefabs, instanced_collection, renders


class ScatterSources:
    """Of collections that are scattered whole. Their helpers show nothing, and yet belong to every instance."""

    def __init__(self, collections: list[Collection], has_properties: Callable[[Object], object]) -> None:
        prefabs = Prefabs(collections)
        self.members = prefabs.members
        self.helpers = {item: where for item, where in self.members.items() if (
            item.type == "EMPTY" and not instanced_collection(item)
            and (has_properties(item) or UNREAL_SOCKET.search(item.name))
            if renders(item, where) else is_unseen_collider(item.name))}
        self.helper_beside = {item: helper for members in prefabs.contents.values()
                              if (helper := next(filter(self.helpers.__contains__, members), None)) for item in members}


def in_any_collection(items: set[Object]) -> dict[Object, Membership]:
    """With every collection of the file that holds each, the smallest first."""
    holders: dict[Object, list[Collection]] = {item: [] for item in items}
    for collection in sorted(bpy.data.collections, key=lambda each: len(each.all_objects)) if items else ():
        for item in items.intersection(collection.all_objects):
            holders[item].append(collection)
    return {item: Membership(tuple(found), True) for item, found in holders.items()}
