"""The version of Drawless, which blender_manifest.toml states too, and a digest that tells its commits apart."""

import hashlib
import os
from pathlib import Path

VERSION = "0.2.0"
PACKAGE = Path(__file__).parent


def code_files() -> list[Path]:
    return [Path(folder, name) for folder, _, names in sorted(os.walk(PACKAGE)) if not folder.endswith("__pycache__")
            for name in sorted(names) if os.path.isfile(Path(folder, name))]


def code_digest() -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in code_files())).hexdigest()
