"""What the open Blender scene shows, in the form of `exported.Contents`, and how to compare two of those."""

import bpy
import numpy as np
from exported import Contents, Mesh, Node, placed
from mathutils.kdtree import KDTree


def shown():
    """Plainly from the dependency graph, with no code from Drawless. Objects disabled in renders are left out."""
    meshes = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        item = each.object
        hidden = item.original.hide_render or (each.is_instance and each.parent.original.hide_render)
        parent = (each.parent or item).original.parent
        is_template = parent and parent.instance_type in ("VERTS", "FACES")
        if item.type == "MESH" and each.show_self and not (hidden or is_template) and len(item.data.polygons):
            meshes.append(placed(_mesh(item), np.array(each.matrix_world, float)))
    nodes = [Node(item.name, item.parent and item.parent.name, np.array(item.matrix_world), _properties(item))
             for item in bpy.context.scene.objects]
    return Contents(meshes, nodes, [image.filepath for image in bpy.data.images if not image.packed_file],
                    [action.name for action in bpy.data.actions])


def _properties(item):
    return {name: value.to_list() if hasattr(value, "to_list") else value for name, value in item.items()}


def _array(items, name, width, kind=np.float32):
    values = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def _mesh(item):
    data = item.data
    loops = _array(data.loop_triangles, "loops", 3, np.int32)
    points = _array(data.loop_triangles, "vertices", 3, np.int32)
    names = [slot.material.name if slot.material else "" for slot in item.material_slots] or [""]
    for number, slot in enumerate(item.original.material_slots[:len(names)]):
        names[number] *= slot.link == "DATA" or bool(slot.material)
    slots = _array(data.loop_triangles, "material_index", 1, np.int32).ravel().clip(0, len(names) - 1)
    return Mesh(item.name, _array(data.vertices, "co", 3)[points], _array(data.corner_normals, "vector", 3)[loops],
                [_array(layer.uv, "vector", 2)[loops] for layer in data.uv_layers],
                [_array(layer.data, "color", 4)[points if layer.domain == "POINT" else loops]
                 for layer in data.color_attributes],
                np.array(names)[slots], points, len(data.vertices), _properties(item.original))


def _corner_rows(contents, uv_sets):
    """(triangles, 3, n): position, normal and UVs."""
    return np.concatenate([
        np.concatenate([mesh.positions, mesh.normals,
                        *[*mesh.uvs, *[np.zeros((len(mesh.positions), 3, 2))] * uv_sets][:uv_sets]], axis=2)
        for mesh in contents.meshes] or [np.empty((0, 3, 6))])


def assert_same_triangles(actual, expected, uv_sets=1, tolerance=1e-3, where=""):
    """Each triangle is there exactly once, with its winding, normals, first UV sets and material."""
    ours, theirs = _corner_rows(actual, uv_sets), _corner_rows(expected, uv_sets)
    assert len(ours) == len(theirs), f"{where} {len(ours)} triangles instead of {len(theirs)}"
    if not len(ours):
        return
    limits = np.array([tolerance] * 3 + [0.02] * 3 + [1e-4] * 2 * uv_sets)
    materials = [name.removeprefix("Default").split(".")[0] for name in actual.all("materials")]
    tree, free = KDTree(len(ours)), set(range(len(ours)))
    for number, triangle in enumerate(ours):
        tree.insert(triangle[:, :3].mean(axis=0), number)
    tree.balance()
    owners = [mesh.name for mesh in expected.meshes for _ in mesh.materials]
    for triangle, material, owner in zip(theirs, expected.all("materials"), owners):
        near = [number for _, number, _ in tree.find_range(triangle[:, :3].mean(axis=0), 2 * tolerance)]
        turns = triangle[[[0, 1, 2], [1, 2, 0], [2, 0, 1]]]
        match = next((number for number in near if number in free and materials[number] == material.split(".")[0]
                      and (abs(turns - ours[number]) <= limits).all(axis=(1, 2)).any()), None)
        assert match is not None, (
            f"{where} lacks a triangle of {owner} with material '{material}': {triangle.round(3).tolist()}\n"
            f"near it: {[materials[number] for number in near]} {ours[near].round(3).tolist()}")
        free.remove(match)
