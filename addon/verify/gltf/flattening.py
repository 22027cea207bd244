"""Flattens what the nodes of a glTF file draw into loose triangles in world space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core.arrays import Array, scattered, unit
from ...core.mesh.transforms import composed, thickened
from ...formats.gltf.document import FAN, LINE_STRIP, LINES, LOOP, POINTS, STRIP, TRIANGLES, Json, extras_of
from ...model.batches import Batch
from ...model.keys import LIGHTMAP, NO_LIGHTMAP, WHOLE_TILE, KeyMaker, UnreadableValue
from ..batches import StoredBatch
from ..digests import digest, key_digest
from ..faces import Faces, Table, are_sound, fronts_of, joined, placed
from .file import AT_REST, TO_Z_UP, GltfFile, extras

MATERIAL, INDEX = "another material", "another lightmap"
LIGHTMAP_UVS, TEXTURE_UVS = "lightmap UVs", "UVs under a texture"


@dataclass
class Drawn:
    faces: Faces
    draws: Array  # (n,) which primitive of which instance
    materials: Array  # (n,) indices into the file's, or -1
    is_tiled: Array  # (n,) whether its node says where it lies in its lightmap


class Flattener:
    """Reads the triangles of one file.

    `interchangeable` names the materials that may stand for equal ones. `in_extras` names the attributes of GPU
    instances that became extras of nodes, as they do for Godot.
    """

    def __init__(self, file: GltfFile, keys: KeyMaker, interchangeable: Iterable[str] = (),
                 in_extras: Iterable[str] = ()) -> None:
        self._in_extras = set(in_extras)
        self._file, self._keys, self._interchangeable = file, keys, set(interchangeable)
        self._material, self._primitive = cache(self._read_material), cache(self._read_primitive)

    def drawn(self, nodes: Iterable[int]) -> Drawn:
        file, names = self._file, list[str]()
        corners, tables, labels, facts, lengths = [np.empty((0, 3, 3))], [], [], [], []
        for index in (index for index in nodes if file.mesh(index)):
            names.append(file.name(index))
            matrices, own = self._instances(index)
            properties, lightmap, tile = self._properties(file.nodes[index])
            for number, primitive in enumerate(file.mesh(index)["primitives"]):
                if "POSITION" not in primitive["attributes"]:
                    continue
                points, streams, label = self._primitive(file.nodes[index]["mesh"], number, "skin" in file.nodes[index])
                streams = dict(streams)
                if (lightmap != NO_LIGHTMAP or tile) and "TEXCOORD_0" in streams:
                    layer = streams.get("TEXCOORD_1", streams["TEXCOORD_0"])
                    streams[LIGHTMAP_UVS] = layer * (tile or WHOLE_TILE)[:2] + (tile or WHOLE_TILE)[2:]
                world, streams = placed(points, streams, matrices)
                for name, values in own.items():
                    values = np.broadcast_to(values.repeat(len(points), 0)[:, None], (len(world), 3, values.shape[1]))
                    if name == "_LIGHTMAP_TILE" and LIGHTMAP_UVS in streams:
                        streams[LIGHTMAP_UVS] = streams[LIGHTMAP_UVS] * values[..., :2] + values[..., 2:]
                    elif name == "_COLOR_0":  # three.js multiplies by it
                        streams["COLOR_0"] = streams.get("COLOR_0", 1) * _with_alpha(values)
                    else:
                        streams.setdefault(name, values)
                corners.append(world)
                tables.append(streams)
                labels.append(label | {"other properties": properties, INDEX: digest(lightmap)})
                facts.append((len(names) - 1, primitive.get("material", -1), tile is not None, len(matrices)))
                lengths.append(len(world))
        whole = np.concatenate(corners)
        owners, materials, is_tiled, copies = np.array(facts, int).reshape(-1, 4).T
        draws = np.arange(copies.sum()).repeat((np.array(lengths, int) // np.maximum(copies, 1)).repeat(copies))
        real = np.isfinite(whole).all(axis=(1, 2))
        pieces = np.arange(len(lengths)).repeat(lengths)[real]
        faces = Faces(whole[real], {name: values[real] for name, values in joined(tables, lengths).items()},
                      owners[pieces], names,
                      {name: np.array([each[name] for each in labels])[pieces] for name in next(iter(labels), ())})
        _fill_in(faces)
        return Drawn(faces, draws[real], materials[pieces], is_tiled[pieces].astype(bool))

    def _instances(self, index: int) -> tuple[Array, Table]:
        """Returns the world matrices of a node's instances, and their other attributes."""
        file = self._file
        own = {name: file.document.floats(accessor) for name, accessor in file.instances(index).items()}
        if not own:
            return file.world[index][None], {name: np.array([value], np.float32) for name, value in extras_of(
                file.nodes[index]).items() if name in self._in_extras}
        length = len(next(iter(own.values())))
        places, turns, scales = (own.pop(path.upper(), np.tile(rest, (length, 1))) for path, rest in AT_REST.items())
        return file.world[index] @ composed(places, turns, thickened(scales)), own

    def _properties(self, node: Json) -> tuple[int, int, tuple[float, ...] | None]:
        """Returns a hash of the properties in a node's render key, then its lightmap's index and its tile."""
        own = extras(node, *self._in_extras)
        try:
            key, tile = self._keys.key_and_tile(self._keys.users(own.items()) if isinstance(own, dict) else {}, {}, {})
        except UnreadableValue:
            return digest(own), NO_LIGHTMAP, None
        return key_digest(key), key.properties[LIGHTMAP], tile

    def _users(self, holder: Json) -> object:
        own = holder.get("extras")
        return (self._keys.users(own.items()) or None) if isinstance(own, dict) else own

    def _read_material(self, index: int | None) -> tuple[int, list[int]]:
        content, sets = self._file.material(index)
        name = content.get("name", "")
        return digest(content | {"name": "" if name in self._interchangeable else name,
                                 "extras": self._users(content)}), sets

    def _read_primitive(self, mesh_index: int, number: int, is_skinned: bool) -> tuple[Array, Table, dict[str, int]]:
        file, mesh = self._file, self._file.json["meshes"][mesh_index]
        primitive, floats = mesh["primitives"][number], file.document.floats
        mode = primitive.get("mode", TRIANGLES)
        corners = _triangles(file.indices(primitive), mode)

        def read(accessor: int) -> Array:
            return floats(accessor, corners.ravel()).reshape(-1, 3, floats(accessor, slice(1)).shape[1])

        streams = {name: read(accessor) for name, accessor in primitive["attributes"].items()
                   if is_skinned or not name.startswith(("JOINTS_", "WEIGHTS_"))}
        for name, values in streams.items():
            if name.startswith("TEXCOORD_"):
                values[..., 1] = 1 - values[..., 1]
            elif name.startswith("COLOR_"):
                streams[name] = _with_alpha(values)
        # One uneven mix of all targets stands for them, which keeps a face's fifty out of memory.
        if offsets := [each[name] for each in primitive.get("targets", ()) for name in sorted(each)]:
            streams["shape keys"] = np.zeros((len(corners), 3, 4), np.float32)
            for accessor, weight in zip(offsets, scattered(len(offsets)) + 1):
                values = read(accessor)
                streams["shape keys"][..., :values.shape[2]] += weight * values
        material, sets = self._material(primitive.get("material"))
        streams |= {f"{TEXTURE_UVS}_{rank}": streams[f"TEXCOORD_{slot}"] for rank, slot in enumerate(sets)
                    if f"TEXCOORD_{slot}" in streams}
        return streams.pop("POSITION"), streams, {
            MATERIAL: material, "another mode": digest(min(mode, LINES) if mode < TRIANGLES else TRIANGLES),
            "other mesh or primitive properties": digest([self._users(mesh), self._users(primitive)]),
            "other variants or extensions": digest([mesh.get("extensions", {}), file.primitive_extensions(
                primitive, lambda index: self._material(index)[0])])}


def _with_alpha(colours: Array) -> Array:
    return np.pad(colours, ((0, 0), (0, 0), (0, 4 - colours.shape[2])), constant_values=1)


def _triangles(indices: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        return indices[:len(indices) // 3 * 3].reshape(-1, 3)
    if mode in (STRIP, FAN):
        found = np.column_stack([indices[:-2] if mode == STRIP else indices[:-2] * 0 + indices[:1], indices[1:-1],
                                 indices[2:]])
        if mode == STRIP:
            found[1::2] = found[1::2, ::-1]
        return found[(found != np.roll(found, 1, axis=1)).all(axis=1)]
    starts, ends = {POINTS: (indices, indices), LINES: (indices[:-1:2], indices[1::2]),
                    LOOP: (indices, np.roll(indices, -1)), LINE_STRIP: (indices[:-1], indices[1:])}[mode]
    return np.column_stack([starts, ends, ends])


def _fill_in(faces: Faces) -> None:
    """Adds missing streams as a viewer does: faces without normals are flat, and those without colours are white."""
    normals = faces.streams.setdefault("NORMAL", np.full((len(faces), 3, 3), np.nan, np.float32))
    flat = np.flatnonzero(np.isnan(normals).all(axis=(1, 2)))
    normals[flat] = unit(fronts_of(faces.corners[flat]))[:, None]
    normals[flat[~are_sound(faces.corners[flat], 4 * faces.precision)]] = np.nan
    colours = faces.streams.setdefault("COLOR_0", np.ones((len(faces), 3, 4), np.float32))
    colours[np.isnan(colours).all(axis=(1, 2))] = 1


def glb_batches(file: GltfFile, batches: Sequence[Batch]) -> dict[str, StoredBatch]:
    names, stored = {batch.name for batch in batches}, {}
    for index in file.scenes[file.default_scene].get("nodes", ()):
        holder = index if file.mesh(index) else file.nodes[index].get("children", [index])[0]  # its first instance
        if file.name(index) in names and (primitives := file.mesh(holder).get("primitives")):
            buffers = {each["attributes"]["POSITION"]: 0 for each in primitives}
            points = [file.document.floats(accessor) for accessor in buffers]
            buffers = dict(zip(buffers, np.cumsum([0, *map(len, points)]).tolist()))
            matrix, along = file.world[index], None
            if all("TANGENT" in each["attributes"] for each in primitives):
                along = np.concatenate([file.document.floats(each["attributes"]["TANGENT"], file.indices(each))
                                        for each in primitives]) @ TO_Z_UP.T
            stored[file.name(index)] = StoredBatch(
                np.concatenate(points) @ TO_Z_UP[:3, :3].T + matrix[:3, 3],  # as stored: without a mirroring scale
                np.concatenate([file.indices(each) + buffers[each["attributes"]["POSITION"]] for each in primitives]),
                sum(map(len, points)), along, len(primitives))
    return stored
