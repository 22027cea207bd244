"""Reads the batches of an exported file as they are stored. It parses the file, since importers weld and split."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blender.bulk import read_array
from ..core.arrays import Array, dot
from ..formats.gltf.loading import load_gltf
from ..model.batches import Batch
from .batches import StoredBatch
from .gltf.file import TO_Z_UP, GltfFile
from .gltf.flattening import glb_batches

FBX_LAYERS = {b"LayerElementNormal": (b"Normals", 3), b"LayerElementUV": (b"UV", 2),
              b"LayerElementColor": (b"Colors", 4)}


def stored_batches(path: Path, batches: Sequence[Batch]) -> dict[str, StoredBatch]:
    """Returns the batches that a file holds, by name. A .blend must be the open file."""
    if path.suffix == ".glb":
        return glb_batches(GltfFile(load_gltf(path)), batches)
    firsts = {batch.copies[0].name: batch for batch in batches}
    stored = _blend(firsts) if path.suffix == ".blend" else {".obj": _obj, ".fbx": _fbx}[path.suffix](path, firsts)
    return {firsts[name].name: each for name, each in stored.items()}


def _obj(path: Path, batches: dict[str, Batch]) -> dict[str, StoredBatch]:
    stored, first = {}, 1
    for text in (b"\n" + path.read_bytes()).split(b"\no ")[1:]:
        name = text.partition(b"\n")[0].decode(errors="replace")
        if name in batches:
            points = np.array(re.findall(rb"\nv (\S+) (\S+) (\S+)", text), float).reshape(-1, 3)
            corners = b" ".join(re.findall(rb"\nf (.*)", text)).split()
            indices = np.array([int(corner.partition(b"/")[0]) for corner in corners], int) - first
            stored[name] = StoredBatch(points @ TO_Z_UP[:3, :3].T, indices, len(set(corners)))
        first += text.count(b"\nv ")
    return stored


def _fbx(path: Path, batches: dict[str, Batch]) -> dict[str, StoredBatch]:
    meshes = {name_of(model): mesh for mesh, model, _ in fbx_links(path)
              if (mesh.id, model.id) == (b"Geometry", b"Model")}
    return {name: _fbx_mesh(mesh, batches[name].origin) for name, mesh in meshes.items() if name in batches}


def fbx_links(path: Path) -> list[tuple[Any, Any, bytes]]:
    """Returns each connection of an FBX file: the child, its parent, and the property that it is attached to."""
    from io_scene_fbx import parse_fbx

    sections = {element.id: element.elems for element in parse_fbx.parse(str(path))[0].elems}
    blocks = {element.props[0]: element for element in sections[b"Objects"]}
    return [(blocks[link.props[1]], blocks[link.props[2]], b"".join(link.props[3:]))
            for link in sections[b"Connections"] if link.props[1] in blocks and link.props[2] in blocks]


def name_of(element: Any) -> str:
    return element.props[1].partition(b"\0")[0].decode(errors="replace")


def fields(element: Any) -> dict[bytes, Any]:
    return {child.id: child.props[0] for child in element.elems if child.props}


def _fbx_mesh(mesh: Any, origin: Array) -> StoredBatch:
    points = np.array(fields(mesh).get(b"PolygonVertexIndex", ()), np.int64)
    points = np.where(points < 0, ~points, points)  # a face's last index is stored inverted
    columns: list[Array] = [points]
    vectors = {}
    for element in mesh.elems:
        if element.id in (b"LayerElementTangent", b"LayerElementBinormal"):
            vectors[element.id] = np.reshape(fields(element)[element.id.removeprefix(b"LayerElement") + b"s"], (-1, 3))
        if element.id in FBX_LAYERS:
            (name, width), layer = FBX_LAYERS[element.id], fields(element)
            values = np.array(layer[name]).reshape(-1, width)
            if layer[b"ReferenceInformationType"] == b"IndexToDirect":
                values = values[np.array(layer.get(name + b"Index", layer.get(name[:-1] + b"Index")), np.int64)]
            if layer[b"MappingInformationType"] == b"ByPolygonVertex":  # values by point split nothing
                columns.append(values)
                vectors[element.id] = values
    tangents = None
    if (along := vectors.get(b"LayerElementTangent")) is not None:
        signs = dot(np.cross(vectors[b"LayerElementNormal"], along), vectors[b"LayerElementBinormal"])
        tangents = np.column_stack([along, np.where(signs < 0, -1, 1)])
    return StoredBatch(np.reshape(fields(mesh).get(b"Vertices", ()), (-1, 3)) + origin, points,
                       _distinct(np.column_stack(columns)), tangents)


def _blend(batches: dict[str, Batch]) -> dict[str, StoredBatch]:
    """Reads the batches of the open file, where each has one point for each GPU vertex."""
    return {item.name: StoredBatch(read_array(item.data.vertices, "co", np.float32, 3) + batches[item.name].origin,
                                   read_array(item.data.loops, "vertex_index", np.intc), len(item.data.vertices))
            for item in bpy.context.scene.objects if item.type == "MESH" and item.name in batches}


def _distinct(rows: Array) -> int:
    whole = np.ascontiguousarray(rows + 0.0)  # -0.0 and 0.0 are one value
    return len(np.unique(whole.view(f"V{whole.itemsize * whole.shape[1]}")))
