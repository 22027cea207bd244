"""Defines the render key, on which objects must agree to merge. To add to it, add a row to `KEY_PROPERTIES`."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..core.mesh.streams import Stream
from ..settings.option import read_number, read_numbers, read_switch

KEEP = "drawless_keep"
HIDDEN = "drawless_hidden"
TILE = "lightmap_scale_offset"
LIGHTMAP = "lightmap_index"
SHADOWS_ONLY = "shadows_only"
NO_LIGHTMAP = -1
WHOLE_TILE = (1.0, 1.0, 0.0, 0.0)
BOOKKEEPING = {"cycles", "cycles_visibility", "_RNA_UI"}
# Properties that tools add unasked. They neither keep an object nor split batches, but a kept object retains them.
LEFT_BY_TOOLS = (
    "MaxHandle", "MapChannel:*", "mr displacement *",  # 3ds Max
    "currentUVSet", "lockInfluenceWeights", "filmboxTypeID",  # Maya
    "DefaultAttributeIndex", "InheritType", "IsNull", "RotationActive", "ScalingMax",  # FBX's own, through converters
    "cycles_curves", "glTF2ExportSettings", "gltf2_*",  # Blender
    "arm_cached", "arm_*_index", "TLM_*", "ant_landscape", "blenderkit", "hops")  # add-ons


@dataclass(frozen=True)
class Reference:
    """A property's value that points at a data-block."""

    type: str
    name: str
    library: str | None = None


class UnreadableValue(ValueError):
    pass


def _whole_number(value: object) -> int:
    number = read_number(value)
    if not number.is_integer():
        raise ValueError("expected a whole number")
    if not -2**31 <= number < 2**32:
        raise ValueError("expected a number that fits 32 bits")
    return (int(number) + 2**31) % 2**32 - 2**31  # Unity's files hold flags and IDs unsigned, and Blender cannot


def _lightmap_index(value: object) -> int:
    index = _whole_number(value)
    return NO_LIGHTMAP if index < 0 or index in (65534, 65535) else index


def _name_or_number(value: object) -> object:
    if isinstance(value, str):
        value = value.strip()
        if value.lower() in ("", "none"):
            return None
    typed = _as_typed(value)
    return str(typed) if isinstance(typed, int) and not -2**31 <= typed < 2**31 else typed  # Blender has 32 bits


def _tile(value: object) -> tuple[float, ...]:
    numbers = read_numbers(value)
    if len(numbers) != 4:
        raise ValueError("expected four numbers")
    return numbers


# Name: how a value is read, and the default. `cast_shadows` defaults to the shadow ray visibility.
KEY_PROPERTIES: dict[str, tuple[Callable[[object], object], object]] = {
    "layer": (_whole_number, 0),
    "static_flags": (_whole_number, 0),
    "sorting_layer": (_whole_number, 0),
    "sorting_order": (_whole_number, 0),
    "cast_shadows": (read_switch, True),
    "receive_shadows": (read_switch, True),
    "light_probe_usage": (_name_or_number, None),
    "reflection_probe_usage": (_name_or_number, None),
    "probe_anchor": (_name_or_number, None),
    "light_probe_volume": (_name_or_number, None),
    LIGHTMAP: (_lightmap_index, NO_LIGHTMAP),
}
ENGINE_PROPERTIES = {*KEY_PROPERTIES, TILE, SHADOWS_ONLY}


class MeshTraits(NamedTuple):
    """What meshes must agree on to merge."""

    properties: str = "null"  # as JSON, so that they compare exactly
    primitive_properties: str = "null"  # the same, of a glTF primitive
    streams: frozenset[Stream] = frozenset()  # besides positions, normals, UVs and colours
    has_normals: bool = True  # else engines shade its faces flat, and the model's normals mean nothing

    @property
    def all_properties(self) -> dict[str, Any]:
        """The mesh's and the primitive's properties in one dictionary, for a format that has no primitives."""
        tables = (json.loads(text) for text in (self.properties, self.primitive_properties) if text[0] == "{")
        return {name: value for table in tables for name, value in table.items()}

    @property
    def described(self) -> dict[str, Any]:
        """The traits that differ from the defaults, for the report."""
        traits = {"mesh_properties": json.loads(self.properties), "primitive_properties": json.loads(
            self.primitive_properties), "streams": sorted(stream.name for stream in self.streams)}
        return {name: value for name, value in traits.items() if value}


PLAIN_MESH = MeshTraits()


@dataclass(frozen=True)
class RenderKey:
    """Equal keys merge. `identity` holds the three dictionaries in comparable form."""

    identity: Hashable
    properties: dict[str, Any] = field(compare=False)  # custom properties, which the batch carries
    settings: dict[str, Any] = field(compare=False)  # attributes of the Blender object
    light_links: dict[str, Any] = field(compare=False)
    mesh: MeshTraits = PLAIN_MESH
    marks: tuple[tuple[str, int], ...] = ()  # why steps split it off: pairs of a reason and a label

    def with_properties(self, **properties: object) -> "RenderKey":
        return _key(self.properties | properties, self.settings, self.light_links, self.mesh)

    def with_settings(self, **settings: object) -> "RenderKey":
        return _key(self.properties, self.settings | settings, self.light_links, self.mesh)

    def with_mesh(self, **traits: Any) -> "RenderKey":
        return replace(self, mesh=self.mesh._replace(**traits))

    def set_apart(self, mark: tuple[str, int]) -> "RenderKey":
        """Returns a copy of the key that equals only keys with the same mark."""
        return replace(self, marks=(*self.marks, mark))


def _key(properties: dict[str, Any], settings: dict[str, Any], light_links: dict[str, Any],
         mesh: MeshTraits = PLAIN_MESH) -> RenderKey:
    return RenderKey(_comparable([properties, settings, light_links]), properties, settings, light_links, mesh)


class KeyMaker:
    """Makes keys from custom properties, whichever reader found those."""

    def __init__(self, ignored: Iterable[str]) -> None:
        self._ignored = tuple(ignored)
        self._counts: dict[str, bool] = {}
        self._keys: dict[Hashable, RenderKey] = {}

    def users(self, properties: Iterable[tuple[str, Any]], read: Callable[[Any], Any] = lambda value: value,
              holder: str = "") -> dict[str, Any]:
        """Returns the user's own properties, without ignored and empty ones. `holder` is the name of their owner."""
        found = {name: read(value) for name, value in properties if self.is_users(name)}
        return {name: value for name, value in found.items()
                if _says_something(value) and not (value == "" and name in ENGINE_PROPERTIES)
                and not (name == "name" and _bare(value) == _bare(holder))}  # three.js repeats each node's name

    def key_and_tile(self, values: dict[str, Any], settings: dict[str, Any],
                     light_links: dict[str, Any]) -> tuple[RenderKey, tuple[float, ...] | None]:
        """Returns the render key and the lightmap tile that these properties give. Raises UnreadableValue."""
        tile = read_property(TILE, _tile, values[TILE]) if TILE in values else None
        values = {name: value for name, value in values.items() if name != TILE}
        typed = repr(values), *settings.values(), *light_links.values()
        if typed not in self._keys:  # most objects repeat another's, and reading them is slow
            properties = _with_defaults(values, settings.get("visible_shadow", True))
            self._keys[typed] = _key(properties, settings, light_links)
        key = self._keys[typed]  # every batch that Drawless writes has the whole tile, also with no lightmap
        return key, None if tile == WHOLE_TILE and key.properties[LIGHTMAP] == NO_LIGHTMAP else tile

    def is_users(self, name: str) -> bool:
        if name not in self._counts:
            # A wildcard must not take away what engines render by.
            ignored = name in self._ignored if name in ENGINE_PROPERTIES else matches(name, self._ignored)
            self._counts[name] = not (ignored or is_internal(name) or matches(name, LEFT_BY_TOOLS))
        return self._counts[name]


def is_internal(name: str) -> bool:
    return name in BOOKKEEPING or name.startswith("drawless")


def _says_something(value: object) -> bool:
    """Whether a value holds user data. Converters nest other tools' leftovers in groups, and those do not count.

    An empty group inside another does count, since it may be a tag, as for a component.
    """
    if isinstance(value, dict):
        return any((item == {} or _says_something(item)) and not matches(name, LEFT_BY_TOOLS)
                   for name, item in value.items())
    return value not in (None, [])


def _bare(name: object) -> str:
    """Strips what tools change in a name: punctuation, and the number of a copy."""
    return re.sub(r"[\W_]|[\d._]+$", "", str(name))


def _with_defaults(values: dict[str, Any], casts_shadows: bool) -> dict[str, Any]:
    """Parses the typed values into a key's properties, and fills in the defaults. Raises UnreadableValue."""
    typed = {"cast_shadows": casts_shadows} | values
    known = {name: read_property(name, read, typed[name]) if name in typed else default
             for name, (read, default) in KEY_PROPERTIES.items()}
    own = {name: value for name, value in values.items() if name not in KEY_PROPERTIES}
    return {name: value for name, value in known.items() if value is not None} | own


def read_property(name: str, read: Callable[[object], Any], value: object) -> Any:
    try:
        return read(value)
    except ValueError as error:
        raise UnreadableValue(f"{name} is {value!r}: {error}") from None


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name fits any wildcard pattern. An equal name always does, since names may hold brackets."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def as_json(value: Any) -> Any:
    """Converts a value for JSON: a reference becomes its name, and what JSON cannot hold becomes text."""
    if isinstance(value, dict):
        return {name: as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, Reference):
        return value.name
    return str(value) if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)) else value


def _as_typed(value: object) -> object:
    """Normalizes a value, so that 1, 1.0 and "1" are equal. "007" stays text."""
    if isinstance(value, str):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                if str(number(value)) == value.strip():
                    return _as_typed(number(value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _comparable(value: object) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _comparable(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    return _as_typed(value)
