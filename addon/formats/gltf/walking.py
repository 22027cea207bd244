"""Reads what a walk needs from a glTF document: the starts, and the paths of animated meshes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, distinct
from ...core.mesh.transforms import composed, continuous
from ...model.carriers import Carrier, travels
from ...model.scene import Scene
from ...settings import Settings
from ...settings.walking import no_such_start
from .animations import NO_TRANSFORM, PATHS
from .document import Document, Json
from .nodes import GltfNode, instance_transforms, z_up
from .primitives import PrimitiveGroup

BETWEEN_KEYS = 8  # poses, so that a turn is followed along its arc


def with_walk_inputs(scene: Scene, document: Document, nodes: list[GltfNode],
                     groups: Mapping[GltfNode, list[PrimitiveGroup]], settings: Settings) -> Scene:
    """Adds the starts and the moving floors to the scene. Every node that `walk_from` names is a start."""
    names = [node.name for node in nodes]
    for name in settings.walk_from:
        if name not in names:
            raise no_such_start(name, names)
    by_index = {node.index: node for node in nodes}
    motions = (_motion(document, clip, by_index) for clip in document.json.get("animations", ()))
    return replace(
        scene, starts=tuple((node.name, node.world[:3, 3]) for node in nodes if node.name in settings.walk_from),
        carriers=tuple(Carrier(group.mesh, poses @ instance) for node, poses in travels(nodes, motions)
                       if node in groups and "skin" not in node.json
                       for instance in z_up(composed(*instance_transforms(document, node))) for group in groups[node]))


def _motion(document: Document, clip: Json, nodes: dict[int, GltfNode]) -> dict[GltfNode, Array]:
    """Samples the local matrices of a clip's nodes at common times, interpolating linearly between keys."""
    curves = dict(_curves(document, clip, nodes))
    if not curves:
        return {}
    keys = distinct(*(times for times, _ in curves.values()))
    times = np.interp(np.arange(0, len(keys), 1 / BETWEEN_KEYS), np.arange(len(keys)), keys)

    def sampled(node: GltfNode, path: str, usual: list[int]) -> Array:
        own_times, values = curves.get((node, path), (np.zeros(1), np.array([node.json.get(path, usual)])))
        return np.column_stack([np.interp(times, own_times, column) for column in values.T])

    return {node: z_up(composed(*(sampled(node, *each) for each in zip(PATHS, NO_TRANSFORM))))
            for node in dict.fromkeys(node for node, _ in curves)}


def _curves(document: Document, clip: Json,
            nodes: dict[int, GltfNode]) -> Iterator[tuple[tuple[GltfNode, str], tuple[Array, Array]]]:
    for channel in clip["channels"]:
        sampler, path = clip["samplers"][channel["sampler"]], channel["target"]["path"]
        if path in PATHS and (node := nodes.get(channel["target"].get("node"))):
            times, values = document.floats(sampler["input"])[:, 0], document.floats(sampler["output"])
            values = values[1::3] if sampler.get("interpolation") == "CUBICSPLINE" else values
            if values.shape == (len(times), len(NO_TRANSFORM[PATHS.index(path)])):
                yield (node, path), (times, continuous(values) if path == "rotation" else values)
