"""The triangles that a glTF document draws, in the world, for finding out what rounding does to them."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ...cache import Cache
from ...core.arrays import Array, first_equal_row, rows, starts_of
from ...core.lod.surfaces import connected, unpaired_edges
from ...core.mesh.close_faces import ClosePairs, close_faces, least_worth, worth_of
from ...core.mesh.geometry import area_vectors
from ...core.mesh.transforms import composed
from .document import Document, Json
from .poses import AT_REST, world_matrices
from .primitives import primitive_triangles, triangle_count
from .references import INSTANCING

REACH = 0.003  # metres; rounding cannot close a wider gap


class WorldFaces:
    """Vertices are numbered through all POSITION accessors, and matrices through all nodes and their instances."""

    def __init__(self, document: Document) -> None:
        content = document.json
        self._draws = [(index, number) for index, node in enumerate(content.get("nodes", ())) if "mesh" in node
                       for number, each in enumerate(content["meshes"][node["mesh"]]["primitives"])
                       if triangle_count(content, each)]
        self.accessors = {_primitive(content, *draw)["attributes"]["POSITION"]: draw for draw in self._draws}
        self.nodes = list(dict.fromkeys(index for index, _ in self._draws))
        points, matrices = self._tables(document, document.floats)
        self.vertex_starts, self.matrix_starts = (starts_of(np.array(list(map(len, each)), int))
                                                  for each in (points, matrices))
        self.vertices, self.matrices = np.empty((0, 3), int), np.empty(0, int)  # of each face
        self.two_sided, self._groups, self.on_border = np.empty(0, bool), np.empty(0, int), np.empty((0, 3), bool)
        if self._draws:
            self._choose(document, dict(zip(self.accessors, points)), dict(zip(self.nodes, matrices)))
            is_mirrored = (np.linalg.det(np.nan_to_num(np.concatenate(matrices)[:, :3, :3])) < 0).take(self.matrices)
            for each in (self.vertices, self.on_border):
                each[is_mirrored] = each[is_mirrored, ::-1]

    def _tables(self, document: Document, read: Callable[[int], Array]) -> tuple[list[Array], list[Array]]:
        content, world = document.json, world_matrices(document.json)[0]
        return ([read(_primitive(content, *draw)["attributes"]["POSITION"]) for draw in self.accessors.values()],
                [_placed(content["nodes"][index], world[index], read) for index in self.nodes])

    def _choose(self, document: Document, points: dict[int, Array], matrices: dict[int, Array]) -> None:
        content, first_vertices = document.json, dict(zip(self.accessors, self.vertex_starts))
        first_matrices = dict(zip(self.nodes, self.matrix_starts))

        @lru_cache(None)
        def shape(mesh: int, number: int) -> tuple[Array, Array, Array, Array, bool]:
            """Returns a primitive's vertices, worths, pieces and corners on open edges, and whether its back shows."""
            primitive = content["meshes"][mesh]["primitives"][number]
            triangles, accessor = primitive_triangles(document, primitive), primitive["attributes"]["POSITION"]
            spots = first_equal_row(rows(points[accessor], triangles.ravel())).reshape(-1, 3)
            pieces = connected(spots, spots.size).take(spots[:, 0])
            material = content["materials"][primitive["material"]] if "material" in primitive else {}
            areas = np.linalg.norm(area_vectors(np.nan_to_num(points[accessor]), triangles), axis=1)
            on_border = np.isin(spots, spots.ravel()[unpaired_edges(spots)])
            two_sided = bool(material.get("doubleSided"))
            return triangles + first_vertices[accessor], worth_of(areas, pieces), pieces, on_border, two_sided

        shapes = [shape(content["nodes"][index]["mesh"], number) for index, number in self._draws]
        growths = {index: (own[:, :3, :3] ** 2).sum(axis=(1, 2)) for index, own in matrices.items()}
        worths = [np.outer(growths[index], own[1]).astype(np.float32) for (index, _), own in zip(self._draws, shapes)]
        least, found, groups = least_worth(np.concatenate([each.ravel() for each in worths])), [], 0
        for (index, _), (vertices, _, pieces, on_border, two_sided), own in zip(self._draws, shapes, worths):
            copies, faces = np.nonzero((own >= least) & (own > 0) & np.isfinite(own))
            found.append((rows(vertices, faces), first_matrices[index] + copies, np.full(len(faces), two_sided),
                          groups + copies * len(pieces) + pieces.take(faces), rows(on_border, faces)))
            groups += own.size
        self.vertices, self.matrices, self.two_sided, self._groups, self.on_border = map(np.concatenate, zip(*found))

    def corners(self, document: Document, read: Callable[[int], Array], faces: Array | slice = slice(None)) -> Array:
        """Returns (faces, 3, 3) from the document or a compressed copy of it. `read` gives an accessor's values."""
        if not self._draws:
            return np.empty((0, 3, 3))
        points, matrices = (np.nan_to_num(np.concatenate(each, dtype=float)) for each in self._tables(document, read))
        own = rows(matrices[:, :3], self.matrices[faces])
        return np.asarray(rows(points, self.vertices[faces]) @ own[..., :3].swapaxes(1, 2) + own[:, None, :, 3])

    def node_of(self, face: int) -> int:
        return self.nodes[self.matrix_starts.searchsorted(self.matrices[face], "right") - 1]

    def close_pairs(self, corners: Array, cache: Cache) -> ClosePairs:
        return cache.function(close_faces)(corners, self._groups, self.two_sided, REACH)


def _primitive(content: Json, node: int, number: int) -> Json:
    primitive: Json = content["meshes"][content["nodes"][node]["mesh"]]["primitives"][number]
    return primitive


def instance_accessors(node: Json) -> dict[str, int]:
    """Returns the accessors of the translations, rotations and scales that a node's instances have."""
    attributes = node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {})
    return {path: attributes[path.upper()] for path in AT_REST if path.upper() in attributes}


def _placed(node: Json, world: Array, read: Callable[[int], Array]) -> Array:
    if not (given := {path: read(accessor).astype(float) for path, accessor in instance_accessors(node).items()}):
        return world[None]
    count = len(next(iter(given.values())))
    return np.asarray(world @ composed(*(given.get(path, np.tile(rest, (count, 1))) for path, rest in AT_REST.items())))
