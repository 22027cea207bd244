"""Converts between an FBX LodGroup, which draws one child at a time, and an empty with two custom properties."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from .file import Record, encode_single
from .objects import row

TYPE, LOD_GROUP = "fbx_type", "LodGroup"  # as Blender's own exporter knows it
DETAILS = "fbx_lod_group"  # JSON: the children's names from the nearest to the farthest, and thresholds as FBX has them


def as_properties(levels: Iterable[str], rows: list[list[Any]]) -> dict[str, str]:
    return {TYPE: LOD_GROUP, DETAILS: json.dumps({"levels": list(levels), "rows": rows}, ensure_ascii=False)}


def is_lod_group(properties: Mapping[str, Any]) -> bool:
    return properties.get(TYPE) == LOD_GROUP


def level_number(name: str, parents_properties: Mapping[str, Any]) -> int:
    """Returns a child's place in its parent's LOD group. A child that was added later comes last."""
    levels: list[str] = _details(parents_properties).get("levels", [])
    return [*levels, name].index(name)


def attribute_rows(properties: Mapping[str, Any]) -> list[Record]:
    """Returns a LOD group's FBX properties. A text file does not tell 5 from 5.0, so each row's type decides."""
    numbers: dict[str, Any] = {"Distance": encode_single, "double": float}
    return [row(name, kind, label, flags, numbers.get(kind, lambda value: value)(first), *rest)
            for name, kind, label, flags, first, *rest in _details(properties).get("rows", ())]


def _details(properties: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(properties.get(DETAILS, "{}"))
