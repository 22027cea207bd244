"""Chooses the advice that is worth giving, and how much it may promise. This module needs no numpy."""

import math
from collections.abc import Iterable
from typing import Any

from .report import Advice, Report, figure_of

MOST = 3
LEAST_SHARE = 0.2
LEAST_GAINS = {"draw_calls": 4, "triangles_in_view": 10_000, "gpu_bytes": 10**6, "texture_bytes": 32 * 10**6,
               "gzip_bytes": 200_000}
TOLERANCE = 1.5  # the factor within which an estimate must come true


def advice(report: Report, title: str, settings: dict[str, Any], figure: str, expected: float | tuple[float, float],
           caution: str) -> Advice:
    """Builds one piece of advice from the figure that it should give, or from the lowest and the highest.

    A range that is too wide for an estimate promises only its upper end. Two digits are as exact as any of them is.
    """
    low, high = expected if isinstance(expected, tuple) else (expected, expected)
    return {"title": title, "settings": settings, "caution": caution, "figure": figure,
            "now": figure_of(report, "after", figure), "at_most": _rounded(high),
            "estimate": _rounded(math.sqrt(low * high)) if high <= low * TOLERANCE**2 else None}


def restated(each: Advice, report: Report) -> Advice:
    """Rescales advice to the exact figure of the written file, keeping the share that it gains."""
    now = figure_of(report, "after", each["figure"])
    return each | {"now": now, "at_most": _rounded(each["at_most"] * now / each["now"]),
                   "estimate": each["estimate"] and _rounded(each["estimate"] * now / each["now"])}


def best(candidates: Iterable[Advice]) -> list[Advice]:
    """Returns the advice that surely gains the largest shares. The best for each figure comes before any runner-up."""
    worthy = sorted((each for each in candidates if _share(each) >= LEAST_SHARE
                     and _share(each) * each["now"] >= LEAST_GAINS[each["figure"]]), key=_share, reverse=True)
    firsts = {each["figure"]: each for each in reversed(worthy)}
    return sorted(worthy, key=lambda each: each is not firsts[each["figure"]])[:MOST]


def came_true(each: Advice, figure: float) -> bool:
    """The rule that all advice is held to, given the figure after following it: near the estimate, and a real gain."""
    if (estimate := each["estimate"]) is None:
        return figure <= each["at_most"]
    return estimate / TOLERANCE <= figure <= estimate * TOLERANCE and (
        (each["now"] - figure) * TOLERANCE >= each["now"] - estimate)


def _share(each: Advice) -> float:
    return 1 - each["at_most"] / max(each["now"], 1)


def _rounded(value: float) -> int:
    return round(float(f"{value:.2g}"))
