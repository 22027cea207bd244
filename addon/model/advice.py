"""Chooses the advice that is worth giving. This module needs no numpy."""

from collections.abc import Iterable
from typing import Any

from .report import Advice, Report, figure_of

MOST = 3
LEAST_SHARE = 0.2
TOLERANCE = 1.5
LEAST_GAINS = {"draw_calls": 4, "triangles_in_view": 10_000, "gpu_bytes": 10**6, "texture_bytes": 32 * 10**6,
               "gzip_bytes": 200_000}


def advice(report: Report, title: str, settings: dict[str, Any], figure: str, estimate: float | None,
           caution: str) -> Advice:
    """Builds one piece of advice. The estimate is rounded to two digits, since it is no more exact than that."""
    return {"title": title, "settings": settings, "caution": caution, "figure": figure,
            "now": figure_of(report, "after", figure),
            "estimate": None if estimate is None else round(float(f"{estimate:.2g}"))}


def restated(each: Advice, report: Report) -> Advice:
    """Rescales advice to the exact figure of the written file, keeping the share that it gains."""
    now = figure_of(report, "after", each["figure"])
    return advice(report, each["title"], each["settings"], each["figure"],
                  each["estimate"] and each["estimate"] * now / each["now"], each["caution"])


def best(candidates: Iterable[Advice]) -> list[Advice]:
    """Returns the advice that gains the largest shares. The best for each figure comes before any runner-up."""
    worthy = sorted((each for each in candidates if _share(each) >= LEAST_SHARE
                     and _share(each) * each["now"] >= LEAST_GAINS[each["figure"]]), key=_share, reverse=True)
    firsts = {each["figure"]: each for each in reversed(worthy)}
    return sorted(worthy, key=lambda each: each is not firsts[each["figure"]])[:MOST]


def came_true(each: Advice, figure: float) -> bool:
    """The rule that all advice is held to, given the figure after following it: near the estimate, and a real gain."""
    estimate, gain = each["estimate"], each["now"] - figure
    is_near = estimate is None or estimate / TOLERANCE <= figure <= estimate * TOLERANCE
    return is_near and gain * TOLERANCE >= _share(each) * each["now"]


def _share(each: Advice) -> float:
    return LEAST_SHARE if each["estimate"] is None else 1 - each["estimate"] / max(each["now"], 1)
