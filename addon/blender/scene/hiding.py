"""Objects that do not render now, and yet belong to the level: a clip or the game shows them later."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Object

from ...model.keys import HIDDEN
from ..compat import action_curves
from ..temporary import Changes


def mark_hidden(items: Iterable[Object]) -> None:
    """For an importer. FBX and GLB then hold these with their descendants and meshes, switched off."""
    for item in items:
        item[HIDDEN] = True
    for item in filter(is_marked_hidden, bpy.data.objects):
        item.hide_render = True


def is_marked_hidden(item: Object | None) -> bool:
    """Itself, or through an ancestor."""
    while item and not item.get(HIDDEN):
        item = item.parent
    return item is not None


def blinks(item: Object) -> bool:
    """Whether keys or a driver say when it renders."""
    data: Any = item.animation_data
    if not data:
        return False
    actions = {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)} - {None}
    return any(curve.data_path == "hide_render" and not curve.mute
               for curves in (data.drivers, *map(action_curves, actions)) for curve in curves)


def shows_later(item: Object) -> bool:
    return item.hide_render and (blinks(item) or is_marked_hidden(item))


def mute_viewport_keys(changes: Changes) -> None:
    """They would hide objects again as soon as Blender evaluates them."""
    drivers = (data.drivers for item in bpy.data.objects if (data := item.animation_data))
    for curves in (*drivers, *map(action_curves, bpy.data.actions)):
        for curve in curves:
            if curve.data_path == "hide_viewport":
                changes.set(curve, "mute", True)
