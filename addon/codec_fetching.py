"""Fetches a codec's wheel into the cache, for a Python that lacks it. The extension does not have this file."""

import configparser
import hashlib
import html
import io
import os
import platform
import re
import shutil
import sys
import tempfile
import threading
import urllib.request
import zipfile
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from ssl import create_default_context
from urllib.parse import urljoin

from .errors import DrawlessError
from .fetching import cache_folder, run, say

CODECS = ("meshopt", "DracoPy")
PIP_DEFAULT_INDEX = "https://pypi.org/simple"
PYTHON = "{}.{}".format(*sys.version_info)
_FETCHING = threading.Lock()


def requirement(name: str, python: str) -> str:
    """The pinned release for a Python version such as "3.11". pyproject.toml has the same."""
    return f"{name}==" + {"meshopt": "0.1.0" if python == "3.11" else "0.1.1", "DracoPy": "2.2.0"}[name]


def folder_of(name: str, python: str) -> Path:
    parts = *requirement(name, python).split("=="), python, sys.platform, platform.machine()
    return cache_folder() / "codecs" / "-".join(parts)


def fetch(name: str, python: str) -> None:
    """For any Python version on this machine. The folder appears whole or not at all, so processes may race."""
    with _FETCHING:
        if not (folder := folder_of(name, python)).is_dir():
            _install(requirement(name, python), python, folder)


def _install(wanted: str, python: str, folder: Path) -> None:
    say(f"Fetching {wanted} for Python {python} into {folder.parent}, to read compressed glTF.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            target = Path(scratch, "codec")
            if program := find_pip():
                run(*program, "install", "--no-user", "--target", target, *wheel_options(python), wanted)
            else:
                _unpack_from_index(wanted, python, target)
            with suppress(OSError):  # another process was first
                target.rename(folder)
    except (DrawlessError, OSError, ValueError, HTTPException, configparser.Error, zipfile.BadZipFile) as error:
        raise DrawlessError(f"The file is compressed, and {wanted} cannot be fetched for Python {python}: "
                            f"{str(error).rstrip('.')}.") from error


fetcher: Callable[[str, str], None] = fetch  # a worker has its runner do it, which has the user's pip and a console


def add_to_path(name: str) -> None:
    if not (folder := folder_of(name, PYTHON)).is_dir():
        fetcher(name, PYTHON)
    sys.path.append(str(folder))


def find_pip() -> list[str] | None:
    for python in dict.fromkeys(filter(None, (sys.executable, shutil.which("python3"), shutil.which("python")))):
        with suppress(DrawlessError, OSError):
            run(python, "-m", "pip", "--version")
            return [python, "-m", "pip"]
    return None


def wheel_options(python: str) -> list[str]:
    """Blender brings its own numpy."""
    return ["--quiet", "--no-deps", "--only-binary", ":all:", "--python-version", python]


def _unpack_from_index(wanted: str, python: str, target: Path) -> None:
    """Linux distributions ship Blender without pip. This reads the index that pip would (PEP 503)."""
    name, version = wanted.lower().split("==")
    settings, tag = _pip_settings(), f"cp{python.replace('.', '')}"
    context = create_default_context(cafile=settings.get("cert"))
    wheel = rf"{name}-{re.escape(version)}-({tag}-{tag}|cp\d+-abi3)-manylinux[\w.]*_{platform.machine()}\.whl"

    def get(url: str) -> tuple[str, bytes]:
        with urllib.request.urlopen(url, timeout=60, context=context) as answer:
            return answer.url, answer.read()

    index = settings.get("index-url", PIP_DEFAULT_INDEX)
    if sys.platform != "linux" or "no-index" in settings or "@" in index:  # credentials are left to pip
        raise DrawlessError("There is no pip. Install it")
    address, page = get(f"{index.rstrip('/')}/{name}/")
    if not (link := re.search(rf"""href=["']([^"'#]*{wheel})(?:#sha256=(\w+))?""", page.decode(), re.IGNORECASE)):
        raise DrawlessError("The package index has no wheel for this system")
    _, data = get(urljoin(address, html.unescape(link[1])))
    if link[3] and hashlib.sha256(data).hexdigest() != link[3]:
        raise DrawlessError("The download is damaged")
    zipfile.ZipFile(io.BytesIO(data)).extractall(target)


def _pip_settings() -> dict[str, str]:
    """From pip's files on Linux and its variables, the later over the earlier."""
    files, home = configparser.RawConfigParser(), Path.home()
    files.read(["/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf",
                Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip/pip.conf"),
                os.environ.get("PIP_CONFIG_FILE", "")])
    found = [pair for section in ("global", "install") if section in files for pair in files.items(section)]
    found += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.replace("_", "-"): value for name, value in found if value}
