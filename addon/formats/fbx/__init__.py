"""Writes a level as a binary FBX file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from ...core.arrays import Array, in_parallel
from ...core.mesh.geometry import used_in_order
from ...core.mesh.transforms import IDENTITY, Y_UP, continuous_angles, decomposed, euler_angles
from ...model.batches import Batch
from ...model.kept_meshes import KeptMesh, kept_meshes, node_properties
from ...model.keys import Reference, as_json
from ...model.materials import MaterialData
from ...model.nodes import Channel, Node, bind_matrix, local_matrices
from ...model.stages import Batched
from ...outputs import Outputs
from ...settings import Settings
from .deformers import add_morphs, add_skins
from .file import FbxFile, Long, Record, decode_text, encode_value, fields
from .generated_lods import Grouped, Shown, grouped
from .geometry import Polygons, batch_polygons, geometry_records, kept_polygons
from .lod_folding import fold_groups
from .lod_groups import DETAILS, LOD_GROUP, TYPE, attribute_rows, is_lod_group, level_number
from .objects import SCENE, FbxObjects, row, table, user_row
from .takes import Curves, add_takes

CREATOR_MARK = " - Drawless"  # by which Unity's import script knows the file
TRANSFORM = {"Lcl Translation": "T", "Lcl Rotation": "R", "Lcl Scaling": "S"}
# From FBX's axes to the model's: its lights look along -Y, and its cameras along +X.
AXES = {"light": Y_UP.T, "camera": np.array([[0.0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])}
MODEL_ROWS = [row("DefaultAttributeIndex", "int", "Integer", "", 0), row("InheritType", "enum", "", "", 1)]
MODEL_END = fields(MultiLayer=0, MultiTake=0, Shading=b"C\1", Culling="CullingOff")


@dataclass
class FbxTranslation:
    """A level's materials, lights and cameras in FBX's terms, which its reader supplies to the writer."""

    file: FbxFile  # with its header, and no models; the writer adds to it
    axes: Array  # (4, 4) from the level's world to the file's
    materials: dict[MaterialData | None, Long]
    attributes: dict[Reference, tuple[Long, list[Record]]]  # with the properties that a model needs beside each


def write_fbx(level: Batched, translate: Callable[[list[MaterialData | None], list[Reference]], FbxTranslation],
              settings: Settings, outputs: Outputs) -> list[str]:
    """Writes the file, and returns warnings. `translate` gets the materials, lights and cameras that it shows."""
    kept = kept_meshes(level)
    shown: Shown = {node: kept[node.mesh] if node.mesh else None for node in level.scene.nodes}
    for batch in level.batches:
        shown |= {Node(copy.name, None, copy.matrix, properties=as_json(copy.key.properties)): batch
                  for copy in batch.copies}
    groups = grouped(level, shown, settings.lod_error) if settings.holds_lods("fbx") else Grouped(shown, {}, {}, [])
    of_surfaces = [surface.material for surface in level.scene.surfaces]  # FBX materials do not name layers
    meshes: dict[KeptMesh | Batch, tuple[Polygons, Sequence[MaterialData | None], bool]] = {
        mesh: (batch_polygons(mesh, level.scene.layer_names), of_surfaces, False) if isinstance(mesh, Batch)
        else (kept_polygons(mesh), mesh.materials, True) for mesh in dict.fromkeys(groups.shown.values()) if mesh}
    geometries = dict(zip(meshes, in_parallel(lambda mesh: _geometry(*mesh, settings), meshes.values())))
    translation = translate(list(dict.fromkeys(each for _, materials in geometries.values() for each in materials)),
                            list(dict.fromkeys(node.data for node in level.scene.nodes if node.data)))
    writer = _Writer(level, translation, geometries, groups)
    writer.add_models(groups.shown)
    add_takes(writer.objects, translation.file.root.one(b"Takes"), level.scene.clips, writer.curves_of)
    writer.objects.count_types()
    creator = translation.file.root.one(b"FBXHeaderExtension").one(b"Creator")
    creator.encoded = encode_value(decode_text(creator.encoded) + CREATOR_MARK)
    translation.file.write(outputs.stage(path := outputs.path(".fbx")))
    if settings.verify and groups.levels:
        fold_groups(written := FbxFile(outputs.staged(path).read_bytes()), {
            writer.models[group]: [writer.models[each] for each in own] for group, own in groups.levels.items()})
        written.write(outputs.stage_exact(path))
    return groups.warnings


def _geometry(polygons: Polygons, by_slot: Sequence[MaterialData | None], keeps_slots: bool,
              settings: Settings) -> tuple[list[Record], list[MaterialData | None]]:
    """Returns a geometry's records and its materials.

    Faces with no material need a default one only beside others, whose material they would take. Engines refer to a
    kept mesh's slots by number, so `keeps_slots` keeps them all in order, also those that no face uses.
    """
    used, slots = used_in_order(polygons.slots)
    materials = list(dict.fromkeys(by_slot if keeps_slots else (by_slot[slot] for slot in used)))
    places = np.array([materials.index(by_slot[slot]) for slot in used],
                      np.int32).take(slots) if any(materials) else None
    # Unreal warns of meshes without smoothing groups.
    return geometry_records(polygons, places, settings.target.native_fbx), materials if any(materials) else []


class _Writer:
    def __init__(self, level: Batched, translation: FbxTranslation,
                 geometries: dict[KeptMesh | Batch, tuple[list[Record], list[MaterialData | None]]],
                 groups: Grouped) -> None:
        self._groups = groups
        self.objects = FbxObjects(translation.file)
        self._level, self._translation, self._geometries = level, translation, geometries
        self._world_axes = np.linalg.inv(translation.axes)
        self.models: dict[Node, Long] = {}
        self._written: dict[object, tuple[Long, list[Long]]] = {}  # a geometry, and the channels of its morphs
        self._channels: dict[Node, list[Long]] = {}
        self._curves: dict[object, list[dict[str, Array]]] = {}  # instances of one object share theirs

    def add_models(self, shown: Shown) -> None:
        moving, blinking = ({channel.node for clip in self._level.scene.clips if clip.take for channel in clip.channels
                             if channel.path == path} for path in ("matrix", "visible"))
        # Some importers move a skinned child twice: with its armature, and with its bones.
        needs_parent = moving | {node.parent for node in shown} - self._groups.levels.keys()
        freed = {node for node in shown if node not in needs_parent
                 and any(node.parent == skin.armature for skin in node.skins)}
        matrices, own, above = (np.reshape(each, (-1, 4, 4)) for each in (
            [bind_matrix(node) if node in freed else node.matrix for node in shown],
            [self._axes_of(node) for node in shown],
            [self._axes_of(None if node in freed else node.parent) for node in shown]))
        translations, rotations, scales = decomposed(local_matrices(matrices, own, above))
        transforms = zip(translations.tolist(), np.degrees(euler_angles(rotations)).tolist(), scales.tolist())
        links = []
        for (node, mesh), transform in zip(shown.items(), transforms):
            rows = [row(name, name, "", "A+" if node in moving else "A", *values)
                    for name, values in zip(TRANSFORM, transform)]
            if node in blinking or not node.visible:
                rows.append(row("Visibility", "Visibility", "", "A+" if node in blinking else "A", float(node.visible)))
            parent = self.models[node.parent] if node.parent and node not in freed else SCENE
            place = level_number(node.name, self._groups.properties.get(node.parent)
                                 or node.parent.properties) if node.parent else 0
            links.append((place, self._add_model(node, rows, mesh is not None), parent))
        for _, model, parent in sorted(links):  # a LOD group's levels are its children, in order
            self.objects.attach(model, parent)
        for node, mesh in shown.items():
            if mesh:
                self._add_mesh(node, mesh)

    def _properties(self, node: Node) -> dict[str, object]:
        return node_properties(self._level.scene, node) | self._groups.properties.get(node, {})

    def _axes_of(self, node: Node | None) -> Array:
        return AXES.get(node.kind, IDENTITY) if node else self._world_axes

    def _add_model(self, node: Node, rows: list[Record], has_mesh: bool) -> Long:
        objects, properties = self.objects, self._properties(node)
        subtype = "Mesh" if has_mesh else {"object": "Null", "bone": "LimbNode"}.get(node.kind, node.kind.title())
        attribute, more = self._translation.attributes[node.data] if node.data else (None, [])
        rows += [*MODEL_ROWS, *more, *(user_row(name, value) for name, value in properties.items() if name != DETAILS)]
        model = self.models[node] = objects.add(
            "Model", node.name, "Model", LOD_GROUP if subtype == "Null" and is_lod_group(properties) else subtype,
            *fields(Version=232), table(rows), *MODEL_END)
        if subtype in ("Null", "LimbNode"):
            attribute = objects.add("NodeAttribute", node.name, "NodeAttribute", str(properties.get(TYPE) or subtype),
                                    *fields(TypeFlags="Null" if subtype == "Null" else "Skeleton"),
                                    table([*attribute_rows(properties),
                                           *starmap(user_row, node.data_properties.items())]))
        if attribute:
            objects.attach(attribute, model)
        return model

    def _add_mesh(self, node: Node, mesh: KeptMesh | Batch) -> None:
        """Attaches a geometry and its materials. Skinned models share none, or all would follow the first skeleton."""
        objects, (records, materials) = self.objects, self._geometries[mesh]
        if (key := node if node.skins else mesh) not in self._written:
            own = node.mesh
            properties = mesh.key.mesh.all_properties if isinstance(mesh, Batch) else mesh.origin.properties
            morphs = own.deformation.morphs if own and own.deformation else ()
            rows = [*(row(morph.name, "Number", "", "A", 100.0 * morph.weight) for morph in morphs),
                    *(user_row(name, value) for name, value in properties.items())]
            geometry = objects.add("Geometry", (own or node).name, "Geometry", "Mesh", table(rows), *records)
            channels = add_morphs(objects, geometry, mesh, morphs) if morphs and isinstance(mesh, KeptMesh) else []
            self._written[key] = geometry, channels
            if node.skins:
                add_skins(objects, geometry, node, self.models, self._translation.axes)
        geometry, self._channels[node] = self._written[key]
        for part in (geometry, *(self._translation.materials[material] for material in materials)):
            objects.attach(part, self.models[node])

    def curves_of(self, channel: Channel) -> Iterator[Curves]:
        node, values = channel.node, channel.values
        if channel.path == "weights":
            for shown in self._groups.levels.get(node, [node]):
                for target, weights in zip(self._channels[shown], values.T, strict=True):
                    yield target, "DeformPercent", "DeformPercent", {"DeformPercent": 100 * weights}
        elif channel.path == "visible":
            yield self.models[node], "Visibility", "Visibility", {"Visibility": values}
        elif node.data and channel.path == "lens":
            millimetres = values * (1, 1000 * np.linalg.norm(self._translation.axes[0]))
            for name, curve in zip(("FocalLength", "FocusDistance"), millimetres.T):
                yield self._translation.attributes[node.data][0], name, name, {name: curve}
        else:
            axes = self._axes_of(node), self._axes_of(node.parent)
            if (key := tuple(map(id, (values, *axes)))) not in self._curves:
                translation, rotation, scale = decomposed(local_matrices(values, *axes))
                angles = np.degrees(continuous_angles(euler_angles(rotation)))
                self._curves[key] = [dict(zip("XYZ", each.T)) for each in (translation, angles, scale)]
            for (name, label), curves in zip(TRANSFORM.items(), self._curves[key]):
                yield self.models[node], name, label, curves
