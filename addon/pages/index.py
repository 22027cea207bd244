"""The page of a run: one row a scene, failures first."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from ..model.jobs import Result
from ..model.report import Report, figure_of
from ..outputs import Outputs
from .markup import GENERATOR, Markup, document, joined, section, table, tag
from .scene import PAGE_SUFFIX, change, right
from .summary import COSTS, FIGURES, cost_of, costs

COUNTS = ("draw_calls", "triangles")  # they follow the costs
OF_A_VIEW = ("draw_calls_in_view", "triangles_in_view")  # so they have no total


def write_index(results: Sequence[Result], folder: Path) -> Path:
    """Writes `index.html`, or `drawless-index.html` when the folder has an index of the user's own."""
    usual = folder / "index.html"
    is_free = not usual.exists() or (usual.is_file() and GENERATOR.encode() in usual.read_bytes())
    with Outputs(folder / ("index" if is_free else "drawless-index")) as outputs:
        path = outputs.path(".html")
        outputs.stage(path).write_text(index_page(results, outputs.folder), "utf-8")
    return path


def index_page(results: Sequence[Result], folder: Path) -> str:
    counts = Counter(result.status for result in results)
    outcome = ", ".join(f"{counts[status]:,} {status}" for status in ("done", "skipped", "failed"))
    failed = [result for result in results if result.status == "failed"]
    measured = [result for result in results if result.report]
    written = [result.report for result in measured if result.status != "failed"]
    labels = {cost.label for result in measured for cost in costs(result.report)}
    columns = [*(name for name, label in COSTS.items() if label in labels), *COUNTS]
    rows: list[list[object]] = [
        [joined(_link(result, folder), tag("div", result.status, css=result.status), _notes(result)),
         *(_cell(result.report, name) for name in columns)] for result in measured]
    if len(written) > 1:
        rows.append([tag("b", "In all, of what was written" if failed else "In all"),
                     *(_cell(_total(written, name), name) for name in columns)])
    headings = ["Scene", *(right(FIGURES[name]) for name in columns)]
    return document(
        outcome, tag("h1", "Drawless run"), tag("p", outcome, css="failed" if failed else "done"),
        section("Failed", table(["Scene", "Cause"], (
            (_link(result, folder), tag("span", result.error, css="bad")) for result in failed))) if failed else "",
        section("Costs", table(headings, rows)) if rows else "")


def _link(result: Result, folder: Path) -> Markup:
    name = Path(os.path.relpath(result.job.stem, folder)).as_posix()
    # Without a report, any page that lies there tells of an earlier run.
    return tag("a", name, href=f"./{quote(os.fsencode(name + PAGE_SUFFIX))}") if result.report else joined(name)


def _cell(report: Report, name: str) -> Markup:
    """Shows a figure as the terminal does: what it is, what it was, and whether that is worse."""
    before, after = (figure_of(report, side, name) for side in ("before", "after"))
    if after is None:
        return joined()
    cost = cost_of(report, name)
    return joined(tag("b", cost.after, css="number bad" if cost.is_worse else "number"), *(() if before is None else (
        tag("span", f"from {cost.before}", css="number faint"), change(before, after),
        tag("span", "worse", css="number bad") if cost.is_worse else "")))


def _total(reports: list[Report], name: str) -> Report:
    """Returns a report with only the sum of one figure, on each side where all the reports have it."""
    total: dict[str, Any] = {}
    for side in ("before", "after"):
        values = [figure_of(report, side, name) for report in reports]
        total[side] = {} if name in OF_A_VIEW or None in values else {
            name: sum(values), "gzip_is_estimate": any(figure_of(each, side, "gzip_is_estimate") for each in reports)}
    return cast(Report, total)


def _notes(result: Result) -> Markup:
    warnings = len(result.report["warnings"])
    return joined(tag("div", "verified", css="good") if result.report.get("verify") else "",
                  tag("div", f"{warnings:,} warning{'s' * (warnings > 1)}", css="warning") if warnings else "")
