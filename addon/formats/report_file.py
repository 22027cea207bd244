"""Reads `<name>.report.json`, which is also the record of the files that earlier runs left in the output folder."""

import hashlib
import json
import os
from pathlib import Path
from typing import cast

from ..model.report import Report

REPORT_SUFFIX = ".report.json"


def report_path(stem: Path) -> Path:
    return stem.with_name(stem.name + REPORT_SUFFIX)


def read_report(stem: Path) -> Report:
    """Returns the report of the last run, or an empty one if there is none of ours that can be read."""
    try:
        report = json.loads(report_path(stem).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(report, dict) and isinstance(report.get("digests", {}), dict) and all(
        isinstance(names := report.get(key), list) and all(isinstance(name, str) for name in names)
        for key in ("outputs", "older_outputs"))
    return cast(Report, report) if is_ours else {}


def written_before(stem: Path) -> list[str]:
    """Returns the files that earlier runs wrote for this scene, relative to its folder."""
    report = read_report(stem)
    return [*report.get("outputs", ()), *report.get("older_outputs", ())]


def digest(path: Path) -> str | None:
    """Returns a file's SHA-256, or None if it is missing or cannot be read."""
    if not os.path.isfile(path):
        return None
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
