"""Fetches what the viewer needs of three.js into the cache."""

from dataclasses import replace
from pathlib import Path

from ..errors import DrawlessError
from ..library_table import NPM_PACKAGES
from ..npm_fetching import fetch_package

MODULE = "build/three.module.js"
# tests/external/package.json has the same version.
THREE = replace(NPM_PACKAGES["basis-transcoder"], name="viewer-three", purpose="draws the level", files=(
    "LICENSE", MODULE, "build/three.core.js",
    *(f"examples/jsm/{name}/" for name in ("libs", "loaders", "math", "utils"))))


def fetch_three() -> Path:
    """Returns the package's folder."""
    try:
        return fetch_package(THREE)
    except DrawlessError as error:
        raise DrawlessError(f"{error} Name a copy of the package with --three.") from error
