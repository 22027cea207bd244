"""Small scenes, built in code, and `export`, which takes the current scene to files."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import exported
import numpy as np
from shown import shown
from solids import CUBE, QUAD

from drawless.blender.compat import new_node_material
from drawless.blender.result.subject import Subject
from drawless.blender.run import exporting, optimizing
from drawless.model.progress import completed
from drawless.outputs import Outputs
from drawless.settings import read_settings

ENGINE_FORMATS = ("glb", "fbx", "obj")
FORMATS = (*ENGINE_FORMATS, "blend")



def grid(columns, rows):
    """A flat shape over 0..1 with this many points each way."""
    points = [(x / (columns - 1), y / (rows - 1), 0) for y in range(rows) for x in range(columns)]
    return points, [(n, n + 1, n + 1 + columns, n + columns)
                    for y in range(rows - 1) for n in range(y * columns, (y + 1) * columns - 1)]


def mesh(shape=CUBE, materials=(), uvs=("UVMap",), name="Mesh"):
    """Flat shaded. Faces take the materials in turn. UV layer n holds (x, y) / (n + 1) of each point."""
    data = bpy.data.meshes.new(name)
    data.from_pydata(shape[0], [], shape[1])
    for each in materials:
        data.materials.append(each)
    if len(materials) > 1:
        data.polygons.foreach_set("material_index", np.arange(len(data.polygons), dtype=np.int32) % len(materials))
    corners = np.array([shape[0][point][:2] for face in shape[1] for point in face], np.float32)
    for number, layer in enumerate(uvs):
        data.uv_layers.new(name=layer).uv.foreach_set("vector", corners.ravel() / (number + 1))
    return data


def paint(data, colour, name="Color", domain="CORNER", kind="FLOAT_COLOR"):
    """Gives a mesh a colour attribute of one RGBA colour."""
    layer = data.color_attributes.new(name, kind, domain)
    layer.data.foreach_set("color", list(colour) * len(layer.data))
    if len(data.color_attributes) == 1:
        data.color_attributes.default_color_name = data.color_attributes.active_color_name = name
    return data


def add(name, data=None, at=(0, 0, 0), *, rotation=(0, 0, 0), scale=(1, 1, 1), parent=None, into=None, **properties):
    """An object, in the scene unless `into` is a collection. With no data it is an empty."""
    item = bpy.data.objects.new(name, data)
    item.location, item.rotation_euler, item.scale, item.parent = at, rotation, scale, parent
    for key, value in properties.items():
        item[key] = value
    (into or bpy.context.scene.collection).objects.link(item)
    return item


def cube(name="Cube", at=(0, 0, 0), material=None, **options):
    return add(name, mesh(CUBE, [material] if material else []), at, **options)


def quad(name="Quad", at=(0, 0, 0), material=None, **options):
    return add(name, mesh(QUAD, [material] if material else []), at, **options)


def camera(name="Camera", at=(0, -10, 0), **options):
    """It becomes the scene's camera."""
    bpy.context.scene.camera = add(name, bpy.data.cameras.new(name), at, **options)
    return bpy.context.scene.camera


def light(name="Lamp", at=(0, 0, 3), kind="POINT", **options):
    return add(name, bpy.data.lights.new(name, kind), at, **options)


def collection(name, parent=None, **properties):
    made = prefab(name, **properties)
    (parent or bpy.context.scene.collection).children.link(made)
    return made


def prefab(name, **properties):
    """A collection outside the scene, to instance."""
    made = bpy.data.collections.new(name)
    for key, value in properties.items():
        made[key] = value
    return made


def instance(name, of, at=(0, 0, 0), **options):
    item = add(name, None, at, **options)
    item.instance_type, item.instance_collection = "COLLECTION", of
    return item


def animate(item, by=(0, 0, 2), frames=(1, 21)):
    """Moves the object by this much between two frames. Returns the action."""
    start = item.location.copy()
    item.keyframe_insert("location", frame=frames[0])
    item.location = np.add(start, by)
    item.keyframe_insert("location", frame=frames[1])
    item.location = start
    return item.animation_data.action


def material(name="Material", colour=(0.8, 0.8, 0.8), alpha=1.0):
    made = new_node_material(name)
    principled(made).inputs["Base Color"].default_value = (*colour, 1)
    principled(made).inputs["Alpha"].default_value = alpha
    if alpha < 1:
        made.surface_render_method = "BLENDED"
    return made


def principled(of):
    return next(node for node in of.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def feed(socket, kind, output=0, **attributes):
    """A new node of this kind, linked into the input socket."""
    node = socket.id_data.nodes.new(kind)
    for key, value in attributes.items():
        setattr(node, key, value)
    socket.id_data.links.new(node.outputs[output], socket)
    return node


def coloured_by(kind, output=0, name="Material", **attributes):
    """A material whose base colour comes from one node."""
    made = material(name)
    feed(principled(made).inputs["Base Color"], kind, output, **attributes)
    return made


def textured(picture, name="Textured", uv=None):
    made = material(name)
    texture = feed(principled(made).inputs["Base Color"], "ShaderNodeTexImage", image=picture)
    if uv is not None:
        feed(texture.inputs["Vector"], "ShaderNodeUVMap", uv_map=uv)
    return made


def image(name="Picture", pixels=None, folder=None):
    """`pixels` is (height, width, 4). The image is a PNG in `folder`, else packed."""
    pixels = np.asarray(np.linspace(0, 1, 64).reshape(4, 4, 4) if pixels is None else pixels, np.float32)
    made = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], alpha=True)
    made.pixels.foreach_set(pixels.ravel())
    if folder:
        made.filepath_raw = str(Path(folder, f"{name}.png"))
        made.save()
    else:
        made.pack()
    return made


def geometry_nodes(item):
    """Gives the object an empty node tree. Returns the sockets of its geometry: (coming in, going out)."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    item.modifiers.new("Nodes", "NODES").node_group = tree
    return tree.nodes.new("NodeGroupInput").outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0]


def scatter(item, source):
    """Replaces the object's geometry with an instance of `source`, an object or collection, on each point."""
    points, result = geometry_nodes(item)
    node = feed(result, "GeometryNodeInstanceOnPoints")
    result.id_data.links.new(points, node.inputs["Points"])
    if isinstance(source, bpy.types.Collection):
        feed(node.inputs["Instance"], "GeometryNodeCollectionInfo").inputs["Collection"].default_value = source
    else:
        info = feed(node.inputs["Instance"], "GeometryNodeObjectInfo", "Geometry")
        info.inputs["Object"].default_value, info.inputs["As Instance"].default_value = source, True
    return item


@dataclass
class Result:
    stem: Path
    report: dict

    def path(self, extension):
        return self.stem.with_name(f"{self.stem.name}.{extension}")

    def read(self, extension):
        """An `exported.Contents`. Reading "blend" opens that file in place of the current one."""
        if extension != "blend":
            return exported.read(self.path(extension))
        bpy.ops.wm.open_mainfile(filepath=str(self.path("blend")))
        for holder in (*bpy.data.objects, *bpy.data.collections):
            holder.hide_viewport = holder.hide_render
        for item in bpy.context.view_layer.objects:
            item.hide_set(False)
        return shown()

    @property
    def kept(self):
        """The reason for each kept object, by name."""
        return {entry["name"]: entry["reason"] for entry in self.report["kept"]}

    @property
    def merged(self):
        """The names of each batch's sources, sorted."""
        return sorted(sorted(batch["sources"]) for batch in self.report["batches"])


def optimize(scene, settings, formats=()):
    return completed(optimizing(scene, settings, formats=formats))


def export(folder, *formats, name="level", **options):
    """Optimizes the current scene and writes it, as GLB unless formats are given. Options are settings."""
    settings = read_settings({"format": list(formats or ["glb"]), **options})
    with Outputs(Path(folder, name)) as outputs:
        level = completed(exporting(Subject(bpy.context.scene, settings), outputs))
        level.discard()
    return Result(Path(folder, name), level.report)


def analyze(**options):
    """A result with a report and no files."""
    level = optimize(bpy.context.scene, read_settings(options))
    level.discard()
    return Result(Path(), level.report)
