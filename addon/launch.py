"""Imports this folder under the name `drawless`, for scripts that start with it on no import path."""

import importlib
import importlib.util
import os
import signal
import sys
from pathlib import Path
from types import ModuleType


def load(module: str) -> ModuleType:
    if sys.hexversion < 0x030B0000:  # `python3` is still older on many machines
        sys.exit(f"Error: Drawless needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    spec = importlib.util.spec_from_file_location("drawless", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["drawless"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return importlib.import_module(f"drawless.{module}")


def command() -> None:
    """Runs `drawless` as the whole process."""
    end_on_interrupt()
    (importlib.import_module("drawless.batch.command") if __package__ else load("batch.command")).program()


def end_on_interrupt() -> None:
    """Makes Ctrl-C end the process with one line, until the command has been imported and takes the signal over."""
    def end(*_: object) -> None:
        os.write(2, b"Error: Interrupted.\n")
        os._exit(130)

    signal.signal(signal.SIGINT, end)
