"""Reads a level's kept objects as nodes and clips. Blender evaluates them; none of its exporters takes part."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from bpy.types import ID, Collection, Object, Scene

from ...core.arrays import Array
from ...core.mesh.transforms import IDENTITY, has_shear, stretch_of
from ...model.loose import loose_nodes
from ...model.nodes import Channel, Clip, Node
from ..result_record import RESULT_SUFFIX
from ..scene.classifying import Verdicts
from ..scene.level import SceneLevel
from .clips import DRIVEN, Motion, sample_motion, timeline_frames
from .deformations import armatures_of, fixed_weights, shape_keys_of
from .evaluating import current_frame, evaluating
from .meshes import NodeMeshes
from .poses import has_own_motion, pose_of
from .scatters import Scattered, read_scatters
from .tree import Shown, Tree


@dataclass
class _Track:
    """Nodes that move alike: as their object does, after a matrix that is the same at all times."""

    item: Object
    nodes: list[Node]
    before: Array = field(default_factory=lambda: IDENTITY)


def with_nodes(read: SceneLevel, formats: Container[str]) -> SceneLevel:
    """`formats` says which clips are needed."""
    scene, warnings, tree = read.scene, list[str](), Tree(read)
    warnings += [f"{item.name} is hidden in the current frame, so FBX and GLB lack any instances that it scatters. "
                 "Export from a frame that shows it." for item in tree.unread]
    meshes = NodeMeshes(read, warnings)
    tracks = [_Track(item, nodes, _offset(prefab)) for (item, prefab), nodes in tree.copies.items()]
    frames = timeline_frames(scene, read.verdicts.moving)
    scattered = read_scatters(read, tree.holders, tree.prefabs, frames, warnings) if tree.holders else []
    followers, sampled = _add_scattered(scattered, tree, meshes, read.verdicts)
    tracks += followers

    blocks = {track.item: track.item for track in tracks if has_own_motion(track.item)}
    blocks |= {keys: each.item for each in tree.shown if each.deforms and (keys := shape_keys_of(each.item))
               and keys.animation_data}
    blocks |= {track.item.data: track.item for track in tracks
               if track.item.type == "CAMERA" and track.item.data.animation_data}
    poses, motions = _poses_and_motions(read, [track.item for track in tracks], blocks, formats)
    for track in followers:  # these stand where Blender put them
        track.before = track.nodes[0].matrix @ np.linalg.pinv(poses[track.item][0])
    for track in tracks:
        for node in track.nodes:
            node.matrix = track.before @ poses[track.item][0]
            for bone, matrix in zip(tree.bones.get(node, {}).values(), poses[track.item][1:]):
                bone.matrix = matrix
    tree.nodes += meshes.give(tree.shown, tree.bones)
    warnings += [f"Only the armature {node.skins[0].armature.name} deforms {node.name} in GLB: a mesh has one skin."
                 for node in tree.nodes if len(node.skins) > 1 and "glb" in formats]
    stretches = _remove_shear(tree.nodes, tracks, motions)
    clips = _clips(scene, tree, tracks, motions, frames, sampled)
    level = replace(read.level, nodes=_parents_first([*tree.nodes, *stretches, *loose_nodes(read.level)]),
                    clips=tuple(clips))
    return replace(read, level=level.warned(*warnings))


def _offset(prefab: Collection | None) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] -= prefab.instance_offset if prefab else 0
    return matrix


def _add_scattered(scattered: list[Scattered], tree: Tree, meshes: NodeMeshes,
                   verdicts: Verdicts) -> tuple[list[_Track], list[Channel]]:
    """Returns the instances that move as their template does, and the motion of the others."""
    followers, sampled = [], []
    for each in scattered:
        holder, item = tree.holders[each.holder], each.item
        node = tree.add(item, holder, holder, is_rendered=True, is_scattered=True)
        node.matrix = each.matrix
        if each.motion is not None:
            sampled.append(Channel(node, "matrix", each.motion))
        elif each.follows_template and item.animation_data:
            followers.append(_Track(item, [node]))
        if each.mesh:
            node.is_hidden = item in verdicts.scattered_helpers
            deforms = each.follows_template and not armatures_of(item)
            tree.shown.append(Shown(node, item, meshes.of_scattered(each, each.mesh), (), deforms))
    return followers, sampled


def _poses_and_motions(read: SceneLevel, items: list[Object], blocks: dict[Any, Object],
                       formats: Container[str]) -> tuple[dict[Object, Array], list[Motion]]:
    poses = {item: pose_of(item) for item in items if item not in blocks}
    if not blocks:
        return poses, []
    with evaluating(read.scene, blocks.values()) as evaluation:
        depsgraph = evaluation.at(current_frame(read.scene))
        poses |= {item: pose_of(item.evaluated_get(depsgraph)) for item in items if item in blocks}
        return poses, sample_motion(read.scene, read.verdicts, blocks, evaluation, formats)


def _remove_shear(nodes: list[Node], tracks: list[_Track], motions: list[Motion]) -> list[Node]:
    """Nodes cannot hold shear. An empty that stretches, with a child that turns, can. Returns those empties.

    Shear comes from a parent inverse, or from a constraint under a stretched parent. Either holds in every frame.
    """
    samples, stretches = defaultdict(list), dict[Node, Array]()
    for motion in motions:
        for block, poses in motion.poses.items():
            samples[block].append(poses)
    for track in (track for track in tracks if track.item in samples):
        item, first = track.item, track.nodes[0]
        matrices = track.before @ np.concatenate([poses[:, 0] for poses in samples[item]])
        if has_shear(matrices).any():
            above = [item.matrix_parent_inverse, item.parent.matrix_world.inverted_safe()] if item.parent else []
            candidates = [stretch_of(each)
                          for each in (*(track.before @ np.array(each) for each in above), first.matrix)]
            stretch = min(candidates, key=lambda each: has_shear(np.linalg.inv(each) @ matrices).sum())
            stretches |= dict.fromkeys(track.nodes, stretch)
            track.before = np.linalg.inv(stretch) @ track.before
    sheared = has_shear(np.reshape([node.matrix for node in nodes], (-1, 4, 4)))
    still = {node: stretch_of(node.matrix) for node in compress(nodes, sheared)
             if node not in stretches and node.kind != "bone" and np.isfinite(node.matrix).all()}
    for track in tracks:
        if track.nodes[0] in still:
            track.before = np.linalg.inv(still[track.nodes[0]]) @ track.before
    for node, stretch in (stretches | still).items():
        node.parent, node.matrix = Node("Unscaled", node.parent, stretch), np.linalg.inv(stretch) @ node.matrix
    return [node.parent for node in stretches | still if node.parent]


def _clips(scene: Scene, tree: Tree, tracks: list[_Track], motions: list[Motion], frames: Array,
           sampled: list[Channel]) -> Iterator[Clip]:
    of_objects, of_data = defaultdict(list), defaultdict[ID, list[tuple[Node, Object]]](list)
    for track in tracks:
        of_objects[track.item].append(track)
        if track.item.type == "CAMERA":
            of_data[track.item.data] += [(node, track.item) for node in track.nodes]
    for node, item, *_ in tree.shown:
        if node.mesh and node.mesh.deformation and node.mesh.deformation.morphs:
            of_data[item.data.shape_keys].append((node, item))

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
    if sampled:  # an empty above an instance took its shear
        sampled = [each._replace(values=np.linalg.inv(parent.matrix) @ each.values)
                   if (parent := each.node.parent) and parent.name == "Unscaled" else each for each in sampled]
        yield Clip(DRIVEN, scene.name + RESULT_SUFFIX, frames * seconds, tuple(sampled), is_timeline=True)


def _parents_first(nodes: list[Node]) -> tuple[Node, ...]:
    """Depth first, with each node's children in the order in which they were made."""
    children = defaultdict(list)
    for node in reversed(nodes):
        children[node.parent].append(node)
    ordered, pending = [], children[None]
    while pending:
        ordered.append(pending.pop())
        pending += children[ordered[-1]]
    return tuple(ordered)
