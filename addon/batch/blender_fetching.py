"""Puts a Blender into the cache folder. Each gets a launcher, written last, that takes Blender's own arguments."""

import contextlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..errors import DrawlessError
from ..fetching import cache_folder, run, say

LAUNCHER = "blender.cmd" if sys.platform == "win32" else "blender"
WHEEL_PYTHONS = ((3, 11), (3, 13))
UNPACKING_TOOLS = ("mmdebstrap", "bubblewrap", "debian-archive-keyring")  # these go onto the machine itself

# The tests run inside this Blender too, and Mesa gives it a window under Xvfb.
DEBIAN_PACKAGES = (
    "blender", "python3-numpy", "python3-requests", "python3-cattr", "python3-pytest", "python3-hypothesis",
    "libgl1", "libegl1", "libgl1-mesa-dri")


def fetched() -> list[Path]:
    return list(cache_folder().glob(f"*/{LAUNCHER}"))


def fetch_wheel() -> Path:
    """Blender as the official Python module."""
    if sys.version_info[:2] not in WHEEL_PYTHONS or (sys.platform == "linux" and platform.machine() != "x86_64"):
        raise DrawlessError(f"There is no bpy wheel for Python {platform.python_version()} on {platform.machine()}.")

    def install(folder: Path) -> None:
        say(f"Fetching the official bpy wheel from PyPI into {folder} (about 1 GB).")
        python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(python, "-m", "pip", "install", "--only-binary", "bpy", "bpy>=4.2,<6")
        run(python, "-c", "import bpy")  # it needs X11 libraries, which servers often lack
        script = shutil.copy(Path(__file__).with_name("blender_wheel.py"), folder)
        _write_launcher(folder / LAUNCHER, [str(python), "-I", str(script)])

    return _once("bpy", install)


def fetch_debian(suite: str, beside: tuple[str, ...] = ()) -> Path:
    """Debian's Blender, unpacked with its libraries. Each program in `beside` gets a launcher next to Blender's.

    A launcher shows its program the machine's own files, with only /usr and /etc replaced. It keeps the machine's
    certificates, which its package index may need.
    """
    if sys.platform != "linux" or not shutil.which("apt-get") or os.geteuid() != 0:
        raise DrawlessError("Debian's package needs apt-get and root.")

    def install(folder: Path) -> None:
        root = folder / "root"
        if not all(map(shutil.which, ("mmdebstrap", "bwrap"))):
            say(f"Installing with apt-get: {', '.join(UNPACKING_TOOLS)}.")
            run("apt-get", "update")
            run("apt-get", "install", "-y", *UNPACKING_TOOLS)
        say(f"Unpacking Blender from Debian {suite} into {folder} (about 1.5 GB).")
        run("rm", "-rf", "--one-file-system", root)  # an interrupted run may have left /dev mounted in it
        # Follow the machine's own policy on the age of package indexes.
        policy = folder / "apt.conf"
        policy.write_text(run("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date"))
        run("mmdebstrap", "--variant=apt", f"--aptopt={policy}", f"--include={','.join(DEBIAN_PACKAGES + beside)}",
            suite, root)
        sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", f"{root}/usr", "/usr",
                   "--ro-bind", f"{root}/etc", "/etc", "--ro-bind-try", "/etc/ssl/certs", "/etc/ssl/certs",
                   "--die-with-parent", "--setenv", "PATH", "/usr/bin:/bin"]
        run(*sandbox, "/usr/bin/blender", "--version")  # many containers forbid bubblewrap
        for program in (*beside, "blender"):
            _write_launcher(folder / program, [*sandbox, f"/usr/bin/{program}"])

    return _once("-".join(("debian", suite, *beside)), install)


def _once(name: str, install: Callable[[Path], None]) -> Path:
    folder = cache_folder() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(cache_folder() / f"{name}.lock", "w") as lock:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(OSError, DrawlessError):
                run(folder / LAUNCHER, "--version")
                return folder / LAUNCHER
            install(folder)
    except OSError as error:
        raise DrawlessError(f"Cannot install into {folder}: {error.strerror or error}.") from error
    return folder / LAUNCHER


def _write_launcher(path: Path, command: list[str]) -> None:
    if sys.platform == "win32":
        path.write_text(f"@{subprocess.list2cmdline(command)} %*\n", encoding="oem")
    else:
        path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        path.chmod(0o755)
