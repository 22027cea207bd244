"""Records what a scene's outputs were made from, so that a later run can tell that nothing has changed.

Files are compared by content: a fresh checkout changes every date, and some tools change none.
"""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...formats.report_file import digest
from ...model.jobs import Job
from ...model.report import Report
from ...settings import Settings, read_settings
from .records import relative


def digests(paths: Iterable[Path], folder: Path) -> dict[str, str | None]:
    """Returns each file's digest. A missing file has None, since its later arrival is a change too."""
    return {relative(path, folder): digest(path) for path in paths}


def reported(settings: Settings) -> Any:
    """Returns the settings as they read back from a report, without a start that was found in the scene."""
    values = dataclasses.asdict(settings) | {"format": settings.formats}
    if settings.find_start:
        values["walk_from"] = ()
    if not settings.by_preset:
        del values["by_preset"]
    return json.loads(json.dumps(values))


def is_current(job: Job, report: Report, code: str, digest_of: Callable[[Path], str | None]) -> bool:
    """Tells whether running the job would only repeat the run that wrote `report`."""
    stamp, folder = report.get("stamp"), job.stem.parent.resolve()
    return (
        isinstance(stamp, dict)
        and stamp["code"] == code
        and not report["problems"]
        and report["source"] == relative(job.source, folder)
        and report["settings"] == reported(read_settings(stamp["scene_settings"], *job.layers))
        and all(digest_of(Path(os.path.normpath(folder / name))) == known for name, known in stamp["files"].items())
    )
