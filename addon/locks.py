"""A lock between processes, which the system releases when its holder dies.

Every export takes one, and a plain export must work with only what Blender ships. That rules out filelock.
"""

import contextlib
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Raises BlockingIOError if another has it. The file names its holder, and exists only within the block."""
    with contextlib.ExitStack() as undo:
        file = _create(path, undo) if sys.platform == "win32" else _flock(path, undo)
        file.truncate(0)
        print(f"process {os.getpid()} on {platform.node()}", end="", file=file, flush=True)
        yield


def _create(path: Path, undo: contextlib.ExitStack) -> TextIO:
    """Windows removes no file that is open, so being open is the lock."""
    try:
        path.unlink(missing_ok=True)
        undo.callback(_remove, path)
        return undo.enter_context(path.open("x", encoding="utf-8"))
    except (PermissionError, FileExistsError) as error:
        raise (BlockingIOError if path.exists() else error) from None


def _flock(path: Path, undo: contextlib.ExitStack) -> TextIO:
    import fcntl

    file = undo.enter_context(path.open("a", encoding="utf-8"))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
            raise BlockingIOError
    except (BlockingIOError, FileNotFoundError):  # or its last holder has just removed the file that is open here
        raise BlockingIOError from None
    except OSError:  # some network drives have no locks
        pass
    undo.callback(_remove, path)
    return file


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
