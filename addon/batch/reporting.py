"""Ends an export, from a command line or from the panel: clears away an earlier run's files, and stages the reports."""

import json
import os
import zipfile
from dataclasses import replace
from pathlib import Path

from ..formats.leftovers import retire_leftovers
from ..formats.level_files import level_files
from ..formats.report_file import REPORT_SUFFIX, digest, read_report, written_before
from ..model.comparison import Comparison, findings_of
from ..model.report import REJECTED_SUFFIX, Report, Stamp
from ..model.stages import Measured
from ..outputs import Outputs
from ..pages.cost_map import cost_map
from ..pages.heat import heat_map
from ..pages.scene import PAGE_SUFFIX, scene_page
from ..pages.verification import verification_section
from ..settings import Settings
from ..version import VERSION
from .planning.stamps import reported


def stage_reports(about: Report, level: Measured, settings: Settings, outputs: Outputs,
                  comparisons: list[Comparison], stamp: Stamp | None = None) -> Report:
    """Returns the whole report. If that has `problems`, no model stays staged.

    `about` has the source, the Blender and the seconds. `stamp` has the digests of the inputs, and gets the outputs'.
    """
    findings, illustrations = level.report, [cost_map(level, settings), heat_map(level.heat)]
    if comparisons:
        findings = findings | findings_of(comparisons)
        illustrations.insert(0, verification_section(comparisons))
    if level.report["problems"] and (settings.max_view_draws or settings.max_view_triangles):
        _set_aside(settings, outputs)
    elif findings["problems"]:
        outputs.discard()
    warnings = [*findings["warnings"], *retire_leftovers(outputs)]
    names = [_name(path, outputs) for path in outputs.paths]
    # Files of earlier runs stay listed, so that they are never taken for inputs, and a later run can remove them.
    older = [name for name in written_before(outputs.path("")) if name not in names
             and (path := outputs.folder / name).exists() and path not in outputs.retired]
    report: Report = {"version": VERSION, **about, "settings": reported(settings), "outputs": names,
                      "older_outputs": older, **findings, "warnings": warnings}
    _stage_text(outputs, PAGE_SUFFIX, scene_page(outputs.name, report, illustrations))
    digests = {_name(path, outputs): digest(outputs.staged(path)) for path in outputs.paths}
    last = read_report(outputs.path(""))
    known = last.get("digests", {}) if last.get("source") == about["source"] else {}
    report["digests"] = {name: known.get(name) for name in older} | digests
    if stamp:
        report["stamp"] = {**stamp, "files": dict(sorted((stamp["files"] | digests).items()))}
    _stage_text(outputs, REPORT_SUFFIX, json.dumps(report, indent=1, ensure_ascii=False) + "\n")
    return report


def _set_aside(settings: Settings, outputs: Outputs) -> None:
    """Drops the staged level, but keeps a GLB in an archive, which the viewer shows and no engine loads."""
    paths = level_files(outputs, replace(settings, format=("glb",))) if "glb" in settings.formats else []
    files = {_name(path, outputs): outputs.staged(path).read_bytes() for path in paths}
    outputs.discard()
    if files:
        with zipfile.ZipFile(outputs.stage(outputs.path(REJECTED_SUFFIX)), "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data)


def _name(path: Path, outputs: Outputs) -> str:
    return Path(os.path.relpath(path, outputs.folder)).as_posix()


def _stage_text(outputs: Outputs, suffix: str, text: str) -> None:
    outputs.stage(outputs.path(suffix)).write_text(text, "utf-8", "backslashreplace")
