"""Lists the files of an exported level. Its download figure, its clean-up and what users ship all come from here."""

import json
from pathlib import Path

from ..outputs import Outputs
from ..settings import Settings

# By the name under which a GLB's asset holds each one's digest.
SIDE_FILES = {"lightmaps": ".lightmaps.json", "collision": ".collision.json", "visibility": ".visibility.bin"}
TABLE_SUFFIX, COLLIDERS_SUFFIX, VISIBILITY_SUFFIX = SIDE_FILES.values()
TEXTURES_SUFFIX = ".textures"  # a folder
BESIDE_MODEL = {"obj": (".mtl", ".lightmap.obj")}


def level_files(outputs: Outputs, settings: Settings) -> list[Path]:
    """Returns the staged files that a game loads, in the level's first format. Scripts and reports are not listed.

    Side files that the GLB holds too are left out: they are written only for other tools and later runs.
    """
    extension = settings.formats[0]
    own = set(map(outputs.path, (f".{extension}", *BESIDE_MODEL.get(extension, ()), *SIDE_FILES.values())))
    inside = side_data(outputs).values() if extension == "glb" and settings.target.embeds_side_files else ()
    return [path for path in outputs.paths
            if (path in own or path.parent == outputs.path(TEXTURES_SUFFIX)) and path not in inside]


def side_data(outputs: Outputs) -> dict[str, Path]:
    """Returns the staged side files by their names in `SIDE_FILES`, and then the lightmap images."""
    return {name: path for name, suffix in SIDE_FILES.items()
            if (path := outputs.path(suffix)) in outputs.paths} | lightmap_images(outputs)


def lightmap_images(outputs: Outputs) -> dict[str, Path]:
    """Returns the staged lightmap images, by the paths that the table gives them."""
    if (table := outputs.path(TABLE_SUFFIX)) not in outputs.paths:
        return {}
    return {entry["image"]: outputs.folder / entry["image"]
            for entry in json.loads(outputs.staged(table).read_bytes())["lightmaps"] if entry["image"]}


def side_files_of(model: Path) -> set[Path]:
    """Returns where the side files of an exported model would be, for when that is an input."""
    return {model.parent / (model.stem + suffix) for suffix in SIDE_FILES.values()}
