"""What an earlier run left in the output folder, as told by its `<name>.report.json`."""

import json
import os
from pathlib import Path
from typing import cast

from ...model.report import Report

REPORT_SUFFIX = ".report.json"


def report_path(stem: Path) -> Path:
    return stem.with_name(stem.name + REPORT_SUFFIX)


def read_report(stem: Path) -> Report:
    """The report of the last run, or nothing if there is none of ours that can be read."""
    try:
        report = json.loads(report_path(stem).read_bytes())
    except (OSError, ValueError):
        return {}
    return cast(Report, report) if isinstance(report, dict) and "older_outputs" in report else {}


def written_before(stem: Path) -> list[str]:
    """The files that earlier runs wrote for this scene, relative to its folder."""
    report = read_report(stem)
    return [*report.get("outputs", ()), *report.get("older_outputs", ())]


def is_output(path: Path) -> bool:
    stem = path.with_suffix("")
    return path.name in written_before(stem) or path.name in written_before(stem.with_suffix(""))


def relative(path: Path, folder: Path) -> str:
    """A path as a report states it: it stays true when the project moves, and names no home folder."""
    folder = folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
