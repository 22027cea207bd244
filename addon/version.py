"""The version of Drawless, which blender_manifest.toml states too, and a digest that tells its commits apart."""

import hashlib
import os
from pathlib import Path

VERSION = "0.2.0"
PACKAGE = Path(__file__).parent


def code_files() -> list[str]:
    paths = (os.path.join(folder, name) for folder, _, names in sorted(os.walk(PACKAGE))
             if not folder.endswith("__pycache__") for name in sorted(names))
    return list(filter(os.path.isfile, paths))


def code_digest() -> str:
    """Every run takes it, so it avoids `Path`, which would triple its time."""
    hasher = hashlib.sha256()
    for path in code_files():
        with open(path, "rb", buffering=0) as file:
            hasher.update(file.read() + b"\0")
    return hasher.hexdigest()
