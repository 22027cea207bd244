"""Keeps edits of animated properties that have no key yet. Blender drops them whenever it evaluates the animation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy
from bpy.types import ViewLayer

from .compat import action_curves, slot_of

CUSTOM_PROPERTY = re.compile(r'\["((?:[^"\\]|\\.)*)"]$')


@contextmanager
def unkeyed_edits_kept(view_layer: ViewLayer) -> Iterator[None]:
    """Restores unkeyed edits after the block, unless the user has gone to another frame meanwhile."""
    scene: Any = view_layer.id_data
    edits = list(_edits(frame := scene.frame_current_final))
    try:
        yield
    finally:
        if edits and scene.frame_current_final == frame:
            view_layer.update()  # now, or it would drop them later
            for block, path, index, value in edits:
                if animated_value(block, path, index) not in (value, None):
                    set_animated_value(block, path, index, value)


def _edits(frame: float) -> Iterator[tuple[Any, str, int, float]]:
    """Yields each animated property whose value the playing action does not explain."""
    users = set().union(*bpy.data.user_map(subset=bpy.data.actions[:]).values()) if bpy.data.actions else set()
    for block in (each for user in users for each in (user, getattr(user, "node_tree", None))):
        if data := getattr(block, "animation_data", None):
            players = [data, *(strip for track in data.nla_tracks if not track.mute for strip in track.strips)]
            curves = {(curve.data_path, curve.array_index): curve for player in reversed(players) if player.action
                      for curve in action_curves(player.action, slot_of(player))}
            for (path, index), curve in curves.items():
                value = animated_value(block, path, index)
                if value is not None and (curve.id_data != data.action or value != curve.evaluate(frame)):
                    yield block, path, index, value


def animated_value(block: Any, path: str, index: int) -> Any:
    """Returns the value that a curve with this path and index animates, or None if there is no such property."""
    with suppress(ValueError, IndexError, ReferenceError):
        value = block.path_resolve(path)
        return value if isinstance(value, int | float | str | set | None) else value[index]


def set_animated_value(block: Any, path: str, index: int, value: Any) -> None:
    """Sets the value that a curve with this path and index animates."""
    if not isinstance(whole := block.path_resolve(path), int | float | str | set):
        whole[index] = value
    elif custom := CUSTOM_PROPERTY.search(path):
        owner = block.path_resolve(path[:custom.start()]) if custom.start() else block
        owner[bpy.utils.unescape_identifier(custom[1])] = value
    else:
        setattr(block.path_resolve(path, False).data, path.rpartition(".")[2], value)
    block.update_tag()
