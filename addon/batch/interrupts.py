"""Ctrl-C and SIGTERM for a Blender that was started for one command. Its own handlers would leave staged files."""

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
PATIENCE_SECONDS = 1.0

_handled = threading.Event()
_stems: list[Path] = []  # of the scene that is being written


def catch_interrupts() -> None:
    """They raise KeyboardInterrupt. Python cannot do that while Cycles bakes, so a thread then ends the process."""
    on_interrupt(_raise)
    bell, ringer = socket.socketpair()
    ringer.setblocking(False)
    signal.set_wakeup_fd(ringer.detach())
    threading.Thread(target=_watch, args=(bell, os.dup(2)), daemon=True).start()


@contextmanager
def interruptible(stem: Path) -> Iterator[None]:
    """Around the work on a scene. Within one of Blender's importers or exporters, Ctrl-C is just that one's failure."""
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


def _watch(bell: socket.socket, stderr: int) -> None:
    bell.recv(1)
    if not _handled.wait(PATIENCE_SECONDS):
        for stem in _stems:
            abandon(stem)
        os.write(stderr, f"\nError: {MESSAGE}\n".encode())
        leave(STATUS)
