"""Where the nodes of a glTF document stand, and the poses that they and its clips give its skins."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array, distinct, rows
from ...core.mesh.skinning import Influences
from ...core.mesh.transforms import composed, continuous
from .document import Document, Json
from .references import follow

AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
MOST_TIMES = 64  # of a clip's keys, evenly chosen

Curves = dict[tuple[int, str], Array]  # by node and path, a value for each time


def world_matrices(content: Json) -> tuple[Array, set[int]]:
    """Each node's, and the nodes whose scale in the world a clip may change."""
    nodes = content.get("nodes", [])
    world = composed(*(np.reshape([node.get(path, rest) for node in nodes], (-1, len(rest)))
                       for path, rest in AT_REST.items()))
    for index in (index for index, node in enumerate(nodes) if "matrix" in node):
        world[index] = np.reshape(nodes[index]["matrix"], (4, 4)).T
    targets = [holder[key] for holder, key in follow(content, "animations/*/channels/*/target")]
    pointers = {target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer") for target in targets}
    growing = {target.get("node", -1) for target in targets if target["path"] == "scale"}
    growing |= {index for index in range(len(nodes)) if f"/nodes/{index}/scale" in pointers}
    pending = list(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())})
    for index in pending:
        if children := nodes[index].get("children"):
            world[children] = world[index] @ world[children]
            growing.update(children if index in growing else ())
            pending += children
    return world, growing


def influences_of(document: Document, primitive: Json, vertices: Array | None = None) -> Influences:
    """Returns the joints and weights of these vertices, or of all. Its points count within `vertices`."""
    attributes, chosen = primitive["attributes"], slice(None) if vertices is None else vertices
    sets = [name[6:] for name in attributes if name[:7] == "JOINTS_" and f"WEIGHTS{name[6:]}" in attributes]
    if not sets:
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    joints, weights = (np.hstack([document.floats(attributes[kind + name], chosen) for name in sets])
                       for kind in ("JOINTS", "WEIGHTS"))
    return np.nonzero(weights > 0)[0], joints[weights > 0].astype(int), weights[weights > 0]


def skin_poses(document: Document, primitive: Json) -> Array:
    """Returns (poses, joints, 4, 4) for the skinned nodes that show a primitive, each in its own space, with Y up."""
    content, found = document.json, list[Array]()
    nodes = content.get("nodes", [])
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", ())}
    for index, node in enumerate(nodes):
        if "skin" in node and "mesh" in node and any(each is primitive
                                                     for each in content["meshes"][node["mesh"]]["primitives"]):
            found += _poses(document, index, parents)
    joints = max((each.shape[1] for each in found), default=0)
    return np.concatenate([np.empty((0, joints, 4, 4)), *(
        np.pad(each, ((0, 0), (0, joints - each.shape[1]), (0, 0), (0, 0)), "edge") for each in found)])


def _poses(document: Document, index: int, parents: dict[int, int]) -> Iterator[Array]:
    nodes = document.json["nodes"]
    skin = document.json["skins"][nodes[index]["skin"]]
    binds = (document.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)[:len(skin["joints"])]
             if "inverseBindMatrices" in skin else np.eye(4))
    moving: dict[int, None] = {}  # the joints, the node and their ancestors, parents first
    for start in (*skin["joints"], index):
        line = [start]
        while line[-1] in parents and line[-1] not in moving:
            line.append(parents[line[-1]])
        moving |= dict.fromkeys(line[::-1])
    clips = (_curves(document, clip, moving) for clip in document.json.get("animations", ()))
    for curves in ({}, *filter(None, clips)):
        count, world = max(map(len, curves.values()), default=1), dict[int | None, Array]({None: np.eye(4)})
        for each in moving:
            local = composed(*(curves.get((each, path), np.tile(nodes[each].get(path, rest), (count, 1)))
                               for path, rest in AT_REST.items()))
            if "matrix" in nodes[each]:
                local[:] = np.reshape(nodes[each]["matrix"], (4, 4)).T
            world[each] = world[parents.get(each)] @ local
        joints = np.stack([world[joint] for joint in skin["joints"]], axis=1)
        yield np.linalg.pinv(np.nan_to_num(world[index]))[:, None] @ joints @ binds


def _curves(document: Document, clip: Json, nodes: dict[int, None]) -> Curves:
    """Samples what a clip does to these nodes, at common times."""
    keyed = {}
    for channel in clip["channels"]:
        sampler, target = clip["samplers"][channel["sampler"]], channel["target"]
        if target["path"] in AT_REST and target.get("node") in nodes:
            times, values = document.floats(sampler["input"])[:, 0], document.floats(sampler["output"])
            values = values[1::3] if sampler.get("interpolation") == "CUBICSPLINE" else values
            if values.shape == (len(times), len(AT_REST[target["path"]])):
                keyed[target["node"], target["path"]] = times, continuous(values) if values.shape[1] == 4 else values
    if not keyed:
        return {}
    keys = distinct(*(times for times, _ in keyed.values()))
    keys = rows(keys, np.unique(np.linspace(0, len(keys) - 1, MOST_TIMES).round().astype(int)))
    return {key: np.column_stack([np.interp(keys, times, column) for column in values.T])
            for key, (times, values) in keyed.items()}
