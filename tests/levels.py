"""Levels made of plain data, for the tests that need no Blender."""

import numpy as np
from solids import CUBE

from drawless import pipeline
from drawless.core.mesh.streams import NORMAL, layer_streams
from drawless.core.mesh.welding import Corners
from drawless.model.assembly import assemble
from drawless.model.keys import KeyMaker
from drawless.model.materials import Alpha, MaterialData
from drawless.model.meshes import MeshData
from drawless.model.progress import completed
from drawless.model.recipes import Family, Recipe, constant
from drawless.model.sources import Source
from drawless.model.stages import Surveyed
from drawless.settings import read_settings
from drawless.steps.cull import cull
from drawless.steps.divide import divide
from drawless.steps.instance import choose_instances
from drawless.steps.look import look_around
from drawless.steps.merge import merge
from drawless.steps.sort import sort


def mesh_data(shape=CUBE, slots=1, uvs=("UVMap",), smooth=False, streams=lambda points, faces: {}):
    """Faces take the slots in turn. `streams` gets each corner's point and face, and returns further streams."""
    points, sizes = np.array(shape[0], np.float32), [len(face) for face in shape[1]]
    corner_points, faces = np.concatenate(shape[1], dtype=np.int32), np.arange(len(sizes)).repeat(sizes)
    firsts = np.cumsum(sizes) - sizes
    triangles = np.array([(first, first + step, first + step + 1) for first, size in zip(firsts, sizes)
                          for step in range(1, size - 1)], np.int32)
    a, b, c = (points[corner_points[firsts + step]] for step in range(3))
    normals = (points - points.mean(axis=0))[corner_points] if smooth else np.cross(b - a, c - a)[faces]
    table = {NORMAL: normals / np.linalg.norm(normals, axis=1, keepdims=True),
             **layer_streams([points[corner_points, :2] / (number + 1) for number in range(len(uvs))], ()),
             **streams(corner_points, faces)}
    corners = Corners(table, points, corner_points, triangles, (faces[triangles[:, 0]] % slots).astype(np.int32))
    return MeshData(corners, uv_names=tuple(uvs), render_uv=uvs[0] if uvs else "")


def source(name, mesh=None, materials=(None,), properties=(), **fields):
    key, tile = KeyMaker(()).key_and_tile(dict(properties), {"visible_shadow": True}, {})
    return Source(name, (), mesh or mesh_data(slots=len(materials)), tuple(materials), key, tile=tile, **fields)


def matrix(at=(0, 0, 0), turn=0.0, scale=(1, 1, 1), axis=(0, 0, 1)):
    cross = np.cross(np.eye(3), np.divide(axis, np.linalg.norm(axis)))
    made = np.eye(4)
    made[:3, :3] = (np.eye(3) + np.sin(turn) * cross + (1 - np.cos(turn)) * cross @ cross) * scale
    made[:3, 3] = at
    return made


def level_of(*placed, **options):
    """From pairs of a source and a matrix. Options are settings."""
    sources = list(dict.fromkeys(each for each, _ in placed))
    return assemble("Scene", sources, np.array([sources.index(each) for each, _ in placed], np.int32),
                    np.reshape([where for _, where in placed], (-1, 4, 4)), read_settings(options))


class PlainMaterials:
    """The library of a reader whose materials are one colour each, and equal if their names differ only in a suffix."""

    FAMILY = Family("BSDF_PRINCIPLED", (), (), Alpha.OPAQUE, None, (), (), (), "", {})

    def first_equals(self, materials, by_name):
        named = {each.name: each for each in materials}
        return {each: named[name.partition(".")[0]] for name, each in named.items() if "." in name}

    def recipe(self, material):
        return Recipe(self.FAMILY, {"base_color": constant(len(material.name) / 10)})

    def texels(self, image):
        raise AssertionError("no material has an image")

    def add_atlas(self, family, tiles, images, glow):
        return MaterialData("Atlas_001", is_atlas=True)


def culled(scene, settings):
    """With its instances chosen, and nothing dropped."""
    return cull(scene, None, choose_instances(scene, None, settings), settings)


def sorted_plan(level, survey, settings):
    """Takes a culled level with a survey that was made by hand through merging, dividing and sorting."""
    planned = merge(Surveyed(level.scene, survey, level.grouping, level.instances), settings)
    seen = look_around(planned, settings)
    return sort(divide(planned, seen, settings), seen, settings)


def optimized(level, **options):
    return completed(pipeline.optimizing(level, PlainMaterials(), None, read_settings(options)))
