"""Reads the lightmap and the render key that custom properties give to each object and instance of a scene."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bpy.types import Object, Scene

from ..blender.materials.lightmap_images import IMAGE
from ..blender.membership import NOWHERE, scene_members, view_layer_of
from ..blender.properties import KeyReader
from ..blender.scene.prefabs import Prefabs, instanced_collection
from ..blender.scene.relations import Relations
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, UnreadableValue, as_json
from .digests import digest, key_digest


@dataclass(frozen=True)
class Binding:
    path: tuple[str, ...]  # the object's name, then those of its instancers, outermost last
    index: int = NO_LIGHTMAP
    tile: tuple[float, ...] | None = None
    names_image: bool = False  # as a batch does
    digests: tuple[int, int] = (0, 0)  # of its key's properties and of its mesh's; 0 is unknown

    @property
    def is_lit(self) -> bool:
        return self.index != NO_LIGHTMAP or self.tile is not None


class Bindings:
    def __init__(self, scene: Scene, ignored: Iterable[str], relations: Relations,
                 amend: Callable[[Binding], Binding] | None) -> None:
        self._members, self._keys, self._amend = scene_members(view_layer_of(scene)), KeyReader(ignored), amend
        self._prefabs = Prefabs(map(instanced_collection, self._members))
        self._scattered = Prefabs(relations.scattered_collections()).members
        self._known: dict[tuple[Object, ...], Binding] = {}

    def of(self, instance: Any) -> Binding:
        item = instance.object.original
        owner = instance.parent.original if instance.parent else item
        prefab = instanced_collection(owner) if instance.parent else None
        via = self._prefabs.path(prefab, instance.persistent_id) if prefab else ()
        if (key := (item, *via, owner)) not in self._known:
            binding = self._read(item, via, owner)
            self._known[key] = self._amend(binding) if self._amend else binding
        return self._known[key]

    def _read(self, item: Object, via: tuple[Object, ...], owner: Object) -> Binding:
        chain = [(member, self._prefabs.members.get(member, NOWHERE)) for member in reversed(via)]
        chain.append((owner, self._members.get(owner, NOWHERE)))
        if item != chain[0][0]:
            chain.insert(0, (item, self._scattered.get(item, NOWHERE)))
        path = tuple(link.name for link, _ in chain)
        try:
            render_key, tile = self._keys.key_and_tile(chain)
        except UnreadableValue:
            return Binding(path)
        of_mesh = digest(as_json(self._keys.properties(item.data))) if item.type == "MESH" else 0
        return Binding(path, render_key.properties[LIGHTMAP], tile, IMAGE in item, (key_digest(render_key), of_mesh))
