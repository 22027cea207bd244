"""Meshes with detail to lose, and the levels of detail in a GLB."""

import numpy as np

from drawless.core.arrays import unit
from drawless.core.mesh.geometry import Geometry
from drawless.core.mesh.streams import NORMAL, POSITION, uv_stream
from drawless.formats.gltf.document import Document


def sheet(place, size=24):
    """A grid over UVs from 0 to 1, which `place` puts into space. Equal places get one smooth normal."""
    u, v = (each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, size + 1)] * 2))
    points = np.float32(np.round(np.column_stack(place(u, v)), 5) + 0.0)
    first = (np.arange(size) + (size + 1) * np.arange(size)[:, None]).ravel()
    triangles = np.int32(first[:, None] + [0, 1, size + 2, 0, size + 2, size + 1]).reshape(-1, 3)
    a, b, c = points[triangles.T]
    twins, sums = np.unique(points, axis=0, return_inverse=True)[1].ravel(), np.zeros(points.shape)
    np.add.at(sums, twins[triangles], np.cross(b - a, c - a)[:, None])
    streams = {POSITION: points, NORMAL: np.float32(unit(sums[twins])), uv_stream(0): np.float32(np.c_[u, v])}
    return Geometry(streams, triangles, np.zeros(len(triangles), np.int32))


def ring(size=24):
    """A closed, bumpy torus, with a seam each way around."""
    def place(u, v):
        u, v = 2 * np.pi * u, 2 * np.pi * v
        tube = 0.4 + 0.03 * np.sin(5 * u)
        return (1 + tube * np.cos(v)) * np.cos(u), (1 + tube * np.cos(v)) * np.sin(u), tube * np.sin(v)

    return sheet(place, size)


def hills(size=24, side=10):
    return sheet(lambda u, v: (side * u, side * v, 0.3 * np.sin(7 * u) * np.cos(5 * v)), size)


def primitive_of(gltf, geometry, chosen=slice(None), material=None, **more):
    attributes = {stream.name: gltf.add_accessor(values, bounded=stream == POSITION)
                  for stream, values in geometry.streams.items()}
    return {"attributes": attributes | {name: gltf.add_accessor(values) for name, values in more.items()},
            "indices": gltf.add_indices(geometry.triangles[chosen], len(geometry.positions)),
            **({} if material is None else {"material": material})}


def stored_parts(path):
    """By node, for each primitive that has levels and each of its parts: the errors, and each version's corners."""
    document, found = Document.of_glb(path.read_bytes()), {}
    for node in (node for node in document.json["nodes"] if "mesh" in node):
        for primitive in document.json["meshes"][node["mesh"]]["primitives"]:
            if lods := primitive.get("extensions", {}).get("DRAWLESS_lods"):
                points = document.floats(primitive["attributes"]["POSITION"])
                full, rest = (list(points[document.array(each["indices"]).reshape(-1, 3)]) if "indices" in each else []
                              for each in (primitive, lods))
                for part in lods["parts"]:
                    versions = [np.reshape([(rest if number else full).pop(0) for _ in range(count)], (-1, 3, 3))
                                for number, count in enumerate(part["triangles"])]
                    found.setdefault(node["name"], []).append((part["errors"], versions))
                assert not full and not rest
    return found


def distances(points, corners):
    """From each point to the nearest of (n, 3, 3) triangles, by trying all."""
    offsets, edges = points[:, None, None] - corners, np.roll(corners, -1, axis=1) - corners
    shares = ((offsets * edges).sum(-1) / ((edges**2).sum(-1) + 1e-30)).clip(0, 1)
    to_edges = np.linalg.norm(offsets - shares[..., None] * edges, axis=-1).min(-1)
    normals = unit(np.cross(edges[:, 0], edges[:, 1]).astype(float))
    is_above = ((offsets * np.cross(normals[:, None], edges)).sum(-1) > 0).all(-1)
    return np.where(is_above, abs((offsets[:, :, 0] * normals).sum(-1)), to_edges).min(-1)


def open_edges(corners):
    """Those with no twin that runs the other way, by their places."""
    edges = {(*a, *b) for triangle in np.round(corners, 4).tolist() for a, b in zip(triangle, triangle[1:] + triangle)}
    return {edge for edge in edges if edge[3:] + edge[:3] not in edges}
