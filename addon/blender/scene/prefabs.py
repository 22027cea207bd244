"""Prefabs: the collections that a scene instances, at any depth."""

from collections.abc import Callable, Iterable, Sequence

from bpy.types import Collection, Object

from ..membership import Membership, instanced_members
from .hiding import shows_later

UNUSED_ID = 2**31 - 1  # pads an instance's `persistent_id`


def instanced_collection(item: Object) -> Collection | None:
    return item.instance_collection if item.instance_type == "COLLECTION" else None


def instances_children(item: Object) -> bool:
    return item.instance_type in ("VERTS", "FACES")


def is_template(item: Object) -> bool:
    """Whether it shows only as instances on its parent's vertices or faces."""
    return item.parent is not None and instances_children(item.parent)


def instancing_ancestors(item: Object) -> list[Object]:
    """Those that show it on their vertices or faces: they instance their children's children too."""
    found = []
    while item := item.parent:
        found += [item] * instances_children(item)
    return found


def scatters(item: Object) -> bool:
    """Whether it may have instances other than those of a collection."""
    return instances_children(item) or any(modifier.type in ("NODES", "PARTICLE_SYSTEM") for modifier in item.modifiers)


def renders(item: Object, where: Membership) -> bool:
    return where.renders and not item.hide_render


def may_render(item: Object, where: Membership) -> bool:
    """Now or later."""
    return where.renders and (not item.hide_render or shows_later(item))


class Prefabs:
    def __init__(self, outermost: Iterable[Collection | None]) -> None:
        self.contents: dict[Collection, dict[Object, Membership]] = {}  # inner prefabs come first
        self._numbered: dict[Collection, list[tuple[Object, Collection | None]]] = {}
        self._find(outermost)
        self.members: dict[Object, Membership] = {}
        for members in self.contents.values():
            self.members |= {item: where for item, where in members.items()
                             if where.renders or item not in self.members}

    def _find(self, prefabs: Iterable[Collection | None]) -> None:
        for prefab in prefabs:
            if prefab and prefab not in self._numbered:
                self._numbered[prefab] = [(member, instanced_collection(member)) for member in prefab.all_objects]
                members = instanced_members(prefab)
                self._find(instanced_collection(item) for item, where in members.items() if may_render(item, where))
                self.contents[prefab] = members

    def holding(self, test: Callable[[Object, Membership], object]) -> set[Collection]:
        """The prefabs with a member, at any depth, that passes the test."""
        found: set[Collection] = set()
        for prefab, members in self.contents.items():
            if any(test(item, where) or (renders(item, where) and instanced_collection(item) in found)
                   for item, where in members.items()):
                found.add(prefab)
        return found

    def path(self, prefab: Collection | None, persistent_id: Sequence[int]) -> tuple[Object, ...]:
        """The members through which an instance of the prefab shows something, outermost first.

        An evaluated instance names only its outermost instancer, but its id numbers the member at each depth.
        """
        path = []
        for number in reversed(persistent_id[:]):
            if number != UNUSED_ID and prefab:
                member, prefab = self._numbered[prefab][number]
                path.append(member)
        return tuple(path)
