"""What all that Drawless fetches has in common: the cache folder, and running the programs that fill it."""

import os
import subprocess
import sys
from pathlib import Path

from .errors import DrawlessError


def cache_folder() -> Path:
    if named := os.environ.get("DRAWLESS_CACHE"):
        return Path(named).expanduser().absolute()
    caches = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(caches, "drawless")


def run(*command: str | Path) -> str:
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if answer.returncode:
        cause = " ".join((answer.stderr.strip() or answer.stdout).strip().splitlines()[-3:])
        raise DrawlessError(f"{Path(command[0]).name} failed: {cause.rstrip('.')}.")
    return answer.stdout


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
