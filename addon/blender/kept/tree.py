"""Builds the tree of kept nodes: one for each kept object, its ancestors and bones, and each instance that it shows."""

from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Collection, Object

from ...model.engine_names import is_unseen_collider
from ...model.keeping import OWN_PROPERTY
from ...model.keys import ENGINE_PROPERTIES, HIDDEN, as_json
from ...model.nodes import Node
from ...model.sources import Source
from ..compat import system_properties
from ..properties import detached, exported_properties
from ..scene.hiding import blinks
from ..scene.level import SceneLevel
from ..scene.prefabs import Prefabs, instanced_collection, is_template, may_render, scatters
from ..scene.reasons import SURFACE_TYPES
from .deformations import armatures_of
from .scatters import ObjectPath

INVISIBLE_TYPES = {"EMPTY", "ARMATURE", "CAMERA", "LATTICE"}


class MeshRequest(NamedTuple):
    """A node that is to get a mesh."""

    node: Node
    item: Object
    source: int | Source | None  # None if the object's mesh is still to be read
    armatures: tuple[Node, ...] = ()
    deforms: bool = True  # false for an instance, which has the shape of the current frame


class Tree:
    """Holds nodes that have no matrices and no meshes yet. `copies` and `requests` say where those come from."""

    def __init__(self, read: SceneLevel) -> None:
        verdicts = self._verdicts = read.verdicts
        self.nodes: list[Node] = []
        self.copies: dict[tuple[Object, Collection | None], list[Node]] = defaultdict(list)  # by object and prefab
        self.bones: dict[Node, dict[str, Node]] = {}  # of each armature, in the order of its pose
        self.requests: list[MeshRequest] = []
        self.holders: dict[ObjectPath, Node] = {}  # those that may scatter
        self.blinking: dict[Object, list[Node]] = defaultdict(list)  # the nodes that each one's keys show and hide
        self.unread: list[Object] = []  # those that are hidden for now, so that what they scatter is not known
        self._own_sources = {(part.owner, *part.via): number for number, (part, source) in enumerate(read.parts)
                             if not source.merges and not part.is_scattered}
        self._properties = cache(self._read_properties)
        roots = [*verdicts.kept, *verdicts.partly_kept]
        self.prefabs = Prefabs(map(instanced_collection, roots))
        self._with_kept = self.prefabs.holding(lambda item, _: item in verdicts.kept_members)
        self._parents = {item.parent for item in (*verdicts.members, *self.prefabs.members)}
        self._add_members({item: item not in verdicts.unrendered
                           or (item.hide_render and may_render(item, verdicts.members[item])) for item in roots},
                          (), None, is_whole=False)

    def add(self, item: Object, parent: Node | None, holder: Node | None, is_rendered: bool,
            is_scattered: bool = False) -> Node:
        """Adds a node for the object. It inherits its holder's engine properties, unless it has its own."""
        properties, extras = self._properties(item, is_scattered)
        if holder:
            properties = {name: value for name, value in holder.properties.items()
                          if name in ENGINE_PROPERTIES} | properties
        node = Node(item.name, parent, properties=properties, extras=extras,
                    visible=not (item.hide_render and item.get(HIDDEN)))
        self.nodes.append(node)
        if item.type == "CAMERA" or (item.type == "LIGHT" and is_rendered):
            node.kind, node.data = item.type.lower(), detached(item.data)
        if item.pose:
            node.data_properties = exported_properties(item.data)
            bones = self.bones[node] = {bone.name: Node(bone.name, node, kind="bone",
                                                        properties=exported_properties(bone))
                                        for bone in item.pose.bones}
            for bone in (each.bone for each in item.pose.bones):
                own, above = bones[bone.name], bone.parent
                own.extras = own.data_properties = exported_properties(bone)
                own.rest = np.array(above.matrix_local.inverted() @ bone.matrix_local if above else bone.matrix_local)
                own.parent = bones[above.name] if above else node
            self.nodes += bones.values()
        return node

    def _read_properties(self, item: Object, is_scattered: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns an object's own properties with those that its collections and shadows imply, and add-ons' data."""
        registered = {each.identifier for each in item.bl_rna.properties if each.is_runtime} if item.keys() else set()
        own = exported_properties(item)
        extras = {name: value for name, value in exported_properties(system_properties(item)).items()
                  if name not in ENGINE_PROPERTIES} | {name: own.pop(name) for name in registered & own.keys()}
        return as_json(self._verdicts.implied_properties(item, is_scattered)) | own, extras

    def _add_members(self, members: dict[Object, bool], path: ObjectPath, holder: Node | None, is_whole: bool) -> None:
        """Adds the nodes of a scene's or a prefab's objects.

        `members` tells whether each ever renders. `is_whole` says that the holder is kept whole; otherwise its still
        meshes were merged.
        """
        verdicts, nodes = self._verdicts, dict[Object, Node]()
        prefab = instanced_collection(path[-1]) if path else None

        def node_of(item: Object) -> Node:
            if item not in nodes:
                parent = node_of(item.parent) if item.parent else holder
                if parent and item.parent and item.parent_type == "BONE":
                    parent = self.bones.get(parent, {}).get(item.parent_bone, parent)
                nodes[item] = self.add(item, parent, holder, members.get(item, False) and not is_template(item))
                self.copies[item, None if item.parent else prefab].append(nodes[item])
            return nodes[item]

        def show(item: Object, node: Node, source: int | None) -> None:
            self.requests.append(MeshRequest(node, item, source, tuple(map(node_of, armatures_of(item)))))

        for item, is_rendered in members.items():
            here, inner = (*path, item), instanced_collection(item)
            reason = (verdicts.kept_members if path else verdicts.kept).get(item)
            is_kept = is_whole or bool(reason)
            if not is_rendered:
                if is_kept and item.type in INVISIBLE_TYPES and not item.is_instancer:
                    node_of(item)
                elif is_kept and item.type in SURFACE_TYPES and is_unseen_collider(item.name) and not is_template(item):
                    show(item, node_of(item), None)
                    nodes[item].is_hidden = True
                elif reason and reason.kind == OWN_PROPERTY and not is_template(item):  # such as a trigger's box
                    node_of(item)
            elif (is_kept or inner in self._with_kept) and (path or not is_template(item)):
                is_hidden_now = any(each.hide_render for each in here)
                # Outside the prefabs whose paths are traced, a part names only the last member.
                source = self._own_sources.get(here, self._own_sources.get((here[0], item)))
                if is_template(item) and source is None and not (inner or scatters(item)):
                    continue
                node = self._switched(item, node_of(item))
                is_unread = item.type in SURFACE_TYPES if is_hidden_now else item.type == "CURVE" and not item.modifiers
                if is_kept and (source is not None or (is_unread and not is_template(item))):
                    show(item, node, source)
                if is_kept and scatters(item):
                    self.holders[here] = node
                    self.unread += [item] * is_hidden_now
                if inner:
                    contents = {each: may_render(each, where) for each, where in self.prefabs.contents[inner].items()}
                    self._add_members(contents, here, node, is_kept)

    def _switched(self, item: Object, node: Node) -> Node:
        """Returns the node that the object's visibility keys switch.

        A node hides its children in a file but not in Blender, so an object with children gets an extra child to
        switch.
        """
        if not blinks(item) or not (item.type in (*SURFACE_TYPES, "LIGHT") or item.is_instancer):
            return node
        if item in self._parents:
            self.nodes.append(Node(f"{item.name} (shown)", node, kind=node.kind, data=node.data, properties={
                name: value for name, value in node.properties.items() if name in ENGINE_PROPERTIES}))
            node.kind, node.data, node = "object", None, self.nodes[-1]
        node.visible = not item.hide_render
        self.blinking[item].append(node)
        return node
