"""Encodes batches and kept meshes as the records of an FBX geometry."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import Array, first_equal_row, ranges, rows, run_numbers
from ...core.mesh.geometry import to_srgb
from ...core.mesh.streams import TANGENT, VertexData
from ...model.batches import Batch
from ...model.kept_meshes import KeptMesh
from ...model.layers import LayerNames
from .file import Record, Value, encode_value, fields, new_record


@dataclass
class Polygons(VertexData):
    """Holds a mesh's faces. The streams have a row for each corner that `corners` names."""

    points: Array  # (points, 3)
    corner_points: Array
    corners: Array  # those of each polygon in turn
    sizes: Array  # (polygons,)
    slots: Array  # (polygons,)
    layer_names: LayerNames


def batch_polygons(batch: Batch, names: LayerNames) -> Polygons:
    """Returns a batch's triangles with one point for each GPU vertex, so that an importer has nothing to split."""
    geometry = batch.geometry
    return Polygons(geometry.streams, geometry.positions, np.arange(len(geometry.positions)),
                    geometry.triangles.ravel(), np.full(len(geometry.triangles), 3), geometry.materials, names)


def kept_polygons(mesh: KeptMesh) -> Polygons:
    """Returns a kept mesh's whole faces, each where its first triangle is in the sorted order.

    It finds the faces by their triangles and corners, which are consecutive. A loose edge is a polygon of two corners.
    """
    corners, triangles = mesh.corners, mesh.corners.triangles
    lowest, highest = np.minimum.accumulate(triangles.min(axis=1)[::-1])[::-1], triangles.max(axis=1)
    starts = np.append(np.flatnonzero(lowest > np.maximum.accumulate(np.append(-1, highest))[:-1]), len(triangles))
    faces = run_numbers(starts).take(mesh.order)
    faces = faces[np.sort(np.unique(faces, return_index=True)[1])]
    firsts, sizes = starts[faces], np.diff(starts)[faces] + 2
    edges = mesh.loose.edges if mesh.loose else np.empty((0, 2), int)
    return Polygons({stream: np.nan_to_num(values) for stream, values in corners.streams.items()},
                    np.nan_to_num(corners.points), corners.corner_points,
                    np.append(ranges(lowest[firsts], sizes), edges), np.append(sizes, np.full(len(edges), 2)),
                    np.append(corners.slots[firsts], np.zeros(len(edges), np.int32)), mesh.layer_names)


def geometry_records(polygons: Polygons, slots: Array | None, smoothing: bool) -> list[Record]:
    """Returns the records of a mesh. `slots` has each polygon's place among the model's materials, if it has any."""
    points = polygons.corner_points.take(polygons.corners)
    points[polygons.sizes.cumsum() - 1] ^= -1  # marks a polygon's last corner
    names, indices = polygons.layer_names, cache(lambda: encode_value(polygons.corners))

    def indexed(name: str, index_name: str, values: Array) -> dict[str, Any]:
        if len(values) == len(polygons.points):  # these corners are GPU vertices already
            return {name: values, index_name: indices()}
        firsts, numbers = np.unique(first_equal_row(values), return_inverse=True)
        return {name: rows(values, firsts), index_name: numbers.take(polygons.corners)}

    elements = [_element("Normal", 0, "", **indexed("Normals", "NormalsIndex", polygons.normals))]
    if (along := polygons.streams.get(TANGENT)) is not None:
        vectors = {"Binormal": np.cross(polygons.normals, along[:, :3]) * along[:, 3:], "Tangent": along[:, :3]}
        elements += [_element(kind, 0, "", "ByPolygonVertex", "Direct", **{f"{kind}s": rows(values, polygons.corners)})
                     for kind, values in vectors.items()]
    if smoothing:  # one group: normals say where edges are hard
        elements.append(_element("Smoothing", 0, "", "ByPolygon", "Direct", Smoothing=np.ones_like(polygons.sizes)))
    elements += [_element("Color", slot, name, **indexed("Colors", "ColorIndex", to_srgb(values)))
                 for slot, (name, values) in enumerate(zip(names.colours, polygons.colours))]
    elements += [_element("UV", slot, name, **indexed("UV", "UVIndex", values))
                 for slot, (name, values) in enumerate(zip(names.uvs, polygons.uvs))]
    if slots is not None:
        mapping, slots = ("ByPolygon", slots) if slots.any() else ("AllSame", slots[:1])
        elements.append(_element("Material", 0, "", mapping, Materials=slots))
    layers = [new_record("Layer", layer, children=[*fields(Version=100), *(
        new_record("LayerElement", children=fields(Type=element.name.decode(), TypedIndex=slot))
        for slot, element in elements if slot == layer)]) for layer in range(max(slot for slot, _ in elements) + 1)]
    edges = fields(Edges=_edges(polygons)) if (polygons.sizes == 2).any() else []  # importers drop loose ones without
    return [*fields(GeometryVersion=124, Vertices=polygons.points, PolygonVertexIndex=points), *edges,
            *(element for _, element in elements), *layers]


def _edges(polygons: Polygons) -> Array:
    """Returns for each edge a corner at which it starts."""
    starts, ends = polygons.corner_points.take(polygons.corners).astype(np.int64), polygons.sizes.cumsum()
    following = np.roll(starts, -1)
    following[ends - 1] = starts[ends - polygons.sizes]
    return np.unique(np.minimum(starts, following) << 32 | np.maximum(starts, following), return_index=True)[1]


def _element(kind: str, slot: int, name: str, mapping: str = "ByPolygonVertex", reference: str = "IndexToDirect",
             **arrays: Value) -> tuple[int, Record]:
    return slot, new_record(f"LayerElement{kind}", slot, children=fields(
        Version=102 if kind == "Smoothing" else 101, Name=name, MappingInformationType=mapping,
        ReferenceInformationType=reference, **arrays))
