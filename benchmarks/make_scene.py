"""Builds one of the benchmark's scenes: blender -b -P benchmarks/make_scene.py -- NAME OUT.blend [FOLDER or COUNT]"""

import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bmesh
import bpy

PLOT = 12.0  # metres
PER_PLOT = 10
LIGHTMAPS = 2


def paint(name: str, rng: random.Random, alpha: float = 1.0) -> Any:
    material: Any = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (rng.random(), rng.random(), rng.random(), 1)
    inputs["Alpha"].default_value = alpha
    material.use_backface_culling = alpha == 1
    return material


def solid(name: str, kind: str, rng: random.Random, material: Any) -> Any:
    """A box, a post or a rock, about a metre across. No two are alike."""
    editable: Any = bmesh.new()
    editable.loops.layers.uv.new("UVMap")
    if kind == "rock":
        bmesh.ops.create_icosphere(editable, subdivisions=rng.choice((2, 3)), radius=0.5, calc_uvs=True)
    elif kind == "post":
        bmesh.ops.create_cone(editable, cap_ends=True, segments=rng.randint(8, 24), radius1=0.3, radius2=0.2, depth=1,
                              calc_uvs=True)
    else:
        bmesh.ops.create_cube(editable, size=1, calc_uvs=True)
        bmesh.ops.subdivide_edges(editable, edges=editable.edges[:], cuts=rng.randint(0, 3), use_grid_fill=True)
    stretch = rng.uniform(0.8, 1.2)
    for vertex in editable.verts:
        vertex.co.x *= stretch
        vertex.co.z += 0.5
    for face in editable.faces:
        face.smooth = kind == "rock"
    mesh = bpy.data.meshes.new(name)
    editable.to_mesh(mesh)
    editable.free()
    mesh.materials.append(material)
    return mesh


def add(name: str, data: Any, location: tuple[float, float, float] = (0, 0, 0)) -> Any:
    item = bpy.data.objects.new(name, data)
    item.location = location
    bpy.context.scene.collection.objects.link(item)
    return item


def village(count: int, materials: int = 8) -> None:
    """Plots with a house and props. Half of the meshes are unique, a few are glass, and one is animated."""
    rng = random.Random(1)
    paints = [paint(f"paint {number:04}", rng) for number in range(materials)]
    glass = paint("glass", rng, alpha=0.4)
    kinds = ("box", "post", "rock")
    shared = {kind: [solid(f"-{kind} {n}", kind, rng, rng.choice(paints)) for n in range(8)] for kind in kinds}
    side = math.ceil(math.sqrt(count / PER_PLOT))
    for number in range(count):
        plot, place = divmod(number, PER_PLOT)
        kind, name = rng.choice(kinds) if place else "box", f"{number:06}"
        material = glass if place and rng.random() < 0.03 else paints[number % materials]
        unique = material is glass or materials > 8 or rng.random() < 0.5
        x, y = ((axis - side // 2 + 0.5) * PLOT for axis in divmod(plot, side))
        angle, reach = rng.uniform(0, math.tau), 5 * bool(place)
        item = add(name, solid(name, kind, rng, material) if unique else rng.choice(shared[kind]),
                   (x + reach * math.cos(angle), y + reach * math.sin(angle), 0))
        item.scale = (1, 1, rng.uniform(0.5, 2)) if place else (6, 6, rng.uniform(3, 12))
        item.rotation_euler.z = angle
        item["layer"] = int(kind == "rock")
    for frame in (1, 48):
        item.keyframe_insert("location", frame=frame)
        item.location.z += 1


def town(count: str = "10000") -> None:
    """A village as a game has it: with ground, roofs of another material, mirrored props, a sun and lightmap tiles."""
    village(int(count) * PER_PLOT // (PER_PLOT + 1))
    rng, objects = random.Random(2), list(bpy.data.objects)
    paints = [each for each in bpy.data.materials if each.use_backface_culling]
    paving = solid("-paving", "box", rng, paints[0])
    for house in objects[::PER_PLOT]:
        ground = add(f"{len(objects):06}", paving, (*house.location.xy, -0.2))
        ground.scale = PLOT, PLOT, 0.2
        objects.append(ground)
        if len(house.data.materials) == 1:
            house.data.materials.append(rng.choice(paints))
        for face in house.data.polygons:
            face.material_index = face.normal.z > 0.5
    for mesh in bpy.data.meshes:
        mesh.uv_layers.new(name="Lightmap")  # a copy of the first
    side = math.ceil(math.sqrt(len(objects) / LIGHTMAPS))
    for number, item in enumerate(objects):
        item["lightmap_index"], tile = divmod(number, side * side)
        item["lightmap_scale_offset"] = 1 / side, 1 / side, tile % side / side, tile // side / side
        item.scale.x *= -1 if rng.random() < 0.05 else 1
    add("Sun", bpy.data.lights.new("Sun", "SUN")).rotation_euler = 0.6, 0.3, 0


def kit_level(folder: str) -> None:
    """20,000 pieces from the glTF files under a folder."""
    for path in sorted([*Path(folder).rglob("*.gltf"), *Path(folder).rglob("*.glb")]):
        bpy.ops.import_scene.gltf(filepath=str(path))
    meshes = [item.data for item in bpy.data.objects if item.type == "MESH"]
    bpy.data.batch_remove(list(bpy.data.objects))
    rng = random.Random(1)
    for number in range(20_000):
        x, y = divmod(number, 142)
        piece = add(f"{number:06}", rng.choice(meshes), (3 * x - 211.5, 3 * y - 211.5, 0))
        piece.rotation_euler.z = number * math.pi / 2


def terrain() -> None:
    """One mesh of two million triangles."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=1000, y_subdivisions=1000, size=500)
    mesh: Any = bpy.context.object.data
    for vertex in mesh.vertices:
        vertex.co.z = 4 * math.sin(vertex.co.x / 9) * math.sin(vertex.co.y / 13)
    mesh.shade_smooth()
    mesh.materials.append(paint("ground", random.Random(1)))


def scatter() -> None:
    """A million Geometry Nodes instances of a tetrahedron."""
    pebble = bpy.data.meshes.new("pebble")
    pebble.from_pydata([(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0), (0, 0, 0.2)], [],
                       [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
    pebble.materials.append(paint("pebble", random.Random(1)))
    tree: Any = bpy.data.node_groups.new("scatter", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    start, grid, instance, end = (tree.nodes.new(kind) for kind in (
        "NodeGroupInput", "GeometryNodeMeshGrid", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"))
    for socket, value in zip(grid.inputs, (500, 500, 1000, 1000)):
        socket.default_value = value
    tree.links.new(grid.outputs["Mesh"], instance.inputs["Points"])
    tree.links.new(start.outputs[0], instance.inputs["Instance"])
    tree.links.new(instance.outputs[0], end.inputs[0])
    add("scatter", pebble).modifiers.new("scatter", "NODES").node_group = tree


def boxes(count: str) -> list[Any]:
    """Rows of objects, each with a mesh of its own."""
    rng = random.Random(1)
    material = paint("paint", rng)
    return [add(f"{number:06}", solid(f"{number:06}", "box", rng, material), (number % 100 * 2, number // 100 * 2, 0))
            for number in range(int(count))]


def key(holder: Any, path: str, values: tuple[Any, Any]) -> None:
    for frame, value in zip((24, 1), reversed(values)):
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)


def with_clips(count: str) -> None:
    """Each object has two clips: one that plays, and one in an NLA track."""
    for item in boxes(count):
        key(item, "rotation_euler", ((0, 0, 0), (0, 0, 2)))
        data = item.animation_data
        data.nla_tracks.new().strips.new("Open", 1, data.action)
        data.action = None
        key(item, "scale", ((1, 1, 1), (1, 1, 2)))


def with_shape_keys(count: str) -> None:
    """Each object has a keyed shape key under a modifier."""
    for item in boxes(count):
        item.shape_key_add(name="Basis")
        dent = item.shape_key_add(name="Dent")
        dent.data[0].co.z += 0.5
        key(dent, "value", (0, 1))
        item.modifiers.new("Array", "ARRAY")


def with_properties(count: str) -> None:
    for number, item in enumerate(boxes(count)):
        item["id"] = number


def mills(count: str) -> None:
    """Instances of a collection with a still member and a moving one."""
    mill = bpy.data.collections.new("mill")
    for item in boxes("2"):
        mill.objects.link(item)
        bpy.context.scene.collection.objects.unlink(item)
    key(item, "rotation_euler", ((0, 0, 0), (2, 0, 0)))
    for number in range(int(count)):
        copy = add(f"mill {number:06}", None, (number % 100 * 5, number // 100 * 5, 0))
        copy.instance_type, copy.instance_collection = "COLLECTION", mill


SCENES: dict[str, Callable[..., None]] = {
    "ten": lambda: village(10),
    "village": lambda: village(10_000),
    "town": town,
    "city": lambda: village(100_000),
    "materials": lambda: village(4000, materials=2000),
    "kit": kit_level,
    "terrain": terrain,
    "scatter": scatter,
    "clips": with_clips,
    "shape-keys": with_shape_keys,
    "properties": with_properties,
    "mills": mills,
}

if __name__ == "__main__":
    scene_name, output, *arguments = sys.argv[sys.argv.index("--") + 1:]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    SCENES[scene_name](*arguments)
    bpy.context.scene.camera = add("Camera", bpy.data.cameras.new("Camera"), (0, 0, 1.7))
    bpy.ops.wm.save_as_mainfile(filepath=output, compress=False)
