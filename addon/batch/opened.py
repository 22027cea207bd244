"""An input that is ready to be exported, whichever reader opened it."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

from ..model.comparison import Comparison
from ..model.level import Level
from ..model.progress import Progress
from ..outputs import Outputs
from ..settings import Settings

Exporting = Generator[Progress, None, tuple[Level, list[Comparison]]]


class Opened(NamedTuple):
    settings: Settings
    needed: set[Path]  # the other files that it was read from
    exporting: Callable[[Outputs], Exporting]  # stages the files, and verifies them if asked to
    blender: str | None = None  # its version, if it takes part
    stored: dict[str, Any] = {}  # the settings that the scene holds
