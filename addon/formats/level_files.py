"""The files that make up an exported level: the one list behind its download, its clean-up and what users ship."""

from pathlib import Path

from ..outputs import Outputs

# By the name under which a GLB's asset holds each one's digest.
SIDE_FILES = {"lightmaps": ".lightmaps.json", "collision": ".collision.json", "visibility": ".visibility.bin"}
TABLE_SUFFIX, COLLIDERS_SUFFIX, VISIBILITY_SUFFIX = SIDE_FILES.values()
TEXTURES_SUFFIX = ".textures"  # a folder
BESIDE_MODEL = {"obj": (".mtl", ".lightmap.obj")}


def level_files(outputs: Outputs, extension: str) -> list[Path]:
    """Returns the staged files that a game loads with the model of this format. Scripts and reports are not listed."""
    own = set(map(outputs.path, (f".{extension}", *BESIDE_MODEL.get(extension, ()), *SIDE_FILES.values())))
    return [path for path in outputs.paths if path in own or path.parent == outputs.path(TEXTURES_SUFFIX)]


def side_files_of(model: Path) -> set[Path]:
    """Returns where the side files of an exported model would be, for when that is an input."""
    return {model.parent / (model.stem + suffix) for suffix in SIDE_FILES.values()}


def retire_side_files(outputs: Outputs) -> None:
    """Removes an earlier run's side files that this run has not written, since import scripts find them by name."""
    for path in map(outputs.path, SIDE_FILES.values()):
        if path not in outputs.paths:
            outputs.retire(path)
