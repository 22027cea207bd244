"""Keeps a worker for each thread that asks for one, and replaces it when it is spent."""

import dataclasses
import threading
import time

from ..model.jobs import Job, Result, Working
from ..model.progress import unwatched
from ..outputs import remove_staged
from .process import Program, WorkerProcess

# After a scene this long, a new Blender costs little, gives the memory back and need not free the scene first.
_RETIRE_AFTER_SECONDS = 60


class Pool:
    def __init__(self, program: Program, timeout: float) -> None:
        self._program = program
        self._timeout = timeout
        self._processes: dict[int, WorkerProcess] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job, working: Working = unwatched) -> Result:
        started = time.perf_counter()
        try:
            process = self._process()
        except OSError as error:
            return Result(job, "failed", f"Cannot start {self._program.name}: {error}.")
        working(job, 0.0, f"Starting {self._program.name}")
        result = process.run(job, self._timeout, working)
        seconds = time.perf_counter() - started
        if not result.report or seconds > _RETIRE_AFTER_SECONDS:  # with no report, it stopped in an unknown state
            process.stop()
            remove_staged(job.stem)
        return dataclasses.replace(result, seconds=seconds)

    def close(self) -> None:
        """Ends every worker now. Jobs that are running or still to come fail."""
        with self._lock:
            self._closed = True
        for process in self._processes.values():
            process.stop()

    def _process(self) -> WorkerProcess:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise InterruptedError("the run was stopped")
            process = self._processes.get(thread)
            if process and process.is_alive:
                return process
            if process:
                process.stop()
            self._processes[thread] = WorkerProcess(self._program)
            return self._processes[thread]
