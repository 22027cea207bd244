"""Handles Ctrl-C and SIGTERM in a Blender that was started for one command. Its own handlers leave staged files."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from ..outputs import abandon
from .terminal import leave, on_interrupt

STATUS, MESSAGE = 130, "Interrupted."
GRACE_SECONDS = 1.0

_handled = threading.Event()
_stems: list[Path] = []  # of the scene that is being written


def catch_interrupts() -> None:
    """Makes the signals raise KeyboardInterrupt.

    Python cannot while Cycles bakes, so a thread then ends the process.
    """
    on_interrupt(_raise)
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach())
    threading.Thread(target=_watch, args=(signals, os.dup(2)), daemon=True).start()


@contextmanager
def interruptible(stem: Path) -> Iterator[None]:
    """Wraps the work on a scene, and raises again an interrupt that one of Blender's operators took for its failure."""
    _stems.append(stem)
    try:
        yield
    finally:
        _stems.pop()
    if _handled.is_set():
        raise KeyboardInterrupt


def _raise(*_: object) -> NoReturn:
    _handled.set()
    raise KeyboardInterrupt


def _watch(signals: socket.socket, stderr: int) -> None:
    signals.recv(1)
    if not _handled.wait(GRACE_SECONDS):
        for stem in _stems:
            abandon(stem)
        os.write(stderr, f"\nError: {MESSAGE}\n".encode())
        leave(STATUS)
