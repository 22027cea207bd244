"""The report that the panel shows, digested once so that a redraw costs the same for any scene."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
from bpy.types import Context, Scene

from ..blender.result_record import RECORD, REPORT, RUN, result_of, source_of
from ..model.lods import lod_count
from ..model.report import KeptEntry, Report
from ..model.stages import Measured
from ..pages.summary import costs, kept_counts, other_figures, size_notes
from ..settings import Settings
from ..steps.check_budgets import check_budgets
from .running import redraw

PREVIEWED = frozenset({"walk", "lods"})  # the keys of a report whose previews need the level


class Run(NamedTuple):
    """What previews need beyond the report. It is large, so it is held only if one of them has something to show."""

    level: Measured
    settings: Settings


@dataclass
class Findings:
    title: str
    report: Report
    run: str  # of the result that there was at the time
    held: Run | None = None
    pages: dict[str, int] = field(default_factory=dict)  # of each list; a closed list has none

    def __post_init__(self) -> None:
        report = self.report
        self.costs, self.notes, self.kept_counts = costs(report), size_notes(report), kept_counts(report)
        self.figures = other_figures(report)
        self.lod_count = lod_count(self.held.level) if self.held else 0
        self.kept: dict[str, list[KeptEntry]] = {}
        for entry in report["kept"]:
            self.kept.setdefault(entry["kind"], []).append(entry)


_latest: dict[int, Findings] = {}  # by the source's session_uid
_of_results: dict[int, Findings] = {}


def remember(scene: Scene, title: str, report: Report, run: Run) -> None:
    """The latest run. It is not saved, and gives way to the report of another result."""
    source = source_of(scene)
    if "problems" not in report:  # only an export is held to the budgets, but every run tells of them
        report = report | {"problems": check_budgets(run.level, run.settings).report["problems"]}
    is_previewed = not PREVIEWED.isdisjoint(report)
    _latest[source.session_uid] = Findings(title, report, _run_of(result_of(source)), run if is_previewed else None)
    redraw("WINDOW", "UI")


def findings_for(scene: Scene) -> Findings | None:
    source = source_of(scene)
    latest, run = _latest.get(source.session_uid), _run_of(result_of(source))
    return latest if latest and latest.run == run else result_findings(scene)


def shown_findings(context: Context) -> Findings:
    """For what is polled for them."""
    findings = findings_for(context.scene)
    assert findings
    return findings


def run_for(scene: Scene) -> Run | None:
    return findings.held if (findings := findings_for(scene)) else None


def result_findings(scene: Scene) -> Findings | None:
    source = source_of(scene)
    result = result_of(source)
    if result is None:
        return None
    known = _of_results.get(source.session_uid)
    if known is None or known.run != _run_of(result):
        _of_results[source.session_uid] = Findings("Result", json.loads(result[RECORD][REPORT]), _run_of(result))
    return _of_results[source.session_uid]


def _run_of(result: Scene | None) -> str:
    return result[RECORD][RUN] if result else ""


def add_handler(undo: ExitStack, handlers: Any, function: Callable[..., None]) -> None:
    handlers.append(bpy.app.handlers.persistent(function))
    undo.callback(handlers.remove, function)


def _forget(*_: object) -> None:
    _latest.clear()
    _of_results.clear()


def attach(undo: ExitStack) -> None:
    add_handler(undo, bpy.app.handlers.load_pre, _forget)
    undo.callback(_forget)
