"""Turns the actions that an FBX importer leaves into takes: on each data-block, a muted NLA track for each.

The importers assign one action to a data-block and leave the others loose, with nothing but a name to say whose.
"""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.mesh.transforms import changes
from ...formats.fbx.outline import Take
from ..bulk import read_array
from ..compat import action_curves, assign_action, slot_of
from ..unkeyed import animated_value, set_animated_value

TAKE = "drawless_take"  # on an action: the name of the take that it is a part of
TAKE_NUMBER = "drawless_take_number"  # and its place in the file, from 1
FIRST_FRAME = 1  # where importers put the time 0

Target = tuple[str, int]  # of a curve: a property's path, and an index in it
Rest = dict[Any, dict[Target, float]]  # for each data-block: how it was before its first action played
Switches = dict[Object, dict[str, list[tuple[float, bool]]]]  # by take: a time, and whether it shows from then on
Parts = dict[str, tuple[Any, Any]]  # of one data-block: the action and the slot, by take


@contextlib.contextmanager
def recording_rest() -> Iterator[Rest]:
    """Records the animated values during an import, before the importer evaluates the scene and overwrites them."""
    rest: Rest = {}

    def note(*_: object) -> None:
        for block in _animated() if bpy.data.actions else ():
            if block not in rest:
                data = block.animation_data
                rest[block] = {target: value for target in _keys(data.action, slot_of(data))
                               if (value := animated_value(block, *target)) is not None}

    bpy.app.handlers.depsgraph_update_pre.append(note)
    try:
        yield rest
    finally:
        bpy.app.handlers.depsgraph_update_pre.remove(note)


def arrange_takes(takes: list[Take], switches: Switches, rest: Rest) -> list[str]:
    """Puts each take in an NLA track, and returns warnings.

    An object that none moves loses its keys, so it can merge.
    """
    warnings = []
    by_block: dict[Any, Parts] = defaultdict(dict)
    for block, take, action, slot in _owners(takes):
        if by_block[block].setdefault(take, (action, slot))[0] != action:
            warnings.append(f"The take {take} moves {block.name} in several layers, and Blender reads only one. "
                            "Bake the layers into one before you export.")
    for item, keys in switches.items():
        _add_switches(item, keys, by_block[item])
    for block, parts in list(by_block.items()):
        keyed = [_keys(*part) for part in parts.values()]
        shown_at_rest = {target: value for target, value in rest.get(block, {}).items()
                         if sum(target in each for each in keyed) < len(takes)}
        if block.id_type == "OBJECT" and not block.pose and block not in switches and _is_still(keyed, shown_at_rest):
            block.animation_data_clear()
            del by_block[block]
            continue
        _add_tracks(block, parts)
        if _is_still([{target: values[:1] for target, values in keyed[0].items()}], shown_at_rest):
            assign_action(block.animation_data, *next(iter(parts.values())))
        else:  # the first take would leave its pose to those that have no keys for it
            assign_action(block.animation_data, None, None)
            for target, value in rest[block].items():
                set_animated_value(block, *target, value)
    _mark_actions(takes, by_block.values())
    bpy.data.batch_remove([action for action in bpy.data.actions if action.users == action.use_fake_user])
    bpy.context.scene.frame_set(FIRST_FRAME)
    return warnings


def _mark_actions(takes: list[Take], of_blocks: Iterable[Parts]) -> None:
    """Gives each action its take's name and span, and ends the scene's frames with the first take."""
    scene, by_take = bpy.context.scene, defaultdict(set)
    for parts in of_blocks:
        for name, (action, _) in parts.items():
            by_take[name].add(action)
    for number, take in reversed(list(enumerate(takes, 1))):
        if actions := by_take[take.name]:
            ends = [_frame(time) for time in take.span] if take.span else [
                end for action in actions for end in action.frame_range]
            for action in actions:
                action[TAKE], action[TAKE_NUMBER], action.use_frame_range = take.name, number, True
                action.frame_start, action.frame_end = min(ends), max(ends)
            scene.frame_start, scene.frame_end = FIRST_FRAME, math.ceil(max(ends))


def _animated() -> list[Any]:
    blocks = (*bpy.data.objects, *bpy.data.shape_keys, *bpy.data.cameras, *bpy.data.materials)
    return [block for block in blocks if block.animation_data and block.animation_data.action]


def _owners(takes: list[Take]) -> Iterator[tuple[Any, str, Any, Any]]:
    """Yields a data-block, a take, an action and a slot for each action, in the order of the takes.

    One importer makes an action `block|take|layer` for each data-block. The other makes `take|layer`, with a slot
    that is named after each. Either may leave out the layer, and cuts long names short.
    """
    blocks = sorted(_animated(), key=lambda block: block.animation_data.action.session_uid)
    by_slot = {(block.id_type, block.name): block for block in blocks}
    expected = defaultdict(list)
    for take in takes:
        for layer in take.layers or [take.name]:
            full = take.name if layer == take.name else f"{take.name}|{layer}"
            for block in (None, *blocks):
                whole = f"{block.name}|{full}" if block else full if take.layers[1:] else take.name
                expected[unnumbered(whole)[:48]].append((block, take.name, whole.encode()))
    for action in sorted(bpy.data.actions, key=lambda action: action.session_uid):
        name, slots = unnumbered(action.name), list(getattr(action, "slots", ()))
        owned = [(by_slot[key], slot) for slot in slots if (key := (slot.target_id_type, slot.name_display)) in by_slot]
        candidates = expected[name[:48]]
        fitting = [each for each in candidates if (each[0] is None) == bool(owned) and each[2].startswith(name)]
        if fitting:
            candidates.remove(found := min(fitting, key=lambda each: each[2] not in (name, action.name.encode())))
            for block, slot in owned or [(found[0], next(iter(slots), None))]:
                yield block, found[1], action, slot


def unnumbered(name: str) -> bytes:
    """Returns a name's bytes without the number that Blender adds to a repeated one."""
    return re.sub(r"\.\d{3,}$", "", name).encode()


def _keys(action: Any, slot: Any) -> dict[Target, Array]:
    return {(curve.data_path, curve.array_index): read_array(curve.keyframe_points, "co", np.float32, 2)[:, 1]
            for curve in action_curves(action, slot) if curve.keyframe_points}


def _is_still(takes: list[dict[Target, Array]], rest: dict[Target, float]) -> bool:
    values = defaultdict(list, {target: [np.array([value])] for target, value in rest.items()})
    for take in takes:
        for target, keyed in take.items():
            values[target].append(keyed)
    return not any(changes(np.concatenate(each)) for each in values.values())


def _add_switches(item: Object, keys: dict[str, list[tuple[float, bool]]], parts: Parts) -> None:
    data, is_hidden = item.animation_data or item.animation_data_create(), item.hide_render
    for take, own in keys.items():
        assign_action(data, *parts.get(take, (None, None)))
        for time, shown in own:
            item.hide_render = not shown
            item.keyframe_insert("hide_render", frame=_frame(time))
        parts[take] = data.action, slot_of(data)
    item.hide_render = is_hidden


def _add_tracks(block: Any, parts: Parts) -> None:
    for take, (action, slot) in parts.items():
        track = block.animation_data.nla_tracks.new()
        track.name, track.mute = take, True
        strip = track.strips.new(take, int(action.frame_range[0]), action)
        if slot:
            strip.action_slot = slot


def _frame(seconds: float) -> float:
    render = bpy.context.scene.render
    return round(FIRST_FRAME + seconds * render.fps / render.fps_base, 4)
