"""Shows how far the running scenes are: one line that is redrawn on a terminal, and a few whole lines in a log."""

import os
import threading
import time
from contextlib import ExitStack
from typing import NamedTuple

from ..model.jobs import Job, Result
from .display import fitted, name_of
from .terminal import say

BAR_WIDTH = 20
TICK_SECONDS = 0.2
TURN_SECONDS = 2  # the bar names one running scene after the other
LOG_SECONDS = (5.0, 60.0)  # between two lines on a scene: half the time that it has taken, within these limits


class _Running(NamedTuple):
    share: float
    doing: str
    started: float


class Meter:
    """Shows progress within a `with` block. A thread keeps the clock going, since one step may take minutes.

    It writes to a copy of standard error, which `silenced` leaves alone.
    """

    def __init__(self, *, may_redraw: bool = True) -> None:
        self._redraws = may_redraw and os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._running: dict[str, _Running] = {}  # by name
        self._logged: dict[str, float] = {}
        self._count = ""  # of finished scenes
        self._lock, self._ended = threading.Lock(), threading.Event()

    def __enter__(self) -> "Meter":
        with ExitStack() as undo:
            self._stream = undo.enter_context(open(os.dup(2), "w", errors="backslashreplace"))
            undo.callback(self._draw, "")
            (ticker := threading.Thread(target=self._tick, daemon=True)).start()
            undo.callback(ticker.join)
            undo.callback(self._ended.set)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def working(self, job: Job, share: float, doing: str) -> None:
        with self._lock:
            known = self._running.get(name := name_of(job))
            self._running[name] = _Running(share, doing, known.started if known else time.monotonic())

    def finished(self, result: Result, finished: int, total: int) -> None:
        with self._lock:
            self._running.pop(name_of(result.job), None)
            self._count = f"[{finished}/{total}] "
            if result.status == "failed" or (result.status == "done" and not self._redraws):
                self._draw("")
                say(f"{self._count}{result.status}: {name_of(result.job)}")

    def _tick(self) -> None:
        while not self._ended.wait(TICK_SECONDS):
            with self._lock:
                (self._draw_bar if self._redraws else self._log)(time.monotonic())

    def _draw_bar(self, now: float) -> None:
        if not (scenes := list(self._running.items())):
            self._draw(f"{self._count}Starting")
            return
        name, scene = scenes[int(now / TURN_SECONDS) % len(scenes)]
        self._draw(f"{self._count}[{'#' * int(BAR_WIDTH * scene.share):-<{BAR_WIDTH}}] {_state(scene, now)}: {name}")

    def _draw(self, text: str) -> None:
        if self._redraws:
            columns = os.get_terminal_size(self._stream.fileno()).columns or 80
            print(f"\r{fitted(text, columns - 1)}\r", end="", file=self._stream, flush=True)

    def _log(self, now: float) -> None:
        for name, scene in self._running.items():
            last = self._logged.get(name, scene.started)
            if now - last >= min(max((last - scene.started) / 2, LOG_SECONDS[0]), LOG_SECONDS[1]):
                self._logged[name] = now
                print(f"{_state(scene, now)}: {name}", file=self._stream, flush=True)


def _state(scene: _Running, now: float) -> str:
    minutes, seconds = divmod(int(now - scene.started), 60)
    return f"{minutes}:{seconds:02} {scene.share:4.0%} {scene.doing}"
