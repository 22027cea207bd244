"""The page of a run: one row a scene, failures first."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from ..model.jobs import Result
from ..model.report import figure_of
from ..outputs import Outputs
from .markup import GENERATOR, Markup, document, joined, section, table, tag
from .scene import PAGE_SUFFIX, change, right

COLUMNS = {"draw_calls": "Draw calls", "triangles": "Triangles", "vertices": "GPU vertices"}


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
    written = [result for result in results if result.status != "failed"]
    failed = [result for result in results if result.status == "failed"]
    rows = [(_link(result, folder), tag("span", result.status, css=result.status), *_figures([result]), _notes(result))
            for result in written]
    total = (tag("b", "In all"), "", *_figures(written), "")
    headings = ["Scene", "Status", *(right(text) for label in COLUMNS.values() for text in (label, "")), "Notes"]
    return document(
        outcome, tag("h1", "Drawless run"), tag("p", outcome, css="failed" if failed else "done"),
        section("Failed", table(["Scene", "Cause"], (
            (_link(result, folder), tag("span", result.error, css="bad")) for result in failed))) if failed else "",
        section("Optimized", table(headings, [*rows, total])) if rows else "")


def _link(result: Result, folder: Path) -> Markup:
    name = Path(os.path.relpath(result.job.stem, folder)).as_posix()
    # Without a report, any page that lies there tells of an earlier run.
    return tag("a", name, href=f"./{quote(os.fsencode(name + PAGE_SUFFIX))}") if result.report else joined(name)


def _figures(results: list[Result]) -> list[Markup]:
    cells = []
    for key in COLUMNS:
        before, after = (sum(figure_of(result.report, side, key) for result in results) for side in ("before", "after"))
        cells += [right(f"{before:,} → {after:,}"), change(before, after)]
    return cells


def _notes(result: Result) -> Markup:
    warnings = len(result.report["warnings"])
    return joined(tag("div", "verified", css="good") if result.report.get("verify") else "",
                  tag("div", f"{warnings:,} warning{'s' * (warnings > 1)}", css="warning") if warnings else "")
