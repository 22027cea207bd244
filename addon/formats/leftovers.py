"""Tells which of a level's files are as an earlier run left them, and removes those that this run makes needless."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from ..model.report import REJECTED_SUFFIX
from ..outputs import Outputs
from .level_files import BESIDE_MODEL, COLLIDERS_SUFFIX, SIDE_FILES, TABLE_SUFFIX, TEXTURES_SUFFIX, VISIBILITY_SUFFIX
from .report_file import digest, read_report, written_before

MODELS = (".glb", ".fbx", ".obj", ".blend")
# A JSON key that each side file has had in every release.
TELLING_KEYS = {TABLE_SUFFIX: b'"instancer":', COLLIDERS_SUFFIX: b'"fbx_scale":', VISIBILITY_SUFFIX: b'"set_bytes":'}


def unchanged(outputs: Outputs, paths: Iterable[Path]) -> list[Path]:
    """Returns those of the files that have the digest which the last report gives them."""
    known = {outputs.folder / name: each for name, each in read_report(outputs.path("")).get("digests", {}).items()}
    return [path for path in paths if known.get(path) and known[path] == digest(path)]


def retire_leftovers(outputs: Outputs) -> list[str]:
    """Marks the files of earlier runs that nothing needs any more for removal, and returns warnings.

    A file goes only if it is unchanged, and a run that wrote no model takes nothing from the earlier one. A model in
    another format stays with its textures, since the user may have asked for each format in a run of its own. Import
    scripts find side files by name, so those go even if they were edited or the report is gone: their content tells.
    """
    written = {_comparable(path) for path in outputs.paths}
    older = [path for name in written_before(outputs.path(""))
             if _comparable(path := outputs.folder / name) not in written]
    needless, telling, models = [path for path in older if path == outputs.path(REJECTED_SUFFIX)], [], []
    if not set(outputs.paths).isdisjoint(map(outputs.path, MODELS)):
        models = [path for path in map(outputs.path, MODELS) if path in older and path.is_file()]
        needless += _unneeded(older, bool(models), outputs)
        telling = [path for suffix, key in TELLING_KEYS.items()
                   if (path := outputs.path(suffix)) not in outputs.paths and path.is_file()
                   and key in path.read_bytes()]
    for path in (*unchanged(outputs, needless), *telling):
        outputs.retire(path)
    if outputs.retired.union(outputs.paths).isdisjoint(map(outputs.path, SIDE_FILES.values())):
        return []
    return [f"{model.name} is from an earlier run, and this run changed the files beside it. "
            "Delete it, or export both formats in one run." for model in models]


def _unneeded(older: list[Path], keeps_models: bool, outputs: Outputs) -> list[Path]:
    """Returns the older textures and material files that can go.

    If an older model stays, it may need them. Then only the textures that the replaced GLB named can go.
    """
    textures = [path for path in older if path.parent == outputs.path(TEXTURES_SUFFIX)]
    if not keeps_models:
        beside = {outputs.path(suffix) for suffixes in BESIDE_MODEL.values() for suffix in suffixes}
        return [*textures, *beside.intersection(older)]
    is_replaced = (glb := outputs.path(".glb")) in outputs.paths and glb.is_file()
    content = glb.read_bytes() if is_replaced and textures else b""
    return [path for path in textures if quote(os.fsencode(f"{path.parent.name}/{path.name}")).encode() in content]


def _comparable(path: Path) -> str:
    """Folds a path's case, since names that differ only in case are one file on Windows and macOS."""
    return os.fspath(path).casefold()
