"""Holds the result of verifying the merged scene or one file."""

from dataclasses import dataclass

from ..core.arrays import Array
from .report import Report

RESULT = "the merged scene"


@dataclass
class Comparison:
    subject: str
    faults: list[str]
    different: float = 0  # the share of pixels in the worst view
    view: str = ""
    pictures: tuple[Array, ...] = ()  # of that view: the source, the subject and the difference


def findings_of(comparisons: list[Comparison]) -> Report:
    return {"verify": [{"subject": each.subject, "faults": each.faults, "different_pixels": round(each.different, 5)}
                       for each in comparisons],
            "problems": [f"Verification of {each.subject} failed: {'; '.join(each.faults)}."
                         for each in comparisons if each.faults]}
