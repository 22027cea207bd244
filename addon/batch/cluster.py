"""Runs jobs on a Dask cluster whose machines see the inputs and the output folder under the same paths.

The code travels with the jobs, so the machines need no Drawless of their own and cannot have a different one.
"""

import collections
import contextlib
import importlib
import io
import os
import queue
import secrets
import threading
import time
import zipfile
from collections.abc import Callable, Generator
from typing import Any

from ..errors import DrawlessError, UsageError
from ..model.jobs import Job, Result, Working
from ..version import PACKAGE, code_digest, code_files
from .blender import find_blender
from .pool import Pool
from .process import in_blender, in_python
from .terminal import complain

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 300
_LATE_WORKER_SECONDS = 30  # when all that have joined are unfit

_pools: dict[str, Pool] = {}  # on a Dask worker: the Blenders of each run
_pools_lock = threading.Lock()


def run_on_cluster(jobs: list[Job], address: str, timeout: float, working: Working) -> Generator[Result, None, None]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask. Install Drawless with its extra `cluster`.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"{address!r} is no scheduler address such as tcp://host:8786: {error}") from None
    except OSError as error:
        raise DrawlessError(f"No Dask scheduler answers at {address}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise DrawlessError(f"The Dask scheduler at {address} has no workers.") from error
        try:
            yield from _feed(client, jobs, timeout, working)
        except OSError as error:
            raise DrawlessError(f"Lost the Dask scheduler at {address}. Run again to go on.") from error


def _feed(client: Any, jobs: list[Job], timeout: float, working: Working) -> Generator[Result, None, None]:
    """Submits one job for each free thread. Given all at once, Dask queues some behind a long one while others idle.

    A worker that can do no job hands its job back and gets no more, or it would fail most of them, being so quick.
    """
    call, run_id = _send_code(client), secrets.token_hex(8)
    waiting = collections.deque(jobs)
    running: dict[Any, Job] = {}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    unfit: dict[str, str] = {}  # the cause, by address
    last_usable = time.monotonic()
    try:
        while waiting or running:
            if client.status != "running":
                raise ConnectionError
            present = client.nthreads()
            threads = {address: count for address, count in present.items() if address not in unfit}
            if threads or not present:
                last_usable = time.monotonic()
            elif time.monotonic() - last_usable > _LATE_WORKER_SECONDS:
                raise DrawlessError(f"No Dask worker can do the scenes. {unfit[min(present)]}")
            for _ in range(min(len(waiting), sum(threads.values()) - len(running))):
                job = waiting.popleft()
                future = client.submit(call, "run_job", run_id, job.to_json(), timeout, pure=False,
                                       workers=list(threads), allow_other_workers=True)  # in case these die
                running[future] = job
                working(job, 0.0, "On the cluster")
                future.add_done_callback(finished.put)
            with contextlib.suppress(queue.Empty):  # look again for workers that have joined
                future = finished.get(timeout=0.5)
                job = running.pop(future)
                if future.status == "finished" and isinstance(refusal := future.result(), tuple):
                    address, cause = refusal
                    if address not in unfit:
                        complain(f"The Dask worker {address} gets no scenes. {cause}", "Warning")
                    unfit[address] = cause
                    waiting.appendleft(job)
                else:
                    yield _result(job, future)
    finally:
        if client.status == "running":
            client.cancel(list(running))
            client.run(call, "end_run", run_id, on_error="ignore")


def run_job(run_id: str, job: str, timeout: float) -> str | tuple[str, str]:
    """Runs a job on a Dask worker. Returns the result, or else the worker's address and why it can do no job."""
    import distributed

    read = Job.from_json(job)
    try:
        if not read.root.is_dir():
            raise DrawlessError(f"It does not see the output folder {read.root}.")
        pool = _pool(run_id, timeout)
    except DrawlessError as error:
        return distributed.get_worker().address, str(error)
    return pool.run(read).to_json()


def end_run(run_id: str) -> None:
    """Closes a run's pool on a Dask worker. It stays listed, so that a job that arrives late starts no Blender."""
    _pools.setdefault(run_id, Pool(in_python(), 0)).close()


def _pool(run_id: str, timeout: float) -> Pool:
    with _pools_lock:
        return _pools.get(run_id) or _pools.setdefault(run_id, Pool(in_blender(find_blender()), timeout))


def _result(job: Job, future: Any) -> Result:
    try:
        return Result.from_json(job, future.result())
    except Exception as error:  # Dask has retried it on other workers, or has lost the scheduler
        return Result(job, "failed", f"The cluster could not run it. {type(error).__name__}: {error}")


def _send_code(client: Any) -> Callable[..., Any]:
    """Gives this package to every worker, also to those that join later. Returns a caller of this module there.

    The class and the function are nested so that they are pickled by value: nothing there can import them yet.
    """
    import distributed

    name, archive = f"drawless_{code_digest()[:16]}", _archive()

    class Unpack(distributed.WorkerPlugin):
        idempotent = True

        def setup(self, worker: Any) -> None:  # a worker's own folder is on its import path
            zipfile.ZipFile(io.BytesIO(archive)).extractall(f"{worker.local_directory}/{name}")
            importlib.invalidate_caches()

    def call(function: str, *arguments: object) -> Any:
        return getattr(importlib.import_module(f"{name}.batch.cluster"), function)(*arguments)

    client.register_plugin(Unpack(), name=name)
    return call


def _archive() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in code_files():
            archive.write(path, os.path.relpath(path, PACKAGE))
    return buffer.getvalue()
