"""Fetches files of a pinned package into the cache, from npm's registry. The extension does not have this file."""

import base64
import hashlib
import io
import os
import shutil
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from .errors import DrawlessError
from .fetching import cache_folder, run, say, whole
from .library_table import NpmPackage

NPM_DEFAULT_REGISTRY = "https://registry.npmjs.org"


def package_folder(row: NpmPackage) -> Path:
    return cache_folder() / f"{row.name}-{row.version}"


def fetch_package(row: NpmPackage) -> Path:
    """Returns the folder with the row's files, which is filled on the first call."""
    if not (folder := package_folder(row)).is_dir():
        say(f"Fetching {row.package} {row.version} from npm into {folder.parent}.")
        try:
            with whole(folder) as target:
                _unpack(row, _download(row, target.parent), target)
        except (DrawlessError, OSError, ValueError, HTTPException) as error:
            raise DrawlessError(f"Cannot fetch {row.package} {row.version}, which {row.purpose}: "
                                f"{str(error).rstrip('.')}.") from error
    return folder


def _download(row: NpmPackage, folder: Path) -> bytes:
    """Prefers npm, which knows the user's registry, proxy and password."""
    name = f"{row.package}-{row.version}.tgz"
    if npm := shutil.which("npm"):
        run(npm, "pack", "--ignore-scripts", "--pack-destination", folder, f"{row.package}@{row.version}")
        return (folder / name).read_bytes()
    registry = os.environ.get("NPM_CONFIG_REGISTRY", NPM_DEFAULT_REGISTRY).rstrip("/")
    with urllib.request.urlopen(f"{registry}/{row.package}/-/{name}", timeout=60) as answer:
        return answer.read()


def _unpack(row: NpmPackage, data: bytes, folder: Path) -> None:
    if hashlib.sha512(data).digest() != base64.b64decode(row.sha512):
        raise DrawlessError("The download has the wrong checksum")
    with tarfile.open(fileobj=io.BytesIO(data)) as package:
        for member in package:
            if (name := member.name.removeprefix("package/")).startswith(row.files) and (
                    file := package.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(file.read())
