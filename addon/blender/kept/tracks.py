"""Groups the nodes that move alike, and adds empties to carry the shear that a node cannot hold."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from bpy.types import Object

from ...core.arrays import Array
from ...core.mesh.transforms import IDENTITY, has_shear, stretch_of
from ...model.nodes import Channel, Node
from .clips import Motion


@dataclass
class Track:
    """The nodes of one object. Each one's matrix is the constant `before` times the object's pose."""

    item: Object
    nodes: list[Node]
    before: Array = field(default_factory=lambda: IDENTITY)


def remove_shear(nodes: list[Node], tracks: list[Track], motions: list[Motion], channels: list[Channel]) -> list[Node]:
    """Puts an empty that stretches above each sheared node, which then only turns. Returns those empties.

    It takes the stretch out of the node's matrix, its track's `before` and its values in `channels`.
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
    stretches |= still
    for channel in (each for each in channels if each.node in stretches):
        channel.values[:] = np.linalg.inv(stretches[channel.node]) @ channel.values
    for node, stretch in stretches.items():
        node.parent, node.matrix = Node("Unscaled", node.parent, stretch), np.linalg.inv(stretch) @ node.matrix
    return [node.parent for node in stretches if node.parent]
