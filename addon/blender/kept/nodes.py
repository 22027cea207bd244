"""Reads a level's kept objects as nodes and clips. Blender evaluates them; none of its exporters takes part."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import ID, Collection, Object, Scene

from ...core.arrays import Array
from ...core.mesh.transforms import has_shear
from ...model.loose import loose_nodes
from ...model.nodes import Channel, Clip, Node
from ...model.report import KeptEntry, some
from ..result_record import RESULT_SUFFIX
from ..scene.classifying import Verdicts
from ..scene.level import SceneLevel
from .clips import DRIVEN, Motion, sample_motion, timeline_frames
from .deformations import armatures_of, fixed_weights, shape_keys_of
from .evaluating import current_frame, evaluating
from .meshes import NodeMeshes
from .poses import has_own_motion, pose_of
from .scatters import Scattered, read_scatters
from .tracks import Track, remove_shear
from .tree import MeshRequest, Tree

VISIBLE_SHEAR = 0.01  # about half a degree


def with_nodes(read: SceneLevel, formats: Container[str]) -> SceneLevel:
    """Adds nodes and clips to the level. `formats` says which clips are needed.

    The nodes are filled in by stages, each of which needs the one before: the tree, their matrices, their meshes and
    skins, which are bound by those matrices, and the empties that take shear. Clips come last, being in their space.
    """
    scene, warnings, tree = read.scene, list[str](), Tree(read)
    warnings += [f"{item.name} is hidden in the current frame, so FBX and GLB lack any instances that it scatters. "
                 "Export from a frame that shows it." for item in tree.unread]
    meshes = NodeMeshes(read, warnings)
    tracks = [Track(item, nodes, _offset(prefab)) for (item, prefab), nodes in tree.copies.items()]
    frames = timeline_frames(scene, read.verdicts.moving)
    scattered = read_scatters(read, tree.holders, tree.prefabs, frames, warnings) if tree.holders else []
    of_templates, sampled = _add_scattered(scattered, tree, meshes, read.verdicts)
    tracks += of_templates

    blocks = {track.item: track.item for track in tracks if has_own_motion(track.item)}
    blocks |= {keys: each.item for each in tree.requests if each.deforms and (keys := shape_keys_of(each.item))
               and keys.animation_data}
    blocks |= {track.item.data: track.item for track in tracks
               if track.item.type == "CAMERA" and track.item.data.animation_data}
    poses, motions = _poses_and_motions(read, [track.item for track in tracks], blocks, formats)
    for track in of_templates:  # these stand where Blender put them
        track.before = track.nodes[0].matrix @ np.linalg.pinv(poses[track.item][0])
    for track in tracks:
        for node in track.nodes:
            node.matrix = track.before @ poses[track.item][0]
            for bone, matrix in zip(tree.bones.get(node, {}).values(), poses[track.item][1:]):
                bone.matrix = matrix
    tree.nodes += meshes.give(tree.requests, tree.bones, frames)
    warnings += [f"Only the armature {node.skins[0].armature.name} deforms {node.name} in GLB: a mesh has one skin."
                 for node in tree.nodes if len(node.skins) > 1 and "glb" in formats]
    stretches = remove_shear(tree.nodes, tracks, motions, sampled)
    clips = tuple(_clips(scene, tree, tracks, motions, frames, sampled + meshes.channels))
    warnings += _lost_shear(clips)
    level = replace(read.level, nodes=_parents_first([*tree.nodes, *stretches, *loose_nodes(read.level)]), clips=clips)
    return read.at_stage(level.reporting({"kept": _counted(level.report["kept"], tree)}).warned(*warnings))


def _counted(kept: list[KeptEntry], tree: Tree) -> list[KeptEntry]:
    """Adds counts to the report's entries. A collection's member is in the file once for each instance."""
    counts = Counter(item.name for (item, _), nodes in tree.copies.items() for _ in nodes)
    return [{**each, "count": counts[each["name"]]} if counts[each["name"]] > 1 else each for each in kept]


def _offset(prefab: Collection | None) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] -= prefab.instance_offset if prefab else 0
    return matrix


def _add_scattered(scattered: list[Scattered], tree: Tree, meshes: NodeMeshes,
                   verdicts: Verdicts) -> tuple[list[Track], list[Channel]]:
    """Returns the instances that move as their template does, and the motion of the others."""
    tracks, sampled = [], []
    for each in scattered:
        holder, item = tree.holders[each.holder], each.item
        node = tree.add(item, holder, holder, is_rendered=True, is_scattered=True)
        node.matrix = each.matrix
        if each.motion is not None:
            sampled.append(Channel(node, "matrix", each.motion))
        elif each.follows_template and item.animation_data:
            tracks.append(Track(item, [node]))
        if each.mesh:
            node.is_hidden = item in verdicts.scattered_helpers
            deforms = each.follows_template and not armatures_of(item)
            tree.requests.append(MeshRequest(node, item, meshes.of_scattered(each, each.mesh), (), deforms))
    return tracks, sampled


def _poses_and_motions(read: SceneLevel, items: list[Object], blocks: dict[Any, Object],
                       formats: Container[str]) -> tuple[dict[Object, Array], list[Motion]]:
    poses = {item: pose_of(item) for item in items if item not in blocks}
    if not blocks:
        return poses, []
    with evaluating(read.scene, blocks.values()) as evaluation:
        depsgraph = evaluation.at(current_frame(read.scene))
        poses |= {item: pose_of(item.evaluated_get(depsgraph)) for item in items if item in blocks}
        return poses, sample_motion(read.scene, read.verdicts, blocks, evaluation, formats)


def _clips(scene: Scene, tree: Tree, tracks: list[Track], motions: list[Motion], frames: Array,
           sampled: list[Channel]) -> Iterator[Clip]:
    of_objects, of_data = defaultdict(list), defaultdict[ID, list[tuple[Node, Object]]](list)
    for track in tracks:
        of_objects[track.item].append(track)
        if track.item.type == "CAMERA":
            of_data[track.item.data] += [(node, track.item) for node in track.nodes]
    for node, item, *_ in tree.requests:
        if node.mesh and node.mesh.deformation and node.mesh.deformation.morphs and (keys := shape_keys_of(item)):
            of_data[keys].append((node, item))

    def channels(motion: Motion) -> Iterator[Channel]:
        for item, visible in motion.visible.items():
            yield from (Channel(node, "visible", visible) for node in tree.blinking[item])
        for block, poses in motion.poses.items():
            for node, item in of_data[block]:
                yield (Channel(node, "weights", fixed_weights(item, poses), motion.keyed.get("", {}))
                       if block.id_type == "KEY" else Channel(node, "lens", poses))
            for track in of_objects[block]:
                own, *bones = track.before @ poses[:, 0], *poses.swapaxes(0, 1)[1:]
                for node in track.nodes:
                    yield Channel(node, "matrix", own, motion.keyed.get("", {}))
                    for (name, bone), values in zip(tree.bones.get(node, {}).items(), bones):
                        yield Channel(bone, "matrix", values, motion.keyed.get(name, {}))

    seconds = scene.render.fps_base / scene.render.fps
    for number, motion in enumerate(motions):
        yield Clip(motion.name, motion.take, (motion.frames - motion.start) * seconds, tuple(channels(motion)),
                   is_timeline=not number)
    if sampled:
        yield Clip(DRIVEN, scene.name + RESULT_SUFFIX, frames * seconds, tuple(sampled), is_timeline=True)


def _lost_shear(clips: tuple[Clip, ...]) -> list[str]:
    channels = {id(each.values): each for clip in clips for each in clip.channels if each.path == "matrix"}
    names = [each.node.name for each in channels.values() if has_shear(each.values, VISIBLE_SHEAR).any()]
    return [f"Not in FBX and GLB: the shear that changes over time of {some(names)}."] if names else []


def _parents_first(nodes: list[Node]) -> tuple[Node, ...]:
    """Orders the nodes depth first, with each node's children in the order in which they were made."""
    children = defaultdict(list)
    for node in reversed(nodes):
        children[node.parent].append(node)
    ordered, pending = [], children[None]
    while pending:
        ordered.append(pending.pop())
        pending += children[ordered[-1]]
    return tuple(ordered)
