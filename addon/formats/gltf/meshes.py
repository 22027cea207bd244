"""Writes batches and kept meshes as glTF meshes."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, rows, run_numbers, run_starts
from ...core.mesh.geometry import Geometry, used_in_order, y_up
from ...core.mesh.splitting import split_vertices
from ...core.mesh.streams import NORMAL, POSITION, Stream, Streams, VertexData, filled, gathered, uv_stream
from ...core.mesh.vertex_order import FirstUse
from ...core.mesh.welding import Corners
from ...model.kept_meshes import KeptMesh
from ...model.level import Batch, Level
from ...model.materials import Surface
from .document import INDEX_BUFFER, Document, Json
from .references import VARIANTS
from .translation import Appearance, GltfTranslation, Use

POINTS, LINES = 0, 1
INFLUENCES = 4  # joints for each vertex
JOINTS, WEIGHTS = Stream("JOINTS_0", "plain", (0,) * INFLUENCES), Stream("WEIGHTS_0", "plain", (0,) * INFLUENCES)


def batch_uses(level: Level, batch: Batch) -> dict[int, Use]:
    """By material number."""
    return {number: Use(level.surfaces[number], level.layer_names)
            for number in used_in_order(batch.geometry.materials)[0]}


def kept_uses(mesh: KeptMesh) -> dict[int | tuple[int, str], Use]:
    """By slot, and by slot and variant."""
    materials = {slot: mesh.materials[slot] for slot in mesh.used_slots} | {
        (slot, variant): material for slot, variant, material in mesh.origin.variants}
    return {key: Use(Surface(material), mesh.layer_names) for key, material in materials.items()}


def add_batch_mesh(translation: GltfTranslation, level: Level, batch: Batch) -> int:
    """Its primitives share one vertex buffer."""
    appearances = {number: translation.appearances[use] for number, use in batch_uses(level, batch).items()}
    geometry, appearances = _by_tile(batch.geometry, appearances)
    buffer = _VertexBuffer(translation.document, geometry.streams, max(each.uv_sets for each in appearances.values()))
    primitives = [buffer.primitive(geometry.triangles[first:last], appearances[geometry.materials[first]])
                  for first, last in pairwise(run_starts(geometry.materials))]
    return translation.document.add("meshes", {"name": batch.name, "primitives": primitives})


def add_kept_mesh(translation: GltfTranslation, mesh: KeptMesh, welded: Geometry) -> int:
    """`welded` is from `deformed_corners`. Each primitive has its own vertices, so that engines find its bounds."""
    document, uses = translation.document, kept_uses(mesh)
    slots = {slot: translation.appearances[uses[slot]] for slot in mesh.used_slots}
    geometry, appearances = _by_tile(
        replace(welded, triangles=rows(welded.triangles, mesh.order), materials=welded.materials.take(mesh.order)),
        slots)
    first_use, primitives = FirstUse(len(geometry.positions)), []
    for first, last in pairwise(run_starts(geometry.materials)):
        vertices, triangles = first_use.renumber(geometry.triangles[first:last])
        appearance = appearances[slot := geometry.materials[first]]
        buffer = _VertexBuffer(document, gathered(geometry.streams, vertices), appearance.uv_sets)
        primitives.append(buffer.primitive(triangles, appearance))
        for variant in (name for number, name, _ in mesh.origin.variants if number == slot):
            _add_variant(document, primitives[-1], variant, translation.appearances[uses[slot, variant]])
    for mode, elements in zip((LINES, POINTS), mesh.loose or ()):
        if len(elements):
            corners, (used, indices) = deformed_corners(mesh), np.unique(elements, return_inverse=True)
            streams = {POSITION: rows(corners.points, corners.corner_points[used])} | gathered(corners.streams, used)
            buffer = _VertexBuffer(document, {stream: np.nan_to_num(values) for stream, values in streams.items()
                                              if stream.kind != "normal"}, slots[0].uv_sets)
            primitives.append(buffer.primitive(indices, slots[0]) | {"mode": mode})
    morphs = mesh.origin.deformation.morphs if mesh.origin.deformation else ()
    extras = mesh.origin.properties | ({"targetNames": [morph.name for morph in morphs]} if morphs else {})
    return document.add("meshes", present(name=mesh.origin.name, primitives=primitives, extras=extras,
                                          weights=[morph.weight for morph in morphs]))


def present(**fields: object) -> Json:
    """Without what is None or empty, which glTF leaves out."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def deformed_corners(mesh: KeptMesh) -> Corners:
    """With a stream for each morph's offsets and normals, and for the skin, so that welding keeps those apart."""
    corners, deformation, streams = mesh.corners, mesh.origin.deformation, dict(mesh.corners.streams)
    for number, morph in enumerate(deformation.morphs if deformation else ()):
        streams[Stream(f"{number}:POSITION", "plain", (0, 0, 0))] = rows(morph.offsets, corners.corner_points)
        streams[Stream(f"{number}:NORMAL", "normal", (0, 0, 1))] = morph.normals
    if deformation and deformation.influences:
        streams |= gathered(_strongest(*deformation.influences, len(corners.points)), corners.corner_points)
    return replace(corners, streams=streams)


def _strongest(points: Array, joints: Array, weights: Array, count: int) -> Streams:
    order = np.lexsort((-weights, points))
    ranks = np.arange(len(order)) - points[order].searchsorted(points[order])
    order, ranks = order[ranks < INFLUENCES], ranks[ranks < INFLUENCES]
    shape = count, INFLUENCES
    table: Streams = {JOINTS: np.zeros(shape, np.min_scalar_type(joints.max())), WEIGHTS: np.zeros(shape, np.float32)}
    table[JOINTS][points[order], ranks], table[WEIGHTS][points[order], ranks] = joints[order], weights[order]
    table[WEIGHTS] /= table[WEIGHTS].sum(axis=1, keepdims=True)
    return table


def _by_tile(geometry: Geometry, appearances: dict[int, Appearance]) -> tuple[Geometry, dict[int, Appearance]]:
    """glTF has no UDIM sets, so each tile's triangles get a material number of their own, and UVs within that tile."""
    for number, whole in [pair for pair in appearances.items() if None not in pair[1].materials]:
        stream, tiles = uv_stream(whole.uv_sets - 1), np.array([(0, 0), *whole.materials])
        uvs = geometry.streams.get(stream, filled(stream, len(geometry.positions)))
        own, kinds = geometry.materials == number, np.zeros(len(geometry.triangles), np.int32)
        kinds[own] = np.abs(uvs[geometry.triangles[own]].mean(axis=1)[:, None] - tiles[1:] - 0.5).max(2).argmin(1) + 1
        geometry, vertex_kinds = split_vertices(geometry.with_stream(stream, uvs), kinds)
        first = max(appearances)
        order = np.lexsort((kinds, run_numbers(run_starts(geometry.materials))))
        geometry = Geometry(geometry.streams | {stream: (geometry.streams[stream] - tiles[vertex_kinds]).astype("f4")},
                            geometry.triangles[order], np.where(own, first + kinds, geometry.materials)[order])
        appearances = appearances | {first + kind: replace(whole, materials={None: material})
                                     for kind, material in enumerate(whole.materials.values(), 1)}
    return geometry, appearances


def _add_variant(document: Document, primitive: Json, name: str, appearance: Appearance) -> None:
    variants = document.json.setdefault("extensions", {}).setdefault(VARIANTS, {"variants": []})["variants"]
    for listed, entry in ((variants, {"name": name}), (document.json.setdefault("extensionsUsed", []), VARIANTS)):
        if entry not in listed:
            listed.append(entry)
    primitive.setdefault("extensions", {VARIANTS: {"mappings": []}})[VARIANTS]["mappings"].append(
        {"material": next(iter(appearance.materials.values())), "variants": [variants.index({"name": name})]})


class _VertexBuffer:
    """Streams as accessors. Colours are written when a primitive asks, since their order depends on its material."""

    def __init__(self, document: Document, streams: Streams, uv_sets: int) -> None:
        self._document, self._count = document, len(streams[POSITION])
        self._colours, self._colour = VertexData(streams).colours, cache(self._add_colour)
        self._attributes: Json = {}
        self._targets: dict[str, Json] = {}
        zeros = {uv_stream(slot): filled(uv_stream(slot), self._count) for slot in range(uv_sets)}
        for stream, values in (streams | zeros | streams).items():
            target, _, name = stream.name.rpartition(":") if stream.name[0].isdigit() else ("", "", stream.name)
            if name.startswith("COLOR_"):
                continue
            if name.startswith("TEXCOORD_"):
                values = values.copy()
                values[:, 1] = 1 - values[:, 1]
            elif target and name == "NORMAL":
                values = y_up(np.where(np.abs(offsets := values - streams[NORMAL]) < 1e-6, 0, offsets))
            elif target or stream.kind != "plain":
                values = y_up(values)
            holder = self._targets.setdefault(target, {}) if target else self._attributes
            holder[name] = document.add_accessor(values, bounded=name == "POSITION", may_be_sparse=bool(target))

    def primitive(self, elements: Array, appearance: Appearance) -> Json:
        indices = elements.ravel().astype(np.uint16 if self._count <= 0xFFFF else np.uint32)
        colours = {f"COLOR_{slot}": index for slot, index in enumerate(self._ordered(appearance.tint, indices))}
        return present(attributes=self._attributes | colours,
                       indices=self._document.add_accessor(indices, INDEX_BUFFER),
                       material=next(iter(appearance.materials.values())), targets=list(self._targets.values()))

    def _ordered(self, tint: tuple[int, ...], indices: Array) -> list[int]:
        """Every viewer multiplies by the first colour, so that is white unless the material asks for a tint."""
        slots = range(len(self._colours))
        if tint and max(tint) in slots:
            return [self._colour(tint, True), *(self._colour((slot, slot), False) for slot in slots if slot != tint[0])]
        if all((layer.take(indices, axis=0) == 1).all() for layer in self._colours):
            return []
        return [self._colour((), True), *(self._colour((slot, slot), False) for slot in slots)]

    def _add_colour(self, slots: tuple[int, ...], clamped: bool) -> int:
        if not slots:
            return self._document.add_accessor(np.full((self._count, 4), 255, np.uint8), normalized=True)
        values = np.hstack([self._colours[slots[0]][:, :3], *(self._colours[slot][:, 3:] for slot in slots[1:])])
        return self._document.add_accessor(values.clip(0, 1) if clamped else values)
