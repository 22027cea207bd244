"""Refuses a scene whose instances would fill the memory.

Blender loads nested instances as references. It expands all those of an object as soon as anything iterates over
them, so they are first counted without that.
"""

import functools
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...model.limits import check_counts, too_large
from ..membership import with_backgrounds
from ..temporary import Changes
from .instance_probe import estimate_instances, node_instancers
from .prefabs import instances_children
from .visibility import show_what_renders

Size = NDArray[np.float64]  # instances, triangles



def check_size(limit: int) -> None:
    """Raises DrawlessError if the open scene has more than `limit` triangles once its instances are made real."""
    with Changes() as changes:
        show_what_renders(bpy.context.view_layer, changes)
        _check_visible(limit)


def _check_visible(limit: int) -> None:
    instancers = node_instancers(bpy.context.evaluated_depsgraph_get())
    from_nodes = estimate_instances(instancers) if instancers else {}
    depsgraph = bpy.context.evaluated_depsgraph_get()
    visible = {obj: None for layer in with_backgrounds(bpy.context.view_layer) for obj in layer.objects
               if obj.visible_get(view_layer=layer)}
    _Sizes(depsgraph, from_nodes).check(list(visible), limit)
    if any(from_nodes.values()):
        _count_by_iterating(depsgraph, limit)


class _Sizes:
    """Multiplies out instances of collections, on vertices and faces, and of particles. Each object is counted once."""

    def __init__(self, depsgraph: Any, from_nodes: dict[Any, float]) -> None:
        self._depsgraph = depsgraph
        self._from_nodes = from_nodes
        self._known: dict[Any, Size] = {}

    def check(self, objects: list[Any], limit: int) -> None:
        check_counts(np.array([self._of_object(obj) for obj in objects]).reshape(-1, 2), objects, limit)

    def _of_object(self, obj: Any) -> Size:
        if obj.hide_render:
            return np.zeros(2)
        if obj not in self._known:
            self._known[obj] = np.zeros(2)  # ends a cycle
            evaluated = obj.evaluated_get(self._depsgraph)
            size = np.array([1.0 + self._from_nodes.get(obj, 0), _triangles(evaluated)])
            if obj.instance_type == "COLLECTION" and obj.instance_collection:
                size += self._of_collection(obj.instance_collection)
            elif instances_children(obj) and obj.type == "MESH":
                places = evaluated.data.vertices if obj.instance_type == "VERTS" else evaluated.data.polygons
                size += len(places) * sum(map(self._of_object, self._children.get(obj, ())))
            for system in evaluated.particle_systems:
                size += (len(system.child_particles) or len(system.particles)) * self._of_particle(system.settings)
            self._known[obj] = size
        return self._known[obj]

    def _of_collection(self, collection: Any) -> Size:
        if collection not in self._known:
            self._known[collection] = sum(map(self._of_object, collection.all_objects), np.zeros(2))
        return self._known[collection]

    def _of_particle(self, settings: Any) -> Size:
        if settings.render_type == "OBJECT" and settings.instance_object:
            return self._of_object(settings.instance_object.original)
        if settings.render_type == "COLLECTION" and (collection := settings.instance_collection):
            choices = 1 if settings.use_whole_collection else max(len(collection.all_objects), 1)
            return self._of_collection(collection.original) / choices
        return np.zeros(2)

    @functools.cached_property
    def _children(self) -> dict[Any, list[Any]]:
        children: dict[Any, list[Any]] = {}
        for obj in bpy.data.objects:
            children.setdefault(obj.parent, []).append(obj)
        return children


def _count_by_iterating(depsgraph: Any, limit: int) -> None:
    """The only way to learn what Geometry Nodes instance. It is safe now that their number is known to be modest."""
    total = 0
    for instance in depsgraph.object_instances:
        total += _triangles(instance.object)
        if total > limit:
            raise too_large(f"at least {total:,} triangles", limit, (instance.parent or instance.object).name)


def _triangles(obj: Any) -> int:
    mesh = obj.data
    return len(mesh.loops) - 2 * len(mesh.polygons) if isinstance(mesh, bpy.types.Mesh) else 0
