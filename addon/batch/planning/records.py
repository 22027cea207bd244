"""Relates paths to the reports of earlier runs."""

import os
from pathlib import Path

from ...formats.report_file import written_before


def is_output(path: Path) -> bool:
    stem = path.with_suffix("")
    return path.name in written_before(stem) or path.name in written_before(stem.with_suffix(""))


def relative(path: Path, folder: Path) -> str:
    """Returns a path as a report states it, so that it stays true when the project moves and names no home folder."""
    folder = folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
