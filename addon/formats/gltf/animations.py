"""Writes clips as glTF animations."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.mesh.transforms import IDENTITY, Y_UP, changes, continuous, decomposed
from ...model.nodes import Channel, Clip, Node, local_matrices
from .document import Document, Json
from .references import POINTER

PATHS = ("translation", "rotation", "scale")
NO_TRANSFORM = ([0, 0, 0], [0, 0, 0, 1], [1, 1, 1])
FROM_Y_UP = Y_UP.T
VISIBILITY = "KHR_node_visibility"


def transform_fields(matrices: Array) -> list[Json]:
    """What a node says of each local matrix. glTF's defaults are left out."""
    parts = (part.astype(np.float32).tolist() for part in decomposed(matrices))
    return [{path: value for path, value, usual in zip(PATHS, transform, NO_TRANSFORM) if value != usual}
            for transform in zip(*parts)]


def axes_of(node: Node | None) -> Array:
    """Bones, lights and cameras have the same axes in glTF as in the model. All else is turned, to have Y up."""
    return FROM_Y_UP if node is None or node.kind == "object" else IDENTITY


def write_visibility(document: Document, index: int, visible: bool) -> None:
    """The extension is optional, so a viewer that lacks it shows the node."""
    document.use(VISIBILITY)
    node = document.json["nodes"][index]
    node["extensions"] = node.get("extensions", {}) | {VISIBILITY: {"visible": visible}}


def add_animations(document: Document, clips: Sequence[Clip], indices: dict[Node, int]) -> None:
    """A property that has no keys and stays as its node has it is left out, so that clips can play together."""
    animations: dict[str, Json] = {}
    targets: set[tuple[str, Node, str]] = set()
    for clip in (clip for clip in clips if clip.name):
        animation = animations.setdefault(clip.name, {"name": clip.name, "channels": [], "samplers": []})
        times = (clip.times - min(clip.times[0], 0)).astype(np.float32)  # glTF has no time before 0
        inputs = cache(lambda is_whole, times=times: document.add_accessor(
            times if is_whole else np.unique(times[[0, -1]]), None, bounded=True))
        samplers: dict[object, dict[str, int]] = {}
        for channel in (channel for channel in clip.channels if channel.path != "lens"):
            node = channel.node
            if (key := (id(channel.values), id(axes_of(node)), id(axes_of(node.parent)))) not in samplers:
                samplers[key] = {}
                for path, values in _curves(channel, document.json["nodes"][indices[node]]):
                    is_whole, is_switch = changes(values), path == "visible"
                    values = (values if is_whole else values[:2]).astype(np.uint8 if is_switch else np.float32)
                    samplers[key][path] = len(animation["samplers"])
                    animation["samplers"].append({
                        "input": inputs(is_whole),
                        "interpolation": "STEP" if is_switch else channel.keyed.get(path, "LINEAR"),
                        "output": document.add_accessor(values.ravel() if path == "weights" else values, None)})
            for path, sampler in samplers[key].items():
                if (clip.name, node, path) not in targets:
                    targets.add((clip.name, node, path))
                    animation["channels"].append({"sampler": sampler, "target": _target(document, indices, node, path)})
    document.json.setdefault("animations", []).extend(each for each in animations.values() if each["channels"])


def _target(document: Document, indices: dict[Node, int], node: Node, path: str) -> Json:
    if path != "visible":
        return {"node": indices[node], "path": path}
    write_visibility(document, indices[node], node.visible)
    document.use(POINTER)
    return {"path": "pointer",
            "extensions": {POINTER: {"pointer": f"/nodes/{indices[node]}/extensions/{VISIBILITY}/visible"}}}


def _curves(channel: Channel, written: Json) -> Iterator[tuple[str, Array]]:
    if channel.path != "matrix":
        yield channel.path, channel.values.astype(np.float32)
        return
    node = channel.node
    translation, rotation, scale = decomposed(local_matrices(channel.values, axes_of(node), axes_of(node.parent)))
    for path, values, default in zip(PATHS, (translation, continuous(rotation), scale), NO_TRANSFORM):
        if node.kind == "bone" or path in channel.keyed or changes(np.vstack([written.get(path, default), values])):
            yield path, values
