"""Takes close-ups of faces that lie just over others, to see that compression has left the same one in front."""

import numpy as np

from ...cache import Cache
from ...core.arrays import Array
from ...core.lod.coverage import Cameras
from ...core.mesh.close_faces import TOUCHING, closing
from ...formats.gltf.world_faces import WorldFaces
from ...model.comparison import Comparison
from ...model.report import some
from ..faces import fronts_of
from ..masks import PIXELS_ALLOWED, mask_pictures
from .file import GltfFile

SIZE = 96
CLOSE_UPS = 64  # of the largest faces whose gap may have closed
APART = 4 * TOUCHING  # the least gap that counts


def layer_comparison(subject: str, exact: GltfFile, shipped: GltfFile) -> Comparison:
    faces = WorldFaces(exact.document)
    before, after = (faces.corners(file.document, file.document.floats) for file in (exact, shipped))
    pairs = faces.close_pairs(before, Cache(False))
    pairs = pairs.only((abs(pairs.gaps) > APART) & (closing(pairs, before, after) > abs(pairs.gaps) - TOUCHING))
    pairs = pairs.only(np.unique([pairs.probed, pairs.hosts], axis=1, return_index=True)[1])
    sizes = np.linalg.norm(fronts_of(before[pairs.probed]), axis=1)
    found, names = Comparison(subject, []), []
    for own, host, gap, normal in zip(*pairs.only(np.argsort(-sizes)[:CLOSE_UPS])):
        cameras = Cameras(before[[own]], SIZE, np.sign(gap) * normal[None])
        old, new = (_gaps(cameras, corners[[own]], corners[[host]]) for corners in (before, after))
        in_front = (old > APART) & np.isfinite(new)
        if (in_front & (new < TOUCHING / 4)).sum() > PIXELS_ALLOWED:
            names.append(exact.name(faces.node_of(own)))
            if not found.pictures:
                found.view = f"close to {names[0]}"
                found.different, found.pictures = mask_pictures(in_front, in_front & (new >= TOUCHING / 4))
    if names := list(dict.fromkeys(names)):
        found.faults.append(f"compression moved a face of {some(names)} through one that lies close to it")
    return found


def _gaps(cameras: Cameras, own: Array, host: Array) -> Array:
    """Returns a picture of how far one triangle is from the other, and NaN where they do not overlap."""
    far, near = (np.where(np.isinf(depths), np.nan, depths)
                 for depths in (cameras.pictures(each).depths[0, 0] for each in (own, host)))
    return np.asarray(far - near)
