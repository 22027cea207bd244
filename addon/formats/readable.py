"""Checks that a scene file is there to be read, whatever its format."""

import os
from pathlib import Path

from ..errors import DrawlessError
from ..model.jobs import SCENE_SUFFIXES

LFS_POINTER = b"version https://git-lfs"


def check_readable(path: Path) -> None:
    if not os.path.exists(path):
        raise DrawlessError("There is no such file or folder.")
    if path.suffix.lower() not in SCENE_SUFFIXES or not path.is_file():
        raise DrawlessError(f"This is not a scene file. Drawless reads {', '.join(SCENE_SUFFIXES)}.")
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise DrawlessError(f"Cannot read the file: {error.strerror}.") from error
    if not start:
        raise DrawlessError("The file is empty.")
    if start.startswith(LFS_POINTER):
        raise DrawlessError("The file is a Git LFS pointer, not the scene. Run `git lfs pull`.")


def content_fault(data: bytes | memoryview) -> str:
    """Returns why a file that a scene needs has no content, worded to follow its name, or an empty string."""
    if data[:len(LFS_POINTER)] == LFS_POINTER:
        return "is a Git LFS pointer. Run `git lfs pull`"
    return "" if data else "is empty"
