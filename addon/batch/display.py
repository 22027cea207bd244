"""Formats what a run shows on the terminal: a line for each scene, and the closing table."""

import shlex
import unicodedata
from collections import Counter
from pathlib import Path

from ..model.jobs import Job, Result
from ..model.report import REJECTED_SUFFIX, figure_of
from ..pages.summary import advice_lines, headline, size_notes
from .terminal import printable, shown

_FIGURES = {"objects": "Objects", "draw_calls": "Draw calls", "triangles": "Triangles"}


def table(results: list[Result]) -> str:
    rows = [["Scene", "Status", *_FIGURES.values(), "Warnings", "Seconds"], *map(_row, results)]
    widths = [max(map(_width, column)) for column in zip(*rows)]
    lines = ([_padded(cell, widths[column], left=column < 2) for column, cell in enumerate(row)] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def costs(results: list[Result]) -> str:
    """Returns a line for each scene that this run measured, with its notes and its advice."""
    lines = []
    for result in (result for result in results if result.status != "skipped" and result.report):
        notes = (*size_notes(result.report), *advice_lines(result.report), *_way_to_worst_view(result))
        lines += [f"{name_of(result.job)}: {headline(result.report, '->')}", *(f"  {note}" for note in notes)]
    return "\n".join([*lines, "", ""]) if lines else ""


def _way_to_worst_view(result: Result) -> list[str]:
    is_kept = result.job.stem.name + REJECTED_SUFFIX in result.report["outputs"]
    model = printable(shown(Path(f"{result.job.stem}.glb")))
    return [f"To stand at the worst view: drawless view {shlex.quote(model)}"] * is_kept


def totals(results: list[Result], seconds: float) -> str:
    counts = Counter(result.status for result in results)
    return f"{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed in {seconds:.1f} s."


def _row(result: Result) -> list[str]:
    report = result.report
    figures = (f"{figure_of(report, 'before', key):,} -> {figure_of(report, 'after', key):,}" if report else ""
               for key in _FIGURES)
    seconds = "" if result.status == "skipped" else f"{result.seconds:.1f}"
    return [name_of(result.job), result.status, *figures, str(len(report.get("warnings", ())) or ""), seconds]


def name_of(job: Job) -> str:
    return printable(shown(job.source).replace("\n", "\\n"))


def fitted(text: str, width: int) -> str:
    """Cuts or pads a text to this many terminal cells."""
    while _width(text) > width:
        text = text[:-1]
    return _padded(text, width, left=True)


def _padded(text: str, width: int, left: bool) -> str:
    padding = " " * (width - _width(text))
    return text + padding if left else padding + text


def _width(text: str) -> int:
    """Returns a text's width in terminal cells. A Japanese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))
