"""Fetches what the viewer needs of three.js into the cache, from npm's registry."""

import base64
import hashlib
import io
import os
import shutil
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from ..errors import DrawlessError
from ..fetching import cache_folder, run, say, whole

VERSION = "0.188.0"  # tests/external/package.json has the same
SHA512 = "GaivmqgAanchd5Jcw3qV2BY6HwWjkJsYDIuG7MHFNAiVFqrJJjgUtZR+wfCNNIfoWb7pFGcI5nywzfeyvCamYg=="
NPM_DEFAULT_REGISTRY = "https://registry.npmjs.org"
MODULE = "build/three.module.js"
NEEDED = ("LICENSE", MODULE, "build/three.core.js", "examples/jsm/libs/", "examples/jsm/loaders/",
          "examples/jsm/utils/")


def fetch_three() -> Path:
    """The package's folder."""
    folder = cache_folder() / f"three-{VERSION}"
    if not folder.is_dir():
        say(f"Fetching three.js {VERSION} into {folder.parent}.")
        try:
            with whole(folder) as target:
                _unpack(_download(target.parent), target)
        except (DrawlessError, OSError, ValueError, HTTPException) as error:
            raise DrawlessError(f"Cannot fetch three.js {VERSION}: {str(error).rstrip('.')}. "
                                "Name a copy of the package with --three.") from error
    return folder


def _download(folder: Path) -> bytes:
    """npm knows the user's registry, proxy and password."""
    name = f"three-{VERSION}.tgz"
    if npm := shutil.which("npm"):
        run(npm, "pack", "--ignore-scripts", "--pack-destination", folder, f"three@{VERSION}")
        return (folder / name).read_bytes()
    registry = os.environ.get("NPM_CONFIG_REGISTRY", NPM_DEFAULT_REGISTRY).rstrip("/")
    with urllib.request.urlopen(f"{registry}/three/-/{name}", timeout=60) as answer:
        return answer.read()


def _unpack(data: bytes, folder: Path) -> None:
    if hashlib.sha512(data).digest() != base64.b64decode(SHA512):
        raise DrawlessError("The download has the wrong checksum")
    with tarfile.open(fileobj=io.BytesIO(data)) as package:
        for member in package:
            if (name := member.name.removeprefix("package/")).startswith(NEEDED) and (
                    file := package.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(file.read())
