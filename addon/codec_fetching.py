"""Fetches a codec's wheel into the cache, for a Python that lacks it. The extension does not have this file."""

import configparser
import hashlib
import html
import os
import platform
import re
import shutil
import sys
import threading
import urllib.request
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from http.client import HTTPException
from pathlib import Path
from ssl import create_default_context
from urllib.parse import urljoin

from .errors import DrawlessError
from .fetching import cache_folder, run, say, whole

CODECS = ("meshopt", "DracoPy")
# Where both have wheels: by Blender's name, pip's.
PLATFORMS = {"linux-x64": "manylinux_2_28_x86_64", "linux-arm64": "manylinux_2_28_aarch64", "windows-x64": "win_amd64",
             "macos-x64": "macosx_11_0_x86_64", "macos-arm64": "macosx_11_0_arm64"}
PIP_DEFAULT_INDEX = "https://pypi.org/simple"

PYTHON = "{}.{}".format(*sys.version_info)
PLATFORM = "-".join(({"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform), {
    "x86_64": "x64", "AMD64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine().lower())))
_FETCHING = threading.Lock()


def release(name: str, python: str) -> str:
    """The pinned one for a Python version such as "3.11". pyproject.toml has the same."""
    return {"meshopt": "0.1.0" if python == "3.11" else "0.1.1", "DracoPy": "2.2.0"}[name]


def fetch(name: str, python: str, system: str) -> Path:
    """The wheel in the cache, for any Python version and platform."""
    folder, version = _folder(name, python, system), release(name, python)
    with _FETCHING:
        try:
            if system not in PLATFORMS:
                raise DrawlessError("It has no wheel for that platform")
            if not folder.is_dir():
                say(f"Fetching {name} {version} for Python {python} on {system} into {folder.parent}.")
                with whole(folder) as target:
                    _repack(_download(name, python, PLATFORMS[system], target.parent), target)
        except (DrawlessError, OSError, ValueError, HTTPException, configparser.Error, zipfile.BadZipFile) as error:
            raise DrawlessError(f"Cannot fetch {name} {version}, which reads compressed glTF, for Python {python} on "
                                f"{system}: {str(error).rstrip('.')}.") from error
    return next(folder.glob("*.whl"))


def add_to_path(name: str, fetcher: Callable[[str, str, str], object]) -> None:
    if not (folder := _folder(name, PYTHON, PLATFORM)).is_dir():
        fetcher(name, PYTHON, PLATFORM)
    if not (unpacked := folder / "unpacked").is_dir():
        with whole(unpacked) as target, zipfile.ZipFile(fetch(name, PYTHON, PLATFORM)) as wheel:
            wheel.extractall(target)
    sys.path.append(str(unpacked))


def _folder(name: str, python: str, system: str) -> Path:
    return cache_folder() / "codecs" / f"{name}-{release(name, python)}-{python}-{system}"


def _repack(wheel: Path, folder: Path) -> None:
    """With only what is imported, at the top. Blender 4.3 would miss the DLL that DracoPy has in .data/platlib."""
    def place(line: str) -> str:
        return re.sub(r"^[^/]*\.data/(platlib/|.*)", "", line, flags=re.DOTALL)

    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(folder / wheel.name, "w", zipfile.ZIP_DEFLATED) as new:
        for name in filter(place, old.namelist()):
            data = old.read(name)
            if name.endswith(".dist-info/RECORD"):
                data = "".join(map(place, data.decode().splitlines(keepends=True))).encode()
            new.writestr(place(name), data)


def _download(name: str, python: str, tag: str, folder: Path) -> Path:
    if not (pip := _find_pip()):
        return _download_without_pip(name, python, tag, folder)
    run(*pip, "download", "--quiet", "--no-deps", "--only-binary", ":all:", "--python-version", python,
        "--platform", tag, "--dest", folder, f"{name}=={release(name, python)}")
    return next(folder.glob("*.whl"))


@cache
def _find_pip() -> list[str] | None:
    for python in dict.fromkeys(filter(None, (sys.executable, shutil.which("python3"), shutil.which("python")))):
        with suppress(DrawlessError, OSError):
            run(python, "-m", "pip", "--version")
            return [python, "-m", "pip"]
    return None


def _download_without_pip(name: str, python: str, tag: str, folder: Path) -> Path:
    """Linux distributions ship Blender without pip. This reads the index that pip would (PEP 503)."""
    settings, abi = _pip_settings(), f"cp{python.replace('.', '')}"
    index = settings.get("index-url", PIP_DEFAULT_INDEX)
    if sys.platform != "linux" or "no-index" in settings or "@" in index:  # credentials are left to pip
        raise DrawlessError("There is no pip. Install it")
    context = create_default_context(cafile=settings.get("cert"))
    with urllib.request.urlopen(f"{index.rstrip('/')}/{name.lower()}/", timeout=60, context=context) as page:
        wheel = rf"{name}-{re.escape(release(name, python))}-(?:{abi}-{abi}|cp\d+-abi3)-[\w.]*{tag}\.whl"
        link = re.search(rf"""href=["']([^"'#]*({wheel}))(?:#sha256=(\w+))?""", page.read().decode(), re.IGNORECASE)
    if not link:
        raise DrawlessError("The package index has no such wheel")
    with urllib.request.urlopen(urljoin(page.url, html.unescape(link[1])), timeout=60, context=context) as answer:
        data = answer.read()
    if link[3] and hashlib.sha256(data).hexdigest() != link[3]:
        raise DrawlessError("The download is damaged")
    (folder / link[2]).write_bytes(data)
    return folder / link[2]


def _pip_settings() -> dict[str, str]:
    """From pip's files on Linux and its variables, the later over the earlier."""
    files, home = configparser.RawConfigParser(), Path.home()
    files.read(["/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf",
                Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf"),
                os.environ.get("PIP_CONFIG_FILE", "")])
    found = [pair for section in ("global", "install") if section in files for pair in files.items(section)]
    found += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.replace("_", "-"): value for name, value in found if value}
