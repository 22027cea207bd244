"""Compares a compressed GLB with the uncompressed one, which all other checks read."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array
from ...core.mesh.transforms import composed
from ...formats.gltf.document import Json
from ...formats.gltf.precision import FEWEST_TEXELS, NEAREST, POSITION_ERROR, TEXEL_ERROR
from ...formats.gltf.references import follow, texture_infos
from ...model.report import some
from .file import AT_REST, GltfFile

TOLERANCES = {"NORMAL": 0.025, "TANGENT": 0.025, "TEXCOORD": 1.01 * TEXEL_ERROR / FEWEST_TEXELS, "COLOR": 1e-5}
EXACT = ("animations/*/samplers/*/input", "animations/*/samplers/*/output", "skins/*/inverseBindMatrices",
         "meshes/*/primitives/*/targets/*/*")
INSTANCES_CHECKED = 16  # of each node, vertex by vertex


def compression_faults(before: GltfFile, after: GltfFile) -> Iterator[str]:
    old, new = ([file.values(holder[key]) for holder, key in follow(file.json, *EXACT)] for file in (before, after))
    if old != new or len(before.nodes) != len(after.nodes):
        yield "compression changed nodes, clips, skins or morphs"
    elif names := [before.name(index) for index in range(len(before.nodes)) if not all(
            _agrees(before, after, index, *pair)
            for pair in zip(*(file.mesh(index).get("primitives", ()) for file in (before, after))))]:
        yield f"compression changed {some(names)} by more than it may"


def _agrees(before: GltfFile, after: GltfFile, node: int, old: Json, new: Json) -> bool:
    first, second = before.indices(old), after.indices(new)
    if old.get("mode", 4) == 4 and len(first) == len(second) and len(first) % 3 == 0:  # a triangle may start elsewhere
        turns = [np.roll(second.reshape(-1, 3), turn, axis=1) for turn in range(3)]
        if not (first.reshape(-1, 3) == turns).all(axis=2).any(axis=0).all():
            return False
    elif not np.array_equal(first, second):
        return False
    unfiltered = set(_unfiltered_sets(before, old))
    for name, accessor in old["attributes"].items():
        was, now = before.document.floats(accessor), after.document.floats(new["attributes"][name])
        if name == "POSITION":
            is_placed = "skin" not in before.nodes[node]
            if is_placed and np.linalg.norm(_placed(before, node, was) - _placed(after, node, now),
                                            axis=2).max() > POSITION_ERROR:
                return False
        elif name in ("NORMAL", "TANGENT"):
            is_unit = abs(np.linalg.norm(was[:, :3], axis=1) - 1) < 0.001
            if abs(was - now)[is_unit].max(initial=0) > TOLERANCES[name]:
                return False
        elif not np.allclose(was, now, 0, TOLERANCES.get(name.partition("_")[0], 0) * (name not in unfiltered),
                             equal_nan=True):
            return False
    return True


def _unfiltered_sets(file: GltfFile, primitive: Json) -> Iterator[str]:
    """Yields the UV sets under unfiltered textures, where the least move shows another texel."""
    for info in texture_infos(file.json["materials"][primitive["material"]]) if "material" in primitive else ():
        if file.texture(info["index"])["sampler"].get("magFilter") == NEAREST:
            transform = info.get("extensions", {}).get("KHR_texture_transform", {})
            yield f"TEXCOORD_{transform.get('texCoord', info.get('texCoord', 0))}"


def _placed(file: GltfFile, node: int, points: Array) -> Array:
    """Returns the points in world space, as (instances, points, 3), for a sample of the node's instances."""
    matrices = file.world[node][None]
    if attributes := file.instances(node):
        count = file.json["accessors"][next(iter(attributes.values()))]["count"]
        rows = np.arange(0, count, -(-count // INSTANCES_CHECKED))
        matrices = matrices @ composed(*(
            file.document.floats(attributes[path.upper()], rows).astype(float) if path.upper() in attributes
            else np.tile(rest, (len(rows), 1)) for path, rest in AT_REST.items()))
    return np.asarray(points @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3])
