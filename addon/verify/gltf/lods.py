"""Reads the levels of detail from a GLB as it ships, and checks them at rest, in poses and with morphs."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from ...core.arrays import Array, rows, starts_of
from ...core.mesh.skinning import skinned, telling_poses
from ...formats.gltf.document import Document, Json
from ...formats.gltf.files import read_asset
from ...formats.gltf.poses import influences_of, skin_poses
from ...formats.gltf.references import LODS
from ..lod_levels import ROUNDING, LodFault, level_fault

POSES = 6  # so many poses that bend most are tried, and as many that are evenly spread
MORPHS = 4  # so many of the largest morphs are tried

Part = tuple[tuple[float, ...], tuple[float, ...]]  # its box and its errors, which all its materials share


def lod_faults(path: Path, shipped: Document, exact: Document,
               merged: Container[str]) -> Iterator[tuple[str, LodFault]]:
    """Yields each mesh whose LODs have a fault, by name.

    `shipped` was loaded from `path`, and `exact` is from before compression. `merged` names the batches that are not
    instanced.
    """
    content = read_asset(path)[0]  # loading drops the extension
    for mesh, index in {node["mesh"]: index for index, node in enumerate(content.get("nodes", ()))
                        if "mesh" in node}.items():
        name, own = content["nodes"][index].get("name") or f"nodes[{index}]", shipped.json["meshes"][mesh]["primitives"]
        before = exact.json["meshes"][exact.json["nodes"][index]["mesh"]]["primitives"]
        stored = [each.get("extensions", {}).get(LODS) for each in content["meshes"][mesh]["primitives"]]
        primitives = [(primitive, lods, old) for primitive, lods, old in zip(own, stored, before) if lods]
        if primitives:
            moved = max(np.nan_to_num(abs(_points(shipped, new) - _points(exact, old))).max()
                        for new, _, old in primitives)
            if fault := _mesh_fault(shipped, [each[:2] for each in primitives], 4 * float(moved), name in merged):
                yield name, fault


def _points(document: Document, primitive: Json) -> Array:
    return document.floats(primitive["attributes"]["POSITION"])


def _mesh_fault(document: Document, primitives: list[tuple[Json, Json]], slack: float,
                is_merged: bool) -> LodFault | None:
    at_rest, pieces = [_points(document, each) for each, _ in primitives], defaultdict[Part, list[list[Array]]](list)
    for (primitive, lods), points, first in zip(primitives, at_rest, starts_of(np.array(list(map(len, at_rest))))):
        full, simple = (document.array(each["indices"]).reshape(-1, 3) if "indices" in each
                        else np.empty((0, 3), int) for each in (primitive, lods))
        counts = [part["triangles"] for part in lods["parts"]]
        of_full, of_simple = [each[0] for each in counts], [count for each in counts for count in each[1:]]
        if (sum(of_full), sum(of_simple)) != (len(full), len(simple)) or simple.max(initial=0) >= len(points):
            return LodFault("does not fit its indices")
        fulls, simples = (iter(np.split(indices.astype(int) + first, starts_of(np.array(own, int))[1:-1]))
                          for indices, own in ((full, of_full), (simple, of_simple)))
        for part in lods["parts"]:
            versions = [next(fulls), *(next(simples) for _ in part["errors"])]
            pieces[tuple(part["box"]), tuple(part["errors"])].append(versions)
    parts = {key: list(map(np.concatenate, zip(*versions))) for key, versions in pieces.items() if key[1]}
    points = np.concatenate(at_rest)
    for (box, _), (full, *_) in parts.items():
        margin, corners = slack + ROUNDING * max(map(abs, box)), rows(points, full)
        if (corners + margin < box[:3]).any() or (corners - margin > box[3:]).any():
            return LodFault("has a box that is too small")
    for state, shape in (("", points), *_deformed(document, [each for each, _ in primitives], at_rest)):
        for (_, errors), (full, *levels) in parts.items():
            if fault := level_fault(errors, rows(shape, full), [rows(shape, each) for each in levels], slack=slack,
                                    is_merged=is_merged):
                return fault._replace(text=fault.text + state)
    return None


def _deformed(document: Document, primitives: list[Json], at_rest: list[Array]) -> Iterator[tuple[str, Array]]:
    """Yields the points of all primitives with each of the largest morphs, and then in some poses."""
    points = np.concatenate(at_rest)
    morphs = [np.concatenate([document.floats(target["POSITION"]) if "POSITION" in target else 0 * own
                              for target, own in zip(targets, at_rest)])
              for targets in zip(*(each.get("targets", ()) for each in primitives))]
    for offsets in sorted(morphs, key=lambda each: -abs(each).max())[:MORPHS]:
        yield ", with a morph", points + offsets
    moved, joints, weights = zip(*(influences_of(document, each) for each in primitives))
    firsts = starts_of(np.array(list(map(len, at_rest))))
    influences = (np.concatenate([each + first for each, first in zip(moved, firsts)]), np.concatenate(joints),
                  np.concatenate(weights))
    if len(influences[0]) and len(poses := skin_poses(document, primitives[0])):
        spread = poses[::-(-len(poses) // POSES)][:POSES * (len(poses) > POSES)]
        for pose in (*telling_poses(points, influences, poses, POSES), *spread):
            yield ", in a pose", skinned(points, influences, pose)
