"""Reads a Blender scene as loose triangles in world space, which stay valid when another file is opened."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np
from bpy.types import ID, Material, Object, Scene
from mathutils import Matrix

from ..blender.membership import view_layer_of
from ..blender.scene.instances import slot_materials
from ..blender.scene.meshes import MeshReader
from ..blender.scene.prefabs import instanced_collection, is_template
from ..blender.scene.visibility import show_what_renders
from ..blender.temporary import Changes
from ..core.arrays import Array
from ..model.meshes import MeshData
from .bindings import Binding, Bindings
from .faces import Faces, Table, are_sound, fronts_of, joined, placed
from .looks import Look, read_look
from .matching import are_alone, paired_by_place

LIGHTMAP_LAYER = "TEXCOORD_lightmap "  # the prefix of a stream that holds lightmap UVs

Appearance = tuple[Object, Object, MeshData, tuple[Material | None, ...], bool, Binding]
LayerRule = Callable[[tuple[str, ...], Binding], int | None]  # which of a mesh's UV layers is the lightmap's


@dataclass(frozen=True)
class ShownObject:
    """The facts about an object that make some check treat it specially."""

    name: str
    instanced_name: str  # the object that it instances, or else its own name
    moves: bool  # it is animated, so a file may show it at another frame
    is_reshaped: bool  # it moves and has modifiers, so its faces may differ there too
    is_posed: bool  # bones or shape keys may deform it, and glTF stores the rest pose
    is_simulated: bool  # physics moves it, so its place depends on the frames that were played before
    camera_sees: bool
    mixes_flat_and_smooth: bool
    is_metaball: bool
    binding: Binding


@dataclass
class Triangles:
    corners: Array  # (n, 3, 3) float64, counter-clockwise from the front
    uvs: Array  # (n, 2) at the centroid; NaN unless textures read the first layer, as in every format
    lightmap_uvs: Array  # (n, 3, 2) before any tile; NaN if there are none
    look_numbers: Array  # (n,)
    object_numbers: Array  # (n,)
    streams: Table
    looks: list[Look]
    objects: list[ShownObject]

    def __len__(self) -> int:
        return len(self.corners)

    def with_look(self, test: Callable[[Look], object]) -> Array:
        chosen: Array = np.array([bool(test(look)) for look in self.looks], bool)[self.look_numbers]
        return chosen

    def of_object(self, test: Callable[[ShownObject], bool]) -> Array:
        chosen: Array = np.array([test(item) for item in self.objects], bool)[self.object_numbers]
        return chosen

    @cached_property
    def faces(self) -> Faces:
        labels = {fault: np.array([item.binding.digests[place] for item in self.objects], np.int64)[self.object_numbers]
                  for place, fault in enumerate(("other properties", "other mesh properties"))}
        return Faces(self.corners, self.streams, self.object_numbers, [item.name for item in self.objects], labels)

    @cached_property
    def normals(self) -> Array:
        """(n, 3) The mean of the corners' shading normals."""
        return np.asarray(np.nan_to_num(self.streams.get("NORMAL", np.empty((0, 3, 3)))).mean(axis=1))

    @property
    def centroids(self) -> Array:
        return self.faces.centroids

    @cached_property
    def fronts(self) -> Array:
        return fronts_of(self.corners)

    @cached_property
    def is_sound(self) -> Array:
        return are_sound(self.corners, self.precision)

    @property
    def is_sure(self) -> Array:
        """A mask of the triangles that every file must contain."""
        return np.asarray(self.is_sound & ~self.of_object(lambda item: item.is_reshaped))

    @property
    def precision(self) -> float:
        return self.faces.precision

    def pairs_with(self, actual: "Triangles") -> tuple[Array, Array]:
        """Returns the indices, here and in `actual`, of the pairs that are surely one triangle.

        It leaves out slivers, moving objects, and triangles that lie on another, whose materials could be mixed up.
        """
        still = np.flatnonzero(~actual.of_object(lambda item: item.moves))
        return paired_by_place(self.faces, self._identifiable, actual.faces, still)

    @cached_property
    def _identifiable(self) -> Array:
        return np.flatnonzero(self.is_sound & are_alone(self.faces) & ~self.of_object(lambda item: item.moves))


def read_triangles(scene: Scene, lightmap_layer: LayerRule, bindings: Bindings, moving: Container[ID]) -> Triangles:
    """Reads all that the scene shows. It collects and places meshes by itself, in order to check the pipeline."""
    looks: dict[Material | None, int] = {}
    objects: list[ShownObject] = []
    tables: list[Table] = []
    pieces: list[list[Array]] = [[np.empty((0, 3, 3)), np.empty((0, 2)),
                                  np.empty((0, 3, 2), np.float32), *np.empty((2, 0), int)]]
    for (owner, item, mesh, materials, is_mixed, binding), matrices in _instances(scene, bindings).items():
        places = np.array(matrices).reshape(-1, 4, 4)
        places = places[np.isfinite(places).all(axis=(1, 2))]
        palette = np.array([looks.setdefault(material, len(looks)) for material in materials])
        numbers = np.tile(palette.take(mesh.corners.slots, mode="clip"), len(places))
        *arrays, streams = _placed(mesh, places, lightmap_layer(mesh.uv_names, binding))
        tables.append(streams)
        pieces.append([*arrays, numbers, np.full(len(numbers), len(objects))])
        moves = owner in moving or item in moving or (owner != item and _carries_any(owner, moving))
        is_reshaped = moves and bool(owner.modifiers or item.modifiers)
        is_posed = is_reshaped or _is_posed(item) or (moves and owner != item)
        is_simulated = moves and bool(owner.rigid_body or owner.particle_systems)
        camera_sees = owner.visible_camera and item.visible_camera
        objects.append(ShownObject(owner.name, item.name, moves, is_reshaped, is_posed, is_simulated, camera_sees,
                                   is_mixed, item.type == "META", binding))
    corners, uvs, lightmap_uvs, look_numbers, object_numbers = map(np.concatenate, zip(*pieces))
    return Triangles(corners, uvs, lightmap_uvs, look_numbers, object_numbers,
                     joined(tables, [len(piece[0]) for piece in pieces[1:]]), list(map(read_look, looks)), objects)


def _instances(scene: Scene, bindings: Bindings) -> dict[Appearance, list[Matrix]]:
    """Groups the scene's instances by what they show, and returns the world matrices of each group."""
    view_layer, reader, found = view_layer_of(scene), MeshReader(), defaultdict(list)
    with bpy.context.temp_override(scene=scene, view_layer=view_layer), Changes() as changes:
        show_what_renders(view_layer, changes)
        for instance in bpy.context.evaluated_depsgraph_get().object_instances:
            shown, instancer = instance.object, instance.parent
            if shown.type == "MESH" and instance.show_self and not is_template((instancer or shown).original):
                mesh = shown.data
                is_mixed = (mesh.normals_domain == "CORNER" and "sharp_face" in mesh.attributes
                            and not mesh.has_custom_normals)
                key = ((instancer or shown).original, shown.original, reader.read(mesh), tuple(slot_materials(shown)))
                found[*key, is_mixed, bindings.of(instance)].append(instance.matrix_world.copy())
    return found


def _carries_any(owner: Object, moving: Container[ID]) -> bool:
    """Tells whether `owner` instances a moving instancer at any depth. Instances do not say which made them."""
    members = collection.all_objects if (collection := instanced_collection(owner)) else ()
    return any(member.is_instancer and (member in moving or _carries_any(member, moving)) for member in members)


def _is_posed(item: Object | None) -> bool:
    """Tells whether the object or an ancestor has shape keys, or hangs on a bone, a vertex or the like."""
    return bool(item and (item.parent_type != "OBJECT" or getattr(item.data, "shape_keys", None)
                          or _is_posed(item.parent)))


def _placed(data: MeshData, matrices: Array, lightmap: int | None) -> tuple[Array, Array, Array, Table]:
    """Returns the corners, UVs, lightmap UVs and streams of a mesh under each of the matrices."""
    mesh = data.corners
    lightmaps = {f"TEXCOORD_{slot}" for slot, name in enumerate(data.uv_names)
                 if slot == lightmap or "lightmap" in name.lower()}
    corners, streams = placed(mesh.points[mesh.corner_points[mesh.triangles]], {
        stream.name: values[mesh.triangles] for stream, values in mesh.streams.items()}, matrices)
    none = np.full((len(corners), 3, 2), np.nan, np.float32)
    uvs = streams["TEXCOORD_0"] if data.uv_names[:1] == (data.render_uv,) else none
    return corners, uvs.mean(axis=1), streams.get(f"TEXCOORD_{lightmap}", none), {
        LIGHTMAP_LAYER + name if name in lightmaps else name: values for name, values in streams.items()}
