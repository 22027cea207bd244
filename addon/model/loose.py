"""Merges the loose edges and points of merging sources into nodes of their own, apart from the batches."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from ..core.arrays import Array, bounds, starts_of
from ..core.mesh.streams import concatenated, gathered
from ..core.mesh.transforms import translation_matrix
from ..core.mesh.welding import Corners
from .keys import LIGHTMAP, NO_LIGHTMAP, as_json
from .layers import arrange
from .meshes import Loose
from .nodes import Node, NodeMesh
from .scene import Scene
from .sources import Freedom, Source


def loose_nodes(scene: Scene) -> dict[Node, Source]:
    """Makes a node for each combination of key, material and layers, named `Loose_001` and so on."""
    groups = defaultdict(list)
    for number in np.flatnonzero(scene.by_placement(lambda source: source.merges and bool(source.mesh.loose))).tolist():
        source = scene.source_of(number)
        kind = source.key, source.materials[0], source.mesh.uv_names, source.mesh.colour_names
        groups[kind].append((source, scene.placements.matrices[number].astype(float)))
    names = (name for number in count(1) if (name := f"Loose_{number:03}") not in scene.taken_names)
    return dict(map(_joined, names, groups.values()))


def _joined(name: str, placed: list[tuple[Source, Array]]) -> tuple[Node, Source]:
    tables, places, parts = [], [], []
    for source, matrix in placed:
        corners, loose = source.mesh.corners, source.mesh.loose
        assert loose
        used = np.union1d(*loose)
        tables.append(gathered(corners.streams, used))
        places.append(np.nan_to_num(corners.points[corners.corner_points[used]]) @ matrix[:3, :3].T + matrix[:3, 3])
        parts.append([used.searchsorted(each) for each in loose])
    counts, points = list(map(len, places)), np.concatenate(places)
    matrix = translation_matrix(np.mean(bounds(points), axis=0))
    loose = Loose(*(np.concatenate([each + first for each, first in zip(kind, starts_of(np.array(counts)))])
                    for kind in zip(*parts)))
    corners = Corners(concatenated(tables, counts), (points - matrix[:3, 3]).astype(np.float32),
                      np.arange(len(points), dtype=np.int32), np.empty((0, 3), np.int32), np.empty(0, np.int32))
    first = placed[0][0]
    mesh = replace(first.mesh, corners=corners, loose=loose, faults=())
    source = Source(name, (), mesh, first.materials[:1], None, False, Freedom(),
                    layout=arrange(mesh, set(), lightmapped=False, tiled=False))
    properties = as_json(first.key.properties | {LIGHTMAP: NO_LIGHTMAP}) if first.key else {}
    return Node(name, None, matrix, properties=properties, mesh=NodeMesh(name, source)), source
