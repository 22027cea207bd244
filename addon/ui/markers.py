"""Empties that mark a place for an option: a start, or a camera region."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Context, Object, Operator

from ..blender.result_record import source_of
from ..blender.stored_settings import store, stored


class AddsMarker:
    """A base for operators."""

    bl_options = {"REGISTER", "UNDO"}
    poll_message_set: Any

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("It is added to the source scene, in Object Mode")
        return context.mode == "OBJECT" and source_of(context.scene) == context.scene


def add_marker(context: Context, option: str, name: str, display: str, place: Iterable[float]) -> Object:
    """A new empty, selected, at the end of the option's list."""
    marker, others = bpy.data.objects.new(name, None), stored(context.scene, option) or ()
    marker.empty_display_type, marker.location, marker.show_in_front = display, place, True
    context.scene.collection.objects.link(marker)
    store(context.scene, option, [*([others] if isinstance(others, str) else others), marker])
    select_only(context, [marker])
    return marker


def select_only(context: Context, chosen: list[Object]) -> None:
    for item in list(context.view_layer.objects.selected):
        item.select_set(False)
    for item in chosen:
        item.select_set(True)
    context.view_layer.objects.active = chosen[0]


class DRAWLESS_OT_add_start(AddsMarker, Operator):
    """Add an empty at the 3D cursor, and let the player start on the floor below it"""

    bl_idname = "drawless.add_start"
    bl_label = "Add Player Start"

    def execute(self, context: Context) -> set[str]:
        add_marker(context, "walk_from", "Player Start", "SINGLE_ARROW", context.scene.cursor.location)
        return {"FINISHED"}


CLASSES = (DRAWLESS_OT_add_start,)
