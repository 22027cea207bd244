"""Reads the record that a result scene keeps in a custom property: its source, and what was put into it."""

from typing import Any

import bpy
from bpy.types import Scene

RECORD = "drawless_result"
RESULT_SUFFIX = " (Drawless)"

SOURCE = "source"  # the scene that it was made from
NAME = "name"  # the name that it was given
REPORT = "report"  # as JSON
RUN = "run"  # differs from one run to the next
MADE = "made"  # the data-blocks that were made for it
BATCHES = "batches"
SHARED = "shared"  # the source's objects that were linked into it
HELD = "held"  # those of them that only the scope or an exclusion kept, which the result itself may not tell
LIGHTMAPS = "lightmaps"  # images by index
TILES = "tiles"  # kept objects, each with the lightmap properties that it is exported with
UNWRAPPED = "unwrapped"  # kept objects whose lightmap UVs exist only in an export of the source
SET_ASIDE = "set_aside"  # the collection of edited batches from earlier runs


def source_of(scene: Scene) -> Scene:
    """Returns the scene that a result was made from. Any other scene, or a result with no source, is its own."""
    source = _recorded_source(scene)
    return source if source and result_of(source) == scene else scene


def result_of(scene: Scene) -> Scene | None:
    """Returns a source's result scene. The user's copies of it carry its record too, so the name decides."""
    return min(claimants(scene), key=lambda each: (each.name != each[RECORD][NAME], len(each.name)), default=None)


def claimants(source: Scene) -> list[Scene]:
    return [other for other in bpy.data.scenes
            if other != source and _recorded_source(other) == source and not other.library]


def _recorded_source(scene: Scene) -> Scene | None:
    return scene.get(RECORD, {}).get(SOURCE)


def listed(result: Scene | None, name: str) -> list[Any]:
    """Returns the data-blocks under one entry of the record that still exist."""
    return [block for block in result[RECORD].get(name, ()) if block] if result else []


def taken_names(blocks: Any, source: Scene) -> set[str]:
    """Returns the names in one of `bpy.data`'s lists that stay taken when the source's result is replaced."""
    replaced = set(listed(result_of(source), MADE))
    return {block.name for block in blocks if block not in replaced} if replaced else set(blocks.keys())
