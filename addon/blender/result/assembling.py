"""Fills a new scene with a level's batches and kept objects. Those are the source's own, linked into both scenes."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Collection, Mesh, Object, Scene

from ...model.batches import Batch, Copy
from ...model.keys import LIGHTMAP
from ...model.loose import loose_nodes
from ...model.materials import ImageData
from ..compat import share_action
from ..materials.images import image_block
from ..materials.lightmap_images import IMAGE
from ..membership import instanced_members
from ..properties import RENDER_SETTINGS, assign, attached, plain, storable
from ..scene.level import SceneLevel, SceneResult
from ..scene.prefabs import instanced_collection
from ..temporary import Generated
from .meshes import build_loose_mesh, build_mesh

STAND_IN_SUFFIX = " (merged)"
TRANSFORM = ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse", "rotation_mode",
             "location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale", "delta_location",
             "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


def stand_in_name(item: Object) -> str:
    """Returns a stand-in's name in a session. In a file, it has the name of the object itself."""
    return f"{item.name}{STAND_IN_SUFFIX}"


class Assembly:
    """Fills `scene`. Everything that it makes goes into `generated`."""

    def __init__(self, read: SceneLevel | SceneResult, scene: Scene, generated: Generated) -> None:
        self.read, self.verdicts, self.scene, self.generated = read, read.verdicts, scene, generated
        self.stand_ins: dict[Object, Object] = {}
        self.collections: dict[str, Collection] = {}
        self.remainders: dict[Collection, Collection | None] = {}

    def collection(self, name: str) -> Collection:
        if name not in self.collections:
            self.collections[name] = self.generated.add(bpy.data.collections.new(name), name)
            self.scene.collection.children.link(self.collections[name])
        return self.collections[name]

    def add_kept(self) -> None:
        """Links the kept objects. One that inherits from its collections gets a collection that gives it the same."""
        verdicts = self.verdicts
        by_kind: dict[tuple[str, str], Collection] = {}
        for item in verdicts.kept:
            is_hidden = item in verdicts.unrendered and not item.hide_render
            name, properties = "Not Rendered" if is_hidden else "Kept", verdicts.inherited.get(item, {})
            if (kind := (name, repr(properties))) not in by_kind:
                parent = self.collection(name)
                parent.hide_render = is_hidden
                by_kind[kind] = self._holder_of(properties, item, parent) if properties else parent
            by_kind[kind].objects.link(item)
        self.add_remainders()
        self._add_bodies()
        self._add_loose()

    def _add_bodies(self) -> None:
        """Links the rigid bodies whose meshes were merged. They are hidden, and Blender still simulates them."""
        if self.verdicts.bodies:
            parent = self.collection("Rigid Bodies")
            for item in self.verdicts.bodies:
                parent.objects.link(item)
            parent.hide_render = parent.hide_viewport = True

    def _add_loose(self) -> None:
        for node, source in loose_nodes(self.read.contents).items():
            mesh = build_loose_mesh(node.name, source.mesh, self.read.materials.block(source.materials[0]))
            item = self.generated.add(bpy.data.objects.new(node.name, self.generated.add(mesh, node.name)), node.name)
            item.location = node.matrix[:3, 3].tolist()
            for name, value in node.properties.items():
                item[name] = value
            self.collection("Kept").objects.link(item)

    def _holder_of(self, properties: dict[str, object], member: Object, parent: Collection) -> Collection:
        name = f"{self.verdicts.members[member].collections[0].name} (kept)"
        holder = self.generated.add(bpy.data.collections.new(name), name)
        for key, value in properties.items():
            holder[key] = attached(value)
        parent.children.link(holder)
        return holder

    def add_remainders(self) -> None:
        """Adds an instance of the kept members for each collection instance whose still meshes merged."""
        for instancer in self.verdicts.partly_kept:
            self.collection("Kept").objects.link(self._instancer_of_remainder(instancer))

    def add_batches(self, batches: Sequence[Batch]) -> list[Object]:
        contents = self.read.contents
        materials, lightmaps = list(map(self.read.materials.showing, contents.surfaces)), contents.unwired_lightmaps()
        items = []
        for batch in batches:
            mesh = self.generated.add(build_mesh(batch.name, batch.geometry, materials, contents.layer_names),
                                      batch.name)
            for name, value in batch.key.mesh.all_properties.items():
                mesh[name] = storable(value)
            items += [self._add_copy(copy, mesh, lightmaps.get(copy.key.properties[LIGHTMAP])) for copy in batch.copies]
        return items

    def _add_copy(self, copy: Copy, mesh: Mesh, lightmap: ImageData | None) -> Object:
        item = self.generated.add(bpy.data.objects.new(copy.name, mesh), copy.name)
        item.matrix_basis = copy.matrix.T.tolist()
        for name, value in attached(copy.key.properties).items():
            item[name] = storable(value)
        assign(item, copy.key.settings.items())
        assign(item.light_linking, attached(copy.key.light_links).items())
        if lightmap:
            item[IMAGE] = image_block(lightmap)
        self.collection("Batches").objects.link(item)
        return item

    def stand_in(self, item: Any) -> Object:
        """Returns an empty that takes the place of an object whose geometry is merged or hidden."""
        if item not in self.stand_ins:
            empty: Any = self.generated.add(bpy.data.objects.new(stand_in_name(item), None), item.name)
            assign(empty, ((name, getattr(item, name)) for name in (*TRANSFORM, *RENDER_SETTINGS)))
            for name, value in (self.verdicts.inherited.get(item, {}) | dict(item.items())).items():
                empty[name] = attached(plain(value))
            for constraint in item.constraints:
                empty.constraints.copy(constraint)
            share_action(item, empty)
            if (data := item.animation_data) and (data.drivers or not all(track.mute for track in data.nla_tracks)):
                empty.constraints.new("COPY_TRANSFORMS").target = item
            self.stand_ins[item] = empty
        return self.stand_ins[item]

    def _instancer_of_remainder(self, instancer: Object) -> Object:
        empty = self.stand_in(instancer)
        empty.instance_type = "COLLECTION"
        empty.instance_collection = self._remainder(instancer.instance_collection)
        return empty

    def _remainder(self, prefab: Any) -> Collection | None:
        """Returns a collection with just the prefab's kept members, or None if it has none."""
        if prefab not in self.remainders:
            members = []
            for item, where in instanced_members(prefab).items():
                if item in self.verdicts.kept_members:
                    members.append(item)
                elif where.renders and not item.hide_render and self._instances_kept(item):
                    members.append(self._instancer_of_remainder(item))
            self.remainders[prefab] = None
            if members:
                name = f"{prefab.name} (kept)"
                self.remainders[prefab] = remainder = self.generated.add(bpy.data.collections.new(name), name)
                remainder.instance_offset = prefab.instance_offset
                for item in members:
                    remainder.objects.link(item)
        return self.remainders[prefab]

    def _instances_kept(self, item: Object) -> bool:
        inner = instanced_collection(item)
        return inner is not None and self._remainder(inner) is not None
