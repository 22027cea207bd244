"""Recognizes the names that an engine acts on when it imports a file."""

import re
from collections.abc import Callable
from typing import Any

from .nodes import lineage

_COPY_NUMBER = r"[\d\s._]*$"
_GODOT_HIDDEN = "colonly|convcolonly|occonly|navmesh"
_GODOT_ALL = f"{_GODOT_HIDDEN}|col|convcol|occ|rigid|vehicle|wheel|noimp"


def _godot_hint(words: str) -> re.Pattern[str]:
    return re.compile(rf"[-_](?:{words})(?={_COPY_NUMBER})|\$(?:{words})", re.IGNORECASE)


GODOT_SUFFIX = _godot_hint(_GODOT_ALL)
GODOT_UNSEEN = _godot_hint(_GODOT_HIDDEN)
GODOT_STAND_IN = _godot_hint("colonly|convcolonly")
GODOT_STATIC_BODY = _godot_hint("colonly|convcolonly|col|convcol")
GODOT_BODY = _godot_hint("colonly|convcolonly|col|convcol|rigid")
GODOT_DROPPED = _godot_hint("noimp|rigid|vehicle|wheel")  # with its descendants, it is gone or Godot's to simulate
GODOT_STATIC = re.compile(rf"[-_]col{_COPY_NUMBER}|\$col(?!only)", re.IGNORECASE)
UNREAL_HULL = re.compile(r"^(?:UCX|UBX|UCP|USP|MCDCX)_(.+)", re.IGNORECASE | re.DOTALL)
CONVEX = re.compile(f"{_godot_hint('convcolonly|convcol').pattern}|{UNREAL_HULL.pattern}", re.IGNORECASE)
UNREAL_SOCKET = re.compile(r"^SOCKET_", re.IGNORECASE)
LEVEL_OF_DETAIL = re.compile(r"_LOD\d+(\.\d+)?$", re.IGNORECASE)

MEANINGS = {GODOT_SUFFIX: "a Godot import hint", UNREAL_HULL: "an Unreal collision hull",
            UNREAL_SOCKET: "an Unreal socket", LEVEL_OF_DETAIL: "a level of detail"}
UNSEEN_COLLIDERS = {"suffix": GODOT_UNSEEN, "hull": UNREAL_HULL}  # by the way of naming them


def is_unseen_collider(name: str) -> bool:
    return bool(UNREAL_HULL.search(name) or GODOT_UNSEEN.search(name))


def names_stood_for(name: str) -> set[str]:
    """Returns the names, in lower case, of the meshes whose collider this may be. It is empty for any other object."""
    if hull := UNREAL_HULL.search(name):
        return _possible_targets(hull[1])
    return {GODOT_STAND_IN.sub("", name).lower()} if GODOT_STAND_IN.search(name) else set()


def is_stand_in(name: str) -> bool:
    """Whether the name marks a collider or a lower level of detail. Both overlap the mesh that they stand for."""
    return is_unseen_collider(name) or bool(re.search(r"_LOD0*[1-9]\d*(\.\d+)?$", name, re.IGNORECASE))


def has_own_detail(item: Any, is_lod_group: Callable[[Any], object]) -> bool:
    """Whether an object or one of its ancestors is a collider, or has levels of detail that the artist made."""
    return any(is_unseen_collider(each.name) or LEVEL_OF_DETAIL.search(each.name) or is_lod_group(each)
               for each in lineage(item))


def named_for_engines(mesh_names: dict[Any, str], has_colliders: bool = False) -> dict[Any, str]:
    """Maps each object whose name an engine acts on, or that such a name refers to, to an explanation.

    With `has_colliders`, all static geometry gets a collider anyway, so Godot's `-col` suffix is ignored.
    """
    def meant(name: str) -> str:
        return GODOT_STATIC.sub("", name) if has_colliders else name

    by_name = {item: item.name for item in mesh_names}
    found: dict[Any, str] = {}
    hulls: dict[str, str] = {}
    for item, name in by_name.items():
        for pattern, meaning in MEANINGS.items():
            if pattern.search(meant(name)):
                found[item] = f"its name marks {meaning}"
        if GODOT_SUFFIX.search(meant(mesh_names[item])):
            found.setdefault(item, f"its mesh's name marks {MEANINGS[GODOT_SUFFIX]}")
        if hull := UNREAL_HULL.search(name):
            hulls |= dict.fromkeys(_possible_targets(hull[1]), name)
        if item.parent and UNREAL_SOCKET.search(name):
            found.setdefault(item.parent, f"it carries the socket {name}")
    for item, name in by_name.items():
        if hull_name := hulls.get(name.lower()):
            found.setdefault(item, f"it is the render mesh of the hull {hull_name}")
    return found


def _possible_targets(rest: str) -> set[str]:
    """Returns the names that a hull may refer to: for `Wall_01.001`, also `Wall_01`, `Wall.001` and `Wall`."""
    uncopied = re.sub(r"\.\d+$", "", rest)
    return {name.lower() for name in (rest, uncopied, re.sub(r"_\d+(?=(\.\d+)?$)", "", rest),
                                      re.sub(r"_\d+$", "", uncopied))}
