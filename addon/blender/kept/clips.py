"""Samples the motion of kept objects, frame by frame: the scene's timeline, and each action by itself.

Objects play their actions side by side, so the number of passes is that of one object's actions, not that of all.
"""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

from ...core.arrays import Array
from ...core.mesh.transforms import changes
from ..compat import action_curves, clip_name, play_alone, slot_of, slots_of
from ..importing.takes import TAKE
from ..result_record import RESULT_SUFFIX
from ..scene.classifying import Verdicts
from ..scene.hiding import blinks
from ..scene.relations import is_simulated
from ..temporary import Changes
from .deformations import armature_of
from .evaluating import Evaluation, evaluating
from .poses import pose_of, reset_bones

DRIVEN = "Driven"  # the clip of what moves with no action of its own
PATH = re.compile(r'(?:pose\.bones\["(.*)"]\.|key_blocks\[".*"]\.)?(?:delta_)?(location|rotation|scale|value)')
PATH_NAMES = {"location": "translation", "value": "weights"}

Keyed = dict[str, dict[str, str]]  # by bone, or under "": the interpolation of each glTF path that has keys


@dataclass
class Motion:
    """A clip whose poses are by data-block, not yet by node."""

    name: str
    take: str
    frames: Array
    poses: dict[ID, Array] = field(default_factory=dict)  # for each frame
    keyed: Keyed = field(default_factory=dict)
    start: float = 0  # the frame at which its time is 0
    visible: dict[Object, Array] = field(default_factory=dict)  # for each frame, of the objects that blink


class _Play(NamedTuple):
    block: Any
    action: Any
    slot: Any
    motion: Motion


def timeline_frames(scene: Scene, blocks: Iterable[Any]) -> Array:
    """It goes on to the end of every action that plays."""
    ends = [round(data.action.frame_range[1]) for block in blocks if (data := block.animation_data) and data.action]
    return np.arange(scene.frame_start, max([scene.frame_end, *ends]) + 1.0)


def sample_motion(scene: Scene, verdicts: Verdicts, blocks: dict[Any, Object], evaluation: Evaluation,
                  formats: Container[str]) -> list[Motion]:
    """The timeline, what is driven in it, and the actions. `blocks` has an object that shows each."""
    armatures = [block for block in blocks if getattr(block, "pose", None)]
    plays = {block: _plays(block, item, armatures == [block], formats) for block, item in blocks.items()}
    followers = defaultdict(list)  # shape keys that drivers set follow the actions of their armature
    for block, item in blocks.items():
        if block.id_type == "KEY" and not plays[block] and plays.get(armature := armature_of(item)):
            followers[armature].append(block)
    following = {key for keys in followers.values() for key in keys}
    bodies = set(filter(is_simulated, blocks))
    driven = [block for block in blocks if "glb" in formats and not plays[block] and block.id_type != "CAMERA"
              and block not in bodies and block not in following and not _has_only_takes(block)]

    timeline = Motion("", scene.name + RESULT_SUFFIX, timeline_frames(scene, blocks))
    wanted = [(block, timeline) for block in (blocks if "fbx" in formats else driven) if not _has_only_takes(block)]
    simulates = "fbx" in formats and bodies and scene.rigidbody_world and scene.rigidbody_world.enabled
    if wanted and (simulates or verdicts.scene_is_referenced):
        with evaluating(scene, blocks.values(), in_source=True) as source:
            _sample(source, wanted)
    else:
        _sample(evaluation, wanted)
    length = scene.frame_end - scene.frame_start + 1
    others = Motion(DRIVEN, "", timeline.frames[:length], {
        block: poses for block in driven if changes(poses := timeline.poses[block][:length], 1e-4)})
    others.visible = {block: shown for block in driven
                      if block in timeline.visible and np.diff(shown := timeline.visible[block][:length]).any()}
    # With clips, even what stands still is in the timeline, or an importer would start it on its first clip.
    timeline.poses = {block: poses for block, poses in timeline.poses.items()
                      if changes(poses) or any(play.motion.take for play in plays[block])}

    motions = [timeline]
    for turn in zip_longest(*plays.values()):
        with Changes() as undo:
            playing = list(filter(None, turn))
            for play in playing:
                _start(play, undo)
            _sample(evaluation, [(block, play.motion) for play in playing
                                 for block in (play.block, *followers[play.block])])
        motions += [play.motion for play in playing]
    return [*motions, others]


def _has_only_takes(block: Any) -> bool:
    """Whether all its motion is in the takes of an FBX file, which then need no take of the timeline beside them."""
    if not (data := block.animation_data) or data.drivers or getattr(block, "constraints", None):
        return False
    actions = {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)} - {None}
    return bool(actions) and all(TAKE in action for action in actions)


def _plays(block: Any, item: Object, is_only_armature: bool, formats: Container[str]) -> list[_Play]:
    """The action that plays, then those in NLA tracks. glTF gives a lone armature every action that moves bones."""
    data = block.animation_data
    if not data or (block.id_type == "CAMERA" and not _has_only_takes(block)):
        return []
    tracks = {strip.action: (track, strip) for track in data.nla_tracks for strip in track.strips if strip.action}
    slots = {data.action: slot_of(data)} if data.action else {}
    slots |= {action: slot_of(strip) for action, (_, strip) in tracks.items() if action not in slots}
    for action in bpy.data.actions if is_only_armature and not _has_only_takes(block) else ():
        for slot in slots_of(action):
            if any(curve.data_path.startswith("pose.") for curve in action_curves(action, slot)):
                slots.setdefault(action, slot)
    plays = []
    for action, slot in slots.items():
        own_take = action.get(TAKE)
        take = own_take or (f"{item.name}|{action.name}" if action in tracks and action != data.action else "")
        if (take or "glb" in formats) and (curves := action_curves(action, slot)):
            first, last = action.frame_range
            frames = np.union1d([first, last], np.arange(math.ceil(first + 0.01), last - 0.01))
            name = own_take or clip_name(action, tracks.get(action, [None])[0])
            motion = Motion(name, take, frames, keyed=_keyed(curves), start=first if own_take else 0)
            plays.append(_Play(block, action, slot, motion))
    return plays


def _keyed(curves: list[Any]) -> Keyed:
    keyed: Keyed = {}
    for curve in curves:
        if found := PATH.match(curve.data_path):
            paths, path = keyed.setdefault(bpy.utils.unescape_identifier(found[1] or ""), {}), found[2]
            path, keys = PATH_NAMES.get(path, path), curve.keyframe_points
            steps = keys and not curve.modifiers and all(key.interpolation == "CONSTANT" for key in keys)
            paths[path] = "STEP" if steps and paths.get(path) != "LINEAR" else "LINEAR"
    return keyed


def _start(play: _Play, undo: Changes) -> None:
    block = play.block
    undo.callback(block.update_tag)
    if getattr(block, "pose", None):
        undo.set(block.data, "pose_position", "POSE")
        if play.action != block.animation_data.action and TAKE not in play.action:
            reset_bones(block, undo)
    play_alone(block.animation_data, play.action, play.slot, undo)
    block.update_tag()


def _sample(evaluation: Evaluation, wanted: list[tuple[Any, Motion]]) -> None:
    by_frame, poses = defaultdict(list), defaultdict(list)
    visible = {block: list[bool]() for block, _ in wanted if block.id_type == "OBJECT" and blinks(block)}
    for block, motion in wanted:
        for frame in motion.frames.tolist():
            by_frame[frame].append(block)
    for frame in sorted(by_frame):
        depsgraph = evaluation.at(frame)
        for block in by_frame[frame]:
            poses[block].append(pose_of(evaluated := block.evaluated_get(depsgraph)))
            if block in visible:
                visible[block].append(not evaluated.hide_render)
    for block, motion in wanted:
        motion.poses[block] = np.array(poses[block])
        if block in visible:
            motion.visible[block] = np.array(visible[block])
