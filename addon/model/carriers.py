"""Finds floors that the world's triangles do not show: hidden colliders, and lifts along their paths."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ..core.arrays import Array
from .meshes import MeshData
from .nodes import Clip, Node, Posed, lineage, world_matrix
from .sources import Source


class Carrier(NamedTuple):
    mesh: MeshData
    poses: Array  # (n, 4, 4) its world matrices in the course of a clip; one if it stands still


T = TypeVar("T", bound=Posed)


def carriers_of(nodes: Sequence[Node], clips: Iterable[Clip], sources: Sequence[Source]) -> Iterator[Carrier]:
    """Yields the hidden colliders where they stand, and the meshes that clips move. Skinned ones are left out."""
    hidden = ((node, world_matrix(node)[None]) for node in nodes if node.is_hidden)
    for node, poses in (*hidden, *travels(nodes, (clip.motion for clip in clips))):
        if node.mesh and not node.skins:
            yield Carrier(node.mesh.source_in(sources).mesh, poses)


def travels(nodes: Iterable[T], motions: Iterable[Mapping[T, Array]]) -> Iterator[tuple[T, Array]]:
    """Yields each node that a motion moves, descendants included, with its world matrices over time.

    A motion maps some nodes to their local matrices, all sampled at the same times.
    """
    children = defaultdict(list)
    for node in nodes:
        children[node.parent].append(node)

    for motion in motions:
        pending = [(node, world_matrix(node.parent) @ own if node.parent else own)
                   for node, own in motion.items() if motion.keys().isdisjoint(lineage(node.parent))]
        for node, poses in pending:
            yield node, poses
            pending += [(child, poses @ motion.get(child, child.matrix)) for child in children[node]]
