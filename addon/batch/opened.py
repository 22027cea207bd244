"""Describes an input that is ready to be exported, whichever reader opened it."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

from ..model.comparison import Comparison
from ..model.progress import Progress
from ..model.stages import Measured
from ..outputs import Outputs
from ..settings import Settings

# Returns the level, and the function that holds its staged files against the input.
Exporting = Generator[Progress, None, tuple[Measured, Callable[[], list[Comparison]]]]


class Opened(NamedTuple):
    settings: Settings
    files: set[Path]  # that it was read from
    exporting: Callable[[Outputs], Exporting]
    blender: str | None = None  # its version, if it takes part
    stored: dict[str, Any] = {}  # the settings that the scene holds
