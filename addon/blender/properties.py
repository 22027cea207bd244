"""Reads custom properties and render settings as plain values and render keys."""

import json
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import ID, Object

from ..model.keys import BOOKKEEPING, KeyMaker, Reference, RenderKey, as_json
from .membership import Membership

RAYS = ("visible_camera", "visible_diffuse", "visible_glossy", "visible_transmission", "visible_volume_scatter",
        "visible_shadow")
RENDER_SETTINGS = (*RAYS, "is_holdout", "is_shadow_catcher", "pass_index", "hide_probe_volume", "hide_probe_sphere",
                   "hide_probe_plane", "lightgroup")
LIGHT_LINKS = ("receiver_collection", "blocker_collection")
SINGLE_VALUES = (str, int, float, ID)
_read_render_settings, _read_light_links = attrgetter(*RENDER_SETTINGS), attrgetter(*LIGHT_LINKS)


class KeyReader:
    def __init__(self, ignored: Iterable[str]) -> None:
        self._maker = KeyMaker(ignored)
        self._known: dict[ID, dict[str, Any]] = {}

    def properties(self, holder: ID) -> dict[str, Any]:
        """Returns the user's own custom properties, as plain Python values."""
        if holder not in self._known:
            self._known[holder] = self._maker.users(holder.items(), lambda value: detached(plain(value)), holder.name)
        return self._known[holder]

    def inherited(self, membership: Membership) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for collection in reversed(membership.collections):
            merged |= self.properties(collection)
        return merged

    def key_and_tile(self, chain: list[tuple[Object, Membership]]) -> tuple[RenderKey, tuple[float, ...] | None]:
        """Returns an object's render key and lightmap tile, or raises UnreadableValue.

        `chain` has the object, then those that instance it, outermost last.
        """
        values: dict[str, Any] = {}
        for item, membership in reversed(chain):
            values |= self.inherited(membership) | self.properties(item)
        links = map(detached, _read_light_links(chain[0][0].light_linking))
        return self._maker.key_and_tile(values, dict(zip(RENDER_SETTINGS, _render_settings(chain), strict=True)),
                                        dict(zip(LIGHT_LINKS, links, strict=True)))


def restricts_rays(instancer: Object) -> bool:
    return instancer.is_holdout or instancer.is_shadow_catcher or not all(getattr(instancer, name) for name in RAYS)


def _render_settings(chain: list[tuple[Object, Membership]]) -> tuple[Any, ...]:
    values: tuple[Any, ...] = _read_render_settings(chain[0][0])
    membership = chain[-1][1]
    if len(chain) == 1 and not membership.holdout and not membership.indirect_only:
        return values
    settings = dict(zip(RENDER_SETTINGS, values))
    for instancer in filter(restricts_rays, (item for item, _ in chain[1:])):  # it can only take visibility away
        for name in RAYS:
            settings[name] &= getattr(instancer, name)
        settings["is_holdout"] |= instancer.is_holdout
        settings["is_shadow_catcher"] |= instancer.is_shadow_catcher
    settings["is_holdout"] |= membership.holdout
    settings["visible_camera"] &= not membership.indirect_only
    return tuple(settings.values())


def plain(value: Any) -> Any:
    """Returns a custom property's value without Blender's wrappers. Pointers stay pointers."""
    if isinstance(value, SINGLE_VALUES):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "to_list"):
        return value.to_list()
    return [plain(item) for item in value] if isinstance(value, list) else value


def detached(value: Any) -> Any:
    """Replaces the pointers in a plain value with references, which the model can hold."""
    return _mapped(value, ID, _reference_to)


def attached(value: Any) -> Any:
    """Replaces the references in a value with pointers. It is the reverse of `detached`."""
    return _mapped(value, Reference, _block_of)


def assign(target: Any, values: Iterable[tuple[str, Any]]) -> None:
    """Sets those attributes that differ. Each assignment makes Blender update the target, which takes time."""
    for name, value in values:
        if getattr(target, name) != value:
            setattr(target, name, value)


def library_of(block: ID) -> str | None:
    return block.library.filepath if block.library else None


def _reference_to(block: ID) -> Reference:
    return Reference(block.bl_rna.identifier, block.name, library_of(block))


def _block_of(reference: Reference) -> ID | None:
    kind = getattr(bpy.types, reference.type)
    return next(getattr(bpy.data, each.identifier) for each in bpy.data.bl_rna.properties if each.type == "COLLECTION"
                and issubclass(kind, type(each.fixed_type))).get((reference.name, reference.library))


def _mapped(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {name: _mapped(item, kind, change) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_mapped(item, kind, change) for item in value]
    return change(value) if isinstance(value, kind) else value


def exported_properties(holder: Any) -> dict[str, Any]:
    """Returns all custom properties, as Blender's glTF exporter writes them."""
    return {name: as_json(_mapped(plain(value), ID, lambda block: {"name": block.name, "type": type(block).__name__}))
            for name, value in holder.items() if name not in BOOKKEEPING and value is not None}


def storable(value: Any) -> Any:
    """Turns into JSON text what no custom property can hold, like a mixed list or a large number from a glTF file."""
    if isinstance(value, dict):
        return {name: storable(item) for name, item in value.items()}
    is_mixed = isinstance(value, list) and len({float if isinstance(each, int) else type(each) for each in value}) > 1
    numbers = value if isinstance(value, list) else [value]
    return json.dumps(value) if is_mixed or any(isinstance(each, int) and abs(each) >= 2**31
                                                for each in numbers) else value
