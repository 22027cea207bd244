"""The keys and drivers of a data-block."""

from typing import Any

from ..compat import action_curves, slot_of


def keyed_curves(block: Any) -> list[Any]:
    """Those of the action that plays and of the actions in its NLA tracks."""
    if not (data := getattr(block, "animation_data", None)):
        return []
    players = data, *(strip for track in data.nla_tracks for strip in track.strips)
    return [curve for each in players if each.action for curve in action_curves(each.action, slot_of(each))
            if not curve.mute]


def changing_paths(block: Any) -> set[str]:
    """The properties that a driver sets, or that have keys of several values."""
    if not (data := getattr(block, "animation_data", None)):
        return set()
    return {curve.data_path for curve in data.drivers if not curve.mute} | {
        curve.data_path for curve in keyed_curves(block)
        if curve.modifiers or len({key.co.y for key in curve.keyframe_points}) > 1}
