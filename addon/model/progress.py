"""Long work is a generator that yields its progress and returns its result. Closing it stops the work."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

Progress = tuple[float, str]  # the share that is done, and what comes next

R = TypeVar("R")
T = TypeVar("T")


def unwatched(*_: object) -> None:
    """Ignores progress, for callers that show none."""


def completed(work: Generator[Progress, None, R], show: Callable[[float, str], object] = unwatched) -> R:
    """Runs work to its end."""
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                return end.value
            show(*progress)


def labelled(doing: str, work: Generator[float, None, R]) -> Generator[Progress, None, R]:
    """Adds a label to the progress of work from core/, which yields only the share that is done."""
    return _relayed(work, lambda share: (share, doing))


def within(low: float, high: float, work: Generator[Progress, None, R]) -> Generator[Progress, None, R]:
    """Rescales the progress of some work to the range from `low` to `high`."""
    return _relayed(work, lambda progress: (low + (high - low) * progress[0], progress[1]))


def with_time_left(start: float, work: Generator[Progress, None, R]) -> Generator[Progress, None, R]:
    """Adds the time left to the labels, judged by the progress since `start`, which is a `time.monotonic()`."""
    def restated(progress: Progress) -> Progress:
        share, doing = progress
        if not share:
            return progress
        seconds = (time.monotonic() - start) * (1 / share - 1)
        left = f"{math.ceil(seconds / 5) * 5} s" if seconds < 90 else f"{round(seconds / 60)} min"
        return share, f"{doing}, about {left} left"

    return _relayed(work, restated)


def _relayed(work: Generator[T, None, R], restate: Callable[[T], Progress]) -> Generator[Progress, None, R]:
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                return end.value
            yield restate(progress)
