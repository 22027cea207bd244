"""Compares clips by name, length and sampled pose. It evaluates the curves of actions, and parses the files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils import Euler, Matrix

from ..blender.compat import action_curves, clip_name, slot_of
from ..blender.importing.takes import TAKE
from ..blender.result_record import RESULT_SUFFIX
from ..blender.temporary import Changes
from ..core.arrays import Array
from ..core.mesh.transforms import composed
from ..formats.fbx import AXES
from ..formats.fbx.takes import TICKS_PER_SECOND
from ..formats.gltf.loading import load_gltf
from ..model.report import some
from .gltf.file import AT_REST, TO_Z_UP, GltfFile
from .stored_batches import fbx_links, fields, name_of

SAMPLES = 9
TRANSFORM = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
TIMELINE = "of the scene"
LIBRARY = re.compile(r"_L_[^|]*")  # in the name of a take, after what is linked

Curve = tuple[Array, Array]  # (keys,) seconds, and (keys, width) values


@dataclass(frozen=True)
class Motion:
    """What one action does to an object, a bone or a shape key."""

    node: str
    kind: str  # as `Node.kind`, or "weight"
    clip: str  # in glTF
    take: str  # in FBX
    span: tuple[float, float]  # seconds
    times: Array  # whole frames, at which files have keys
    poses: Array | None  # matrices or weights; None if more than the action decides them
    on_timeline: Array  # which of the times show the action alone, while the scene plays
    key: str = ""  # the shape key's name


@dataclass(frozen=True)
class Track:
    """What one clip in a file does to a node or a morph."""

    end: float
    poses: Callable[[Array], Array]


def read_motions(scene: Scene, items: Iterable[Object]) -> list[Motion]:
    """Returns the motions of the actions that each object and its shape keys play or have in NLA tracks."""
    return [motion for item in items for block in (item, getattr(item.data, "shape_keys", None))
            if block and block.animation_data for motion in _motions(scene, item, block)]


def _motions(scene: Scene, item: Object, block: Any) -> Iterator[Motion]:
    data, seconds = block.animation_data, scene.render.fps_base / scene.render.fps
    stretch = scene.render.frame_map_new / scene.render.frame_map_old
    strips = {strip.action: (track, strip) for track in data.nla_tracks for strip in track.strips if strip.action}
    players = {action: strip for action, (_, strip) in strips.items()} | ({data.action: data} if data.action else {})
    bones = list(item.pose.bones) if item.pose and block == item else []
    is_alone = not (data.drivers or item.constraints or item.rigid_body or any(bone.constraints for bone in bones))
    holders = {"": item} | {bone.path_from_id(): bone for bone in bones} if block == item else {
        key.path_from_id(): key for key in block.key_blocks[1:]
        if block.use_relative and not key.mute and not item.modifiers and not item.show_only_shape_key}
    for action, player in players.items():
        first, last = np.array(action.frame_range) * stretch
        frames = np.unique(np.linspace(np.ceil(first), np.floor(last), SAMPLES).round())
        frames = frames[(first <= frames) & (frames <= last)]
        curves = defaultdict(list)
        for curve in action_curves(action, slot_of(player)) if len(frames) else ():
            path, _, name = curve.data_path.rpartition(".")
            if path in holders and name.removeprefix("delta_") in (*TRANSFORM, "value") and not curve.is_empty and not (
                    curve.mute or (curve.group and curve.group.mute)):
                curves[path].append((name, curve))
        is_mixed = bool(strips) or data.action_influence != 1 or data.action_blend_type != "REPLACE"
        shown = (frames >= scene.frame_start) & (player != data or not is_mixed)
        own_take = action.get(TAKE)  # of an FBX input, which keeps its name and starts at 0
        clip, zero = own_take or clip_name(action, strips.get(action, [None])[0]), first if own_take else 0
        take = LIBRARY.sub("", own_take or (TIMELINE if player == data else f"{item.name}|{action.name}"))
        for path, own in curves.items():
            holder = holders[path]
            kind = "weight" if block != item else "bone" if path else {"LIGHT": "light", "CAMERA": "camera"}.get(
                item.type, "object")
            is_plain = is_alone and (kind != "bone" or _inherits_all(holder.bone))
            from_rest = kind == "bone" and player != data and not own_take
            yield Motion(holder.name if kind == "bone" else item.name, kind, clip, take,
                         ((first - zero) * seconds, (last - zero) * seconds), (frames - zero) * seconds,
                         _poses(holder, own, frames / stretch, from_rest) if is_plain else None, shown,
                         holder.name if kind == "weight" else "")


def _inherits_all(bone: Any) -> bool:
    return bone.use_inherit_rotation and bone.inherit_scale == "FULL" and bone.use_local_location


def _poses(holder: Any, curves: list[tuple[str, Any]], frames: Array, from_rest: bool) -> Array:
    if not hasattr(holder, "matrix_basis"):
        return np.clip([curves[0][1].evaluate(frame) for frame in frames], holder.slider_min, holder.slider_max)
    poses = []
    with Changes() as changes:
        for name in {*TRANSFORM, *(name for name, _ in curves)}:
            changes.callback(setattr, holder, name, getattr(holder, name)[:])
        if from_rest:
            holder.matrix_basis = Matrix()
        for frame in frames.tolist():
            for name, curve in curves:
                getattr(holder, name)[curve.array_index] = curve.evaluate(frame)
            poses.append(np.array(holder.matrix_basis))
    if hasattr(holder, "bone") and holder.bone.use_connect:
        for pose in poses:
            pose[:3, 3] = 0
    return np.array(poses)


def motion_faults(expected: list[Motion], path: Path, in_blend: Callable[[], list[Motion]]) -> Iterator[str]:
    """Describes the clips that a file lacks or has wrong. For a .blend, `in_blend` reads those of the open file."""
    if not expected:
        return
    tracks = (_glb_tracks(path) if path.suffix == ".glb" else _fbx_tracks(path) if path.suffix == ".fbx"
              else _blend_tracks(in_blend()))
    faults = defaultdict(list)
    for motion in expected:
        name = motion.take if path.suffix == ".fbx" else motion.clip
        if path.suffix == ".fbx" and name == TIMELINE and not (motion.on_timeline.any() and _moves(motion)):
            continue
        found = [_fault(motion, track, path.suffix) for track in tracks.get((name, motion.node, motion.key), ())]
        if all(found):
            faults[f"the clip {name} {found[0] if found else 'is missing'}"].append(motion.node)
    yield from (f"{fault} for {some(nodes)}" for fault, nodes in list(faults.items())[:5])


def _moves(motion: Motion) -> bool:
    return motion.poses is not None and bool(np.ptp(motion.poses[motion.on_timeline], axis=0).max() > 1e-3)


def _fault(motion: Motion, track: Track, suffix: str) -> str:
    """Describes how a track differs from a motion, or returns "".

    Poses are compared relative to one of them, in the node's own axes, so that no parent matters.
    """
    is_timeline = suffix == ".fbx" and motion.take == TIMELINE
    start = {".glb": min(motion.span[0], 0), ".fbx": 0 if is_timeline else motion.span[0], ".blend": 0}[suffix]
    end = (motion.times[-1] if is_timeline else motion.span[1]) - start
    if track.end < end - 1e-3 or (track.end > end + 1e-3 and not is_timeline and not motion.key):
        return f"lasts {track.end:.4g} s, not {end:.4g} s,"
    if motion.poses is None:
        return ""
    chosen = motion.on_timeline | (not is_timeline)
    wanted, found = motion.poses[chosen], track.poses(motion.times[chosen] - start)
    if motion.kind != "weight":
        axes = (AXES.get(motion.kind, np.eye(4)) if suffix == ".fbx" else
                TO_Z_UP if suffix == ".glb" and motion.kind == "object" else np.eye(4))
        base = int(abs(np.linalg.det(wanted)).argmax())
        if abs(np.linalg.det(wanted[base])) < 1e-12:
            return ""
        wanted, found = np.linalg.inv(wanted[base]) @ wanted, axes @ np.linalg.pinv(found[base]) @ found @ axes.T
    return "" if np.allclose(found, wanted, atol=2e-3 * max(1, abs(wanted).max())) else "has other poses"


Tracks = dict[tuple[str, str, str], list[Track]]  # by clip, node and shape key; instances share a name


def _blend_tracks(motions: list[Motion]) -> Tracks:
    def poses(motion: Motion, times: Array) -> Array:
        own = motion.poses if motion.poses is not None else np.full((len(motion.times), 4, 4), np.nan)
        return np.asarray(own[abs(motion.times - times[:, None]).argmin(axis=1)])

    tracks: Tracks = defaultdict(list)
    for motion in motions:
        tracks[motion.clip, motion.node, motion.key].append(Track(motion.span[1], partial(poses, motion)))
    return tracks


def _at(curve: Curve, times: Array) -> Array:
    """Samples a curve. The times lie on keys or between equal ones, so the kind of interpolation does not matter."""
    return np.column_stack([np.interp(times, curve[0], column) for column in curve[1].T])


def _weights(curve: Curve, times: Array) -> Array:
    return np.asarray(np.interp(times, *curve))


def _glb_tracks(path: Path) -> Tracks:
    def matrices(node: dict[str, Any], curves: dict[str, Curve], times: Array) -> Array:
        return composed(*(_at(curves[part], times) if part in curves else np.tile(node.get(part, rest), (len(times), 1))
                          for part, rest in AT_REST.items()))

    file, tracks = GltfFile(load_gltf(path)), defaultdict(list)
    for clip in file.json.get("animations", ()):
        by_node = defaultdict[int, dict[str, Curve]](dict)
        for channel in (each for each in clip["channels"] if "node" in each["target"]):
            times, values = (file.document.floats(clip["samplers"][channel["sampler"]][end])
                             for end in ("input", "output"))
            by_node[channel["target"]["node"]][channel["target"]["path"]] = times[:, 0], values.reshape(len(times), -1)
        for index, curves in by_node.items():
            if weights := curves.pop("weights", None):
                for name, column in zip(file.mesh(index).get("extras", {}).get("targetNames", ()), weights[1].T):
                    tracks[clip["name"], file.name(index), name].append(
                        Track(weights[0][-1], partial(_weights, (weights[0], column))))
            if curves:
                tracks[clip["name"], file.name(index), ""].append(
                    Track(max(times[-1] for times, _ in curves.values()), partial(matrices, file.nodes[index], curves)))
    return tracks


def _fbx_tracks(path: Path) -> Tracks:
    def matrices(curves: dict[bytes, Curve], times: Array) -> Array:
        parts = [np.hstack([_at(curves[b"Lcl " + part + b"d|" + axis], times) for axis in (b"X", b"Y", b"Z")])
                 for part in (b"Translation", b"Rotation", b"Scaling")]
        return np.array([Matrix.LocRotScale(place, Euler(np.radians(turn)), scale)
                         for place, turn, scale in zip(*parts)])

    wholes = defaultdict(list)
    links = fbx_links(path)
    for part, whole, as_property in links:
        wholes[part.props[0], whole.id].append((whole, as_property))

    def above(element: Any, *kinds: bytes) -> list[Any]:
        return [each for whole, _ in wholes[element.props[0], kinds[0]]
                for each in (above(whole, *kinds[1:]) if kinds[1:] else [whole])]

    tracks, by_model = defaultdict(list), defaultdict[tuple[str, str, int], dict[bytes, Curve]](dict)
    for part, group, axis in (link for link in links if link[0].id == b"AnimationCurve"):
        keys = fields(part)
        times, values = np.array(keys[b"KeyTime"]) / TICKS_PER_SECOND, np.array(keys[b"KeyValueFloat"])
        for take in map(name_of, above(group, b"AnimationLayer", b"AnimationStack")):
            take = LIBRARY.sub("", take)
            for model, as_property in wholes[group.props[0], b"Model"]:
                by_model[take, name_of(model), model.props[0]][as_property + axis] = times, values[:, None]
            for key in above(group, b"Deformer"):
                for model in above(key, b"Deformer", b"Geometry", b"Model"):
                    tracks[take, name_of(model), name_of(key)].append(
                        Track(times[-1], partial(_weights, (times, values / 100))))
    for (take, name, _), curves in by_model.items():
        if sum(name.startswith(b"Lcl ") for name in curves) == 9:
            tracks[take, name, ""].append(Track(max(times[-1] for times, _ in curves.values()),
                                                partial(matrices, curves)))
    return tracks | {(TIMELINE, node, key): found for (take, node, key), found in tracks.items()
                     if take.endswith(RESULT_SUFFIX)}
