"""Reads `<name>.lightmaps.json` as the engines' scripts do, and checks it against the merged scene."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..formats.level_files import TABLE_SUFFIX
from ..model.keys import NO_LIGHTMAP, WHOLE_TILE
from ..outputs import Outputs
from .bindings import Binding
from .triangles import Triangles

UNLISTED: dict[str, Any] = {"lightmap_index": NO_LIGHTMAP, "scale_offset": WHOLE_TILE, "image": None}


class LightmapTable:
    """The staged table. `true_names` maps names in the open scene to those in the files, where they differ."""

    def __init__(self, outputs: Outputs, true_names: dict[str, str]) -> None:
        self._outputs, self._true_names, self._path = outputs, true_names, outputs.path(TABLE_SUFFIX)
        table = json.loads(outputs.staged(self._path).read_bytes()) if self._path in outputs.paths else {}
        self._entries = {(entry["name"], entry["instancer"]): entry for entry in table.get("meshes", ())}
        self._images = {entry["index"]: entry["image"] for entry in table.get("lightmaps", ())}

    def for_instances(self, binding: Binding) -> Binding:
        """Gives an instance the lightmap and tile of its entry, since an instance has no properties of its own."""
        if len(binding.path) == 1:
            return binding
        entry = self._entry(binding)
        tile = tuple(entry["scale_offset"])
        return replace(binding, index=entry["lightmap_index"], tile=None if tile == WHOLE_TILE else tile)

    def faults(self, result: Triangles, gpu_instances: Mapping[str, str]) -> Iterator[str]:
        """Describes wrong entries. `gpu_instances` maps each object whose tile is in the GLB instead to its batch."""
        shown = [result.objects[number].binding for number in np.flatnonzero(np.bincount(result.object_numbers))]
        shown = [replace(each, path=(gpu_instances[each.path[0]],), tile=None) if each.path[0] in gpu_instances
                 else each for each in shown]
        if wrong := [binding for binding in shown if not self._agrees_with(binding)]:
            yield f"{self._path.name} gives {wrong[0].path[0]} another lightmap or tile"
        for image in filter(None, self._images.values()):
            if self._outputs.folder / image not in self._outputs.paths:
                yield f"the lightmap {image} is not written"

    def _entry(self, binding: Binding) -> dict[str, Any]:
        name, *instancers = (self._true_names.get(link, link) for link in binding.path)
        return next(filter(None, (self._entries.get((name, above)) for above in (*instancers, None))), UNLISTED)

    def _agrees_with(self, binding: Binding) -> bool:
        entry = self._entry(binding)
        return (entry["lightmap_index"], tuple(entry["scale_offset"]), entry["image"]) == (
            binding.index, binding.tile or WHOLE_TILE, self._images.get(binding.index))
