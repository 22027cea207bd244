"""Writes batches and kept meshes as glTF meshes."""

import json
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, rows, run_numbers, run_starts
from ...core.mesh.geometry import Geometry, used_in_order, y_up
from ...core.mesh.splitting import split_vertices
from ...core.mesh.streams import NORMAL, POSITION, Stream, Streams, VertexData, filled, gathered, uv_stream
from ...core.mesh.vertex_order import FirstUse
from ...core.mesh.welding import Corners
from ...model.batches import Batch
from ...model.kept_meshes import KeptMesh
from ...model.materials import Surface
from ...model.stages import Batched
from .document import LINES, POINTS, Document, Json
from .lods import MeshLods
from .references import VARIANTS
from .translation import Appearance, GltfTranslation, Use

INFLUENCES = 4  # joints for each vertex
JOINTS, WEIGHTS = Stream("JOINTS_0", "plain", (0,) * INFLUENCES), Stream("WEIGHTS_0", "plain", (0,) * INFLUENCES)


def batch_uses(level: Batched, batch: Batch) -> dict[int, Use]:
    """By material number."""
    return {number: Use(level.scene.surfaces[number], level.scene.layer_names)
            for number in used_in_order(batch.geometry.materials)[0]}


def kept_uses(mesh: KeptMesh) -> dict[int | tuple[int, str], Use]:
    """By slot, and by slot and variant."""
    materials = {slot: mesh.materials[slot] for slot in mesh.used_slots} | {
        (slot, variant): material for slot, variant, material in mesh.origin.variants}
    return {key: Use(Surface(material), mesh.layer_names) for key, material in materials.items()}


def add_batch_mesh(translation: GltfTranslation, level: Batched, batch: Batch) -> int:
    """Its primitives share one vertex buffer."""
    appearances = {number: translation.appearances[use] for number, use in batch_uses(level, batch).items()}
    geometry, appearances = _by_tile(batch.geometry, appearances)
    traits = batch.key.mesh
    lods = MeshLods(batch.lods if geometry is batch.geometry else (), geometry.positions,
                    geometry.triangles)
    if not traits.has_normals:
        geometry = replace(geometry, streams={key: each for key, each in geometry.streams.items() if key != NORMAL})
    document, spans = translation.document, list(pairwise(run_starts(geometry.materials)))
    runs = [(geometry.triangles[first:last], appearances[geometry.materials[first]]) for first, last in spans]
    primitives = [lods.extended(document, each, np.arange(*span), indices)
                  | present(extras=json.loads(traits.primitive_properties))
                  for each, span, (indices, _) in zip(_primitives(document, geometry.streams, runs), spans, runs)]
    return document.add("meshes", present(name=batch.name, primitives=primitives, extras=json.loads(traits.properties)))


def add_kept_mesh(translation: GltfTranslation, mesh: KeptMesh, welded: Geometry) -> int:
    """`welded` is from `deformed_corners`. Each primitive has its own vertices, so that engines find its bounds."""
    document, uses = translation.document, kept_uses(mesh)
    slots = {slot: translation.appearances[uses[slot]] for slot in mesh.used_slots}
    geometry, appearances = _by_tile(
        replace(welded, triangles=rows(welded.triangles, mesh.order), materials=welded.materials.take(mesh.order)),
        slots)
    first_use, primitives = FirstUse(len(geometry.positions)), []
    lods = MeshLods([mesh.lods] if mesh.lods and appearances == slots else (), welded.positions, welded.triangles)
    for first, last in pairwise(run_starts(geometry.materials)):
        vertices, triangles = first_use.renumber(geometry.triangles[first:last])
        appearance = appearances[slot := geometry.materials[first]]
        primitives += _primitives(document, gathered(geometry.streams, vertices), [(triangles, appearance)])
        for variant in (name for number, name, _ in mesh.origin.variants if number == slot):
            _add_variant(document, primitives[-1], variant, translation.appearances[uses[slot, variant]])
        primitives[-1] = lods.extended(document, primitives[-1], mesh.order[first:last], triangles)
    for mode, elements in zip((LINES, POINTS), mesh.loose or ()):
        if len(elements):
            corners, (used, indices) = deformed_corners(mesh), np.unique(elements, return_inverse=True)
            streams = {POSITION: rows(corners.points, corners.corner_points[used])} | gathered(corners.streams, used)
            streams = {stream: np.nan_to_num(values) for stream, values in streams.items()
                       if stream.kind in ("point", "plain")}
            primitives += [each | {"mode": mode} for each in _primitives(document, streams, [(indices, slots[0])])]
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
        streams |= gathered(_strongest(*deformation.influences[0], len(corners.points)), corners.corner_points)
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
    if {"name": name} not in variants:
        variants.append({"name": name})
    document.use(VARIANTS)
    primitive.setdefault("extensions", {VARIANTS: {"mappings": []}})[VARIANTS]["mappings"].append(
        {"material": next(iter(appearance.materials.values())), "variants": [variants.index({"name": name})]})


def _primitives(document: Document, streams: Streams, runs: list[tuple[Array, Appearance]]) -> list[Json]:
    """A primitive for each run of indices. They share every attribute, since some importers look only at POSITION."""
    length, attributes, targets = len(streams[POSITION]), dict[str, int](), defaultdict[str, Json](dict)
    zeros = {stream: filled(stream, length) for stream in map(uv_stream, range(max(each.uv_sets for _, each in runs)))}
    for stream, values in (streams | zeros | streams).items():
        target, _, name = stream.name.rpartition(":") if stream.name[0].isdigit() else ("", "", stream.name)
        if name.startswith("COLOR_"):
            continue
        if name.startswith("TEXCOORD_"):
            values = flipped_v(values)
        elif target and name == "NORMAL":
            values = y_up(np.where(np.abs(offsets := values - streams[NORMAL]) < 1e-6, 0, offsets))
        elif target or stream.kind != "plain":
            values = y_up(values)
        (targets[target] if target else attributes)[name] = document.add_accessor(
            values, bounded=name == "POSITION", may_be_sparse=bool(target))
    for slot, values in enumerate(_colour_sets(VertexData(streams).colours, runs)):
        attributes[f"COLOR_{slot}"] = _add_colours(document, values)
    return [present(attributes=dict(attributes), indices=document.add_indices(indices, length),
                    material=next(iter(appearance.materials.values())), targets=list(targets.values()))
            for indices, appearance in runs]


def flipped_v(uvs: Array) -> Array:
    """glTF's V runs down, and the model's up."""
    flipped = uvs.copy()
    flipped[:, 1] = 1 - uvs[:, 1]
    return flipped


def _colour_sets(colours: list[Array], runs: list[tuple[Array, Appearance]]) -> list[Array]:
    """Every viewer multiplies by the first, so that is white where the material asks for no tint. The rest follow."""
    tints = {appearance.tint for _, appearance in runs if appearance.tint and max(appearance.tint) < len(colours)}
    if not tints and all((layer == 1).all() for layer in colours):
        return []
    first = np.ones((len(colours[0]), 4), np.float32)
    for indices, (slot, *alpha) in ((indices, each.tint) for indices, each in runs if each.tint in tints):
        first[indices, :3] = colours[slot][indices, :3].clip(0, 1)
        first[indices, 3] = colours[alpha[0]][indices, 3].clip(0, 1) if alpha else 1
    # A layer that tints all is not written twice, unless that would lose its alpha.
    slots = {appearance.tint[:1] for _, appearance in runs}
    return [first, *(layer for slot, layer in enumerate(colours)
                     if slots != {(slot,)} or (first[:, 3] != layer[:, 3].clip(0, 1)).any())]


def _add_colours(document: Document, values: Array) -> int:
    """As integers, if those hold them exactly."""
    for dtype in (np.uint8, np.uint16):
        steps = np.rint(values.clip(0, 1) * (most := np.iinfo(dtype).max))
        if np.abs(steps / most - values).max() < 2e-7:
            return document.add_accessor(steps.astype(dtype), normalized=True)
    return document.add_accessor(values[:, :3] if (values[:, 3] == 1).all() else values)
