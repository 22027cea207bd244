"""Installs the official `bpy` wheel into the cache folder, with a launcher that takes Blender's own arguments."""

import contextlib
import platform
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ..errors import DrawlessError
from ..fetching import cache_folder, run, say
from ..locks import locked

LAUNCHER = "blender.cmd" if sys.platform == "win32" else "blender"
WHEEL_PYTHONS = ((3, 11), (3, 13))


def fetched() -> list[Path]:
    """Returns the launchers in the cache folder: that of the wheel, and those that .ci/debian-blender wrote."""
    return list(cache_folder().glob(f"*/{LAUNCHER}"))


def fetch_wheel() -> Path:
    """Returns the wheel's launcher. If another process is installing it, this one waits for that."""
    if sys.version_info[:2] not in WHEEL_PYTHONS or (sys.platform == "linux" and platform.machine() != "x86_64"):
        raise DrawlessError(f"There is no bpy wheel for Python {platform.python_version()} on {platform.machine()}.")
    folder = cache_folder() / "bpy"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            with contextlib.suppress(BlockingIOError), locked(folder.with_suffix(".lock")):
                try:
                    run(folder / LAUNCHER, "--version")
                except (OSError, DrawlessError):
                    _install(folder)
                return folder / LAUNCHER
            time.sleep(1)
    except OSError as error:
        raise DrawlessError(f"Cannot install into {folder}: {error.strerror or error}.") from error


def _install(folder: Path) -> None:
    """Writes the launcher last, so that an interrupted install is never taken for a Blender."""
    say(f"Fetching the official bpy wheel from PyPI into {folder} (about 1 GB).")
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    run(sys.executable, "-m", "venv", "--clear", folder)
    run(python, "-m", "pip", "install", "--only-binary", "bpy", "bpy>=4.2,<6")
    run(python, "-c", "import bpy")  # it needs X11 libraries, which servers often lack
    command = [str(python), "-I", str(shutil.copy(Path(__file__).with_name("blender_wheel.py"), folder))]
    if sys.platform == "win32":
        (folder / LAUNCHER).write_text(f"@{subprocess.list2cmdline(command)} %*\n", encoding="oem")
    else:
        (folder / LAUNCHER).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / LAUNCHER).chmod(0o755)
