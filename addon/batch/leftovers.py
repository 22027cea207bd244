"""Deals with the files that earlier runs wrote for a scene and this run does not."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..formats.level_files import BESIDE_MODEL, SIDE_FILES, TEXTURES_SUFFIX
from ..outputs import Outputs
from .planning.records import read_report, written_before
from .planning.stamps import digest

MODELS = (".glb", ".fbx", ".obj", ".blend")


def retire_leftovers(outputs: Outputs) -> Iterator[str]:
    """Removes the textures that no model needs any more, if their digests prove them unchanged. Yields warnings.

    A model in another format stays, since the user may have asked for each in a run of its own.
    """
    stem, written = outputs.path(""), set(outputs.paths)
    older = {outputs.folder / name: name for name in written_before(stem)}
    models = [path for path in map(outputs.path, MODELS) if path in older and path not in written and path.is_file()]
    if not written.union(outputs.retired).isdisjoint(map(outputs.path, SIDE_FILES.values())):
        for model in models:
            yield (f"{model.name} is from an earlier run, and this run changed the files beside it. "
                   "Delete it, or export both formats in one run.")
    digests = read_report(stem).get("stamp", {}).get("files", {})
    beside = {outputs.path(suffix) for suffixes in BESIDE_MODEL.values() for suffix in suffixes}
    for path, name in () if models else older.items():
        if (path.parent == outputs.path(TEXTURES_SUFFIX) or path in beside) and not _is_among(path, written) and (
                digests.get(name) and digests[name] == digest(path)):
            outputs.retire(path)


def _is_among(path: Path, others: set[Path]) -> bool:
    """Names that differ only in case are one file on Windows and macOS."""
    return path in others or os.fspath(path).casefold() in {os.fspath(each).casefold() for each in others}
