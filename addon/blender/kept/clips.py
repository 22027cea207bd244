"""Samples the motion of kept objects, frame by frame: the scene's timeline, and each action by itself.

Objects that do not depend on each other play their actions side by side, so more objects need no more passes.
"""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import filterfalse
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Object, Scene

from ...core.arrays import Array
from ...core.mesh.transforms import changes
from ..compat import action_curves, clip_name, is_named, play_alone, slot_of, slots_of
from ..importing.takes import TAKE, TAKE_NUMBER
from ..result_record import RESULT_SUFFIX
from ..scene.classifying import Verdicts
from ..scene.curves import keyed_curves
from ..scene.hiding import blinks
from ..scene.relations import is_simulated
from ..temporary import Changes
from .deformations import armatures_of
from .dependence import Dependence
from .evaluating import Evaluation, evaluating
from .poses import follows_plainly, pose_of, reset_bones

DRIVEN = "Driven"  # the clip of what moves with no action of its own
PATH = re.compile(r'(?:pose\.bones\["(.*)"]\.|key_blocks\[".*"]\.)?(?:delta_)?(location|rotation|scale|value)')
PATH_NAMES = {"location": "translation", "value": "weights"}

Keyed = dict[str, dict[str, str]]  # by bone, or under "": the interpolation of each glTF path that has keys


@dataclass(eq=False)
class Motion:
    """A sampled clip. Its poses are stored by data-block, since they are not yet assigned to nodes."""

    name: str
    take: str
    frames: Array
    poses: dict[ID, Array] = field(default_factory=dict)  # for each frame
    keyed: Keyed = field(default_factory=dict)
    start: float = 0  # the frame at which its time is 0
    visible: dict[Object, Array] = field(default_factory=dict)  # for each frame, of the objects that blink


@dataclass(eq=False)
class _Solo:
    """An action that its data-block plays alone, while all that it depends on plays as in the timeline."""

    block: Any
    action: Any
    slot: Any
    track: Any
    motion: Motion
    sampled: list[tuple[Any, Motion]] = field(default_factory=list)  # its own block, and those that go with it

    @property
    def disturbs(self) -> bool:
        """Tells whether its block then moves differently from the timeline."""
        data = self.block.animation_data
        is_at_rest = _is_armature(self.block) and self.block.data.pose_position == "REST"
        return bool(self.action != data.action or data.nla_tracks or is_at_rest)


def timeline_frames(scene: Scene, blocks: Iterable[Any]) -> Array:
    """Returns the scene's frames, extended to the end of every action that plays."""
    ends = [round(_frames_of(data.action, scene)[-1])
            for block in blocks if (data := block.animation_data) and data.action]
    return np.arange(scene.frame_start, max([scene.frame_end, *ends]) + 1.0)


def _frames_of(action: Any, scene: Scene) -> Array:
    """Returns the scene's frames that show an action. With Time Stretching they differ from the action's own."""
    first, last = np.array(action.frame_range) * scene.render.frame_map_new / scene.render.frame_map_old
    return np.union1d([first, last], np.arange(math.ceil(first + 0.01), last - 0.01))


def sample_motion(scene: Scene, verdicts: Verdicts, blocks: dict[Any, Object], evaluation: Evaluation,
                  formats: Container[str]) -> list[Motion]:
    """Returns the timeline, then a motion for each action, and last the motion of what has no action.

    `blocks` maps each data-block to an object that shows it. What none of `formats` holds is not sampled.
    """
    armatures, dependence = list(filter(_is_armature, blocks)), Dependence()
    solos = {block: _solos(block, _fbx_name(item) if item in verdicts.members else item.name, armatures == [block],
                           scene) for block, item in blocks.items()}
    in_armature_clips = _add_shape_keys(solos, blocks, dependence)
    driven = [block for block in blocks if not solos[block] and block not in in_armature_clips
              and block.id_type != "CAMERA" and not is_simulated(block) and not _has_only_takes(block)]
    timeline, others = _sample_timeline(scene, verdicts, blocks, driven, evaluation, formats)

    wanted = [solo for own in solos.values() for solo in own if "glb" in formats
              or any(motion.take for _, motion in solo.sampled)]
    wanted.sort(key=lambda solo: solo.action.get(TAKE_NUMBER, 0))
    for group in _passes(wanted, dependence):
        keyed_frames = {solo.motion: solo.motion.frames for solo in group if _may_go_on(solo)}
        for motion in keyed_frames:
            motion.frames = np.union1d(motion.frames, np.arange(scene.frame_start, scene.frame_end + 1))
        # In the source, another action would leave its values behind.
        in_source = keyed_frames and verdicts.scene_is_referenced and not any(solo.disturbs for solo in group)
        with Changes() as undo:
            shown = _in_source(scene, blocks, False, undo) if in_source else evaluation
            for solo in group:
                _start(solo, undo)
            _sample(shown, [each for solo in group for each in solo.sampled], {})
        for motion, frames in keyed_frames.items():
            _trim(motion, frames)
    motions = list(dict.fromkeys(motion for solo in wanted for _, motion in solo.sampled))
    # What a take moves is in the timeline even if it stands still, or an importer would start it on that take.
    in_takes = {block for motion in motions if motion.take for block in motion.poses}
    timeline.poses = {block: poses for block, poses in timeline.poses.items() if block in in_takes or changes(poses)}
    return [timeline, *motions, others]


def _sample_timeline(scene: Scene, verdicts: Verdicts, blocks: dict[Any, Object], driven: list[Any],
                     evaluation: Evaluation, formats: Container[str]) -> tuple[Motion, Motion]:
    """Returns FBX's take of the whole scene, and glTF's clip of what is driven. Only the take simulates physics."""
    def sampled(wanted: Iterable[Any], simulates: bool) -> Motion:
        motion = Motion("", scene.name + RESULT_SUFFIX, timeline_frames(scene, blocks))
        pairs = [(block, motion) for block in wanted]
        in_source = pairs and (simulates or verdicts.scene_is_referenced)
        # A simulation must pass through every frame anyway.
        spans = {block: span for block, _ in pairs if not simulates and (span := _keyed_span(block, scene))}
        with Changes() as undo:
            _sample(_in_source(scene, blocks, simulates, undo) if in_source else evaluation, pairs, spans)
        return motion

    simulates = bool(scene.rigidbody_world and scene.rigidbody_world.enabled and any(map(is_simulated, blocks)))
    timeline = sampled(filterfalse(_has_only_takes, blocks) if "fbx" in formats else (), simulates)
    driven = driven if "glb" in formats else []
    plain = timeline if timeline.poses and not simulates else sampled(driven, False)
    length = scene.frame_end - scene.frame_start + 1
    others = Motion(DRIVEN, "", plain.frames[:length], {
        block: poses for block in driven if changes(poses := plain.poses[block][:length], 1e-4)})
    others.visible = {block: shown for block in driven
                      if block in plain.visible and np.diff(shown := plain.visible[block][:length]).any()}
    return timeline, others


def _in_source(scene: Scene, blocks: dict[Any, Object], simulates: bool, undo: Changes) -> Evaluation:
    evaluation = undo.enter_context(evaluating(scene, blocks.values(), in_source=True))
    if scene.rigidbody_world and not simulates:
        undo.set(scene.rigidbody_world, "enabled", False)
    return evaluation


def _is_armature(block: Any) -> bool:
    return bool(getattr(block, "pose", None))


def _is_only_keyed(block: Any) -> bool:
    """Tells whether keys alone decide the block's pose, with no driver, constraint or physics."""
    if not block.animation_data or block.animation_data.drivers:
        return False
    return block.id_type != "OBJECT" or (
        follows_plainly(block) and not (block.pose and any(bone.constraints for bone in block.pose.bones)))


def _keyed_span(block: Any, scene: Scene) -> tuple[int, int] | None:
    """Returns the frames outside which the block's pose is constant, or None if its keys do not tell."""
    if not _is_only_keyed(block) or not (curves := keyed_curves(block)) or any(
            curve.modifiers or curve.extrapolation != "CONSTANT" for curve in curves):
        return None
    data = block.animation_data
    ends = [*(end for curve in curves for end in curve.range()), *(data.action.frame_range if data.action else ()),
            *(end for track in data.nla_tracks for strip in track.strips
              for end in (strip.frame_start - 1, strip.frame_end + 1))]
    stretch = scene.render.frame_map_new / scene.render.frame_map_old
    return math.floor(min(ends) * stretch), math.ceil(max(ends) * stretch)


def _may_go_on(solo: _Solo) -> bool:
    """Tells whether the block may move outside its playing action's frames. A cycle does not count: engines loop it."""
    if solo.action != solo.block.animation_data.action or TAKE in solo.action:
        return False
    return len(solo.sampled) > 1 or not _is_only_keyed(solo.block) or any(
        any(each.type != "CYCLES" or each.mode_after != "REPEAT" for each in curve.modifiers)
        if curve.modifiers else curve.extrapolation != "CONSTANT" for curve in action_curves(solo.action, solo.slot))


def _trim(motion: Motion, frames: Array) -> None:
    """Cuts a motion down to these frames, unless something moves before or after them."""
    first, last = motion.frames.searchsorted(frames[[0, -1]])
    if not any(changes(part.astype(float), 1e-4) for values in (*motion.poses.values(), *motion.visible.values())
               for part in (values[:first + 1], values[last:])):
        chosen, motion.frames = motion.frames.searchsorted(frames), frames
        motion.poses = {block: values[chosen] for block, values in motion.poses.items()}
        motion.visible = {block: values[chosen] for block, values in motion.visible.items()}


def _has_only_takes(block: Any) -> bool:
    """Tells whether all of the block's motion is in imported FBX takes, so that it needs no take of the timeline."""
    if not (data := block.animation_data) or data.drivers or getattr(block, "constraints", None):
        return False
    actions = {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)} - {None}
    return bool(actions) and all(TAKE in action for action in actions)


def _solos(block: Any, owner: str, is_only_armature: bool, scene: Scene) -> list[_Solo]:
    """Lists the action that plays, then those in NLA tracks. A lone armature gets every action that moves bones."""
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
    solos = []
    for action, slot in slots.items():
        if curves := action_curves(action, slot):
            track, own, frames = tracks.get(action, [None])[0], action.get(TAKE), _frames_of(action, scene)
            take = f"{owner}|{_fbx_name(action)}" if track and action != data.action else ""
            motion = Motion(own or clip_name(action, track), own or take, frames, keyed=_keyed(curves),
                            start=frames[0] if own else 0)
            solos.append(_Solo(block, action, slot, track, motion, [(block, motion)]))
    return solos


def _fbx_name(block: ID) -> str:
    """Returns the name that Blender's FBX exporter gives a block in a take's name. Engines refer to takes by name."""
    return f"{block.name}_L_{block.library.name}" if block.library else block.name


def _add_shape_keys(solos: dict[Any, list[_Solo]], blocks: dict[Any, Object], dependence: Dependence) -> set[Any]:
    """Adds shape keys to the solos that they belong to. Returns those that an armature's actions drive."""
    in_armature_clips = set()
    for keys, item in blocks.items():
        if keys.id_type != "KEY":
            continue
        if solos[keys]:
            owners = () if _has_only_takes(keys) else dict.fromkeys([item, item.parent, *armatures_of(item)])
            for solo in (solo for owner in owners for solo in solos.get(owner, ())):
                _add_to_take(solo, keys, solos[keys])
            continue
        inputs = dependence.inputs(keys, lambda block: solos.get(block) or _is_armature(block))
        for leader in filter(solos.get, {*inputs, *armatures_of(item)}):
            in_armature_clips |= {keys} if _is_armature(leader) else set()
            for solo in solos[leader]:
                solo.sampled.append((keys, solo.motion))
    return in_armature_clips


def _add_to_take(solo: _Solo, keys: Any, own: list[_Solo]) -> None:
    """Adds an object's shape keys to its take, since an engine plays one take at a time.

    They play their part of the same action, or their action in a track of the same name, or else as in the timeline.
    """
    if not (take := solo.motion.take):
        return
    track = solo.track.name if solo.track and is_named(solo.track) else None
    alike = [each for each in own if each.action == solo.action] or [
        each for each in own if each.track and each.track.name == track]
    player = alike[0] if alike else solo
    player.sampled.append((keys, Motion("", take, player.motion.frames, start=player.motion.start)))


def _passes(solos: list[_Solo], dependence: Dependence) -> list[list[_Solo]]:
    """Groups the solos that can play side by side, because none of them disturbs what another reads."""
    passes: list[tuple[list[_Solo], set[Any], set[Any]]] = []  # with the blocks that each reads and disturbs
    inputs = cache(dependence.inputs)
    for solo in solos:
        read = {each for block, _ in solo.sampled for each in (block, *inputs(block))}
        disturbed = {solo.block} if solo.disturbs else set()
        group = next((each for each in passes if disturbed.isdisjoint(each[1]) and read.isdisjoint(each[2])), None)
        if group is None:
            passes.append(group := ([], set(), set()))
        group[0].append(solo)
        group[1].update(read)
        group[2].update(disturbed)
    return [group[0] for group in passes]


def _keyed(curves: list[Any]) -> Keyed:
    keyed: Keyed = {}
    for curve in curves:
        if found := PATH.match(curve.data_path):
            paths, path = keyed.setdefault(bpy.utils.unescape_identifier(found[1] or ""), {}), found[2]
            path, keys = PATH_NAMES.get(path, path), curve.keyframe_points
            steps = keys and not curve.modifiers and all(key.interpolation == "CONSTANT" for key in keys)
            paths[path] = "STEP" if steps and paths.get(path) != "LINEAR" else "LINEAR"
    return keyed


def _start(solo: _Solo, undo: Changes) -> None:
    block = solo.block
    undo.callback(block.update_tag)
    if _is_armature(block):
        undo.set(block.data, "pose_position", "POSE")
        if solo.action != block.animation_data.action and TAKE not in solo.action:
            reset_bones(block, undo)
    play_alone(block.animation_data, solo.action, solo.slot, undo)
    block.update_tag()


def _sample(evaluation: Evaluation, wanted: list[tuple[Any, Motion]], spans: dict[Any, tuple[int, int]]) -> None:
    """Samples each block's poses into its motion. Outside its span, a block has the pose of the span's nearer end."""
    by_frame, poses, repeats = defaultdict(list), defaultdict(list), {}
    visible = {block: list[bool]() for block, _ in wanted if block.id_type == "OBJECT" and blinks(block)}
    for block, motion in wanted:
        span = spans.get(block, (-np.inf, np.inf))
        frames, repeats[block, motion] = np.unique(motion.frames.clip(*span), return_counts=True)
        for frame in frames.tolist():
            by_frame[frame].append((block, motion))
    for frame in sorted(by_frame):
        depsgraph = evaluation.at(frame)
        for block, motion in by_frame[frame]:
            poses[block, motion].append(pose_of(evaluated := block.evaluated_get(depsgraph)))
            if block in visible:
                visible[block].append(not evaluated.hide_render)
    for block, motion in wanted:
        motion.poses[block] = np.repeat(poses[block, motion], repeats[block, motion], axis=0)
        if block in visible:
            motion.visible[block] = np.repeat(visible[block], repeats[block, motion])
