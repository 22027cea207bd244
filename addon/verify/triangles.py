"""A scene as loose triangles in world space, which outlive the file that they came from."""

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
from .looks import Look, read_look

ROUNDINGS = 8  # how many times a coordinate may be rounded to 32 bits on its way through a file
SOUND_HEIGHT = 16  # in units of precision: which way a thinner triangle faces is up to rounding

Appearance = tuple[Object, Object, MeshData, tuple[Material | None, ...], bool, Binding]
LayerRule = Callable[[tuple[str, ...], Binding], int | None]  # which of a mesh's UV layers is the lightmap's


@dataclass(frozen=True)
class Shown:
    """An object, as far as checks treat it specially."""

    name: str
    instanced_name: str  # of the object that it shows, which may be itself
    moves: bool  # a file may show it at another frame
    is_reshaped: bool  # and with other faces
    camera_sees: bool
    mixes_flat_and_smooth: bool
    is_metaball: bool
    binding: Binding


@dataclass
class Triangles:
    corners: Array  # (n, 3, 3) float64, counter-clockwise from the front
    normals: Array  # (n, 3) the mean of the corners' shading normals
    uvs: Array  # (n, 2) at the centroid; NaN unless textures read the first layer, as in every format
    lightmap_uvs: Array  # (n, 3, 2) before any tile; NaN if there are none
    look_numbers: Array  # (n,)
    object_numbers: Array  # (n,)
    looks: list[Look]
    objects: list[Shown]

    def __len__(self) -> int:
        return len(self.corners)

    def with_look(self, test: Callable[[Look], object]) -> Array:
        chosen: Array = np.array([bool(test(look)) for look in self.looks], bool)[self.look_numbers]
        return chosen

    def of_object(self, test: Callable[[Shown], bool]) -> Array:
        chosen: Array = np.array([test(item) for item in self.objects], bool)[self.object_numbers]
        return chosen

    @cached_property
    def centroids(self) -> Array:
        return np.asarray(self.corners.mean(axis=1))

    @cached_property
    def fronts(self) -> Array:
        """Where each triangle faces. The length is twice its area."""
        return np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0])

    @cached_property
    def is_sound(self) -> Array:
        """Whether each triangle is more than a sliver."""
        longest = np.linalg.norm(self.corners - self.corners[:, (1, 2, 0)], axis=2).max(axis=1)
        return np.asarray(np.linalg.norm(self.fronts, axis=1) > SOUND_HEIGHT * self.precision * longest)

    @property
    def is_sure(self) -> Array:
        """Whether every file must have it."""
        return np.asarray(self.is_sound & ~self.of_object(lambda item: item.is_reshaped))

    @cached_property
    def precision(self) -> float:
        """How far rounding may move a point, in metres. OBJ has six decimals."""
        return float(np.abs(self.corners).max(initial=1)) * 2.0**-23 * ROUNDINGS


def read_triangles(scene: Scene, lightmap_layer: LayerRule, bindings: Bindings, moving: Container[ID]) -> Triangles:
    """It repeats the pipeline's collecting and placing, plainly and on purpose: this is what they are checked by."""
    looks: dict[Material | None, int] = {}
    objects: list[Shown] = []
    pieces: list[list[Array]] = [[np.empty((0, 3, 3)), np.empty((0, 3)), np.empty((0, 2)),
                                  np.empty((0, 3, 2), np.float32), *np.empty((2, 0), int)]]
    for (owner, item, mesh, materials, is_mixed, binding), matrices in _instances(scene, bindings).items():
        placed = np.array(matrices).reshape(-1, 4, 4)
        placed = placed[np.isfinite(placed).all(axis=(1, 2))]
        palette = np.array([looks.setdefault(material, len(looks)) for material in materials])
        numbers = np.tile(palette.take(mesh.corners.slots, mode="clip"), len(placed))
        arrays = _placed(mesh, placed, lightmap_layer(mesh.uv_names, binding))
        pieces.append([*arrays, numbers, np.full(len(numbers), len(objects))])
        moves = owner in moving or item in moving or (owner != item and _carries_any(owner, moving))
        objects.append(Shown(owner.name, item.name, moves, moves and bool(owner.modifiers or item.modifiers),
                             owner.visible_camera and item.visible_camera, is_mixed, item.type == "META", binding))
    corners, normals, uvs, lightmap_uvs, look_numbers, object_numbers = map(np.concatenate, zip(*pieces))
    return Triangles(corners, normals, uvs, lightmap_uvs, look_numbers, object_numbers, list(map(read_look, looks)),
                     objects)


def _instances(scene: Scene, bindings: Bindings) -> dict[Appearance, list[Matrix]]:
    """Where each object of the scene shows each object's mesh."""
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
    """Whether it instances, at any depth, an instancer that moves. Instances do not tell which one made them."""
    members = collection.all_objects if (collection := instanced_collection(owner)) else ()
    return any(member.is_instancer and (member in moving or _carries_any(member, moving)) for member in members)


def _placed(data: MeshData, matrices: Array, lightmap: int | None) -> tuple[Array, Array, Array, Array]:
    """Corners, normals, UVs and lightmap UVs."""
    mesh, linear = data.corners, matrices[:, :3, :3]
    points = mesh.points @ linear.transpose(0, 2, 1) + matrices[:, None, :3, 3]
    corners = points[:, mesh.corner_points[mesh.triangles]]
    mirrored = np.linalg.det(linear) < 0
    corners[mirrored] = corners[mirrored, :, ::-1]
    x, y, z = linear.transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    normals = mesh.normals @ np.where(mirrored[:, None, None], -cofactors, cofactors)
    normals /= np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-30)
    reads_first = data.uv_names[:1] == (data.render_uv,)
    uvs = mesh.uvs[0][mesh.triangles].mean(axis=1) if reads_first else np.full((len(mesh.triangles), 2), np.nan)
    lightmap_uvs = np.empty((len(matrices), len(mesh.triangles), 3, 2), np.float32)
    lightmap_uvs[:] = np.nan if lightmap is None else mesh.uvs[lightmap][mesh.triangles]
    lightmap_uvs[mirrored] = lightmap_uvs[mirrored, :, ::-1]
    return (corners.reshape(-1, 3, 3), normals[:, mesh.triangles].mean(axis=2).reshape(-1, 3),
            np.tile(uvs, (len(matrices), 1)), lightmap_uvs.reshape(-1, 3, 2))
