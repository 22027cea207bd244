"""Prints to the terminal. It silences Blender, and escapes control characters so that names stay text."""

import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drops what is printed within the block, by Python and by Blender's own code.

    Python's streams are replaced too: in a Windows console they raise OSError once their descriptors lead elsewhere.
    """
    flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with (open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,
              contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere)):
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
    finally:
        _flush_blender()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def on_interrupt(handler: Callable[[int, Any], object]) -> None:
    """Sets the handler for Ctrl-C, for the signal by which CI cancels a job, and for Ctrl-Break on Windows."""
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), handler)


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str, kind: str = "Error") -> None:
    print(printable(f"{kind}: {text}"), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Escapes control characters, and those that the terminal cannot encode."""
    text = "".join(char if char.isprintable() or char in "\n\u3000" else ascii(char)[1:-1] for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def shown(path: Path) -> str:
    """Returns a path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    _flush_blender()


def _flush_blender() -> None:
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)  # Blender prints through the C library


def leave(status: int) -> NoReturn:
    """Ends the process at once. Blender's own exit frees the scene piece by piece, which takes seconds."""
    with contextlib.suppress(Exception):
        flush()
        if bpy := sys.modules.get("bpy"):
            os.rmdir(bpy.app.tempdir)
    os._exit(status)
