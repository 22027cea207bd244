"""One worker, seen from outside: it is sent jobs, and may answer, hang or die. worker.py is the other end."""

import collections
import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ..errors import DrawlessError
from ..model.jobs import Job, Result, Working
from ..model.progress import unwatched
from ..version import PACKAGE
from .tuning import blender_environment

REPLY_MARK = "drawless-result:"
PROGRESS_MARK = "drawless-progress:"
LIBRARY_MARK = "drawless-library:"

_SERVE = f"import runpy; runpy.run_path({str(PACKAGE / 'launch.py')!a})['load']('batch.worker').serve()"


class Program(NamedTuple):
    name: str
    command: list[str]  # starts a worker
    environment: Mapping[str, str] = os.environ


def in_blender(command: list[str]) -> Program:
    """The last option comes after the script, since the launcher of a bpy wheel stops at one that it does not know."""
    return Program("Blender", [*command, "-b", "--factory-startup", "-Y", "--python-exit-code", "1",
                               "--python-expr", _SERVE, "--python-use-system-env"], blender_environment())


def in_python() -> Program:
    return Program("Python", [sys.executable, "-P", "-c", _SERVE])  # -P: no module comes from the working folder


class WorkerProcess:
    def __init__(self, program: Program) -> None:
        self._name = program.name
        self._scratch = tempfile.mkdtemp(prefix="drawless-")  # a Blender that is killed cannot clear up
        self._process = subprocess.Popen(
            program.command,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
            env=dict(program.environment) | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch),
            # Ctrl-C reaches the runner alone, which then stops its workers. Each system ignores the other's way.
            start_new_session=True, creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0))
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._last_lines: collections.deque[str] = collections.deque(maxlen=3)
        self._stopping = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, timeout: float, working: Working = unwatched) -> Result:
        assert self._process.stdin
        self._show = partial(working, job)
        self._last_lines.clear()
        with contextlib.suppress(OSError, ValueError):  # if it has died, the listener says so
            print(job.to_json(), file=self._process.stdin, flush=True)
        try:
            reply = self._replies.get(timeout=timeout or None)
        except queue.Empty:
            return Result(job, "failed", f"Timed out after {timeout:g} s.")
        return Result.from_json(job, reply) if reply else Result(job, "failed", self._cause_of_death())

    def stop(self) -> None:
        assert self._process.stdin
        with self._stopping:
            if self.is_alive:
                _kill_with_children(self._process)
            self._process.wait()
            with contextlib.suppress(OSError):
                self._process.stdin.close()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(REPLY_MARK):
                    if line.endswith("\n"):  # else it died while answering
                        self._replies.put(line.removeprefix(REPLY_MARK))
                elif line.startswith(PROGRESS_MARK):
                    if line.endswith("\n"):
                        self._show(*json.loads(line.removeprefix(PROGRESS_MARK)))
                elif line.startswith(LIBRARY_MARK):
                    self._install_library(*line.removeprefix(LIBRARY_MARK).split())
                elif line.strip() and not line.startswith("Blender ") and self._scratch not in line:
                    # Neither its greeting nor the name of a file that is about to be removed tells the cause.
                    self._last_lines.append(line.strip()[:200])
        self._replies.put(None)

    def _install_library(self, *which: str) -> None:
        """Fetches a library for the worker, whose Python may have no pip, and tells it what went wrong, if anything."""
        from ..library_fetching import install

        failure = None
        try:
            install(*which)
        except DrawlessError as error:
            failure = str(error)
        with contextlib.suppress(OSError, ValueError):
            print(json.dumps(failure), file=self._process.stdin, flush=True)

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        # A launcher script passes a signal on as 128 and its number.
        name = {number.value: number.name for number in signal.Signals}.get(-status if status < 0 else status - 128)
        if name == "SIGKILL":
            return f"{self._name} was killed (SIGKILL). The system does that when memory runs out."
        cause = f"{self._name} crashed ({name})." if name else f"{self._name} stopped with exit status {status}."
        return f"{cause} Its last output: {' | '.join(self._last_lines)}" if self._last_lines else cause


def _kill_with_children(process: subprocess.Popen[str]) -> None:
    """The command may be a launcher that started the real Blender."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # it ended just now
            os.killpg(process.pid, signal.SIGKILL)
