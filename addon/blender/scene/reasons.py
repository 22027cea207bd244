"""The facts about Blender's objects by which `KeepRules` decides, and the reasons that only Blender has."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bpy.types import ID, Object

from ...formats.fbx.lod_groups import is_lod_group
from ...model.engine_names import named_for_engines
from ...model.keeping import KeepRules, Reason
from ...model.keys import HIDDEN, KEEP
from ...settings import Settings
from ..membership import NOWHERE, Membership
from ..properties import KeyReader
from .prefabs import is_template
from .relations import Relations
from .vertex_groups import unspent_groups

SURFACE_TYPES = {"MESH", "CURVE", "FONT", "SURFACE", "META"}  # those that evaluate to a mesh


class Rules(KeepRules[Object]):
    def __init__(self, members: dict[Object, Membership], keys: KeyReader, settings: Settings) -> None:
        super().__init__(members, settings)
        self._members, self._keys = members, keys
        self.relations = Relations()
        # Before Blender 5.0, the settings of add-ons are among the custom properties.
        self._merging_properties += [each.identifier for each in Object.bl_rna.properties if each.is_runtime]
        self._metaballs = Counter(_family(item) for item in members if item.type == "META")

    def admit(self, sources: dict[Object, Membership]) -> None:
        """Objects that the scene shows only where they are scattered."""
        self._members = sources | self._members
        self._named = named_for_engines({item: self.mesh_name(item) for item in sources}) | self._named

    def of_scatterer(self, scatterer: Object, item: Object) -> Reason | None:
        """What holds for an object holds for its instances, unless it concerns that one object alone."""
        return self.decide(scatterer, (
            replace(each, text=f"it instances {item.name}, which is kept: {each.text}")
            for each in self.for_whole_branch(item)
            if (is_template(item) or each.kind != "Referenced") and self.decide(item, [each])))

    def mesh_name(self, item: Object) -> str:
        return item.data.name if item.data else ""

    def has_mesh(self, item: Object) -> bool:
        return item.type in SURFACE_TYPES or bool(item.instance_collection)

    def motion(self, item: Object) -> str:
        return self.relations.moving.get(item, "")

    def keep_value(self, item: Object) -> object:
        return next((holder[KEEP] for holder in self._with_collections(item) if KEEP in holder), None)

    def property_names(self, item: Object) -> list[str]:
        return [name for holder in self._with_collections(item) for name, _ in holder.items()]

    def _with_collections(self, item: Object) -> tuple[ID, ...]:
        return item, *self._members.get(item, NOWHERE).collections

    def own_properties(self, item: Object) -> dict[str, Any]:
        return self._keys.properties(item)

    def needs(self, item: Object) -> Iterator[Reason]:
        if is_lod_group(item):
            yield Reason("Named for an engine", "it is a LOD group", caution=True)
        if item.get(HIDDEN):
            yield Reason("Hidden", "it is hidden until the game shows it")
        if referrer := self.relations.referrer(item):
            yield Reason("Referenced", f"it is referenced by {referrer.name}", caution=True)

    def nature(self, item: Object) -> Iterator[Reason]:
        if item.type == "EMPTY":
            if item.field and item.field.type != "NONE":
                yield Reason("Physics", "it is a force field")
        elif item.type not in SURFACE_TYPES:
            yield Reason("Not a mesh", f"it is a {item.type.lower().replace('_', ' ')} object")
        elif item.type == "META" and self._metaballs[_family(item)] > 1:
            yield Reason("Not a mesh", "it is a metaball that shares its surface with others")
        elif any(system.settings.render_type == "PATH" for system in item.particle_systems):
            yield Reason("Not a mesh", "it has hair")
        yield from self.of_vertex_data(unspent_groups(item), "vertex group", "which a batch would lose")


def _family(metaball: Object) -> str:
    return re.sub(r"\.\d+$", "", metaball.name)
