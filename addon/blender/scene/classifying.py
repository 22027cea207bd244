"""Decides for each object whether it merges, is kept, or does not render."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import stable_order, starts_of
from ...core.mesh.transforms import is_scaled, is_solid, is_turned
from ...model.engine_names import is_unseen_collider
from ...model.keeping import OWN_PROPERTY, VERTEX_DATA, ZERO_SCALE, Reason, ShownMesh, as_ancestor
from ...model.keys import RenderKey, UnreadableValue
from ...model.repeats import is_large, repeated_blended, repeated_meshes
from ...settings import Settings
from ..materials.library import Materials
from ..membership import NOWHERE, Membership, scene_members, view_layer_of
from ..properties import KeyReader, restricts_rays
from ..temporary import Changes
from .hiding import shows_later
from .instances import Part, read_instances
from .lamps import read_lamps, read_suns
from .prefabs import (
    Prefabs,
    instanced_collection,
    instances_children,
    instancing_ancestors,
    is_template,
    may_render,
    renders,
    scatters,
)
from .reasons import SURFACE_TYPES, Rules
from .scatter_sources import ScatterSources, in_any_collection
from .stand_ins import stand_in_warnings
from .visibility import show_what_renders


@dataclass(frozen=True)
class Scope:
    """The objects to work on, when that is not the whole scene."""

    objects: frozenset[Object]
    keep_others: bool  # whether the rest is kept as it is, or left out


@dataclass
class Verdicts:
    """What becomes of each object."""

    members: dict[Object, Membership]
    kept: dict[Object, Reason] = field(default_factory=dict)
    unrendered: set[Object] = field(default_factory=set)  # these are in the result only if they are kept
    # Collection instances whose still meshes merge, and the members of their collections that do not.
    partly_kept: list[Object] = field(default_factory=list)
    kept_members: dict[Object, Reason] = field(default_factory=dict)
    inherited: dict[Object, dict[str, object]] = field(default_factory=dict)  # from collections, for what may stay
    scattered: dict[Object, dict[str, object]] = field(default_factory=dict)  # the same, in scattered collections
    scattered_helpers: dict[Object, Membership] = field(default_factory=dict)  # their hidden colliders and markers
    bodies: list[Object] = field(default_factory=list)  # still rigid bodies that are not kept, but that physics needs
    moving: set[Object] = field(default_factory=set)
    deforming: set[Object] = field(default_factory=set)  # those of them whose shape or instances change
    reshaping: set[Object] = field(default_factory=set)  # those whose surface may change as no skin or morph does
    scene_is_referenced: bool = False
    warnings: list[str] = field(default_factory=list)

    def implied_properties(self, item: Object, is_scattered: bool = False) -> dict[str, object]:
        """What its collections and its shadow setting say, which a file holds only as the object's own properties.

        For a scattered copy, only the collections that are scattered count.
        """
        inherited = (self.scattered if is_scattered else self.inherited).get(item, {})
        return ({} if item.visible_shadow else {"cast_shadows": False}) | inherited


class Classifier:
    """Holds the verdicts, what the scene shows, and the key and tile of each part whose properties can be read."""

    def __init__(self, scene: Scene, settings: Settings, scope: Scope | None, materials: Materials) -> None:
        view_layer = view_layer_of(scene)
        everything = scene_members(view_layer)
        members = everything if scope is None or scope.keep_others else {
            item: where for item, where in everything.items() if item in scope.objects}
        verdicts = self.verdicts = Verdicts(members)
        verdicts.unrendered = {item for item, where in members.items() if not renders(item, where)}
        if settings.cull_region:
            verdicts.unrendered |= {item
                                    for item in members if item.name in settings.cull_region and item.type == "MESH"}
        self.keys: dict[Part, tuple[RenderKey, tuple[float, ...] | None]] = {}
        self._materials = materials
        self._settings = settings
        self._keys = KeyReader(settings.ignore_property)
        shown = {item: None for item in members if item not in verdicts.unrendered}
        self._prefabs = Prefabs(map(instanced_collection, shown))
        everything = self._prefabs.members | everything
        self._parents = {item.parent for item in everything}
        self._instanced_children: dict[Object, list[Object]] = defaultdict(list)
        for item in everything if any(map(instances_children, everything)) else ():
            for instancer in instancing_ancestors(item):
                self._instanced_children[instancer].append(item)
        self._rules = Rules(everything, self._keys, settings)
        with bpy.context.temp_override(scene=scene, view_layer=view_layer), Changes() as changes:
            show_what_renders(view_layer, changes)
            self.instances = read_instances(bpy.context.evaluated_depsgraph_get(), shown, self._prefabs,
                                            self._prefabs.holding(self._sets_instances_apart))
            self.lamps = tuple(read_lamps(bpy.context.evaluated_depsgraph_get(), shown))
            self.suns = tuple(read_suns(bpy.context.evaluated_depsgraph_get(), shown))
        materials.alpha_sources.shown = ((part.mesh, part.used_materials) for part in self.instances.parts)
        self._sources = ScatterSources(self._rules.relations.scattered_collections(), self._keys.properties)
        outsiders = {part.item for part in self.instances.parts}.union(self._sources.members) - everything.keys()
        self._rules.admit(in_any_collection(outsiders))
        verdicts.warnings += self._rules.unmatched_patterns((*everything, *outsiders))
        verdicts.warnings += stand_in_warnings((*shown, *(
            item for part in self.instances.parts for item in (*part.via, part.item))))
        self._judge(scope)
        self._keep_instanced_children()
        self._keep_parents()
        verdicts.bodies = [item for item in members if item.rigid_body and item not in verdicts.kept]
        verdicts.moving = self._rules.relations.moving.keys() & {*everything, *outsiders}
        verdicts.deforming = set(filter(self._rules.relations.changes_shape, verdicts.moving))
        verdicts.reshaping = set(filter(self._rules.relations.may_reshape, verdicts.moving))
        verdicts.scene_is_referenced = self._rules.relations.is_referenced(scene)
        verdicts.inherited = {item: self._keys.inherited(everything[item])
                            for item in (*self._prefabs.members, *verdicts.kept, *verdicts.partly_kept)}
        verdicts.scattered = {item: self._keys.inherited(where) for item, where in self._sources.members.items()}
        verdicts.scattered_helpers = self._sources.helpers

    def merges(self, part: Part) -> bool:
        return part.owner not in self.verdicts.kept and self.verdicts.kept_members.keys().isdisjoint(part.via)

    def _sets_instances_apart(self, member: Object, where: Membership) -> object:
        """Whether it matters that an instance came through this member of a prefab."""
        if instanced_collection(member):
            return (self._rules.of_object(member) or self._keys.properties(member) or self._keys.inherited(where)
                    or restricts_rays(member))
        return scatters(member)

    def _judge(self, scope: Scope | None) -> None:
        verdicts, settings, instances = self.verdicts, self._settings, self.instances
        of_owner: dict[Object, list[Part]] = defaultdict(list)
        of_member: dict[Object, list[Part]] = defaultdict(list)
        for part in instances.parts:
            of_owner[part.owner].append(part)
            if part.via:
                of_member[part.holder].append(part)
            if part.mesh.faults:
                verdicts.warnings += [f"{part.owner.name} {fault}." for fault in part.mesh.faults]
        self._scaled, self._solid, self._turned = (instances.parts_where(test(instances.matrices))
                                                   for test in (is_scaled, is_solid, is_turned))
        order = stable_order(instances.part_numbers)
        starts = starts_of(np.bincount(instances.part_numbers, minlength=len(instances.parts)))
        plain = {part: instances.matrices[order[starts[number]:starts[number + 1]]]
                 for number, part in enumerate(instances.parts) if is_large(part.mesh)
                 and part.item == part.holder and part.item.type == "MESH" and not part.item.modifiers}
        repeated = repeated_meshes(((part.item.data, part.mesh, shown) for part, shown in plain.items()), settings)
        self._repeats = {part: repeated.get(part.item.data, 0) for part in plain}
        self._used = {part: list(map(self._materials.read, part.used_materials)) for part in instances.parts}
        self._blended_repeats = repeated_blended(((part.mesh, self._used[part], times) for part, times
                                                  in zip(instances.parts, np.diff(starts).tolist())), settings)

        for item, where in self._prefabs.members.items():
            if reason := self._judge_member(item, where, of_member[item]):
                verdicts.kept_members[item] = reason
        self._with_kept = self._prefabs.holding(lambda item, _: item in verdicts.kept_members)
        for item in verdicts.members:
            if reason := self._judge_object(item, scope, of_owner[item]):
                verdicts.kept[item] = reason

    def _judge_member(self, item: Object, where: Membership, parts: list[Part]) -> Reason | None:
        if not may_render(item, where):
            reason = self._rules.of_object(item)
            return reason if reason and (is_unseen_collider(item.name) or reason.kind == OWN_PROPERTY) else None
        if inner := instanced_collection(item):
            return self._rules.of_object(item) or (None if self._prefabs.contents[inner] else self._as_marker(item))
        return self._rules.of_object(item) or self._judge_parts(item, parts)

    def _judge_object(self, item: Object, scope: Scope | None, parts: list[Part]) -> Reason | None:
        unreadable = self._read_keys(parts)
        reason = self._rules.of_object(item)
        if item in self.verdicts.unrendered:
            if reason and reason.kind == "Not a mesh" and item.type != "CAMERA" and not shows_later(item):
                return None
            if reason and reason.kind == VERTEX_DATA:  # its mesh goes nowhere
                return self._rules.of_ancestors(item)
            return reason or (None if instanced_collection(item) else self._as_marker(item))
        if scope and item not in scope.objects:
            return Reason("Outside the scope", "it is outside the scope")
        if reason or unreadable:
            return reason or unreadable
        prefab = instanced_collection(item)
        if prefab is None or is_template(item):
            return self._judge_parts(item, parts)
        if not any(part.mesh.used_slots and self.merges(part) for part in parts):
            return Reason("Instances kept objects", f"nothing in its collection {prefab.name} merges")
        if self._solid.isdisjoint(parts):
            return ZERO_SCALE
        if prefab in self._with_kept:
            self.verdicts.partly_kept.append(item)
        return None

    def _read_keys(self, parts: list[Part]) -> Reason | None:
        for part in parts:
            chain = [(member, self._prefabs.members[member]) for member in reversed(part.via)]
            chain.append((part.owner, self.verdicts.members[part.owner]))
            if part.item != part.holder:
                chain.insert(0, (part.item, self._sources.members.get(part.item, NOWHERE)))
            try:
                self.keys[part] = self._keys.key_and_tile(chain)
            except UnreadableValue as error:
                return Reason("Unreadable value", str(error))
        return None

    def _as_marker(self, item: Object) -> Reason | None:
        is_plain_empty = item.type == "EMPTY" and not is_template(item)
        return self._rules.of_empty(item, item in self._parents) if is_plain_empty else None

    def _judge_parts(self, holder: Object, parts: list[Part]) -> Reason | None:
        """Reasons that lie in what an object shows."""
        if holder in self.instances.other_types:
            return Reason("Not a mesh", f"it also shows {self.instances.other_types[holder].lower()} data")
        shown = [ShownMesh(part.mesh, self._used[part], part in self._scaled, part in self._solid,
                           self._repeats.get(part, 0), part in self._turned, self._blended_repeats.get(part.mesh, 0))
                 for part in parts]
        for part, each in zip(parts, shown):
            if reason := self._rules.decide(holder, self._rules.of_mesh(each)):
                return reason
            if part.item != holder and (reason := self._judge_scattered(holder, part.item)):
                return reason
        for child in filter(instanced_collection, self._instanced_children.get(holder, ())):  # it is no part's item
            if reason := self._rules.of_scatterer(holder, child):
                return reason
        if not any(each.materials for each in shown) and (is_template(holder) or holder.type not in SURFACE_TYPES):
            return self._as_marker(holder)
        return self._rules.decide(holder, self._rules.of_meshes(shown))

    def _judge_scattered(self, holder: Object, item: Object) -> Reason | None:
        if reason := self._rules.of_scatterer(holder, item):
            return reason
        helper = self._sources.helper_beside.get(item)
        return helper and self._rules.decide(holder, [Reason(
            "Instances kept objects", f"it instances the marker or collider {helper.name}", caution=True)])

    def _keep_instanced_children(self) -> None:
        verdicts, scattered = self.verdicts, set[Object]()
        for part in self.instances.parts if self._instanced_children else ():
            # A scattered instancer takes its children from the scene, so the scene's own must stay whole.
            if is_template(part.item) and part.item != part.holder and not self.merges(part):
                ancestors = instancing_ancestors(part.item)
                scattered.update(each for each in ancestors if each not in verdicts.members)
                for item in filter(verdicts.members.__contains__, ancestors):
                    verdicts.kept.setdefault(item, _instanced_by(part.holder))
                if part.item in verdicts.members and not scattered.isdisjoint(ancestors):
                    verdicts.kept.setdefault(part.item, _instanced_by(part.holder))
        for reasons, items in ((verdicts.kept, verdicts.members), (verdicts.kept_members, self._prefabs.members)):
            for instancer in [item for item in self._instanced_children if item in reasons]:
                for item in filter(items.__contains__, self._instanced_children[instancer]):
                    reasons.setdefault(item, _instanced_by(instancer))
        verdicts.partly_kept = [item for item in verdicts.partly_kept if item not in verdicts.kept]
        # Away from its parent, a template would show itself.
        verdicts.unrendered |= {item for item in filter(is_template, verdicts.kept) if all(
            each in verdicts.unrendered or (each not in verdicts.kept and each not in scattered)
            for each in instancing_ancestors(item))}

    def _keep_parents(self) -> None:
        kept, members = self.verdicts.kept, self.verdicts.members
        seen = set()
        for item in [*kept, *self.verdicts.partly_kept]:
            parent = item.parent
            while parent and parent not in seen:
                seen.add(parent)
                if parent.type == "EMPTY" and parent in members and not instanced_collection(parent):
                    kept.setdefault(parent, as_ancestor(item))
                parent = parent.parent
        self.verdicts.kept = {item: kept[item] for item in members if item in kept}


def _instanced_by(instancer: Object) -> Reason:
    return Reason("Instanced", f"{instancer.name}, which is kept, instances it")
