"""Finds the meshes that repeat so often that merging their copies would cost far more memory than it saves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.mesh.streams import TANGENT
from ..core.mesh.welding import weld
from ..settings import Settings
from .instancing import can_instance
from .materials import Alpha, MaterialData, shading_of
from .meshes import MeshData

FEWEST_TRIANGLES_PER_DRAW = 4096
FEWEST_SPARED_TRIANGLES = 65536
TRIANGLES_WORTH_A_DRAW = 128  # about the bytes that the instancing cost model gives a draw call

K = TypeVar("K")


def repeated_meshes(uses: Iterable[tuple[K, MeshData, Array]], settings: Settings) -> dict[K, int]:
    """Maps each large mesh that would cost too much memory to merge to the number of its copies.

    A use is the mesh's identity in the file, its data, and the (n, 4, 4) matrices at which one object shows it. With
    instancing on, only copies that cannot be instanced count towards the cost.
    """
    if (settings.cull_region or settings.cull_box or settings.bake_lightmaps or settings.materials == "atlas"
            or settings.sort == "exact"):  # these need batches
        return {}
    placed, meshes = defaultdict[K, list[Array]](list), dict[K, MeshData]()
    for name, mesh, matrices in (use for use in uses if is_large(use[1])):
        placed[name].append(matrices)
        meshes[name] = mesh

    def merged_copies(name: K) -> int:
        matrices = np.concatenate(placed[name])
        is_instance = settings.instances & can_instance(matrices, TANGENT in meshes[name].corners.streams)
        return int(np.count_nonzero(~is_instance))

    return {name: sum(map(len, placed[name])) for name, mesh in meshes.items()
            if (merged_copies(name) - 1) * len(mesh.corners.triangles) >= FEWEST_SPARED_TRIANGLES
            and len(weld([mesh.corners]).geometry.positions) <= settings.max_vertices}


def repeated_blended(uses: Iterable[tuple[MeshData, Sequence[MaterialData | None], int]],
                     settings: Settings) -> dict[MeshData, int]:
    """Maps each partly blended mesh that is better kept, such as a tree with its leaves, to the number of its copies.

    A use is a mesh, the materials of its used slots, and how often one object shows it. Blended faces neither merge
    nor become instances, so copying them saves only the draw calls of the opaque rest.
    """
    if settings.merge_transparent or settings.bake_lightmaps:
        return {}
    counts = Counter[tuple[MeshData, tuple[bool, ...]]]()
    for mesh, materials, times in uses:
        if any(blended := tuple(shading_of(each).alpha == Alpha.BLENDED for each in materials)):
            counts[mesh, blended] += times
    # Without instancing the opaque faces are copied anyway, and for culling they must merge to hide things.
    weighs_all = settings.instances and not (settings.walks or settings.cull_region or settings.cull_box)

    def is_costly(mesh: MeshData, blended: tuple[bool, ...], times: int) -> bool:
        sizes = np.bincount(mesh.corners.slots)[mesh.used_slots]
        whole, own = int(sizes.sum()), int(sizes[list(blended)].sum())
        copied = whole if weighs_all else own
        return (times - 1) * copied >= FEWEST_SPARED_TRIANGLES and (
            2 * own >= whole or copied >= TRIANGLES_WORTH_A_DRAW * blended.count(False))

    return {mesh: times for (mesh, blended), times in counts.items() if is_costly(mesh, blended, times)}


def is_large(mesh: MeshData) -> bool:
    return len(mesh.corners.triangles) >= FEWEST_TRIANGLES_PER_DRAW * max(len(mesh.used_slots), 1)
