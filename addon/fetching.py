"""What all that Drawless fetches has in common: the cache folder, and running the programs that fill it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DrawlessError


def cache_folder() -> Path:
    if named := os.environ.get("DRAWLESS_CACHE"):
        return Path(named).expanduser().absolute()
    caches = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(caches, "drawless")


@contextmanager
def whole(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, which then takes this name at once, unless another process was first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (target := Path(scratch, "whole")).mkdir()
        yield target
        try:
            target.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


def run(*command: str | Path) -> str:
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if answer.returncode:
        cause = " ".join((answer.stderr.strip() or answer.stdout).strip().splitlines()[-3:])
        raise DrawlessError(f"{Path(command[0]).name} failed: {cause.rstrip('.')}.")
    return answer.stdout


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
