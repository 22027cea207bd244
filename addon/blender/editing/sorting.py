"""Sorts the faces of the user's own meshes in place, without merging them."""

from collections.abc import Generator, Iterable
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Array
from ...core.batching.ordering import by_material
from ...model.assembly import assemble
from ...model.batches import BatchPlan
from ...model.keys import KeyMaker
from ...model.progress import Progress
from ...model.sources import Source
from ...model.stages import Plan, Planned, Survey
from ...settings import Settings
from ...steps.look import look_around
from ...steps.sort import sort
from ..bulk import read_array
from ..materials.library import Materials
from ..result.subject import merging_only
from ..scene.instances import slot_materials
from ..scene.meshes import MeshReader
from ..temporary import Generated
from .reordering import fixed_orders, has_only_triangles, sort_faces, triangulate


def reorderable(objects: Iterable[Object]) -> tuple[list[Object], list[str]]:
    """Returns the mesh objects whose order may change, and a sentence for each of the others."""
    fixed = fixed_orders()
    chosen, refusals = [], []
    for item in objects:
        if item.type == "MESH" and len(item.data.polygons):
            is_sound = np.isfinite(read_array(item.data.attributes["position"].data, "vector", np.float32, 3)).all()
            if reason := fixed.get(item.data, "" if is_sound else "it has positions that are not numbers"):
                refusals.append(f"{item.name} stays as it is: {reason}.")
            else:
                chosen.append(item)
    return chosen, refusals


def sorting(objects: list[Object], eye: Array | None, settings: Settings) -> Generator[Progress, None, None]:
    """Sorts each mesh's faces. Nothing changes before the last yield.

    Only an exact sort triangulates them. A mesh that objects share is sorted for the one nearest the eye.
    """
    if eye is not None:
        objects = sorted(objects, key=lambda item: -np.linalg.norm(np.array(item.matrix_world.translation) - eye))
    users = {item.data: item for item in objects}
    to_cut = {mesh for mesh in users if settings.sort == "exact" and not has_only_triangles(mesh)}
    yield 0.0, "Sorting"
    orders = _orders(users, to_cut, eye, merging_only(settings))
    yield 0.6, "Writing the meshes"
    for mesh, order in orders.items():
        if mesh in to_cut:
            triangulate(mesh)
        if (order != np.arange(len(order))).any():
            sort_faces(mesh, order)


def _orders(users: dict[Mesh, Object], to_cut: set[Mesh], eye: Array | None, settings: Settings) -> dict[Mesh, Array]:
    """Returns each mesh's triangle order. It runs the pipeline's sort with each mesh, without modifiers, as a batch."""
    generated, reader, key = Generated(), MeshReader(), KeyMaker(()).key_and_tile({}, {}, {})[0]
    materials, sources = Materials(bpy.context.scene, settings, generated), []
    try:
        for mesh, item in users.items():
            if mesh in to_cut:
                triangulate(mesh := generated.add(mesh.copy()))
            data = reader.read(mesh)
            sources.append(Source(item.name, (), data, tuple(map(materials.read, slot_materials(item, data))), key))
    finally:
        generated.remove()
    scene = replace(assemble("", sources, np.arange(len(sources)),
                             np.array([item.matrix_world for item in users.values()]), settings), viewpoint=eye)
    world = scene.world
    triangles = np.split(by_material(world, np.arange(len(world.triangles))), world.triangle_starts[1:-1])
    level = Planned(scene, Survey(), Plan(tuple(BatchPlan(key, each) for each in triangles), np.empty(0, int)))
    batches = sort(level, look_around(level, settings), settings).plan.batches
    return {mesh: scene.source_triangles(number, batch.triangles)
            for number, (mesh, batch) in enumerate(zip(users, batches))}
