"""Which objects change over time, and which are referred to. Both follow from one map of the file's users."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import ID, Collection, Object, Scene

from ..compat import node_inputs_as_properties
from ..properties import plain
from .curves import changing_paths
from .prefabs import instanced_collection, is_template

PHYSICS_MODIFIERS = {"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "COLLISION"}
TIMED_MODIFIERS = {"ARMATURE", "BUILD", "WAVE", "EXPLODE", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
NOT_RESHAPING = {"ARMATURE", "COLLISION", "PARTICLE_SYSTEM", "DATA_TRANSFER", "NORMAL_EDIT", "UV_PROJECT", "UV_WARP"}
TIMED_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeSimulationOutput", "GeometryNodeInputActiveCamera"}
INTERFACE_TYPES = ("SCREEN", "WORKSPACE", "WINDOWMANAGER")
SHAPING_TYPES = {"OBJECT", "NODETREE", "COLLECTION", "MESH", "CURVE", "CURVES", "META", "LATTICE", "KEY", "TEXTURE",
                 "PARTICLE", "ARMATURE"}


class Relations:
    def __init__(self) -> None:
        self._users: dict[Any, set[Any]] = bpy.data.user_map()
        self._pointers: dict[ID, set[ID]] = {}
        self.moving = self._spread({block: why for block in self._users if (why := _own_motion(block))})

    def _spread(self, moving: dict[ID, str]) -> dict[ID, str]:
        """What is shaped by something that moves, moves too."""
        pending = list(moving)
        followers: set[ID] = set()
        for block in pending:
            for user in sorted(self._users.get(block, ()), key=lambda user: user.name_full):
                if user not in moving and self._follows(user, block):
                    moving[user] = moving[block]
                    if block.id_type == "OBJECT" and block not in followers:
                        moving[user] = f"it follows {block.name}, which moves"
                    if block.id_type == "OBJECT" or block in followers:
                        followers.add(user)
                    pending.append(user)
        return moving

    def _follows(self, user: Any, block: ID) -> bool:
        if user.id_type not in SHAPING_TYPES or (user.id_type == "NODETREE" and user.type != "GEOMETRY"):
            return False
        if user.id_type == "OBJECT" and block.id_type in ("OBJECT", "COLLECTION"):
            # An instanced collection's members are judged one by one, and a custom property moves nothing.
            return bool(user.parent == block or block in _modifier_pointers(user))
        return True

    def changes_shape(self, item: Object) -> bool:
        return (bool(_modifier_motion(item)) or _has_keyed_modifiers(item)
                or not self.moving.keys().isdisjoint({item.data, *_modifier_pointers(item)}))

    def may_reshape(self, item: Any) -> bool:
        """Of an object that moves: whether anything but an armature and relative shape keys may change its surface."""
        keys = getattr(item.data, "shape_keys", None)
        if item.type != "MESH":
            own = item.data in self.moving
        else:
            own = bool(item.data.animation_data or (keys and keys.animation_data and not keys.use_relative))
        modifiers = [each for each in item.modifiers if each.show_viewport and each.type not in NOT_RESHAPING]
        return bool(own or item.parent_type == "LATTICE" or (modifiers and _has_keyed_modifiers(item)) or any(
            each.type in (*PHYSICS_MODIFIERS, *TIMED_MODIFIERS) or getattr(each, "texture_coords", "") == "GLOBAL"
            or any(block in self.moving or block.id_type in ("OBJECT", "COLLECTION") for block in _rna_pointers(each))
            for each in modifiers))

    def referrer(self, item: Object) -> ID | None:
        """A data-block that needs this object to stay."""
        users = [user for user in self._users.get(item, ()) if user != item and self._refers(user, item)]
        return min(users, key=lambda user: user.name_full, default=None)

    def scattered_collections(self) -> list[Collection]:
        """Those that are scattered, themselves or through an object that instances them."""
        return [collection for collection in bpy.data.collections if self._is_scattered(collection) or any(
            user.id_type == "OBJECT" and instanced_collection(user) == collection
            and (is_template(user) or self._is_scattered(user)) for user in self._users[collection])]

    def _is_scattered(self, block: ID) -> bool:
        return any(user.id_type in ("NODETREE", "PARTICLE") or (
            user.id_type == "OBJECT" and user.modifiers and block in _modifier_pointers(user))
            for user in self._users[block])

    def is_referenced(self, scene: Scene) -> bool:
        return any(user.id_type not in ("SCENE", *INTERFACE_TYPES) for user in self._users.get(scene, ()))

    def _refers(self, user: Any, item: Object) -> bool:
        if isinstance(user, Collection) and any(
                getattr(getattr(other, "light_linking", None), role, None) == user
                for other in self._linkers(user) for role in ("receiver_collection", "blocker_collection")):
            return True
        if isinstance(user, Scene | Collection):
            return item in self._pointers_of(user)
        if isinstance(user, Object) and user.parent == item:
            is_path = item.type == "CURVE" and item.data.use_path  # its children stand on the path, not at its origin
            return bool(user.parent_type != "OBJECT" or is_path or item in self._pointers_of(user))
        if isinstance(user, Object) and user.override_library and user.override_library.reference == item:
            return False
        return user.id_type not in ("PARTICLE", *INTERFACE_TYPES)

    def _linkers(self, collection: Collection) -> list[Object]:
        users = self._users.get(collection, ())
        return [user for user in users if isinstance(user, Object) and user.instance_collection != collection]

    def _pointers_of(self, block: Any) -> set[ID]:
        """What a data-block names other than as a member or as its parent."""
        if block not in self._pointers:
            found = {*_property_pointers(block), *_driver_pointers(block)}
            if isinstance(block, Object):
                bones = block.pose.bones if block.pose else ()
                constraints = [*block.constraints, *(each for bone in bones for each in bone.constraints)]
                found.update(_modifier_pointers(block), *map(_rna_pointers, constraints),
                             _rna_pointers(block.rigid_body_constraint))
            self._pointers[block] = found
        return self._pointers[block]


def is_simulated(item: Any) -> bool:
    """Whether it is a rigid body that physics moves: an active one, with Dynamic on."""
    body = getattr(item, "rigid_body", None)
    return bool(body and body.type == "ACTIVE" and (body.enabled or item.animation_data))  # keys may switch it on


def _own_motion(block: Any) -> str:
    kind = block.id_type
    if kind not in SHAPING_TYPES:
        return ""
    if animation := getattr(block, "animation_data", None):
        if animation.action or any(track.strips for track in animation.nla_tracks):
            return "it is animated"
        if animation.drivers:
            return "it has a driver"
    if kind == "KEY":
        return "it has shape keys"
    if kind == "NODETREE" and any(node.bl_idname in TIMED_NODES for node in block.nodes):
        return f"the node tree {block.name} depends on time"
    return _object_motion(block) if kind == "OBJECT" else ""


def _object_motion(item: Any) -> str:
    if item.type == "ARMATURE":
        return "it is an armature"
    if item.constraints:
        return "it has a constraint"
    if is_simulated(item) or item.rigid_body_constraint:
        return "it has rigid body physics"
    return _modifier_motion(item)


def _modifier_motion(item: Any) -> str:
    for modifier in item.modifiers:
        if modifier.type in PHYSICS_MODIFIERS:
            return f"it has physics ({modifier.name})"
        if modifier.type == "ARMATURE":
            return "an armature deforms it"
        if modifier.type in TIMED_MODIFIERS:
            return f"its modifier {modifier.name} depends on time"
        if modifier.type == "PARTICLE_SYSTEM":
            system = modifier.particle_system
            if system.settings.type != "HAIR" or system.use_hair_dynamics:
                return f"its particles ({system.name}) depend on time"
    return ""


def _has_keyed_modifiers(item: Object) -> bool:
    return bool(item.modifiers) and any(path.startswith("modifiers[") for path in changing_paths(item))


def _modifier_pointers(item: Object) -> set[ID]:
    return {block for modifier in item.modifiers for block in _rna_pointers(modifier)}


def _rna_pointers(struct: Any, depth: int = 4) -> Iterator[ID]:
    if struct is None:
        return
    if isinstance(struct, ID):
        yield struct
        return
    if depth and not isinstance(struct, bpy.types.ParticleSystem):
        for definition in struct.bl_rna.properties:
            if definition.type == "POINTER" and definition.identifier != "rna_type":
                yield from _rna_pointers(getattr(struct, definition.identifier), depth - 1)
            elif definition.type == "COLLECTION" and definition.identifier in ("targets", "projectors"):
                for member in getattr(struct, definition.identifier):
                    yield from _rna_pointers(member, 1)
        if isinstance(struct, bpy.types.NodesModifier):
            yield from _pointers_in(node_inputs_as_properties(struct))


def _property_pointers(block: ID) -> Iterator[ID]:
    for name, value in block.items():
        if not name.startswith("drawless"):
            yield from _pointers_in(plain(value))


def _pointers_in(value: object) -> Iterator[ID]:
    if isinstance(value, ID):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _pointers_in(item)


def _driver_pointers(block: Any) -> Iterator[ID]:
    animation = getattr(block, "animation_data", None)
    for curve in animation.drivers if animation else ():
        yield from (target.id for variable in curve.driver.variables for target in variable.targets if target.id)
