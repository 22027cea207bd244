"""Scenes with lightmap layers, and what a GPU would read from their lightmaps."""

import json

import bpy
import numpy as np
from builders import add, mesh
from solids import QUAD

LAYERS = ("UVMap", "Lightmap")


def lit_quad(name, at=(0, 0, 0), material=None, uvs=(0, 0, 1, 1), **options):
    """Its lightmap layer fills the rectangle `uvs`."""
    data = mesh(QUAD, [material] if material else [], LAYERS)
    left, bottom, right, top = uvs
    data.attributes["Lightmap"].data.foreach_set("vector", [left, bottom, right, bottom, right, top, left, top])
    return add(name, data, at, **options)


def table(result):
    """The contents of the .lightmaps.json, with the meshes by name."""
    document = json.loads(result.path("lightmaps.json").read_text("utf-8"))
    return document | {"meshes": {entry["name"]: entry for entry in document["meshes"]}}


def rectangles(meshes):
    """The (left, bottom, right, top) of the lightmap UVs of each quad, for quads that start 10 m apart along X."""
    places = np.concatenate([each.centroids[:, 0] // 10 for each in meshes])
    uvs = np.concatenate([each.uvs[1] for each in meshes])
    return np.array([[*uvs[places == place].min(axis=(0, 1)), *uvs[places == place].max(axis=(0, 1))]
                     for place in np.unique(places)])


def gap(a, b):
    return max(*(a[:2] - b[2:]), *(b[:2] - a[2:]))


def light_reader(result, extension="glb"):
    """A function from a point and the way that its surface faces to the light there, from the exported files alone."""
    entries, surfaces = table(result)["meshes"], []
    curves = {entry["image"]: entry.get("curve") for entry in table(result)["lightmaps"]}
    for each in result.read(extension).meshes:
        if entries[each.name]["image"]:
            image = bpy.data.images.load(str(result.stem.parent / entries[each.name]["image"]))
            pixels = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[..., :3]
            bpy.data.images.remove(image)
            if curve := curves[entries[each.name]["image"]]:
                pixels = curve["toe"] * ((1 + curve["peak"] / curve["toe"]) ** pixels - 1)
            surfaces.append((each, np.array(entries[each.name]["scale_offset"]), pixels))

    def read(point, facing=(0, 0, 1)):
        for each, tile, pixels in surfaces:
            a, b, c = each.positions.transpose(1, 0, 2)
            axes = np.stack([b - a, c - a, each.face_normals], axis=2)
            u, v, height = np.linalg.solve(axes, (point - a)[..., None])[..., 0].T
            hit = (np.minimum(u, v) > -1e-6) & (u + v < 1 + 1e-6) & (abs(height) < 1e-4)
            for n in np.flatnonzero(hit & (each.face_normals @ facing > 0.5)):
                uv = np.array([1 - u[n] - v[n], u[n], v[n]]) @ each.uvs[1][n] * tile[:2] + tile[2:]
                (x, y), (s, t) = np.divmod(uv * pixels.shape[1::-1] - 0.5, 1)
                return np.einsum("y,x,yxc->c", [1 - t, t], [1 - s, s], pixels[int(y):int(y) + 2, int(x):int(x) + 2])
        raise AssertionError(f"No lightmapped surface at {point}")

    return read
