"""Decides what collides, for every reader. A reader lists its meshes as candidates, and `choose_colliders` picks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, bounds
from ..core.mesh.transforms import is_solid, moved_boxes
from ..settings import Settings
from ..settings.option import read_switch
from ..settings.walking import USUAL_START
from .engine_names import CONVEX, GODOT_BODY, GODOT_DROPPED, GODOT_STATIC_BODY, is_stand_in, names_stood_for
from .keys import ENGINE_PROPERTIES, as_json, is_internal
from .meshes import MeshData
from .sources import Source

COLLIDE = "drawless_collide"
FOLLOWED = "drawless_collider"  # on a kept node: the number of the collider that follows it
TOUCHING = 0.05  # the gap between a stand-in and its mesh, as a share of their sizes

Holder = tuple[str, object]  # a name, with its `drawless_collide` as typed or None


@dataclass(frozen=True, eq=False)
class Candidate:
    """What a reader knows of one mesh, as one object shows it."""

    name: str
    source: Source
    matrices: Array  # (n, 4, 4) in the world
    holders: Sequence[Holder]  # the object, then its ancestors and what instances it, nearest first
    collections: Sequence[Holder]  # of those, nearest first
    materials: Sequence[Holder]  # by slot
    node: object = None  # the reader's node, if the object is kept
    properties: Mapping[str, Any] = field(default_factory=dict)  # of that node
    moves: bool = False
    is_rigid: bool = True  # false if it deforms, or is ever hidden


@dataclass(frozen=True, eq=False)
class Collider:
    """Triangles that a game collides with. They are the source's own, whatever happens to those that are drawn."""

    name: str
    instancer: str  # the scene's object that shows it, if that is another
    properties: Mapping[str, Any]
    mesh: MeshData
    passable_slots: frozenset[int]  # whose faces are left out
    matrices: Array
    is_convex: bool
    moves: bool
    number: int  # of the object, which may show several meshes
    follows: bool  # whether a kept node has that number in FOLLOWED


class Choice(NamedTuple):
    colliders: list[Collider]
    numbers: dict[object, int]  # by node, or by candidate if it merges
    passable: dict[Source, frozenset[int]]  # the slots that the user marked as no obstacle
    warnings: list[str]


def may_collide(names: Iterable[str], settings: Settings) -> bool:
    """Whether a reader has to list its candidates, given the names of its kept objects. Most runs need none."""
    return settings.collision == "mesh" or settings.walks or (
        settings.target.builds_colliders and any(map(GODOT_STATIC_BODY.search, names)))


def choose_colliders(candidates: Iterable[Candidate], settings: Settings) -> Choice:
    """Applies `drawless_collide`, the artist's stand-ins and the settings."""
    choice, unreadable = Choice([], {}, {}, []), dict[str, None]()

    def switch(holders: Iterable[Holder]) -> bool | None:
        for name, value in (each for each in holders if each[1] is not None):
            try:
                return read_switch(value)
            except ValueError as error:
                unreadable[f"{COLLIDE} of {name} is {value!r}, and is ignored: {error}."] = None
        return None

    solid = []
    for each in candidates:
        slots = each.source.mesh.used_slots
        is_off = switch((*each.holders, *each.collections)) is False
        passable = frozenset(slots if is_off else () if names_stood_for(each.name) else (
            slot for slot in slots if switch(each.materials[slot:slot + 1]) is False))
        if passable:
            choice.passable[each.source] = passable
        if len(passable) < len(slots) and each.is_rigid:
            solid.append((each, passable))
    stand_ins = _stand_in_boxes(each for each, _ in solid)
    for each, passable in solid:
        is_forced = switch(each.holders[:1]) is True
        if not _is_wanted(each, settings) or (not is_forced and _is_start(each, settings)):
            continue
        matrices = each.matrices[np.isfinite(each.matrices).all(axis=(1, 2))]
        matrices = matrices[is_solid(matrices)]
        if not is_forced and (boxes := stand_ins.get(each.name.lower())):
            matrices = matrices[~_touching(_boxes(each.source.mesh, matrices), np.concatenate(boxes))]
        if len(matrices):
            number = choice.numbers.setdefault(each.node or each, len(choice.numbers))
            choice.colliders.append(_collider(each, passable, matrices, number))
    return choice._replace(warnings=list(unreadable))


def _is_wanted(candidate: Candidate, settings: Settings) -> bool:
    """Whether Drawless is to make the collider. Godot makes its own for a kept object with one of its suffixes."""
    name, engine = candidate.name, settings.target
    if is_stand_in(name) and not names_stood_for(name):  # a lower level of detail, an occluder or a navigation mesh
        return False
    if "suffix" in (engine.collider_names or ()) and not candidate.source.merges and (GODOT_BODY.search(name) or any(
            GODOT_DROPPED.search(holder) for holder, _ in candidate.holders)):
        return False
    return settings.collision == "mesh" or (engine.builds_colliders and bool(GODOT_STATIC_BODY.search(name)))


def _is_start(candidate: Candidate, settings: Settings) -> bool:
    """Whether it marks where the player starts. With a collider, the player would be stuck in it."""
    return any(name in settings.walk_from or USUAL_START.fullmatch(name) for name, _ in candidate.holders)


def _collider(candidate: Candidate, passable: frozenset[int], matrices: Array, number: int) -> Collider:
    source = candidate.source
    properties = {**(source.key.properties if source.key else {}), **candidate.properties}
    return Collider(
        candidate.name, source.instancers[0] if source.instancers else "",
        as_json({name: value for name, value in properties.items()
                 if name not in ENGINE_PROPERTIES and not is_internal(name)}),
        source.mesh, passable, matrices, bool(CONVEX.search(candidate.name)), candidate.moves, number,
        follows=bool(candidate.node))


def _stand_in_boxes(candidates: Iterable[Candidate]) -> dict[str, list[Array]]:
    """Maps each name, in lower case, to the boxes of the stand-ins that are named after it."""
    boxes = defaultdict(list)
    for each in candidates:
        for name in names_stood_for(each.name):
            boxes[name].append(_boxes(each.source.mesh, each.matrices))
    return boxes


def _boxes(mesh: MeshData, matrices: Array) -> Array:
    """Returns the (n, 2, 3) boxes of a mesh's copies, a little too large."""
    boxes = moved_boxes(np.tile(bounds(np.nan_to_num(mesh.corners.points)), (len(matrices), 1, 1)), matrices)
    return boxes + np.ptp(boxes, axis=1).max(axis=1)[:, None, None] * [[-TOUCHING], [TOUCHING]]


def _touching(boxes: Array, others: Array) -> Array:
    """Returns a mask of the boxes that meet any of the others. A namesake elsewhere in the level keeps its collider."""
    return np.array([((box[0] <= others[:, 1]) & (others[:, 0] <= box[1])).all(axis=1).any() for box in boxes], bool)
