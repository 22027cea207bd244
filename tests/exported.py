"""Reads GLB, FBX and OBJ files with no code from Drawless or Blender's importers.

Everything comes back in Blender's terms: Z up, V up, linear colours, world space, counter-clockwise.
"""

import json
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]], float)


@dataclass
class Mesh:
    """What one node draws. Arrays have a row for each triangle, in the file's order, and three corners in each row."""

    name: str
    positions: np.ndarray  # (triangles, 3, 3)
    normals: np.ndarray  # (triangles, 3, 3)
    uvs: list  # each (triangles, 3, 2)
    colours: list  # each (triangles, 3, 4)
    materials: np.ndarray  # (triangles,) names; "" for none
    indices: np.ndarray  # (triangles, 3) as in the file, counted from the mesh's first vertex
    vertices: int  # on a GPU
    properties: dict = field(default_factory=dict)

    @property
    def centroids(self):
        return self.positions.mean(axis=1)

    @property
    def face_normals(self):
        """By the winding."""
        return unit(np.cross(self.positions[:, 1] - self.positions[:, 0], self.positions[:, 2] - self.positions[:, 0]))

    @property
    def in_first_use_order(self):
        used = list(dict.fromkeys(self.indices.ravel().tolist()))
        return used == list(range(len(used)))


@dataclass
class Node:
    name: str
    parent: str | None
    matrix: np.ndarray  # in the world; its translation is in Blender's axes
    properties: dict


@dataclass
class Contents:
    meshes: list
    nodes: list
    images: list = field(default_factory=list)  # paths as the file spells them; a GLB's are inside it
    clips: list = field(default_factory=list)  # names of animations
    raw: object = None  # a GLB's JSON, an FBX's root record, an OBJ's MTL text

    @property
    def names(self):
        return [node.name for node in self.nodes]

    @property
    def batches(self):
        return [mesh for mesh in self.meshes if mesh.name.startswith("Batch_")]

    def mesh(self, name):
        (found,) = (mesh for mesh in self.meshes if mesh.name == name)
        return found

    def node(self, name):
        (found,) = (node for node in self.nodes if node.name == name)
        return found

    def all(self, attribute):
        """One of `Mesh`'s arrays, over all meshes."""
        return np.concatenate([getattr(mesh, attribute) for mesh in self.meshes])


def read(path):
    path = Path(path)
    return {".glb": read_glb, ".fbx": read_fbx, ".obj": read_obj}[path.suffix](path)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def placed(mesh, matrix):
    """Moves a mesh into the world as an engine does: a mirrored node's faces turn over."""
    mesh.positions = mesh.positions @ matrix[:3, :3].T + matrix[:3, 3]
    mesh.normals = unit(mesh.normals @ np.linalg.pinv(matrix[:3, :3]))
    if np.linalg.det(matrix[:3, :3]) < 0:
        for corners in (mesh.positions, mesh.normals, *mesh.uvs, *mesh.colours):
            corners[:] = corners[:, ::-1].copy()
    return mesh


def _linear(colours):
    colours = np.array(colours, float)
    rgb = colours[..., :3]
    colours[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, (np.abs(rgb + 0.055) / 1.055) ** 2.4)
    return colours


def _opaque(colours):
    return np.concatenate([colours, np.ones((*colours.shape[:-1], 4 - colours.shape[-1]))], axis=-1)


def _fans(sizes):
    """The corners of each triangle of polygons with these sizes, and its polygon."""
    polygons = np.repeat(np.arange(len(sizes)), sizes - 2)
    first = (np.cumsum(sizes) - sizes)[polygons]
    step = np.arange(len(polygons)) - (np.cumsum(sizes - 2) - (sizes - 2))[polygons]
    return np.stack([first, first + step + 1, first + step + 2], axis=1), polygons


def _matrix(translation, rotation, scale):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation * np.array(scale), translation
    return matrix


def read_glb(path):
    data = Path(path).read_bytes()
    assert struct.unpack_from("<4sII", data) == (b"glTF", 2, len(data))
    (length,) = struct.unpack_from("<I", data, 12)
    document, binary = json.loads(data[20:20 + length]), data[28 + length:]
    contents = Contents([], [], clips=[clip.get("name") for clip in document.get("animations", [])], raw=document)

    def visit(index, parent, above):
        node = document["nodes"][index]
        matrix = above @ _glb_matrix(node)
        name, extras = node.get("name", ""), node.get("extras", {})
        contents.nodes.append(Node(name, parent, matrix, extras))
        for own, properties in _glb_instances(document, binary, node) if "mesh" in node else ():
            if mesh := _glb_mesh(document, binary, node["mesh"], name, extras | properties):
                contents.meshes.append(placed(mesh, matrix @ own))
        for child in node.get("children", []):
            visit(child, name, matrix)

    for index in document["scenes"][document.get("scene", 0)].get("nodes", []):
        visit(index, None, Z_UP)
    return contents


def _glb_instances(document, binary, node):
    """The matrix and the lightmap tile of each GPU instance. A plain node is one, with neither."""
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    columns = {name.lower(): _accessor(document, binary, index).tolist() for name, index in attributes.items()}
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())] or [{}]
    return [(_glb_matrix(row), {"lightmap_scale_offset": row["_lightmap_tile"]} if "_lightmap_tile" in row else {})
            for row in rows]


def _glb_matrix(node):
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.eye(3) + 2 * w * cross + 2 * cross @ cross
    return _matrix(node.get("translation", (0, 0, 0)), rotation, node.get("scale", (1, 1, 1)))


def _accessor(document, binary, index):
    accessor = document["accessors"][index]
    view = document["bufferViews"][accessor["bufferView"]]
    kind = np.dtype({5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]])
    width = 1 if accessor["type"] == "SCALAR" else int(accessor["type"][-1])
    values = np.ndarray((accessor["count"], width), kind, binary,
                        view.get("byteOffset", 0) + accessor.get("byteOffset", 0),
                        (view.get("byteStride", width * kind.itemsize), kind.itemsize))
    return values / np.iinfo(kind).max if accessor.get("normalized") else values


def _glb_mesh(document, binary, index, name, extras):
    primitives = [each for each in document["meshes"][index]["primitives"] if each.get("mode", 4) == 4]
    if not primitives:
        return None
    indices = [_accessor(document, binary, each["indices"]).reshape(-1, 3) for each in primitives]
    assert all(some.max() < np.iinfo(some.dtype).max for some in indices), "glTF forbids the highest index"

    def corners(attribute, missing):
        return np.concatenate([
            _opaque(_accessor(document, binary, each["attributes"][attribute]))[some][..., :len(missing)]
            if attribute in each["attributes"] else np.tile(np.array(missing, float), (len(some), 3, 1))
            for each, some in zip(primitives, indices)])

    def layers(prefix, missing):
        count = max(sum(key.startswith(prefix) for key in each["attributes"]) for each in primitives)
        return [corners(f"{prefix}{slot}", missing) for slot in range(count)]

    buffers = {each["attributes"]["POSITION"] for each in primitives}
    materials = [document["materials"][each["material"]].get("name", "") if "material" in each else ""
                 for each in primitives]
    return Mesh(name, corners("POSITION", (0, 0, 0)), corners("NORMAL", (0, 0, 0)),
                [uv * (1, -1) + (0, 1) for uv in layers("TEXCOORD_", (0, 1))], layers("COLOR_", (1, 1, 1, 1)),
                np.repeat(materials, [len(some) for some in indices]), np.concatenate(indices).astype(int),
                sum(document["accessors"][buffer]["count"] for buffer in buffers), extras)


@dataclass
class Record:
    """A node of an FBX file."""

    name: str
    values: list
    children: list

    def all(self, name):
        return [child for child in self.children if child.name == name]

    def __getitem__(self, name):
        """The first value of the child with this name."""
        return self.all(name)[0].values[0]

    @property
    def label(self):
        return self.values[1].split("\x00\x01")[0]

    def properties(self, flag=""):
        rows = [row.values for table in self.all("Properties70") for row in table.children]
        return {row[0]: row[4] if len(row) == 5 else row[4:] for row in rows if flag in row[3]}


def _fbx_value(data, at):
    code, at = chr(data[at]), at + 1
    if code in "SR":
        (length,) = struct.unpack_from("<I", data, at)
        raw = data[at + 4:at + 4 + length]
        return raw.decode() if code == "S" else raw, at + 4 + length
    if code.isupper():
        form = "<" + {"Y": "h", "C": "b", "B": "?", "Z": "b", "I": "i", "F": "f", "D": "d", "L": "q"}[code]
        return struct.unpack_from(form, data, at)[0], at + struct.calcsize(form)
    count, packed, length = struct.unpack_from("<III", data, at)
    raw = data[at + 12:at + 12 + length]
    values = np.frombuffer(zlib.decompress(raw) if packed else raw,
                           {"f": "<f4", "d": "<f8", "l": "<i8", "i": "<i4", "b": "u1", "c": "u1"}[code])
    assert len(values) == count
    return values, at + 12 + length


def _fbx_records(data, at, stop, header):
    records = []
    while at < stop:
        end, count, size, length = header.unpack_from(data, at)
        if not end:
            break
        at += header.size + length
        name, values_end, values = data[at - length:at].decode(), at + size, []
        for _ in range(count):
            value, at = _fbx_value(data, at)
            values.append(value)
        assert at == values_end
        records.append(Record(name, values, _fbx_records(data, at, end, header)))
        at = end
    return records


def read_fbx(path):
    data = Path(path).read_bytes()
    assert data.startswith(b"Kaydara FBX Binary  \x00")
    header = struct.Struct("<QQQB" if struct.unpack_from("<I", data, 23)[0] >= 7500 else "<IIIB")
    root = Record("", [], _fbx_records(data, 27, len(data), header))
    objects, settings = root.all("Objects")[0], root.all("GlobalSettings")[0].properties()
    by_id = {record.values[0]: record for record in objects.children}
    attached = {}
    for link in root.all("Connections")[0].children:
        if link.values[0] == "OO" and link.values[1] in by_id:
            attached.setdefault(link.values[2], []).append(by_id[link.values[1]])
    contents = Contents([], [], [texture["RelativeFilename"] for texture in objects.all("Texture")],
                        [stack.label for stack in objects.all("AnimationStack")], root)

    def visit(holder, parent, above):
        for model in (each for each in attached.get(holder, []) if each.name == "Model"):
            matrix, own = above @ _fbx_matrix(model.properties()), attached.get(model.values[0], [])
            contents.nodes.append(Node(model.label, parent, matrix, model.properties("U")))
            materials = [each.label for each in own if each.name == "Material"]
            for geometry in own:
                if geometry.name == "Geometry" and (mesh := _fbx_mesh(geometry, model, materials)):
                    contents.meshes.append(placed(mesh, matrix))
            visit(model.values[0], model.label, matrix)

    axes = {1: Z_UP, 2: np.eye(4)}[settings["UpAxis"]]
    visit(0, None, axes @ np.diag([settings["UnitScaleFactor"] / 100] * 3 + [1]))
    return contents


def _fbx_matrix(properties):
    rotation = np.eye(3)
    for axis, angle in enumerate(np.radians(properties.get("Lcl Rotation", (0, 0, 0)))):
        a, b, turn = (axis + 1) % 3, (axis + 2) % 3, np.eye(3)
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        rotation = turn @ rotation
    return _matrix(properties.get("Lcl Translation", (0, 0, 0)), rotation, properties.get("Lcl Scaling", (1, 1, 1)))


def _fbx_mesh(geometry, model, materials):
    encoded = geometry["PolygonVertexIndex"]
    sizes = np.diff(np.flatnonzero(encoded < 0), prepend=-1)
    points = np.where(encoded < 0, ~encoded, encoded)
    corners, polygons = _fans(np.maximum(sizes, 2))
    corners += np.repeat(np.cumsum(sizes - np.maximum(sizes, 2)), np.maximum(sizes - 2, 0))[:, None]
    if not len(corners):
        return None

    def layer(element, name, index_name, width):
        values = element[name].reshape(-1, width)
        if element["ReferenceInformationType"] == "IndexToDirect":
            values = values[element[index_name]]
        chosen = {"ByPolygonVertex": corners, "ByVertice": points[corners], "ByPolygon": np.tile(polygons, (3, 1)).T}
        return values[chosen[element["MappingInformationType"]]].astype(float)

    normals = layer(geometry.all("LayerElementNormal")[0], "Normals", "NormalsIndex", 3)
    uvs = [layer(each, "UV", "UVIndex", 2) for each in geometry.all("LayerElementUV")]
    colours = [_linear(layer(each, "Colors", "ColorIndex", 4)) for each in geometry.all("LayerElementColor")]
    slots = np.zeros(len(corners), int)
    for element in geometry.all("LayerElementMaterial"):
        slots += element["Materials"][0 if element["MappingInformationType"] == "AllSame" else polygons]
    indices = points[corners]
    rows = np.concatenate([indices[..., None], normals, *uvs, *colours], axis=2).reshape(indices.size, -1)
    return Mesh(model.label, geometry["Vertices"].reshape(-1, 3)[indices].astype(float), normals, uvs, colours,
                np.array(materials or [""])[slots], indices, len(np.unique(rows, axis=0)), model.properties("U"))


def read_obj(path):
    path = Path(path)
    lists, objects, material, library = {"v": [], "vt": [], "vn": []}, [], "", ""
    for line in path.read_text("utf-8").split("\n"):
        keyword, _, rest = line.partition("#")[0].strip().partition(" ")
        if keyword in lists:
            lists[keyword].append([float(number) for number in rest.split()])
        elif keyword == "o":
            objects.append((rest, len(lists["v"]), []))
        elif keyword == "usemtl":
            material = rest
        elif keyword == "f":
            objects[-1][2].append((material, rest.replace("/", " ").split()))
        elif keyword == "mtllib":
            library = (path.parent / rest).read_text("utf-8")
        else:
            assert keyword in ("", "s", "l", "p"), f"not OBJ: {line!r}"
    points = np.array([[*point, 1, 1, 1][:6] for point in lists["v"]])
    uvs, normals = np.array(lists["vt"]), np.array(lists["vn"])
    meshes = []
    for name, first, faces in objects:
        if faces:
            corners = np.array([face for _, face in faces], int).reshape(-1, 3, 3) - 1
            v, vt, vn = corners.transpose(2, 0, 1)
            colours = [_linear(_opaque(points[v, 3:]))] if len(lists["v"][first]) > 3 else []
            meshes.append(placed(Mesh(name, points[v, :3], normals[vn], [uvs[vt]], colours,
                                      np.array([used for used, _ in faces]), v - first,
                                      len(np.unique(corners.reshape(-1, 3), axis=0))), Z_UP))
    images = [line.split()[-1] for line in library.split("\n") if line.startswith("map_")]
    return Contents(meshes, [Node(name, None, Z_UP, {}) for name, _, _ in objects], images, raw=library)
