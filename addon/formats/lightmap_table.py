"""Reads and writes `<name>.lightmaps.json`: the image and the tile of each exported mesh."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..core.probes.encoding import counts_of
from ..core.texture.light_curve import LightCurve
from ..errors import DrawlessError
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, TILE, WHOLE_TILE
from ..model.materials import ImageData
from ..model.scene import Lightmap
from ..model.sources import Source
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .level_files import TABLE_SUFFIX


class LightmapFile(NamedTuple):
    path: Path
    colour_space: str
    curve: LightCurve | None = None  # the encoding of its values, which only drawless.js decodes
    probes: str = ""  # encoded; those of the table that it was read from


# Writes an image beside the level. Returns it with its path from there, or None if it is missing.
CopyImage = Callable[[ImageData], LightmapFile | None]
# Maps a mesh's name and its instancer's name to whether it is kept, its lightmap index and its tile.
Meshes = dict[tuple[str, str | None], tuple[bool, int, tuple[float, ...]]]


def read_lightmap_table(table: Path) -> dict[int, LightmapFile]:
    """Returns the table's lightmap files by index, or nothing if the table does not exist."""
    try:
        document: Any = json.loads(table.read_bytes()) if table.is_file() else {"lightmaps": ()}
        if probes := document.get("probes", ""):
            counts_of(probes)
        return {int(entry["index"]): LightmapFile(table.parent / entry["image"], entry["color_space"], _curve(entry),
                                                  probes) for entry in document["lightmaps"] if entry["image"]}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DrawlessError(f"{table.name}, which names this file's lightmaps, cannot be read ({error}). "
                            "Mend it, or move it away.") from error


def _curve(entry: dict[str, Any]) -> LightCurve | None:
    if "curve" not in entry:
        return None
    curve = LightCurve(float(entry["curve"]["toe"]), float(entry["curve"]["peak"]))
    if not all(0 < value < math.inf for value in curve):
        raise ValueError("a curve's toe and peak must be above 0")
    return curve


def lightmap_path(name: str, folder: Path) -> Path:
    """Resolves a lightmap path from the settings: against the scene's folder, or else the working folder."""
    typed = Path(name.strip().removeprefix("//").replace("\\", "/"))
    return (typed if os.path.isfile(typed) and not os.path.isfile(folder / typed) else folder / typed).absolute()


def no_such_lightmap(index: int, name: str) -> str:
    return f"Lightmap {index} ({name}) is missing: it is neither a file nor an image in the scene."


def table_meshes(level: Batched, settings: Settings) -> Meshes | None:
    """Returns the table's meshes. A level that has no lightmap index, tile or new layout needs no table."""
    meshes: Meshes = {(batch.name, None): (False, batch.key.properties[LIGHTMAP], WHOLE_TILE)
                      for batch in level.batches}
    meshes |= {(copy.name, None): (False, copy.key.properties[LIGHTMAP], tuple(copy.key.properties[TILE]))
               for batch in level.batches if batch.instances and not settings.has_gpu_instances
               for copy in batch.copies}
    kept = defaultdict(list)
    for source in level.scene.sources:
        if not source.merges and source.mesh.used_slots:
            kept[source.name].append(source)
    for sources in kept.values():
        meshes |= _told_apart(sources)
    if "lightmap_packing" not in level.report and all(
            (index, tile) == (NO_LIGHTMAP, WHOLE_TILE) for _, index, tile in meshes.values()):
        return None
    return meshes


def write_lightmap_table(level: Batched, copy_image: CopyImage, settings: Settings, outputs: Outputs) -> None:
    if (meshes := table_meshes(level, settings)) is None:
        return
    lightmaps = {index: _entry(level.scene.lightmaps.get(index, Lightmap()), copy_image)
                 for index in sorted({index for _, index, _ in meshes.values()} - {NO_LIGHTMAP})}
    document: dict[str, Any] = {
        "version": 2 if any("curve" in entry for entry in lightmaps.values()) else 1,
        "lightmaps": [{"index": index, **entry} for index, entry in lightmaps.items()],
        "meshes": [{"name": name, "kept": kept, "instancer": instancer, "lightmap_index": index,
                    "image": lightmaps.get(index, {}).get("image"), "scale_offset": tile}
                   for (name, instancer), (kept, index, tile) in meshes.items()]}
    if probes := level.scene.probes:
        document["probes"] = probes
    text = json.dumps(document, indent=1, ensure_ascii=False)
    outputs.stage(outputs.path(TABLE_SUFFIX)).write_text(text + "\n", "utf-8", "backslashreplace")


def _told_apart(sources: list[Source]) -> Meshes:
    """Returns the entries of one object, keyed by outermost instancer, or by the nearest if that is ambiguous."""
    def name(source: Source, depth: int) -> tuple[str, str | None]:
        return source.name, source.instancers[depth] if source.instancers else None

    entries = [(True, source.lightmap_index, source.tile or WHOLE_TILE) for source in sources]
    outermost, nearest = ([name(source, depth) for source in sources] for depth in (0, -1))
    is_enough = len(set(zip(outermost, entries))) == len(set(outermost))
    return dict(zip(outermost if is_enough else nearest, entries))


def _entry(lightmap: Lightmap, copy_image: CopyImage) -> dict[str, Any]:
    if not (file := copy_image(lightmap.image) if lightmap.image else None):
        return {"image": None, "color_space": None, "size": lightmap.size}
    return {"image": file.path.as_posix(), "color_space": file.colour_space, "size": lightmap.size,
            **({"curve": file.curve._asdict()} if file.curve else {})}
