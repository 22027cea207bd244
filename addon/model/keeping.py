"""Decides why an object is kept as it is, for every reader. To add a reason, add it to a method that yields them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..settings import Settings
from ..settings.option import read_switch
from .engine_names import named_for_engines
from .keys import ENGINE_PROPERTIES, KEEP, UnreadableValue, is_internal, matches, read_property
from .materials import Alpha, MaterialData, shading_of
from .meshes import MeshData
from .nodes import lineage

FEWEST_TRIANGLES_TO_ORDER = 64  # a smaller mesh gains too little
FEWEST_MESHES_IN_LEVEL = 8  # a root over fewer is taken for one thing, such as a chest with its lid
# Objects kept for these reasons are not changed: the user excluded them, or their slot order is their blend order.
HANDS_OFF = {"Excluded", "Outside the scope", "Transparent"}
OWN_PROPERTY, REPEATED, VERTEX_DATA = "Custom property", "Repeated", "Vertex data"
POINT_NAME = re.compile("(?i)pivot|pos|origin|cent(er|re)")  # such a vector is a place, which a move changes


@dataclass(frozen=True)
class Reason:
    kind: str  # a heading to list objects under
    text: str
    caution: bool = False  # `drawless_keep` set to false overrides it
    properties: tuple[str, ...] = ()  # the custom properties or vertex data that cause it


class Item(Protocol):
    """An object or a node."""

    name: str
    parent: Any


class ShownMesh(NamedTuple):
    mesh: MeshData
    materials: Sequence[MaterialData | None]  # those that its faces use
    is_scaled: bool = False
    is_solid: bool = True  # whether it is ever shown with no scale of zero
    repeats: int = 0  # from `repeated_meshes`
    is_turned: bool = False  # whether it is ever shown rotated or scaled
    blended_repeats: int = 0  # from `repeated_blended`


T = TypeVar("T", bound=Item)


class KeepRules(ABC, Generic[T]):
    """A reader supplies the facts through the abstract methods."""

    def __init__(self, items: Iterable[T], settings: Settings) -> None:
        self.settings = settings
        self._items = list(items)
        self._named = named_for_engines({item: self.mesh_name(item) for item in self._items},
                                        settings.collision == "mesh")
        self._merging_properties = list(settings.merge_property)
        self._passed_down: dict[T, list[Reason]] = {}

    @abstractmethod
    def mesh_name(self, item: T) -> str:
        """Returns the name of the item's mesh, or an empty string if it has none."""

    @abstractmethod
    def has_mesh(self, item: T) -> bool:
        """Whether the item shows a mesh, its own or an instanced one."""

    @abstractmethod
    def motion(self, item: T) -> str:
        """Returns why the item moves or deforms, or an empty string if it stands still."""

    @abstractmethod
    def keep_value(self, item: T) -> object:
        """Returns the item's `drawless_keep` as typed, whether its own or a collection's, or None."""

    @abstractmethod
    def own_properties(self, item: T) -> dict[str, Any]:
        """Returns the item's custom properties, filtered by `KeyMaker.users`."""

    @abstractmethod
    def needs(self, item: T) -> Iterator[Reason]:
        """Yields the reader's own reasons that also keep the item's descendants, such as a reference to it."""

    @abstractmethod
    def nature(self, item: T) -> Iterator[Reason]:
        """Yields the reader's own reasons that keep only the item itself, such as that it is a light."""

    def property_names(self, item: T) -> Iterable[str]:
        """Returns the names that `keep_property` is matched against.

        A reader adds those that `own_properties` leaves out, and those of collections.
        """
        return self.own_properties(item)

    def of_object(self, item: T) -> Reason | None:
        return self.decide(item, (*self.for_whole_branch(item), *self.nature(item), *self._inherited(item)))

    def of_ancestors(self, item: T) -> Reason | None:
        return self.decide(item, self._inherited(item))

    def decide(self, item: T, reasons: Iterable[Reason]) -> Reason | None:
        """Returns the first reason that the user has not overridden."""
        return next((each for each in reasons if not each.caution or self._keep_switch(item) is not False), None)

    def for_whole_branch(self, item: T) -> Iterator[Reason]:
        """Yields the reasons that also keep the item's descendants."""
        if motion := self.motion(item):
            yield Reason("Animated or deformed", motion)
        keep = self._keep_switch(item)
        if isinstance(keep, UnreadableValue):
            yield Reason("Unreadable value", str(keep))
        elif keep:
            yield Reason("Excluded", f"it is excluded by {KEEP}")
        if self.settings.keep and matches(item.name, self.settings.keep):
            yield Reason("Excluded", "it is excluded by a keep pattern")
        if name := self._property_matching(item, self.settings.keep_property):
            yield Reason("Excluded", f"it is excluded by the property {name}")
        if item in self._named:
            yield Reason("Named for an engine", self._named[item], caution=True)
        yield from self.needs(item)
        if own := [name for name in self.own_properties(item)
                   if name not in ENGINE_PROPERTIES and not matches(name, self._merging_properties)]:
            yield Reason(OWN_PROPERTY, f"it has the custom property {min(own)}, by which the game may find it",
                         caution=True, properties=tuple(sorted(own)))
        if item.name in self.settings.walk_from:
            yield Reason("Marker", "the walk starts from it")

    def of_mesh(self, shown: ShownMesh) -> Iterator[Reason]:
        """Yields the reasons that are known only after one of the item's meshes has been read."""
        for material in filter(None, shown.materials):
            shading = material.shading
            attribute = min(shading.layers & shown.mesh.other_attributes, default="")
            if need := (shading.needs_object or (shown.is_scaled and shading.needs_scale)
                        or (attribute and f"the attribute {attribute}")):
                yield Reason("Material depends on the object", f"its material {material.name} uses {need}",
                             caution=True)
        if shown.mesh.inexact_attributes:
            yield from self.of_vertex_data(shown.mesh.inexact_attributes, "attribute", "which a batch would round")
        if vectors := shown.mesh.spatial_attributes:
            yield from self.of_vertex_data([name for name in vectors if shown.is_turned or POINT_NAME.search(name)],
                                           "vector attribute", "which may be in the object's own space")

    def of_vertex_data(self, names: Iterable[str], kind: str, why: str) -> Iterator[Reason]:
        """Keeps an object for vertex data that merging would spoil, unless the user waives it as for a property."""
        if names := self.unwaived(names):
            yield Reason(VERTEX_DATA, f"it has the {kind} {names[0]}, {why}", caution=True, properties=tuple(names))

    def unwaived(self, names: Iterable[str]) -> list[str]:
        return sorted(name for name in names
                      if not matches(name, (*self.settings.ignore_property, *self.settings.merge_property)))

    def of_meshes(self, shown: Sequence[ShownMesh]) -> Iterator[Reason]:
        """Yields the reasons that depend on all of an item's meshes together."""
        alphas = {shading_of(material).alpha for each in shown for material in each.materials}
        if not alphas:
            yield Reason("No faces", "it shows no faces")
        elif not any(each.is_solid for each in shown):
            yield ZERO_SCALE
        elif alphas == {Alpha.BLENDED} and not self.settings.merge_transparent:
            yield Reason("Transparent", "it is alpha-blended, and engines sort transparent objects one by one")
        elif times := shown[0].repeats:
            yield Reason(REPEATED, f"it is one of {times} instances of a large mesh, which merging would store "
                                   f"{times} times", caution=True)
        elif times := max(each.blended_repeats for each in shown):
            yield Reason(REPEATED, f"it shows a mesh with alpha-blended faces, each of whose {times} instances would "
                                   "need a copy, and still a draw call", caution=True)

    def of_empty(self, item: T, has_children: bool) -> Reason | None:
        """Keeps an empty that marks something. One that only groups merged objects is of no use afterwards."""
        is_marker = not has_children or self.own_properties(item)
        return Reason("Marker", "it is an empty that marks something") if is_marker else None

    def unmatched_patterns(self, items: Iterable[T]) -> list[str]:
        """Returns a warning for each keep pattern that matches no item."""
        items = list(items)
        return [*(f"No object's name matches the keep pattern {pattern}." for pattern in self.settings.keep
                  if not any(matches(item.name, [pattern]) for item in items)),
                *(f"No object has a property that matches {pattern}." for pattern in self.settings.keep_property
                  if not any(self._property_matching(item, [pattern]) for item in items))]

    def _property_matching(self, item: T, patterns: Sequence[str]) -> str:
        names = self.property_names(item) if patterns else ()
        return min((name for name in names if matches(name, patterns) and not is_internal(name)), default="")

    def _inherited(self, item: T) -> list[Reason]:
        """Returns the strongest reason among the item's ancestors, in a list that is empty if there is none."""
        unjudged = []
        ancestor = item.parent
        while ancestor and ancestor not in self._passed_down:
            unjudged.append(ancestor)
            ancestor = ancestor.parent
        inherited = self._passed_down[ancestor] if ancestor else []
        for ancestor in reversed(unjudged):
            handed = [replace(each, text=f"its ancestor {ancestor.name} is kept: {each.text}")
                      for each in self.for_whole_branch(ancestor) if self.decide(ancestor, [each])
                      and not (each.kind == OWN_PROPERTY and ancestor in self._level_roots)]
            inherited = self._passed_down[ancestor] = sorted(handed + inherited, key=lambda each: each.caution)[:1]
        return inherited

    @cached_property
    def _level_roots(self) -> set[T]:
        """The empties that hold every mesh. Their properties describe the level, and keep only themselves."""
        drawn = list(filter(self.has_mesh, self._items))
        if len(drawn) < FEWEST_MESHES_IN_LEVEL:
            return set()
        line = list(lineage(drawn[0].parent))
        heights, lowest = {item: height for height, item in enumerate(line)} | {None: len(line)}, 0
        for item in drawn:  # each joins the first one's line of ancestors at some height
            way = [item]
            while way[-1].parent not in heights:
                way.append(way[-1].parent)
            height = heights[way[-1].parent]
            heights |= dict.fromkeys(way[1:], height)
            lowest = max(lowest, height)
        return set(line[lowest:])

    def _keep_switch(self, item: T) -> bool | UnreadableValue | None:
        try:
            return None if (value := self.keep_value(item)) is None else bool(read_property(KEEP, read_switch, value))
        except UnreadableValue as error:
            return error


ZERO_SCALE = Reason("Zero scale", "it has a scale of zero")


def as_ancestor(of: Item) -> Reason:
    return Reason("Parent", f"it is an ancestor of {of.name}, which is kept")


def may_reorder(mesh: MeshData, reason: Reason | None) -> bool:
    """Whether a kept object's triangles may be sorted, and are numerous enough to gain from it."""
    return bool(reason and reason.kind not in HANDS_OFF and not mesh.faults
                and len(mesh.corners.triangles) >= FEWEST_TRIANGLES_TO_ORDER)
