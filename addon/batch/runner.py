"""A whole run: plan the jobs, skip those that are up to date, and hand the rest to workers."""

import contextlib
import dataclasses
import functools
import importlib.util
import math
import os
import sys
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

from ..formats.report_file import digest, read_report
from ..model.jobs import Job, Result, Working
from ..model.progress import unwatched
from ..outputs import prepare_folder
from ..settings.option import Option, read_option
from ..version import code_digest
from .blender import find_blender
from .cluster import run_on_cluster
from .planning import plan_jobs
from .planning.inputs import absolute
from .planning.stamps import is_current
from .pool import Pool
from .process import in_blender, in_python

PathLike = str | os.PathLike[str]

JOBS = Option("integer", "Jobs", "how many scenes are processed side by side (default: one a core, at most 4)", "N",
              minimum=1)
TIMEOUT = Option("number", "Timeout", "fail a scene that takes longer (default: no limit)", "SECONDS",
                 minimum=0, maximum=1e6)


def run(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    jobs: int | None = None,
    timeout: float = 0,
    force: bool = False,
    scheduler: str | None = None,
    config: PathLike | None = None,
    progress: Callable[[Result, int, int], object] | None = None,
    working: Working = unwatched,
    **settings: object,
) -> list[Result]:
    """Optimizes scene files and folders of them, and returns one result a scene, in the order of the inputs.

    `settings` are the options, as in `max_vertices=3000`. `progress` is called with each result as it comes, the
    number finished and the number in all. `working` is called, from any thread, with a running job, the share of it
    that is done and what comes next. A scene that fails raises nothing. UsageError is raised for a wrong setting, and
    DrawlessError when there is no Blender, no cluster or no output folder.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    # Each Blender holds a whole level, so memory runs out before cores do.
    jobs = min(_cores(), 4) if jobs is None else read_option("jobs", JOBS, jobs)
    timeout = read_option("timeout", TIMEOUT, timeout)
    planned = plan_jobs(paths, Path(output), settings, Path(config) if config else None)
    prepare_folder(absolute(Path(output)))

    results: dict[Path, Result] = {}
    with contextlib.closing(_results(planned, jobs, timeout, force, scheduler, working)) as arriving:
        for result in arriving:
            results[result.job.source] = result
            if progress:
                progress(result, len(results), len(planned))
    return [results[job.source] for job in planned]


def _results(
    planned: list[Job], jobs: int, timeout: float, force: bool, scheduler: str | None, working: Working,
) -> Generator[Result, None, None]:
    code, digest_once = code_digest(), functools.cache(digest)
    pending = []
    for job in planned:
        report = read_report(job.stem)
        if not force and is_current(job, report, code, digest_once):
            yield Result(job, "skipped", report=report)
        else:
            pending.append(job)
    pending.sort(key=_size, reverse=True)  # so that no large scene runs alone at the end
    if pending and scheduler:
        yield from run_on_cluster(pending, scheduler, timeout, working)
    elif pending:
        yield from _run_here(pending, jobs, timeout, code, working)


def _run_here(pending: list[Job], jobs: int, timeout: float, code: str,
              working: Working) -> Generator[Result, None, None]:
    if any(job.needs_blender for job in pending) or not importlib.util.find_spec("numpy"):
        # Blenders that each start a thread for every core waste time waiting for one another. With few scenes,
        # though, the last one should have all the cores.
        share = ["-t", str(math.ceil(_cores() / jobs))] if len(pending) > 2 * jobs else []
        program = in_blender([*find_blender(), *share])
    elif len(pending) > 1 or timeout:
        program = in_python()
    else:  # starting a worker would take longer than most levels do
        from .job import run_job

        started = time.perf_counter()
        result = run_job(pending[0], code=code, working=working)
        yield dataclasses.replace(result, seconds=time.perf_counter() - started)
        return
    pool = Pool(program, timeout)
    with ThreadPoolExecutor(jobs) as threads, contextlib.closing(pool):
        running = {threads.submit(pool.run, job, working) for job in pending}
        while running:  # on Windows, Ctrl-C does not end a wait
            finished, running = wait(running, 0.2, FIRST_COMPLETED)
            yield from (future.result() for future in finished)


def _cores() -> int:
    """Those that this process may use: a container often has fewer than its machine."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _size(job: Job) -> int:
    return job.source.stat().st_size if os.path.isfile(job.source) else 0
