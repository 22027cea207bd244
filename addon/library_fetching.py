"""Has pip fetch a library into the cache folder, for any Python and platform. The extension does not have this file."""

import platform
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from .errors import DrawlessError
from .fetching import cache_folder, run, say, whole
from .library_table import LIBRARIES, NPM_PACKAGES
from .npm_fetching import fetch_package


def _manylinux(machine: str) -> tuple[str, ...]:
    """Returns the tags up to glibc 2.28, which Blender needs too. pip does not infer the older ones from the newest."""
    return (*(f"manylinux_2_{minor}_{machine}" for minor in range(28, 16, -1)), f"manylinux2014_{machine}")


# Maps Blender's name of each platform to the wheel tags that run on it.
PLATFORMS = {"linux-x64": _manylinux("x86_64"), "linux-arm64": _manylinux("aarch64"),
             "windows-x64": ("win_amd64",), "windows-arm64": ("win_arm64",),
             "macos-x64": ("macosx_11_0_x86_64",), "macos-arm64": ("macosx_12_0_arm64",)}

PYTHON = "{}.{}".format(*sys.version_info)
PLATFORM = "-".join(({"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform), {
    "x86_64": "x64", "AMD64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine().lower())))
_FETCHING = threading.Lock()


def add_to_path(module: str, installer: Callable[[str, str, str], object]) -> None:
    """Lets this Python import a library from the cache folder. Calls `installer` if it is not there yet."""
    if not (folder := _folder("libraries", module, PYTHON, PLATFORM)).is_dir():
        installer(module, PYTHON, PLATFORM)
    sys.path.append(str(folder))


def install(module: str, python: str, system: str) -> Path:
    """Returns the folder from which a Python of this version, such as "3.11", can import the library.

    It also takes the name of an npm package, which is the same for every Python and platform.
    """
    if module in NPM_PACKAGES:
        with _FETCHING:
            return fetch_package(NPM_PACKAGES[module])
    # pip would compare the Python that the wheel requires with its own, and not with the one that it fetches for.
    command = "install", "--ignore-requires-python", "--no-compile", "--no-user", "--target"
    return _fetch("libraries", command, module, python, system)


def wheel(module: str, python: str, system: str) -> Path:
    """Returns the library's wheel, exactly as it was published."""
    return next(_fetch("wheels", ("download", "--dest"), module, python, system).glob("*.whl"))


def _folder(kind: str, module: str, python: str, system: str) -> Path:
    row = LIBRARIES[module]
    return cache_folder() / kind / f"{row.distribution}-{row.version_for(python, system)}-{python}-{system}"


def _fetch(kind: str, command: tuple[str, ...], module: str, python: str, system: str) -> Path:
    """Has a pip command fill a folder, unless that exists. The command ends with the option that takes the folder."""
    row, folder = LIBRARIES[module], _folder(kind, module, python, system)
    name, version = row.distribution, row.version_for(python, system)
    with _FETCHING:
        try:
            if system not in PLATFORMS or not row.has_wheel(python, system):
                raise DrawlessError("It has no wheel for that platform")
            if not folder.is_dir():
                pip = _find_pip()
                say(f"Fetching {name} {version} for Python {python} on {system} into {folder.parent}.")
                with whole(folder) as target:
                    run(*pip, *command, target, "--quiet", "--no-deps", "--only-binary", ":all:", "--python-version",
                        python, *(f"--platform={tag}" for tag in PLATFORMS[system]), f"{name}=={version}")
        except (DrawlessError, OSError) as error:
            raise DrawlessError(f"Cannot fetch {name} {version}, which {row.purpose}, for Python {python} on "
                                f"{system}: {str(error).rstrip('.')}.") from error
    return folder


@cache
def _find_pip() -> tuple[str, ...]:
    """Returns the command of some pip. Any will do, since it is told which Python and platform to fetch for."""
    pythons = filter(None, (sys.executable, shutil.which("python3"), shutil.which("python")))
    for pip in (*((python, "-m", "pip") for python in pythons), ("pip3",), ("pip",)):
        with suppress(DrawlessError, OSError):
            run(*pip, "--version")
            return pip
    raise DrawlessError("Found no pip in this Python or on PATH. Install pip, such as Debian's python3-pip")
