"""The libraries that Blender does not ship. To add one, give it a row here and the same version in pyproject.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Library:
    module: str  # the top-level name that is imported
    distribution: str  # the name that pip knows
    version: str
    purpose: str  # completes "which ..." in messages
    version_by_python: Mapping[str, str] = field(default_factory=dict)  # where `version` has no wheel
    lacking_on: tuple[str, ...] = ()  # Blender's names of the platforms that have no wheel

    def version_for(self, python: str) -> str:
        return self.version_by_python.get(python, self.version)


LIBRARIES = {row.module: row for row in (
    Library("meshopt", "meshopt", "0.1.1", "reads and writes meshopt-compressed glTF", {"3.11": "0.1.0"},
            lacking_on=("windows-arm64",)),
    Library("DracoPy", "DracoPy", "2.2.0", "reads Draco-compressed glTF", lacking_on=("windows-arm64",)),
    Library("PIL", "pillow", "13.1.0", "reads and writes images"),
)}
